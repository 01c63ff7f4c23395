package oxicuda_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var scale = ptx.Define("scale", func(k *ptx.Builder, a ptx.Val[float32], y ptx.InOut[float32]) {
	for i := range k.GridStride(y.Len()) {
		y.Set(i, a.Mul(y.At(i)))
	}
})

func TestAWarmRunAllocatesNothing(t *testing.T) {
	s := gputest.Stream(t)
	y := gputest.InOut(t, s, []float32{1, 2})
	a := float32(3)
	require.NoError(t, oxicuda.Run(s, scale, oxicuda.For(2), a, y))
	gputest.Check(t, s, y, []float64{3, 6}, gputest.Tolerance{})

	// The emulator allocates to run a grid, so it gets an empty one. Arguments
	// that escape do so whatever the grid.
	n := 2
	if s.Context().Device().Software {
		n = 0
	}
	var err error
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		a = 1 / a
		err = errors.Join(err, oxicuda.Run(s, scale, oxicuda.For(n), a, y))
	}))
	assert.NoError(t, err)
}
