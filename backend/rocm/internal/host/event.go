package host

import (
	"context"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/poll"
)

type event struct {
	dev    *device
	handle uintptr
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	e, flags := &event{dev: d}, hip.EventDisableTiming
	if timed {
		flags = hip.EventDefault
	}
	if err := d.do(&d.api.EventCreateWithFlags, dynlib.Ptr(&e.handle), dynlib.Int(flags)); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *event) arg() dynlib.Arg { return dynlib.Int(e.handle) }

func (e *event) Done() (bool, error) {
	return e.dev.unless(hip.ErrorNotReady, &e.dev.api.EventQuery, e.arg())
}

func (e *event) Wait(ctx context.Context) error { return poll.Until(ctx, e.Done) }

func (e *event) Since(start hal.Event) (time.Duration, error) {
	var ms float32
	err := e.dev.do(&e.dev.api.EventElapsedTime, dynlib.Ptr(&ms), start.(*event).arg(), e.arg())
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

func (e *event) Close() error { return e.dev.release(&e.dev.api.EventDestroy, e.handle) }
