// Package op is what operators and passes are written with.
//
// A model is planned for each set of input shapes. The planner gives each node in turn to its
// operator's Plan, which sees the types and shapes of the inputs, and says in one of these ways
// what the node is:
//
//   - an expression of its inputs' elements: [Node.Map]
//   - a view of its first input: [Node.Reshape], [Node.Permute], [Node.Expand], [Node.Slice]
//   - values that exist, or that other nodes make: [Node.Set], with [Program.Emit] and the like
//   - kernels: [Node.Output] and Node.Run
//   - kernels whose results' shapes depend on the data: Node.Dynamic
//
// The nodes make a [Program], which passes rewrite before memory is planned. Nodes that depend
// on no input of the model run once, when the plan is made.
//
// Planning has no error results. [Fail] and its like unwind to the planner, which names the node.
package op

import (
	"maps"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// LatestOpset is the newest version of the default domain that the operators follow.
const LatestOpset = 27

// Many as Spec.MaxIn lets an operator have any number of inputs.
const Many = -1

// Spec describes an operator, in all its versions.
type Spec struct {
	Name  string // such as "Add", or "com.microsoft.Gelu"
	Since int    // the first opset that Plan is right for, if older ones differ in more than their attributes' names
	MinIn int    // the inputs that must be there
	MaxIn int    // zero means MinIn. Node.In is filled up to this length with nil
	Attrs string // the attributes that it knows, between spaces. A model with any other is refused when loaded
	Note  string // its limits, for the manual's table

	Containers bool // its inputs may be sequences and optionals

	// Check, if there is one, refuses attributes' values when the model is loaded. It sees no inputs.
	Check func(n *Node)
	Plan  func(n *Node)
}

var specs = map[string]*Spec{}

// Register adds operators. It is for init functions.
func Register(all ...Spec) {
	for _, spec := range all {
		if specs[spec.Name] != nil {
			panic("operator " + spec.Name + " is registered twice")
		}
		if spec.MaxIn == 0 {
			spec.MaxIn = spec.MinIn
		}
		specs[spec.Name] = &spec
	}
}

// All returns the operators in order of name.
func All() []*Spec {
	return slices.SortedFunc(maps.Values(specs), func(a, b *Spec) int { return strings.Compare(a.Name, b.Name) })
}

// Check refuses a node that cannot run whatever its inputs are.
func Check(n *graph.Node) error {
	spec := specs[n.Op]
	switch {
	case spec == nil:
		return nd.Unsupported("%s", n.Op)
	case n.Opset < spec.Since:
		return nd.Unsupported("%s before opset %d", n.Op, spec.Since)
	case len(n.Inputs) < spec.MinIn || slices.Contains(n.Inputs[:spec.MinIn], ""):
		return nd.Invalid("%v lacks an input; it needs %d", n, spec.MinIn)
	case spec.MaxIn != Many && len(n.Inputs) > spec.MaxIn:
		return nd.Unsupported("%s with %d inputs", n.Op, len(n.Inputs))
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if !slices.Contains(strings.Fields(spec.Attrs), name) {
			return nd.Unsupported("%s with attribute %s", n.Op, name)
		}
	}
	if spec.Check == nil {
		return nil
	}
	return Try(n.Op, func() { spec.Check(nodeOf(nil, n)) })
}
