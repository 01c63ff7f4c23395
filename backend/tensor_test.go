package backend_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/host"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestViews(t *testing.T) {
	shape := []int{4, 3}
	x := backend.NewTensor(new(int), backend.Float16, shape...)
	shape[0], x.Shape()[1] = 9, 9
	assert.Equal(t, "float16[4 3]", x.String())

	view := x.Slice(1, 4).Reshape(9).Slice(2, 7)
	_, offset := view.Storage()
	assert.Equal(t, [2]int{5, 5}, [2]int{offset, view.Len()})
	assert.NoError(t, view.Err())

	for _, bad := range []backend.Tensor{x.Reshape(5), x.Reshape(-4, -3), x.Reshape(5).Reshape(5).Slice(0, 1), backend.Tensor{}.Reshape(0)} {
		assert.ErrorIs(t, bad.Err(), backend.ErrInvalid)
		assert.False(t, bad.IsZero(), "it must not pass for an absent operand")
	}
	for _, r := range [][2]int{{-1, 1}, {2, 1}, {0, 5}} {
		assert.Panics(t, func() { x.Slice(r[0], r[1]) })
	}
	assert.Panics(t, func() { view.Slice(0, 1).Reshape().Slice(0, 0) })
}

func TestTypedCopiesCheckTheirSlices(t *testing.T) {
	b := host.New()
	x, err := backend.From(b, make([]dtype.Float16, 2))
	require.NoError(t, err)
	// Each of these has as many bytes as x.
	assert.ErrorIs(t, backend.CopyFrom(b, x, make([]dtype.BFloat16, 2)), backend.ErrInvalid)
	assert.ErrorIs(t, backend.CopyTo(b, make([]float32, 1), x), backend.ErrInvalid)

	_, err = backend.From(b, []float32{1, 2, 3}, 2, 2)
	assert.ErrorIs(t, err, backend.ErrInvalid)
	_, err = backend.ToHost[dtype.Float16](b, x.Reshape(1<<40))
	assert.ErrorIs(t, err, backend.ErrInvalid)
}
