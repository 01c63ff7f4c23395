package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// world holds packages by import path.
type world map[string]*types.Package

func (w world) Import(path string) (*types.Package, error) { return w[path], nil }

func (w world) check(t *testing.T, name string, sources ...string) *types.Package {
	t.Helper()
	positions := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(positions, "", source, 0)
		require.NoError(t, err, source)
		files = append(files, file)
	}
	p, err := (&types.Config{Importer: w}).Check(prefix+name, positions, files, nil)
	require.NoError(t, err, sources)
	w[p.Path()] = p
	return p
}

func (w world) generate(t *testing.T, text string) (map[string][]byte, error) {
	t.Helper()
	table, err := parseTable("tag always core\ntag fft fft # a comment\ntag signal fft\n" + text)
	require.NoError(t, err)
	return generate(table, []*types.Package{
		w.check(t, "core", `package core
			const Size = 4
			var Err error
			type Plan struct{}
			type Buffer[T any] struct{}
			type Pair[K comparable, V real] = map[K]V
			type real interface{ float32 | float64 }
			func Alloc[T real](core int, _ string) (b Buffer[T], err error) { return }
			func Run(int, ...any) {}
			func hidden() {}`),
		w.check(t, "fft", `package fft; type Plan int`),
	})
}

func TestEveryKindOfNameIsUsable(t *testing.T) {
	w := world{}
	files, err := w.generate(t, "rename fft.Plan FFTPlan")
	require.NoError(t, err)
	assert.NotContains(t, string(files["zcore.go"]), "go:build")
	assert.Contains(t, string(files["zfft.go"]), "//go:build fft || signal || full\n")
	umbrella := w.check(t, "oxicuda", string(files["zcore.go"]), string(files["zfft.go"]), `package oxicuda
		import "`+prefix+`core"
		func _() {
			var b core.Buffer[float32]
			b, Err = Alloc[float32](Size, "")
			Run(1, Buffer[float32](b), Pair[int, float64]{}, core.Plan(Plan{}), FFTPlan(1))
		}`)
	assert.Equal(t, []string{"Alloc", "Buffer", "Err", "FFTPlan", "Pair", "Plan", "Run", "Size"}, umbrella.Scope().Names())
}

func TestPrefixes(t *testing.T) {
	table, err := parseTable("prefix fft FFT\nrename fft.Run Transform")
	require.NoError(t, err)
	for name, want := range map[string]string{"Plan": "FFTPlan", "NewPlan": "NewFFTPlan", "Newton": "FFTNewton", "Run": "Transform"} {
		assert.Equal(t, want, table.name("fft", name))
		assert.Equal(t, name, table.name("core", name))
	}
}

func TestTableMistakesFail(t *testing.T) {
	_, err := world{}.generate(t, "rename fft.Gone FFTGone")
	assert.ErrorContains(t, err, "core.Plan and fft.Plan would both be Plan")
	assert.ErrorContains(t, err, "fft.Gone is renamed, but does not exist")
	_, err = world{}.generate(t, "rename fft.Plan Run")
	assert.ErrorContains(t, err, "core.Run and fft.Plan would both be Run")
	_, err = parseTable("\nrename fft.Plan")
	assert.ErrorContains(t, err, "line 2")
}
