package host

import (
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var _ hal.Poller = (*queue)(nil)

// queue is a stream that does not synchronise with the null stream.
type queue struct {
	dev    *device
	stream uintptr
	launch *hip.Arguments // the current one's, which the runtime copies
}

func (d *device) NewQueue() (hal.Queue, error) {
	q := &queue{dev: d, launch: hip.NewArguments(cxx.MaxArgBytes)}
	if err := d.do(&d.api.StreamCreateWithFlags, dynlib.Ptr(&q.stream), dynlib.Int(hip.StreamNonBlocking)); err != nil {
		return nil, err
	}
	return q, nil
}

func (q *queue) arg() dynlib.Arg { return dynlib.Int(q.stream) }

func (q *queue) Idle() (bool, error) {
	return q.dev.unless(hip.ErrorNotReady, &q.dev.api.StreamQuery, q.arg())
}

func (q *queue) Upload(dst hal.Span, src []byte) error   { return q.dev.staging.Upload(q, dst, src) }
func (q *queue) Download(dst []byte, src hal.Span) error { return q.dev.staging.Download(q, dst, src) }

func (q *queue) Copy(dst, src hal.Span) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	return q.dev.do(&q.dev.api.MemcpyAsync, dynlib.Int(address(dst)), dynlib.Int(address(src)), dynlib.Int(dst.Size), dynlib.Int(hip.MemcpyDefault), q.arg())
}

func (q *queue) Zero(dst hal.Span) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	return q.dev.do(&q.dev.api.MemsetD8Async, dynlib.Int(address(dst)), dynlib.Int(0), dynlib.Int(dst.Size), q.arg())
}

func (q *queue) Record(e hal.Event) error {
	return q.dev.do(&q.dev.api.EventRecord, e.(*event).arg(), q.arg())
}

func (q *queue) Await(e hal.Event) error {
	return q.dev.do(&q.dev.api.StreamWaitEvent, q.arg(), e.(*event).arg(), dynlib.Int(0))
}

// callbacks holds the functions that streams have yet to reach, by number.
var callbacks struct {
	last    atomic.Uintptr
	pending sync.Map
}

// trampoline is the one hipStreamCallback_t, since a process can make only a few
// thousand C functions. HIP calls it once for each, with an error if the stream has faulted.
var trampoline = sync.OnceValue(func() dynlib.Func {
	return dynlib.NewWideCallback(func(p *dynlib.Params) {
		_, status, id := p.Word(), hip.Result(p.Word()), p.Word()
		if f, ok := callbacks.pending.LoadAndDelete(id); ok && status == hip.Success {
			f.(func())()
		}
	})
})

func (q *queue) Call(f func()) error {
	id := callbacks.last.Add(1)
	callbacks.pending.Store(id, f)
	err := q.dev.do(&q.dev.api.StreamAddCallback, q.arg(), dynlib.Int(trampoline()), dynlib.Int(id), dynlib.Int(0))
	if err != nil {
		callbacks.pending.Delete(id)
	}
	return err
}

func (q *queue) Close() error { return q.dev.release(&q.dev.api.StreamDestroy, q.stream) }
