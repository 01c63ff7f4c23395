package ops

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Constant", Attrs: "value value_float value_floats value_int value_ints", Note: "no strings or sparse tensors", Plan: constant},
		op.Spec{Name: "ConstantOfShape", MinIn: 1, Attrs: "value", Plan: constantOfShape},
		op.Spec{Name: "Range", MinIn: 3, Attrs: "stash_type", Plan: numberRange},
		op.Spec{Name: "EyeLike", MinIn: 1, Attrs: "dtype k", Check: checkType("dtype"), Plan: eyeLike},
	)
}

// checkType returns a check that an attribute names a supported type, if it is there.
func checkType(name string) func(*op.Node) { return func(n *op.Node) { n.Type(name, 0) } }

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

// constantOfShape is a view of one element, so it takes no memory.
func constantOfShape(n *op.Node) {
	value := op.Scalar(nd.Float32, 0)
	if h := n.Tensor("value"); h != nil {
		value = n.Single(op.Constant(h))
	}
	n.Set(0, n.Expanded(value, whole(n.In[0])...))
}

// counting emits the int32 vector 0, 1, 2 and so on.
func counting(n *op.Node, count int) *op.Value {
	if count > math.MaxInt32 {
		op.Fail(nd.Limit("it counts to %d, and the most is %d", count, math.MaxInt32))
	}
	return n.Define("Count", func(n *op.Node) {
		n.Output(0, nd.Int32, count)
		n.Run = func(s *driver.Stream, out, _ []nd.Array) error { return each.Run(s, out[0], each.Position) }
		n.Fold = func(out, _ []nd.Host) {
			for i := range count {
				out[0].SetInt(i, int64(i))
			}
		}
	}).Out[0]
}

func numberRange(n *op.Node) {
	t := numbers.check(n.SameType())
	if t.Size() == 2 { // the others have no use for it
		n.Precision("stash_type", t)
	}
	start, limit, delta := n.In[0].Float(0), n.In[1].Float(0), n.In[2].Float(0)
	op.Require(delta != 0, "its step is zero")
	count, within := math.Ceil((limit-start)/delta), each.Computed(t)
	first, step := op.Scalar(within, start), op.Scalar(within, delta)
	if t.IsInteger() {
		from, to, by := n.In[0].Read().Int(0), n.In[1].Read().Int(0), n.In[2].Read().Int(0)
		if count = float64(steps(from, to, by)); from == int64(int32(from)) && to == int64(int32(to)) {
			within = nd.Int32 // which every device has
		}
		first, step = integer(within, from), integer(within, by)
	}
	op.Require(count <= math.MaxInt32, "there are too many steps of %v from %v to %v", delta, start, limit)
	v := n.Converted(counting(n, int(max(count, 0))), within)
	if delta != 1 {
		v = n.Emit("Mul", nil, v, step)
	}
	if start != 0 {
		v = n.Emit("Add", nil, v, first)
	}
	n.Set(0, n.Converted(v, t))
}

// steps returns how many numbers there are from one up to another, or down to it, without overflowing.
func steps(from, to, by int64) uint64 {
	switch {
	case by > 0 && from < to:
		return (uint64(to-from)-1)/uint64(by) + 1
	case by < 0 && from > to:
		return (uint64(from-to)-1)/uint64(-by) + 1
	}
	return 0
}

func eyeLike(n *op.Node) {
	x := n.In[0]
	op.Require(x.Rank() == 2, "%v should be a matrix", x)
	one := n.Expanded(op.Scalar(n.Type("dtype", x.Type), 1), x.Shape...)
	k := op.Ints(n.Int("k", 0))
	n.Set(0, n.Emit("Trilu", op.Attrs{"upper": 0}, n.Emit("Trilu", nil, one, k), k))
}
