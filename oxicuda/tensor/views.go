package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// End stands for the end of a dimension in [Tensor.Slice].
const End = math.MaxInt

// reshaped is an operation that gives the same elements, in row-major order, a new shape.
func (t *Tensor) reshaped(name string, shape func(x value) []int) *Tensor {
	return run(name, func(c *call) value {
		x := c.arg(0)
		c.record(reshapeBack)
		return c.reshape(x, must(nd.Infer(shape(x), x.Len()))...)
	}, t)
}

func reshapeBack(b *step) { b.give(0, b.reshape(b.dy, b.operand(0).Shape...)) }

// Reshape returns t's elements, in row-major order, in a new shape. One size may be -1,
// for whatever fits. It is a view if t's strides allow, and otherwise a copy.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	return t.reshaped("Reshape", func(value) []int { return shape })
}

// Flatten is [Tensor.Reshape] that joins the dimensions from first to last, both included.
func (t *Tensor) Flatten(first, last int) *Tensor {
	return t.reshaped("Flatten", func(x value) []int {
		rank := max(x.Rank(), 1)
		i, j := must(nd.Axis(first, rank)), min(must(nd.Axis(last, rank))+1, x.Rank())
		if i >= j && x.Rank() > 0 {
			refuse("dimension %d comes after %d", first, last)
		}
		return slices.Concat(x.Shape[:i], []int{nd.Count(x.Shape[i:j])}, x.Shape[j:])
	})
}

// Unflatten is [Tensor.Reshape] that splits one dimension into those sizes, one of which may be -1.
func (t *Tensor) Unflatten(dim int, sizes ...int) *Tensor {
	return t.reshaped("Unflatten", func(x value) []int {
		i := axis(x, dim)
		return slices.Concat(x.Shape[:i], must(nd.Infer(sizes, x.Shape[i])), x.Shape[i+1:])
	})
}

// Squeeze returns the view without those of the dimensions given whose size is one. None means all.
func (t *Tensor) Squeeze(dims ...int) *Tensor {
	return t.reshaped("Squeeze", func(x value) (shape []int) {
		named := must(nd.Axes(dims, x.Rank()))
		for i, size := range x.Shape {
			if size != 1 || len(named) > 0 && !slices.Contains(named, i) {
				shape = append(shape, size)
			}
		}
		return shape
	})
}

// Unsqueeze returns the view that has a new dimension of size one, at that place in the result.
func (t *Tensor) Unsqueeze(dim int) *Tensor {
	return t.reshaped("Unsqueeze", func(x value) []int {
		return slices.Insert(slices.Clone(x.Shape), must(nd.Axis(dim, x.Rank()+1)), 1)
	})
}

// permuted is an operation that puts the dimensions in a new order.
func (t *Tensor) permuted(name string, orderOf func(x value) []int) *Tensor {
	return run(name, func(c *call) value {
		x := c.arg(0)
		order := orderOf(x)
		c.record(func(b *step) {
			inverse := make([]int, len(order))
			for to, from := range order {
				inverse[from] = to
			}
			b.give(0, b.dy.with(b.dy.Permute(inverse...)))
		})
		return x.with(x.Permute(order...))
	}, t)
}

// Permute returns the view whose dimension i is t's dimension order[i].
func (t *Tensor) Permute(order ...int) *Tensor {
	return t.permuted("Permute", func(x value) []int {
		if len(order) != x.Rank() {
			refuse("%v does not name each dimension of %v", slices.Clone(order), x.Array)
		}
		return must(nd.Axes(order, x.Rank()))
	})
}

// Transpose returns the view with two dimensions exchanged.
func (t *Tensor) Transpose(i, j int) *Tensor {
	return t.permuted("Transpose", func(x value) []int {
		order, i, j := nd.RowMajor(x.Rank()), axis(x, i), axis(x, j)
		order[i], order[j] = j, i
		return order
	})
}

