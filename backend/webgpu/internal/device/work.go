package device

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

type opKind uint8

// The kinds of work, and the fields that each uses.
const (
	opDispatch opKind = iota // pipeline, grid, bound, and the arguments as data
	opUpload                 // dst and data
	opDownload               // into and src
	opCopy                   // dst and src
	opZero                   // dst
	opMark                   // mark
	opAwait                  // mark; it never reaches the pump
)

// op is one step of a queue, less what its caller may reuse.
type op struct {
	kind     opKind
	pipeline *pipeline
	grid     [3]int
	dst, src hal.Span
	into     []byte
	mark     *mark
}

// work is an op as its caller gives it.
type work struct {
	op
	data  []byte
	bound []*memory
}

func (w *work) clone() *work { return &work{w.op, slices.Clone(w.data), slices.Clone(w.bound)} }

// How far the host may run ahead of the pump before it blocks.
const (
	maxReadyOps   = 4096
	maxReadyBytes = 2 * chunk
)

// worklist is work in the order that the device will run it. Two of them take
// turns, so adding to one soon allocates nothing.
type worklist struct {
	items []item
	bound []*memory
	// data is laid out as the device will see it, so one write sends a batch's
	// arguments and uploads together.
	data []byte
}

// item is an op, and its ranges of a worklist's arrays.
type item struct {
	op
	data, bound struct{ from, to int }
}

func (l *worklist) full() bool { return len(l.items) >= maxReadyOps || len(l.data) >= maxReadyBytes }

func (l *worklist) push(w *work) {
	it := item{op: w.op}
	it.data.from, it.bound.from = len(l.data), len(l.bound)
	if w.kind == opUpload || w.kind == opCopy || w.kind == opZero {
		l.data = append(l.data, make([]byte, moveArgsSize)...)
	}
	l.data = append(l.data, w.data...)
	l.data = append(l.data, make([]byte, roundUp(len(l.data), host.ArgsAlignment)-len(l.data))...)
	l.bound = append(l.bound, w.bound...)
	it.data.to, it.bound.to = len(l.data), len(l.bound)
	l.items = append(l.items, it)
}

func (l *worklist) reset() {
	if cap(l.data) > 4*maxReadyBytes { // a long backlog came through
		*l = worklist{}
	}
	clear(l.items)
	clear(l.bound)
	l.items, l.bound, l.data = l.items[:0], l.bound[:0], l.data[:0]
}
