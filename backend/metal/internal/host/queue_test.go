package host

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func TestCopiesAtEveryAlignment(t *testing.T) {
	const size = 4 * moveSpan
	r := open(t)
	s, initial, got := r.Alloc(size), make([]byte, size), make([]byte, size)
	for i := range initial {
		initial[i] = byte(1 + i%251)
	}
	for _, n := range []int{1, 3, 4, 7, moveBlock + 1, moveSpan + 1} {
		for to := range word {
			for from := -1; from < word; from++ { // the first clears
				want, dst := slices.Clone(initial), hal.Span{Memory: s.Memory, Offset: word + to, Size: n}
				r.Must(r.Queue.Upload(s, initial))
				if from < 0 {
					clear(want[dst.Offset:][:n])
					r.Must(r.Queue.Zero(dst))
				} else {
					copy(want[dst.Offset:][:n], initial[size/2+from:])
					r.Must(r.Queue.Copy(dst, hal.Span{Memory: s.Memory, Offset: size/2 + from, Size: n}))
				}
				r.Must(r.Queue.Download(got, s))
				require.True(t, bytes.Equal(want, got), "%d bytes from %d to %d", n, from, to)
			}
		}
	}
}

func TestMoveKernelsAreWellFormed(t *testing.T) {
	require.NoError(t, ir.Verify(moveKernel(true)))
	require.NoError(t, ir.Verify(moveKernel(false)))
}

func TestMemoryIsAligned(t *testing.T) {
	r := open(t)
	for size := 1; size < 10; size++ {
		assert.Zero(t, address(r.Alloc(size))%hal.Alignment)
	}
}

func TestMemoryIsNotOvercommitted(t *testing.T) {
	useStandIn(t)
	r := open(t)
	size := int(r.Device.Info().MaxBuffer)
	first := r.Alloc(size)
	_, err := r.Device.Alloc(size)
	require.ErrorIs(t, err, hal.ErrOutOfMemory)

	r.Alloc(int(r.Device.Info().Memory) - size - 4096)
	first.Size = word
	r.Must(r.Queue.Zero(first))
	assert.Equal(t, []uint32{0}, r.Words(first), "a full GPU can be read")
}

func TestABusyQueueGathersCommandsAndThenHoldsItsCallerBack(t *testing.T) {
	const n = 3 * maxPending * batchCommands
	lib, r := useStandIn(t), open(t)
	s := r.Alloc(word)
	lib.Set(t, "commits", 0)
	lib.Set(t, "paused", 1)
	r.Must(r.Queue.Zero(s))
	require.Eventually(t, func() bool { return lib.Get("commits") == 1 }, 10*time.Second, time.Millisecond, "nothing needs flushing")
	time.Sleep(5 * time.Millisecond)

	var enqueued atomic.Int32
	go func() {
		for range n {
			assert.NoError(t, r.Queue.Zero(s))
			enqueued.Add(1)
		}
	}()
	time.Sleep(30 * time.Millisecond)
	assert.Less(t, int(enqueued.Load()), n)
	lib.Set(t, "paused", 0)
	require.Eventually(t, func() bool { return enqueued.Load() == n }, 10*time.Second, time.Millisecond)
	r.Finish()
	assert.Less(t, lib.Get("commits"), n/2)
}

func TestAHeldQueueTakesAnyAmountOfWork(t *testing.T) {
	r := open(t)
	s, gate := r.From([]uint32{1}), make(chan struct{})
	r.Must(r.Queue.Call(func() { <-gate }))
	for range 3 * maxPending * batchCommands {
		r.Must(r.Queue.Zero(s))
	}
	close(gate)
	assert.Equal(t, []uint32{0}, r.Words(s))
}

func TestAnUntimedEventHoldsNoTime(t *testing.T) {
	r := open(t)
	e, err := r.Device.NewEvent(false)
	r.Must(err)
	r.Must(r.Queue.Record(e))
	_, err = e.Since(e)
	require.ErrorIs(t, err, hal.ErrInvalid)
}

func TestFaultsAreSticky(t *testing.T) {
	for _, c := range []struct {
		variable string
		value    int
		words    string
	}{
		{"fail_commands", mtl.CommandBufferErrorTimeout, shortenWork},
		{"fail_commands", mtl.CommandBufferErrorPageFault, "MTLCommandBufferError 3: the test asked for this"},
		{"refuse_commands", 1, freeMemory},
	} {
		t.Run(c.variable, func(t *testing.T) {
			lib, r := useStandIn(t), open(t)
			k, s, e, other := haltest.Add(), r.Alloc(256), r.NewEvent(), r.NewQueue()
			p, gate := r.Compile(k), make(chan struct{})
			lib.Set(t, c.variable, c.value)
			r.Must(r.Queue.Call(func() { <-gate }))
			r.Must(r.Queue.Zero(s))
			r.Must(r.Queue.Call(func() { t.Error("a call ran after the fault") }))
			r.Must(r.Queue.Record(e))
			r.Must(other.Await(e))
			r.Must(other.Zero(s)) // which must never be encoded, as s may be freed by then
			close(gate)

			fault := e.Wait(context.Background())
			require.ErrorIs(t, fault, hal.ErrFault)
			require.ErrorContains(t, fault, c.words)
			for i, err := range []error{
				second(r.Device.Alloc(4)), second(r.Device.NewQueue()), second(r.Device.NewEvent(false)),
				second(r.Device.Compile(k, ir.Variant{})), second(r.Device.Load(nil)),
				other.Launch(p, haltest.AddLaunch(s, s, s, 0)), other.Upload(s, make([]byte, s.Size)), other.Download(make([]byte, s.Size), s),
				other.Copy(hal.Span{}, hal.Span{}), other.Zero(s), other.Record(e), other.Await(e), other.Call(func() {}),
				second(e.Done()), second(e.Since(e)),
			} {
				assert.Same(t, fault, err, "call %d", i)
			}
			lib.Set(t, c.variable, 0)
			add(open(t), 32)
		})
	}
}

func second[T any](_ T, err error) error { return err }
