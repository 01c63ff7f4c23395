package host

import (
	"context"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/internal/clock"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// event is a point, and owns nothing on the device.
type event struct {
	dev   *device
	timed bool

	mu    sync.Mutex
	at    point
	stamp *stamp
}

// stamp is the device's clock at the end of a batch. Each recording has its own,
// so an event can be recorded again while an earlier recording is in flight.
type stamp struct{ ticks uint64 }

// clockBits returns how many bits the device's timestamps have.
func (d *device) clockBits() uint32 { return d.desc.Families[d.family].TimestampValidBits }

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	if timed && d.clockBits() == 0 {
		return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: "the device has no timestamps", Cure: "time the work on the host"}
	}
	return &event{dev: d, timed: timed}, nil
}

func (q *queue) Record(target hal.Event) (err error) {
	e := target.(*event)
	var at point
	var s *stamp
	if e.timed {
		s = new(stamp)
		at, err = q.markTime(s)
	} else {
		at, err = q.mark()
	}
	if err == nil {
		e.mu.Lock()
		e.at, e.stamp = at, s
		e.mu.Unlock()
	}
	return err
}

// markTime is mark, and has s set when the point is reached and reaped.
func (q *queue) markTime(s *stamp) (point, error) {
	d := q.dev
	q.mu.Lock()
	defer q.mu.Unlock()
	b, err := q.batch()
	if err != nil {
		return point{}, err
	}
	if b.query == 0 {
		query, r := d.api.CreateTimestamp()
		if r != vk.Success {
			q.nudge()
			return point{}, d.check("vkCreateQueryPool", r)
		}
		b.query = query
	}
	d.api.CmdTimestamp(b.commands, b.query)
	b.stamp = s
	return point{q, b.number}, q.flush()
}

func (e *event) get() (point, *stamp) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.at, e.stamp
}

func (e *event) Done() (bool, error) {
	at, _ := e.get()
	return e.dev.reached(at)
}

func (e *event) Wait(ctx context.Context) error {
	if at, _ := e.get(); at.queue != nil {
		return at.wait(ctx)
	}
	return e.dev.faulted()
}

func (e *event) Since(start hal.Event) (time.Duration, error) {
	from, err := start.(*event).ticks()
	if err != nil {
		return 0, err
	}
	to, err := e.ticks()
	if err != nil {
		return 0, err
	}
	return clock.Elapsed(from, to, e.dev.clockBits(), float64(e.dev.desc.Core.Limits.TimestampPeriod)), nil
}

func (e *event) ticks() (uint64, error) {
	if err := e.dev.faulted(); err != nil {
		return 0, err
	}
	at, s := e.get()
	if s == nil {
		return 0, &hal.Error{Kind: hal.ErrInvalid, Cause: "the event holds no time", Cure: "record a timed event"}
	}
	if err := at.wait(context.Background()); err != nil {
		return 0, err
	}
	return s.ticks, nil
}

func (e *event) Close() error { return nil }
