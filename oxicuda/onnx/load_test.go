package onnx_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

func TestLoadDescribesTheModel(t *testing.T) {
	model := slices.Concat(pbWords(2, "exporter"), pbPair(14, "classes", "cat dog"), pbModel(
		pbInput("x", pbFloat, -1, 2), pbInput("w", pbFloat, 2), pbWeights("w", 1, 2), pbUntyped("", "y"),
		pbNode("y = Add t w"), pbNode("t = Add x w"), // out of order
	)).load(t)
	assert.Equal(t, []onnx.Info{{Name: "x", Type: onnx.Float32, Shape: []int{-1, 2}, DimNames: []string{"n", ""}}}, model.Inputs())
	assert.Equal(t, "[x float32[n 2]] [y]", fmt.Sprint(model.Inputs(), model.Outputs()))
	assert.Equal(t, "exporter", model.Producer())
	assert.Equal(t, map[string]string{"classes": "cat dog"}, model.Metadata())
	expectRuns(t, model, named{"x": onnx.Tensor([]float32{1, 1}, 1, 2)}, named{"y": onnx.Tensor([]float32{3, 5}, 1, 2)})
}

func TestLoadListsAllThatIsUnsupported(t *testing.T) {
	branch := func(name string) pb { return pbGraphAttr(name, pbNode("z = Inner x"), pbUntyped("", "z")) }
	_, err := onnx.LoadBytes(gputest.Stream(t).Context(), pbModel(
		pbInput("x", pbStrings), pbNode("a = Outer x"), pbNode("b = Outer a"), pbNode("c = local.Mine b"),
		pbNode("d = Add c c", pbIntAttr("saturating", 1)), pbNode("e = If d", branch("then_branch"), branch("else_branch")),
	))
	require.ErrorIs(t, err, driver.ErrUnsupported)
	unsupported, ok := errors.AsType[*onnx.UnsupportedError](err)
	require.True(t, ok)
	assert.Equal(t, []string{"Add with attribute saturating", "Inner", "Outer", "element type string", "local.Mine"}, unsupported.Missing)

	_, err = onnx.LoadBytes(gputest.Stream(t).Context(), pbModelOf(999, pbUntyped("x", "y"), pbNode("y = Add x x")))
	assert.ErrorContains(t, err, "opset 999")
}

type badFile struct {
	model pb
	kind  error
	says  string
}

func badFiles() map[string]badFile {
	xy := pbUntyped("x", "y")
	doubling := pbModel(xy, pbNode("y = local.F0 x"))
	for i := range 30 {
		call := fmt.Sprintf(" = local.F%d ", i+1)
		doubling = append(doubling, pbFunction(fmt.Sprint("F", i), "a", "c", pbNodeIn(7, "b"+call+"a"), pbNodeIn(7, "c"+call+"b"), pbMessage(8, make(pb, 1<<16)))...)
	}
	nested := pbNode("y = Identity x")
	for range 40 {
		nested = pbNode("y = If x", pbGraphAttr("then_branch", nested))
	}
	whole := pbModel(xy, pbNode("y = Add x x"))
	return map[string]badFile{
		"empty":           {nil, driver.ErrInvalid, "not an ONNX file"},
		"text":            {pb("version https://git-lfs.github.com/spec/v1\n"), driver.ErrInvalid, "not an ONNX file"},
		"cut short":       {whole[:len(whole)-3], driver.ErrInvalid, "cut short"},
		"no opset":        {pbMessage(7, xy, pbNode("y = Add x x")), driver.ErrInvalid, "imports no opset"},
		"undefined":       {pbModel(xy, pbNode("y = Add x z")), driver.ErrInvalid, `makes "z"`},
		"defined twice":   {pbModel(xy, pbNode("y = Add x x"), pbNode("y = Add x x")), driver.ErrInvalid, `two values are called "y"`},
		"cycle":           {pbModel(xy, pbNode("y = Add x z"), pbNode("z = Add x y")), driver.ErrInvalid, "depends on itself"},
		"too few inputs":  {pbModel(xy, pbNode("y = Add x _")), driver.ErrInvalid, "lacks an input"},
		"claims a lot":    {pbModel(pbConstant("w", pbFloat, []int{1 << 12, 1 << 12}, pbMessage(9, pb("four")))), driver.ErrInvalid, "but has 4"},
		"negative size":   {pbModel(pbConstant("w", pbFloat, []int{-1})), driver.ErrInvalid, "negative"},
		"overflow":        {pbModel(pbConstant("w", pbFloat, []int{1 << 30, 1 << 30, 1 << 30})), driver.ErrLimit, "too many elements"},
		"no body":         {pbModel(xy, pbNode("y = Loop _ _ x")), driver.ErrInvalid, "body is missing"},
		"wrong body":      {pbModel(xy, pbNode("y = Loop _ _ x", pbGraphAttr("body", pbUntyped("i", "i")))), driver.ErrInvalid, "should have 3"},
		"nested deeply":   {pbModel(xy, nested), driver.ErrLimit, "deep"},
		"recursion":       {append(pbModel(xy, pbNode("y = local.F x")), pbFunction("F", "a", "b", pbNodeIn(7, "b = local.F a"))...), driver.ErrLimit, "deep"},
		"many nodes":      {pbModel(slices.Repeat(pbMessage(1), 1<<19+1)), driver.ErrLimit, "nodes"},
		"doubling bodies": {doubling, driver.ErrLimit, "too many nodes"},
	}
}

