package qr

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// resident is the panel kernel that keeps its panel in registers, and also writes the panel's
// [householder.Block]. A warp has a square of 32 rows, and each lane one column of that. So a
// product of two columns takes no shuffle, and the loop over the columns is not unrolled.
//
// The blocks meet once for each column. Its products with the columns after it give the update,
// that with itself the reflector, and those with the vectors before it the triangle T.
type resident struct {
	t     dense.Type
	warps int
	scope scope
}

const side = kernel.WarpSize // of a warp's square

func (v resident) Name() (string, dense.Type) {
	return fmt.Sprintf("qr_resident_%s_%d", [...]string{"block", "cluster", "grid"}[v.scope], v.warps), v.t
}
func (v resident) Single(f field.Field[float32]) { reside(f, v) }
func (v resident) Double(f field.Field[float64]) { reside(f, v) }

func reside[F field.Real](f field.Field[F], variant resident) {
	k, t := f.K, newTeam(f, side, variant.warps)
	k.SetMinBlocks(1)
	a, tau, vectors, triangle := kernel.InOut(f), kernel.InOut(f), kernel.InOut(f), kernel.InOut(f)
	meeting, totals := newMeeting(t, variant.scope), t.newBoard()
	raw, scaled, gram := f.Shared(side*t.groups), f.Shared(side*t.groups), f.Shared(side*(side+1))
	thread, corner, run := k.ThreadIdx().X, t.group.MulC(side), 16/variant.t.Size()
	leader, i, zero := k.BlockIdx().X.EqC(0), k.GlobalIdx().X, f.Const(0)

	column := loadSquare(t, a, i)
	// eachRow visits the lane's elements, beside the scaled ones of the reflector's column.
	eachRow := func(visit func(r int, x field.Num[F])) {
		for r := 0; r < side; r += run {
			for n, x := range scaled.Load(corner.AddC(r), run) {
				visit(r+n, x)
			}
		}
	}
	for j := range k.Range(a.Cols) {
		itself := t.slot.Eq(j)
		k.If(i.LtC(side), func() { meeting.Offer(j, pick(column, j)) })
		k.If(itself, func() { // This lane hands out its column, and later takes v in its place.
			for r := 0; r < side; r += run {
				raw.Set(corner.AddC(r), values(column[r:r+run])...)
			}
			for _, x := range column {
				x.Set(zero)
			}
		})
		k.SubgroupBarrier()
		x := field.Select(i.Gt(j), raw.At(thread), zero)
		exp := ptx.SubgroupMax(exponent(x))
		x = x.Scale(power[F](exp.Neg()))
		scaled.Set(thread, x)
		k.SubgroupBarrier()

		chains := []field.Num[F]{zero, zero, zero, zero}
		eachRow(func(r int, x field.Num[F]) { chains[r%4] = x.Conj().MulAdd(column[r].Get(), chains[r%4]) })
		totals.post(product[F]{field.Select(itself, fromReal(f, ptx.SubgroupSum(square(x))), pairwise(chains)), exp})
		rest, head := meeting.Total(j, totals, itself)

		h := newReflector(f, fromLane(head, j), product[F]{fromLane(rest.sum, j), rest.exp})
		along, toVector := h.along(head, rest), h.inverse.Scale(power[F](exp.Sub(h.exp)))
		step := h.tau.Conj().Mul(along)
		gain := field.Select(t.slot.Gt(j), step.Neg().Mul(toVector), field.Select(itself, toVector, zero))
		eachRow(func(r int, x field.Num[F]) { column[r].Set(x.MulAdd(gain, column[r].Get())) })

		v := field.Select(i.Gt(j), x.Mul(toVector), field.Select(i.Eq(j), f.Const(1), zero))
		k.If(i.Lt(a.Rows), func() { vectors.Set(i, j, v) })
		k.If(i.Lt(a.Rows).And(i.Gt(j)), func() { a.Set(i, j, v) })
		k.If(leader.And(t.group.EqC(t.groups-1)), func() {
			gram.Set(j.MulC(side+1).Add(t.slot), field.Select(itself, h.tau, along.Conj()))
			k.If(t.slot.Ge(j).And(t.slot.Lt(a.Cols)), func() { a.Set(j, t.slot, field.Select(itself, h.beta, head.Sub(step))) })
			k.If(itself, func() { tau.Set(j, k.Int(0), h.tau) })
		})
	}
	k.Barrier()
	k.If(leader, func() { storeTriangle(t, triangle, gram) })
}

// loadSquare reads row i into each lane, which coalesces, and returns the transpose of the warp's square.
func loadSquare[F field.Real](t team[F], a kernel.Matrix[F], i ptx.Int) []field.Var[F] {
	line := make([]field.Num[F], side)
	for c := range line {
		j := t.K.Int(c)
		line[c] = field.Select(a.Holds(i, j), a.At(i.Min(a.Rows.SubC(1)), j.Min(a.Cols.SubC(1))), t.Const(0))
	}
	for bit := 1; bit < side; bit *= 2 {
		upper := t.slot.AndC(bit).NeC(0)
		for c := range line {
			if c&bit == 0 {
				got := field.Select(upper, line[c], line[c|bit]).Map(func(x ptx.Val[F]) ptx.Val[F] { return ptx.ShuffleXor(x, t.K.Int(bit)) })
				line[c], line[c|bit] = field.Select(upper, got, line[c]), field.Select(upper, line[c|bit], got)
			}
		}
	}
	column := make([]field.Var[F], side)
	for r, x := range line {
		column[r] = field.NewVar(x)
	}
	return column
}

// storeTriangle computes T as LAPACK's larft does, a row to a warp at a time. Line j of gram has
// the products of vⱼ with the vectors before it, and then τⱼ.
func storeTriangle[F field.Real](t team[F], triangle kernel.Matrix[F], gram field.Array[F]) {
	k, rows := t.K, make([]field.Var[F], kit.CeilDiv(side, t.groups))
	for n := range rows {
		rows[n] = field.NewVar(field.Select(t.slot.Eq(t.group.AddC(n*t.groups)), t.Const(-1), t.Const(0)))
	}
	for l := range k.Range(triangle.Cols) {
		tau, overlap := gram.At(l.MulC(side+2)), gram.At(t.slot.Min(triangle.Cols.SubC(1)).MulC(side+1).Add(l))
		for _, sum := range rows {
			done := fromLane(sum.Get(), l).Mul(tau).Neg()
			sum.Set(field.Select(t.slot.Gt(l), done.MulAdd(overlap, sum.Get()), field.Select(t.slot.Eq(l), done, sum.Get())))
		}
	}
	for n, x := range rows {
		i := t.group.AddC(n * t.groups)
		k.If(triangle.Holds(i, t.slot), func() { triangle.Set(i, t.slot, x.Get()) })
	}
}

func fromLane[F field.Real](x field.Num[F], lane ptx.Int) field.Num[F] {
	return x.Map(func(part ptx.Val[F]) ptx.Val[F] { return ptx.Shuffle(part, lane) })
}

func values[F field.Real](vars []field.Var[F]) []field.Num[F] {
	numbers := make([]field.Num[F], len(vars))
	for i, x := range vars {
		numbers[i] = x.Get()
	}
	return numbers
}

// pick returns variable i of a power of two of them.
func pick[F field.Real](vars []field.Var[F], i ptx.Int) field.Num[F] {
	if half := len(vars) / 2; half > 0 {
		return field.Select(i.AndC(half).EqC(0), pick(vars[:half], i), pick(vars[half:], i))
	}
	return vars[0].Get()
}
