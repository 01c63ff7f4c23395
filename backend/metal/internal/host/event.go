package host

import (
	"context"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// point is the end of a batch. The zero point was reached from the start.
type point struct {
	queue  *queue
	number uint64
}

func (p point) reached() bool {
	if p.queue == nil {
		return true
	}
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	return p.queue.finished >= p.number
}

// wait sleeps until p is reached or ctx ends.
func (p point) wait(ctx context.Context) error {
	if p.reached() {
		return nil
	}
	q := p.queue
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.progress.Broadcast()
		})()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.finished < p.number {
		if err := ctx.Err(); err != nil {
			return err
		}
		q.progress.Wait()
	}
	return nil
}

// event is a point, and owns nothing on the device.
type event struct {
	dev   *device
	timed bool

	mu sync.Mutex
	at point
	// Each recording has its own time, so an event can be recorded again while one is flying.
	seconds *float64
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	return &event{dev: d, timed: timed}, nil
}

func (q *queue) Record(target hal.Event) error {
	if err := q.dev.faulted(); err != nil {
		return err
	}
	e := target.(*event)
	at, seconds := q.mark(e.timed)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.at, e.seconds = at, seconds
	return nil
}

// mark closes the open batch, and returns the point after it and where its time will be.
func (q *queue) mark(timed bool) (at point, seconds *float64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b := q.open; timed {
		if b == nil {
			b = q.add()
		}
		if len(b.commands) == 0 { // only what reaches the GPU is timed
			b.commands = append(b.commands, command{dst: locate(hal.Span{Memory: q.dev.scratch}), size: word})
		}
		seconds = new(float64)
		b.endTime = seconds
	}
	q.open = nil
	return point{q, q.last}, seconds
}

func (q *queue) Await(e hal.Event) error {
	if at, _ := e.(*event).get(); at.queue != q && !at.reached() {
		q.mu.Lock()
		q.open = q.add()
		q.open.after = at
		q.mu.Unlock()
	}
	return q.dev.faulted()
}

func (e *event) get() (point, *float64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.at, e.seconds
}

func (e *event) Done() (bool, error) {
	at, _ := e.get()
	done := at.reached()
	if err := e.dev.faulted(); err != nil {
		return false, err
	}
	return done, nil
}

func (e *event) Wait(ctx context.Context) error {
	at, _ := e.get()
	return e.dev.wait(ctx, at)
}

// wait is point.wait, and reports a fault from before it or during it.
func (d *device) wait(ctx context.Context, p point) error {
	if err := d.faulted(); err != nil {
		return err
	}
	if err := p.wait(ctx); err != nil {
		return err
	}
	return d.faulted()
}

func (e *event) Since(start hal.Event) (time.Duration, error) {
	from, err := start.(*event).time()
	if err != nil {
		return 0, err
	}
	to, err := e.time()
	if err != nil {
		return 0, err
	}
	return time.Duration((to - from) * float64(time.Second)), nil
}

func (e *event) time() (float64, error) {
	at, seconds := e.get()
	if err := e.dev.wait(context.Background(), at); err != nil {
		return 0, err
	}
	if seconds == nil {
		return 0, &hal.Error{Kind: hal.ErrInvalid, Cause: "the event holds no time", Cure: "record a timed event"}
	}
	return *seconds, nil
}

func (e *event) Close() error { return nil }
