package primitives

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{boundKernel[float32, int32](keyOrder[float32](), false), boundKernel[int64, int64](keyOrder[int64](), true)}
	})
}

// LowerBound sets each dst[i] to the number of elements of sorted that are less than
// needles[i], which is where the first equal one is, or would go. Sorted ascends in
// the order of [cmp.Compare]; if not, each result is still from 0 to its length.
// Dst is as long as needles, and may be the same memory.
func LowerBound[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], sorted, needles memory.Buffer[T]) error {
	return check.Wrap("LowerBound", searchBounds(s, dst, sorted, needles, keyOrder[T](), false))
}

// UpperBound is [LowerBound] that counts the equal elements too.
func UpperBound[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], sorted, needles memory.Buffer[T]) error {
	return check.Wrap("UpperBound", searchBounds(s, dst, sorted, needles, keyOrder[T](), true))
}

// LowerBoundFunc is [LowerBound] for elements that are in the order of less.
func LowerBoundFunc[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], sorted, needles memory.Buffer[T], less Func2[T, T, bool]) error {
	return check.Wrap("LowerBoundFunc", searchBounds(s, dst, sorted, needles, less, false))
}

// UpperBoundFunc is [UpperBound] for elements that are in the order of less.
func UpperBoundFunc[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], sorted, needles memory.Buffer[T], less Func2[T, T, bool]) error {
	return check.Wrap("UpperBoundFunc", searchBounds(s, dst, sorted, needles, less, true))
}

// keyOrder returns the comparator that agrees with cmp.Compare.
func keyOrder[T Number]() Func2[T, T, bool] {
	type key struct{}
	return kit.Cached(key{}, func() Func2[T, T, bool] {
		return NewFunc2(func(a, b ptx.Val[T]) ptx.Bool { return elem.Less(elem.Key(a), elem.Key(b)) })
	})
}

func searchBounds[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], sorted, needles memory.Buffer[T], less Func2[T, T, bool], upper bool) error {
	err := cmp.Or(check.Usable(s, dst, sorted, needles), less.check(), check.Len("dst", dst, needles.Len()), check.Fits[I](sorted.Len()),
		check.Apart("dst and sorted", dst, sorted), check.ApartOrSame("dst and needles", dst, needles))
	if err != nil || dst.Len() == 0 {
		return err
	}
	low, high := halves(less.argument)
	return launch.Run(s, boundKernel[T, I](less, upper), kernel.Grid(s, dst.Len()), dst, sorted, needles, low, high)
}

// boundKernel gives each thread a needle. The number of steps depends only on the
// length, so the threads of a warp never part.
func boundKernel[T Number, I Index](less Func2[T, T, bool], upper bool) *ptx.Kernel {
	type key struct {
		less  Func2[T, T, bool]
		upper bool
	}
	less.argument = 0
	return kit.Cached(key{less, upper}, func() *ptx.Kernel {
		name, counts := "primitives.lowerbound.", *less.body
		if upper {
			name = "primitives.upperbound."
			counts = func(x, needle ptx.Val[T], a argument) ptx.Bool { return (*less.body)(needle, x, a).Not() }
		}
		return ptx.Define(name+elem.Name[T](), func(k *ptx.Builder, dst ptx.Out[I], sorted, needles ptx.In[T], low, high elem.Word) {
			k.EndPrologue()
			for i := range k.GridStride(needles.Len()) {
				// The result is from first to first + rest.
				needle, first, rest := needles.At(i), ptx.NewVar(k.Int(0)), ptx.NewVar(sorted.Len())
				for range k.While(func() ptx.Bool { return rest.Get().GtC(0) }) {
					half := rest.Get().ShrC(1)
					past := counts(sorted.At(first.Get().Add(half)), needle, argument{low, high})
					first.Set(ptx.Select(past, first.Get().Add(rest.Get().Sub(half)), first.Get()))
					rest.Set(half)
				}
				dst.Set(i, ptx.Convert[I](first.Get()))
			}
		})
	})
}
