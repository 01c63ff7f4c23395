package ops

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	for name, f := range map[string]func(each.Expr) each.Expr{
		"Exp": each.Expr.Exp, "Log": each.Expr.Log, "Erf": each.Expr.Erf,
		"Sin": each.Expr.Sin, "Cos": each.Expr.Cos, "Tan": each.Expr.Tan,
		"Asin": each.Expr.Asin, "Acos": each.Expr.Acos, "Atan": each.Expr.Atan,
		"Sinh": each.Expr.Sinh, "Cosh": each.Expr.Cosh,
		"Asinh": each.Expr.Asinh, "Acosh": each.Expr.Acosh, "Atanh": each.Expr.Atanh,
	} {
		op.Register(op.Spec{Name: name, MinIn: 1, Plan: unary(floats, f, onHost{})})
	}
	op.Register(
		op.Spec{Name: "Floor", MinIn: 1, Plan: unary(numbers, each.Expr.Floor, rounding(math.Floor))},
		op.Spec{Name: "Ceil", MinIn: 1, Plan: unary(numbers, each.Expr.Ceil, rounding(math.Ceil))},
		op.Spec{Name: "Round", MinIn: 1, Plan: unary(numbers, each.Expr.RoundToEven, rounding(math.RoundToEven))},
		op.Spec{Name: "Sqrt", MinIn: 1, Plan: unary(floats, each.Expr.Sqrt, onHost{floats: func(x, _ float64) float64 { return math.Sqrt(x) }})},
		op.Spec{Name: "Reciprocal", MinIn: 1, Plan: unary(floats, each.Expr.Recip, onHost{floats: func(x, _ float64) float64 { return 1 / x }})},
		op.Spec{Name: "Sign", MinIn: 1, Plan: unary(numbers, each.Expr.Sign, onHost{ints: func(x, _ int64) int64 { return int64(cmp.Compare(x, 0)) }})},
		op.Spec{Name: "Neg", MinIn: 1, Plan: unary(numbers, each.Expr.Neg,
			onHost{func(x, _ int64) int64 { return -x }, func(x, _ float64) float64 { return -x }})},
		op.Spec{Name: "Abs", MinIn: 1, Plan: unary(numbers, each.Expr.Abs,
			onHost{func(x, _ int64) int64 { return max(x, -x) }, func(x, _ float64) float64 { return math.Abs(x) }})},
	)
}

// unary plans an operator of one input that has the type of its output.
func unary(takes kinds, f func(each.Expr) each.Expr, host onHost) func(*op.Node) {
	return func(n *op.Node) {
		n.Map(takes.check(n.In[0].Type), func(in []each.Expr) each.Expr { return f(in[0]) })
		host.attach(n)
	}
}
