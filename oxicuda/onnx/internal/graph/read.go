package graph

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Limits on what a small file can make the reader do.
const (
	maxDepth    = 32      // of graphs and calls inside each other
	maxNodes    = 1 << 19 // which also bounds the stack that a chain of them takes
	maxInlined  = 1 << 26 // bytes of functions' bodies, beyond four times the file
	nodeCharged = 256     // what a node counts for, beyond its bytes
	nameCharged = 16
)

type reader struct {
	external     external
	functions    map[function]message
	calls, nodes int
	allowance    int
	unsupported  []string
}

// Read decodes a model, and keeps no reference to data. External data is read from folder, which may be nil.
func Read(data []byte, folder fs.FS) (_ *Model, err error) {
	defer catch(&err)
	m := message(data)
	r := &reader{external: external{folder: folder}, functions: map[function]message{}, allowance: maxInlined + 4*len(data)}
	for _, f := range m.all(25) {
		r.functions[function{f.text(10), f.text(1), f.text(13)}] = f
	}
	body := m.last(7)
	if body == nil {
		damaged()
	}
	g := r.graph(body, scope{opsets: opsets(m.all(8))})
	if len(g.Captures) > 0 {
		fail("nothing in the model makes %q", g.Captures[0])
	}
	return &Model{Graph: g, Producer: m.text(2), Metadata: m.pairs(14), Unsupported: r.unsupported}, nil
}

func opsets(imports []message) map[string]int {
	versions := map[string]int{}
	for _, m := range imports {
		versions[domain(m.text(1))] = m.int(2)
	}
	return versions
}

func domain(name string) string {
	if name == "ai.onnx" {
		return ""
	}
	return name
}

func (r *reader) graph(m message, in scope) *Graph {
	in = in.deeper()
	g := &Graph{Constants: map[string]*nd.Host{}}
	for _, t := range m.all(5) {
		g.Constants[in.name(t.text(8))] = r.tensor(t)
	}
	for _, sparse := range m.all(15) {
		r.unsupported = append(r.unsupported, "sparse initializers")
		g.Constants[in.name(sparse.last(1).text(8))] = new(nd.Host)
	}
	for _, v := range m.all(11) {
		if info := r.info(v, in); g.Constants[info.Name] == nil {
			g.Inputs = append(g.Inputs, info)
		}
	}
	for _, v := range m.all(12) {
		g.Outputs = append(g.Outputs, r.info(v, in))
	}
	for _, n := range m.all(1) {
		g.Nodes = r.node(g.Nodes, n, in)
	}
	g.link()
	return g
}

// info reads a ValueInfoProto.
func (r *reader) info(m message, in scope) Info {
	info, t := Info{Name: in.name(m.text(1))}, m.last(2)
	if inner := t.last(9); inner != nil {
		info.Optional, t = true, inner.last(1)
	}
	if inner := t.last(4); inner != nil {
		info.Sequence, t = true, inner.last(1)
	}
	tensor := t.last(1)
	if tensor == nil && len(t) > 0 {
		r.unsupported = append(r.unsupported, "maps, sparse tensors and nested sequences")
	}
	if code := tensor.int(1); code != 0 {
		var err error
		info.Type, err = TypeOf(code)
		r.supported(err, info.Name)
	}
	if shape := tensor.last(2); shape != nil {
		info.Shape = []Dim{}
		for _, dim := range shape.all(1) {
			info.Shape = append(info.Shape, Dim{max(final(dim.ints(1), -1), -1), dim.text(2)})
		}
	}
	return info
}

// node appends a node, or the body of the function that it calls.
func (r *reader) node(nodes []*Node, m message, in scope) []*Node {
	if r.nodes++; r.nodes > maxNodes {
		panic(failure{nd.Limit("it has more than %d nodes", maxNodes)})
	}
	n := &Node{Name: m.text(3), Op: m.text(4), Inputs: in.names(m.texts(1)), Outputs: in.names(m.texts(2)), Attrs: Attrs{}}
	if in.prefix != "" {
		r.charge(nodeCharged + nameCharged*(len(n.Inputs)+len(n.Outputs)))
	}
	for _, a := range m.all(5) {
		if value := r.attr(a, in); value != nil {
			n.Attrs[a.text(1)] = value
		}
	}
	if f := r.functions[function{m.text(7), n.Op, m.text(8)}]; f != nil {
		return r.inline(nodes, f, n, in)
	}
	from := domain(m.text(7))
	if from != "" {
		n.Op = from + "." + n.Op
	}
	if n.Opset = in.opsets[from]; n.Opset <= 0 {
		fail("the model imports no opset for %v", n)
	}
	return append(nodes, n)
}

// The kinds of attribute.
const (
	attrFloat = iota + 1
	attrInt
	attrString
	attrTensor
	attrGraph
	attrFloats
	attrInts
	attrStrings
	attrType = 13
)

// attr returns an attribute's value, or nil if it refers to one that the function's caller left out.
func (r *reader) attr(m message, in scope) any {
	if outer := m.text(21); outer != "" {
		return in.attrs[outer]
	}
	switch kind := m.int(20); kind {
	case attrFloat:
		return final(m.floats(2), 0)
	case attrInt:
		return m.int(3)
	case attrString:
		return m.text(4)
	case attrTensor:
		return r.tensor(m.last(5))
	case attrGraph:
		return r.graph(m.last(6), in)
	case attrFloats:
		return m.floats(7)
	case attrInts:
		return m.ints(8)
	case attrStrings:
		return m.texts(9)
	case attrType:
		return "a type" // only Optional has one, and an empty optional needs none
	default:
		r.unsupported = append(r.unsupported, fmt.Sprintf("attribute %s, of kind %d", m.text(1), kind))
		return nil
	}
}

// link puts the nodes in an order in which they can run, and finds what the graph captures.
func (g *Graph) link() {
	makers := map[string]*Node{} // nil for what is given
	define := func(name string, n *Node) {
		if _, twice := makers[name]; twice {
			fail("two values are called %q", name)
		}
		makers[name] = n
	}
	for name := range g.Constants {
		define(name, nil)
	}
	for _, info := range g.Inputs {
		define(info.Name, nil)
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			if name != "" {
				define(name, n)
			}
		}
	}

	sorted, done := make([]*Node, 0, len(g.Nodes)), map[*Node]bool{}
	var read func(name string)
	visit := func(n *Node) {
		if finished, begun := done[n]; begun && !finished {
			fail("%v depends on itself", n)
		} else if !begun {
			done[n] = false
			for _, name := range n.Reads() {
				read(name)
			}
			done[n], sorted = true, append(sorted, n)
		}
	}
	read = func(name string) {
		if n, local := makers[name]; !local {
			g.Captures = append(g.Captures, name)
		} else if n != nil {
			visit(n)
		}
	}
	for _, n := range g.Nodes {
		visit(n)
	}
	for _, info := range g.Outputs {
		read(info.Name)
	}
	slices.Sort(g.Captures)
	g.Nodes, g.Captures = sorted, slices.Compact(g.Captures)
}
