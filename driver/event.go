package driver

import (
	"context"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/rt"
)

// Event stands for the work that a stream had been given when [Stream.Record]
// last took it. One that was never recorded is done.
type Event struct{ impl *rt.Event }

// NewEvent makes an event for waiting on.
func (c *Context) NewEvent() (*Event, error) {
	return c.newEvent("driver.Context.NewEvent", false)
}

// NewTimedEvent makes an event that also notes the device's clock, for
// [Event.Since]. It costs the device more to record.
func (c *Context) NewTimedEvent() (*Event, error) {
	return c.newEvent("driver.Context.NewTimedEvent", true)
}

func (c *Context) newEvent(op string, timed bool) (*Event, error) {
	e, err := c.inner().NewEvent(timed)
	if err != nil {
		return nil, wrap(op, err)
	}
	return &Event{e}, nil
}

// Done reports, without waiting, whether the work has finished.
func (e *Event) Done() (bool, error) {
	done, err := e.inner().Done()
	return done, wrap("driver.Event.Done", err)
}

// Wait blocks until the work has finished. If ctx ends first, the error matches ctx.Err().
func (e *Event) Wait(ctx context.Context) error {
	return wrap("driver.Event.Wait", e.inner().Wait(ctx))
}

// Since returns the device's time from start to e. Both are timed and recorded.
// It waits for them; for a deadline, call [Event.Wait] first.
func (e *Event) Since(start *Event) (time.Duration, error) {
	elapsed, err := e.inner().Since(start.inner())
	return elapsed, wrap("driver.Event.Since", err)
}

// Close releases the event. Streams that await it go on doing so. A second
// Close does nothing.
func (e *Event) Close() error { return wrap("driver.Event.Close", e.inner().Close()) }
