package primitives

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Select copies the elements of src that keep accepts to the start of dst, in order,
// and sets the one element of count to their number. Dst has room for all of src,
// and what is not written stays as it was.
func Select[T Number, I Index](s *driver.Stream, dst memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T], keep Func[T, bool]) error {
	return check.Wrap("Select", partition(s, dst, memory.Buffer[T]{}, count, src, keep, false))
}

// Partition is [Select], and also copies the other elements to the start of rest,
// in order. Rest too has room for all of src.
func Partition[T Number, I Index](s *driver.Stream, dst, rest memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T], keep Func[T, bool]) error {
	err := cmp.Or(check.Usable(s, rest), check.Room("rest", rest, src.Len()),
		check.Apart("rest and dst", rest, dst), check.Apart("rest and count", rest, count), check.Apart("rest and src", rest, src))
	if err == nil {
		err = partition(s, dst, rest, count, src, keep, true)
	}
	return check.Wrap("Partition", err)
}

// SelectFlagged is [Select] for the elements whose flag, at the same position, is not zero.
func SelectFlagged[T, F Number, I Index](s *driver.Stream, dst memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T], flags memory.Buffer[F]) error {
	err := cmp.Or(checkCompaction(s, dst, count, src), check.Usable(s, flags), check.Len("flags", flags, src.Len()),
		check.Apart("dst and flags", dst, flags), check.Apart("count and flags", count, flags))
	if err == nil {
		type key struct{ shape sweep.Shape }
		shape := shapeFor(s, sweep.Scanning, src.Len(), max(elem.Size[T](), elem.Size[F]()), elem.Width[T]()+elem.Width[F]())
		err = kit.Cached(key{shape}, func() *sweep.Scan {
			return compaction[T, I]("flagged", shape, false, func(t *sweep.Tile, _ ptx.In[T], _ []ptx.Val[T], flags *ptx.In[F]) []ptx.Bool {
				return elem.Map(sweep.Load(t, *flags), func(f ptx.Val[F]) ptx.Bool { return f.NeC(*new(F)) })
			})
		}).Run(s, src.Len(), dst, memory.Buffer[T]{}, count, src, flags)
	}
	return check.Wrap("SelectFlagged", err)
}

// Unique is [Select] for the first of each run of equal elements.
func Unique[T Number, I Index](s *driver.Stream, dst memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T]) error {
	err := checkCompaction(s, dst, count, src)
	if err == nil {
		words := elem.Width[T]()
		if elem.IsFloat[T]() {
			words *= 2 // each is compared by its key
		}
		err = uniqueness[T, I](shapeFor(s, sweep.Compacting, src.Len(), elem.Size[T](), words)).Run(s, src.Len(), dst, memory.Buffer[T]{}, count, src)
	}
	return check.Wrap("Unique", err)
}

func uniqueness[T Number, I Index](shape sweep.Shape) *sweep.Scan {
	type key struct{ shape sweep.Shape }
	return kit.Cached(key{shape}, func() *sweep.Scan {
		return compaction[T, I]("unique", shape, false, func(t *sweep.Tile, src ptx.In[T], items []ptx.Val[T], _ *struct{}) []ptx.Bool {
			return sweep.Heads(t, src, items)
		})
	})
}

func checkCompaction[T Number, I Index](s *driver.Stream, dst memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T]) error {
	return cmp.Or(check.Usable(s, dst, count, src), check.Room("dst", dst, src.Len()), check.Len("count", count, 1), check.Fits[I](src.Len()),
		check.Apart("dst and src", dst, src), check.Apart("dst and count", dst, count), check.Apart("count and src", count, src))
}

func partition[T Number, I Index](s *driver.Stream, dst, rest memory.Buffer[T], count memory.Buffer[I], src memory.Buffer[T], keep Func[T, bool], both bool) error {
	if err := cmp.Or(checkCompaction(s, dst, count, src), keep.check()); err != nil {
		return err
	}
	low, high := halves(keep.argument)
	shape := shapeFor(s, sweep.Compacting, src.Len(), elem.Size[T](), elem.Width[T]())
	return selection[T, I](shape, keep, both).Run(s, src.Len(), dst, rest, count, src, low, high)
}

func selection[T Number, I Index](shape sweep.Shape, keep Func[T, bool], both bool) *sweep.Scan {
	type key struct {
		shape sweep.Shape
		keep  Func[T, bool]
		both  bool
	}
	keep.argument = 0
	return kit.Cached(key{shape, keep, both}, func() *sweep.Scan {
		name := "select"
		if both {
			name = "partition"
		}
		return compaction[T, I](name, shape, both, func(_ *sweep.Tile, _ ptx.In[T], items []ptx.Val[T], a *argument) []ptx.Bool {
			return elem.Map(items, func(x ptx.Val[T]) ptx.Bool { return (*keep.body)(x, *a) })
		})
	})
}

// compaction defines the kernels that keep the items which choose flags, and if both,
// the others too. A tile gathers them in shared memory while it waits to learn where
// they go, and then writes whole cache lines.
func compaction[T Number, I Index, Extra any](
	name string, shape sweep.Shape, both bool, choose func(*sweep.Tile, ptx.In[T], []ptx.Val[T], *Extra) []ptx.Bool,
) *sweep.Scan {
	type params struct {
		Dst, Rest ptx.Out[T]
		Count     ptx.Out[I]
		Src       ptx.In[T]
		Extra     Extra
	}
	return sweep.NewScan("primitives."+name+"."+elem.Name[T](), shape, elem.Count(shape.Wide), func(t *sweep.Tile, p *params) (elem.Words, sweep.Rest) {
		k, items := t.K, sweep.Load(t, p.Src)
		flags := t.Flags(choose(t, p.Src, items, &p.Extra))
		kept, ranks := t.Rank(flags)
		return elem.PackInt(kept, shape.Wide), func(carry func() elem.Words) {
			stage := elem.NewShared(k, shape.Size(), elem.Width[T]())
			for i, rank := range ranks {
				if both {
					stage.Set(ptx.Select(flags.Has(i), rank, kept.Add(t.Place(i)).Sub(rank)), elem.Pack(items[i]))
				} else {
					k.If(flags.Has(i), func() { stage.Set(rank, elem.Pack(items[i])) })
				}
			}
			write := func(dst ptx.Out[T], to, from, n ptx.Int) {
				for i := range k.Stride(t.Thread.Sub(to.AndC(31)), n, k.Int(t.Threads)) {
					k.If(i.GeC(0), func() { dst.Set(to.Add(i), elem.Unpack[T](stage.At(from.Add(i)))) })
				}
			}
			before := elem.UnpackInt(carry())
			write(p.Dst, before, k.Int(0), kept)
			if both {
				write(p.Rest, t.Start.Sub(before), kept, t.Len().Sub(kept))
			}
			k.If(t.Last().And(t.Thread.EqC(0)), func() { p.Count.Set(k.Int(0), ptx.Convert[I](before.Add(kept))) })
		}
	})
}
