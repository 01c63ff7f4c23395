// Package move rearranges the elements of arrays: by indices, by padding and joining, and by sorting.
//
//	rows, err := move.Along(table.Shape, ids, 0)
//	err = move.Gather(s, out, table, rows)             // out has rows.Shape
//	err = move.Scatter(s, grad, dOut, rows, move.Add)  // its gradient
//
// Whatever only moves elements keeps their bits, and works for every type on every device.
// Indices have any integer type, and a negative one counts from the end. One that is out of
// range gathers zero and scatters nothing. An output never overlaps an input.
package move

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// MaxIndices is the most index arrays in a selection.
const MaxIndices = 6

// Selection is an array of places in another array. Making one reads only the types,
// shapes and strides of its indices, so it also serves to infer a shape.
type Selection struct {
	Shape []int // of what is selected

	from    []int
	follows []int // for each dimension of Shape, that of from which goes up with it, or -1
	indices []index
}

// index is where a selection is along one dimension of its source.
type index struct {
	nd.Array     // its dimensions are those of the selection from first on, and may broadcast
	first, along int
}

// Along selects whole slices along an axis, which the dimensions of indices replace. It is
// ONNX's Gather, and PyTorch's index_select.
func Along(shape []int, indices nd.Array, axis int) (Selection, error) {
	axis, err := nd.Axis(axis, len(shape))
	if err != nil {
		return Selection{}, err
	} else if indices.Absent() {
		return Selection{}, nd.Invalid("a selection needs indices")
	}
	return Advanced(shape, append(make([]nd.Array, axis), indices)...)
}

// Elements selects one element for each index, whose own place gives the other coordinates.
// It is ONNX's GatherElements and ScatterElements, and PyTorch's gather and scatter.
func Elements(shape []int, indices nd.Array, axis int) (Selection, error) {
	axis, err := nd.Axis(axis, len(shape))
	if err != nil {
		return Selection{}, err
	}
	fits := indices.Rank() == len(shape)
	for dim, size := range indices.Shape {
		fits = fits && (dim == axis || size <= shape[dim])
	}
	if !fits {
		return Selection{}, nd.Invalid("the indices %v must have the rank of %v, and be no larger but along dimension %d", indices, shape, axis)
	}
	sel := Selection{slices.Clone(indices.Shape), shape, nd.RowMajor(len(shape)), []index{{indices, 0, axis}}}
	sel.follows[axis] = -1
	return sel.checked()
}

// Tuples selects by the coordinates that lie along the last dimension of indices, after
// some batch dimensions that both share. It is ONNX's GatherND and ScatterND.
func Tuples(shape []int, indices nd.Array, batch int) (Selection, error) {
	last := indices.Rank() - 1
	if batch < 0 || batch > last || batch+indices.Shape[last] > len(shape) || !slices.Equal(shape[:batch], indices.Shape[:batch]) {
		return Selection{}, nd.Invalid("the indices %v are not coordinates in %v after %d shared dimensions", indices, shape, batch)
	}
	sel := Selection{from: shape}
	sel.follow(0, batch)
	sel.insert(indices.Shape[batch:last])
	sel.follow(batch+indices.Shape[last], len(shape))
	for i := range indices.Shape[last] {
		coordinate := nd.Array{Type: indices.Type, Shape: indices.Shape[:last], Strides: make([]int, last)}
		if indices.Data.Len() > 0 {
			coordinate = indices.Pick(last, i)
		}
		sel.indices = append(sel.indices, index{coordinate, 0, batch + i})
	}
	return sel.checked()
}

// Advanced selects as x[i, :, j] does in NumPy and PyTorch. An absent array takes its whole
// dimension, as do those that are not given. The others broadcast to one shape, which
// takes their place if they are neighbours, and otherwise comes first.
func Advanced(shape []int, indices ...nd.Array) (Selection, error) {
	if len(indices) > len(shape) {
		return Selection{}, nd.Invalid("there are %d indices for the shape %v", len(indices), shape)
	}
	var shapes [][]int
	var dims []int
	for dim, a := range indices {
		if !a.Absent() {
			shapes, dims = append(shapes, a.Shape), append(dims, dim)
		}
	}
	common, err := nd.Broadcast(shapes...)
	if err != nil {
		return Selection{}, err
	}
	sel, at := Selection{from: shape}, 0
	if len(dims) > 0 && dims[len(dims)-1]-dims[0] == len(dims)-1 {
		at = dims[0]
	}
	sel.follow(0, at)
	sel.insert(common)
	for dim := at; dim < len(shape); dim++ {
		if slices.Contains(dims, dim) {
			sel.indices = append(sel.indices, index{indices[dim], at + len(common) - indices[dim].Rank(), dim})
		} else {
			sel.follow(dim, dim+1)
		}
	}
	return sel.checked()
}

// follow adds whole dimensions of the source.
func (sel *Selection) follow(from, to int) {
	for dim := from; dim < to; dim++ {
		sel.Shape, sel.follows = append(sel.Shape, sel.from[dim]), append(sel.follows, dim)
	}
}

// insert adds dimensions along which only indices vary.
func (sel *Selection) insert(shape []int) {
	for _, size := range shape {
		sel.Shape, sel.follows = append(sel.Shape, size), append(sel.follows, -1)
	}
}

func (sel Selection) checked() (Selection, error) {
	if len(sel.indices) > MaxIndices {
		return Selection{}, nd.Limit("a selection has indices for %d dimensions, and the most is %d; take them in turn", len(sel.indices), MaxIndices)
	}
	for _, i := range sel.indices {
		if !i.Type.IsInteger() {
			return Selection{}, nd.Invalid("indices are integers, and not %v; cast them", i.Type)
		}
	}
	return sel, nd.CheckShape(sel.Shape)
}
