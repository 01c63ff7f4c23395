package fuse

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// gates is the activations that exporters spell out as scale·x·gate(x).
var gates = []struct {
	f     dnn.Activation
	scale float64
	is    func(gate, x *op.Value) bool
}{
	{dnn.SiLU, 1, func(gate, x *op.Value) bool { return applied(gate, dnn.Sigmoid) == x }},
	{dnn.Mish, 1, func(gate, x *op.Value) bool { return applied(applied(gate, dnn.Tanh), dnn.Softplus) == x }},
	{dnn.HardSwish, 1, func(gate, x *op.Value) bool { return applied(gate, dnn.HardSigmoid(1.0/6)) == x }},
	{dnn.HardSwish, 1.0 / 6, func(gate, x *op.Value) bool { return plus(applied(gate, dnn.ReLU6), 3) == x }},
	{dnn.GELU, 0.5, func(gate, x *op.Value) bool { return power(operand(plus(gate, 1), "Erf"), 1/math.Sqrt2, x, 1) }},
	{dnn.GELUTanh, 0.5, func(gate, x *op.Value) bool {
		t := termOf(applied(plus(gate, 1), dnn.Tanh), nil)
		if len(t.factors) == 1 && near(t.scale, math.Sqrt2/math.SqrtPi, x.Type) {
			for linear, cubic := range either(t.factors[0], "Add") {
				if linear == x && power(cubic, 0.044715, x, 3) {
					return true
				}
			}
		}
		return false
	}},
}

// findActivation makes one node of an activation's pieces.
func findActivation(n *op.Node) *op.Value {
	y := n.Out[0]
	if !nnops.Layered(y.Type) || n.Op != "Mul" && n.Op != "Div" {
		return nil
	}
	t := termOf(y, nil)
	if len(t.factors) != 2 {
		return nil
	}
	for _, g := range gates {
		for i, x := range t.factors {
			if alike(x, y) && near(t.scale, g.scale, y.Type) && g.is(t.factors[1-i], x) {
				return n.Define("Activation", func(n *op.Node) {
					n.Info = g.f
					n.Map(y.Type, func(in []each.Expr) each.Expr { return activate.Forward(in[0], g.f) })
				}, x).Out[0]
			}
		}
	}
	return nil
}

// applied returns x if v is f(x).
func applied(v *op.Value, f dnn.Activation) *op.Value {
	if v == nil || v.Node == nil || activationOf(v.Node) != f {
		return nil
	}
	return v.Node.In[0]
}

// activationOf returns the function of its first input that n is, or None.
func activationOf(n *op.Node) dnn.Activation {
	f, _ := n.Info.(dnn.Activation)
	return f
}
