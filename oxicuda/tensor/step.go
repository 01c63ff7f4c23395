package tensor

import (
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// step runs one node's rule. The rule reads grads and saved, and delivers each operand's
// gradient by give, out or update, which sum it with those from the operand's other uses.
type step struct {
	call
	pass  *pass
	node  *node
	grads []value // of the results; one that nothing used is absent
	dy    value   // the first of them
	saved []value

	addends []addend
	lock    *sync.Mutex // that of the leaves, once one has been touched
	begun   []*leaf     // those that had no gradient before
}

// addend is a gradient that the rule is writing, to be added when it returns.
type addend struct {
	input int
	grad  value
}

func (b *step) run(n *node) error {
	s := b.pass.states[n]
	b.name, b.e, b.node, b.grads = "Backward of "+n.name, n.e, n, s.grads
	defer b.end()
	return b.try(func() {
		b.modes = must(n.e.state())
		reached := len(s.grads) == 0 || slices.ContainsFunc(s.grads, func(g value) bool { return !g.Absent() })
		if reached {
			b.saved = n.restore(&b.call)
		}
		if !b.pass.retain {
			n.spend()
		}
		if !reached {
			return
		}
		if len(s.grads) > 0 {
			b.dy = s.grads[0]
		}
		n.rule(b)
		for _, a := range b.addends {
			b.give(a.input, a.grad)
		}
		b.begun = nil
	})
}

func (b *step) end() {
	for _, l := range b.begun {
		l.valid = false // the rule failed, perhaps before it wrote
	}
	if b.lock != nil {
		b.lock.Unlock()
	}
	if s := b.pass.states[b.node]; !s.target {
		releaseAll(s.grads)
		s.grads = nil
	}
	b.call.end()
	*b = step{call: b.call, pass: b.pass, addends: emptied(b.addends)}
}

// wants reports whether operand i needs its gradient.
func (b *step) wants(i int) bool {
	to := b.node.inputs[i]
	return to.node != nil && b.pass.states[to.node].wanted
}

// operand returns the layout of one that wants a gradient.
func (b *step) operand(i int) nd.Array { return b.node.inputs[i].layout() }

// leaf returns operand i, locked, if it is a leaf that sums its own gradient.
func (b *step) leaf(i int) *leaf {
	n := b.node.inputs[i].node
	if n.leaf == nil || b.pass.apart {
		return nil
	}
	if b.lock == nil {
		b.lock = n.e.gradients
		b.lock.Lock()
	}
	return n.leaf
}

// slot returns where the pass sums the gradient of any other operand.
func (b *step) slot(i int) *value {
	to := b.node.inputs[i]
	return &b.pass.states[to.node].grads[to.output]
}

// started reports whether operand i has part of its gradient already.
func (b *step) started(i int) bool {
	if l := b.leaf(i); l != nil {
		return l.holds()
	}
	return !b.slot(i).Absent()
}

// update returns where the rule must at once write old plus operand i's gradient, so that
// a kernel can do the sum. Old may be absent, or dst itself. Both are absent if it wants none.
func (b *step) update(i int) (dst, old value) {
	if !b.wants(i) {
		return value{}, value{}
	}
	like := b.operand(i)
	if l := b.leaf(i); l != nil {
		started := l.holds()
		if l.grad.isClosed() {
			l.grad, l.fixed = newTensor(b.node.inputs[i].node.e, b.like(like.Type, like), edge{}), false
		}
		dst, l.valid = b.borrow(l.grad), true
		dst.store.version.Add(1)
		if !started {
			b.begun = append(b.begun, l)
		}
		return dst, only(started, dst)
	}
	slot := b.slot(i)
	if old = *slot; !old.exclusive() {
		*slot = b.like(like.Type, like).retain()
		b.held = append(b.held, old.store)
	}
	return *slot, old
}

// out returns an array for the rule to overwrite with operand i's gradient. It is absent if that wants none.
func (b *step) out(i int) value {
	if !b.wants(i) || !b.started(i) {
		dst, _ := b.update(i)
		return dst
	}
	like := b.operand(i)
	grad := b.like(like.Type, like)
	b.addends = append(b.addends, addend{i, grad})
	return grad
}

var added = each.X.Add(each.Y)

// give delivers a gradient that exists already, and copies it only if it must. It may be
// of any float type, and in a shape that the operand was broadcast to.
func (b *step) give(i int, grad value) {
	if !b.wants(i) {
		return
	}
	like := b.operand(i)
	if !slices.Equal(grad.Shape, like.Shape) {
		if grad.Len() != like.Len() {
			if !b.started(i) {
				b.sumInto(b.out(i), grad)
				return
			}
			grad = b.sumInto(b.like(each.Computed(like.Type), like), grad)
		}
		grad = b.reshape(grad, like.Shape...)
	}
	if b.leaf(i) == nil && !b.started(i) && grad.Type == like.Type {
		*b.slot(i) = grad.retain()
	} else if dst, old := b.update(i); old.Absent() {
		b.copy(dst, grad)
	} else {
		b.set(dst, added, nil, old, grad)
	}
}

// compute delivers an expression of some arrays, which broadcast to the shape given.
func (b *step) compute(i int, shape []int, f each.Expr, scalars []float64, in ...value) {
	if !b.wants(i) {
		return
	}
	if like := b.operand(i); !slices.Equal(like.Shape, shape) {
		grad := b.new(each.Computed(like.Type), shape...)
		b.set(grad, f, scalars, in...)
		b.give(i, grad)
	} else if dst, old := b.update(i); old.Absent() {
		b.set(dst, f, scalars, in...)
	} else {
		b.set(dst, f.Add(each.In(len(in))), scalars, append(slices.Clip(in), old)...)
	}
}

// total returns the sum of operand i's gradients so far, or zeros, for the rule to add to in place.
func (b *step) total(i int) value {
	dst, old := b.update(i)
	switch {
	case old.Absent():
		b.fill(dst, 0)
	case old.store != dst.store:
		b.copy(dst, old)
	}
	return dst
}

// passOn is the rule of an operation that changes only the type, layout or broadcasting.
func passOn(b *step) { b.give(0, b.dy) }
