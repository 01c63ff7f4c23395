package main

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/npy"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func (sh *shell) save(name string, a npy.Array) {
	sh.t.Helper()
	require.NoError(sh.t, npy.WriteFile(sh.path(name), a))
}

// multiply runs matmul on two arrays, and returns the result with its values.
func (sh *shell) multiply(a, b npy.Array, flags string) (npy.Array, []float64) {
	sh.t.Helper()
	sh.save("a.npy", a)
	sh.save("b.npy", b)
	sh.ok("matmul a.npy b.npy -o c.npy " + flags)
	c, err := npy.ReadFile(sh.path("c.npy"))
	require.NoError(sh.t, err)
	values, _, err := npy.Values[float64](c)
	require.NoError(sh.t, err)
	return c, values
}

func f4(shape npy.Shape, values ...float32) npy.Array { return npy.Of(shape, values) }

func fortran(a npy.Array) npy.Array {
	a.Fortran = true
	return a
}

func TestMatmulShapes(t *testing.T) {
	t.Parallel()
	matrix, vector := f4(npy.Shape{2, 3}, 1, 2, 3, 4, 5, 6), f4(npy.Shape{3}, 1, 10, 100)
	for name, c := range map[string]struct{ a, b, want npy.Array }{
		"matrices":       {matrix, f4(npy.Shape{3, 1}, 1, 10, 100), f4(npy.Shape{2, 1}, 321, 654)},
		"Fortran order":  {fortran(matrix), fortran(f4(npy.Shape{3, 2}, 1, 10, 100, 0, 1, 0)), f4(npy.Shape{2, 2}, 531, 3, 642, 4)},
		"matrix, vector": {matrix, fortran(vector), f4(npy.Shape{2}, 321, 654)},
		"vector, matrix": {f4(npy.Shape{2}, 1, 10), matrix, f4(npy.Shape{3}, 41, 52, 63)},
		"vectors":        {vector, vector, f4(npy.Shape{}, 10101)},
		"empty sum":      {f4(npy.Shape{2, 0}), f4(npy.Shape{0, 2}), f4(npy.Shape{2, 2}, 0, 0, 0, 0)},
		"empty result":   {f4(npy.Shape{0, 2}), matrix, f4(npy.Shape{0, 3})},
	} {
		got, _ := newShell(t).multiply(c.a, c.b, "")
		assert.Equal(t, c.want, got, name)
	}
}

func TestMatmulTypes(t *testing.T) {
	t.Parallel()
	one := npy.Shape{1}
	var (
		f2 = npy.Of(one, []dtype.Float16{dtype.NewFloat16(3)})
		f8 = npy.Of(one, []float64{1 + 0x1p-9 + 0x1p-20 + 0x1p-40})
		b1 = npy.Array{Type: npy.Bool, Shape: one, Data: []byte{1}}
		u1 = npy.Array{Type: "u1", Shape: one, Data: []byte{200}}
		i2 = npy.Array{Type: "i2", Shape: one, Data: binary.NativeEndian.AppendUint16(nil, 2049)}
		i4 = npy.Array{Type: "i4", Shape: one, Data: binary.NativeEndian.AppendUint32(nil, 1<<24+1)}
	)
	for _, c := range []struct {
		a, b  npy.Array
		flags string
		typ   npy.Type
		want  float64
	}{
		{f2, f2, "", "f2", 9},
		{u1, f2, "", "f2", 600},
		{f2, i2, "", "f4", 6147},
		{f2, f4(one, 2049), "", "f4", 6147},
		{f4(one, 1), i4, "", "f8", 1<<24 + 1},
		{u1, u1, "", "f8", 40000},
		{f8, b1, "", "f8", 1 + 0x1p-9 + 0x1p-20 + 0x1p-40},
		{f8, b1, "--dtype float32", "f4", 1 + 0x1p-9 + 0x1p-20},
		{f8, b1, "--dtype f2", "f4", 1 + 0x1p-9},
		{f8, b1, "--dtype bf16", "f4", 1},
		{f2, f2, "--dtype F64", "f8", 9},
	} {
		sh := newShell(t)
		if c.typ == "f8" && !gputest.Stream(t).Context().Device().Features.Has(ptx.FeatureFloat64) {
			sh.save("a.npy", c.a)
			sh.save("b.npy", c.b)
			sh.fails("matmul a.npy b.npy -o c.npy "+c.flags, "float64")
			continue
		}
		got, values := sh.multiply(c.a, c.b, c.flags)
		assert.Equal(t, c.typ, got.Type, "%s × %s %s", c.a.Type, c.b.Type, c.flags)
		assert.Equal(t, []float64{c.want}, values, "%s × %s %s", c.a.Type, c.b.Type, c.flags)
	}
}

