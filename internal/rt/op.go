package rt

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Op is the operation that is being put on a stream. Each stream has one, which
// it reuses so that a launch allocates nothing.
type Op struct {
	// Launch is for the caller to fill in before [Op.Run].
	Launch hal.Launch

	stream   *Stream
	ticket   uint64 // zero until it is submitted
	accesses []access
	after    []point // the conflicts found
}

// access is an operation's claim on a view.
type access struct {
	handle     *handle // keeps the collector from freeing the block under the operation
	generation uint64
	region
}

// Begin locks the stream for one operation. Unless it fails, call [Op.End].
func (s *Stream) Begin() (*Op, error) {
	if s == nil {
		return nil, errNoStream
	}
	s.mu.Lock()
	if err := s.Err(); err != nil {
		s.mu.Unlock()
		return nil, err
	}
	return &s.op, nil
}

// End finishes the operation, submitted or not, and unlocks the stream.
func (op *Op) End() {
	s := op.stream
	if op.ticket != 0 {
		s.enqueued.Store(op.ticket)
		op.ticket = 0
		if s.watchers.Load() > 0 {
			s.ctx.mu.Lock()
			s.ctx.progress.Broadcast()
			s.ctx.mu.Unlock()
		}
	}
	for i := range op.accesses {
		op.accesses[i].handle = nil
	}
	op.accesses = op.accesses[:0]
	s.mu.Unlock()
}

// Use declares that the operation reads v, or may also write it.
func (op *Op) Use(v *View, write bool) (hal.Span, error) {
	if err := v.usableIn(op.stream.ctx); err != nil || v.size == 0 {
		return hal.Span{}, err
	}
	// Filled in place: a literal is built on the stack and copied, which stalls.
	op.accesses = append(op.accesses, access{})
	a := &op.accesses[len(op.accesses)-1]
	a.handle, a.generation = v.handle, v.generation
	a.lo, a.hi, a.write, a.unordered = v.offset, v.offset+v.size, write, v.unordered
	return hal.Span{Memory: v.handle.block.mem, Offset: v.offset, Size: v.size}, nil
}

// Run enqueues p with op.Launch.
func (op *Op) Run(p hal.Program) error {
	if err := op.order(); err != nil {
		return err
	}
	return op.stream.ctx.note(op.stream.queue.Launch(p, &op.Launch))
}

// submit orders the operation, and has enqueue put it on the queue.
func (op *Op) submit(enqueue func(hal.Queue) error) error {
	if err := op.order(); err != nil {
		return err
	}
	return op.stream.ctx.note(enqueue(op.stream.queue))
}

// order makes the queue wait for the work that the operation conflicts with.
func (op *Op) order() error {
	if err := op.claim(); err != nil {
		return err
	}
	for _, p := range op.after {
		if err := op.stream.follow(p); err != nil {
			// The claims already stand in for that work, so no later order can be trusted.
			if !errors.Is(err, hal.ErrFault) {
				err = Errorf(hal.ErrFault, "one stream could not be made to wait for another: %v; open the device again", err)
			}
			return op.stream.ctx.fail(err)
		}
	}
	return nil
}

// claim draws the ticket, notes the accesses, and lists their conflicts.
func (op *Op) claim() error {
	c := op.stream.ctx
	c.mu.Lock()
	for i := range op.accesses {
		if a := &op.accesses[i]; !a.handle.block.is(a.generation) {
			c.mu.Unlock()
			return errBufferClosed // by another goroutine, since Use
		}
	}
	c.clock++
	op.ticket = c.clock
	op.after = op.after[:0]
	for i := range op.accesses {
		a := &op.accesses[i]
		if uses := &a.handle.block.uses; !uses.renew(op.point(), &a.region) {
			op.after = uses.add(use{op.point(), a.region}, op.after)
		}
	}
	c.mu.Unlock()
	return nil
}

func (op *Op) point() point { return point{op.stream, op.ticket} }
