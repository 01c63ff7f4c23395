package cuda

import (
	"context"
	"time"

	"github.com/oxicuda-go/oxicuda/driver/sys"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/poll"
)

type event struct {
	dev    *device
	handle sys.Event
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	flags := uint32(sys.EventDisableTiming)
	if timed {
		flags = sys.EventDefault
	}
	e := &event{dev: d}
	err := d.do("cuEventCreate", func() sys.Result { return d.api.EventCreate(&e.handle, flags) })
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *event) Done() (bool, error) { return e.dev.query("cuEventQuery", e.query) }

// Wait polls, because the driver's own wait cannot be interrupted.
func (e *event) Wait(ctx context.Context) error { return poll.Until(ctx, e.Done) }

func (e *event) Since(start hal.Event) (time.Duration, error) {
	var ms float32
	err := e.dev.do("cuEventElapsedTime", func() sys.Result {
		r := e.dev.api.EventElapsedTimeV2(&ms, start.(*event).handle, e.handle)
		if r == sys.ErrorCallRequiresNewerDriver {
			r = e.dev.api.EventElapsedTime(&ms, start.(*event).handle, e.handle)
		}
		return r
	})
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

func (e *event) Close() error {
	return e.dev.release("cuEventDestroy", func() sys.Result { return e.dev.api.EventDestroy(e.handle) })
}
