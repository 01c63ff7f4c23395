package primitives

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/merge"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return slices.Concat(
			mergeSorter[uint32, uint32](NewFunc2(ptx.Val[uint32].Lt), false).Kernels(),
			mergeSorter[float64, int32](NewFunc2(ptx.Val[float64].Gt), true).Kernels(),
		)
	})
}

// MergeSort copies src to dst in the order of less, and keeps equal elements in the
// order that they had. The two have one length, and may be the same buffer.
//
// Less is a strict weak order, which [ptx.Val.Lt] on floats is only without NaN. If it
// is not, the sort still ends, but dst may repeat some elements and lack others.
func MergeSort[T Number](s *driver.Stream, dst, src memory.Buffer[T], less Func2[T, T, bool]) error {
	return check.Wrap("MergeSort", mergeSort(s, merge.Pairs[T, uint32]{Keys: dst}, merge.Pairs[T, uint32]{Keys: src}, less, "dst", "src"))
}

// MergeSortPairs is [MergeSort] for keys that each have a value, which goes where its key does.
func MergeSortPairs[K, V Number](
	s *driver.Stream, dstKeys memory.Buffer[K], dstValues memory.Buffer[V], keys memory.Buffer[K], values memory.Buffer[V], less Func2[K, K, bool],
) error {
	err := cmp.Or(check.Usable(s, dstValues, values), check.Len("values", values, keys.Len()), check.Len("dstValues", dstValues, keys.Len()),
		check.ApartOrSame("dstValues and values", dstValues, values), check.Apart("dstKeys and dstValues", dstKeys, dstValues),
		check.Apart("dstKeys and values", dstKeys, values), check.Apart("dstValues and keys", dstValues, keys))
	if err == nil {
		err = mergeSort(s, merge.Pairs[K, V]{Keys: dstKeys, Values: dstValues}, merge.Pairs[K, V]{Keys: keys, Values: values}, less, "dstKeys", "keys")
	}
	return check.Wrap("MergeSortPairs", err)
}

func mergeSort[K, V Number](s *driver.Stream, dst, src merge.Pairs[K, V], less Func2[K, K, bool], dstName, srcName string) error {
	err := cmp.Or(check.Usable(s, dst.Keys, src.Keys), less.check(), check.Len(dstName, dst.Keys, src.Keys.Len()),
		check.ApartOrSame(dstName+" and "+srcName, dst.Keys, src.Keys))
	if err != nil || src.Keys.Len() == 0 {
		return err
	}
	low, high := halves(less.argument)
	return mergeSorter[K, V](less, src.Values.Len() > 0).Run(s, dst, src, low, high)
}

func mergeSorter[K, V Number](less Func2[K, K, bool], pairs bool) merge.Sorter[K, V] {
	type key struct {
		less  Func2[K, K, bool]
		pairs bool
	}
	less.argument = 0
	return kit.Cached(key{less, pairs}, func() merge.Sorter[K, V] {
		return merge.NewSorter[K, V](pairs, func(a, b ptx.Val[K], p [2]elem.Word) ptx.Bool { return (*less.body)(a, b, p) })
	})
}
