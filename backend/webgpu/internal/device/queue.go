package device

import (
	"context"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// chunk is the most that one step of an upload or a download moves.
const chunk = 2 << 20

type queue struct {
	dev *device

	// While a host function or another queue is in the way, work waits in the
	// backlog. That has no bound, because what is in the way may be waiting for
	// the goroutine that adds to it.
	held    bool
	backlog []*work

	// Reused by launches.
	ranges []hal.Span
	bound  []*memory
	args   []byte
}

func (d *device) NewQueue() (hal.Queue, error) {
	if err := d.err(); err != nil {
		return nil, err
	}
	return &queue{dev: d}, nil
}

// add enqueues w, and keeps none of it.
func (q *queue) add(w *work) error {
	d := q.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	for !q.held && d.ready.full() && d.err() == nil {
		d.emptied.Wait()
	}
	if err := d.err(); err != nil {
		return err
	}
	if q.held {
		q.backlog = append(q.backlog, w.clone())
	} else {
		q.issue(w)
	}
	return nil
}

// issue makes w ready. The device runs ready work in order, so to await a mark
// is only to wait until it has been issued.
func (q *queue) issue(w *work) {
	if w.kind == opAwait {
		if q.held = !w.mark.issued; q.held {
			w.mark.waiters = append(w.mark.waiters, q)
		}
		return
	}
	q.dev.ready.push(w)
	q.dev.filled.Signal()
	if m := w.mark; m != nil {
		m.issued, q.held = true, m.then != nil
		for _, waiter := range m.waiters {
			waiter.resume()
		}
		m.waiters = nil
	}
}

// resume issues the backlog, up to the next thing in the way.
func (q *queue) resume() {
	for q.held = false; !q.held && len(q.backlog) > 0; {
		w := q.backlog[0]
		q.backlog[0], q.backlog = nil, q.backlog[1:]
		q.issue(w)
	}
}

// piece returns the chunk of s that starts at a given byte of it.
func piece(s hal.Span, at int) hal.Span {
	return hal.Span{Memory: s.Memory, Offset: s.Offset + at, Size: min(chunk, s.Size-at)}
}

func (q *queue) Upload(dst hal.Span, src []byte) error {
	for at := 0; at < dst.Size; at += chunk {
		to := piece(dst, at)
		if err := q.add(&work{op: op{kind: opUpload, dst: to}, data: src[at : at+to.Size]}); err != nil {
			return err
		}
	}
	return q.dev.err()
}

func (q *queue) Download(dst []byte, src hal.Span) error {
	// An error from add is the device's fault, which wait returns too, once the
	// pump can no longer write to dst.
	for at := 0; at < src.Size; at += chunk {
		from := piece(src, at)
		_ = q.add(&work{op: op{kind: opDownload, src: from, into: dst[at : at+from.Size]}})
	}
	m := newMark()
	_ = q.addMark(opMark, m)
	return q.dev.wait(context.Background(), m)
}

func (q *queue) Copy(dst, src hal.Span) error {
	if dst.Size == 0 {
		return q.dev.err()
	}
	return q.add(&work{op: op{kind: opCopy, dst: dst, src: src}})
}

func (q *queue) Zero(dst hal.Span) error {
	if dst.Size == 0 {
		return q.dev.err()
	}
	return q.add(&work{op: op{kind: opZero, dst: dst}})
}

func (q *queue) addMark(kind opKind, m *mark) error { return q.add(&work{op: op{kind: kind, mark: m}}) }

func (q *queue) Record(e hal.Event) error {
	target, m := e.(*event), newMark()
	m.timed = target.timed
	if err := q.addMark(opMark, m); err != nil {
		return err
	}
	target.mark.Store(m)
	return nil
}

func (q *queue) Await(e hal.Event) error { return q.addMark(opAwait, e.(*event).mark.Load()) }

func (q *queue) Call(f func()) error {
	m := newMark()
	m.then = func() {
		f()
		q.dev.mu.Lock()
		defer q.dev.mu.Unlock()
		q.resume()
	}
	return q.addMark(opMark, m)
}

func (q *queue) Close() error {
	q.dev.mu.Lock()
	defer q.dev.mu.Unlock()
	q.backlog = nil
	return nil
}
