package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Slice", MinIn: 1, MaxIn: 5, Attrs: "starts ends axes", Plan: slice},
		op.Spec{Name: "Split", Since: 2, MinIn: 1, MaxIn: 2, Attrs: "axis split num_outputs", Plan: split},
		op.Spec{Name: "Concat", Since: 4, MinIn: 1, MaxIn: op.Many, Attrs: "axis", Check: needs("axis"), Plan: concat},
	)
}

func slice(n *op.Node) {
	x := n.In[0]
	starts, given := setting(n, "starts", 1)
	op.Require(given, "its starts are missing")
	ends, _ := setting(n, "ends", 2)
	axes, given := setting(n, "axes", 3)
	if !given {
		axes = nd.RowMajor(len(starts))
	}
	strides, given := setting(n, "steps", 4)
	if !given {
		strides = slices.Repeat([]int{1}, len(starts))
	}
	op.Require(len(ends) == len(starts) && len(axes) == len(starts) && len(strides) == len(starts),
		"the starts %v, ends %v, axes %v and steps %v differ in length", starts, ends, axes, strides)
	var ranges []op.Range
	var backwards []int
	for i, dim := range op.Must(nd.Axes(axes, x.Rank())) {
		r := span(dim, x.Shape[dim], starts[i], ends[i], strides[i])
		if ranges = append(ranges, r); strides[i] < 0 && r.Count > 1 {
			backwards = append(backwards, dim)
		}
	}
	if backwards == nil {
		n.Slice(ranges...)
		return
	}
	n.Set(0, n.Define("Flip", func(n *op.Node) { flip(n, backwards) }, n.Sliced(x, ranges...)).Out[0])
}

// span returns the indices that a slice takes, in rising order.
func span(dim, size, start, end, step int) op.Range {
	op.Require(step != 0, "a step is zero")
	bound := func(i, lo, hi int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, lo), hi)
	}
	if step > 0 {
		start, end = bound(start, 0, size), bound(end, 0, size)
	} else {
		start, end = bound(start, 0, size-1), bound(end, -1, size-1)
	}
	switch count := int(steps(int64(start), int64(end), int64(step))); {
	case count == 0:
		return op.Range{Dim: dim, Step: 1}
	case count == 1:
		return op.Range{Dim: dim, Start: start, Count: 1, Step: 1}
	case step < 0:
		return op.Range{Dim: dim, Start: start + (count-1)*step, Count: count, Step: -step}
	default:
		return op.Range{Dim: dim, Start: start, Count: count, Step: step}
	}
}

func flip(n *op.Node, axes []int) {
	x := n.In[0]
	n.Output(0, x.Type, x.Shape...)
	n.Info, n.Follows = axes, true
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return move.Flip(s, out[0], in[0], axes...) }
	n.Fold = func(out, in []nd.Host) {
		for i := range x.Len() {
			from := i
			for _, dim := range axes {
				size, stride := x.Shape[dim], nd.Count(x.Shape[dim+1:])
				from += (size - 1 - 2*(i/stride%size)) * stride
			}
			copyElements(out[0], i, in[0], from, 1)
		}
	}
}

func split(n *op.Node) {
	x, parts := n.In[0], len(n.Out)
	axis := x.Axis(n.Int("axis", 0))
	op.Require(parts > 0 && n.Int("num_outputs", parts) == parts, "it has %d outputs, and num_outputs is %d", parts, n.Int("num_outputs", 0))
	sizes, _ := setting(n, "split", 1)
	if len(sizes) == 0 {
		left := x.Shape[axis]
		op.Require(left%parts == 0 || n.Has("num_outputs"), "dimension %d of %v is not %d equal parts", axis, x, parts)
		for most := (left + parts - 1) / parts; len(sizes) < parts; left = max(left-most, 0) {
			sizes = append(sizes, min(most, left))
		}
	}
	op.Require(len(sizes) == parts, "it has %d outputs for the sizes %v", parts, sizes)
	for i, v := range pieces(n, x, axis, sizes) {
		n.Set(i, v)
	}
}

// pieces emits the views that have those sizes along an axis.
func pieces(n *op.Node, x *op.Value, axis int, sizes []int) (all []*op.Value) {
	start := 0
	for _, size := range sizes {
		op.Require(0 <= size && size <= x.Shape[axis]-start, "the sizes %v do not fit dimension %d of %v", sizes, axis, x)
		all = append(all, n.Sliced(x, span(axis, x.Shape[axis], start, start+size, 1)))
		start += size
	}
	op.Require(start == x.Shape[axis], "the sizes %v do not add up to dimension %d of %v", sizes, axis, x)
	return all
}

// concat leaves its dimension in Info.
func concat(n *op.Node) {
	first := variadic(n)[0]
	// PyTorch lets an empty vector join anything, and exports that.
	n.In = slices.DeleteFunc(n.In, func(v *op.Value) bool { return v.Rank() == 1 && v.Len() == 0 })
	if len(n.In) > 0 {
		first = n.In[0]
	}
	axis, length := first.Axis(n.Int("axis", 0)), 0
	for _, v := range n.In {
		op.Require(v.Rank() == first.Rank() && slices.Equal(op.With(v.Shape, axis, 0), op.With(first.Shape, axis, 0)),
			"%v and %v must differ only along dimension %d", first, v, axis)
		length += v.Shape[axis]
		op.Require(length >= 0, "its inputs are too long together")
	}
	switch n.In = slices.DeleteFunc(n.In, func(v *op.Value) bool { return v.Shape[axis] == 0 }); len(n.In) {
	case 0:
		n.Set(0, first)
		return
	case 1:
		n.Set(0, n.In[0])
		return
	}
	n.Output(0, first.Type, op.With(first.Shape, axis, length)...)
	n.Info, n.Follows = axis, true
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return move.Concat(s, out[0], axis, in...) }
	n.Fold = func(out, in []nd.Host) {
		for row, at := 0, 0; at < out[0].Len(); row++ {
			for _, part := range in {
				count := nd.Count(part.Shape[axis:])
				copyElements(out[0], at, part, row*count, count)
				at += count
			}
		}
	}
}
