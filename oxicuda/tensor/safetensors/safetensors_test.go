package safetensors_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

type named = map[string]*tensor.Tensor

func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	e := tensor.NewEngine(gpu.Stream())
	defer e.Close()

	var b bytes.Buffer // Save and Open take a path instead
	x := tensor.From(e, []float32{1, 2, 3, 4}, 2, 2)
	if err := safetensors.Write(&b, map[string]*tensor.Tensor{"x": x.T()}, map[string]string{"unit": "metre"}); err != nil {
		panic(err)
	}
	f, err := safetensors.NewFile(bytes.NewReader(b.Bytes()), int64(b.Len()))
	if err != nil {
		panic(err)
	}
	fmt.Println(f.Entries()[0].Shape, f.Metadata())
	fmt.Println(tensor.ToHost[float32](f.Load(e, "x")))
	// Output:
	// [2 2] map[unit:metre]
	// [1 3 2 4] <nil>
}

func TestLoadIntoConvertsOrChangesNothing(t *testing.T) {
	e := tensor.NewEngine(gputest.Stream(t))
	defer e.Close()
	f, err := safetensors.Open(everyType)
	require.NoError(t, err)
	defer f.Close()
	holds := func(x *tensor.Tensor, want ...int32) {
		got, err := tensor.ToHost[int32](x)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	weight, counts := tensor.Zeros(e, tensor.Float32, 3, 2).T().RequireGrad(), tensor.Zeros(e, tensor.Int32, 2, 3)
	err = f.LoadInto(named{"bfloat16": weight, "float32": counts, "scalar": tensor.Zeros(e, tensor.Float32, 1), "missing": tensor.Zeros(e, tensor.Float32), "int8": nil})
	for _, says := range []string{`"float32" is int32[2 3]`, `"scalar" is float32[1]`, `"missing": not found`, "nil"} {
		require.ErrorContains(t, err, says)
	}
	holds(weight, 0, 0, 0, 0, 0, 0)
	require.NoError(t, f.LoadInto(named{"bfloat16": weight, "a tied name": weight, "int64": counts}))
	holds(weight, 0, 1, 2, 3, 4, 6)
	holds(counts, 0, 1, 2, 3, 4, 6)

	all, err := safetensors.Load(e, everyType)
	require.NoError(t, err)
	holds(all["float64"], 0, 1, 2, 3, 4, 6)
	assert.Equal(t, []int{3, 0}, all["empty"].Shape())
	assert.Empty(t, all["scalar"].Shape())
	assert.ErrorIs(t, f.Load(e, "missing").Err(), driver.ErrNotFound)
	assert.ErrorIs(t, f.Load(nil, "scalar").Err(), driver.ErrInvalid)
	f.Close()
	assert.ErrorIs(t, f.Load(e, "scalar").Err(), fs.ErrClosed)
}

func TestAFailedSaveLeavesTheOldFile(t *testing.T) {
	e, dir := tensor.NewEngine(gputest.Stream(t)), t.TempDir()
	defer e.Close()
	path, x := filepath.Join(dir, "weights"), tensor.Zeros(e, tensor.Float32, 2)
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
	require.ErrorIs(t, safetensors.Save(path, named{"__metadata__": x}, nil), driver.ErrInvalid)
	require.ErrorIs(t, safetensors.Save(path, named{"x": x}, map[string]string{"raw": "\xff"}), driver.ErrInvalid)
	require.ErrorContains(t, safetensors.Save(path, named{"x": x.Reshape(3)}, nil), "Reshape")
	require.ErrorIs(t, safetensors.Save(filepath.Join(dir, "no", "folder"), named{"x": x}, nil), fs.ErrNotExist)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	_, err = safetensors.Open(path)
	require.ErrorContains(t, err, "only 3 bytes")
	_, err = safetensors.Open(dir)
	require.ErrorIs(t, err, safetensors.ErrFormat)

	r, w := io.Pipe()
	full := errors.New("the disk is full")
	r.CloseWithError(full)
	assert.ErrorIs(t, safetensors.Write(w, named{"x": x}, nil), full)
}
