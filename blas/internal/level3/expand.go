package level3

import (
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// span is the rows or columns numbered from, and those after it below to.
type span struct{ from, to int }

func (r span) len() int { return r.to - r.from }

// of returns those rows of m.
func (r span) of(m view.Matrix) view.Matrix { return m.Slice(r.from, r.to, 0, m.Cols) }

// reach returns how far from the diagonal a's elements can be.
func reach(a view.Stored) int {
	l := a.Lines()
	return max(l.Before, l.After)
}

// roomFor returns scratch for a block of up to that size, in either layout.
func roomFor(s *driver.Stream, t view.Type, rows, cols int) (view.Array, error) {
	padding := view.Alignment/t.Size() - 1
	if rows+padding > math.MaxInt/t.Size()/(cols+padding) {
		return view.Array{}, view.Invalid("a block of %d×%d overflows an int", rows, cols)
	}
	return view.Scratch(s, t, (rows+padding)*(cols+padding))
}

// blockIn returns a place in room for a block of a, with a's layout and aligned lines.
func blockIn(room view.Array, a view.Stored, rows, cols span) view.Matrix {
	m := view.Matrix{Data: room, Rows: rows.len(), Cols: cols.len(), ColMajor: a.ColMajor, Conj: a.Conj}
	m.Stride = m.PaddedLength()
	return m.Trimmed()
}

// expand writes out a block of a in room, with the elements that a's storage and
// structure only imply. A unit diagonal stays unread, and comes out as zeros.
func expand(s *driver.Stream, a view.Stored, rows, cols span, room view.Array) (view.Matrix, error) {
	block := blockIn(room, a, rows, cols)
	if a.ColMajor {
		rows, cols = cols, rows
	}
	args := kit.Args()
	a.Data.Pass(args)
	kernel.PassLines(args, a.Lines())
	args.AddInts(rows.from, cols.from)
	args.Add(a.Structure != view.Triangular, a.Structure == view.Hermitian, a.Unit)
	return block, runOver(s, expanders.Get(a.Data.Type, defineExpand), args, block)
}

// pack copies the triangle that dst stores from a full matrix of the same layout.
func pack(s *driver.Stream, dst view.Stored, full view.Matrix) error {
	args := kit.Args()
	dst.Data.Pass(args)
	kernel.PassLines(args, dst.Lines())
	return runOver(s, packers.Get(dst.Data.Type, definePack), args, full)
}

var expanders, packers kernel.Cache[view.Type]

func defineExpand(t view.Type) *ptx.Kernel {
	return kernel.Define("level3_expand", t, buildExpand[float32], buildExpand[float64])
}

func definePack(t view.Type) *ptx.Kernel {
	return kernel.Define("level3_pack", t, buildPack[float32], buildPack[float64])
}

func buildExpand[F field.Real](f field.Field[F]) {
	k := f.K
	src, lines := f.In(), kernel.DeclareLines(k)
	firstLine, firstPosition := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	mirror, hermitian, unit := ptx.Param[ptx.Bool](k), ptx.Param[ptx.Bool](k), ptx.Param[ptx.Bool](k)
	dst := f.InOut()
	eachElement(k, func(i, j, index ptx.Int) {
		i, j = i.Add(firstLine), j.Add(firstPosition)
		turn := mirror.And(lines.Holds(i, j).Not())
		i, j = ptx.Select(turn, j, i), ptx.Select(turn, i, j)
		x := field.NewVar(f.Const(0))
		k.If(lines.Holds(i, j).And(unit.And(i.Eq(j)).Not()), func() {
			stored := src.At(lines.Start(i).Add(j))
			x.Set(field.Select(hermitian.And(i.Eq(j)), stored.RealPart(), stored.ConjIf(hermitian.And(turn))))
		})
		dst.Set(index, x.Get())
	})
}

func buildPack[F field.Real](f field.Field[F]) {
	dst, lines, src := f.InOut(), kernel.DeclareLines(f.K), f.In()
	eachElement(f.K, func(i, j, index ptx.Int) {
		f.K.If(lines.Holds(i, j), func() { dst.Set(lines.Start(i).Add(j), src.At(index)) })
	})
}

// patch is the side of the square of elements that a block takes at a time. Being
// square, it uses whole cache sectors of a mirrored triangle too.
const patch = 16

// eachElement declares the last parameters of a kernel for [runOver], and visits
// position j of each line i of its matrix, which lies at that index.
func eachElement(k *ptx.Builder, visit func(i, j, index ptx.Int)) {
	count, length, stride := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	k.SetBlock(patch * patch)
	k.EndPrologue()
	me, across := k.ThreadIdx().X, length.AddC(patch-1).DivC(patch)
	for n := range kit.Blocks(k, count.AddC(patch-1).DivC(patch).Mul(across)) {
		i, j := n.Div(across).MulC(patch).Add(me.DivC(patch)), n.Rem(across).MulC(patch).Add(me.RemC(patch))
		k.If(i.Lt(count).And(j.Lt(length)), func() { visit(i, j, i.Mul(stride).Add(j)) })
	}
}

// runOver launches a kernel that ends in [eachElement], with m as its last buffer.
func runOver(s *driver.Stream, k *ptx.Kernel, args *launch.Args, m view.Matrix) error {
	count, length := m.Lines()
	m.Data.Pass(args)
	args.AddInts(count, length, m.Stride)
	return kit.Run(s, k, kit.Grid(s, kit.CeilDiv(count, patch)*kit.CeilDiv(length, patch)), args)
}
