package haltest

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func (r *Rig) done(e hal.Event) bool {
	r.T.Helper()
	done, err := e.Done()
	r.Must(err)
	return done
}

func events(r *Rig) {
	start, end := r.NewEvent(), r.NewEvent()
	assert.True(r.T, r.done(end), "an event that was never recorded")
	r.Must(end.Wait(context.Background()))
	r.Must(r.Queue.Await(end))

	r.Must(r.Queue.Record(start))
	r.Must(start.Wait(context.Background()))
	release := r.hold()
	r.Must(r.Queue.Record(end))
	time.Sleep(20 * time.Millisecond)
	assert.False(r.T, r.done(end))
	release()
	r.Must(end.Wait(context.Background()))
	assert.True(r.T, r.done(end))

	elapsed, err := end.Since(start)
	r.Must(err)
	assert.Greater(r.T, elapsed, 19*time.Millisecond)
	assert.Less(r.T, elapsed, 15*time.Second)
}

// await checks that a queue waits for what the event stood for at the time,
// though the event is then recorded elsewhere and closed.
func await(r *Rig) {
	fresh, shared, seen := r.From(Count(1, 4)), r.From(repeat(0, 4)), r.From(repeat(0, 4))
	reader, idle, read := r.NewQueue(), r.NewQueue(), r.NewEvent()
	written, err := r.Device.NewEvent(false)
	r.Must(err)
	r.Must(r.Queue.Copy(seen, shared)) // a driver's first copy may have to wait for its set-up
	r.Finish()

	release := r.hold()
	r.Must(r.Queue.Copy(shared, fresh))
	r.Must(r.Queue.Record(written))
	r.Must(reader.Await(written))
	r.Must(idle.Record(written))
	r.Must(written.Close())
	r.Must(reader.Copy(seen, shared))
	r.Must(reader.Record(read))
	time.Sleep(10 * time.Millisecond)
	assert.False(r.T, r.done(read))

	release()
	r.Must(read.Wait(context.Background()))
	assert.Equal(r.T, Count(1, 4), r.Words(seen))
}

func deadline(r *Rig) {
	e := r.NewEvent()
	release := r.hold()
	r.Must(r.Queue.Record(e))
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(r.T, e.Wait(ctx), context.DeadlineExceeded)

	release()
	r.Must(e.Wait(context.Background()))
	assert.NoError(r.T, e.Wait(ctx), "finished work outranks an ended context")
}

// callbacks uses more than purego has slots for, and never asks for progress.
func callbacks(r *Rig) {
	const n = 2500
	ran := make(chan uint32, 2*n)
	for i := range uint32(n) {
		r.Must(r.Queue.Call(func() { ran <- i }))
	}
	for i := range uint32(n) {
		require.Equal(r.T, i, <-ran)
	}
	r.Finish()
	assert.Empty(r.T, ran)
}

// goroutines share a program, and change threads between calls.
func goroutines(r *Rig) {
	p := r.Compile(Add())
	var wg sync.WaitGroup
	for g := range uint32(200) {
		wg.Go(func() {
			got, err := addAlone(r.Device, p, g)
			if assert.NoError(r.T, err) {
				assert.Equal(r.T, repeat(3*g, 32), got)
			}
		})
	}
	wg.Wait()
}

// addAlone computes g+g+g with a queue and memory of its own.
func addAlone(d hal.Device, p hal.Program, g uint32) ([]uint32, error) {
	q, err := d.NewQueue()
	if err != nil {
		return nil, err
	}
	defer q.Close()
	runtime.Gosched()
	m, err := d.Alloc(256)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	x, sum, got := hal.Span{Memory: m, Size: 128}, hal.Span{Memory: m, Offset: 128, Size: 128}, make([]uint32, 32)
	for _, step := range []func() error{
		func() error { return q.Upload(x, bytesOf(repeat(g, 32))) },
		func() error { return q.Launch(p, AddLaunch(sum, x, x, uint8(g))) },
		func() error { return q.Download(bytesOf(got), sum) },
	} {
		runtime.Gosched()
		if err := step(); err != nil {
			return nil, err
		}
	}
	return got, nil
}
