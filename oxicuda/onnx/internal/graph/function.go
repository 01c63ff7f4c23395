package graph

import (
	"fmt"
	"maps"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type function struct{ domain, name, overload string }

// scope is what nodes are read in. A function's body is read anew for each call, in a scope that renames its values.
type scope struct {
	depth     int
	opsets    map[string]int
	prefix    string
	arguments map[string]string
	attrs     Attrs
}

func (s scope) deeper() scope {
	if s.depth++; s.depth > maxDepth {
		panic(failure{nd.Limit("its graphs and functions nest more than %d deep", maxDepth)})
	}
	return s
}

func (s scope) name(name string) string {
	if actual, ok := s.arguments[name]; ok || name == "" {
		return actual
	}
	return s.prefix + name
}

func (s scope) names(names []string) []string {
	for i, name := range names {
		names[i] = s.name(name)
	}
	return names
}

// charge counts what inlining costs, since functions that call each other can stand for more nodes than memory holds.
func (r *reader) charge(bytes int) {
	if r.allowance -= bytes; r.allowance < 0 {
		panic(failure{nd.Limit("its functions expand to too many nodes")})
	}
}

// inline appends the nodes of a function, as it is called.
func (r *reader) inline(nodes []*Node, f message, call *Node, caller scope) []*Node {
	inputs, outputs, body := f.texts(4), f.texts(5), f.all(7)
	if len(call.Inputs) > len(inputs) || len(call.Outputs) > len(outputs) {
		fail("%v has more operands than its function", call)
	}
	r.charge(len(f) + nodeCharged*len(outputs) + nameCharged*(len(caller.opsets)+len(inputs)))
	r.calls++
	in := scope{
		depth: caller.deeper().depth, opsets: maps.Clone(caller.opsets),
		prefix: fmt.Sprintf("%.32s#%d/", call.Op, r.calls), arguments: map[string]string{}, attrs: Attrs{},
	}
	maps.Copy(in.opsets, opsets(f.all(9)))
	for i, name := range inputs {
		if in.arguments[name] = ""; i < len(call.Inputs) {
			in.arguments[name] = call.Inputs[i]
		}
	}
	for _, a := range f.all(11) {
		in.attrs[a.text(1)] = r.attr(a, in)
	}
	maps.Copy(in.attrs, call.Attrs)
	for _, n := range body {
		nodes = r.node(nodes, n, in)
	}
	for i, name := range call.Outputs {
		if name != "" {
			nodes = append(nodes, &Node{Op: "Identity", Opset: 1, Inputs: []string{in.name(outputs[i])}, Outputs: []string{name}})
		}
	}
	return nodes
}