// T returns the view with the last two dimensions exchanged.
func (t *Tensor) T() *Tensor { return t.Transpose(-2, -1) }

// Expand returns the view that repeats t to fill a shape, as broadcasting does. A size of -1 keeps t's own.
func (t *Tensor) Expand(shape ...int) *Tensor {
	return run("Expand", func(c *call) value {
		x, full := c.arg(0), slices.Clone(shape)
		for i, size := range full {
			if own := i + x.Rank() - len(full); size == -1 && own >= 0 {
				full[i] = x.Shape[own]
			}
		}
		c.record(passOn)
		return x.with(must(x.Expand(full...)))
	}, t)
}

// part is an operation that views some of its operand's elements, each once.
func (c *call) part(view func(nd.Array) nd.Array) value {
	c.record(func(b *step) {
		total := b.total(0)
		dst := total.with(view(total.Array))
		b.set(dst, added, nil, dst, b.dy)
	})
	return c.in[0].with(view(c.in[0].Array))
}

// Slice returns the view of the indices from start up to end along a dimension. As in
// Python, negative ones count from the end, and those out of range stop at it.
func (t *Tensor) Slice(dim, start, end int) *Tensor { return t.slice("Slice", dim, start, end, 1) }

// SliceStep is [Tensor.Slice] of every step-th index. The step is positive.
func (t *Tensor) SliceStep(dim, start, end, step int) *Tensor {
	return t.slice("SliceStep", dim, start, end, step)
}

func (t *Tensor) slice(name string, dim, start, end, step int) *Tensor {
	return run(name, func(c *call) value {
		dim := axis(c.arg(0), dim)
		if step < 1 {
			refuse("the step is %d, and must be positive; Flip reverses", step)
		}
		size := c.in[0].Shape[dim]
		within := func(i int) int {
			if i < 0 {
				return max(i+size, 0)
			}
			return min(i, size)
		}
		i, j := within(start), within(end)
		return c.part(func(a nd.Array) nd.Array { return a.Slice(dim, i, max(i, j), step) })
	}, t)
}

// Select returns the view at one index of a dimension, without that dimension. A negative index counts from the end.
func (t *Tensor) Select(dim, index int) *Tensor {
	return run("Select", func(c *call) value {
		dim := axis(c.arg(0), dim)
		i := position(c.in[0], dim, index)
		return c.part(func(a nd.Array) nd.Array { return a.Pick(dim, i) })
	}, t)
}

// At returns the view at those indices of the first dimensions, as t[i, j] does in Python.
func (t *Tensor) At(indices ...int) *Tensor {
	return run("At", func(c *call) value {
		x, at := c.arg(0), make([]int, len(indices))
		for dim, index := range indices {
			at[dim] = position(x, axis(x, dim), index)
		}
		return c.part(func(a nd.Array) nd.Array {
			for _, i := range at {
				a = a.Pick(0, i)
			}
			return a
		})
	}, t)
}

func position(x value, dim, index int) int {
	size := x.Shape[dim]
	if index < -size || index >= size {
		refuse("there is no index %d in dimension %d of %v", index, dim, x.Array)
	}
	return (index + size) % size
}

// Diagonal returns the view of a diagonal of the last two dimensions, in place of them. A
// positive offset is above the main one.
func (t *Tensor) Diagonal(offset int) *Tensor {
	return run("Diagonal", func(c *call) value {
		x := c.arg(0)
		row, col := axis(x, -2), axis(x, -1)
		offset := min(max(offset, -x.Shape[row]), x.Shape[col])
		i, j := max(-offset, 0), max(offset, 0)
		n := min(x.Shape[row]-i, x.Shape[col]-j)
		return c.part(func(a nd.Array) nd.Array {
			a = a.Slice(row, i, i+n, 1).Slice(col, j, j+n, 1)
			a.Strides[row] += a.Strides[col]
			a.Shape, a.Strides = a.Shape[:col], a.Strides[:col]
			return a
		})
	}, t)
}
