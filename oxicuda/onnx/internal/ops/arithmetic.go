package ops

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(op.Spec{Name: "Add", MinIn: 2, Plan: add})
}

func add(n *op.Node) {
	t := n.SameType()
	n.Map(t, func(in []each.Expr) each.Expr { return in[0].Add(in[1]) })
	if t.IsInteger() {
		n.Fold = func(out, in []nd.Host) {
			for i := range out[0].Len() {
				out[0].SetInt(i, in[0].Int(op.Source(out[0], in[0], i))+in[1].Int(op.Source(out[0], in[1], i)))
			}
		}
	}
}
