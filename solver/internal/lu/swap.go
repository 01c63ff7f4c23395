package lu

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

const (
	swapsPerLaunch   = 256 // and threads in a block
	columnsPerThread = 4   // at a time
)

// SwapRows swaps rows first+i and pivots[i] of a, for each i in turn, or in reverse to undo that.
// All those rows must exist.
func SwapRows(s *driver.Stream, a dense.Matrix, pivots memory.Buffer[int32], first int, reverse bool) error {
	if a.Empty() {
		return nil
	}
	launches := kit.CeilDiv(pivots.Len(), swapsPerLaunch)
	for n := range launches {
		from, direction := n*swapsPerLaunch, -1
		if reverse {
			from, direction = (launches-1-n)*swapsPerLaunch, 1
		}
		some := pivots.Slice(from, min(from+swapsPerLaunch, pivots.Len()))
		team := ceilPower(some.Len())
		// Each block works out the permutation for itself, so there are only enough to fill the device.
		passes := kit.CeilDiv(a.Cols, swapsPerLaunch/team*columnsPerThread)
		blocks := min(passes, max(2*s.Context().Device().Processors, passes/16, 64))
		if err := kernel.With(a).Words(some).Ints(first+from, direction, team).Run(s, swapper{a.Type}, kit.Grid(s, blocks)); err != nil {
			return err
		}
	}
	return nil
}

// swapper does many swaps at once. Each thread follows the two rows of one swap back through
// all of them, to learn which rows end up there. A team of threads then moves whole columns.
type swapper struct{ t dense.Type }

func (v swapper) Name() (string, dense.Type)  { return "lu_swap", v.t }
func (swapper) Single(f field.Field[float32]) { swapRows(f) }
func (swapper) Double(f field.Field[float64]) { swapRows(f) }

func swapRows[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(swapsPerLaunch)
	a, pivots := kernel.InOut(f), ptx.Param[ptx.In[int32]](k)
	first, direction, team := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	thread, count, staged := k.ThreadIdx().X, pivots.Len(), ptx.NewShared[int32](k, swapsPerLaunch)
	row := func(swap ptx.Int) ptx.Val[int32] { return ptx.Convert[int32](first.Add(swap)) }
	k.If(thread.Lt(count), func() { staged.Set(thread, pivots.At(thread)) })
	k.Barrier()

	mine := thread.Rem(team).Min(count.SubC(1))
	targets := [2]ptx.Val[int32]{row(mine), staged.At(mine)}
	sources := [2]ptx.Var[int32]{ptx.NewVar(targets[0]), ptx.NewVar(targets[1])}
	start := ptx.Select(direction.LtC(0), count.SubC(1), k.Int(0))
	for n := range k.Range(count) {
		swap := start.Add(n.Mul(direction))
		for _, source := range sources {
			source.Set(swapped(source.Get(), row(swap), staged.At(swap)))
		}
	}

	width := k.Int(swapsPerLaunch).Div(team).MulC(columnsPerThread)
	for pass := range kit.Blocks(k, a.Cols.Add(width).SubC(1).Div(width)) {
		left := pass.Mul(width).Add(thread.Div(team).MulC(columnsPerThread))
		var held [2][columnsPerThread]field.Num[F]
		for n, source := range sources {
			for c := range columnsPerThread {
				held[n][c] = a.At(ptx.Convert[int](source.Get()), left.AddC(c).Min(a.Cols.SubC(1)))
			}
		}
		k.Barrier()
		for n, target := range targets {
			moves := thread.Rem(team).Lt(count).And(target.Ne(sources[n].Get()))
			for c, x := range held[n] {
				k.If(moves.And(left.AddC(c).Lt(a.Cols)), func() { a.Set(ptx.Convert[int](target), left.AddC(c), x) })
			}
		}
	}
}

// swapped returns where row i is after rows p and q are swapped.
func swapped(i, p, q ptx.Val[int32]) ptx.Val[int32] {
	return ptx.Select(i.Eq(p), q, ptx.Select(i.Eq(q), p, i))
}
