package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	for name, r := range map[string]reduction{
		"Sum": {Op: reduce.Sum, join: adding}, "Prod": {Op: reduce.Product, join: multiplying}, "Mean": {Op: reduce.Mean},
		"Max": {Op: reduce.Max, ofBools: reduce.Any, join: greatest}, "Min": {Op: reduce.Min, ofBools: reduce.All, join: least},
		"L1": {Op: reduce.L1}, "L2": {Op: reduce.L2}, "SumSquare": {Op: reduce.SumSquares},
		"LogSum": {Op: reduce.Sum, after: each.X.Log()}, "LogSumExp": {Op: reduce.LogSumExp},
	} {
		op.Register(op.Spec{Name: "Reduce" + name, MinIn: 1, MaxIn: 2, Attrs: "axes keepdims noop_with_empty_axes", Plan: r.plan})
	}
	op.Register(
		op.Spec{Name: "ArgMax", MinIn: 1, Attrs: "axis keepdims select_last_index", Plan: extreme(reduce.ArgMax, reduce.LastArgMax)},
		op.Spec{Name: "ArgMin", MinIn: 1, Attrs: "axis keepdims select_last_index", Plan: extreme(reduce.ArgMin, reduce.LastArgMin)},
		op.Spec{Name: "CumSum", MinIn: 2, Attrs: "exclusive reverse", Plan: running(reduce.Sum)},
		op.Spec{Name: "CumProd", MinIn: 2, Attrs: "exclusive reverse", Plan: running(reduce.Product)},
	)
}

type reduction struct {
	reduce.Op
	ofBools reduce.Op
	after   each.Expr
	join    onHost
}

func (r reduction) plan(n *op.Node) {
	x := n.In[0]
	axes, _ := setting(n, "axes", 1)
	if len(axes) == 0 && !n.Bool("noop_with_empty_axes", false) {
		axes = nd.RowMajor(x.Rank())
	}
	if x.Type == nd.Bool && r.ofBools != 0 {
		r.Op = r.ofBools
	} else {
		numbers.check(x.Type)
	}
	kept := reduceOver(n, x.Type, reduce.Formula{Op: r.Op, After: r.after}, axes)
	if r.join.ints != nil && fitsInt64(x.Type) && x.Len() > 0 {
		n.Fold = func(out, in []nd.Host) {
			y, begun := out[0], make([]bool, out[0].Len())
			y.Shape = kept
			for i := range in[0].Len() {
				at, value := op.Source(in[0], y, i), in[0].Int(i)
				if begun[at] {
					value = r.join.ints(y.Int(at), value)
				}
				y.SetInt(at, value)
				begun[at] = true
			}
		}
	}
}

// reduceOver plans a reduction of the first input, and returns its shape with ones for the axes. It leaves those in Info, in order.
func reduceOver(n *op.Node, t nd.Type, f reduce.Formula, axes []int) (kept []int) {
	x := n.In[0]
	axes = op.Must(nd.Axes(axes, x.Rank()))
	slices.Sort(axes)
	kept = op.Must(reduce.Shape(x.Shape, true, axes...))
	n.In, n.Info, n.Follows = n.In[:1], axes, true
	n.Output(0, t, op.Must(reduce.Shape(x.Shape, n.Bool("keepdims", true), axes...))...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		y, _ := out[0].Reshape(kept...) // ones fit anywhere
		return reduce.RunWith(s, y, f, in[0])
	}
	return kept
}

func extreme(first, last reduce.Op) func(*op.Node) {
	return func(n *op.Node) {
		x, f := n.In[0], reduce.Formula{Op: first}
		if (numbers | bools).check(x.Type); n.Bool("select_last_index", false) {
			f.Op = last
		}
		axis := x.Axis(n.Int("axis", 0))
		reduceOver(n, nd.Int64, f, []int{axis})
		op.Require(x.Shape[axis] > 0 || n.Out[0].Len() == 0, "%v has nothing to choose from along dimension %d", x, axis)
	}
}

func running(how reduce.Op) func(*op.Node) {
	return func(n *op.Node) {
		x := n.In[0]
		axis := x.Axis(n.In[1].Int(0))
		options := reduce.ScanOptions{Exclusive: n.Bool("exclusive", false), Reverse: n.Bool("reverse", false)}
		n.In, n.Info = n.In[:1], axis
		n.Output(0, numbers.check(x.Type), x.Shape...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			return reduce.Scan(s, out[0], how, in[0], axis, options)
		}
	}
}
