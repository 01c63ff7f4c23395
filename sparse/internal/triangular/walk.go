package triangular

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/schedule"
)

// walk solves level by level, on any device.
func (b batch) walk(s *driver.Stream) error {
	return b.order.Walk(s, kernel.Of(walker{b.work.Type}), b.columns, func(call kernel.Call) { b.pass(call).Arrays(b.work) })
}

type walker struct{ value array.Type }

func (w walker) Name() string { return "solve_walk_" + w.value.String() }

func (w walker) Define(k *ptx.Builder) { kernel.InField(k, w.value, walk[float32], walk[float64]) }

func walk[F field.Real](f field.Field[F]) {
	k, y := f.K, newSystem(f)
	work, column := f.InOut(), k.BlockIdx().Y
	base := y.unknowns(column)
	fetch := func(terms []term[F]) (unknowns []field.Num[F]) {
		for _, t := range terms {
			x := field.NewVar(f.Const(0))
			k.If(t.source.GeC(0), func() { x.Set(work.At(base.Add(t.source))) })
			unknowns = append(unknowns, x.Get())
		}
		return unknowns
	}
	schedule.Sum(f, y.Tables,
		func(seat schedule.Seat) field.Num[F] { return y.remainder(seat, y.known(seat, column), fetch) },
		func(seat schedule.Seat, sum field.Num[F]) {
			x := y.divide(sum, y.divisor(seat))
			work.Set(base.Add(seat.Place), x)
			y.deliver(seat, column, x)
		})
}
