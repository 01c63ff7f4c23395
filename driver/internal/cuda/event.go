package cuda

import (
	"context"
	"runtime"
	"time"

	"github.com/oxicuda-go/oxicuda/driver/internal/cuapi"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

type event struct {
	dev    *device
	handle cuapi.Event
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	flags := cuapi.EventDisableTiming
	if timed {
		flags = cuapi.EventDefault
	}
	e := &event{dev: d}
	err := d.do("cuEventCreate", func() (r cuapi.Result) {
		e.handle, r = d.api.EventCreate(flags)
		return r
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *event) Done() (done bool, err error) {
	err = e.dev.do("cuEventQuery", func() cuapi.Result {
		r := e.dev.api.EventQuery(e.handle)
		if r == cuapi.ErrorNotReady {
			return cuapi.Success
		}
		done = r == cuapi.Success
		return r
	})
	return done, err
}

// Wait polls, because the driver's own wait cannot be interrupted. A Go timer
// may fire a millisecond late, so short waits do not sleep at all; later naps
// are a small share of the time already waited, which bounds the delay they add.
const (
	yieldAfter = 50 * time.Microsecond
	sleepAfter = 2 * time.Millisecond
	napShare   = 32
	longestNap = 5 * time.Millisecond
)

func (e *event) Wait(ctx context.Context) error {
	var timer *time.Timer
	for start := time.Now(); ; {
		if done, err := e.Done(); done || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		waited := time.Since(start)
		if waited < sleepAfter {
			if waited > yieldAfter {
				runtime.Gosched()
			}
			continue
		}
		nap := min(waited/napShare, longestNap)
		if timer == nil {
			timer = time.NewTimer(nap)
		} else {
			timer.Reset(nap)
		}
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

func (e *event) Since(start hal.Event) (time.Duration, error) {
	var ms float32
	err := e.dev.do("cuEventElapsedTime", func() (r cuapi.Result) {
		ms, r = e.dev.api.EventElapsedTime(start.(*event).handle, e.handle)
		return r
	})
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

func (e *event) Close() error {
	return e.dev.release("cuEventDestroy", func() cuapi.Result { return e.dev.api.EventDestroy(e.handle) })
}
