package engine

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// plan is a stretch of a graph, ready to enqueue.
type plan struct {
	loads   []load
	steps   []step
	results []result // one for each name, and then the operands of the dynamic node
	names   []string // what is live after it
	slots   []int    // the bytes in each buffer that it needs of a workspace, the largest first
	varies  bool     // it cannot be replayed

	// The node at which it stops. Unless that is the graph's end, or there is one of these, it is control flow.
	end     int
	need    string
	dynamic func(*driver.Stream, []nd.Array) ([]nd.Array, error)

	constants []*constant
	assumed   []*nd.Host // the constants of its signature

	key             planKey
	holds           int
	reused, evicted atomic.Bool
}

// input is where in a frame a tensor is: under a name, and then in sequences and optionals.
type input struct {
	name string
	path []int
}

func (in input) of(f *frame) *Value {
	v := f.live[in.name]
	for _, i := range in.path {
		v = v.Items[i]
	}
	return v
}

// load copies an input to where the steps expect it.
type load struct {
	from input
	to   operand
}

type kernel func(s *driver.Stream, out, in []nd.Array) error

type step struct {
	name    string
	run     kernel
	out, in []operand
}

// operand is an array in a constant or in a workspace. The zero operand is absent.
type operand struct {
	array  nd.Array // without Data
	offset int      // in elements
	home   *home
}

// home is the memory of one root.
type home struct {
	constant    *constant
	bytes, slot int
	first, last int // the steps between which it is in use
}

// result says how to make a value that outlives the plan: it is a container, a constant, an input or else an operand.
type result struct {
	kind    graph.Kind
	items   []result
	host    *nd.Host
	input   *input
	operand operand
}

// compile runs the passes, and turns the program into steps.
func (t *tracer) compile(results []*op.Value) {
	p := t.program
	p.Results = leaves(nil, results)
	for _, pass := range t.config.Passes {
		p.Nodes()
		pass(p)
	}
	t.layouts = op.Layouts{}
	c := compiler{t, map[*op.Value]*home{}}
	for _, n := range op.Needed(p.Results, func(v *op.Value) bool { return v.Const }) {
		if run := t.kernelOf(n); run != nil {
			own := slices.Clone(n.Out)
			for i, v := range own {
				if v != nil && v.Node != n {
					own[i] = nil // Set made it another's
				}
			}
			t.plan.steps = append(t.plan.steps, step{nameOf(n), run, c.operands(own), c.operands(n.In)})
			t.plan.varies = t.plan.varies || n.Varies
		}
	}
	rest := p.Results
	t.plan.results = c.results(results, &rest)
	c.assignSlots()
}

func nameOf(n *op.Node) string {
	if n.Source != nil {
		return n.Source.String()
	}
	return n.Op
}

func leaves(all, values []*op.Value) []*op.Value {
	for _, v := range values {
		if v != nil && v.Kind == graph.Tensor {
			all = append(all, v)
		} else if v != nil {
			all = leaves(all, v.Items)
		}
	}
	return all
}

// kernelOf returns what a node enqueues, or nil if that is nothing.
func (t *tracer) kernelOf(n *op.Node) kernel {
	switch {
	case !slices.ContainsFunc(n.Out, func(v *op.Value) bool { return v != nil && v.Node == n && v.Len() > 0 }):
		return nil
	case n.View == nil:
		return n.Run
	case t.layouts.Of(n.Out[0]).Root == n.Out[0]:
		return reshapeByCopy
	}
	return nil
}

func reshapeByCopy(s *driver.Stream, out, in []nd.Array) error {
	same, _ := out[0].Reshape(in[0].Shape...) // it is packed
	return each.Copy(s, same, in[0])
}

type compiler struct {
	*tracer
	homes map[*op.Value]*home
}

// operands returns the operands of the step that is about to be added.
func (c compiler) operands(values []*op.Value) []operand {
	all := make([]operand, len(values))
	for i, v := range values {
		if v != nil {
			all[i] = c.operand(v)
		}
	}
	return all
}

func (c compiler) operand(v *op.Value) operand {
	l, now := c.layouts.Of(v), len(c.plan.steps)
	h := c.homes[l.Root]
	if h == nil {
		h = &home{bytes: l.Root.Len() * v.Type.Size(), first: now}
		c.homes[l.Root] = h
		if from, ok := c.inputs[l.Root]; ok {
			h.first = -1
			c.plan.loads = append(c.plan.loads, load{from, operandAt(c.layouts.Of(l.Root), h)})
		} else if l.Root.Const {
			h.constant = c.constant(l.Root)
			c.plan.constants = append(c.plan.constants, h.constant)
		}
	}
	h.last = now
	return operandAt(l, h)
}

func operandAt(l op.Layout, h *home) operand { return operand{l.Array(), l.Offset, h} }

// results describes the values, whose tensors are now the next in rest, since passes may have replaced them.
func (c compiler) results(values []*op.Value, rest *[]*op.Value) []result {
	all := make([]result, len(values))
	for i, v := range values {
		if v == nil {
			continue
		}
		if v.Kind != graph.Tensor {
			all[i] = result{kind: v.Kind, items: c.results(v.Items, rest)}
			continue
		}
		v, *rest = (*rest)[0], (*rest)[1:]
		if from, ok := c.inputs[v]; ok {
			all[i].input = &from
		} else if all[i].host = v.Host; v.Host == nil {
			all[i].operand = c.operand(v)
		}
	}
	return all
}

// assignSlots lets homes that are never in use together share a buffer. Each, from the largest
// down, takes the first buffer that is free for all of its life.
func (c compiler) assignSlots() {
	var homes []*home
	for _, h := range c.homes {
		if h.constant == nil {
			homes = append(homes, h)
		}
	}
	slices.SortFunc(homes, func(a, b *home) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), a.first-b.first, a.last-b.last) })
	var tenants [][]*home
	for _, h := range homes {
		h.slot = slices.IndexFunc(tenants, func(others []*home) bool {
			return !slices.ContainsFunc(others, func(other *home) bool { return h.first <= other.last && other.first <= h.last })
		})
		if h.slot < 0 {
			h.slot, tenants, c.plan.slots = len(tenants), append(tenants, nil), append(c.plan.slots, h.bytes)
		}
		tenants[h.slot] = append(tenants[h.slot], h)
	}
}
