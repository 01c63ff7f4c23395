// Package move copies and fills matrices.
package move

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Part is how a copy's elements follow from its source's, where those on and
// below the diagonal are the lower part. For the upper, transpose both matrices.
type Part int

// The parts. Only All reads above the diagonal.
const (
	All       Part = iota
	Lower          // the rest becomes zero
	UnitLower      // and the diagonal becomes 1
	OnlyLower      // the rest stays as it was
)

// Copy copies between matrices of one shape and any layouts, which do not overlap.
// Their types may differ in precision.
func Copy(s *driver.Stream, dst, src dense.Matrix, part Part) error {
	return Scale(s, dst, src, part, 1)
}

// Scale is [Copy] that multiplies by a factor, before it rounds to dst's type.
func Scale(s *driver.Stream, dst, src dense.Matrix, part Part, factor float64) error {
	if dst.Empty() {
		return nil
	}
	flags := 0
	for bit, set := range [...]bool{src.ColMajor, dst.ColMajor, src.Conjugated != dst.Conjugated} {
		if set {
			flags |= 1 << bit
		}
	}
	tiles := kit.CeilDiv(dst.Rows, side) * kit.CeilDiv(dst.Cols, side)
	return kernel.With(dst, src).Ints(flags, int(part)).Reals(factor).Run(s, copier{dst.Type, src.Type}, kit.Grid(s, tiles))
}

const side, threads = 32, 256 // of a tile

type copier struct{ to, from dense.Type }

func (c copier) Name() (string, dense.Type)    { return "copy_" + c.from.String() + "_to", c.to }
func (c copier) Single(f field.Field[float32]) { copyInto(f, c.from) }
func (c copier) Double(f field.Field[float64]) { copyInto(f, c.from) }

func copyInto[F field.Real](f field.Field[F], from dense.Type) {
	if from.Real() == dense.Float32 {
		copyTiles(f, field.Field[float32]{K: f.K, Complex: f.Complex})
	} else {
		copyTiles(f, field.Field[float64]{K: f.K, Complex: f.Complex})
	}
}

// copyTiles goes through shared memory, so that both sides move along their own lines.
func copyTiles[F, G field.Real](f field.Field[F], g field.Field[G]) {
	k := f.K
	k.SetBlock(threads)
	dst, src, flags, part, factor := kernel.InOut(f), kernel.In(g), kernel.Int(k), kernel.Int(k), kernel.Real(g)
	tile, wide := f.Shared(side*side), dst.Cols.AddC(side-1).DivC(side)
	for n := range kit.Blocks(k, dst.Rows.AddC(side-1).DivC(side).Mul(wide)) {
		// each visits this thread's elements, and their places in the tile.
		each := func(colMajor ptx.Bool, visit func(i, j, at ptx.Int)) {
			for step := range side * side / threads {
				along, line := k.ThreadIdx().X.RemC(side), k.ThreadIdx().X.DivC(side).AddC(step*threads/side)
				row, col := ptx.Select(colMajor, along, line), ptx.Select(colMajor, line, along)
				i, j := n.Div(wide).MulC(side).Add(row), n.Rem(wide).MulC(side).Add(col)
				k.If(dst.Holds(i, j), func() { visit(i, j, row.MulC(side).Add(row.Xor(col))) })
			}
		}
		each(flags.AndC(1).NeC(0), func(i, j, at ptx.Int) {
			unit := part.EqC(int(UnitLower)).And(i.Eq(j))
			x := field.NewVar(field.Select(unit, g.Const(1), g.Const(0)))
			k.If(part.EqC(int(All)).Or(i.Ge(j).And(unit.Not())), func() { x.Set(src.At(i, j).Scale(factor)) })
			from, to := x.Get().ConjIf(flags.AndC(4).NeC(0)), f.Const(0)
			if to.Re = ptx.Convert[F](from.Re); f.Complex {
				to.Im = ptx.Convert[F](from.Im)
			}
			tile.Set(at, to)
		})
		k.Barrier()
		each(flags.AndC(2).NeC(0), func(i, j, at ptx.Int) {
			k.If(part.NeC(int(OnlyLower)).Or(i.Ge(j)), func() { dst.Set(i, j, tile.At(at)) })
		})
		k.Barrier()
	}
}
