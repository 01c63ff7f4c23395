package tensor

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Operation is a differentiable operation of the caller's own. Both of its functions run
// in a scope and without gradients. They can use other operations, or reach the
// elements through [Buffer] for a kernel or a library.
type Operation struct {
	_    struct{}
	Name string // for errors

	// Forward returns the result, and the tensors that Backward needs. Some may be nil.
	Forward func(in []*Tensor) (y *Tensor, saved []*Tensor, err error)

	// Backward returns the gradient of each input, given that of the result, which it
	// must not change. Nil stands for zeros, or for one that is not wanted. A gradient
	// in a shape that its input broadcasts to is summed.
	Backward func(dy *Tensor, saved []*Tensor, wanted []bool) ([]*Tensor, error)
}

// Apply returns the operation's result for some inputs, at least one of which is not nil.
func (op Operation) Apply(in ...*Tensor) *Tensor {
	return run(cmp.Or(op.Name, "Operation"), func(c *call) (y value) {
		if op.Forward == nil || op.Backward == nil && c.tracks {
			refuse("the Operation has no Forward, or no Backward for an input that requires a gradient")
		}
		var saved []value
		c.aside(c.lower, func() {
			result, tensors, err := op.Forward(tensorsOn(c.e, c.in, nil))
			check(cmp.Or(err, result.Err()))
			y, saved = c.borrow(result), c.borrowAll(tensors)
		})
		c.record(op.differentiate, saved...)
		return y
	}, in...)
}

func (op Operation) differentiate(b *step) {
	wanted := make([]bool, len(b.node.inputs))
	for i := range wanted {
		wanted[i] = b.wants(i)
	}
	var grads []value
	b.aside(0, func() {
		grads = b.borrowAll(must(op.Backward(b.e.own(b.dy, edge{}), tensorsOn(b.e, b.saved, nil), slices.Clone(wanted))))
	})
	if len(grads) != len(wanted) {
		refuse("there are %d gradients for %d inputs", len(grads), len(wanted))
	}
	for i, grad := range grads {
		if grad.Absent() || !wanted[i] {
			continue
		}
		shape := b.operand(i).Shape
		if all, err := nd.Broadcast(shape, grad.Shape); err != nil || !slices.Equal(all, grad.Shape) {
			refuse("the gradient of input %d is %v, but that has the shape %v", i, grad.Array, shape)
		}
		b.give(i, grad)
	}
}

// aside runs the caller's code in a scope, without gradients, and with that type for Autocast.
func (c *call) aside(lower nd.Type, f func()) {
	c.e.with(func(m *modes) { m.noGrad, m.lower = true, lower }, func() {
		check(c.e.Scope(func() error {
			f()
			return nil
		}))
	})
}

// borrowAll borrows tensors from the caller's code, which must be on the call's device.
func (c *call) borrowAll(tensors []*Tensor) []value {
	values := make([]value, len(tensors))
	for i, t := range tensors {
		values[i] = c.borrow(t)
		check(values[i].Data.Check(c.s))
	}
	return values
}
