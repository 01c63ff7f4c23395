package chol

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Leaf is the shape of the kernel that factors some columns in one launch. Each block
// keeps their square on the diagonal in registers, with its own share of the rows below. As
// all the blocks factor the square, none waits for another.
//
// Both sizes are multiples of 16, and the width is at most 256.
type Leaf struct{ Width, Rows int }

const side, threads = 16, side * side // a block is a square of threads, which tiles its elements

func (f factoring) leaf(s *driver.Stream, from, to int) error {
	a := f.a.Slice(from, f.a.Rows, from, to)
	return kernel.With(a).Numbers(f.squares.Slice(0, f.Width, from, to)).Words(f.failed).
		Run(s, leafVariant{f.Leaf, a.Type}, launch.Grid(max(kit.CeilDiv(a.Rows-f.Width, f.Rows), 1)))
}

type leafVariant struct {
	Leaf
	t dense.Type
}

func (v leafVariant) Name() (string, dense.Type) {
	return fmt.Sprintf("cholesky_%dx%d", v.Width, v.Rows), v.t
}
func (v leafVariant) Single(f field.Field[float32]) { buildLeaf(f, v.Leaf, math.MaxFloat32) }
func (v leafVariant) Double(f field.Field[float64]) { buildLeaf(f, v.Leaf, math.MaxFloat64) }

func init() {
	ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{kernel.Of(leafVariant{Leaf{128, 64}, dense.Float64})} })
}

// leaf builds the kernel, which takes one barrier for each column. The column's owners
// publish it unscaled, with the reciprocal of its pivot's root. Then all the threads subtract
// its outer product from the later columns. Elements above the diagonal turn to rubbish, which
// reaches no others.
type leaf[F field.Real] struct {
	Leaf
	k          *ptx.Builder
	a          kernel.Matrix[F]
	square     field.Array[F] // packed, and column-major
	greatest   F
	zero       field.Num[F]
	row, col   ptx.Int          // of the thread's first element
	tile       [][]field.Var[F] // by column and then row, of which those above the diagonal are unused
	published  field.Array[F]   // two columns, used in turn
	reciprocal ptx.Shared[F]    // for each column; zero if its pivot is bad
}

func buildLeaf[F field.Real](f field.Field[F], shape Leaf, greatest F) {
	k := f.K
	k.SetBlock(threads)
	l := leaf[F]{Leaf: shape, k: k, a: kernel.InOut(f), square: f.InOut(), greatest: greatest, zero: f.Const(0)}
	failed, me := ptx.Param[ptx.InOut[int32]](k), k.ThreadIdx().X
	l.published, l.reciprocal = f.Shared(2*l.height()), ptx.NewShared[F](k, l.Width)
	// Neighbouring threads share a column and those two apart a row, so that a warp reads either at once.
	l.row, l.col = me.AndC(1).Or(me.ShrC(1).AndC(14)), me.ShrC(1).AndC(1).Or(me.ShrC(4).AndC(14))
	k.EndPrologue()

	for b := range l.Width / side {
		l.tile = append(l.tile, f.Zeros(l.height()/side))
		l.each(b, b, func(x field.Var[F], index ptx.Int) { x.Set(l.a.Data.At(index)) })
	}
	for b := range l.tile {
		k.If(l.a.Cols.GtC(b*side), func() { l.sweep(b) })
	}
	k.If(k.BlockIdx().X.EqC(0).And(me.Lt(l.a.Cols)), func() {
		k.If(l.reciprocal.At(me).EqC(0), func() { failed.AtomicMax(k.Int(0), ptx.Convert[int32](l.a.Rows.Sub(me))) })
	})
}

// sweep factors the b'th column of tiles.
func (l *leaf[F]) sweep(b int) {
	k, left := l.k, l.k.Int(b*side)
	l.publish(b, left)
	for j := range k.Stride(left, l.a.Cols.MinC((b+1)*side), k.Int(1)) {
		k.Barrier()
		l.eliminate(b, j)
		l.publish(b, j.AddC(1))
	}
	l.store(b)
}

func (l *leaf[F]) height() int { return l.Width + l.Rows }

// start returns where column j is published.
func (l *leaf[F]) start(j ptx.Int) ptx.Int { return j.AndC(1).MulC(l.height()) }

// each visits the thread's elements of the b'th column of tiles, from one row of tiles on, if a has
// their rows. Columns past a's last are given as that. With little to do for each, none needs a branch.
func (l *leaf[F]) each(b, from int, visit func(x field.Var[F], index ptx.Int)) {
	i, j := l.row.AddC(from*side), l.col.AddC(b*side).Min(l.a.Cols.SubC(1))
	index := i.Mul(l.a.Down).Add(j.Mul(l.a.Across))
	for r := from; r < len(l.tile[b]); r++ {
		if r*side == l.Width {
			skipped := l.k.BlockIdx().X.MulC(l.Rows)
			i, index = i.Add(skipped), index.Add(skipped.Mul(l.a.Down))
		}
		exists := i.Lt(l.a.Rows)
		if r == b {
			exists = exists.And(l.row.Ge(l.col))
		}
		l.k.If(exists, func() { visit(l.tile[b][r], index) })
		i, index = i.AddC(side), index.Add(l.a.Down.MulC(side))
	}
}

