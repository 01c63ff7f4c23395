package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// long is an int64 as two uint32. Exporters do all their arithmetic on positions and masks in
// int64, so a device without that type needs this much to run a transformer.
type long struct{ lo, hi each.Expr }

var longOperators = map[string]func(x, y long) long{
	"Add": long.add, "Sub": long.sub, "Mul": long.mul,
	"Min":            func(x, y long) long { return choose(x.less(y), x, y) },
	"Max":            func(x, y long) long { return choose(x.less(y), y, x) },
	"Equal":          func(x, y long) long { return long{lo: x.lo.Eq(y.lo).And(x.hi.Eq(y.hi))} },
	"Less":           func(x, y long) long { return long{lo: x.less(y)} },
	"Greater":        func(x, y long) long { return long{lo: y.less(x)} },
	"LessOrEqual":    func(x, y long) long { return long{lo: y.less(x).Not()} },
	"GreaterOrEqual": func(x, y long) long { return long{lo: x.less(y).Not()} },
}

func (x long) add(y long) long {
	lo := x.lo.Add(y.lo)
	return long{lo, x.hi.Add(y.hi).Add(lo.Lt(x.lo))}
}

func (x long) sub(y long) long { return long{x.lo.Sub(y.lo), x.hi.Sub(y.hi).Sub(x.lo.Lt(y.lo))} }

func (x long) mul(y long) long {
	low := func(e each.Expr) each.Expr { return e.And(each.Const(0xFFFF)) }
	high := func(e each.Expr) each.Expr { return e.Shr(each.Const(16)) }
	first := high(x.lo).Mul(low(y.lo)).Add(high(low(x.lo).Mul(low(y.lo))))
	second := low(x.lo).Mul(high(y.lo)).Add(low(first))
	carry := high(x.lo).Mul(high(y.lo)).Add(high(first)).Add(high(second))
	return long{x.lo.Mul(y.lo), carry.Add(x.lo.Mul(y.hi)).Add(x.hi.Mul(y.lo))}
}

func (x long) less(y long) each.Expr {
	return each.Where(x.hi.Eq(y.hi), x.lo.Lt(y.lo), x.hi.Cast(nd.Int32).Lt(y.hi.Cast(nd.Int32)))
}

func choose(cond each.Expr, yes, no long) long {
	return long{each.Where(cond, yes.lo, no.lo), each.Where(cond, yes.hi, no.hi)}
}

func (x long) negatedIf(cond each.Expr) long {
	return choose(cond, long{each.Const(0), each.Const(0)}.sub(x), x)
}

// float rounds twice if x has more than 32 bits.
func (x long) float() each.Expr {
	negative := x.hi.Cast(nd.Int32).LtC(0)
	x = x.negatedIf(negative)
	size := x.hi.Float().MulC(1 << 32).Add(x.lo.Float())
	return each.Where(negative, size.Neg(), size)
}

func longOf(float each.Expr) long {
	hi := float.Abs().MulC(1.0 / (1 << 32)).Floor()
	return long{float.Abs().Sub(hi.MulC(1 << 32)).Cast(nd.Uint32), hi.Cast(nd.Uint32)}.negatedIf(float.LtC(0))
}

// splitLongs plans an elementwise node anew if it takes or gives int64, and the device has none.
// An operand of another type is the low half of a long.
func splitLongs(n *op.Node, f func(in []long) long) {
	isLong := func(v *op.Value) bool { return v.Type == nd.Int64 }
	if n.Device.Features.Has(nd.Int64.Needs()) || !isLong(n.Out[0]) && !slices.ContainsFunc(n.In, isLong) || n.Out[0].Rank() == nd.MaxRank {
		return
	}
	operands := make([]long, len(n.In))
	for i := range operands {
		operands[i] = long{each.In(2 * i), each.In(2*i + 1)}
	}
	result := f(operands)
	e := result.lo
	if isLong(n.Out[0]) {
		e = each.Where(each.Index(-1).EqC(0), result.lo, result.hi)
	}
	halves := func(a nd.Array) nd.Array {
		if a.Type == nd.Int64 {
			return each.Words(a)
		}
		return a.Unsqueeze(a.Rank())
	}
	n.Expr = nil
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		var arrays []nd.Array
		for _, a := range in {
			last, both := a.Rank(), halves(a)
			arrays = append(arrays, both.Slice(last, 0, 1, 1), both.Slice(last, both.Shape[last]-1, both.Shape[last], 1))
		}
		return each.Run(s, halves(out[0]), e, arrays...)
	}
}
