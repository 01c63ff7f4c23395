package host

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func TestFreeListLendsEachByteOnce(t *testing.T) {
	const size = 512
	random := rand.New(rand.NewPCG(1, 0))
	list, busy := freeList{{0, size}}, make([]bool, size)
	var lent []gap
	giveBack := func(i int) {
		g := lent[i]
		list.put(g.offset, g.size)
		clear(busy[g.offset:][:g.size])
		lent = slices.Delete(lent, i, i+1)
	}
	for range 5000 {
		n := 1 + random.IntN(40)
		if offset, ok := list.take(n); ok {
			require.NotContains(t, busy[offset:][:n], true)
			copy(busy[offset:], slices.Repeat([]bool{true}, n))
			lent = append(lent, gap{offset, n})
		} else {
			giveBack(random.IntN(len(lent)))
		}
	}
	for len(lent) > 0 {
		giveBack(random.IntN(len(lent)))
	}
	assert.Equal(t, freeList{{0, size}}, list)
}

func TestBlocksAreSharedAndGivenBack(t *testing.T) {
	r, d := open(t)
	var all []hal.Memory
	for _, size := range []int{1, 1000, 1 << 20, localBlock/2 + 1} {
		m, err := d.Alloc(size)
		r.Must(err)
		assert.Zero(t, address(hal.Span{Memory: m})%hal.Alignment)
		all = append(all, m)
	}
	assert.Len(t, d.local.blocks, 2, "one for the small ones, and one for the large")
	for _, m := range all {
		r.Must(m.Close())
	}
	assert.Empty(t, d.local.blocks)
}

func TestCopiesAndZerosAtAnyByte(t *testing.T) {
	const size = 48
	r, _ := open(t)
	source := rand.NewChaCha8([32]byte{})
	random, whole := rand.New(source), r.Alloc(2*size)
	want, got := make([]byte, 2*size), make([]byte, 2*size)
	for offset := range 5 {
		for n := range 14 {
			_, err := source.Read(want)
			r.Must(err)
			from := random.IntN(size - n)
			r.Must(r.Queue.Upload(whole, want))
			r.Must(r.Queue.Copy(part(whole, size+offset, n), part(whole, from, n)))
			r.Must(r.Queue.Zero(part(whole, offset, n)))
			copy(want[size+offset:], want[from:][:n])
			clear(want[offset:][:n])
			r.Must(r.Queue.Download(got, whole))
			require.Equal(t, want, got, "%d bytes at %d", n, offset)
		}
	}
}

func TestUploadsBehindACallDoNotWaitForIt(t *testing.T) {
	r, d := open(t)
	want := bytes.Repeat([]byte("staging"), (stagingBlock+stagingPiece)/7)
	span, gate := r.Alloc(len(want)), make(chan struct{})
	r.Must(r.Queue.Call(func() { <-gate }))
	err := r.Queue.Upload(span, want)
	close(gate)
	r.Must(err)

	got := make([]byte, len(want))
	r.Must(r.Queue.Download(got, span))
	assert.True(t, bytes.Equal(want, got))
	assert.Len(t, d.staging.blocks, 1, "the extra staging memory has been given back")
}
