package op

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Attrs is a node's attributes. Node's methods read them, with a default for one that is absent.
type Attrs = graph.Attrs

func attr[T any](n *Node, name string, otherwise T) T {
	found, ok := n.Attrs[name]
	if !ok {
		return otherwise
	}
	x, ok := found.(T)
	Require(ok, "attribute %s is %T, and should be %T", name, found, x)
	return x
}

// Has reports whether the node has that attribute.
func (n *Node) Has(name string) bool { return n.Attrs[name] != nil }

// Needs fails unless the node has those attributes.
func (n *Node) Needs(names ...string) {
	for _, name := range names {
		Require(n.Has(name), "attribute %s is missing", name)
	}
}

// Int returns an integer attribute.
func (n *Node) Int(name string, otherwise int) int { return attr(n, name, otherwise) }

// Bool returns whether an integer attribute is other than zero.
func (n *Node) Bool(name string, otherwise bool) bool {
	return n.Int(name, 0) != 0 || otherwise && !n.Has(name)
}

// Float returns a float attribute.
func (n *Node) Float(name string, otherwise float64) float64 { return attr(n, name, otherwise) }

// Text returns a string attribute.
func (n *Node) Text(name, otherwise string) string { return attr(n, name, otherwise) }

// Choice returns a string attribute that must be one of those supported, of which the first is the default.
func (n *Node) Choice(name string, supported ...string) string {
	text := n.Text(name, supported[0])
	if !slices.Contains(supported, text) {
		Unsupported("%s %q is not supported", name, text)
	}
	return text
}

// Ints returns a copy of a list of integers.
func (n *Node) Ints(name string, otherwise ...int) []int {
	return slices.Clone(attr(n, name, otherwise))
}

// Floats returns a copy of a list of floats.
func (n *Node) Floats(name string, otherwise ...float64) []float64 {
	return slices.Clone(attr(n, name, otherwise))
}

// Texts returns a copy of a list of strings.
func (n *Node) Texts(name string, otherwise ...string) []string {
	return slices.Clone(attr(n, name, otherwise))
}

// Type returns an attribute that is the number of an element type.
func (n *Node) Type(name string, otherwise nd.Type) nd.Type {
	if code := n.Int(name, 0); code != 0 {
		return Must(graph.TypeOf(code))
	}
	return otherwise
}

// Precision fails if an attribute asks for more precision than elements of type t are computed in, which is float32 at least.
func (n *Node) Precision(name string, t nd.Type) {
	if n.Type(name, t) == nd.Float64 && t.IsFloat() && t != nd.Float64 {
		Unsupported("a %s of float64 is not supported for %v; cast the inputs", name, t)
	}
}

// Tensor returns a tensor attribute, or nil.
func (n *Node) Tensor(name string) *nd.Host { return attr[*nd.Host](n, name, nil) }

// Graph returns a graph attribute, which must be there.
func (n *Node) Graph(name string) *graph.Graph {
	n.Needs(name)
	return attr[*graph.Graph](n, name, nil)
}
