package primitives

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// RunLengths writes, for each run of equal elements of src, its first element to dst
// and its length to lengths, and sets the one element of count to the number of runs.
// Dst and lengths have room for all of src.
func RunLengths[T Number, I Index](s *driver.Stream, dst memory.Buffer[T], lengths, count memory.Buffer[I], src memory.Buffer[T]) error {
	err := checkRuns(s, "lengths", dst, lengths, count, src)
	if err == nil {
		shape := shapeFor(s, sweep.Scanning, src.Len(), elem.Size[T](), elem.Width[T]()+elem.Width[I]()+1)
		err = runLengths[T, I](shape).Run(s, src.Len(), dst, lengths, count, src)
	}
	return check.Wrap("RunLengths", err)
}

func runLengths[T Number, I Index](shape sweep.Shape) *sweep.Scan {
	type key struct{ shape sweep.Shape }
	return kit.Cached(key{shape}, func() *sweep.Scan {
		sum := Sum[I]().impl
		return runs[T, I, I]("primitives.runs."+elem.Name[T](), shape, sum, func(t *sweep.Tile, _ *struct{}) []elem.Words {
			return slices.Repeat([]elem.Words{elem.Const[I](t.K, 1)}, shape.Items())
		})
	})
}

// ReduceByKey writes, for each run of equal keys, its first key to dst and the
// combination of its values to totals, and sets the one element of count to the
// number of runs. Dst and totals have room for all the keys.
func ReduceByKey[K, T, A Number, I Index](
	s *driver.Stream, dst memory.Buffer[K], totals memory.Buffer[A], count memory.Buffer[I], keys memory.Buffer[K], values memory.Buffer[T], op Op[A],
) error {
	err := cmp.Or(checkRuns(s, "totals", dst, totals, count, keys), op.check(), check.Usable(s, values), check.Len("values", values, keys.Len()),
		check.Apart("dst and values", dst, values), check.Apart("totals and values", totals, values), check.Apart("count and values", count, values))
	if err == nil {
		shape := shapeFor(s, sweep.Scanning, keys.Len(), max(elem.Size[K](), elem.Size[T]()), elem.Width[K]()+op.impl.Width+1)
		err = keyedReduction[K, T, A, I](shape, op.impl).Run(s, keys.Len(), dst, totals, count, keys, values)
	}
	return check.Wrap("ReduceByKey", err)
}

func keyedReduction[K, T, A Number, I Index](shape sweep.Shape, op *operator[A]) *sweep.Scan {
	type key struct {
		shape sweep.Shape
		op    *operator[A]
	}
	return kit.Cached(key{shape, op}, func() *sweep.Scan {
		return runs[K, A, I](kernelName[T]("bykey."+elem.Name[K](), op), shape, op, func(t *sweep.Tile, values *ptx.In[T]) []elem.Words {
			return liftAll(op, sweep.Load(t, *values))
		})
	})
}

func checkRuns[K, A Number, I Index](s *driver.Stream, name string, dst memory.Buffer[K], totals memory.Buffer[A], count memory.Buffer[I], src memory.Buffer[K]) error {
	return cmp.Or(checkCompaction(s, dst, count, src), check.Usable(s, totals), check.Room(name, totals, src.Len()),
		check.Apart(name+" and dst", totals, dst), check.Apart(name+" and count", totals, count), check.Apart(name+" and the keys", totals, src))
}

// scanRuns scans values, starting again at each head. See [elem.Monoid.Runs].
func scanRuns(t *sweep.Tile, values []elem.Words, heads []ptx.Bool, m elem.Monoid) *sweep.Prefix {
	for i := range values {
		values[i] = slices.Concat(values[i], elem.PackInt(ptx.Convert[int](elem.Flag(heads[i])), t.Shape.Wide))
	}
	return t.Scan(values, m.Runs(t.Shape.Wide))
}

// runs defines the kernels that combine, for each run of keys, what values gives.
func runs[K, A Number, I Index, Extra any](name string, shape sweep.Shape, op *operator[A], values func(*sweep.Tile, *Extra) []elem.Words) *sweep.Scan {
	type params struct {
		Dst    ptx.Out[K]
		Totals ptx.Out[A]
		Count  ptx.Out[I]
		Keys   ptx.In[K]
		Extra  Extra
	}
	return sweep.NewScan(name, shape, op.Runs(shape.Wide), func(t *sweep.Tile, p *params) (elem.Words, sweep.Rest) {
		k, keys := t.K, sweep.Load(t, p.Keys)
		heads := sweep.Heads(t, p.Keys, keys)
		items := values(t, &p.Extra)
		for i, x := range items { // so that the last tile's total is that of the last run
			items[i], heads[i] = elem.Select(t.Valid(i), x, op.Identity(k)), heads[i].And(t.Valid(i))
		}
		prefix := scanRuns(t, items, heads, op.Monoid)
		// endRun writes the total of the last run in a scan, and returns the number of runs.
		endRun := func(sum elem.Words) ptx.Int {
			n := elem.UnpackInt(sum[op.Width:])
			k.If(n.GtC(0), func() { p.Totals.Set(n.SubC(1), op.lower(sum[:op.Width])) })
			return n
		}
		return prefix.Total, func(carry func() elem.Words) {
			earlier := carry()
			before, _ := prefix.From(earlier)
			for i, head := range heads {
				k.If(head, func() { p.Dst.Set(endRun(before[i]), keys[i]) })
			}
			k.If(t.Last().And(t.Thread.EqC(0)), func() {
				p.Count.Set(k.Int(0), ptx.Convert[I](endRun(op.Runs(shape.Wide).Combine(earlier, prefix.Total))))
			})
		}
	})
}
