package op

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Node is one step of a plan. Its functions are called from many goroutines, and keep no state.
type Node struct {
	*Program // to emit other nodes with

	Op     string
	Opset  int
	Attrs  Attrs
	Source *graph.Node // the file's node that it came from, or nil if a pass made it

	In  []*Value // Plan may change the list, to drop or replace inputs
	Out []*Value // as long as the file's list. Plan sets at least those that Wants reports

	// Info is what Plan worked out, for passes to read: a convolution's configuration, say. Plans share
	// the results of constant nodes that agree in Op, Attrs, Info as %v prints it, Expr, Source, inputs
	// and shapes, so for a node that a pass makes those must settle what it computes.
	Info any

	// Run enqueues the work, and never waits. The arrays match In and Out, have any strides, and are absent for nil.
	// No output overlaps an input. It is not called if every output is empty, nor when a recording is replayed.
	Run func(s *driver.Stream, out, in []nd.Array) error

	// Dynamic stands in for Output and Run where only the data gives the shapes. It may wait, and returns
	// a new array for each of Out, which the caller frees. Only the file's own node can have it.
	Dynamic func(s *driver.Stream, in []nd.Array) ([]nd.Array, error)

	// Fold, beside any of the other ways, does shape arithmetic on the host: it fills out, which has
	// been allocated. It is called if all inputs are constants there, and they and the outputs are small.
	// An input that is nil is the zero Host. Views fold without it.
	Fold func(out, in []nd.Host)

	Expr Formula                          // set by Map
	View func(from Layout) (Layout, bool) // set by the views; false means that the input must be packed first

	Follows bool // outputs without an Order nest as the largest input of their rank does. Map sets it
	Varies  bool // it is random: never a constant, and Run is called in every run

	wanted []bool
	depth  int // of the longest chain of nodes that ends here
}

// Formula makes an element from those of a node's inputs. The result is cast to the output's type.
type Formula func(in []each.Expr) each.Expr

// Wants reports whether the model names output i.
func (n *Node) Wants(i int) bool { return i < len(n.wanted) && n.wanted[i] }

// Set makes output i a value that exists already.
func (n *Node) Set(i int, v *Value) {
	for len(n.Out) <= i {
		n.Out = append(n.Out, nil)
	}
	n.Out[i] = v
}

// Output declares output i, for Run to write.
func (n *Node) Output(i int, t nd.Type, shape ...int) *Value {
	Fail(nd.CheckShape(shape))
	v := &Value{Type: t, Shape: slices.Clone(shape), Node: n, program: n.Program}
	n.Set(i, v)
	return v
}

// Map makes the one output a formula of the inputs, broadcast together. Passes fuse such nodes.
func (n *Node) Map(t nd.Type, f Formula) {
	var shapes [][]int
	for _, v := range n.In {
		if v != nil {
			shapes = append(shapes, v.Shape)
		}
	}
	n.MapTo(t, Must(nd.Broadcast(shapes...)), f)
}

// MapTo is Map for an output of that shape, to which the inputs broadcast.
func (n *Node) MapTo(t nd.Type, shape []int, f Formula) {
	n.Output(0, t, shape...)
	n.Expr, n.Follows = f, true
	e := n.Expression()
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return each.Run(s, out[0], e, in...) }
}

// Expression returns n.Expr of each.In(0), each.In(1) and so on.
func (n *Node) Expression() each.Expr {
	in := make([]each.Expr, len(n.In))
	for i := range in {
		in[i] = each.In(i)
	}
	return n.Expr(in)
}

// SameType fails unless the inputs at those places, or all if none is named, have one type, which it returns.
func (n *Node) SameType(places ...int) nd.Type {
	var t nd.Type
	for i, v := range n.In {
		if v != nil && (len(places) == 0 || slices.Contains(places, i)) {
			Require(t == 0 || t == v.Type, "its inputs are %v and %v, which must be one type; cast one", t, v.Type)
			t = v.Type
		}
	}
	return t
}
