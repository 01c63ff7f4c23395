package tensor

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
)

// selector names places in an array of some shape, by arrays of indices.
type selector func(shape []int, indices []value) (move.Selection, error)

func byElement(dim int) selector {
	return func(shape []int, indices []value) (move.Selection, error) {
		return move.Elements(shape, indices[0].Array, dim)
	}
}

func bySlice(dim int) selector {
	return func(shape []int, indices []value) (move.Selection, error) {
		return move.Along(shape, indices[0].Array, dim)
	}
}

func byCoordinates(shape []int, indices []value) (move.Selection, error) {
	arrays := make([]nd.Array, len(indices))
	for i, x := range indices {
		arrays[i] = x.Array
	}
	return move.Advanced(shape, arrays...)
}

// coordinates returns the operands from one on, with each mask replaced by the indices at which it is true.
func (c *call) coordinates(from int) (indices []value) {
	shape := c.arg(0).Shape
	for _, x := range c.in[from:] {
		if x.Type != nd.Bool {
			indices = append(indices, x)
			continue
		}
		if rest := shape[min(len(indices), len(shape)):]; x.Rank() == 0 || !slices.Equal(x.Shape, rest[:min(x.Rank(), len(rest))]) {
			refuse("the mask %v does not fit %v from dimension %d on", x.Array, c.in[0].Array, len(indices))
		}
		found := c.adopt(move.Nonzero(c.s, x.Array, nd.Int32))
		for dim := range x.Shape {
			indices = append(indices, found.with(found.Pick(0, dim)))
		}
	}
	return indices
}

func (c *call) gather(x value, by selector, indices []value) value {
	sel := must(by(x.Shape, indices))
	y := c.new(x.Type, sel.Shape...)
	check(move.Gather(c.s, y.Array, x.Array, sel))
	return y
}

func (c *call) scatter(dst, updates value, by selector, indices []value, how move.Combine) value {
	check(move.Scatter(c.s, dst.Array, c.cast(updates, dst.Type).Array, must(by(dst.Shape, indices)), how))
	return dst
}

// gathered is the operation that reads some places of its first operand.
func (c *call) gathered(by selector, indices ...value) value {
	c.record(by.ungather, indices...)
	return c.gather(c.arg(0), by, indices)
}

func (by selector) ungather(b *step) { b.scatter(b.total(0), b.dy, by, b.saved, move.Add) }

// scattered is the operation that copies its first operand, with the second put in some places.
func (c *call) scattered(how move.Combine, by selector, indices ...value) value {
	x, updates := c.arg(0), c.arg(1)
	if category(updates.Type) > category(x.Type) {
		refuse("%v cannot hold the values %v; convert one with To", x.Array, updates.Array)
	}
	c.record(func(b *step) {
		if how == move.Add {
			b.give(0, b.dy)
		} else if b.wants(0) {
			b.scatter(b.copy(b.out(0), b.dy), b.fill(b.new(b.dy.Type), 0), by, b.saved, move.Set)
		}
		if b.wants(1) {
			b.give(1, b.gather(b.dy, by, b.saved))
		}
	}, indices...)
	return c.scatter(c.copy(c.like(x.Type, x.Array), x), updates, by, indices, how)
}

// Index returns a copy of what t[i, :, j] is in PyTorch, where nil stands for the colon. The
// indices broadcast to one shape. Bools are a mask of as many dimensions as they have, and
// make it wait for the stream.
//
// Here and in the other operations that take tensors of indices, a negative one counts from
// the end, and one that is out of range reads zero and writes nothing.
func (t *Tensor) Index(indices ...*Tensor) *Tensor {
	return run("Index", func(c *call) value { return c.gathered(byCoordinates, c.coordinates(1)...) }, append([]*Tensor{t}, indices...)...)
}

// Put returns a copy of t with values, which broadcast, in the places that [Tensor.Index] would
// read. Of those for one place, the last in row-major order stays.
func (t *Tensor) Put(values *Tensor, indices ...*Tensor) *Tensor {
	return t.put("Put", move.Set, values, indices)
}