func TestMatmulInBFloat16(t *testing.T) {
	t.Parallel()
	const m, n, k = 130, 264, 72
	a, b := gputest.Random[float32](1, m*k), gputest.Random[float32](2, k*n)
	round := func(x float32) float64 { return dtype.NewBFloat16(float64(x)).Float64() }
	want := make([]float64, m*n)
	for i := range want {
		for l := range k {
			want[i] += round(a[i/n*k+l]) * round(b[l*n+i%n])
		}
	}
	_, got := newShell(t).multiply(f4(npy.Shape{m, k}, a...), f4(npy.Shape{k, n}, b...), "--dtype bf16")
	assert.NoError(t, gputest.Compare(got, want, gputest.Tolerance{Abs: 2e-5}))
}

func TestMatmulThroughPipesWarnsOfOverflow(t *testing.T) {
	sh := newShell(t)
	sh.save("a.npy", f4(npy.Shape{1}, 1e6))
	one, err := os.ReadFile(sh.path("a.npy"))
	require.NoError(t, err)
	sh.stdin = slices.Repeat(one, 2)
	stdout, stderr := sh.ok("matmul - - -o - --dtype f16")
	assert.Contains(t, stderr, "made 1 of the values in standard input infinite")
	gputest.Require(t, gputest.Stream(t), ptx.FeatureNonFinite)
	c, err := npy.Read(strings.NewReader(stdout))
	require.NoError(t, err)
	assert.Equal(t, binary.NativeEndian.AppendUint32(nil, 0x7f800000), c.Data)
}

func TestMatmulFailuresNameTheFileAndKeepTheOutput(t *testing.T) {
	sh := newShell(t)
	sh.save("v2.npy", f4(npy.Shape{2}, 1, 2))
	sh.save("v3.npy", f4(npy.Shape{3}, 1, 2, 3))
	sh.save("scalar.npy", f4(npy.Shape{}, 1))
	sh.save("cube.npy", f4(npy.Shape{1, 1, 2}, 1, 2))
	sh.save("complex.npy", npy.Array{Type: npy.Complex64, Shape: npy.Shape{2}, Data: make([]byte, 16)})
	sh.save("tall.npy", f4(npy.Shape{1 << 30, 0}))
	sh.save("wide.npy", f4(npy.Shape{0, 1 << 30}))
	require.NoError(t, os.WriteFile(sh.path("c.npy"), []byte("precious"), 0o666))

	for line, words := range map[string][]string{
		"v2.npy v3.npy":              {"v2.npy", "(2,)", "v3.npy", "(3,)"},
		"v2.npy missing.npy":         {"missing.npy"},
		"c.npy v2.npy":               {"c.npy", "not a .npy file"},
		"- v2.npy":                   {"standard input", "empty"},
		"scalar.npy v2.npy":          {"scalar.npy", "one or two dimensions"},
		"cube.npy v2.npy":            {"cube.npy", "(1, 1, 2)"},
		"v2.npy complex.npy":         {"complex.npy", "real"},
		"tall.npy wide.npy":          {"tall.npy", "too large"},
		"v2.npy v2.npy --dtype int4": {"int4", "bf16"},
		"v2.npy":                     {"usage: oxicuda matmul"},
	} {
		sh.fails("matmul -o c.npy "+line, words...)
	}
	sh.fails("matmul v2.npy v2.npy", "-o")
	sh.fails("matmul v2.npy v2.npy -o nowhere/c.npy", "nowhere/c.npy")
	content, err := os.ReadFile(sh.path("c.npy"))
	require.NoError(t, err)
	assert.Equal(t, "precious", string(content))
}
