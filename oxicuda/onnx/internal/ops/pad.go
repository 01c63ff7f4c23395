package ops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Pad", Since: 2, MinIn: 1, MaxIn: 4, Attrs: "mode pads value", Check: checking(padMode), Plan: pad},
		op.Spec{Name: "CenterCropPad", MinIn: 2, Attrs: "axes", Plan: centerCropPad},
		op.Spec{Name: "Trilu", MinIn: 1, MaxIn: 2, Attrs: "upper", Plan: trilu},
	)
}

func padMode(n *op.Node) move.Mode {
	names := []string{move.Constant: "constant", move.Edge: "edge", move.Reflect: "reflect", move.Wrap: "wrap"}
	return move.Mode(slices.Index(names, n.Choice("mode", names...)))
}

// pad keeps its constant, or nil, as the second input. It leaves in Info how much it adds before each dimension.
func pad(n *op.Node) {
	x, value, mode := n.In[0], n.In[2], padMode(n)
	pads, _ := setting(n, "pads", 1)
	axes, given := setting(n, "axes", 3)
	if !given {
		axes = nd.RowMajor(x.Rank())
	}
	op.Require(len(pads) == 2*len(axes), "the pads %v should be two for each of %d dimensions", pads, len(axes))
	op.Require(!slices.ContainsFunc(pads, func(p int) bool { return p > math.MaxInt/4 || p < math.MinInt/4 }), "the pads %v are too large", pads)
	before, shape := make([]int, x.Rank()), slices.Clone(x.Shape)
	for i, dim := range op.Must(nd.Axes(axes, x.Rank())) {
		before[dim] = pads[i]
		shape[dim] += pads[i] + pads[len(axes)+i]
	}
	switch {
	case !slices.ContainsFunc(pads, func(p int) bool { return p != 0 }):
		n.Set(0, x)
		return
	case mode != move.Constant, value != nil && value.Len() == 0:
		value = nil
	case value != nil:
		n.SameType(0, 2)
		value = n.Single(value)
	case n.Has("value"):
		value = op.Scalar(x.Type, n.Float("value", 0))
	}
	n.In, n.Info, n.Follows = []*op.Value{x, value}, before, true
	n.Output(0, x.Type, shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		return move.Pad(s, out[0], in[0], before, mode, in[1])
	}
}

func centerCropPad(n *op.Node) {
	x, sizes := n.In[0], whole(n.In[1])
	axes := n.Ints("axes", nd.RowMajor(x.Rank())...)
	op.Require(len(sizes) == len(axes), "the shape %v should have a size for each of the axes %v", sizes, axes)
	op.Fail(nd.CheckShape(sizes))
	pads := make([]int, 2*len(axes))
	for i, axis := range axes {
		more := sizes[i] - x.Shape[x.Axis(axis)]
		pads[i], pads[len(axes)+i] = more/2, more-more/2
	}
	n.Set(0, n.Emit("Pad", nil, x, op.Ints(pads...), nil, op.Ints(axes...)))
}

func trilu(n *op.Node) {
	x, k, upper := n.In[0], n.In[1].Int(0), n.Bool("upper", true)
	op.Require(x.Rank() >= 2, "%v should be matrices", x)
	n.In, n.Info = n.In[:1], k
	n.Output(0, x.Type, x.Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return move.Triangle(s, out[0], in[0], k, upper) }
}
