package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// The terms of a formula: up to three operands, the result and its gradient, and two numbers.
var (
	first, second, third = each.X, each.Y, each.Z
	result, upstream     = each.In(3), each.In(4)
	scalar, otherScalar  = each.Scalar(0), each.Scalar(1)
	zero, one            = each.Const(0), each.Const(1)
)

// typing is how a formula's result gets its type from the one that its operands meet in.
type typing uint8

const (
	promoted  typing = iota // the same
	signed                  // the same, which is not bool
	floated                 // the same if it is a float, and otherwise float32
	comparing               // bool
	selecting               // the same, and the last operand is a condition, which stands apart
)

// formula is an operation on each element of operands that broadcast.
type formula struct {
	name   string
	typing typing
	value  each.Expr
	slopes []each.Expr // the gradient of each operand that has one
}

func elementwise(name string, t typing, value each.Expr, slopes ...each.Expr) *formula {
	return &formula{name, t, value, slopes}
}

func (f *formula) of(in ...*Tensor) *Tensor { return f.with(nil, in...) }

func (f *formula) with(scalars []float64, in ...*Tensor) *Tensor {
	return run(f.name, func(c *call) value {
		var terms [4]value
		operands := terms[:len(c.in)]
		for i := range operands {
			operands[i] = c.arg(i)
		}
		t := f.meet(c, operands, scalars)
		y := c.broadcast(t, operands...)
		c.set(y, f.value, scalars, operands...)
		if terms[3] = y; c.tracks && t.IsFloat() {
			f.record(c, terms, slices.Clone(scalars))
		}
		return y
	}, in...)
}

// meet brings the operands to one type, and returns the result's.
func (f *formula) meet(c *call, operands []value, scalars []float64) nd.Type {
	if last := len(operands) - 1; f.typing == selecting {
		if operands[last].Type != nd.Bool {
			refuse("the condition is %v, and must be bools; compare it with something", operands[last].Array)
		}
		operands = operands[:last]
	}
	t := common(operands...)
	for _, x := range scalars {
		if x != math.Trunc(x) || math.IsInf(x, 0) {
			t = floating(t)
		} else if t == nd.Bool && f.typing != selecting {
			t = c.indexType()
		}
	}
	switch {
	case f.typing == floated:
		t = floating(t)
	case f.typing == signed && t == nd.Bool:
		refuse("bools have no sign; use Not or Xor, or convert them with To")
	case f.typing == comparing && t.IsFloat() && t.Size() == 2:
		c.narrow(t, operands, scalars)
	}
	for i, x := range operands {
		// The kernel itself widens floats, and bools among them.
		if !t.IsFloat() || x.Type == nd.Float64 || x.Type.IsInteger() || x.Type == nd.Bool && common(operands...) != t {
			operands[i] = c.cast(x, t)
		}
	}
	if f.typing == comparing {
		return nd.Bool
	}
	return t
}

// narrow rounds the terms of a comparison to t, so that an element equals the number that it was made from.
func (c *call) narrow(t nd.Type, operands []value, scalars []float64) {
	for i, x := range operands {
		operands[i] = c.cast(x, t)
	}
	for i, x := range scalars {
		if near := rounded(x, t); !math.IsInf(near, 0) {
			scalars[i] = near
		}
	}
}

// record saves just the terms that the wanted gradients read.
func (f *formula) record(c *call, terms [4]value, scalars []float64) {
	types := [...]nd.Type{terms[0].Type, terms[1].Type, terms[2].Type, terms[3].Type, terms[3].Type}
	var saved [4]value
	for i := range f.slopes {
		if !c.wants(i) || f.slopes[i] == upstream {
			continue
		}
		for _, term := range must(each.Compile(f.slopes[i:i+1], nil, types[:])).Inputs {
			if term < len(saved) {
				saved[term] = terms[term]
			}
		}
	}
	c.record(func(b *step) {
		for i, slope := range f.slopes {
			if slope == upstream {
				b.give(i, b.dy)
			} else {
				b.compute(i, b.dy.Shape, slope, scalars, b.saved[0], b.saved[1], b.saved[2], b.saved[3], b.dy)
			}
		}
	}, saved[:]...)
}

// where is the gradient where cond holds, and zero elsewhere.
func where(cond each.Expr) each.Expr { return each.Where(cond, upstream, zero) }
