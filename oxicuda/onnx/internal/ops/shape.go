package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Identity", MinIn: 1, Containers: true, Plan: func(n *op.Node) { n.Set(0, n.In[0]) }},
		op.Spec{Name: "Constant", Attrs: "value value_float value_floats value_int value_ints", Plan: constant},
		op.Spec{Name: "Shape", MinIn: 1, Attrs: "start end", Plan: shapeOf},
		op.Spec{Name: "Size", MinIn: 1, Plan: func(n *op.Node) { n.Set(0, n.Reshaped(op.Ints(n.In[0].Len()))) }},
		op.Spec{Name: "Reshape", Since: 5, MinIn: 2, Attrs: "allowzero", Plan: reshape},
	)
}

func constant(n *op.Node) {
	op.Require(len(n.Attrs) == 1, "it has %d values, and should have one", len(n.Attrs))
	switch {
	case n.Has("value"):
		n.Set(0, op.Constant(n.Tensor("value")))
	case n.Has("value_int"):
		n.Set(0, n.Reshaped(op.Ints(n.Int("value_int", 0))))
	case n.Has("value_ints"):
		n.Set(0, op.Ints(n.Ints("value_ints")...))
	case n.Has("value_float"):
		n.Set(0, op.Scalar(nd.Float32, n.Float("value_float", 0)))
	default:
		values := n.Floats("value_floats")
		h := nd.NewHost(nd.Float32, len(values))
		for i, x := range values {
			h.SetFloat(i, x)
		}
		n.Set(0, op.Constant(&h))
	}
}

func shapeOf(n *op.Node) {
	shape := n.In[0].Shape
	bound := func(i int) int {
		if i < 0 {
			i += len(shape)
		}
		return min(max(i, 0), len(shape))
	}
	start, end := bound(n.Int("start", 0)), bound(n.Int("end", len(shape)))
	n.Set(0, op.Ints(shape[start:max(start, end)]...))
}

func reshape(n *op.Node) {
	x, shape := n.In[0], n.In[1].Ints()
	if !n.Bool("allowzero", false) {
		op.Require(!slices.Contains(shape[min(x.Rank(), len(shape)):], 0), "%v copies a size that %v lacks", shape, x)
		for dim, size := range shape {
			if size == 0 {
				shape[dim] = x.Shape[dim]
			}
		}
	}
	n.Reshape(shape...)
}
