package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
)

// KeepDims may be among the dimensions given to a reduction. It leaves those with a size of one, so
// that the result broadcasts against the input: x.Sub(x.Mean(-1, KeepDims)).
const KeepDims = math.MinInt

// folding is the dimensions that a reduction covers.
type folding struct {
	kept  []int // the shape with ones for them
	shape []int // the result's
	count int   // of the elements that make one of the result's
}

func foldingOf(x value, dims []int) folding {
	named := slices.DeleteFunc(slices.Clone(dims), func(dim int) bool { return dim == KeepDims })
	axes := must(nd.Axes(named, max(x.Rank(), 1)))
	f := folding{kept: slices.Clone(x.Shape), count: 1}
	for dim, size := range x.Shape {
		if len(axes) == 0 || slices.Contains(axes, dim) {
			f.kept[dim], f.count = 1, f.count*size
		} else {
			f.shape = append(f.shape, size)
		}
	}
	if len(named) < len(dims) {
		f.shape = f.kept
	}
	return f
}

// fold returns a reduction of the operands, in the shape that broadcasts to theirs.
func (c *call) fold(t nd.Type, over folding, f reduce.Formula, operands ...value) value {
	y, arrays := c.new(t, over.kept...), make([]nd.Array, len(operands))
	for i, x := range operands {
		arrays[i] = x.Array
	}
	check(reduce.RunWith(c.s, y.Array, f, arrays...))
	return y
}

// sumInto overwrites dst with x summed along the dimensions in which dst would be broadcast, and returns it.
func (c *call) sumInto(dst, x value) value {
	check(reduce.Run(c.s, dst.Array, reduce.Sum, x.Array))
	return dst
}

// reduced is an operation over some dimensions. F returns its result as fold does.
func (t *Tensor) reduced(name string, dims []int, f func(c *call, x value, over folding) value) *Tensor {
	return run(name, func(c *call) value {
		over := foldingOf(c.arg(0), dims)
		return c.reshape(f(c, c.in[0], over), over.shape...)
	}, t)
}

// spread delivers a reduction's gradient: a formula of the input, up to two arrays in the kept shape, and upstream.
func (b *step) spread(over folding, slope each.Expr, scalars []float64, x, aside, y value) {
	b.compute(0, b.operand(0).Shape, slope, scalars, x, aside, value{}, y, b.reshape(b.dy, over.kept...))
}

// totalType returns the type of a sum or a product.
func (c *call) totalType(t nd.Type) nd.Type {
	if t.IsFloat() {
		return c.sumType(t)
	}
	return c.indexType()
}

// Sum returns the sum along some dimensions. As in every reduction, none means all, and
// [KeepDims] may be among them. Integers and bools give the type that [Indices] does.
func (t *Tensor) Sum(dims ...int) *Tensor {
	return t.reduced("Sum", dims, func(c *call, x value, over folding) value {
		c.record(func(b *step) {
			dy := b.reshape(b.dy, over.kept...)
			b.give(0, dy.with(must(dy.Expand(b.operand(0).Shape...))))
		})
		return c.fold(c.totalType(x.Type), over, reduce.Formula{Op: reduce.Sum}, x)
	})
}

// Mean returns the average of floats.
func (t *Tensor) Mean(dims ...int) *Tensor {
	return t.reduced("Mean", dims, func(c *call, x value, over folding) value {
		c.record(func(b *step) {
			b.spread(over, upstream.Div(scalar), []float64{float64(over.count)}, value{}, value{}, value{})
		})
		return c.fold(c.sumType(c.floats(0).Type), over, reduce.Formula{Op: reduce.Mean}, x)
	})
}

// Prod returns the product.
func (t *Tensor) Prod(dims ...int) *Tensor {
	return t.reduced("Prod", dims, func(c *call, x value, over folding) value {
		c.record(func(b *step) {
			// The product of the others, without dividing by a zero.
			x, isZero := b.saved[0], first.EqC(0)
			zeros := b.fold(nd.Int32, over, reduce.Formula{Op: reduce.Sum, Before: isZero}, x)
			rest := b.fold(each.Computed(x.Type), over, reduce.Formula{Op: reduce.Product, Before: each.Where(isZero, one, first)}, x)
			others := each.Where(second.EqC(0), result.Div(first), each.Where(isZero.And(second.EqC(1)), result, zero))
			b.spread(over, upstream.Mul(others), nil, x, zeros, rest)
		}, x)
		return c.fold(c.totalType(x.Type), over, reduce.Formula{Op: reduce.Product}, x)
	})
}

// Max returns the greatest element, or NaN if any is. Those that tie share the gradient.
func (t *Tensor) Max(dims ...int) *Tensor { return t.extreme("Max", reduce.Max, dims) }

// Min is [Tensor.Max] for the least.
func (t *Tensor) Min(dims ...int) *Tensor { return t.extreme("Min", reduce.Min, dims) }

