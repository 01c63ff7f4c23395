package nd_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
)

func counting(t *testing.T, s *driver.Stream, shape ...int) nd.Array {
	h := nd.NewHost(nd.Int32, shape...)
	for i := range h.Len() {
		h.SetInt(i, int64(i))
	}
	return ndtest.Input(t, s, h)
}

func TestViews(t *testing.T) {
	s := gputest.Stream(t)
	a := counting(t, s, 2, 3, 4)
	wide, err := a.Pick(2, 1).Unsqueeze(2).Expand(2, 3, 2)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		view nd.Array
		want []float64
	}{
		"slice":      {a.Pick(0, 1).Slice(1, 1, 4, 2), []float64{13, 15, 17, 19, 21, 23}},
		"huge step":  {a.Pick(0, 0).Slice(0, 1, 3, math.MaxInt), []float64{4, 5, 6, 7}},
		"swap":       {a.Pick(2, 0).Swap(0, 1), []float64{0, 12, 4, 16, 8, 20}},
		"expand":     {wide, []float64{1, 1, 5, 5, 9, 9, 13, 13, 17, 17, 21, 21}},
		"empty":      {a.Slice(1, 3, 3, 1), []float64{}},
		"one number": {a.Pick(0, 1).Pick(0, 2).Pick(0, 3), []float64{23}},
	} {
		assert.Equal(t, c.want, ndtest.Read(t, s, c.view), name)
	}
	assert.True(t, wide.Repeats())
	assert.Equal(t, []int{0, 2, 1}, a.Swap(1, 2).Order())
	assert.True(t, a.Swap(1, 2).PackedIn(nd.ChannelsLast(3)))
	assert.False(t, a.Swap(1, 2).Packed())
}

func TestReshapeKeepsTheOrderOrDeclines(t *testing.T) {
	s := gputest.Stream(t)
	whole, r, viewed := counting(t, s, 4, 1, 6, 4), rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		a := whole.Swap(r.IntN(4), r.IntN(4))
		dim := r.IntN(4)
		a = a.Slice(dim, 0, a.Shape[dim], 1+r.IntN(2))
		var shape []int
		for left := a.Len(); left > 1; {
			if size := 1 + r.IntN(left); left%size == 0 {
				shape, left = append(shape, size), left/size
			}
		}
		b, ok := a.Reshape(shape...)
		require.True(t, ok || !a.Packed())
		if ok {
			viewed++
			require.Equal(t, ndtest.Read(t, s, a), ndtest.Read(t, s, b), "%v%v as %v", a.Shape, a.Strides, shape)
		}
	}
	assert.Greater(t, viewed, 50)
}

func TestBadShapes(t *testing.T) {
	_, err := nd.Broadcast([]int{2, 3}, []int{2})
	assert.ErrorIs(t, err, driver.ErrInvalid)
	for _, shape := range [][]int{{-1, -1}, {0, -1}, {5, -1}, {7}} {
		_, err = nd.Infer(shape, 6)
		assert.ErrorIs(t, err, driver.ErrInvalid, shape)
	}
	_, err = nd.Axes([]int{1, -1}, 2)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	assert.ErrorIs(t, nd.CheckShape([]int{0, math.MaxInt / 4, 8}), driver.ErrLimit)
	assert.ErrorIs(t, nd.HostOf([]bool{true}, 2).Check(), driver.ErrInvalid)
}

func TestHostHoldsEveryType(t *testing.T) {
	for of := nd.Int8; of.Valid(); of++ {
		h := ndtest.Host(of, []float64{0, 3, 96}, 3)
		assert.Equal(t, []float64{0, 3, 96}, h.Floats(), of)
		assert.Equal(t, int64(96), h.Int(2), of)
	}
}
