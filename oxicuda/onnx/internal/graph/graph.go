// Package graph reads ONNX files. What it returns is as the file has it, never changes,
// and knows nothing of what operators do.
package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Model is a file's contents, with every call of a local function replaced by its body.
type Model struct {
	Graph    *Graph
	Producer string
	Metadata map[string]string

	Unsupported []string // what the file uses that cannot be represented; the graph is then incomplete
}

// Graph is a list of nodes, each after those whose outputs it reads.
type Graph struct {
	Inputs    []Info // without those that are also constants
	Outputs   []Info
	Constants map[string]*nd.Host
	Nodes     []*Node
	Captures  []string // the values of enclosing graphs that it reads
}

// Kind is what sort of thing a value is.
type Kind uint8

// The kinds.
const (
	Tensor Kind = iota
	Sequence
	Optional
)

// Info is what a file declares about a value.
type Info struct {
	Name     string
	Sequence bool
	Optional bool
	Type     nd.Type // zero if undeclared
	Shape    []Dim   // nil if undeclared
}

// Dim is a declared size. That of a dynamic dimension is negative, and it may have a name.
type Dim struct {
	Size int
	Name string
}

// Node is one use of an operator. An empty name is an operand left out.
type Node struct {
	Name    string
	Op      string // with its domain and a dot in front, unless that is the default
	Opset   int    // the version of that domain
	Inputs  []string
	Outputs []string
	Attrs   Attrs
}

// Graphs returns the attributes that are graphs, in order of name.
func (n *Node) Graphs() (all []*Graph) {
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if g, ok := n.Attrs[name].(*Graph); ok {
			all = append(all, g)
		}
	}
	return all
}

// Reads returns the names of the inputs, and of what the node's graphs capture.
func (n *Node) Reads() []string {
	names := slices.DeleteFunc(slices.Clone(n.Inputs), func(name string) bool { return name == "" })
	for _, g := range n.Graphs() {
		names = append(names, g.Captures...)
	}
	return names
}

func (n *Node) String() string {
	if n.Name == "" && len(n.Outputs) > 0 {
		return fmt.Sprintf("the %s node that makes %q", n.Op, n.Outputs[0])
	}
	return fmt.Sprintf("%s node %q", n.Op, n.Name)
}

// Attrs is a node's attributes. Each is an int, float64 or string, a slice of those, an *nd.Host or a *Graph.
type Attrs map[string]any

var types = [...]struct {
	name string
	nd.Type
}{
	1: {"float", nd.Float32}, {"uint8", nd.Uint8}, {"int8", nd.Int8}, {"uint16", nd.Uint16}, {"int16", nd.Int16},
	{"int32", nd.Int32}, {"int64", nd.Int64}, {"string", 0}, {"bool", nd.Bool}, {"float16", nd.Float16},
	{"double", nd.Float64}, {"uint32", nd.Uint32}, {"uint64", nd.Uint64}, {"complex64", 0}, {"complex128", 0},
	{"bfloat16", nd.BFloat16}, {"float8e4m3fn", nd.E4M3}, {"float8e4m3fnuz", 0}, {"float8e5m2", nd.E5M2},
	{"float8e5m2fnuz", 0}, {"uint4", 0}, {"int4", 0}, {"float4e2m1", 0}, {"float8e8m0", 0}, {"uint2", 0}, {"int2", 0},
}

// TypeOf returns the element type that ONNX gives that number.
func TypeOf(code int) (nd.Type, error) {
	switch {
	case code <= 0:
		return 0, nd.Invalid("%d is not an element type", code)
	case code >= len(types):
		return 0, nd.Unsupported("element type %d is not supported", code)
	case types[code].Type == 0:
		return 0, nd.Unsupported("element type %s is not supported", types[code].name)
	}
	return types[code].Type, nil
}

// CodeOf is the inverse of TypeOf.
func CodeOf(t nd.Type) int {
	for code := range types {
		if types[code].Type == t {
			return code
		}
	}
	return 0
}
