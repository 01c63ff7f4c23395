package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// maxItems bounds a sequence that one node makes, since each item is planned.
const maxItems = 1 << 16

func init() {
	op.Register(
		op.Spec{Name: "SequenceEmpty", Attrs: "dtype", Check: checkType("dtype"), Plan: func(n *op.Node) { n.Set(0, op.Sequence()) }},
		op.Spec{Name: "SequenceConstruct", MinIn: 1, MaxIn: op.Many, Plan: func(n *op.Node) { n.Set(0, op.Sequence(variadic(n)...)) }},
		op.Spec{Name: "SequenceLength", MinIn: 1, Containers: true, Plan: func(n *op.Node) { n.Set(0, integer(nd.Int64, int64(len(items(n))))) }},
		op.Spec{Name: "SequenceAt", MinIn: 2, Containers: true, Plan: func(n *op.Node) { n.Set(0, items(n)[position(n, 1, 0)]) }},
		op.Spec{Name: "SequenceInsert", MinIn: 2, MaxIn: 3, Containers: true, Plan: sequenceInsert},
		op.Spec{Name: "SequenceErase", MinIn: 1, MaxIn: 2, Containers: true, Plan: sequenceErase},
		op.Spec{Name: "SplitToSequence", MinIn: 1, MaxIn: 2, Attrs: "axis keepdims", Plan: splitToSequence},
		op.Spec{Name: "ConcatFromSequence", MinIn: 1, Attrs: "axis new_axis", Containers: true, Check: needs("axis"), Plan: concatFromSequence},
		op.Spec{Name: "Optional", MaxIn: 1, Attrs: "type", Containers: true, Plan: func(n *op.Node) { n.Set(0, op.Optional(n.In[0])) }},
		op.Spec{Name: "OptionalHasElement", MaxIn: 1, Containers: true, Plan: optionalHasElement},
		op.Spec{Name: "OptionalGetElement", MinIn: 1, Containers: true, Plan: optionalGetElement},
	)
}

// items returns the tensors of a node's first input, which is a sequence. The others are tensors.
func items(n *op.Node) []*op.Value {
	op.Require(n.In[0].Kind == graph.Sequence, "%v should be a sequence", n.In[0])
	for _, v := range n.In[1:] {
		op.Require(v == nil || v.Kind == graph.Tensor, "%v should be a tensor", v)
	}
	return n.In[0].Items
}

// position returns the place in the sequence that an input names. The last, and the default, is that many beyond its last item.
func position(n *op.Node, input, beyond int) int {
	count := len(items(n))
	given := n.In[input].Int(count - 1 + beyond)
	at := given
	if at < 0 {
		at += count
	}
	op.Require(0 <= at && at < count+beyond, "a sequence of %d has no position %d", count, given)
	return at
}

func sequenceInsert(n *op.Node) {
	all, v := items(n), n.In[1]
	op.Require(len(all) == 0 || all[0].Type == v.Type, "%v differs in type from the sequence's items", v)
	n.Set(0, op.Sequence(slices.Insert(slices.Clone(all), position(n, 2, 1), v)...))
}

func sequenceErase(n *op.Node) {
	at := position(n, 1, 0)
	n.Set(0, op.Sequence(slices.Delete(slices.Clone(items(n)), at, at+1)...))
}

func splitToSequence(n *op.Node) {
	x, given := n.In[0], n.In[1]
	axis := x.Axis(n.Int("axis", 0))
	var sizes []int
	if given != nil && given.Rank() > 0 {
		sizes = whole(given)
	} else {
		most := given.Int(1)
		op.Require(most > 0, "%d is not the size of a part", most)
		for left := x.Shape[axis]; left > 0 && len(sizes) <= maxItems; left -= most {
			sizes = append(sizes, min(most, left))
		}
	}
	if len(sizes) > maxItems {
		op.Fail(nd.Limit("it splits %v into more than %d parts", x, maxItems))
	}
	all := pieces(n, x, axis, sizes)
	if given == nil && !n.Bool("keepdims", true) {
		for i, v := range all {
			all[i] = n.Emit("Squeeze", nil, v, op.Ints(axis))
		}
	}
	n.Set(0, op.Sequence(all...))
}

func concatFromSequence(n *op.Node) {
	all, axis := slices.Clone(items(n)), n.Int("axis", 0)
	op.Require(len(all) > 0, "the sequence is empty")
	if n.Bool("new_axis", false) {
		for i, v := range all {
			all[i] = n.Emit("Unsqueeze", nil, v, op.Ints(axis))
		}
	}
	n.Set(0, n.Emit("Concat", op.Attrs{"axis": axis}, all...))
}

// element returns what an optional holds, or nil. Any other value holds itself.
func element(v *op.Value) *op.Value {
	switch {
	case v == nil || v.Kind != graph.Optional:
		return v
	case len(v.Items) == 0:
		return nil
	}
	return v.Items[0]
}

func optionalHasElement(n *op.Node) {
	has := 0.0
	if element(n.In[0]) != nil {
		has = 1
	}
	n.Set(0, op.Scalar(nd.Bool, has))
}

func optionalGetElement(n *op.Node) {
	v := element(n.In[0])
	op.Require(v != nil, "the optional holds nothing")
	n.Set(0, v)
}
