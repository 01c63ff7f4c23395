package ops

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// waits is the note on operators whose results' shapes depend on the data.
const waits = "waits for the device"

func init() {
	op.Register(
		op.Spec{Name: "TopK", MinIn: 1, MaxIn: 2, Attrs: "axis k largest sorted", Plan: topK},
		op.Spec{Name: "NonZero", MinIn: 1, Note: waits, Plan: nonZero},
		op.Spec{Name: "Compress", MinIn: 2, Attrs: "axis", Note: waits, Plan: compress},
	)
}

func topK(n *op.Node) {
	x := n.In[0]
	op.Require(n.Has("k") != (n.In[1] != nil), "k should be either an attribute or an input")
	axis, k, largest := x.Axis(n.Int("axis", -1)), n.In[1].Int(n.Int("k", 0)), n.Bool("largest", true)
	op.Require(0 <= k && k <= x.Shape[axis], "%v does not have %d elements along dimension %d", x, k, axis)
	op.Require(len(n.Out) == 2, "it has %d outputs, and should have two", len(n.Out))
	n.In = n.In[:1]
	n.Output(0, x.Type, op.With(x.Shape, axis, k)...)
	n.Output(1, nd.Int64, op.With(x.Shape, axis, k)...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		return move.TopK(s, out[0], out[1], in[0], axis, largest)
	}
}

// dynamic plans a node that has one output, whose shape only the data gives.
func dynamic(n *op.Node, f func(s *driver.Stream, in []nd.Array) (nd.Array, error)) {
	op.Require(len(n.Out) == 1, "it has %d outputs, and should have one", len(n.Out))
	n.Dynamic = func(s *driver.Stream, in []nd.Array) ([]nd.Array, error) {
		a, err := f(s, in)
		if err != nil {
			return nil, err
		}
		return []nd.Array{a}, nil
	}
}

func nonZero(n *op.Node) {
	x := n.In[0]
	if !x.Const || x.Rank() == 0 {
		dynamic(n, func(s *driver.Stream, in []nd.Array) (nd.Array, error) { return move.Nonzero(s, in[0], nd.Int64) })
		return
	}
	// Before Range, PyTorch exported arange in this way. The result is a constant, and runs need not wait for it.
	flags := n.Reshaped(n.Converted(n.Converted(x, nd.Bool), nd.Int32), x.Len())
	places := n.EmitAll("TopK", op.Attrs{"k": n.Emit("ReduceSum", nil, flags).Int(0)}, 2, flags)[1]
	strides := make([]int, x.Rank())
	for dim := range strides {
		strides[dim] = nd.Count(x.Shape[dim+1:])
	}
	column := func(values []int) *op.Value { return along(n, n.Converted(op.Ints(values...), nd.Int32), 0, 2) }
	coordinates := n.Mapped(nd.Int32, func(in []each.Expr) each.Expr { return in[0].Div(in[1]).Rem(in[2]) },
		n.Converted(places, nd.Int32), column(strides), column(x.Shape))
	n.Set(0, n.Converted(coordinates, nd.Int64))
}

func compress(n *op.Node) {
	bools.check(n.In[1].Type)
	flat, axis := !n.Has("axis"), n.Int("axis", 0)
	dynamic(n, func(s *driver.Stream, in []nd.Array) (nd.Array, error) {
		x, mask := in[0], in[1]
		if flat {
			packed, release, err := each.Pack(s, x)
			if err != nil {
				return nd.Array{}, err
			}
			defer release()
			x, _ = packed.Reshape(x.Len())
		}
		return move.Compress(s, x, mask, axis)
	})
}
