package device

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// mark is one point in a queue.
type mark struct {
	timed bool
	then  func() // runs once it is reached; its queue is held meanwhile

	issued  bool
	waiters []*queue // held until it is issued

	reached chan struct{}
	seen    time.Time // when the host learnt that it was reached
	ticks   uint64    // the device's clock, or zero
}

func newMark() *mark { return &mark{reached: make(chan struct{})} }

func (m *mark) reach(ticks uint64) {
	m.seen, m.ticks = time.Now(), ticks
	close(m.reached)
	if m.then != nil {
		go m.then()
	}
}

func (m *mark) done() bool {
	select {
	case <-m.reached:
		return true
	default:
		return false
	}
}

func (d *device) wait(ctx context.Context, m *mark) error {
	select {
	case <-m.reached:
	case <-d.stopped:
	case <-ctx.Done():
		if !m.done() && d.err() == nil {
			return ctx.Err()
		}
	}
	return d.err()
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
	never.issued = true
	never.reach(0)
	e.mark.Store(never)
	return e, nil
}

func (e *event) Done() (bool, error) {
	m := e.mark.Load()
	if runtime.GOOS == "js" && !m.done() {
		// News comes through the event loop, which runs only while every
		// goroutine is blocked. A caller that polls would starve it.
		time.Sleep(time.Millisecond)
	}
	err := e.dev.err()
	return err == nil && m.done(), err
}

func (e *event) Wait(ctx context.Context) error { return e.dev.wait(ctx, e.mark.Load()) }

// Since uses the device's clock. Without one, or if it was reset between the
// events, as WebGPU allows, it uses the times at which the host saw them done.
func (e *event) Since(start hal.Event) (time.Duration, error) {
	if err := e.dev.err(); err != nil {
		return 0, err
	}
	from, to := start.(*event).mark.Load(), e.mark.Load()
	if !from.timed || !to.timed || !from.done() || !to.done() {
		return 0, &hal.Error{Kind: hal.ErrInvalid, Cause: "an event has no time", Cure: "use timed events, record both, and wait for them"}
	}
	if from.ticks == 0 || to.ticks < from.ticks {
		return to.seen.Sub(from.seen), nil
	}
	return time.Duration(float64(to.ticks-from.ticks) * e.dev.period), nil
}

func (*event) Close() error { return nil }
