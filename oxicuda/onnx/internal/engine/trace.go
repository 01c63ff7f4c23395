package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// tracer makes one plan.
type tracer struct {
	*run
	plan     *plan
	program  *op.Program
	inputs   map[*op.Value]input
	operands map[*graph.Node][]*op.Value // what each of the file's nodes was given
	recipes  map[*op.Value]recipe
	layouts  op.Layouts
}

// scope is the values that a graph's nodes can name.
type scope map[string]*op.Value

func (s scope) declare(g *graph.Graph) {
	for name, h := range g.Constants {
		s[name] = op.Constant(h)
	}
}

// errControl stops a plan at a node whose graphs must be run one plan at a time.
var errControl = errors.New("control flow")

// trace plans the frame's nodes for as long as it can. The frame's values have those names.
func (r *run) trace(f *frame, names []string) (*plan, error) {
	t := &tracer{
		run: r, plan: new(plan), inputs: map[*op.Value]input{},
		operands: map[*graph.Node][]*op.Value{}, recipes: map[*op.Value]recipe{},
	}
	t.program = &op.Program{Device: r.gpu.Device(), Evaluate: t.evaluate}
	defer func() { t.program.Evaluate = nil }() // the plan's nodes outlive this run
	values := scope{}
	values.declare(f.graph)
	for _, name := range names {
		if values[name] = t.input(f.live[name], input{name: name}); slices.Contains(f.seen, name) {
			h := f.live[name].Host // which may be the caller's, and change
			values[name].Seen = new(nd.NewHost(h.Type, h.Shape...))
			copy(values[name].Seen.Data, h.Data)
		}
	}
	operands, err := t.nodes(f, values)
	if err != nil {
		return nil, err
	}
	t.plan.names = liveAt(f.graph, t.plan.end, values)
	var results []*op.Value
	for _, name := range t.plan.names {
		results = append(results, values[name])
	}
	if err := op.Try(nil, func() { t.compile(append(results, operands...)) }); err != nil {
		r.constants.release(t.plan.constants)
		return nil, err
	}
	return t.plan, nil
}

func (t *tracer) input(v *Value, from input) *op.Value {
	if v.constant {
		t.plan.assumed = append(t.plan.assumed, v.Host)
		return op.Constant(v.Host)
	}
	traced := &op.Value{Kind: v.Kind}
	for i, item := range v.Items {
		traced.Items = append(traced.Items, t.input(item, input{from.name, append(slices.Clip(from.path), i)}))
	}
	if v.Kind == graph.Tensor {
		traced.Type, traced.Shape = v.Describe()
		t.inputs[traced] = from
	}
	return traced
}

// nodes adds nodes to the program, and notes where and why it stopped. If that is at a dynamic node, it returns its operands.
func (t *tracer) nodes(f *frame, values scope) ([]*op.Value, error) {
	p := t.plan
	for p.end = f.at; p.end < len(f.graph.Nodes); p.end++ {
		n := f.graph.Nodes[p.end]
		dynamic, err := t.node(n, values)
		if need, ok := errors.AsType[*op.NeedError](err); ok {
			if i := slices.IndexFunc(n.Inputs, func(name string) bool { return values[name] == need.Value }); i >= 0 {
				p.need = n.Inputs[i]
				return nil, nil
			}
			return nil, nd.Unsupported("%v", err)
		}
		switch {
		case errors.Is(err, errControl):
			return nil, nil
		case err != nil:
			return nil, err
		case dynamic != nil:
			p.dynamic = dynamic.Dynamic
			return dynamic.In, nil
		}
	}
	return nil, nil
}

// node plans one node, and names its outputs. It returns the node if that is dynamic instead.
func (t *tracer) node(n *graph.Node, values scope) (dynamic *op.Node, err error) {
	in := make([]*op.Value, len(n.Inputs))
	for i, name := range n.Inputs {
		if name != "" {
			in[i] = values[name]
		}
	}
	t.operands[n] = in
	var out []*op.Value
	err = op.Try(n, func() {
		op.Fail(t.ctx.Err())
		if n.Op == "If" {
			out = t.branch(n, in[0], values)
		} else if planned := t.program.Add(n, in); planned.Dynamic != nil {
			dynamic = planned
		} else {
			out = planned.Out
		}
	})
	if err != nil || dynamic != nil {
		return dynamic, err
	}
	for i, name := range n.Outputs {
		if name != "" {
			values[name] = out[i]
		}
	}
	return nil, nil
}

// branch plans the branch that an If takes as part of the enclosing graph, unless that depends on data too.
func (t *tracer) branch(n *graph.Node, condition *op.Value, outer scope) (out []*op.Value) {
	op.Require(condition.Kind == graph.Tensor, "its condition is %v", condition)
	g, values := branchOf(n, condition.Int(0) != 0), scope{}
	for _, name := range g.Captures {
		values[name] = outer[name]
	}
	values.declare(g)
	for _, inner := range g.Nodes {
		dynamic, err := t.node(inner, values)
		if _, needs := errors.AsType[*op.NeedError](err); needs || dynamic != nil {
			err = errControl
		}
		op.Fail(err)
	}
	for _, info := range g.Outputs {
		out = append(out, values[info.Name])
	}
	return out
}

// liveAt returns the names among values that the graph reads from one node on, without its constants.
func liveAt(g *graph.Graph, at int, values scope) []string {
	live := map[string]bool{}
	for _, info := range g.Outputs {
		live[info.Name] = true
	}
	for _, n := range g.Nodes[at:] {
		for _, name := range n.Reads() {
			live[name] = true
		}
	}
	maps.DeleteFunc(live, func(name string, _ bool) bool { return values[name] == nil || g.Constants[name] != nil })
	return slices.Sorted(maps.Keys(live))
}
