package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const gathers, scatters = "an index out of range gives zero, or an error if it is a constant", "an index out of range is skipped"
	op.Register(
		op.Spec{Name: "Gather", MinIn: 2, Attrs: "axis", Note: gathers, Plan: gather},
		op.Spec{Name: "GatherElements", MinIn: 2, Attrs: "axis", Note: gathers, Plan: func(n *op.Node) { gatherBy(n, elements(n)) }},
		op.Spec{Name: "GatherND", MinIn: 2, Attrs: "batch_dims", Note: gathers, Plan: func(n *op.Node) { gatherBy(n, tuples(n)) }},
		op.Spec{Name: "Scatter", MinIn: 3, Attrs: "axis", Note: scatters, Plan: scatterElements},
		op.Spec{Name: "ScatterElements", MinIn: 3, Attrs: "axis reduction", Note: scatters, Check: checking(combine), Plan: scatterElements},
		op.Spec{Name: "ScatterND", MinIn: 3, Attrs: "reduction", Note: scatters, Check: checking(combine), Plan: func(n *op.Node) { scatterBy(n, tuples(n)) }},
		op.Spec{Name: "TensorScatter", MinIn: 2, MaxIn: 3, Attrs: "axis mode", Note: scatters, Check: checking(circular), Plan: tensorScatter},
		op.Spec{Name: "ReverseSequence", MinIn: 2, Attrs: "batch_axis time_axis", Plan: reverseSequence},
		op.Spec{Name: "OneHot", MinIn: 3, Attrs: "axis", Plan: oneHot},
	)
}

// selector is a way to take a node's second input as places in its first.
type selector struct {
	of     func(shape []int, indices nd.Array, number int) (move.Selection, error)
	number int   // an axis, or a count of dimensions
	sizes  []int // of the dimensions that the indices are along, in turn
}

func byAxis(n *op.Node, of func([]int, nd.Array, int) (move.Selection, error)) selector {
	axis := n.In[0].Axis(n.Int("axis", 0))
	return selector{of, axis, n.In[0].Shape[axis:][:1]}
}

func elements(n *op.Node) selector { return byAxis(n, move.Elements) }

func tuples(n *op.Node) selector {
	x, indices, batch := n.In[0], n.In[1], n.Int("batch_dims", 0)
	last := indices.Rank() - 1
	op.Require(0 <= batch && batch <= last && indices.Shape[last] <= x.Rank()-batch, "%v are not coordinates in %v after %d shared dimensions", indices, x, batch)
	return selector{move.Tuples, batch, x.Shape[batch:][:indices.Shape[last]]}
}

// shape returns that of the selection. It refuses indices that are known to be out of range.
func (by selector) shape(n *op.Node) []int {
	x, indices := n.In[0], n.In[1]
	sel := op.Must(by.of(x.Shape, nd.Array{Type: indices.Type, Shape: indices.Shape, Strides: make([]int, indices.Rank())}, by.number))
	if indices.Host != nil {
		for i := range indices.Len() {
			if at, size := indices.Host.Int(i), int64(by.sizes[i%len(by.sizes)]); at < -size || at >= size {
				op.Fail(nd.Invalid("index %d is outside a dimension of size %d in %v", at, size, x))
			}
		}
	}
	return sel.Shape
}

func gatherBy(n *op.Node, by selector) {
	n.Output(0, n.In[0].Type, by.shape(n)...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		sel, err := by.of(in[0].Shape, in[1], by.number)
		if err != nil {
			return err
		}
		return move.Gather(s, out[0], in[0], sel)
	}
}

// gather is a view if its indices are constants that rise evenly, as one alone does. Otherwise it leaves its dimension in Info.
func gather(n *op.Node) {
	x, indices, by := n.In[0], n.In[1], byAxis(n, move.Along)
	axis, size := by.number, by.sizes[0]
	if indices.Host == nil || indices.Len() == 0 {
		n.Info = axis
		gatherBy(n, by)
		return
	}
	shape, places := by.shape(n), indices.Ints()
	r, even := op.Range{Dim: axis, Count: len(places), Step: 1}, true
	for i := range places {
		if places[i] = (places[i] + size) % size; i == 1 {
			r.Step = places[1] - places[0]
		}
		even = even && r.Step > 0 && places[i] == places[0]+i*r.Step
	}
	if r.Start = places[0]; even {
		n.Set(0, n.Reshaped(n.Sliced(x, r), shape...))
		return
	}
	n.Info = axis
	gatherBy(n, by)
	n.Fold = func(out, in []nd.Host) {
		count := nd.Count(x.Shape[axis+1:])
		for i := 0; i*count < out[0].Len(); i++ {
			copyElements(out[0], i*count, in[0], (i/len(places)*size+places[i%len(places)])*count, count)
		}
	}
}

