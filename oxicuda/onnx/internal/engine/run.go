package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// run is one call of Engine.Run. Its methods borrow their inputs, and the caller releases their results.
type run struct {
	*Engine
	ctx    context.Context
	s      *driver.Stream
	w      *workspace
	replay bool
}

// frame is a graph part of the way through.
type frame struct {
	graph *graph.Graph
	at    int               // the next node
	live  map[string]*Value // held; the graph's own constants are not among them
	seen  []string          // those whose elements the next node has asked for
}

func (f *frame) names() []string { return slices.Sorted(maps.Keys(f.live)) }

func (f *frame) signature(names []string) string {
	var b []byte
	for _, name := range names {
		b = f.live[name].sign(append(append(b, name...), 0), slices.Contains(f.seen, name))
	}
	return string(b)
}

// get returns the value of that name, or nil for an operand that is left out.
func (f *frame) get(name string) *Value {
	if h := f.graph.Constants[name]; h != nil {
		return &Value{Host: h, constant: true}
	}
	return f.live[name]
}

// bind takes over the holds on a node's outputs.
func (f *frame) bind(n *graph.Node, outputs []*Value) error {
	for i, v := range outputs {
		if i < len(n.Outputs) && n.Outputs[i] != "" {
			f.live[n.Outputs[i]] = v
		} else {
			release(v)
		}
	}
	if slices.ContainsFunc(n.Outputs[min(len(outputs), len(n.Outputs)):], func(name string) bool { return name != "" }) {
		return nd.Invalid("it names %d outputs, but makes %d", len(n.Outputs), len(outputs))
	}
	f.at, f.seen = f.at+1, nil
	return nil
}

func (f *frame) clear() {
	for _, v := range f.live {
		release(v)
	}
}

// graph runs a graph, inside another unless outer is nil.
func (r *run) graph(g *graph.Graph, inputs []*Value, outer *frame) ([]*Value, error) {
	if len(inputs) != len(g.Inputs) {
		return nil, nd.Invalid("its graph has %d inputs, and is given %d", len(g.Inputs), len(inputs))
	}
	f := &frame{graph: g, live: map[string]*Value{}}
	defer f.clear()
	for i, info := range g.Inputs {
		f.live[info.Name] = retain(inputs[i])
	}
	for _, name := range g.Captures {
		f.live[name] = retain(outer.get(name))
	}
	for first := true; first || f.at < len(g.Nodes); first = false {
		if err := r.advance(f); err != nil {
			return nil, err
		}
	}
	outputs := make([]*Value, len(g.Outputs))
	for i, info := range g.Outputs {
		outputs[i] = retain(f.get(info.Name))
	}
	return outputs, nil
}

// advance runs one plan, and then deals with what stopped it.
func (r *run) advance(f *frame) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	p, err := r.planFor(f)
	if err != nil {
		return err
	}
	defer r.done(p)
	results, err := r.execute(p, f)
	if err != nil {
		return err
	}
	operands := results[len(p.names):]
	defer release(operands...)
	f.clear()
	clear(f.live)
	for i, name := range p.names {
		f.live[name] = results[i]
	}
	if p.end > f.at {
		f.at, f.seen = p.end, nil
	}
	if f.at == len(f.graph.Nodes) {
		return nil
	}
	if err := r.resolve(p, f, operands); err != nil {
		return fmt.Errorf("%v: %w", f.graph.Nodes[f.at], err)
	}
	return nil
}

// resolve does for the frame's next node what the plan could not.
func (r *run) resolve(p *plan, f *frame, operands []*Value) (err error) {
	n := f.graph.Nodes[f.at]
	var outputs []*Value
	switch {
	case p.need != "":
		f.seen = append(f.seen, p.need)
		_, err = f.live[p.need].Fetch(r.ctx, r.s)
		return err
	case p.dynamic != nil:
		outputs, err = r.dynamic(p, operands)
	default:
		outputs, err = r.control(n, f)
	}
	if err != nil {
		return err
	}
	return f.bind(n, outputs)
}

func (r *run) dynamic(p *plan, operands []*Value) (outputs []*Value, err error) {
	in := make([]nd.Array, len(operands))
	for i, v := range operands {
		if v == nil {
			continue
		}
		if v, err = v.onDevice(r.s); err != nil {
			return nil, err
		}
		defer release(v)
		in[i] = v.Array
	}
	if err := r.s.Wait(r.ctx); err != nil { // the node's own wait cannot be cancelled
		return nil, err
	}
	var out []nd.Array
	err = guarded(func() (err error) {
		out, err = p.dynamic(r.s, in)
		return err
	})
	for _, a := range out {
		outputs = append(outputs, owning(a))
	}
	return outputs, err
}
