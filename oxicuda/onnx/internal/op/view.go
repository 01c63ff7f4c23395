package op

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Layout is where a value's elements lie in the memory of its root.
type Layout struct {
	Root    *Value // an input, a constant, or what a kernel writes
	Offset  int    // in elements
	Shape   []int
	Strides []int
}

// Array returns the layout without any memory, for asking about its strides.
func (l Layout) Array() nd.Array {
	return nd.Array{Type: l.Root.Type, Shape: l.Shape, Strides: l.Strides}
}

// Layout returns where v will lie, as the program stands. A view that no strides can express
// is a root itself, into which its input is copied. Inputs and the file's constants are row-major.
func (v *Value) Layout() Layout { return Layouts{}.Of(v) }

// Layouts remembers layouts, for as long as the program does not change.
type Layouts map[*Value]Layout

// Of is [Value.Layout].
func (known Layouts) Of(v *Value) Layout {
	l, ok := known[v]
	if !ok && v.Node != nil && v.Node.View != nil {
		l, ok = v.Node.View(known.Of(v.Node.In[0]))
	}
	if !ok {
		l = packed(v, known.order(v))
	}
	known[v] = l
	return l
}

func (known Layouts) order(v *Value) []int {
	if v.Node == nil || v.Node.View != nil {
		return nd.RowMajor(v.Rank())
	}
	if v.Order != nil {
		return v.Order
	}
	var leader *Value
	for _, in := range v.Node.In {
		if v.Node.Follows && in != nil && in.Rank() == v.Rank() && (leader == nil || in.Len() > leader.Len()) {
			leader = in
		}
	}
	if leader == nil {
		return nd.RowMajor(v.Rank())
	}
	return known.Of(leader).Array().Order()
}

func packed(v *Value, order []int) Layout {
	strides, n := make([]int, v.Rank()), 1
	for _, dim := range slices.Backward(order) {
		strides[dim] = n
		n *= max(v.Shape[dim], 1)
	}
	return Layout{v, 0, v.Shape, strides}
}

// With returns a copy of a shape that has another size along one dimension.
func With(shape []int, dim, size int) []int {
	shape = slices.Clone(shape)
	shape[dim] = size
	return shape
}

// view makes the one output a view of the first input, and drops the others.
func (n *Node) view(shape []int, strides func(from Layout) (offset int, strides []int, ok bool)) {
	n.In = n.In[:1]
	v := n.Output(0, n.In[0].Type, shape...)
	n.View = func(from Layout) (Layout, bool) {
		offset, strides, ok := strides(from)
		return Layout{from.Root, from.Offset + offset, v.Shape, strides}, ok
	}
}

// Reshape makes the output the first input's elements in another shape, in which one size may be -1.
func (n *Node) Reshape(shape ...int) {
	shape = Must(nd.Infer(shape, n.In[0].Len()))
	n.view(shape, func(from Layout) (int, []int, bool) {
		a, ok := from.Array().Reshape(shape...)
		return 0, a.Strides, ok
	})
}

// Permute makes the output's dimension i the first input's dimension order[i]. It leaves the order in Info.
func (n *Node) Permute(order ...int) {
	x := n.In[0]
	Require(len(order) == x.Rank(), "%v is not an order of the dimensions of %v", order, x)
	order = Must(nd.Axes(order, x.Rank()))
	n.Info = order
	n.view(packed(x, order).Array().Permute(order...).Shape, func(from Layout) (int, []int, bool) {
		return 0, from.Array().Permute(order...).Strides, true
	})
}

// Expand makes the output the first input, broadcast together with a shape.
func (n *Node) Expand(shape ...int) {
	shape = Must(nd.Broadcast(n.In[0].Shape, shape))
	n.view(shape, func(from Layout) (int, []int, bool) {
		strides := make([]int, len(shape))
		for dim, size := range from.Shape {
			if size > 1 {
				strides[len(shape)-len(from.Shape)+dim] = from.Strides[dim]
			}
		}
		return 0, strides, true
	})
}

// Range is Count indices along a dimension, from Start, a positive Step apart.
type Range struct{ Dim, Start, Count, Step int }

// Slice makes the output part of the first input, along different dimensions. It leaves the ranges in Info.
func (n *Node) Slice(ranges ...Range) {
	shape := slices.Clone(n.In[0].Shape)
	for _, r := range ranges {
		Require(r.Count == 0 || r.Step > 0 && 0 <= r.Start && r.Start < shape[r.Dim] && r.Count-1 <= (shape[r.Dim]-1-r.Start)/r.Step,
			"%d indices from %d in steps of %d do not fit dimension %d of %v", r.Count, r.Start, r.Step, r.Dim, n.In[0])
		shape[r.Dim] = r.Count
	}
	n.Info = ranges
	n.view(shape, func(from Layout) (int, []int, bool) {
		offset, strides := 0, slices.Clone(from.Strides)
		for _, r := range ranges {
			offset += r.Start * strides[r.Dim]
			if r.Count > 1 {
				strides[r.Dim] *= r.Step
			}
		}
		return offset, strides, true
	})
}

// Reshaped emits a Reshape node, if the shape is new.
func (p *Program) Reshaped(v *Value, shape ...int) *Value {
	if slices.Equal(v.Shape, shape) {
		return v
	}
	return p.Define("Reshape", func(n *Node) { n.Reshape(shape...) }, v).Out[0]
}

// Single returns a value of one element without its dimensions. It passes an operand that is left out.
func (p *Program) Single(v *Value) *Value {
	if v == nil {
		return nil
	}
	Require(v.Len() == 1, "%v should be one number", v)
	return p.Reshaped(v)
}

// Permuted emits a Transpose node.
func (p *Program) Permuted(v *Value, order ...int) *Value {
	return p.Define("Transpose", func(n *Node) { n.Permute(order...) }, v).Out[0]
}

// Expanded emits an Expand node.
func (p *Program) Expanded(v *Value, shape ...int) *Value {
	return p.Define("Expand", func(n *Node) { n.Expand(shape...) }, v).Out[0]
}

// Sliced emits a Slice node.
func (p *Program) Sliced(v *Value, ranges ...Range) *Value {
	return p.Define("Slice", func(n *Node) { n.Slice(ranges...) }, v).Out[0]
}
