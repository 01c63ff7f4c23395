package onnx_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/npy"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
	"github.com/oxicuda-go/oxicuda/oxicuda/profile"
)

// TestNetworks runs what testdata/networks.py exports, beside what PyTorch computed.
func TestNetworks(t *testing.T) {
	archive, err := zip.OpenReader("testdata/networks.zip")
	require.NoError(t, err)
	defer archive.Close()
	for _, c := range []struct {
		file     string
		steps    int
		portable bool // it is run on the devices that compile slowly, too
	}{
		{"resnet/script.onnx", 11, false},
		{"resnet/dynamo.onnx", 11, true},
		{"mobilenet_v2/script.onnx", 9, false},
		{"mobilenet_v2/dynamo.onnx", 9, false},
		{"mobilenet_v3/script.onnx", 10, false},
		{"mobilenet_v3/dynamo.onnx", 10, false},
		{"bert/script.onnx", 15, false},
		{"bert/dynamo.onnx", 15, false},
		{"bert_eager/script.onnx", 15, false},
		{"bert_eager/dynamo.onnx", 15, false},
		{"yolo/script.onnx", 18, false},
		{"yolo/dynamo.onnx", 18, false},
		{"crnn/script.onnx", 7, false},
		{"crnn/dynamo.onnx", 7, false},
	} {
		t.Run(c.file, func(t *testing.T) {
			gpu := gputest.Open(t)
			if compilesSlowly(gpu) && !c.portable {
				t.Skip("the device compiles slowly")
			}
			model, err := onnx.LoadFS(gpu, archive, c.file, onnx.NoReplay())
			require.NoError(t, err)
			defer model.Close()
			runs, err := fs.Glob(archive, path.Dir(c.file)+"/[0-9]")
			require.NoError(t, err)
			require.NotEmpty(t, runs)
			for i, run := range runs {
				steps := stepsOf(t, gpu, func() { checkRecorded(t, model, archive, run) })
				if i == 0 {
					assert.Len(t, steps, c.steps)
				}
			}
		})
	}
}

func compilesSlowly(gpu *driver.Context) bool {
	return gpu.Device().Software && !strings.HasPrefix(gpu.Device().Name, "emu")
}

// checkRecorded runs a model on a folder's inputs, and compares its outputs.
func checkRecorded(t *testing.T, model *onnx.Model, files fs.FS, folder string) {
	t.Helper()
	read := func(role string, i int) onnx.Value {
		f, err := files.Open(fmt.Sprintf("%s/%s_%d.npy", folder, role, i))
		require.NoError(t, err)
		defer f.Close()
		a, err := npy.Read(f)
		require.NoError(t, err)
		h, err := a.Host()
		require.NoError(t, err)
		v, err := onnx.TensorOfBytes(onnx.Type(h.Type), h.Data, h.Shape...)
		require.NoError(t, err)
		return v
	}
	inputs := map[string]onnx.Value{}
	for i, info := range model.Inputs() {
		inputs[info.Name] = read("input", i)
	}
	outputs, err := model.Run(t.Context(), inputs)
	require.NoError(t, err)
	for i, info := range model.Outputs() {
		got, want := outputs[info.Name], read("output", i)
		require.Equal(t, want.String(), got.String(), info.Name)
		require.NoError(t, gputest.Compare(floats(got), floats(want), gputest.Tolerance{Abs: 2e-5, Rel: 2e-5}), info.Name)
	}
}

// stepsOf names the steps of the plans that f runs. Each is one call of a library, and usually one kernel.
func stepsOf(t *testing.T, gpu *driver.Context, f func()) (steps []string) {
	t.Helper()
	p, err := profile.Start(gpu)
	require.NoError(t, err)
	defer p.Stop() //nolint:errcheck // in case f fails
	f()
	report, err := p.Stop()
	require.NoError(t, err)
	for _, span := range report.Spans {
		for range span.Count {
			steps = append(steps, span.Name)
		}
	}
	return steps
}
