package tensor

import (
	"cmp"
	"slices"
)

// BackwardConfig is the settings of a backward pass.
type BackwardConfig struct {
	_ struct{}
	// Gradient is that of the tensor that the pass starts from, and has its shape.
	// Without it the tensor has one element, whose gradient is 1.
	Gradient *Tensor
	// Retain keeps what the operations saved, for another pass.
	Retain bool
}

// Backward adds the gradient of t, which has one element, to each leaf that it was
// computed from. It frees what each operation saved as soon as it is done with it. If
// any of that has been changed in place or freed already, it refuses, and writes nothing.
func (t *Tensor) Backward() error { return t.BackwardWith(BackwardConfig{}) }

// BackwardWith is [Tensor.Backward] with settings.
func (t *Tensor) BackwardWith(config BackwardConfig) error {
	return perform("Backward", func(c *call) {
		p := pass{retain: config.Retain}
		defer p.end()
		p.run(c)
	}, t, config.Gradient)
}

// Gradients returns the gradient of t with respect to each of some tensors that require
// one, and leaves every [Tensor.Grad] alone. They need not be leaves. One that t does not
// depend on gets zeros.
func (t *Tensor) Gradients(config BackwardConfig, of ...*Tensor) []*Tensor {
	return runAll("Gradients", len(of), func(c *call) []value {
		p := pass{retain: config.Retain, targets: c.edges[2:], apart: true}
		defer p.end()
		for i, to := range p.targets {
			if x := c.arg(2 + i); to.node == nil {
				refuse("%v requires no gradient; call RequireGrad before computing with it", x.Array)
			}
		}
		p.run(c)
		grads := make([]value, len(of))
		for i, to := range p.targets {
			var g value
			if s := p.states[to.node]; s != nil {
				g = s.grads[to.output]
			}
			switch like := to.layout(); {
			case g.Absent():
				grads[i] = c.fill(c.like(like.Type, like), 0)
			case g.exclusive():
				grads[i] = c.hold(g)
			default:
				grads[i] = c.copy(c.like(like.Type, like), g)
			}
		}
		return grads
	}, append([]*Tensor{t, config.Gradient}, of...)...)
}

// pass is one walk of the graph, from the latest node to the earliest.
type pass struct {
	retain  bool
	apart   bool // the gradients go to targets, and not to the leaves
	targets []edge
	states  map[*node]*state
	order   []*node // those whose rules run
}

// state is what a pass knows of a node.
type state struct {
	grads   []value // of its outputs, as summed so far
	wanted  bool
	target  bool
	pending int // edges into it that have not been followed
}

// run differentiates the call's first operand, given the gradient in its second.
func (p *pass) run(c *call) {
	y, dy := c.arg(0), c.in[1]
	carry(c.e.Err())
	switch {
	case c.edges[0].node == nil:
		refuse("the tensor requires no gradient; compute it outside NoGrad, from one that was given to RequireGrad")
	case dy.Absent() && y.Len() != 1:
		refuse("%v has more than one element; reduce it, or give its Gradient", y.Array)
	case !dy.Absent() && !slices.Equal(dy.Shape, y.Shape):
		refuse("the Gradient is %v, and must have the shape of %v", dy.Array, y.Array)
	}
	seed := &node{name: "the result", e: c.e, born: clock.Add(1), inputs: c.edges[:1], rule: func(b *step) {
		if dy.Absent() {
			b.fill(b.out(0), 1)
		} else {
			b.give(0, dy)
		}
	}}
	p.states = map[*node]*state{}
	p.visit(seed)
	if p.writes(dy) {
		dy = c.copy(c.like(dy.Type, dy.Array), dy)
	}
	slices.SortFunc(p.order, func(a, b *node) int { return cmp.Compare(b.born, a.born) })
	b := step{pass: p}
	for _, n := range p.order {
		if err := b.run(n); err != nil {
			carry(err)
		}
		for _, to := range n.inputs {
			if s := p.states[to.node]; s != nil && to.node.leaf != nil && !p.apart {
				if s.pending--; s.pending == 0 {
					to.node.complete()
				}
			}
		}
	}
}

// visit finds the nodes that lead from n to a wanted gradient, and checks that they can run.
func (p *pass) visit(n *node) *state {
	s := p.states[n]
	if s != nil {
		return s
	}
	s = &state{grads: make([]value, len(n.outputs))}
	s.target = slices.ContainsFunc(p.targets, func(to edge) bool { return to.node == n })
	p.states[n] = s
	runs := false
	for _, to := range n.inputs {
		if to.node != nil {
			input := p.visit(to.node)
			input.pending++
			runs = runs || input.wanted
		}
	}
	if runs {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.verify()
		p.order = append(p.order, n)
	}
	s.wanted = runs || s.target || n.leaf != nil && !p.apart
	return s
}

// writes reports whether v shares elements with the gradient of one of the pass's leaves.
func (p *pass) writes(v value) (found bool) {
	if v.Absent() || p.apart {
		return false
	}
	for n := range p.states {
		n.withLeaf(func(l *leaf) { found = found || v.Overlaps(l.grad.array()) })
	}
	return found
}

func (p *pass) end() {
	for _, s := range p.states {
		releaseAll(s.grads)
	}
}
