package tensor

import (
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Tensor is a view of elements on a device, or the error of the operation that should
// have made them. Its type and shape never change. Views share their elements, which are
// freed with the last of them.
type Tensor struct {
	e     *Engine
	value value
	err   error
	scope *scope // guarded by the engine's mutex
	claim *claim // nil if it carries an error

	grad   *Tensor // what Grad last returned; guarded by the engine's gradients mutex
	gradOf *Tensor // the leaf whose Grad this is, which must not be collected before it
}

// claim is what a tensor keeps alive. It stands apart so that an engine can release that
// of a tensor which the garbage collector has taken.
type claim struct {
	mu     sync.Mutex
	store  *storage
	from   edge // where its gradient goes, if it requires one
	closed bool
	pinned *Tensor // itself, if its buffer is in use without it
}

// newTensor returns a tensor in no scope, which shares v and its place in the graph.
func newTensor(e *Engine, v value, from edge) *Tensor {
	return &Tensor{e: e, value: v, claim: &claim{store: v.retain().store, from: from.retain()}}
}

var (
	errNil    = nd.Invalid("a tensor is nil, or was made by no engine; a gradient is nil until a backward pass reaches it")
	errClosed = fmt.Errorf("%w: a tensor was closed, or its scope has ended; Keep one that must outlive its scope", driver.ErrClosed)
)

// Err returns the error that t carries, or one that says that it is closed or nil.
func (t *Tensor) Err() error {
	switch {
	case t != nil && t.err != nil:
		return t.err
	case t == nil || t.e == nil:
		return fmt.Errorf("tensor: %w", errNil)
	case t.isClosed():
		return fmt.Errorf("tensor: %w", errClosed)
	}
	return nil
}

// Close frees t before its scope ends. Other views of its elements, and a backward pass
// that needs them, are not affected. The error is always nil.
func (t *Tensor) Close() error {
	if t.exists() {
		t.claim.release()
	}
	return nil
}

// exists reports whether t ever had elements.
func (t *Tensor) exists() bool { return t != nil && t.claim != nil }

func (c *claim) release() {
	c.mu.Lock()
	closed, from := c.closed, c.from
	c.closed, c.from, c.pinned = true, edge{}, nil
	c.mu.Unlock()
	if !closed {
		c.store.release()
		from.release()
	}
}

func (t *Tensor) isClosed() bool {
	if !t.exists() {
		return true
	}
	t.claim.mu.Lock()
	defer t.claim.mu.Unlock()
	return t.claim.closed
}

// hold returns t's parts for the caller to release, unless it is closed.
func (t *Tensor) hold() (v value, from edge, ok bool) {
	t.claim.mu.Lock()
	defer t.claim.mu.Unlock()
	if t.claim.closed {
		return value{}, edge{}, false
	}
	return t.value.retain(), t.claim.from.retain(), true
}

func (t *Tensor) array() nd.Array {
	if t == nil {
		return nd.Array{}
	}
	return t.value.Array
}

// Engine returns the engine that owns t.
func (t *Tensor) Engine() *Engine {
	if t == nil {
		return nil
	}
	return t.e
}

// Type returns the type of t's elements, which is zero if it carries an error.
func (t *Tensor) Type() Type { return Type(t.array().Type) }

// Shape returns a copy of the size of each dimension. A tensor that carries an error has
// none, so [Tensor.Size] is the safer way to one of them.
func (t *Tensor) Shape() []int { return slices.Clone(t.array().Shape) }

// Size returns the size of a dimension. If there is none, it fails the scope and returns zero.
func (t *Tensor) Size(dim int) int {
	a := t.array()
	dim, err := nd.Axis(dim, a.Rank())
	switch {
	case err == nil:
		return a.Shape[dim]
	case a.Absent():
		_ = t.Engine().note(t.Err())
	default:
		_ = t.e.report("Size", err)
	}
	return 0
}

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return t.array().Rank() }

// Len returns the number of elements.
func (t *Tensor) Len() int {
	if t.array().Absent() {
		return 0
	}
	return t.value.Len()
}

// Strides returns a copy of the distance, in elements, along each dimension.
func (t *Tensor) Strides() []int { return slices.Clone(t.array().Strides) }

// IsContiguous reports whether t is row-major, without gaps or repeats.
func (t *Tensor) IsContiguous() bool { return !t.array().Absent() && t.value.Packed() }

// String describes t without reading it, as in "float32[2 3]".
func (t *Tensor) String() string {
	if err := t.Err(); err != nil {
		return err.Error()
	}
	return t.value.String()
}
