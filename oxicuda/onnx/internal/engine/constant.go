package engine

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"unique"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// constants is the weights on the device, and what has been computed from them. Plans
// that make a constant by the same recipe share it, and the last to go frees it.
type constants struct {
	stream *driver.Stream // computes them
	mu     sync.Mutex
	held   map[recipe]*constant
}

type constant struct {
	recipe recipe
	data   memory.Buffer[byte]
	holds  int
}

// hold returns the constant with that recipe, or nil.
func (all *constants) hold(r recipe) *constant {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := all.held[r]
	if c != nil {
		c.holds++
	}
	return c
}

func (all *constants) add(c *constant) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.held[c.recipe] == nil {
		all.held[c.recipe] = c
	}
}

func (all *constants) release(some []*constant) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range some {
		if c.holds--; c.holds == 0 {
			_ = c.data.Close() // which never fails
			if all.held[c.recipe] == c {
				delete(all.held, c.recipe)
			}
		}
	}
}

// recipe names a constant by how it is made. Equal recipes compare equal.
type recipe struct{ unique.Handle[ingredients] }

type ingredients struct {
	text        string
	expr        each.Expr
	host        *nd.Host
	source      *graph.Node
	first, rest recipe
}

func (r recipe) and(next recipe) recipe {
	return recipe{unique.Make(ingredients{first: r, rest: next})}
}

func written(args ...any) recipe {
	return recipe{unique.Make(ingredients{text: fmt.Sprintln(args...)})}
}

func recipeOfHost(h *nd.Host) recipe {
	if len(h.Data) > maxByContent {
		return recipe{unique.Make(ingredients{host: h})}
	}
	return written(h, string(h.Data))
}

func (t *tracer) recipe(v *op.Value) recipe {
	r, ok := t.recipes[v]
	if ok {
		return r
	}
	switch l := t.layouts.Of(v); {
	case v.Host != nil:
		r = recipeOfHost(v.Host)
	case l.Root != v:
		r = t.recipe(l.Root).and(written(l.Offset, l.Shape, l.Strides))
	case v.Node.View != nil:
		r = t.recipe(v.Node.In[0]).and(written("packed as", v))
	default:
		r = t.recipeOfNode(v.Node).and(written(slices.Index(v.Node.Out, v), v, l.Strides))
	}
	t.recipes[v] = r
	return r
}

func (t *tracer) recipeOfNode(n *op.Node) recipe {
	own := ingredients{text: fmt.Sprintln(n.Op, n.Attrs, n.Info), source: n.Source}
	if n.Expr != nil {
		own.expr = n.Expression()
	}
	r, generates := recipe{unique.Make(own)}, true
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if h, ok := n.Attrs[name].(*nd.Host); ok {
			r = r.and(recipeOfHost(h))
		}
	}
	for _, v := range n.In {
		if v == nil {
			r = r.and(recipe{})
			continue
		}
		r, generates = r.and(t.recipe(v)), generates && v.Len() <= 1
	}
	// An operator may drop an input and keep what it read there. The shapes of the model's data are
	// left out where the node works on weights, which plans for different shapes must share.
	for _, v := range leaves(nil, t.operands[n.Source]) {
		switch {
		case v.Const:
			r = r.and(t.recipe(v))
		case v.Seen != nil:
			r = r.and(recipeOfHost(v.Seen))
		case generates:
			r = r.and(written(v))
		}
	}
	return r
}

// constant returns a hold on a root's elements. What it makes on the way is freed at once.
func (t *tracer) constant(root *op.Value) *constant {
	var steps []*constant
	defer func() { t.constants.release(steps) }()
	c := t.compute(root, &steps)
	t.constants.mu.Lock()
	defer t.constants.mu.Unlock()
	c.holds++
	return c
}

// compute finds or makes a root, and appends every hold that it takes.
func (t *tracer) compute(root *op.Value, holds *[]*constant) *constant {
	if c := t.constants.hold(t.recipe(root)); c != nil {
		*holds = append(*holds, c)
		return c
	}
	op.Fail(t.ctx.Err())
	s, outputs := t.constants.stream, []*op.Value{root}
	var in []nd.Array
	if root.Host == nil {
		outputs, in = root.Node.Out, make([]nd.Array, len(root.Node.In))
		for i, v := range root.Node.In {
			if v != nil {
				l := t.layouts.Of(v)
				in[i] = operandAt(l, nil).in(t.compute(l.Root, holds).data)
			}
		}
	}
	out, made := make([]nd.Array, len(outputs)), map[*op.Value]*constant{}
	for i, v := range outputs {
		if v == root || v != nil && v.Node == root.Node {
			c := &constant{t.recipe(v), op.Must(memory.Scratch[byte](s, v.Len()*v.Type.Size())), 1}
			out[i], made[v], *holds = operandAt(t.layouts.Of(v), nil).in(c.data), c, append(*holds, c)
		}
	}
	if root.Host != nil {
		op.Fail(made[root].data.CopyFrom(s, root.Host.Data))
	} else if run := t.kernelOf(root.Node); run != nil {
		if err := run(s, out, in); err != nil {
			op.Fail(fmt.Errorf("%s: %w", nameOf(root.Node), err))
		}
	}
	for _, c := range made {
		t.constants.add(c)
	}
	return made[root]
}

// evaluate fetches a constant while the program may still change.
func (t *tracer) evaluate(v *op.Value) (nd.Host, error) {
	t.layouts = op.Layouts{}
	defer clear(t.recipes)
	l := t.layouts.Of(v)
	c := t.constant(l.Root)
	defer t.constants.release([]*constant{c})
	if err := t.constants.stream.Wait(t.ctx); err != nil {
		return nd.Host{}, err
	}
	return nd.Download(t.constants.stream, operandAt(l, nil).in(c.data))
}
