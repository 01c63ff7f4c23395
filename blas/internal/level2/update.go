package level2

import (
	"cmp"
	"math/cmplx"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// Update is A += Alpha·X·Yᵀ, on the elements that A stores.
type Update struct {
	Alpha    complex128
	X, Y     view.Vector
	A        view.Stored
	Conj     bool // Y is conjugated
	Mirrored bool // the term's transpose is added too, or with Conj its conjugate transpose
}

// updateLines is how many lines a thread updates, at one position.
const updateLines = 8

// Run checks the operands, and enqueues the update.
func (u Update) Run(s *driver.Stream) error {
	a, x, y, err := checked(s, u.A, u.X, u.Y)
	switch {
	case err != nil:
		return err
	case a.Storage == view.Banded:
		return view.Invalid("a is a band, which cannot hold the result; use a full or packed matrix")
	case x.Len != a.Rows:
		return view.Invalid("a is %d×%d, so x needs %[1]d elements, and it has %[3]d", a.Rows, a.Cols, x.Len)
	case y.Len != a.Cols:
		return view.Invalid("a is %d×%d, so y needs %[2]d elements, and it has %[3]d", a.Rows, a.Cols, y.Len)
	}
	err = cmp.Or(a.Writable("a"), a.Data.Type.CheckScalar("alpha", real(u.Alpha)),
		view.Apart("a", a.Footprint(), "x", x.Footprint()), view.Apart("a", a.Footprint(), "y", y.Footprint()))
	if err != nil || a.Empty() || u.Alpha == 0 {
		return err
	}
	second := u.Alpha
	if u.Conj {
		second = cmplx.Conj(second)
	}
	if a.ColMajor {
		x, y = y, x
	}
	laneBits := min(log2(y.Len), log2(threads))
	if y.Len%threads != 0 && y.Len < 8*threads { // narrower tiles waste less at the edge
		laneBits = min(laneBits, log2(warp))
	}
	wide, high := pieces(y.Len, laneBits), kit.CeilDiv(x.Len, updateLines*threads>>laneBits)

	args := kit.Args()
	a.Data.Pass(args)
	kernel.PassLines(args, a.Lines())
	kernel.PassVector(args, x)
	kernel.PassVector(args, y)
	kernel.PassScalar(args, a.Data.Type, u.Alpha)
	kernel.PassScalar(args, a.Data.Type, second)
	args.AddInts(flag(u.Conj && a.ColMajor), flag(u.Conj && !a.ColMajor), flag(u.Mirrored), flag(a.Structure == view.Hermitian), laneBits, wide, high)
	return kit.Run(s, updateKernels.Get(flavourOf(s, a.Data.Type), defineUpdate), kit.Grid(s, wide*high), args)
}

var updateKernels kernel.Cache[flavour]

func defineUpdate(v flavour) *ptx.Kernel { return define("ger", v, v, updateBody, updateBody) }

// updateBody adds alpha·x[i]·y[j], and perhaps second·y[i]·x[j], to position j of line i.
func updateBody[F field.Real](b block[F], v flavour) {
	k, a, lines, x, y := b.K, b.InOut(), kernel.DeclareLines(b.K), kernel.DeclareVector(b.K, b.In()), kernel.DeclareVector(b.K, b.In())
	k.SetMinBlocks(4 - v.Type.Size()/8)
	alpha, second := b.Scalar(), b.Scalar()
	conjLine, conjPosition, mirrored, hermitian := b.bool(), b.bool(), b.bool(), b.bool()
	laneBits, wide, high := b.int(), b.int(), b.int()
	lane, group := b.split(laneBits)
	groups := k.Int(threads).Shr(laneBits)

	for index := range kit.Blocks(k, wide.Mul(high)) {
		first, j := index.Div(wide).Mul(groups).MulC(updateLines).Add(group), index.Rem(wide).Shl(laneBits).Add(lane)
		line := func(r int) ptx.Int { return first.Add(groups.MulC(r)) }
		from, _ := lines.Held(first)
		_, to := lines.Held(line(updateLines - 1))
		k.If(j.Ge(from).And(j.Lt(to)), func() {
			values := b.Zeros(updateLines)
			eachHeld := func(do func(i ptx.Int, value field.Var[F])) {
				for r, value := range values {
					k.If(lines.Holds(line(r), j), func() { do(line(r), value) })
				}
			}
			add := func(scale field.Num[F], byLine, byPosition kernel.Vector[F]) {
				factor := scale.Mul(byPosition.At(j).ConjIf(conjPosition))
				for r, value := range values {
					value.Set(byLine.At(line(r).Min(lines.Count.SubC(1))).ConjIf(conjLine).MulAdd(factor, value.Get()))
				}
			}
			eachHeld(func(i ptx.Int, value field.Var[F]) { value.Set(a.At(lines.Start(i).Add(j))) })
			add(alpha, x, y)
			k.If(mirrored, func() { add(second, y, x) })
			eachHeld(func(i ptx.Int, value field.Var[F]) {
				a.Set(lines.Start(i).Add(j), field.Select(hermitian.And(i.Eq(j)), value.Get().RealPart(), value.Get()))
			})
		})
	}
}
