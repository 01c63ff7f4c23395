package collective

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
)

// opened is shared among the tests, so that each context compiles a kernel once.
var opened []*driver.Context

// contexts returns one for each rank: separate emulated devices, or else two contexts on the test device in turn.
func contexts(n int) []*driver.Context {
	name := cmp.Or(os.Getenv("OXICUDA_DEVICE"), "emu")
	for rank := len(opened); rank < n; rank++ {
		switch {
		case name == "emu":
			opened = append(opened, must(driver.Open(fmt.Sprint("emu:", rank))))
		case rank < 2:
			opened = append(opened, must(driver.Open(name)))
		default:
			opened = append(opened, opened[rank%2])
		}
	}
	return opened[:n:n]
}

func group(t *testing.T, gpus []*driver.Context, config Config) []Communicator {
	ranks, err := InProcess(gpus, config)
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, c := range ranks {
			assert.NoError(t, c.Close())
		}
	})
	return ranks
}

func onEach(ranks []Communicator, f func(Communicator)) {
	var running sync.WaitGroup
	for _, c := range ranks {
		running.Go(func() { f(c) })
	}
	running.Wait()
}

func TestInProcess(t *testing.T) {
	smallRounds(t)
	for _, size := range []int{1, 2, 3, 8} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			if gpu := contexts(1)[0]; size > 2 && size < 8 && gpu.Device().Software && !emulated(gpu) {
				t.Skip("each size has kernels of its own, which this device compiles slowly")
			}
			onEach(group(t, contexts(size), patient), func(c Communicator) { conform(t, c, size == 2) })
		})
	}
}

func TestInProcessLarge(t *testing.T) {
	onEach(group(t, contexts(2), patient), func(c Communicator) {
		t.Run("rank", func(t *testing.T) { join(t, c).large() })
	})
}

func TestInProcessFailures(t *testing.T) {
	for _, f := range failureCases {
		onEach(group(t, contexts(3), f.options), func(c Communicator) { f.run(t, c) })
	}
}

// Ranks may share a context, and with another back end's the copies pass through the host.
func TestUnlikeDevices(t *testing.T) {
	gpu := contexts(1)[0]
	onEach(group(t, []*driver.Context{gpu, must(driver.Open("emu:portable")), gpu}, patient), func(c Communicator) {
		t.Run("rank", func(t *testing.T) { m := join(t, c); m.moves(); m.pairs() })
	})
}

func TestOneGoroutineForAllRanks(t *testing.T) {
	ranks := group(t, contexts(2), patient)
	var (
		batch     Batch
		sums, got []memory.Buffer[float32]
	)
	for r, c := range ranks {
		s := c.Context().Stream()
		sums, got = append(sums, gputest.InOut(t, s, []float32{1, float32(r)})), append(got, gputest.Output[float32](t, s, 1))
		require.NoError(t, AllReduce(s, batch.On(c), sums[r], sums[r], Sum))
		require.NoError(t, Send(s, batch.On(c), sums[r].Slice(r, r+1), 1-r))
		require.NoError(t, Receive(s, batch.On(c), got[r], 1-r))
		require.NoError(t, AllReduce(s, batch.On(c), sums[r], sums[r], Sum))
	}
	require.NoError(t, batch.Run())
	require.NoError(t, batch.Run(), "and it is empty")
	for r, c := range ranks {
		assert.Equal(t, []float32{4, 2}, gputest.Read(t, c.Context().Stream(), sums[r]))
		assert.Equal(t, []float32{float32(1 + r)}, gputest.Read(t, c.Context().Stream(), got[r]))
	}
}

func TestCallsDoNotWaitForTheDevice(t *testing.T) {
	if !emulated(contexts(1)[0]) {
		t.Skip("other devices may copy through the host, or wait as they load a kernel")
	}
	ranks, release := group(t, contexts(2), patient), make(chan struct{})
	var (
		batch Batch
		sums  []memory.Buffer[float32]
	)
	for r, c := range ranks {
		s := c.Context().Stream()
		sums = append(sums, gputest.InOut(t, s, slices.Repeat([]float32{1}, 8)))
		require.NoError(t, s.Call(func() { <-release }))
		require.NoError(t, AllReduce(s, batch.On(c), sums[r], sums[r], Sum))
	}
	late := time.AfterFunc(20*time.Second, func() { close(release) })
	require.NoError(t, batch.Run())
	require.True(t, late.Stop())
	close(release)
	assert.Equal(t, slices.Repeat([]float32{2}, 8), gputest.Read(t, ranks[1].Context().Stream(), sums[1]))
}

func TestCloseEndsAWaitingCall(t *testing.T) {
	c := group(t, contexts(2), patient)[0]
	result := make(chan error)
	go func() { result <- Receive(c.Context().Stream(), c, bytes{}, 1) }()
	for turn := &c.end().turn; turn.TryLock(); time.Sleep(time.Millisecond) {
		turn.Unlock()
	}
	require.NoError(t, c.Close())
	assert.ErrorIs(t, <-result, ErrAborted)
}

func TestUseAfterClose(t *testing.T) {
	ranks := group(t, contexts(2), patient)
	require.NoError(t, ranks[0].Close())
	assert.ErrorIs(t, Barrier(ranks[0].Context().Stream(), ranks[0]), driver.ErrClosed)
	assert.NoError(t, ranks[1].Err(), "a rank that needs nothing more of it is unharmed")
}

func TestBadGroups(t *testing.T) {
	for _, gpus := range [][]*driver.Context{nil, {nil}} {
		_, err := InProcess(gpus, Config{})
		assert.ErrorIs(t, err, driver.ErrInvalid)
	}
	_, err := InProcess(contexts(1), Config{Timeout: -1})
	assert.ErrorIs(t, err, driver.ErrInvalid)
}

func BenchmarkAllReduce(b *testing.B) {
	ranks := must(InProcess(contexts(2), patient))
	for _, n := range []int{1 << 8, 1 << 24} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var buffers []memory.Buffer[float32]
			for _, c := range ranks {
				buffers = append(buffers, must(memory.Alloc[float32](c.Context().Stream(), n)))
				defer buffers[c.Rank()].Close()
			}
			b.SetBytes(int64(4 * n))
			for b.Loop() {
				onEach(ranks, func(c Communicator) {
					s, x := c.Context().Stream(), buffers[c.Rank()]
					assert.NoError(b, cmp.Or(AllReduce(s, c, x, x, Sum), c.Wait(b.Context(), s)))
				})
			}
		})
	}
}
