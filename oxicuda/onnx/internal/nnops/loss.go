package nnops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const attrs = "ignore_index reduction"
	check := func(n *op.Node) { lossReduction(n) }
	op.Register(
		op.Spec{Name: "NegativeLogLikelihoodLoss", MinIn: 2, MaxIn: 3, Attrs: attrs, Check: check, Plan: func(n *op.Node) { n.Set(0, loss(n, n.In[0])) }},
		op.Spec{Name: "SoftmaxCrossEntropyLoss", MinIn: 2, MaxIn: 3, Attrs: attrs, Check: check, Plan: func(n *op.Node) {
			logs := n.Emit("LogSoftmax", op.Attrs{"axis": 1}, n.In[0])
			setWanted(n, loss(n, logs), logs)
		}},
	)
}

func lossReduction(n *op.Node) string { return n.Choice("reduction", "mean", "sum", "none") }

// loss emits the loss for logarithms of probabilities, whose classes lie along dimension 1.
func loss(n *op.Node, logs *op.Value) *op.Value {
	p, targets, weights, wide := n.Program, n.In[1], n.In[2], each.Computed(logs.Type)
	requireFloat(logs)
	requireRank("the input", logs, 2, nd.MaxRank)
	shape := slices.Delete(slices.Clone(logs.Shape), 1, 2)
	requireIndices("the target", targets, shape...)
	requireShape("the weight", weights, logs.Shape[1])
	targets = p.Converted(p.Reshaped(targets, op.With(logs.Shape, 1, 1)...), nd.Int32)
	chosen, weight := p.Emit("GatherElements", op.Attrs{"axis": 1}, logs, targets), each.Const(1)
	if weights != nil {
		weights, weight = gathered(p, weights, targets, 0), each.Z
	}
	term := each.Y.Neg().Mul(weight)
	if ignored := n.Int("ignore_index", math.MaxInt); math.MinInt32 <= ignored && ignored <= math.MaxInt32 {
		skipped := each.X.EqC(float64(ignored))
		term, weight = each.Where(skipped, each.Const(0), term), each.Where(skipped, each.Const(0), weight)
	}
	if lossReduction(n) == "none" {
		return p.Reshaped(computed(p, logs.Type, targets.Shape, term, nil, targets, chosen, weights), shape...)
	}
	total := func(e each.Expr) *op.Value {
		terms := computed(p, wide, targets.Shape, e, nil, targets, chosen, weights)
		return p.Reshaped(reduced(p, wide, reduce.Formula{Op: reduce.Sum}, axesFrom(0, terms), terms))
	}
	if lossReduction(n) == "sum" {
		return p.Converted(total(term), logs.Type)
	}
	return p.Mapped(logs.Type, func(in []each.Expr) each.Expr { return in[0].Div(in[1]) }, total(term), total(weight))
}
