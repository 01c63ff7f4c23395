package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
)

// mover enqueues y = x with its elements moved, in the same shape.
type mover func(s *driver.Stream, y, x nd.Array) error

// rearranged is the operation f, whose gradient is its transpose.
func (c *call) rearranged(f, transpose mover) value {
	c.record(func(b *step) { check(transpose(b.s, b.out(0).Array, b.dy.Array)) })
	x := c.in[0]
	y := c.like(x.Type, x.Array)
	check(f(c.s, y.Array, x.Array))
	return y
}

// Flip returns a copy of t that runs backwards along some dimensions.
func (t *Tensor) Flip(dims ...int) *Tensor {
	return run("Flip", func(c *call) value {
		axes := must(nd.Axes(dims, c.arg(0).Rank()))
		flip := func(s *driver.Stream, y, x nd.Array) error { return move.Flip(s, y, x, axes...) }
		return c.rearranged(flip, flip)
	}, t)
}

// Roll returns t moved on along a dimension. What passes one end comes in at the other.
func (t *Tensor) Roll(dim, shift int) *Tensor {
	return run("Roll", func(c *call) value {
		x := c.arg(0)
		dim := axis(x, dim)
		by := func(shift int) mover {
			shifts := resized(make([]int, x.Rank()), dim, shift)
			return func(s *driver.Stream, y, x nd.Array) error { return move.Roll(s, y, x, shifts) }
		}
		shift := shift % max(x.Shape[dim], 1)
		return c.rearranged(by(shift), by(-shift))
	}, t)
}

// Tril returns t with zeros above a diagonal of its last two dimensions. The main one is 0, and those above it are positive.
func (t *Tensor) Tril(diagonal int) *Tensor { return t.triangle("Tril", diagonal, false) }

// Triu is [Tensor.Tril] with the zeros below.
func (t *Tensor) Triu(diagonal int) *Tensor { return t.triangle("Triu", diagonal, true) }

func (t *Tensor) triangle(name string, diagonal int, upper bool) *Tensor {
	cut := func(s *driver.Stream, y, x nd.Array) error { return move.Triangle(s, y, x, diagonal, upper) }
	return run(name, func(c *call) value {
		axis(c.arg(0), -2)
		return c.rearranged(cut, cut)
	}, t)
}

// Repeat returns t tiled so many times along each dimension. More counts than dimensions add new ones in front.
func (t *Tensor) Repeat(counts ...int) *Tensor {
	return compose("Repeat", func(c *call, in []*Tensor) *Tensor {
		x := c.in[0]
		if check(nd.CheckShape(counts)); len(counts) < x.Rank() {
			refuse("%v does not have a count for each dimension of %v", counts, x.Array)
		}
		var apart, spread, shape []int
		for dim, size := range slices.Concat(slices.Repeat([]int{1}, len(counts)-x.Rank()), x.Shape) {
			apart, spread, shape = append(apart, 1, size), append(spread, counts[dim], size), append(shape, counts[dim]*size)
		}
		tiles := in[0].Reshape(apart...).Expand(spread...)
		if !tiles.array().Repeats() {
			tiles = tiles.Clone() // or the result would be a view
		}
		return tiles.Contiguous().Reshape(shape...)
	}, t)
}

// PadMode is what lies beyond a tensor's ends.
type PadMode int

// The modes, with what each puts on both sides of 1 2 3.
const (
	PadConstant  PadMode = iota // 0 0 | 0 0
	PadReplicate                // 1 1 | 3 3
	PadReflect                  // 3 2 | 2 1
	PadCircular                 // 2 3 | 1 2
)

// PadConfig is the settings of [Tensor.Pad].
type PadConfig struct {
	_ struct{}
	// Before and After are how many elements to add along each of the last dimensions, in
	// the shape's order. A negative number cuts. By default After is as Before.
	Before, After []int
	Mode          PadMode
	Value         float64 // for PadConstant
}

// Pad returns t with elements added at its ends.
func (t *Tensor) Pad(config PadConfig) *Tensor {
	return run("Pad", func(c *call) value {
		x, after, mode := c.arg(0), config.After, move.Mode(config.Mode)
		if after == nil {
			after = config.Before
		}
		skipped := x.Rank() - len(after)
		if skipped < 0 || len(after) != len(config.Before) {
			refuse("Before is %v and After %v; they must be as long as each other, and no longer than the shape of %v", config.Before, after, x.Array)
		} else if config.Mode < PadConstant || config.Mode > PadCircular {
			refuse("there is no mode %d; use one of the package's constants", int(config.Mode))
		}
		before, shape := append(make([]int, skipped), config.Before...), slices.Clone(x.Shape)
		for i, n := range after {
			if min(config.Before[i], n) < -math.MaxInt/4 || max(config.Before[i], n) > math.MaxInt/4 {
				refuse("it cannot add %d and %d elements to a dimension", config.Before[i], n)
			}
			shape[skipped+i] += config.Before[i] + n
		}
		var constant value
		if config.Value != 0 {
			constant = c.fill(c.new(x.Type, 1), config.Value)
		}
		y := c.inLayoutOf(x.Type, shape, x)
		check(move.Pad(c.s, y.Array, x.Array, before, mode, constant.Array))
		c.record(func(b *step) { check(move.PadBackward(b.s, b.out(0).Array, b.dy.Array, before, mode)) })
		return y
	}, t)
}
