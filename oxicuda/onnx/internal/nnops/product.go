package nnops

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "MatMul", MinIn: 2, Plan: matMul},
		op.Spec{Name: "Gemm", Since: 7, MinIn: 2, MaxIn: 3, Attrs: "alpha beta transA transB", Plan: gemm},
	)
}

// Product is the Info of a MatMul node, which makes activation(alpha·a·b + bias + residual).
// Its inputs are a, b, bias and residual. The last two may be nil, and broadcast to the result.
type Product struct {
	Alpha      float64 // zero means 1
	Activation dnn.Activation
	Type       nd.Type // of the result; zero means a's
}

// Emit plans such a node.
func (c Product) Emit(p *op.Program, a, b, bias, residual *op.Value) *op.Value {
	return p.Define("MatMul", func(n *op.Node) {
		shape := op.Must(layer.MatMulShape(a.Shape, b.Shape))
		requireFits("the bias", bias, shape...)
		requireFits("the residual", residual, shape...)
		n.Info = c
		n.Output(0, cmp.Or(c.Type, a.Type), shape...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			return layer.MatMul(s, out[0], in[0], in[1], layer.MatMulConfig{Alpha: c.Alpha, Bias: in[2], Residual: in[3], Activation: c.Activation})
		}
	}, a, b, bias, residual).Out[0]
}

// scaled emits alpha·a·b + bias for any alpha, even zero.
func (c Product) scaled(p *op.Program, alpha float64, a, b, bias *op.Value) *op.Value {
	if alpha == 0 || alpha != 1 && !a.Type.IsFloat() {
		y := c.Emit(p, a, b, nil, nil)
		requireFits("the bias", bias, y.Shape...)
		return added(p, times(p, y, alpha), bias)
	}
	if alpha != 1 {
		c.Alpha = alpha
	}
	return c.Emit(p, a, b, bias, nil)
}

func times(p *op.Program, x *op.Value, factor float64) *op.Value {
	if x == nil || factor == 1 {
		return x
	}
	if !x.Type.IsFloat() && factor != math.Trunc(factor) {
		op.Unsupported("scaling %v by %v is not supported", x, factor)
	}
	return mapped(p, x.Type, func(x each.Expr) each.Expr { return x.MulC(factor) }, x)
}

// transposed emits x with its last two dimensions exchanged, if that is asked for and it has two.
func transposed(p *op.Program, x *op.Value, asked bool) *op.Value {
	if !asked || x.Rank() < 2 {
		return x
	}
	order := nd.RowMajor(x.Rank())
	slices.Reverse(order[x.Rank()-2:])
	return p.Permuted(x, order...)
}

func matMul(n *op.Node) {
	op.Require(n.SameType() != nd.Bool, "it cannot multiply bools")
	n.Set(0, Product{}.Emit(n.Program, n.In[0], n.In[1], nil, nil))
}

func gemm(n *op.Node) {
	op.Require(n.SameType() != nd.Bool, "it cannot multiply bools")
	requireRank("A", n.In[0], 2, 2)
	requireRank("B", n.In[1], 2, 2)
	p := n.Program
	a, b := transposed(p, n.In[0], n.Bool("transA", false)), transposed(p, n.In[1], n.Bool("transB", false))
	var c *op.Value
	if beta := n.Float("beta", 1); beta != 0 {
		c = times(p, n.In[2], beta)
	}
	n.Set(0, Product{}.scaled(p, n.Float("alpha", 1), a, b, c))
}
