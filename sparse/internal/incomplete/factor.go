package incomplete

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/schedule"
	"github.com/oxicuda-go/oxicuda/sparse/internal/triangular"
)

// Factor writes the factors of the matrix that has those values, in the order of the plan's
// pattern. It waits for the stream. After a [triangular.BadPivot] it has written nothing.
func (p *Plan) Factor(s *driver.Stream, factors, values array.Array) error {
	job, v := array.Arena{Stream: s}, variant{values.Type, p.cholesky}
	defer job.Close()
	work, refused := job.Scratch(values.Type, p.rows.Len()), triangular.Flaws(1<<triangular.NotFinite|1<<triangular.Zero)
	if p.cholesky {
		refused |= 1 << triangular.NotPositive
		job.Do(func() error { return index.Gather(s, work, values, p.origins) })
	} else {
		job.Do(func() error { return memory.Copy(s, work.Bytes, values.Bytes) })
	}
	job.Do(func() error {
		return p.order.Walk(s, kernel.Of(eliminator{v}), 1, func(call kernel.Call) { call.Arrays(p.spans, p.indices, p.moved, p.Pivots, work) })
	})
	// A pivot depends only on earlier ones, so the first that is bad owes nothing to the rest.
	job.Do(func() error { return triangular.CheckPivots(s, work, p.Pivots, refused) })
	job.Do(func() error {
		return kernel.With(p.rows, p.Columns, p.Pivots, work, factors).Run(s, kernel.Of(scaler{v}), kit.For(work.Len()))
	})
	return job.Err
}

type variant struct {
	value    array.Type
	cholesky bool
}

func (v variant) String() string {
	if v.cholesky {
		return "ic_" + v.value.String()
	}
	return "ilu_" + v.value.String()
}

type eliminator struct{ variant }

func (e eliminator) Name() string { return "eliminate_" + e.String() }

func (e eliminator) Define(k *ptx.Builder) {
	kernel.InField(k, e.value, func(f field.Field[float32]) { eliminate(f, e.cholesky) }, func(f field.Field[float64]) { eliminate(f, e.cholesky) })
}

func eliminate[F field.Real](f field.Field[F], cholesky bool) {
	k := f.K
	in := func() kernel.Indices { return kernel.In(k, array.Int32) }
	tables, spans, indices, moved, pivots, work := schedule.NewTables(k), in(), in(), in(), in(), f.InOut()

	// product takes a match in the entry's row, and one in its column.
	product := func(left, above, pivot ptx.Int) field.Num[F] {
		if cholesky {
			return over(work.At(left), work.At(pivot).Re).Mul(work.At(above).Conj())
		}
		return work.At(left).Div(work.At(pivot)).Mul(work.At(moved.At(above.Sub(moved.Len))))
	}
	terms := func(seat schedule.Seat) field.Num[F] {
		span, sum := spans.Load(seat.Node.MulC(4), 4), field.NewVar(f.Const(0))
		from, to := span[2], span[3]
		for short := range k.Stride(span[0].Add(seat.Lane), span[1], seat.Lanes) {
			// Where the spans are alike, as for a pivot of a symmetric pattern, the first guess is right.
			wanted, long := indices.At(short), ptx.NewVar(from.Add(short.Sub(span[0])))
			k.If(indices.At(long.Get()).Ne(wanted), func() { long.Set(indices.Find(from, to.SubC(1), wanted)) })
			pivot := pivots.At(wanted)
			k.If(indices.At(long.Get()).Eq(wanted).And(pivot.GeC(0)), func() {
				// The columns of ILU follow all the rows. A column of IC is an earlier row, or the same.
				left, above := short.Min(long.Get()), short.Max(long.Get())
				if cholesky {
					left, above = above, left
				}
				sum.Set(sum.Get().Add(product(left, above, pivot)))
			})
		}
		return sum.Get()
	}
	schedule.Sum(f, tables, terms, func(seat schedule.Seat, sum field.Num[F]) { work.Set(seat.Node, work.At(seat.Node).Sub(sum)) })
}

type scaler struct{ variant }

func (c scaler) Name() string { return "scale_" + c.String() }

func (c scaler) Define(k *ptx.Builder) {
	kernel.InField(k, c.value, func(f field.Field[float32]) { scale(f, c.cholesky) }, func(f field.Field[float64]) { scale(f, c.cholesky) })
}

// scale divides each column of the lower triangle by its pivot, or for IC by that one's root.
func scale[F field.Real](f field.Field[F], cholesky bool) {
	k := f.K
	rows, columns, pivots, work, factors := kernel.In(k, array.Int32), kernel.In(k, array.Int32), kernel.In(k, array.Int32), f.In(), f.InOut()
	for i := range k.GridStride(rows.Len) {
		column := columns.At(i)
		x, pivot, lower := work.At(i), work.At(pivots.At(column)), column.Lt(rows.At(i))
		if cholesky {
			root := f.Const(0)
			root.Re = ptx.Sqrt(pivot.Re)
			factors.Set(i, field.Select(lower, over(x, root.Re), root))
		} else {
			factors.Set(i, field.Select(lower, x.Div(pivot), x))
		}
	}
}

// over returns x divided by a real number.
func over[F field.Real](x field.Num[F], by ptx.Val[F]) field.Num[F] {
	return x.Map(func(part ptx.Val[F]) ptx.Val[F] { return part.Div(by) })
}
