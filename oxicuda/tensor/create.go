package tensor

import (
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/random"
)

// create is an operation with no operands.
func create(name string, e *Engine, f func(*call) value) *Tensor { return runOn(name, e, f) }

// From returns a tensor with a copy of values, in row-major order. With no shape it is a
// vector, and one size may be -1, for whatever fits.
func From[T Element](e *Engine, values []T, shape ...int) *Tensor {
	return upload(e, nd.HostOf(values), shape)
}

func upload(e *Engine, h nd.Host, shape []int) *Tensor {
	return create("From", e, func(c *call) value {
		h.Shape = shapeOf(h.Len(), shape)
		return c.adopt(nd.Upload(c.s, h))
	})
}

func shapeOf(n int, shape []int) []int {
	if len(shape) == 0 {
		return []int{n}
	}
	return must(nd.Infer(shape, n))
}

// Indices is [From] for Go's ints, such as labels and tokens. Like every tensor of indices
// that this package makes, it is Int64, or Int32 on a device that lacks that.
func Indices(e *Engine, values []int, shape ...int) *Tensor {
	return create("Indices", e, func(c *call) value {
		h := nd.NewHost(c.indexType(), shapeOf(len(values), shape)...)
		for i, x := range values {
			if h.SetInt(i, int64(x)); h.Int(i) != int64(x) {
				check(nd.Unsupported("%d does not fit an int32, and the device has no int64", x))
			}
		}
		return c.adopt(nd.Upload(c.s, h))
	})
}

// Empty returns a tensor whose elements are whatever its memory last held.
func Empty(e *Engine, t Type, shape ...int) *Tensor {
	return create("Empty", e, func(c *call) value { return c.new(nd.Type(t), shape...) })
}

// Zeros returns a tensor of zeros.
func Zeros(e *Engine, t Type, shape ...int) *Tensor {
	return create("Zeros", e, func(c *call) value { return c.adopt(nd.Zeros(c.s, nd.Type(t), shape...)) })
}

// Ones returns a tensor of ones.
func Ones(e *Engine, t Type, shape ...int) *Tensor {
	return create("Ones", e, func(c *call) value { return c.fill(c.new(nd.Type(t), shape...), 1) })
}

// Full returns a tensor whose every element is x. With no shape it is a scalar.
func Full(e *Engine, t Type, x float64, shape ...int) *Tensor {
	return create("Full", e, func(c *call) value { return c.fill(c.new(nd.Type(t), shape...), x) })
}

// ZerosLike returns zeros of x's type and shape, laid out as x is, on its engine.
func ZerosLike(x *Tensor) *Tensor {
	return run("ZerosLike", func(c *call) value { return c.fill(c.like(c.arg(0).Type, c.arg(0).Array), 0) }, x)
}

// Eye returns a matrix of zeros, with ones on its diagonal.
func Eye(e *Engine, t Type, rows, cols int) *Tensor {
	return create("Eye", e, func(c *call) value {
		y := c.new(nd.Type(t), rows, cols)
		c.set(y, each.Index(0).Eq(each.Index(1)), nil)
		return y
	})
}

// Arange returns the vector start, start + step, and so on, up to but not including end.
// An integer type takes whole numbers.
func Arange(e *Engine, t Type, start, end, step float64) *Tensor {
	return create("Arange", e, func(c *call) value {
		n := math.Ceil((end - start) / step)
		if !(n >= 0 && n <= math.MaxInt32) {
			refuse("steps of %v do not lead from %v to %v in fewer than 2³¹", step, start, end)
		}
		y := c.new(nd.Type(t), int(n))
		c.set(y, each.Position.Cast(each.Computed(y.Type)).Mul(each.Scalar(1)).Add(each.Scalar(0)), []float64{start, step})
		return y
	})
}

// Linspace returns a vector of n evenly spaced floats, from start to end, both included.
func Linspace(e *Engine, t Type, start, end float64, n int) *Tensor {
	return create("Linspace", e, func(c *call) value {
		y := c.new(nd.Type(t), n)
		if !t.IsFloat() {
			refuse("%v is not a float type; use Arange", t)
		}
		// Each half counts from its own end, which is then exact.
		i, step, last := each.Position.Cast(each.Computed(y.Type)), each.Scalar(2), each.Scalar(3)
		f := each.Where(i.Add(i).Le(last), i.FMA(step, each.Scalar(0)), i.Sub(last).FMA(step, each.Scalar(1)))
		c.set(y, f, []float64{start, end, (end - start) / float64(max(n-1, 1)), float64(n - 1)})
		return y
	})
}

// Rand returns floats drawn uniformly from 0 up to, but not including, 1.
func Rand(e *Engine, t Type, shape ...int) *Tensor {
	return create("Rand", e, func(c *call) value {
		y := c.new(nd.Type(t), shape...)
		check(random.Uniform(c.s, c.generator, y.Array, 0, 1))
		return y
	})
}

// RandN returns floats drawn from the standard normal distribution.
func RandN(e *Engine, t Type, shape ...int) *Tensor {
	return create("RandN", e, func(c *call) value {
		y := c.new(nd.Type(t), shape...)
		check(random.Normal(c.s, c.generator, y.Array, 0, 1))
		return y
	})
}

// RandInt returns indices drawn uniformly from lo up to, but not including, hi.
func RandInt(e *Engine, lo, hi int, shape ...int) *Tensor {
	return create("RandInt", e, func(c *call) value {
		if lo >= hi {
			refuse("there is no integer from %d up to %d", lo, hi)
		}
		y := c.new(c.indexType(), shape...)
		check(random.Integers(c.s, c.generator, y.Array, int64(lo), int64(hi-1)))
		return y
	})
}

// RandPerm returns the indices below n in random order.
func RandPerm(e *Engine, n int) *Tensor {
	return create("RandPerm", e, func(c *call) value {
		y := c.new(c.indexType(), n)
		check(random.Permutation(c.s, c.generator, y.Array))
		return y
	})
}
