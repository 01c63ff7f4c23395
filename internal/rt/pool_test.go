package rt

import (
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
)

func TestBlockSizes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 10000 {
		size := 1 + rng.IntN(1<<rng.IntN(40))
		block := blockSize(size)
		require.GreaterOrEqual(t, block, size)
		require.Less(t, block-size, max(hal.Alignment, min(size/8+1, 8<<20)))
		require.Equal(t, sizeClass(size), sizeClass(block), "a block is found where it is filed")
	}
}

func TestReuse(t *testing.T) {
	r := newRig(t)
	first := r.alloc(r.a, 1000)
	r.write(r.a, first)
	first.Close()

	other := r.alloc(r.b, 1000)
	assert.NotSame(t, first.handle.block, other.handle.block, "another stream would have to wait")

	again := r.alloc(r.a, 990)
	assert.Same(t, first.handle.block, again.handle.block, "the same stream reuses it at once")
	assert.ErrorIs(t, first.Usable(r.a), hal.ErrClosed)
	assert.False(t, first.Overlaps(&again))
	first.Close()
	require.NoError(t, again.Usable(r.a), "a stale Close leaves the next loan alone")
	again.Close()

	require.NoError(t, r.a.Wait(t.Context()))
	assert.Same(t, first.handle.block, r.alloc(r.b, 1000).handle.block, "any stream reuses it after a wait")
	runtime.KeepAlive(other)
}

func TestCacheIsBounded(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	const memory, largest = 64 << 20, 1 << 20
	r := newRig(t, withMemory(memory))
	streams := []*Stream{r.a, r.b, r.stream(), r.stream()}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 10000 {
		s := streams[rng.IntN(len(streams))]
		v := r.alloc(s, 1+rng.IntN(largest))
		r.write(s, v)
		v.Close()
		require.LessOrEqual(t, r.fake.Counts().Bytes, memory/8+largest)
	}
	require.NoError(t, r.Trim())
	assert.Zero(t, r.fake.Counts().Bytes)
}

func TestOutOfMemory(t *testing.T) {
	const memory = 1_000_000
	r := newRig(t, withMemory(memory))
	v := r.alloc(r.a, 600_000)
	r.write(r.a, v)

	_, err := r.a.Alloc(600_000, 1)
	assert.ErrorIs(t, err, hal.ErrOutOfMemory)
	assert.ErrorContains(t, err, "600000 bytes do not fit")

	v.Close()
	taken := r.alloc(r.b, 600_000)
	assert.Same(t, v.handle.block, taken.handle.block, "another stream's block is better than none")
	r.write(r.b, taken)
	taken.Close()

	small := r.alloc(r.a, 1)
	r.write(r.a, r.alloc(r.a, memory-hal.Alignment)) // only with the cache emptied, and no rounding
	runtime.KeepAlive(small)
}

func TestFaultWhileTrimmingLeaksNothing(t *testing.T) {
	fault := &hal.Error{Kind: hal.ErrFault, Cause: "illegal address"}
	r := newRig(t, failing("Wait", fault))
	v := r.alloc(r.a, 100)
	r.write(r.a, v)
	v.Close()
	assert.Same(t, fault, r.Trim())
	assert.Same(t, fault, r.Close())
}

func TestAllocLimits(t *testing.T) {
	r := newRig(t, func(d *fake.Device) { d.Hardware.MaxBuffer = 1001 })
	r.alloc(r.a, 1001)
	assert.Equal(t, 1001, r.fake.Counts().Bytes, "rounding stops at the limit")
	for _, c := range [][2]int{{1002, 1}, {251, 4}, {math.MaxInt, 8}, {1 << 61, 8}} {
		_, err := r.a.Alloc(c[0], c[1])
		assert.ErrorIs(t, err, hal.ErrLimit, "%v", c)
	}
	_, err := r.a.Alloc(-1, 4)
	assert.ErrorIs(t, err, hal.ErrInvalid)
}

func TestCollectorIsTheBackstop(t *testing.T) {
	r := newRig(t)
	kept := r.alloc(r.a, 1024).Slice(10, 10)
	for range 3 { // the same block each time, with a new handle
		r.write(r.b, r.alloc(r.a, 4096))
		require.Eventually(t, func() bool {
			runtime.GC()
			lent, cached := r.Usage()
			return lent == 1024 && cached == 4096
		}, 10*time.Second, time.Millisecond)
	}
	r.write(r.a, kept)
	require.NoError(t, r.Trim(), "which must wait for the write")
}