// PutAdd is [Tensor.Put] that adds all the values to what is there, in a fixed order.
func (t *Tensor) PutAdd(values *Tensor, indices ...*Tensor) *Tensor {
	return t.put("PutAdd", move.Add, values, indices)
}

func (t *Tensor) put(name string, how move.Combine, values *Tensor, indices []*Tensor) *Tensor {
	return run(name, func(c *call) value { return c.scattered(how, byCoordinates, c.coordinates(2)...) }, append([]*Tensor{t, values}, indices...)...)
}

// IndexSelect returns the slices of t at some indices of a dimension, which their own dimensions replace.
func (t *Tensor) IndexSelect(dim int, indices *Tensor) *Tensor {
	return run("IndexSelect", func(c *call) value { return c.gathered(bySlice(dim), c.indices(1)) }, t, indices)
}

// Gather returns an element of t for each index, which gives its place along a dimension.
// The index's own place gives the rest: y[i][j] = t[i][indices[i][j]] for dimension 1.
func (t *Tensor) Gather(dim int, indices *Tensor) *Tensor {
	return run("Gather", func(c *call) value { return c.gathered(byElement(dim), c.indices(1)) }, t, indices)
}

// Scatter is [Tensor.Put] for the places that [Tensor.Gather] would read.
func (t *Tensor) Scatter(dim int, indices, values *Tensor) *Tensor {
	return run("Scatter", func(c *call) value { return c.scattered(move.Set, byElement(dim), c.indices(2)) }, t, values, indices)
}

// ScatterAdd is [Tensor.PutAdd] for the places that [Tensor.Gather] would read.
func (t *Tensor) ScatterAdd(dim int, indices, values *Tensor) *Tensor {
	return run("ScatterAdd", func(c *call) value { return c.scattered(move.Add, byElement(dim), c.indices(2)) }, t, values, indices)
}

// Nonzero waits for the stream, and returns a row of indices for each element that is not zero, in row-major order.
func (t *Tensor) Nonzero() *Tensor {
	return run("Nonzero", func(c *call) value {
		return transposed(c.adopt(move.Nonzero(c.s, c.arg(0).Array, c.indexType())))
	}, t)
}

// OneHot returns bools with a new last dimension of that size, which are true at each of t's indices.
func (t *Tensor) OneHot(classes int) *Tensor {
	return run("OneHot", func(c *call) value {
		x := c.indices(0)
		y := c.new(nd.Bool, append(slices.Clip(x.Shape), classes)...)
		check(move.OneHot(c.s, y.Array, x.Array, x.Rank(), nd.Array{}))
		return y
	}, t)
}

// Sort returns t in order along a dimension, and where along it each element came from. Equal
// elements keep their order, and a NaN is greater than any number.
func (t *Tensor) Sort(dim int, descending bool) (values, indices *Tensor) {
	return t.sort("Sort", dim, descending, func(size int) int { return size })
}

// TopK returns the first k of a descending [Tensor.Sort].
func (t *Tensor) TopK(dim, k int) (values, indices *Tensor) {
	return t.sort("TopK", dim, true, func(size int) int {
		if k < 0 || k > size {
			refuse("there are not %d among %d elements", k, size)
		}
		return k
	})
}

func (t *Tensor) sort(name string, dim int, descending bool, count func(size int) int) (values, indices *Tensor) {
	results := runAll(name, 2, func(c *call) []value {
		x := c.arg(0)
		dim := axis(x, dim)
		shape := resized(x.Shape, dim, count(x.Shape[dim]))
		values, indices := c.new(x.Type, shape...), c.new(c.indexType(), shape...)
		check(move.Sort(c.s, values.Array, indices.Array, x.Array, dim, descending))
		c.record(byElement(dim).ungather, indices)
		return []value{values, indices}
	}, t)
	return results[0], results[1]
}
