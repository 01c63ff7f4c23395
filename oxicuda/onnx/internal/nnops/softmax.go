package nnops

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Softmax", MinIn: 1, Attrs: "axis", Plan: alongAxis(softmax)},
		op.Spec{Name: "LogSoftmax", MinIn: 1, Attrs: "axis", Plan: alongAxis(softmax)},
		op.Spec{Name: "Hardmax", MinIn: 1, Attrs: "axis", Plan: alongAxis(hardmax)},
	)
}

// alongAxis plans an operator that, before opset 13, takes all the dimensions from its axis on as one.
func alongAxis(plan func(n *op.Node, x *op.Value, axis int)) func(*op.Node) {
	return func(n *op.Node) {
		x := n.In[0]
		requireFloat(x)
		if n.Opset >= 13 {
			plan(n, x, x.Axis(n.Int("axis", -1)))
			return
		}
		axis := x.Axis(n.Int("axis", 1))
		rows := n.Reshaped(x, append(x.Shape[:axis:axis], nd.Count(x.Shape[axis:]))...)
		n.Set(0, n.Reshaped(n.Emit(n.Op, nil, rows), x.Shape...))
	}
}

// softmax leaves its dimension in Info.
func softmax(n *op.Node, x *op.Value, axis int) {
	run, finish := layer.Softmax, each.Expr.Exp
	if n.Op == "LogSoftmax" {
		run, finish = layer.LogSoftmax, each.Expr.Float
	}
	if !Layered(x.Type) || x.Rank() > maxLayerRank {
		wide, axes := each.Computed(x.Type), []int{axis}
		most := reduced(n.Program, wide, reduce.Formula{Op: reduce.Max}, axes, x)
		sum := reduced(n.Program, wide, reduce.Formula{Op: reduce.Sum, Before: each.X.Sub(each.Y).Exp(), After: each.X.Log()}, axes, x, most)
		n.Set(0, n.Mapped(x.Type, func(in []each.Expr) each.Expr { return finish(in[0].Sub(in[1]).Sub(in[2])) }, x, most, sum))
		return
	}
	n.Info, n.Follows = axis, true
	n.Output(0, x.Type, x.Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return run(s, out[0], in[0], axis) }
}

func hardmax(n *op.Node, x *op.Value, axis int) {
	first := reduced(n.Program, nd.Int32, reduce.Formula{Op: reduce.ArgMax}, []int{axis}, x)
	n.Set(0, computed(n.Program, x.Type, x.Shape, each.Index(axis).Eq(each.X), nil, first))
}
