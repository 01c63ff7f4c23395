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
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// SegmentedReduce sets each dst[j] to the combination of src[offsets[j]:offsets[j+1]],
// or to op's identity if that is empty. So offsets has one element more than dst. It
// takes the same time however uneven the segments are.
//
// The offsets never decrease, and lie from zero to the length of src. They are on the
// device, so that is not checked; any others give meaningless results, but nothing
// outside the buffers is touched. That holds for every segmented operation.
func SegmentedReduce[T, A Number, I Index](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], offsets memory.Buffer[I], op Op[A]) error {
	return check.Wrap("SegmentedReduce", segmentedReduce(s, dst, src, offsets, op))
}

// segmentedReduce numbers each segment that has elements by the marks up to its start.
// A scan leaves each total under that number, and for each word of marks its rank: how
// many precede it. Those let every segment find its total.
func segmentedReduce[T, A Number, I Index](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], offsets memory.Buffer[I], op Op[A]) error {
	err := cmp.Or(check.Usable(s, dst, src, offsets), op.check(), check.Offsets(offsets), check.Len("offsets", offsets, dst.Len()+1),
		check.Apart("dst and src", dst, src), check.Apart("dst and offsets", dst, offsets))
	if err != nil || dst.Len() == 0 {
		return err
	}
	n := src.Len()
	shape := shapeFor(s, sweep.Scanning, n, max(elem.Size[T](), elem.Size[A]()), op.impl.Width+2) // the ends take registers too
	marks, err := memory.Alloc[uint32](s, markWords(n))
	if err != nil {
		return err
	}
	defer marks.Close()
	ranks, err := memory.Scratch[uint32](s, markWords(n)*elem.Count(shape.Wide).Width)
	if err != nil {
		return err
	}
	defer ranks.Close()
	totals, err := memory.Scratch[A](s, min(n, offsets.Len())+1)
	if err != nil {
		return err
	}
	defer totals.Close()
	if err := mark(s, marks, offsets, n); err != nil {
		return err
	}
	if err := segmentTotals[T](shape, op.impl).Run(s, n, totals, src, marks, ranks); err != nil {
		return err
	}
	return launch.Run(s, gatherTotals[A, I](op.impl, shape.Wide), kernel.Grid(s, dst.Len()), dst, totals, offsets, marks, ranks, n)
}

func segmentTotals[T, A Number](shape sweep.Shape, op *operator[A]) *sweep.Scan {
	type key struct {
		shape sweep.Shape
		op    *operator[A]
	}
	type params struct {
		Data  dstSrc[A, T]
		Marks ptx.In[uint32]
		Ranks ptx.Out[uint32]
	}
	return kit.Cached(key{shape, op}, func() *sweep.Scan {
		return sweep.NewScan(kernelName[T]("segreduce", op), shape, op.Runs(shape.Wide), func(t *sweep.Tile, p *params) (elem.Words, sweep.Rest) {
			k, heads := t.K, markedHeads(t, p.Marks)
			prefix := scanRuns(t, liftAll(op, sweep.Load(t, p.Data.Src)), heads, op.Monoid)
			return prefix.Total, func(carry func() elem.Words) {
				before, through := prefix.From(carry())
				for i, sum := range through {
					at := t.Position(i)
					if rank := before[i][op.Width:]; i%shape.Vector == 0 {
						k.If(at.AndC(31).EqC(0).And(t.Valid(i)), func() { p.Ranks.Store(at.ShrC(5).MulC(len(rank)), rank...) })
					}
					var ends ptx.Bool
					if (i+1)%shape.Vector == 0 {
						ends = marksFrom(t, p.Marks, at.AddC(1)).AndC(1).NeC(0)
					} else {
						ends = heads[i+1]
					}
					k.If(ends.And(t.Valid(i)), func() { p.Data.Dst.Set(elem.UnpackInt(sum[op.Width:]), op.lower(sum[:op.Width])) })
				}
			}
		})
	})
}

func gatherTotals[A Number, I Index](op *operator[A], wide bool) *ptx.Kernel {
	type key struct {
		op   *operator[A]
		wide bool
	}
	return kit.Cached(key{op, wide}, func() *ptx.Kernel {
		width := elem.Count(wide).Width
		return ptx.Define(kernelName[A]("segtotals", op), func(k *ptx.Builder, dst ptx.Out[A], totals ptx.In[A], offsets ptx.In[I], marks, ranks ptx.In[uint32], n ptx.Int) {
			for j := range k.GridStride(dst.Len()) {
				from, to := elem.Clamp(offsets.At(j), n), elem.Clamp(offsets.At(j.AddC(1)), n)
				k.If(from.Lt(to), func() {
					last := to.SubC(1)
					word := last.ShrC(5)
					inWord := ptx.OnesCount(marks.At(word).Shl(last.AndC(31).XorC(31)))
					dst.Set(j, totals.At(elem.UnpackInt(ranks.Load(word.MulC(width), width)).Add(inWord)))
				}).Else(func() { dst.Set(j, op.lower(op.Identity(k))) })
			}
		})
	})
}