func (t *Tensor) extreme(name string, op reduce.Op, dims []int) *Tensor {
	return t.reduced(name, dims, func(c *call, x value, over folding) value {
		if over.count == 0 {
			refuse("%v has no elements to choose from", x.Array)
		}
		y := c.fold(x.Type, over, reduce.Formula{Op: op}, x)
		c.record(func(b *step) {
			x, y := b.saved[0], b.saved[1]
			ties := b.fold(nd.Int32, over, reduce.Formula{Op: reduce.Sum, Before: first.Eq(second)}, x, y)
			b.spread(over, where(first.Eq(result)).Div(second), nil, x, ties, y)
		}, x, y)
		return y
	})
}

// ArgMax returns the index of the greatest element, or of the first of equals. Over
// several dimensions it counts in row-major order.
func (t *Tensor) ArgMax(dims ...int) *Tensor { return t.search("ArgMax", reduce.ArgMax, dims) }

// ArgMin is [Tensor.ArgMax] for the least.
func (t *Tensor) ArgMin(dims ...int) *Tensor { return t.search("ArgMin", reduce.ArgMin, dims) }

func (t *Tensor) search(name string, op reduce.Op, dims []int) *Tensor {
	return t.reduced(name, dims, func(c *call, x value, over folding) value {
		return c.fold(c.indexType(), over, reduce.Formula{Op: op}, x)
	})
}

// Any returns whether any element is true, or not zero.
func (t *Tensor) Any(dims ...int) *Tensor { return t.test("Any", reduce.Any, dims) }

// All returns whether every element is true, or not zero.
func (t *Tensor) All(dims ...int) *Tensor { return t.test("All", reduce.All, dims) }

func (t *Tensor) test(name string, op reduce.Op, dims []int) *Tensor {
	return t.reduced(name, dims, func(c *call, x value, over folding) value {
		return c.fold(nd.Bool, over, reduce.Formula{Op: op}, x)
	})
}

// Norm returns the root of the sum of squares of floats. Its gradient is zero where the norm is.
func (t *Tensor) Norm(dims ...int) *Tensor {
	return t.smooth("Norm", reduce.L2, each.Where(result.EqC(0), zero, upstream.Mul(first.Div(result))), dims)
}

// LogSumExp returns log Σeᵗ of floats, without overflow.
func (t *Tensor) LogSumExp(dims ...int) *Tensor {
	return t.smooth("LogSumExp", reduce.LogSumExp, upstream.Mul(first.Sub(result).Exp()), dims)
}

// smooth is a reduction whose gradient is a formula of its input and its result.
func (t *Tensor) smooth(name string, op reduce.Op, slope each.Expr, dims []int) *Tensor {
	return t.reduced(name, dims, func(c *call, x value, over folding) value {
		y := c.fold(each.Computed(c.floats(0).Type), over, reduce.Formula{Op: op}, x)
		c.record(func(b *step) { b.spread(over, slope, nil, b.saved[0], value{}, b.saved[1]) }, x, y)
		return c.cast(y, c.sumType(x.Type))
	})
}

// Var returns the unbiased variance of floats, which divides by one less than their number.
func (t *Tensor) Var(dims ...int) *Tensor { return t.deviation("Var", false, dims) }

// Std returns the root of [Tensor.Var].
func (t *Tensor) Std(dims ...int) *Tensor { return t.deviation("Std", true, dims) }

func (t *Tensor) deviation(name string, root bool, dims []int) *Tensor {
	return t.reduced(name, dims, func(c *call, x value, over folding) value {
		mean := c.fold(each.Computed(c.floats(0).Type), over, reduce.Formula{Op: reduce.Mean}, x)
		f := reduce.Formula{Op: reduce.SumSquares, Before: miss, After: first.Div(scalar), Scalars: []float64{float64(max(over.count-1, 0))}}
		slope := upstream.Mul(miss).Div(scalar)
		if root {
			f.After, slope = f.After.Sqrt(), each.Where(result.EqC(0), zero, slope.Div(result))
		} else {
			slope = slope.MulC(2)
		}
		y := c.fold(c.sumType(x.Type), over, f, x, mean)
		c.record(func(b *step) { b.spread(over, slope, f.Scalars, b.saved[0], b.saved[1], b.saved[2]) }, x, mean, only(root, y))
		return y
	})
}

// CumSum returns the running sum along a dimension.
func (t *Tensor) CumSum(dim int) *Tensor {
	return run("CumSum", func(c *call) value {
		x := c.arg(0)
		dim, y := axis(x, dim), c.like(c.totalType(x.Type), x.Array)
		check(reduce.Scan(c.s, y.Array, reduce.Sum, x.Array, dim, reduce.ScanOptions{}))
		c.record(func(b *step) {
			check(reduce.Scan(b.s, b.out(0).Array, reduce.Sum, b.dy.Array, dim, reduce.ScanOptions{Reverse: true}))
		})
		return y
	}, t)
}
