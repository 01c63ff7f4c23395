package host

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/internal/clock"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// event is its latest mark, so recording it again disturbs no earlier waiter.
type event struct {
	dev   *device
	timed bool
	mark  atomic.Pointer[mark] // nil until it is recorded
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	if core := &d.desc.Core; timed && (core.TimestampValidBits == 0 || core.TimerResolution == 0) {
		return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: "the device has no timestamps", Cure: "time the work on the host"}
	}
	return &event{dev: d, timed: timed}, nil
}

func (e *event) Done() (bool, error) {
	if m := e.mark.Load(); m != nil {
		return m.done()
	}
	err := e.dev.faulted()
	return err == nil, err
}

func (e *event) Wait(ctx context.Context) error {
	if m := e.mark.Load(); m != nil {
		return m.wait(ctx)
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
	core := &e.dev.desc.Core // whose resolution is in ticks a second
	return clock.Elapsed(from, to, core.TimestampValidBits, float64(time.Second)/float64(core.TimerResolution)), nil
}

func (e *event) ticks() (uint64, error) {
	m := e.mark.Load()
	if done, err := e.Done(); err != nil {
		return 0, err
	} else if !done || m == nil || !m.timed {
		return 0, &hal.Error{Kind: hal.ErrInvalid, Cause: "an event has no time", Cure: "use timed events, record both, and wait for them"}
	}
	return m.ticks, nil
}

func (*event) Close() error { return nil }
