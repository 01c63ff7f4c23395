package ops

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

var (
	both    = onHost{ints: func(x, y int64) int64 { return x & y }}
	either  = onHost{ints: func(x, y int64) int64 { return x | y }}
	justOne = onHost{ints: func(x, y int64) int64 { return x ^ y }}
)

func init() {
	op.Register(
		op.Spec{Name: "Equal", MinIn: 2, Plan: comparison(numbers|bools, each.Expr.Eq, ordering(0, 1, 0))},
		op.Spec{Name: "Less", MinIn: 2, Plan: comparison(numbers, each.Expr.Lt, ordering(1, 0, 0))},
		op.Spec{Name: "LessOrEqual", MinIn: 2, Plan: comparison(numbers, each.Expr.Le, ordering(1, 1, 0))},
		op.Spec{Name: "Greater", MinIn: 2, Plan: comparison(numbers, each.Expr.Gt, ordering(0, 0, 1))},
		op.Spec{Name: "GreaterOrEqual", MinIn: 2, Plan: comparison(numbers, each.Expr.Ge, ordering(0, 1, 1))},
		op.Spec{Name: "And", MinIn: 2, Plan: binary(bools, each.Expr.And, both)},
		op.Spec{Name: "Or", MinIn: 2, Plan: binary(bools, each.Expr.Or, either)},
		op.Spec{Name: "Xor", MinIn: 2, Plan: binary(bools, each.Expr.Xor, justOne)},
		op.Spec{Name: "Not", MinIn: 1, Plan: unary(bools, each.Expr.Not, onHost{ints: func(x, _ int64) int64 { return 1 - x }})},
		op.Spec{Name: "BitwiseAnd", MinIn: 2, Plan: binary(integers, each.Expr.And, both)},
		op.Spec{Name: "BitwiseOr", MinIn: 2, Plan: binary(integers, each.Expr.Or, either)},
		op.Spec{Name: "BitwiseXor", MinIn: 2, Plan: binary(integers, each.Expr.Xor, justOne)},
		op.Spec{Name: "BitwiseNot", MinIn: 1, Plan: unary(integers, each.Expr.Not, onHost{})},
		op.Spec{Name: "BitShift", MinIn: 2, Attrs: "direction", Check: checking(shift), Plan: func(n *op.Node) { binary(integers, shift(n), onHost{})(n) }},
		op.Spec{Name: "IsNaN", MinIn: 1, Plan: func(n *op.Node) { n.Map(nd.Bool, func(in []each.Expr) each.Expr { return in[0].IsNaN() }) }},
		op.Spec{Name: "IsInf", MinIn: 1, Attrs: "detect_negative detect_positive", Plan: isInf},
		op.Spec{Name: "Where", MinIn: 3, Plan: where},
	)
}

func comparison(takes kinds, f func(x, y each.Expr) each.Expr, host onHost) func(*op.Node) {
	return func(n *op.Node) {
		takes.check(n.SameType())
		mapPair(n, nd.Bool, f, host)
	}
}

func shift(n *op.Node) func(x, y each.Expr) each.Expr {
	if n.Needs("direction"); n.Choice("direction", "LEFT", "RIGHT") == "LEFT" {
		return each.Expr.Shl
	}
	return each.Expr.Shr
}

func isInf(n *op.Node) {
	negative, positive := n.Bool("detect_negative", true), n.Bool("detect_positive", true)
	n.Map(nd.Bool, func(in []each.Expr) each.Expr {
		x := in[0]
		found := x.IsInf()
		if !negative {
			found = found.And(x.GtC(0))
		}
		if !positive {
			found = found.And(x.LtC(0))
		}
		return found
	})
}

func where(n *op.Node) {
	bools.check(n.In[0].Type)
	n.Map((numbers | bools).check(n.SameType(1, 2)), func(in []each.Expr) each.Expr { return each.Where(in[0], in[1], in[2]) })
	splitLongs(n, func(in []long) long { return choose(in[0].lo, in[1], in[2]) })
	n.Fold = func(out, in []nd.Host) {
		for i := range out[0].Len() {
			chosen := in[2]
			if in[0].Int(op.Source(out[0], in[0], i)) != 0 {
				chosen = in[1]
			}
			copyElements(out[0], i, chosen, op.Source(out[0], chosen, i), 1)
		}
	}
}
