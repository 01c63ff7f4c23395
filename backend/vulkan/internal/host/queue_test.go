package host

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// counter returns words that start at zero, and a function that adds one to each on a queue.
func counter(r *haltest.Rig) (hal.Span, func(hal.Queue) error) {
	p, sum, zeros := r.Compile(haltest.Add()), r.From(make([]uint32, 32)), r.From(make([]uint32, 32))
	l := haltest.AddLaunch(sum, sum, zeros, 1)
	r.Finish()
	return sum, func(q hal.Queue) error { return q.Launch(p, l) }
}

func TestLaunchesKeepTheirOrderAndNeedNoWait(t *testing.T) {
	const n = 5*batchOps + 3
	r, _ := open(t)
	sum, increment := counter(r)
	for range n {
		r.Must(increment(r.Queue))
	}
	q := r.Queue.(*queue)
	q.mu.Lock()
	end := point{q, q.last}
	q.mu.Unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	r.Must(end.sleep(ctx)) // which submits nothing
	assert.Equal(t, slices.Repeat([]uint32{n}, 32), r.Words(sum))
}

func TestABusyQueueGathersLaunches(t *testing.T) {
	r, _ := open(t)
	_, increment := counter(r)
	q, gate := r.Queue.(*queue), make(chan struct{})
	defer r.Finish()
	defer close(gate)
	r.Must(q.Call(func() { <-gate }))
	for range 2 * batchOps {
		r.Must(increment(q))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	assert.Len(t, q.held, 3, "the call and two batches")
}

func TestHeldQueuesDoNotBlockTheirLanes(t *testing.T) {
	r, _ := open(t)
	sum, increment := counter(r)
	gate, passed := make(chan struct{}), r.NewEvent()
	release := sync.OnceFunc(func() { close(gate) })
	defer release()
	r.Must(r.Queue.Call(func() { <-gate }))
	r.Must(r.Queue.Record(passed))
	const chain = 2 * maxLanes
	for range chain {
		q := r.NewQueue()
		r.Must(q.Await(passed))
		r.Must(increment(q))
		r.Must(q.Record(passed))
	}
	for range maxLanes {
		q, got := r.NewQueue(), []byte{9}
		r.Must(q.Download(got, part(sum, 0, 1)))
		assert.Equal(t, []byte{0}, got)
	}
	release()
	r.Must(passed.Wait(t.Context()))
	assert.Equal(t, slices.Repeat([]uint32{chain}, 32), r.Words(sum))
}

func TestQueuesTakeTurns(t *testing.T) {
	const rounds = 40
	r, _ := open(t)
	sum, increment := counter(r)
	queues, turn := []hal.Queue{r.NewQueue(), r.NewQueue(), r.Queue}, r.NewEvent()
	for _, q := range slices.Repeat(queues, rounds) {
		r.Must(q.Await(turn))
		r.Must(increment(q))
		r.Must(q.Record(turn))
	}
	assert.Equal(t, slices.Repeat([]uint32{3 * rounds}, 32), r.Words(sum))
}

func TestOnlyALaneOfItsOwnWaitsForAnother(t *testing.T) {
	source, waiter := &queue{lane: new(lane)}, &queue{lane: new(lane)}
	b := &batch{after: point{source, 1}}
	waiter.lane.users.Store(1)
	assert.False(t, waiter.mayAdvance(b), "the work is still held")
	source.submitted.Store(1)
	assert.True(t, waiter.mayAdvance(b))
	waiter.lane.users.Store(2)
	assert.False(t, waiter.mayAdvance(b))
	source.finished.Store(1)
	assert.True(t, waiter.mayAdvance(b))
}

func TestAWarmLaunchAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	r, _ := open(t)
	_, increment := counter(r)
	var err error
	assert.Zero(t, testing.AllocsPerRun(1000, func() { err = increment(r.Queue) }))
	r.Must(err)
	r.Finish()
}

