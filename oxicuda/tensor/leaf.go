package tensor

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// leaf is the gradient of a tensor that was given to RequireGrad. Its engine's gradients mutex guards it.
type leaf struct {
	grad  *Tensor // in no scope
	valid bool    // grad holds a gradient, and is not just the place for one
	fixed bool    // SetGrad chose that place
	hooks []*func() error
}

// RequireGrad makes t a leaf, in which backward passes sum their gradients, and returns
// it. T holds floats. It does nothing to a tensor that requires a gradient already.
func (t *Tensor) RequireGrad() *Tensor {
	err := perform("RequireGrad", func(c *call) {
		x := c.floats(0)
		t.claim.mu.Lock()
		defer t.claim.mu.Unlock()
		if t.claim.from.node == nil && !t.claim.closed {
			x.store.parameter.Store(true)
			t.claim.from = edge{node: &node{name: "a leaf", e: t.e, born: clock.Add(1), outputs: []nd.Array{x.layout()}, leaf: new(leaf)}}.retain()
		}
	}, t)
	if err != nil {
		return &Tensor{e: t.Engine(), err: err}
	}
	return t
}

// Freeze makes t require no gradient from now on, and returns it. A leaf loses its gradient and its hooks.
func (t *Tensor) Freeze() *Tensor {
	if t.exists() {
		t.claim.mu.Lock()
		from := t.claim.from
		t.claim.from = edge{}
		t.claim.mu.Unlock()
		from.release()
	}
	return t
}

func (t *Tensor) node() *node {
	if !t.exists() {
		return nil
	}
	t.claim.mu.Lock()
	defer t.claim.mu.Unlock()
	return t.claim.from.node
}

// RequiresGrad reports whether t is a leaf, or was computed from one outside [Engine.NoGrad].
func (t *Tensor) RequiresGrad() bool { return t.node() != nil }

// IsLeaf reports whether backward passes sum t's gradient in [Tensor.Grad]: it requires one, and
// was not computed from others that do.
func (t *Tensor) IsLeaf() bool {
	n := t.node()
	return n != nil && n.leaf != nil
}

// withLeaf calls f under the leaf's lock, and reports whether n is one.
func (n *node) withLeaf(f func(*leaf)) bool {
	if n == nil || n.leaf == nil {
		return false
	}
	n.e.gradients.Lock()
	defer n.e.gradients.Unlock()
	f(n.leaf)
	return true
}

func (l *leaf) holds() bool { return l.valid && !l.grad.isClosed() }

// Grad returns the sum of a leaf's gradients since [Tensor.ZeroGrad], or nil if there is
// none. It has t's type and shape. It belongs to t, not to a scope, and may be changed
// in place; Clone it to have it after ZeroGrad, or after t is closed.
func (t *Tensor) Grad() (grad *Tensor) {
	t.node().withLeaf(func(l *leaf) {
		if !l.holds() {
			return
		}
		// The engine reaches l.grad, so if that pointed to t, a dropped t would never be freed.
		if t.grad == nil || t.grad.claim != l.grad.claim {
			t.grad = &Tensor{e: l.grad.e, value: l.grad.value, claim: l.grad.claim, gradOf: t}
		}
		grad = t.grad
	})
	return grad
}

// ZeroGrad forgets a leaf's gradient, so that the next backward pass overwrites it. It enqueues nothing.
func (t *Tensor) ZeroGrad() {
	t.node().withLeaf(func(l *leaf) {
		if l.valid = false; !l.fixed {
			l.grad.Close()
		}
	})
}

// SetGrad makes g's elements a leaf's gradient, without a copy. They stay the place where
// its gradients are summed, even after [Tensor.ZeroGrad], so many can share one flat
// buffer. G has t's type and shape. Nil forgets both the gradient and the place.
func (t *Tensor) SetGrad(g *Tensor) error {
	return perform("SetGrad", func(c *call) {
		x, grad := c.arg(0), c.in[1]
		if g != nil && (grad.Type != x.Type || !slices.Equal(grad.Shape, x.Shape) || grad.Repeats() || grad.Overlaps(x.Array)) {
			refuse("%v cannot be the gradient of %v; it takes the same type and shape, in elements of its own", grad.Array, x.Array)
		}
		isLeaf := c.edges[0].node.withLeaf(func(l *leaf) {
			l.grad.Close()
			if l.grad, l.valid, l.fixed = nil, g != nil, g != nil; g != nil {
				l.grad = newTensor(t.e, grad, edge{})
			}
		})
		if !isLeaf {
			check(errNotLeaf)
		}
	}, t, g)
}

var errNotLeaf = nd.Invalid("the tensor is not a leaf; call RequireGrad on one that was not computed from others that do")

// OnGrad has each backward pass call f once it has enqueued all of a leaf's gradient,
// while the rest of the pass is still to come. An error from f ends the pass.
func (t *Tensor) OnGrad(f func() error) (remove func(), err error) {
	remove = func() {}
	err = perform("OnGrad", func(c *call) {
		if f == nil {
			refuse("the function is nil")
		}
		n := c.edges[0].node
		if !n.withLeaf(func(l *leaf) { l.hooks = append(slices.Clip(l.hooks), &f) }) {
			check(errNotLeaf)
		}
		remove = func() {
			n.withLeaf(func(l *leaf) {
				l.hooks = slices.DeleteFunc(slices.Clone(l.hooks), func(hook *func() error) bool { return hook == &f })
			})
		}
	}, t)
	return remove, err
}

// complete calls the hooks of a leaf that has a gradient.
func (n *node) complete() {
	var hooks []*func() error
	n.withLeaf(func(l *leaf) {
		if l.holds() {
			hooks = l.hooks
		}
	})
	for _, f := range hooks {
		check((*f)())
	}
}
