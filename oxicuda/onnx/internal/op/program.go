package op

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Program is as much of a model as can be planned without waiting for data: usually all of it.
// It has no control flow, sequences or Dynamic nodes, and is whatever its results depend on.
type Program struct {
	Device   driver.Device
	Results  []*Value
	Evaluate func(*Value) (nd.Host, error) // computes a constant on the device

	source *graph.Node // the node being planned
}

// Pass rewrites a program, by emitting nodes and calling Replace.
type Pass func(*Program)

func nodeOf(p *Program, source *graph.Node) *Node {
	n := &Node{Program: p, Op: source.Op, Opset: source.Opset, Attrs: source.Attrs, Source: source}
	for _, name := range source.Outputs {
		n.Out, n.wanted = append(n.Out, nil), append(n.wanted, name != "")
	}
	return n
}

// Add plans one of the file's nodes, which has passed [Check].
func (p *Program) Add(source *graph.Node, in []*Value) *Node {
	p.source = source
	defer func() { p.source = nil }()
	return p.apply(nodeOf(p, source), in)
}

// Emit plans a registered operator, as the latest opset defines it, and returns its first output.
func (p *Program) Emit(name string, attrs Attrs, in ...*Value) *Value {
	return p.EmitAll(name, attrs, 1, in...)[0]
}

// EmitAll is Emit for several outputs.
func (p *Program) EmitAll(name string, attrs Attrs, outputs int, in ...*Value) []*Value {
	n := &Node{Program: p, Op: name, Opset: LatestOpset, Attrs: attrs, Source: p.source}
	n.Out, n.wanted = make([]*Value, outputs), slices.Repeat([]bool{true}, outputs)
	return p.apply(n, in).Out
}

// Define plans a node of an operator that no file names, such as a fused one. Passes see the name as its Op.
func (p *Program) Define(name string, plan func(n *Node), in ...*Value) *Node {
	n := &Node{Program: p, Op: name, Opset: LatestOpset, Source: p.source, In: slices.Clone(in)}
	plan(n)
	n.finish()
	return n
}

// Mapped emits a node that is [Node.Map] of the inputs.
func (p *Program) Mapped(t nd.Type, f Formula, in ...*Value) *Value {
	return p.Define("Map", func(n *Node) { n.Map(t, f) }, in...).Out[0]
}

// Converted emits a Cast node, if the type is new. It passes an operand that is left out.
func (p *Program) Converted(v *Value, t nd.Type) *Value {
	if v == nil || v.Type == t {
		return v
	}
	return p.Emit("Cast", Attrs{"to": graph.CodeOf(t)}, v)
}

func (p *Program) apply(n *Node, in []*Value) *Node {
	spec, ok := specs[n.Op]
	if !ok {
		Unsupported("operator %s is not supported", n.Op)
	}
	n.In = make([]*Value, max(len(in), spec.MaxIn))
	for i, v := range in {
		Require(v == nil || v.Kind == graph.Tensor || spec.Containers, "input %d is %v, and should be a tensor", i, v)
		n.In[i] = v
	}
	spec.Plan(n)
	n.finish()
	return n
}

// maxDepth keeps within the stack the functions that follow a chain of nodes.
const maxDepth = 1 << 16

func (n *Node) finish() {
	for _, v := range n.In {
		if v != nil && v.Node != nil {
			n.depth = max(n.depth, v.Node.depth+1)
		}
	}
	if n.depth > maxDepth {
		Fail(nd.Limit("it ends a chain of more than %d nodes; export a Loop instead", maxDepth))
	}
	if n.Dynamic != nil {
		return
	}
	for i, wanted := range n.wanted {
		if wanted && n.Out[i] == nil {
			Unsupported("output %d is not supported", i)
		}
	}
	n.fold()
	constant := !n.Varies && !slices.ContainsFunc(n.In, func(v *Value) bool { return v != nil && !v.Const })
	for _, v := range n.Out {
		if v != nil && v.Node == n {
			v.Const = constant
		}
	}
	if slices.ContainsFunc(n.Out, func(v *Value) bool { return v != nil && v.Node == n }) {
		n.use()
	}
}

func (n *Node) use() {
	for _, v := range n.In {
		if v != nil {
			v.Users = append(v.Users, n)
		}
	}
}

// Nodes returns those that the results depend on, each after its inputs' nodes. It also
// brings Users and Result up to date, forgetting nodes that were emitted and never used.
func (p *Program) Nodes() []*Node {
	nodes := Needed(p.Results, nil)
	for _, n := range nodes {
		for _, v := range slices.Concat(n.In, n.Out) {
			if v != nil {
				v.Users, v.Result = nil, false
			}
		}
	}
	for _, n := range nodes {
		n.use()
	}
	for _, v := range p.Results {
		v.Result = true
	}
	return nodes
}

// Needed returns the nodes that make the values, each after its inputs' nodes. It does not
// look behind values that given, unless it is nil, reports.
func Needed(values []*Value, given func(*Value) bool) (nodes []*Node) {
	seen := map[*Node]bool{}
	var visit func(values []*Value)
	visit = func(values []*Value) {
		for _, v := range values {
			if v != nil && v.Node != nil && !seen[v.Node] && (given == nil || !given(v)) {
				seen[v.Node] = true
				visit(v.Node.In)
				nodes = append(nodes, v.Node)
			}
		}
	}
	visit(values)
	return nodes
}

// Replace makes every user of old use another value of the same type and shape, which does not depend
// on old. Nodes that this leaves without a purpose become Dead, and cease to be their inputs' users.
func (p *Program) Replace(old, with *Value) {
	Require(old.Type == with.Type && slices.Equal(old.Shape, with.Shape), "a pass replaced %v by %v", old, with)
	if old == with {
		return
	}
	for _, n := range old.Users {
		n.In[slices.Index(n.In, old)] = with
	}
	for i, v := range p.Results {
		if v == old {
			p.Results[i], with.Result = with, true
		}
	}
	with.Users, old.Users, old.Result = append(with.Users, old.Users...), nil, false
	old.Node.retire()
}

// Dead reports whether nothing uses any of n's outputs.
func (n *Node) Dead() bool {
	return !slices.ContainsFunc(n.Out, func(v *Value) bool { return v != nil && v.Node == n && (v.Result || len(v.Users) > 0) })
}

func (n *Node) retire() {
	if n == nil || !n.Dead() {
		return
	}
	for _, v := range n.In {
		if v != nil && slices.Contains(v.Users, n) {
			v.Users = slices.DeleteFunc(slices.Clone(v.Users), func(user *Node) bool { return user == n })
			v.Node.retire()
		}
	}
}

// OnlyUser returns the node that uses v, if nothing else does.
func (v *Value) OnlyUser() *Node {
	if v.Result || len(v.Users) == 0 || slices.ContainsFunc(v.Users, func(n *Node) bool { return n != v.Users[0] }) {
		return nil
	}
	return v.Users[0]
}
