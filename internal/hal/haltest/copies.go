package haltest

import (
	"bytes"
	"math/rand/v2"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func info(r *Rig) {
	info := r.Device.Info()
	assert.NotContains(r.T, []string{info.Model, info.Driver, info.Arch}, "")
	for _, n := range []int{info.Processors, info.SubgroupSize, info.MaxGrid[2], info.MaxBlock[2]} {
		assert.Positive(r.T, n, "%+v", info)
	}
	assert.GreaterOrEqual(r.T, info.MaxThreads, 128)
	assert.GreaterOrEqual(r.T, info.MaxShared, 16<<10)
	assert.Positive(r.T, info.MaxBuffer)
	assert.LessOrEqual(r.T, info.MaxBuffer, info.Memory)
}

// roundTrip copies odd sizes at an odd offset, up to more than any back end
// stages at one time, and checks the byte on each side.
func roundTrip(r *Rig) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{1, 4097, 16<<10 + 1, 2 << 20, 21<<20 + 3} {
		whole, want := r.Alloc(size+2), make([]byte, size+2)
		_, err := random.Read(want[1 : size+1])
		r.Must(err)
		r.Must(r.Queue.Zero(whole))
		r.Must(r.Queue.Upload(part(whole, 1, size), want[1:size+1]))

		got := bytes.Repeat([]byte{0xAA}, size+2)
		r.Must(r.Queue.Download(got, whole))
		require.True(r.T, bytes.Equal(want, got), "%d bytes", size)
		r.Must(r.Queue.Download(got[:size], part(whole, 1, size)))
		require.True(r.T, bytes.Equal(want[1:size+1], got[:size]), "%d bytes from an offset", size)
	}
}

func copyAndZero(r *Rig) {
	src, dst := r.From(Count(1, 6)), r.From(repeat(9, 6))
	r.Must(r.Queue.Copy(part(dst, 4, 16), part(src, 8, 16)))
	r.Must(r.Queue.Zero(part(dst, 8, 4)))
	assert.Equal(r.T, []uint32{9, 3, 0, 5, 6, 9}, r.Words(dst))
}

func emptySpans(r *Rig) {
	ran := make(chan struct{}, 1)
	r.Must(r.Queue.Call(func() { ran <- struct{}{} }))
	r.Must(r.Queue.Upload(hal.Span{}, nil))
	r.Must(r.Queue.Copy(hal.Span{}, hal.Span{}))
	r.Must(r.Queue.Zero(hal.Span{}))
	r.Must(r.Queue.Download(nil, hal.Span{}))
	assert.Len(r.T, ran, 1, "even an empty download waits")
}

func uploadKeepsNoSlice(r *Rig) {
	const n = 1000
	dst, word := r.Alloc(4*n), make([]uint32, 1)
	for i := range n {
		word[0] = uint32(i)
		r.Must(r.Queue.Upload(part(dst, 4*i, 4), bytesOf(word)))
	}
	assert.Equal(r.T, Count(0, n), r.Words(dst))
}

func outOfMemory(r *Rig) {
	_, err := r.Device.Alloc(int(16 * r.Device.Info().Memory))
	require.ErrorIs(r.T, err, hal.ErrOutOfMemory)
	assert.Equal(r.T, Count(1, 4), r.Words(r.From(Count(1, 4))), "the device still works")
}
