package main

import (
	"archive/zip"
	"io/fs"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/npy"
)

// withBERT returns a shell whose folder has a small model, its inputs, and PyTorch's outputs.
func withBERT(t *testing.T) *shell {
	archive, err := zip.OpenReader("../../onnx/testdata/networks.zip")
	require.NoError(t, err)
	defer archive.Close()
	sh := newShell(t)
	for name, from := range map[string]string{
		"bert.onnx": "bert/dynamo.onnx", "ids.npy": "bert/0/input_0.npy", "mask.npy": "bert/0/input_1.npy",
		"want_0.npy": "bert/0/output_0.npy", "want_1.npy": "bert/0/output_1.npy",
	} {
		data, err := fs.ReadFile(archive, from)
		require.NoError(t, err)
		sh.write(name, data)
	}
	return sh
}

func (sh *shell) host(name string) nd.Host {
	a, err := npy.ReadFile(sh.path(name))
	require.NoError(sh.t, err)
	h, err := a.Host()
	require.NoError(sh.t, err)
	return h
}

func TestONNX(t *testing.T) {
	sh := withBERT(t)
	if !sh.onEmulator() && gputest.Small(gputest.Stream(t)) {
		t.Skip("the device compiles slowly")
	}
	mask, _, err := hostOf(npy.OfHost(sh.host("mask.npy")), nd.Bool)
	require.NoError(t, err)
	sh.save("a=b.npy", npy.OfHost(mask).InOrder(true))
	listing, _ := sh.ok("onnx bert.onnx input_1=a=b.npy input_0=ids.npy -o new/results")
	assert.Regexp(t, `output_0.npy: \S+ float32\[2 7 16\]\n.*output_1.npy: \S+ float32\[2 16\]\n`, listing)
	for _, name := range []string{"_0.npy", "_1.npy"} {
		got, want := sh.host("new/results/output"+name), sh.host("want"+name)
		assert.Equal(t, want.String(), got.String())
		assert.NoError(t, gputest.Compare(got.Floats(), want.Floats(), gputest.Tolerance{Abs: 2e-5, Rel: 2e-5}))
	}
}

func TestONNXMistakes(t *testing.T) {
	sh := withBERT(t)
	if !sh.onEmulator() {
		t.Skip("they do not depend on the device")
	}
	sh.save("short.npy", npy.OfHost(nd.NewHost(nd.Int64, 7)))
	sh.save("long.npy", npy.OfHost(nd.NewHost(nd.Int64, 2, 13)))
	for line, words := range map[string][]string{
		"bert.onnx input_0=ids.npy":                            {"-o", "usage: oxicuda onnx"},
		"bert.onnx -o ids.npy":                                 {"ids.npy is not a folder"},
		"none.onnx -o out":                                     {"none.onnx"},
		"ids.npy -o out":                                       {"ids.npy"},
		"bert.onnx ids.npy -o out":                             {"NAME=FILE", "input_0 int64[batch tokens]"},
		"bert.onnx input_0=ids.npy -o out":                     {"bert.onnx", "input_1 int64"},
		"bert.onnx input_0=ids.npy input_0=ids.npy -o out":     {"twice"},
		"bert.onnx input_0=none.npy -o out":                    {"none.npy"},
		"bert.onnx input_0=want_1.npy input_1=mask.npy -o out": {"want_1.npy", "f4", "integers"},
		"bert.onnx input_0=short.npy input_1=mask.npy -o out":  {"short.npy", "(7,)"},
		"bert.onnx input_0=long.npy input_1=long.npy -o out":   {"bert.onnx", "node"},
	} {
		sh.fails("onnx "+line, words...)
	}
	assert.NoDirExists(t, sh.path("out"))
}

func TestONNXConvertsInputs(t *testing.T) {
	h, overflowed, err := hostOf(npy.Of(npy.Shape{3}, []float64{1.0001, 1e6, math.Inf(-1)}), nd.Float16)
	require.NoError(t, err)
	assert.Equal(t, []float64{1, math.Inf(1), math.Inf(-1)}, h.Floats())
	assert.Equal(t, 1, overflowed)

	for _, to := range []nd.Type{nd.Bool, nd.Int8, nd.Uint64, nd.Float16} {
		_, _, err = hostOf(npy.OfHost(nd.HostOf([]int32{1, -4097}, 2)), to)
		require.ErrorContains(t, err, "-4097", to)
	}
	_, _, err = hostOf(npy.Array{Type: npy.Complex64, Data: make([]byte, 8)}, nd.Float32)
	require.ErrorContains(t, err, "c8")

	brain, _, err := hostOf(npy.Of(npy.Shape{2}, []float32{1.001, -2}), nd.BFloat16)
	require.NoError(t, err)
	assert.Equal(t, npy.Of(npy.Shape{2}, []float32{1, -2}), npy.OfHost(brain))
}
