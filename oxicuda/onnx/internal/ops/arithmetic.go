package ops

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

var (
	adding      = onHost{func(x, y int64) int64 { return x + y }, func(x, y float64) float64 { return x + y }}
	subtracting = onHost{func(x, y int64) int64 { return x - y }, func(x, y float64) float64 { return x - y }}
	multiplying = onHost{func(x, y int64) int64 { return x * y }, func(x, y float64) float64 { return x * y }}
	dividing    = onHost{func(x, y int64) int64 { return x / divisor(y) }, func(x, y float64) float64 { return x / y }}
	least       = onHost{func(x, y int64) int64 { return min(x, y) }, math.Min}
	greatest    = onHost{func(x, y int64) int64 { return max(x, y) }, math.Max}
)

func init() {
	op.Register(
		op.Spec{Name: "Add", MinIn: 2, Plan: binary(numbers, each.Expr.Add, adding)},
		op.Spec{Name: "Sub", MinIn: 2, Plan: binary(numbers, each.Expr.Sub, subtracting)},
		op.Spec{Name: "Mul", MinIn: 2, Plan: binary(numbers, each.Expr.Mul, multiplying)},
		op.Spec{Name: "Div", MinIn: 2, Plan: binary(numbers, each.Expr.Div, dividing)},
		op.Spec{Name: "Mod", MinIn: 2, Attrs: "fmod", Plan: mod},
		op.Spec{Name: "Pow", MinIn: 2, Plan: pow},
		op.Spec{Name: "Min", MinIn: 1, MaxIn: op.Many, Plan: pairwise(binary(numbers, each.Expr.Min, least))},
		op.Spec{Name: "Max", MinIn: 1, MaxIn: op.Many, Plan: pairwise(binary(numbers, each.Expr.Max, greatest))},
		op.Spec{Name: "Sum", MinIn: 1, MaxIn: op.Many, Plan: sum},
		op.Spec{Name: "Mean", MinIn: 1, MaxIn: op.Many, Plan: mean},
		op.Spec{Name: "Clip", MinIn: 1, MaxIn: 3, Attrs: "min max", Plan: clip},
	)
}

// binary plans an operator of two inputs that have the type of its output.
func binary(takes kinds, f func(x, y each.Expr) each.Expr, host onHost) func(*op.Node) {
	return func(n *op.Node) { mapPair(n, takes.check(n.SameType()), f, host) }
}

// mapPair makes the output, of type t, a function of two inputs.
func mapPair(n *op.Node, t nd.Type, f func(x, y each.Expr) each.Expr, host onHost) {
	n.Map(t, func(in []each.Expr) each.Expr { return f(in[0], in[1]) })
	host.attach(n)
	if f := longOperators[n.Op]; f != nil {
		splitLongs(n, func(in []long) long { return f(in[0], in[1]) })
	}
}

// pairwise extends a binary operator to any number of inputs.
func pairwise(plan func(*op.Node)) func(*op.Node) {
	return func(n *op.Node) {
		in := variadic(n)
		result := in[0]
		for _, v := range in[1:] {
			result = n.Define(n.Op, plan, result, v).Out[0]
		}
		n.Set(0, result)
	}
}

func mod(n *op.Node) {
	if n.Bool("fmod", false) {
		binary(numbers, each.Expr.Rem, onHost{func(x, y int64) int64 { return x % divisor(y) }, math.Mod})(n)
		return
	}
	binary(numbers, each.Expr.Mod, onHost{ints: func(x, y int64) int64 {
		r := x % divisor(y)
		if r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return r
	}})(n)
}

func pow(n *op.Node) {
	t, y := numbers.check(n.In[0].Type), n.In[1]
	f := each.Expr.Pow
	if numbers.check(y.Type); t.IsInteger() && y.Type.IsFloat() { // float32 would miss whole results
		f = func(x, y each.Expr) each.Expr { return x.Cast(nd.Float64).Pow(y) }
	}
	if y.Host != nil && y.Len() == 1 {
		if c := y.Float(0); c == 1 || c == 2 || c == 3 || c == 0.5 && t.IsFloat() {
			f = func(x, _ each.Expr) each.Expr { return x.PowC(c) }
		}
	}
	n.Map(t, func(in []each.Expr) each.Expr { return f(in[0], in[1]) })
	onHost{floats: math.Pow}.attach(n)
}

// total adds the inputs in type t.
func total(n *op.Node, t nd.Type) *op.Value {
	in := variadic(n)
	result := n.Converted(in[0], t)
	for _, v := range in[1:] {
		result = n.Emit("Add", nil, result, n.Converted(v, t))
	}
	return result
}

func sum(n *op.Node) { n.Set(0, total(n, numbers.check(n.In[0].Type))) }

func mean(n *op.Node) {
	t := floats.check(n.In[0].Type)
	wide := each.Computed(t)
	n.Set(0, n.Converted(n.Emit("Div", nil, total(n, wide), op.Scalar(wide, float64(len(n.In)))), t))
}

// clip has its bounds as inputs of no dimensions in every opset. Those of 0 and 6 make it an activation.
func clip(n *op.Node) {
	t := numbers.check(n.SameType())
	for i, name := range []string{"min", "max"} {
		switch bound := &n.In[i+1]; {
		case *bound != nil:
			op.Require(!n.Has(name), "%s is both an attribute and an input", name)
			*bound = n.Single(*bound)
		case n.Has(name):
			*bound = op.Scalar(t, n.Float(name, 0))
		}
	}
	lo, hi := n.In[1], n.In[2]
	is := func(v *op.Value, x float64) bool { return v != nil && v.Host != nil && v.Float(0) == x }
	switch {
	case t.IsInteger() && n.In[0].Host != nil:
		x := n.In[0]
		if lo != nil {
			x = n.Emit("Max", nil, x, lo)
		}
		if hi != nil {
			x = n.Emit("Min", nil, x, hi)
		}
		n.Set(0, x)
	case t.IsFloat() && is(lo, 0) && is(hi, 6):
		n.Info = dnn.ReLU6
		n.Map(t, func(in []each.Expr) each.Expr { return activate.Forward(in[0], dnn.ReLU6) })
	default:
		n.Map(t, func(in []each.Expr) each.Expr {
			x := in[0]
			if lo != nil {
				x = x.Max(in[1])
			}
			if hi != nil {
				x = x.Min(in[2])
			}
			return x
		})
	}
}
