package haltest

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func limits(r *Rig, a hal.Adapter) {
	full, capped := a.Info(), Open(r.T, a, "portable").Device.Info()
	assert.Equal(r.T, full, Open(r.T, a, "").Device.Info())
	assert.Equal(r.T, full.Features&ir.FeatPortable, capped.Features)
	assert.LessOrEqual(r.T, capped.MaxShared, full.MaxShared)

	_, err := a.Open("sm_9000")
	require.ErrorIs(r.T, err, hal.ErrInvalid)
	assert.ErrorContains(r.T, err, "sm_9000")
}

// launch also changes the arguments at once, which the queue must have copied.
func launch(r *Rig) {
	const n = 96
	p := r.Compile(Add())
	assert.Equal(r.T, "add", p.Name())
	x, y, sum := r.From(Count(0, n)), r.From(repeat(1000, n)), r.From(repeat(7, n+2))
	l := AddLaunch(part(sum, 4, 4*n), x, y, 200)
	r.Must(r.Queue.Launch(p, l))
	clear(l.Args)
	*l = hal.Launch{}
	assert.Equal(r.T, slices.Concat([]uint32{7}, Count(1200, n), []uint32{7}), r.Words(sum))
}

// sharedMemory takes a little, and then all that a block may have.
func sharedMemory(r *Rig) {
	want := Count(1, 32)
	slices.Reverse(want)
	for _, size := range []int{128, r.Device.Info().MaxShared - 128} {
		words := r.From(Count(1, 32))
		l := line(1, 32, buffer(words))
		l.Shared = size
		r.Must(r.Queue.Launch(r.Compile(mirror(size/4)), l))
		assert.Equal(r.T, want, r.Words(words), "%d bytes", size)
	}
}

// tensors gives one program tensors that differ in one way at a time.
func tensors(r *Rig) {
	p, data, out := r.Compile(Corner()), r.From(Count(0, 64)), r.Alloc(4*boxRows*boxCols)
	for _, c := range []struct{ first, rows, cols, stride int }{
		{0, 3, 12, 12}, {0, 3, 12, 12}, {4, 3, 12, 12}, {4, 3, 12, 16}, {4, 3, 7, 16}, {4, 2, 7, 16},
	} {
		want := make([]uint32, boxRows*boxCols)
		for i := range want {
			if row, col := 1+i/boxCols, 4+i%boxCols; row < c.rows && col < c.cols {
				want[i] = uint32(c.first + row*c.stride + col)
			}
		}
		matrix := part(data, 4*c.first, 4*c.rows*c.stride)
		r.Must(r.Queue.Launch(p, CornerLaunch(out, matrix, c.rows, c.cols, c.stride)))
		assert.Equal(r.T, want, r.Words(out), "%+v", c)
	}
}