func combine(n *op.Node) move.Combine {
	names := []string{move.Set: "none", move.Add: "add", move.Mul: "mul", move.Max: "max", move.Min: "min"}
	return move.Combine(slices.Index(names, n.Choice("reduction", names...)))
}

func scatterElements(n *op.Node) { scatterBy(n, elements(n)) }

func scatterBy(n *op.Node, by selector) {
	shape, how := by.shape(n), combine(n)
	op.Require(slices.Equal(shape, n.In[2].Shape), "the updates %v should have the shape %v", n.In[2], shape)
	n.Output(0, n.SameType(0, 2), n.In[0].Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		sel, err := by.of(in[0].Shape, in[1], by.number)
		if err != nil {
			return err
		}
		if err := each.Copy(s, out[0], in[0]); err != nil {
			return err
		}
		return move.Scatter(s, out[0], in[2], sel, how)
	}
}

func circular(n *op.Node) bool { return n.Choice("mode", "linear", "circular") == "circular" }

func tensorScatter(n *op.Node) {
	cache, update, starts := n.In[0], n.In[1], n.In[2]
	axis := cache.Axis(n.Int("axis", -2))
	op.Require(axis > 0 && update.Rank() == cache.Rank() && update.Shape[axis] <= cache.Shape[axis] &&
		slices.Equal(op.With(update.Shape, axis, 0), op.With(cache.Shape, axis, 0)), "%v cannot update %v along dimension %d", update, cache, axis)
	places := along(n, counting(n, update.Shape[axis]), axis, cache.Rank())
	if starts != nil && update.Len() > 0 {
		op.Require(starts.Len() == cache.Shape[0], "%v should have an index for each item of %v", starts, cache)
		t := integers.check(starts.Type)
		places = n.Emit("Add", nil, n.Converted(places, t), along(n, starts, 0, cache.Rank()))
		if circular(n) {
			places = n.Emit("Mod", nil, places, integer(t, int64(cache.Shape[axis])))
		}
	}
	n.Set(0, n.Emit("ScatterElements", op.Attrs{"axis": axis}, cache, n.Expanded(places, update.Shape...), update))
}

func reverseSequence(n *op.Node) {
	x, lengths, batch, time := n.In[0], n.In[1], n.Int("batch_axis", 1), n.Int("time_axis", 0)
	op.Require(x.Rank() >= 2 && (batch == 0 && time == 1 || batch == 1 && time == 0), "%d and %d should be the first two dimensions of %v", batch, time, x)
	op.Require(lengths.Type.IsInteger() && lengths.Len() == x.Shape[batch], "%v should have a length for each sequence in %v", lengths, x)
	places := n.Mapped(nd.Int32, func(in []each.Expr) each.Expr {
		step, length := in[0], in[1]
		return each.Where(step.Lt(length), length.SubC(1).Sub(step), step)
	}, along(n, counting(n, x.Shape[time]), time, x.Rank()), along(n, n.Converted(lengths, nd.Int32), batch, x.Rank()))
	n.Set(0, n.Emit("GatherElements", op.Attrs{"axis": time}, x, n.Expanded(places, x.Shape...)))
}

func oneHot(n *op.Node) {
	indices, depth, values := n.In[0], n.In[1].Int(0), n.In[2]
	axis := op.Must(nd.Axis(n.Int("axis", -1), indices.Rank()+1))
	op.Require(values.Len() == 2, "%v should be two values", values)
	if numbers.check(indices.Type); n.Opset < 11 { // negative indices did not count from the end
		indices = n.Mapped(nd.Int64, func(in []each.Expr) each.Expr {
			i := in[0].Cast(nd.Int64)
			return each.Where(i.LtC(0), in[1], i)
		}, indices, integer(nd.Int64, int64(depth)))
	}
	n.In = []*op.Value{indices, n.Reshaped(values, 2)}
	n.Output(0, values.Type, slices.Insert(slices.Clone(indices.Shape), axis, depth)...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error { return move.OneHot(s, out[0], in[0], axis, in[1]) }
}
