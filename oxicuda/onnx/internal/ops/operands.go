package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// kinds is a set of element types.
type kinds uint8

const (
	bools kinds = 1 << iota
	integers
	floats // of 16 bits or more

	numbers = integers | floats
)

// check returns t if it is in the set, and otherwise fails.
func (k kinds) check(t nd.Type) nd.Type {
	found := t == nd.Bool && k&bools != 0 || t.IsInteger() && k&integers != 0 || t.IsFloat() && t.Size() > 1 && k&floats != 0
	if !found {
		op.Unsupported("it does not take elements of type %v; cast them", t)
	}
	return t
}

// setting returns integers that early opsets give as an attribute, and later ones as an input.
func setting(n *op.Node, name string, input int) (values []int, given bool) {
	if v := n.In[input]; v != nil {
		op.Require(!n.Has(name), "%s is both an attribute and an input", name)
		return whole(v), true
	}
	return n.Ints(name), n.Has(name)
}

// whole reads a list of integers.
func whole(v *op.Value) []int {
	op.Require(v.Type.IsInteger() && v.Rank() <= 1, "%v should be a list of integers", v)
	return v.Ints()
}

// variadic returns the inputs of an operator that takes any number, all of one type.
func variadic(n *op.Node) []*op.Value {
	op.Require(!slices.Contains(n.In, nil), "one of its inputs has no name")
	n.SameType()
	return n.In
}

// needs returns a check that a node has those attributes.
func needs(names ...string) func(*op.Node) { return func(n *op.Node) { n.Needs(names...) } }

// checking makes a check of a function that reads attributes.
func checking[T any](read func(*op.Node) T) func(*op.Node) { return func(n *op.Node) { read(n) } }

// along returns a vector as dimension dim of that many, so that it broadcasts along the others.
func along(n *op.Node, v *op.Value, dim, rank int) *op.Value {
	return n.Reshaped(v, op.With(slices.Repeat([]int{1}, rank), dim, v.Len())...)
}

// integer returns a constant of no dimensions, exactly.
func integer(t nd.Type, x int64) *op.Value {
	h := nd.NewHost(t)
	h.SetInt(0, x)
	return op.Constant(&h)
}
