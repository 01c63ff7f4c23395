package device

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// mark is one point in a queue.
type mark struct {
	reached chan struct{}
	at      time.Time // set before reached is closed
}

func newMark() *mark { return &mark{reached: make(chan struct{})} }

func (m *mark) reach() {
	m.at = time.Now()
	close(m.reached)
}

func (m *mark) done() bool {
	select {
	case <-m.reached:
		return true
	default:
		return false
	}
}

// event is its latest mark, so recording it again disturbs no earlier waiter.
type event struct {
	dev   *device
	timed bool
	mark  atomic.Pointer[mark]
}

func (d *device) NewEvent(timed bool) (hal.Event, error) {
	if err := d.err(); err != nil {
		return nil, err
	}
	e, never := &event{dev: d, timed: timed}, newMark()
	close(never.reached)
	e.mark.Store(never)
	return e, nil
}

func (e *event) Done() (bool, error) {
	done := e.mark.Load().done()
	if err := e.dev.err(); err != nil {
		return false, err
	}
	return done, nil
}

func (e *event) Wait(ctx context.Context) error {
	m := e.mark.Load()
	select {
	case <-m.reached:
	case <-e.dev.life.Done():
	case <-ctx.Done():
		if !m.done() && e.dev.err() == nil {
			return ctx.Err()
		}
	}
	return e.dev.err()
}

// Since refuses what a GPU would.
func (e *event) Since(start hal.Event) (time.Duration, error) {
	if err := e.dev.err(); err != nil {
		return 0, err
	}
	from, ok1 := start.(*event).time()
	to, ok2 := e.time()
	if !ok1 || !ok2 {
		return 0, &hal.Error{Kind: hal.ErrInvalid, Cause: "an event has no time", Cure: "use timed events, record both, and wait for them"}
	}
	return to.Sub(from), nil
}

func (e *event) time() (at time.Time, ok bool) {
	if m := e.mark.Load(); e.timed && m.done() {
		at = m.at
	}
	return at, !at.IsZero()
}

func (*event) Close() error { return nil }
