package host

import (
	"context"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// queue is an immediate command list.
//
// Lists share an engine, so one that waited there for the host would stop the
// others, and in time be taken for a hang. A list therefore waits only for marks
// that the device already has. Behind anything else, work is kept in the backlog.
type queue struct {
	dev  *device
	list *ze.List

	untidy  bool // the list holds patterns of fills
	held    bool
	backlog []*op   // without a bound, since what holds it may be waiting for the goroutine that adds to it
	marks   []*mark // given to the device and not yet seen reached, oldest first
}

type opKind uint8

const (
	opLaunch opKind = iota
	opCopy
	opCopyBox
	opFill
	opPrefetch
	opAdvise
	opMark
	opAwait
	opCall
)

// op is one operation of a queue. Each kind uses a few of the fields.
type op struct {
	kind opKind

	program *program
	launch  *hal.Launch

	dst, src     ze.Address
	size, period int
	pattern      uint64
	advice       ze.Advice

	to, from ze.Box
	extent   [3]uint32

	mark *mark
	call func()
}

func (o *op) clone() *op {
	kept := *o
	if o.launch != nil {
		kept.launch = new(*o.launch)
		kept.launch.Args = slices.Clone(o.launch.Args)
	}
	return &kept
}

func (d *device) NewQueue() (hal.Queue, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	list, err := d.api.CreateList(d.context.handle, d.desc.Handle, d.group, d.inOrder)
	if err != nil {
		return nil, d.check(err)
	}
	return &queue{dev: d, list: list}, nil
}

// add enqueues o, and keeps none of it.
func (q *queue) add(o *op) error {
	q.dev.mu.Lock()
	defer q.dev.mu.Unlock()
	if err := q.dev.faulted(); err != nil {
		return err
	}
	if q.held {
		q.backlog = append(q.backlog, o.clone())
		return nil
	}
	return q.dev.check(q.issue(o))
}

// issue gives o to the device, or holds the queue for it.
func (q *queue) issue(o *op) (err error) {
	switch o.kind {
	case opMark:
		return q.submit(o.mark)
	case opAwait:
		return q.await(o.mark)
	case opCall:
		m := q.newMark()
		if err = q.submit(m); err == nil {
			q.hold(m, o.call)
		}
		return err
	case opLaunch:
		err = o.program.launch(q.list, o.launch)
	case opCopy:
		err = q.list.Copy(o.dst, o.src, o.size)
	case opCopyBox:
		err = q.list.CopyBox(o.to, o.from, o.extent)
	case opFill:
		err = q.list.Fill(o.dst, o.size, o.pattern, o.period)
		q.untidy = q.untidy || o.period > 1 && q.dev.api.CanTidy(q.dev.driver.DriverInfo)
	case opPrefetch:
		err = q.list.Prefetch(o.dst, o.size)
	case opAdvise:
		err = q.list.Advise(q.dev.desc.Handle, o.dst, o.size, o.advice)
	}
	if err != nil || q.dev.inOrder {
		return err
	}
	return q.dev.must(q.list.Barrier(0))
}

func (q *queue) await(m *mark) error {
	switch {
	case m.reached.Load() || m.queue == q:
		return nil
	case m.queue.dev != q.dev || m.signal == nil:
		q.hold(m, func() {})
		return nil
	}
	if err := q.list.WaitFor(m.signal.event); err != nil {
		return err
	}
	// The event may not be reset until this list is seen to have passed it.
	passed := q.newMark()
	passed.awaited = m.signal
	m.signal.users++
	return q.dev.must(q.submit(passed))
}

// hold keeps later work back until m has been reached and f has then returned.
func (q *queue) hold(m *mark, f func()) {
	q.held = true
	go func() {
		if err := m.wait(context.Background()); err != nil {
			_ = q.dev.check(err) // a peer's fault ruins the work that follows it here too
			return
		}
		f()
		q.resume()
	}()
}

// resume issues the backlog, up to the next thing in the way.
func (q *queue) resume() {
	d := q.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	for q.held = false; !q.held && len(q.backlog) > 0 && d.faulted() == nil; {
		o := q.backlog[0]
		q.backlog[0], q.backlog = nil, q.backlog[1:]
		_ = d.must(q.issue(o)) // every later call returns it
	}
}

func (q *queue) Launch(p hal.Program, l *hal.Launch) error {
	return q.add(&op{kind: opLaunch, program: p.(*program), launch: l})
}

func (q *queue) Upload(dst hal.Span, src []byte) error   { return q.dev.staging.Upload(q, dst, src) }
func (q *queue) Download(dst []byte, src hal.Span) error { return q.dev.staging.Download(q, dst, src) }

func (q *queue) Copy(dst, src hal.Span) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	return q.add(&op{kind: opCopy, dst: start(dst), src: start(src), size: dst.Size})
}

func (q *queue) Zero(dst hal.Span) error { return q.fill(dst, 0, 1) }

func (q *queue) fill(dst hal.Span, pattern uint64, period int) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	return q.add(&op{kind: opFill, dst: start(dst), size: dst.Size, pattern: pattern, period: period})
}

func (q *queue) Record(target hal.Event) error {
	e, m := target.(*event), q.newMark()
	m.timed = e.timed
	err := q.add(&op{kind: opMark, mark: m})
	if err == nil {
		e.mark.Store(m)
	}
	return err
}

func (q *queue) Await(e hal.Event) error {
	if m := e.(*event).mark.Load(); m != nil {
		return q.add(&op{kind: opAwait, mark: m})
	}
	return q.dev.faulted()
}

func (q *queue) Call(f func()) error { return q.add(&op{kind: opCall, call: f}) }

// Close first sees the list to its end, which may be a barrier past the caller's work.
func (q *queue) Close() error {
	last := q.newMark()
	err := q.add(&op{kind: opMark, mark: last})
	if err == nil {
		err = last.wait(context.Background())
	}
	q.dev.mu.Lock()
	defer q.dev.mu.Unlock()
	q.backlog = nil
	return q.dev.closed(err, q.list.Destroy())
}