func TestLoadRefusesBadFiles(t *testing.T) {
	gpu := gputest.Stream(t).Context()
	for name, c := range badFiles() {
		_, err := onnx.LoadBytes(gpu, c.model)
		assert.ErrorIs(t, err, c.kind, name)
		assert.ErrorContains(t, err, c.says, name)
	}
	_, err := onnx.Load(gpu, filepath.Join(t.TempDir(), "absent.onnx"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = onnx.LoadBytes(gpu, pbModel(), onnx.Concurrency(0))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = onnx.LoadBytes(nil, pbModel())
	assert.ErrorIs(t, err, driver.ErrInvalid)
}

// withExternal is a model that adds two floats, which are kept as the pairs of words say.
func withExternal(where ...string) pb {
	fields := []pb{pbInts(14, 1)}
	for pair := range slices.Chunk(where, 2) {
		fields = append(fields, pbPair(13, pair[0], pair[1]))
	}
	return pbModel(pbUntyped("x", "y"), pbConstant("w", pbFloat, []int{2}, fields...), pbNode("y = Add x w"))
}

func TestExternalData(t *testing.T) {
	gpu, top := gputest.Stream(t).Context(), t.TempDir()
	weights := append([]byte("odd"), vectorOf(10, 20).Bytes()...)
	require.NoError(t, os.CopyFS(top, fstest.MapFS{"outside": {Data: weights}, "model/data/weights": {Data: weights}}))
	load := func(where ...string) (*onnx.Model, error) {
		file := filepath.Join(top, "model", "model.onnx")
		require.NoError(t, os.WriteFile(file, withExternal(where...), 0o666))
		return onnx.Load(gpu, file)
	}
	fromFile, err := load("location", "./data/weights", "offset", "3", "length", "8")
	require.NoError(t, err)
	fromFS, err := onnx.LoadFS(gpu, os.DirFS(top), "model/model.onnx")
	require.NoError(t, err)
	for _, model := range []*onnx.Model{fromFile, fromFS} {
		expectRuns(t, model, named{"x": vectorOf(1, 2)}, named{"y": vectorOf(11, 22)})
		require.NoError(t, model.Close())
	}

	for _, where := range [][]string{
		{"location", "../outside"}, {"location", "data/../../outside"}, {"location", filepath.Join(top, "outside")},
		{"location", `..\outside`}, {"location", "data"}, {},
		{"location", "data/weights", "offset", "4"}, {"location", "data/weights", "offset", "-1"},
		{"location", "data/weights", "offset", "9223372036854775807"}, {"location", "data/weights", "length", "4"},
	} {
		_, err := load(where...)
		assert.ErrorIs(t, err, driver.ErrInvalid, where)
	}
	_, err = load("location", "absent")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = onnx.LoadBytes(gpu, withExternal("location", "weights"))
	assert.ErrorContains(t, err, "Load or LoadFS")
	if os.Symlink(filepath.Join("..", "outside"), filepath.Join(top, "model", "link")) == nil {
		_, err = load("location", "link")
		assert.ErrorContains(t, err, "escapes")
	}
}

// withFunctions computes softmaxes through functions, along an axis that the caller gives or leaves to a default.
func withFunctions() pb {
	reference := pbMessage(5, pbWords(1, "axis"), pbInts(20, 2), pbWords(21, "along"))
	return slices.Concat(
		pbModel(pbUntyped("x", "columns rows same"), pbNode("columns same = local.Outer x"), pbNode("rows = local.Inner x", pbIntAttr("along", 1))),
		pbFunction("Outer", "a", "x a", pbNodeIn(7, "x = local.Inner a")),
		pbFunction("Inner", "x", "y", pbMessage(11, pbWords(1, "along"), pbInts(20, 2), pbInts(3, 0)),
			pbNodeIn(7, "t = Softmax x", reference), pbNodeIn(7, "y = Add t t")),
	)
}

func TestFunctions(t *testing.T) {
	x := onnx.Tensor(make([]float32, 8), 4, 2)
	filled := func(v float32) onnx.Value { return onnx.Tensor(slices.Repeat([]float32{v}, 8), 4, 2) }
	expectRuns(t, withFunctions().load(t), named{"x": x}, named{"columns": filled(0.5), "rows": filled(1), "same": x})
}

// FuzzLoad wants any file to be loaded, or refused with an error of a known kind.
func FuzzLoad(f *testing.F) {
	for _, c := range badFiles() {
		if len(c.model) < 1<<12 {
			f.Add([]byte(c.model))
		}
	}
	for _, model := range []pb{withFunctions(), withExternal("location", "weights", "offset", "1"), summingLoop(), branching()} {
		f.Add([]byte(model))
	}
	gpu := gputest.Stream(f).Context()
	f.Fuzz(func(t *testing.T, data []byte) {
		model, err := onnx.LoadFS(gpu, fstest.MapFS{"model": {Data: data}, "weights": {Data: make([]byte, 64)}}, "model")
		require.NoError(t, model.Close())
		kinds := []error{nil, driver.ErrInvalid, driver.ErrUnsupported, driver.ErrLimit, fs.ErrNotExist}
		require.True(t, slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }), err)
	})
}