// store scales the b'th column of tiles, and writes it.
func (l *leaf[F]) store(b int) {
	k, j := l.k, l.col.AddC(b*side)
	k.If(j.Lt(l.a.Cols), func() {
		scale := l.reciprocal.At(j)
		l.each(b, len(l.tile), func(x field.Var[F], index ptx.Int) { l.a.Data.Set(index, x.Get().Scale(scale)) })
		k.If(k.BlockIdx().X.EqC(0), func() {
			for r := b; r < len(l.tile); r++ {
				x := l.tile[b][r].Get().Scale(scale)
				if r == b {
					x = field.Select(l.row.Eq(l.col), x.RealPart(), x)
				}
				l.square.Set(j.MulC(l.Width).Add(l.row).AddC(r*side), x)
			}
		})
	})
}

// publish shares column j, if it is in the b'th column of tiles. Every thread takes a
// root, as without a branch its latency passes among the products.
func (l *leaf[F]) publish(b int, j ptx.Int) {
	pivot, within := l.tile[b][b].Get().Re, j.SubC(b*side)
	scale, quick := quickRsqrt(pivot), pivot.GtC(1/quickRange).And(pivot.LtC(quickRange))
	l.k.If(l.col.Eq(within), func() {
		for r := b; r < len(l.tile[b]); r++ {
			l.published.Set(l.start(j).Add(l.row).AddC(r*side), l.tile[b][r].Get())
		}
		l.k.If(l.row.Eq(within).And(quick.Not()), func() {
			l.reciprocal.Set(j, ptx.Select(pivot.GtC(0).And(pivot.LeC(l.greatest)), ptx.Rsqrt(pivot), l.zero.Re))
		})
	})
	l.k.If(l.col.Eq(within).And(l.row.Eq(within)).And(quick), func() { l.reciprocal.Set(j, scale) })
}

const quickRange = 0x1p120

// quickRsqrt returns 1/√x without a branch, for x within a factor of quickRange from 1.
// One step of third order takes an approximation in float32 to any precision that is here.
func quickRsqrt[F field.Real](x ptx.Val[F]) ptx.Val[F] {
	c := func(value F) ptx.Val[F] { return ptx.Const(x.Builder(), value) }
	y := ptx.Convert[F](ptx.FastRsqrt(ptx.Convert[float32](x)))
	miss := ptx.FMA(x.Mul(y), y.Neg(), c(1))
	return ptx.FMA(y.Mul(miss), ptx.FMA(miss, c(0.375), c(0.5)), y)
}

// eliminate subtracts the outer product of the factor's column j.
func (l *leaf[F]) eliminate(b int, j ptx.Int) {
	// read returns what was published for a row or a column of the thread's, or zero if that is finished.
	read := func(first ptx.Int, tile int) field.Num[F] {
		x := l.published.At(l.start(j).Add(first).AddC(tile * side))
		if tile == b {
			x = field.Select(first.Gt(j.SubC(b*side)), x, l.zero)
		}
		return x
	}
	scale, rows := l.reciprocal.At(j), make([]field.Num[F], len(l.tile[b]))
	for r := b; r < len(rows); r++ {
		rows[r] = read(l.row, r)
	}
	for c := b; c < len(l.tile); c++ {
		weight := read(l.col, c).Conj().Scale(scale).Scale(scale.Neg()) // the scale's square could overflow
		for r := c; r < len(rows); r++ {
			l.tile[c][r].Set(rows[r].MulAdd(weight, l.tile[c][r].Get()))
		}
	}
}

// placeSquares moves the squares' factors to the diagonal.
func (f factoring) placeSquares(s *driver.Stream) error {
	return kernel.With(f.a, f.squares).Run(s, placer{f.a.Type}, kit.Grid(s, kit.CeilDiv(f.Width*f.a.Cols, 4*threads)))
}

type placer struct{ t dense.Type }

func (v placer) Name() (string, dense.Type)  { return "place_squares", v.t }
func (placer) Single(f field.Field[float32]) { place(f) }
func (placer) Double(f field.Field[float64]) { place(f) }

func place[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	a, squares := kernel.InOut(f), kernel.In(f)
	for n := range k.GridStride(squares.Rows.Mul(squares.Cols)) {
		row, j := n.Rem(squares.Rows), n.Div(squares.Rows)
		i := j.Sub(j.Rem(squares.Rows)).Add(row)
		k.If(i.Ge(j).And(i.Lt(a.Rows)), func() { a.Set(i, j, squares.At(row, j)) })
	}
}
