package nnops

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(op.Spec{Name: "Softmax", MinIn: 1, Attrs: "axis", Plan: softmax})
}

// softmax leaves its dimension in Info.
func softmax(n *op.Node) {
	x := n.In[0]
	if n.Opset < 13 { // over all the dimensions from the axis on
		axis := x.Axis(n.Int("axis", 1))
		rows := n.Reshaped(x, append(x.Shape[:axis:axis], nd.Count(x.Shape[axis:]))...)
		n.Set(0, n.Reshaped(n.Emit(n.Op, nil, rows), x.Shape...))
		return
	}
	axis := x.Axis(n.Int("axis", -1))
	n.Info = axis
	n.Output(0, x.Type, x.Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return layer.Softmax(s, out[0], in[0], axis) }
}
