package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	for name, f := range map[string]dnn.Activation{
		"Sigmoid": dnn.Sigmoid, "Tanh": dnn.Tanh, "HardSwish": dnn.HardSwish, "Softplus": dnn.Softplus, "Mish": dnn.Mish,
	} {
		op.Register(op.Spec{Name: name, MinIn: 1, Plan: func(n *op.Node) { fusible(n, floats, f) }})
	}
	op.Register(
		op.Spec{Name: "Relu", MinIn: 1, Plan: func(n *op.Node) { fusible(n, numbers, dnn.ReLU) }},
		op.Spec{Name: "Gelu", MinIn: 1, Attrs: "approximate", Check: checking(gelu), Plan: func(n *op.Node) { fusible(n, floats, gelu(n)) }},
		op.Spec{Name: "LeakyRelu", MinIn: 1, Attrs: "alpha", Plan: func(n *op.Node) { fusible(n, floats, dnn.LeakyReLU(float32(n.Float("alpha", 0.01)))) }},
		op.Spec{Name: "Elu", MinIn: 1, Attrs: "alpha", Plan: func(n *op.Node) { fusible(n, floats, dnn.ELU(float32(n.Float("alpha", 1)))) }},
		op.Spec{Name: "HardSigmoid", MinIn: 1, Attrs: "alpha beta", Plan: hardSigmoid},
		op.Spec{Name: "Swish", MinIn: 1, Attrs: "alpha", Plan: swish},
		op.Spec{Name: "Selu", MinIn: 1, Attrs: "alpha gamma", Plan: selu},
		op.Spec{Name: "Celu", MinIn: 1, Attrs: "alpha", Plan: celu},
		op.Spec{Name: "ThresholdedRelu", MinIn: 1, Attrs: "alpha", Plan: thresholdedRelu},
		op.Spec{Name: "Shrink", MinIn: 1, Attrs: "bias lambd", Plan: shrink},
		op.Spec{Name: "Softsign", MinIn: 1, Plan: unary(floats, func(x each.Expr) each.Expr { return x.Div(x.Abs().AddC(1)) }, onHost{})},
		op.Spec{Name: "PRelu", Since: 7, MinIn: 2, Plan: prelu},
	)
}

// fusible leaves the activation in Info, for a product's kernel to take over.
func fusible(n *op.Node, takes kinds, f dnn.Activation) {
	n.Info = f
	unary(takes, func(x each.Expr) each.Expr { return activate.Forward(x, f) }, onHost{})(n)
}

// curve plans an activation that package dnn lacks.
func curve(n *op.Node, f func(x each.Expr) each.Expr) { unary(floats, f, onHost{})(n) }

func gelu(n *op.Node) dnn.Activation {
	if n.Choice("approximate", "none", "tanh") == "tanh" {
		return dnn.GELUTanh
	}
	return dnn.GELU
}

func hardSigmoid(n *op.Node) {
	alpha, beta := n.Float("alpha", 0.2), n.Float("beta", 0.5)
	if beta == 0.5 {
		fusible(n, floats, dnn.HardSigmoid(float32(alpha)))
		return
	}
	curve(n, func(x each.Expr) each.Expr { return x.MulC(alpha).AddC(beta).MaxC(0).MinC(1) })
}

func swish(n *op.Node) {
	alpha := n.Float("alpha", 1)
	if alpha == 1 {
		fusible(n, floats, dnn.SiLU)
		return
	}
	curve(n, func(x each.Expr) each.Expr { return x.Mul(x.MulC(alpha).Sigmoid()) })
}

func selu(n *op.Node) {
	alpha, gamma := n.Float("alpha", 1.67326319217681884765625), n.Float("gamma", 1.05070102214813232421875)
	curve(n, func(x each.Expr) each.Expr { return activate.Forward(x, dnn.ELU(float32(alpha))).MulC(gamma) })
}

func celu(n *op.Node) {
	alpha := n.Float("alpha", 1)
	op.Require(alpha != 0, "alpha must not be zero")
	curve(n, func(x each.Expr) each.Expr { return each.Where(x.GtC(0), x, x.DivC(alpha).Expm1().MulC(alpha)) })
}

func thresholdedRelu(n *op.Node) {
	alpha := n.Float("alpha", 1)
	curve(n, func(x each.Expr) each.Expr { return each.Where(x.GtC(alpha), x, each.Const(0)) })
}

func shrink(n *op.Node) {
	bias, limit, wide := n.Float("bias", 0), n.Float("lambd", 0.5), nd.Float64
	if t := n.In[0].Type; t.IsFloat() {
		wide = each.Computed(t)
	}
	unary(numbers, func(x each.Expr) each.Expr {
		x = x.Cast(wide)
		return each.Where(x.LtC(-limit), x.AddC(bias), each.Where(x.GtC(limit), x.SubC(bias), each.Const(0)))
	}, onHost{})(n)
}

func prelu(n *op.Node) {
	binary(numbers, func(x, slope each.Expr) each.Expr { return each.Where(x.LtC(0), x.Mul(slope), x) }, onHost{})(n)
	op.Require(slices.Equal(n.Out[0].Shape, n.In[0].Shape), "the slope %v does not broadcast to %v", n.In[1], n.In[0])
}
