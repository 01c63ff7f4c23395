package host

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/poll"
)

// mark is one point in a queue.
type mark struct {
	queue *queue
	timed bool

	signal  *signal // from when the device is given the mark until it is seen reached
	awaited *signal // of another queue, which this one waits for just before
	ticks   uint64  // the device's clock, set before reached is
	reached atomic.Bool
}

func (q *queue) newMark() *mark { return &mark{queue: q} }

// submit gives m to the device.
func (q *queue) submit(m *mark) error {
	d := q.dev
	if len(d.spare) == 0 {
		if err := q.reap(); err != nil {
			return err
		}
	}
	s, err := d.takeSignal()
	if err != nil {
		return err
	}
	if m.timed {
		err = q.list.Timestamp(s.stamp)
	}
	if err == nil {
		err = q.list.Barrier(s.event)
	}
	if err != nil {
		return d.must(err)
	}
	m.signal, q.marks = s, append(q.marks, m)
	return nil
}

// reap notes which marks have been reached, and recycles their signals.
func (q *queue) reap() error {
	d, n := q.dev, 0
	defer func() { q.marks = slices.Delete(q.marks, 0, n) }()
	for _, m := range q.marks {
		if done, err := d.api.Signalled(m.signal.event); !done {
			return d.must(err)
		}
		m.ticks = m.signal.ticks()
		if err := d.drop(m.signal, m.awaited); err != nil {
			return d.must(err)
		}
		m.signal, m.awaited = nil, nil
		m.reached.Store(true)
		n++
	}
	if n == 0 || !q.untidy {
		return nil
	}
	idle, err := q.list.Tidy()
	q.untidy = !idle
	return d.must(err)
}

// A lost device signals nothing, and only asking about the device itself tells.
// That is a system call for each engine, so it is made this seldom.
const statusPeriod = 100 * time.Millisecond

func (m *mark) done() (bool, error) {
	d := m.queue.dev
	if m.reached.Load() {
		err := d.faulted()
		return err == nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.faulted(); err != nil {
		return false, err
	}
	if err := m.queue.reap(); err != nil || m.reached.Load() {
		return err == nil, err
	}
	if now := time.Now(); now.Sub(d.checked) > statusPeriod {
		d.checked = now
		return false, d.must(d.api.Status(d.desc.Handle))
	}
	return false, nil
}

// wait polls, since the driver's own wait spins and cannot be interrupted.
func (m *mark) wait(ctx context.Context) error { return poll.Until(ctx, m.done) }
