package tensor

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Split returns views of consecutive parts of a dimension, with those sizes, which add up to its own.
func (t *Tensor) Split(dim int, sizes ...int) []*Tensor {
	return runAll("Split", max(len(sizes), 1), func(c *call) []value {
		return c.split(axis(c.arg(0), dim), slices.Clone(sizes))
	}, t)
}

// Chunk is [Tensor.Split] into n parts of one size, but for the last, which are short or empty if they must be.
func (t *Tensor) Chunk(dim, n int) []*Tensor {
	const most = 1 << 24
	if n < 1 || n > most {
		return []*Tensor{t.Engine().Fail(fmt.Errorf("tensor.Chunk: %w", nd.Invalid("there cannot be %d parts, only 1 to %d", n, most)))}
	}
	return runAll("Chunk", n, func(c *call) []value {
		dim := axis(c.arg(0), dim)
		sizes, left := make([]int, n), c.in[0].Shape[dim]
		for i := range sizes {
			sizes[i] = min(left, (c.in[0].Shape[dim]+n-1)/n)
			left -= sizes[i]
		}
		return c.split(dim, sizes)
	}, t)
}

func (c *call) split(dim int, sizes []int) []value {
	x, left := c.in[0], c.in[0].Shape[dim]
	for _, size := range sizes {
		if left -= size; size < 0 || left < 0 {
			left = -1
			break
		}
	}
	if left != 0 || len(sizes) == 0 {
		refuse("the sizes %v do not add up to dimension %d of %v", sizes, dim, x.Array)
	}
	c.record(func(b *step) {
		if whole, ok := rejoin(b.grads, dim, b.operand(0).Shape); ok {
			b.give(0, whole)
			return
		}
		for i, part := range parts(b.out(0), dim, sizes) {
			if b.grads[i].Absent() {
				b.fill(part, 0)
			} else {
				b.copy(part, b.grads[i])
			}
		}
	})
	return parts(x, dim, sizes)
}

func parts(x value, dim int, sizes []int) []value {
	views, at := make([]value, len(sizes)), 0
	for i, size := range sizes {
		views[i] = x.with(x.Slice(dim, at, at+size, 1))
		at += size
	}
	return views
}

// rejoin returns the array that some views are the consecutive parts of, if there is one.
// There is when they are the gradients that attention has laid out as its operands were.
func rejoin(views []value, dim int, shape []int) (value, bool) {
	first, at := views[0], 0
	if first.Absent() {
		return value{}, false
	}
	size := first.Type.Size()
	for _, v := range views {
		if v.store != first.store || v.Len() == 0 || !slices.Equal(v.Strides, first.Strides) {
			return value{}, false
		}
		if distance, _ := memory.Distance(first.Data, v.Data); distance != at*first.Strides[dim]*size {
			return value{}, false
		}
		at += v.Shape[dim]
	}
	whole := nd.Array{Type: first.Type, Shape: shape, Strides: first.Strides}
	start, _ := memory.Distance(first.store.data, first.Data)
	whole.Data = first.store.data.Slice(start, start+span(whole)*size)
	return first.with(whole), dense(whole)
}

// Concat joins tensors along a dimension. They agree in the others, and their types are promoted.
func Concat(dim int, tensors ...*Tensor) *Tensor {
	return run("Concat", func(c *call) value { return c.concat(dim, c.in) }, atLeastOne(tensors)...)
}

// Stack joins tensors of one shape along a new dimension.
func Stack(dim int, tensors ...*Tensor) *Tensor {
	return run("Stack", func(c *call) value {
		dim, raised := must(nd.Axis(dim, c.arg(0).Rank()+1)), make([]value, len(c.in))
		for i := range raised {
			x := c.arg(i)
			if !slices.Equal(x.Shape, c.in[0].Shape) {
				refuse("%v and %v differ in shape", c.in[0].Array, x.Array)
			}
			raised[i] = x.with(x.Unsqueeze(dim))
		}
		return c.concat(dim, raised)
	}, atLeastOne(tensors)...)
}

// atLeastOne has no tensors refused as a nil one is.
func atLeastOne(tensors []*Tensor) []*Tensor {
	if len(tensors) == 0 {
		return []*Tensor{nil}
	}
	return tensors
}

func (c *call) concat(dim int, in []value) value {
	first := in[0]
	dim = axis(first, dim)
	sizes, total, t := make([]int, len(in)), 0, first.Type
	for i, x := range in {
		if c.arg(i); x.Rank() != first.Rank() || !slices.Equal(resized(x.Shape, dim, first.Shape[dim]), first.Shape) {
			refuse("%v and %v differ in more than dimension %d", first.Array, x.Array, dim)
		}
		sizes[i], total, t = x.Shape[dim], total+x.Shape[dim], promote(t, x.Type)
	}
	y := c.inLayoutOf(t, resized(first.Shape, dim, total), first)
	for i, part := range parts(y, dim, sizes) {
		c.copy(part, in[i])
	}
	c.record(func(b *step) {
		for i, part := range parts(b.dy, dim, sizes) {
			if b.wants(i) {
				b.give(i, b.reshape(part, b.operand(i).Shape...))
			}
		}
	})
	return y
}
