package launch_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
)

var warp = one.Block(32)

func TestManyGoroutinesOnTwoContexts(t *testing.T) {
	contexts := []*driver.Context{gputest.Open(t), gputest.Open(t)}
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			c := contexts[i%2]
			s := c.Stream()
			if i%4 < 2 {
				s = must(c.NewStream())
				defer s.Close()
			}
			for range 5 {
				x := must(memory.From(s, []float32{1, 2}))
				runtime.Gosched()
				y := must(memory.Alloc[float32](s, 2))
				runtime.Gosched()
				assert.NoError(t, launch.Run(s, saxpy, warp, i, x, y))
				x.Close()
				runtime.Gosched()
				assert.Equal(t, []float32{float32(i), float32(2 * i)}, must(y.ToHost(s)))
				y.Close()
			}
		})
	}
	wg.Wait()
}

func TestUploadThenLaunchOnAnotherStream(t *testing.T) {
	const rounds = 10_000
	a, b := gputest.Stream(t), gputest.Stream(t)
	x, seen := gputest.Output[float32](t, a, 1), gputest.InOut(t, a, make([]float32, rounds))
	want := make([]float64, rounds)
	for i := range rounds {
		want[i] = float64(i + 1)
		require.NoError(t, x.CopyFrom(a, []float32{float32(i + 1)}))
		require.NoError(t, launch.Run(b, saxpy, warp, 1, x, seen.Slice(i, i+1)))
	}
	gputest.Check(t, a, seen, want, exact)
}

func TestConflictingStreamsTakeTurns(t *testing.T) {
	const streams, rounds, n = 8, 50, 64
	s := gputest.Stream(t)
	ones, sum := gputest.Input(t, s, slices.Repeat([]float32{1}, n)), gputest.InOut(t, s, make([]float32, n))
	var wg sync.WaitGroup
	for range streams {
		own := gputest.Stream(t)
		wg.Go(func() {
			for range rounds {
				assert.NoError(t, launch.Run(own, saxpy, warp, 1, ones, sum))
			}
		})
	}
	wg.Wait()
	gputest.Check(t, s, sum, slices.Repeat([]float64{streams * rounds}, n), exact)
}

func TestCollectingDuringAKernel(t *testing.T) {
	s := gputest.Open(t).Stream()
	other := must(s.Context().NewStream())
	xs := gputest.Random[float32](1, 1024)
	y := gputest.Output[float32](t, s, len(xs))
	require.NoError(t, launch.Compile(s.Context(), copy4))
	require.NoError(t, s.Call(func() { time.Sleep(100 * time.Millisecond) }))
	require.NoError(t, launch.Run(s, copy4, warp, must(memory.From(other, xs)), y))
	for range 10 {
		runtime.GC()
		must(memory.Alloc[float32](other, len(xs)))
	}
	require.NoError(t, memory.Trim(s.Context()))
	gputest.Check(t, s, y, gputest.Float64s(xs), exact)
}
