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

// SegmentedInclusiveScan is [InclusiveScan] that starts again at each offset. See
// [SegmentedReduce] for those. Any elements before the first offset, or from the last,
// are a segment too.
func SegmentedInclusiveScan[T, A Number, I Index](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], offsets memory.Buffer[I], op Op[A]) error {
	return check.Wrap("SegmentedInclusiveScan", segmentedScan(s, dst, src, offsets, op, true))
}

// SegmentedExclusiveScan is [ExclusiveScan] that starts again at each offset.
func SegmentedExclusiveScan[T, A Number, I Index](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], offsets memory.Buffer[I], op Op[A]) error {
	return check.Wrap("SegmentedExclusiveScan", segmentedScan(s, dst, src, offsets, op, false))
}

func segmentedScan[T, A Number, I Index](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], offsets memory.Buffer[I], op Op[A], inclusive bool) error {
	n := src.Len()
	err := cmp.Or(checkScan(s, dst, src, op), check.Usable(s, offsets), check.Offsets(offsets), check.Apart("dst and offsets", dst, offsets))
	if err != nil || n == 0 {
		return err
	}
	marks, err := memory.Alloc[uint32](s, markWords(n))
	if err != nil {
		return err
	}
	defer marks.Close()
	if err := mark(s, marks, offsets, n); err != nil {
		return err
	}
	shape := shapeFor(s, sweep.Scanning, n, max(elem.Size[T](), elem.Size[A]()), op.impl.Width+1)
	return segmentScanning[T](shape, op.impl, inclusive).Run(s, n, dst, src, marks)
}

func segmentScanning[T, A Number](shape sweep.Shape, op *operator[A], inclusive bool) *sweep.Scan {
	type key struct {
		shape     sweep.Shape
		op        *operator[A]
		inclusive bool
	}
	type params struct {
		Data  dstSrc[A, T]
		Marks ptx.In[uint32]
	}
	return kit.Cached(key{shape, op, inclusive}, func() *sweep.Scan {
		return sweep.NewScan(kernelName[T]("seg"+scanName(inclusive), op), shape, op.Runs(shape.Wide), func(t *sweep.Tile, p *params) (elem.Words, sweep.Rest) {
			heads := markedHeads(t, p.Marks)
			prefix := scanRuns(t, liftAll(op, sweep.Load(t, p.Data.Src)), heads, op.Monoid)
			return prefix.Total, func(carry func() elem.Words) {
				before, through := prefix.From(carry())
				results := make([]ptx.Val[A], len(heads))
				for i, sum := range through {
					if !inclusive {
						sum = elem.Select(heads[i], op.Identity(t.K), before[i])
					}
					results[i] = op.lower(sum[:op.Width])
				}
				sweep.Store(t, p.Data.Dst, results)
			}
		})
	})
}
