package eigen

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// vector is adjacent real numbers in a kernel.
type vector[F field.Real] struct {
	data  field.Array[F]
	first ptx.Int
}

func whole[F field.Real](k *ptx.Builder, data field.Array[F]) vector[F] {
	return vector[F]{data, k.Int(0)}
}

func (v vector[F]) from(i ptx.Int) vector[F]    { return vector[F]{v.data, v.first.Add(i)} }
func (v vector[F]) at(i ptx.Int) ptx.Val[F]     { return v.data.At(v.first.Add(i)).Re }
func (v vector[F]) set(i ptx.Int, x ptx.Val[F]) { v.data.Set(v.first.Add(i), field.Num[F]{Re: x}) }

// pair reads two elements in one access, from an even place.
func (v vector[F]) pair(i ptx.Int) (x, y ptx.Val[F]) {
	both := v.data.Load(v.first.Add(i), 2)
	return both[0].Re, both[1].Re
}

// atIf is element i where cond holds, and zero elsewhere. Several such loads are in flight at once.
func (v vector[F]) atIf(cond ptx.Bool, i ptx.Int) ptx.Val[F] {
	k := i.Builder()
	x := zero[F](k)
	k.If(cond, func() { x.Set(v.at(i)) })
	return x.Get()
}

func zero[F field.Real](k *ptx.Builder) ptx.Var[F] { return ptx.NewVar(ptx.Const[F](k, 0)) }

// keep returns x where cond holds, and zero elsewhere.
func keep[F field.Real](cond ptx.Bool, x ptx.Val[F]) ptx.Val[F] {
	return ptx.Select(cond, x, ptx.Const[F](x.Builder(), 0))
}

func reciprocal[F field.Real](x ptx.Val[F]) ptx.Val[F] { return ptx.Const[F](x.Builder(), 1).Div(x) }

// addProduct adds x·y to sum.
func addProduct[F field.Real](sum ptx.Var[F], x, y ptx.Val[F]) { sum.Set(ptx.FMA(x, y, sum.Get())) }

// sumOf adds the terms from first to below end, as a tree.
func sumOf[F field.Real](first, end int, term func(i int) ptx.Val[F]) ptx.Val[F] {
	if end-first == 1 {
		return term(first)
	}
	middle := (first + end) / 2
	return sumOf(first, middle, term).Add(sumOf(middle, end, term))
}

// team is how many threads share the loops of one item: one, or a warp.
type team int

const teamBlock = 64 // threads in a block of teams

// grid returns the launch for n items.
func (t team) grid(s *driver.Stream, n int) launch.Config {
	return kit.Grid(s, kit.CeilDiv(n*int(t), teamBlock))
}

// items is a device loop over this team's share of n.
func (t team) items(k *ptx.Builder, n ptx.Int) iter.Seq[ptx.Int] {
	k.SetBlock(teamBlock)
	return k.Stride(k.GlobalIdx().X.DivC(int(t)), n, k.GridDim().X.MulC(teamBlock/int(t)))
}

func (t team) member(k *ptx.Builder) ptx.Int { return k.ThreadIdx().X.RemC(int(t)) }

// share is a device loop over this thread's part of a range.
func (t team) share(from, to ptx.Int) iter.Seq[ptx.Int] {
	k := from.Builder()
	return k.Stride(from.Add(t.member(k)), to, k.Int(int(t)))
}

// once runs f in one thread of the team.
func (t team) once(k *ptx.Builder, f func()) { k.If(t.member(k).EqC(0), f) }

// across combines the x of a team's threads by a commutative operation. All get the same bits.
func across[T int | float32 | float64](t team, x ptx.Val[T], op func(x, y ptx.Val[T]) ptx.Val[T]) ptx.Val[T] {
	for distance := int(t) / 2; distance > 0; distance /= 2 {
		x = op(x, ptx.ShuffleXor(x, x.Builder().Int(distance)))
	}
	return x
}

// scale sets the vector dst, which may be src, to src·2**exponent. That power need not be a number of their type.
func scale(s *driver.Stream, dst, src dense.Matrix, exponent int) error {
	return kernel.With(dst).Numbers(src).Ints(exponent).Run(s, scaler{dst.Type}, team(1).grid(s, dst.Rows))
}

type scaler struct{ t dense.Type }

func (v scaler) Name() (string, dense.Type)  { return "eigen_scale", v.t }
func (scaler) Single(f field.Field[float32]) { scaleVector(f) }
func (scaler) Double(f field.Field[float64]) { scaleVector(f) }

func scaleVector[F field.Real](f field.Field[F]) {
	dst, src, exponent := kernel.InOut(f), f.InOut(), kernel.Int(f.K)
	for i := range team(1).items(f.K, dst.Rows) {
		dst.Set(i, f.K.Int(0), field.Num[F]{Re: ptx.Ldexp(src.At(i).Re, exponent)})
	}
}