func TestLargeGridsAreSplit(t *testing.T) {
	a := testAdapter(t)
	desc := *a.desc
	desc.Core.Limits.MaxComputeWorkGroupCount = [3]uint32{3, 2, 2}
	r := haltest.Open(t, newAdapter(a.instance, &desc), "")
	const n = 11 * 32
	sum := r.From(haltest.Count(0, n))
	r.Must(r.Queue.Launch(r.Compile(haltest.Add()), haltest.AddLaunch(sum, sum, r.From(make([]uint32, n)), 5)))
	assert.Equal(t, haltest.Count(5, n), r.Words(sum))

	visits := map[[3]int]int{}
	for base, size := range limits.Boxes([3]int{7, 5, 3}, desc.Core.Limits.MaxComputeWorkGroupCount) {
		require.True(t, size[0] <= 3 && size[1] <= 2 && size[2] <= 2, size)
		for i := range threads(size) {
			visits[[3]int{base[0] + i%size[0], base[1] + i/size[0]%size[1], base[2] + i/size[0]/size[1]}]++
		}
	}
	for i := range 7 * 5 * 3 {
		assert.Equal(t, 1, visits[[3]int{i % 7, i / 7 % 5, i / 35}])
	}
	assert.Len(t, visits, 7*5*3)
}

func TestArgumentsThatDoNotFitAreSpilled(t *testing.T) {
	a := *testAdapter(t)
	a.target.PushBytes = 24
	r := haltest.Open(t, &a, "")
	sum, increment := counter(r)
	require.Positive(t, r.Device.(*device).programs[0].SpillBytes)
	for range 100 {
		r.Must(increment(r.Queue))
	}
	assert.Equal(t, slices.Repeat([]uint32{100}, 32), r.Words(sum))
}

func TestALostDeviceIsOneFault(t *testing.T) {
	r, d := open(t)
	sum, increment := counter(r)
	e, gate, waited := r.NewEvent(), make(chan struct{}), make(chan error)
	defer close(gate)
	r.Must(r.Queue.Call(func() { <-gate }))
	r.Must(increment(r.Queue))
	r.Must(r.Queue.Record(e))
	go func() { waited <- e.Wait(context.Background()) }()

	fault := d.check("vkQueueSubmit", vk.ErrorDeviceLost)
	require.ErrorIs(t, fault, hal.ErrFault)
	for i, err := range []error{
		<-waited, increment(r.Queue), r.Queue.Upload(sum, make([]byte, sum.Size)), r.Queue.Download(make([]byte, sum.Size), sum),
		r.Queue.Copy(part(sum, 0, 4), part(sum, 4, 4)), r.Queue.Zero(sum), r.Queue.Record(e), r.Queue.Await(e), r.Queue.Call(func() {}),
		second(d.Alloc(4)), second(d.NewQueue()), second(d.NewEvent(false)), second(d.Load(nil)),
		second(d.Compile(haltest.Add(), ir.Variant{})), second(e.Done()), second(e.Since(e)),
	} {
		assert.Same(t, fault, err, i)
	}
}

func second[T any](_ T, err error) error { return err }

// A silent layer proves something only if it would have spoken.
func TestValidationNoticesAMissingBarrier(t *testing.T) {
	testAdapter(t)
	if !validating() {
		t.Skip(validateVariable + " is not set")
	}
	adapters, err := discover(places(runtime.GOOS, os.Getenv(libraryVariable)), true) // an instance of its own to spoil
	require.NoError(t, err)
	r := haltest.Open(t, adapters[0], "")
	q, target := r.Queue.(*queue), locate(r.Alloc(16))
	b, err := q.begin()
	r.Must(err)
	for range 2 {
		q.dev.api.CmdZero(b.commands, target.buffer, target.offset, target.size)
	}
	err = q.end(b, true)
	require.ErrorIs(t, err, hal.ErrFault)
	assert.ErrorContains(t, err, "WRITE_AFTER_WRITE")
}

func BenchmarkLaunch(b *testing.B) {
	d, err := testAdapter(b).Open("")
	require.NoError(b, err)
	defer d.Close()
	k := haltest.Add()
	ir.Analyze(k)
	p, err1 := d.Compile(k, ir.Variant{})
	m, err2 := d.Alloc(128)
	q, err3 := d.NewQueue()
	require.NoError(b, errors.Join(err1, err2, err3))
	defer q.Close()
	span := hal.Span{Memory: m, Size: 128}
	l := haltest.AddLaunch(span, span, span, 0)
	b.ReportAllocs()
	for b.Loop() {
		if err := q.Launch(p, l); err != nil {
			b.Fatal(err)
		}
	}
}
