package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(op.Spec{Name: "Unique", MinIn: 1, Attrs: "axis sorted", Note: waits, Plan: unique})
}

func unique(n *op.Node) {
	op.Require(len(n.Out) <= 4, "it has %d outputs, and the most is four", len(n.Out))
	x, axis, sorted, outputs := n.In[0], 0, n.Bool("sorted", true), len(n.Out)
	if (numbers | bools).check(x.Type); n.Has("axis") {
		axis = x.Axis(n.Int("axis", 0))
	} else {
		x = n.Reshaped(x, x.Len())
	}
	n.In = []*op.Value{x}
	n.Dynamic = func(s *driver.Stream, in []nd.Array) ([]nd.Array, error) {
		var results nd.Temporaries
		w := workings{s: s}
		defer w.own.Close()
		err := op.Try("finding equal slices", func() {
			first, inverse, counts := w.distinct(in[0], axis, sorted)
			for i, a := range []nd.Array{w.take(in[0], first, axis), first, inverse, counts}[:outputs] {
				t := nd.Int64
				if i == 0 {
					t = a.Type
				}
				op.Must(results.Keep(each.Cast(s, a, t)))
			}
		})
		if err != nil {
			results.Close()
			return nil, err
		}
		return results, nil
	}
}

// workings makes the temporary arrays of one calculation. Its methods fail as planning does.
type workings struct {
	s   *driver.Stream
	own nd.Temporaries
}

func (w *workings) array(t nd.Type, shape ...int) nd.Array {
	return op.Must(w.own.New(w.s, t, shape...))
}

func (w *workings) take(x, places nd.Array, axis int) nd.Array {
	sel := op.Must(move.Along(x.Shape, places, axis))
	out := w.array(x.Type, sel.Shape...)
	op.Fail(move.Gather(w.s, out, x, sel))
	return out
}

// order returns the places of a vector's elements from the least up. That of a permutation is its inverse.
func (w *workings) order(x nd.Array) nd.Array {
	places := w.array(nd.Int32, x.Len())
	op.Fail(move.Sort(w.s, nd.Array{}, places, x, 0, false))
	return places
}

// distinct returns where each distinct slice first is, which of those each slice equals, and how often each occurs.
func (w *workings) distinct(x nd.Array, axis int, sorted bool) (first, inverse, counts nd.Array) {
	n := x.Shape[axis]
	order := w.array(nd.Int32, n)
	if n == 0 {
		return order, order, order
	}
	x = x.Permute(slices.Insert(slices.Delete(nd.RowMajor(x.Rank()), axis, axis+1), 0, axis)...)
	rows := w.array(x.Type, x.Shape...)
	op.Fail(each.Copy(w.s, rows, x))
	rows, _ = rows.Reshape(n, x.Len()/n) // it is packed
	op.Fail(each.Run(w.s, order, each.Position))
	for column := rows.Shape[1] - 1; column >= 0; column-- { // the sort is stable
		order = w.take(order, w.order(w.take(rows.Pick(1, column), order, 0)), 0)
	}
	rows = w.take(rows, order, 0)

	// An edge is before the first row, after the last, and between two that differ.
	edges := w.array(nd.Int32, n+1)
	op.Fail(each.Fill(w.s, edges, 1))
	differ := reduce.Formula{Op: reduce.Any, Before: each.X.Ne(each.Y)}
	op.Fail(reduce.RunWith(w.s, edges.Slice(0, 1, n, 1).Unsqueeze(1), differ, rows.Slice(0, 1, n, 1), rows.Slice(0, 0, n-1, 1)))
	places := op.Must(w.own.Keep(move.Positions(w.s, edges)))
	starts, ends := places.Slice(0, 0, places.Len()-1, 1), places.Slice(0, 1, places.Len(), 1)
	groups, counts := w.array(nd.Int32, n), w.array(nd.Int32, starts.Len())
	op.Fail(reduce.Scan(w.s, groups, reduce.Sum, edges.Slice(0, 1, n+1, 1), 0, reduce.ScanOptions{Exclusive: true}))
	op.Fail(each.Run(w.s, counts, each.X.Sub(each.Y), ends, starts))
	first, inverse = w.take(order, starts, 0), w.take(groups, w.order(order), 0)
	if sorted {
		return first, inverse, counts
	}
	met := w.order(first)
	return w.take(first, met, 0), w.take(w.order(met), inverse, 0), w.take(counts, met, 0)
}
