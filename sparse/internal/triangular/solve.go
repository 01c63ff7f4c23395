package triangular

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/schedule"
)

// Columns are solved side by side, in batches of at most so many, with about so many unknowns at most.
const (
	batchColumns  = 1024
	batchUnknowns = 1 << 24
)

// Solve enqueues x = T⁻¹·b. The two may be the same.
func (p *Plan) Solve(s *driver.Stream, x, b array.Dense) error {
	if err := p.checkOperands(s, &x, &b); err != nil || p.rows == 0 || x.Cols == 0 {
		return err
	}
	nodes := p.order.Order.Len()
	columns := max(1, min(x.Cols, batchColumns, batchUnknowns/nodes))
	work, err := array.Scratch(s, p.coefficients.Type, ticketRoom+kit.CeilDiv(columns*nodes, 4)*4)
	if err != nil {
		return err
	}
	defer work.Close()
	for first := 0; first < x.Cols && err == nil; first += columns {
		if batch := (batch{p, x, b, first, min(columns, x.Cols-first), work}); p.relay.used() {
			err = batch.runRelay(s)
		} else {
			err = batch.walk(s)
		}
	}
	return err
}

func (p *Plan) checkOperands(s *driver.Stream, x, b *array.Dense) error {
	if err := p.usable(s); err != nil {
		return err
	}
	if err := b.Check(s, "b", p.rows, b.Cols); err != nil {
		return err
	}
	if err := x.CheckOutput(s, "x", p.rows, b.Cols); err != nil {
		return err
	}
	if x.Overlaps(*b) && !coincide(*x, *b) {
		return array.Invalid("x and b overlap; they must be the same, or share nothing")
	}
	return nil
}

// coincide reports whether each element of x is the like element of b.
func coincide(x, b array.Dense) bool {
	distance, shared := memory.Distance(x.Data.Bytes, b.Data.Bytes)
	xDown, xAcross := x.Steps()
	bDown, bAcross := b.Steps()
	return shared && distance == 0 && (x.Rows == 1 || xDown == bDown) && (x.Cols == 1 || xAcross == bAcross)
}

// batch is some columns of a solve. Its work has the unknowns of each in turn, by place.
type batch struct {
	*Plan
	x, b           array.Dense
	first, columns int
	work           array.Array
}

// pass adds the arguments for [newSystem].
func (b batch) pass(call kernel.Call) kernel.Call {
	xDown, xAcross := b.x.Steps()
	bDown, bAcross := b.b.Steps()
	call.Arrays(b.starts, b.sources, b.coefficients, b.x.Data, b.b.Data)
	return call.Ints(xDown, xAcross, bDown, bAcross, b.first, b.rows).Flags(!b.Unit, b.b.Conjugated)
}

// system is a batch in a kernel.
type system[F field.Real] struct {
	field.Field[F]
	schedule.Tables
	starts, sources                kernel.Indices
	coefficients, x, b             field.Array[F]
	xDown, xAcross, bDown, bAcross ptx.Int
	first, rows                    ptx.Int
	divides, conjugated            ptx.Bool
}

func newSystem[F field.Real](f field.Field[F]) system[F] {
	k := f.K
	return system[F]{
		f, schedule.NewTables(k), kernel.In(k, array.Int32), kernel.In(k, array.Int32), f.In(), f.InOut(), f.In(),
		kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Flag(k), kernel.Flag(k),
	}
}

// known returns the right-hand side for the lane that leads a row, and zero for any other.
func (y system[F]) known(seat schedule.Seat, column ptx.Int) field.Num[F] {
	b := field.NewVar(y.Const(0))
	y.K.If(seat.Leads().And(seat.Node.Lt(y.rows)), func() {
		b.Set(y.b.At(seat.Node.Mul(y.bDown).Add(y.first.Add(column).Mul(y.bAcross))))
	})
	return b.Get().ConjIf(y.conjugated)
}

func (y system[F]) divisor(seat schedule.Seat) field.Num[F] {
	return y.coefficients.At(y.sources.Len.Add(seat.Place))
}

// divide returns a node's unknown.
func (y system[F]) divide(sum, divisor field.Num[F]) field.Num[F] {
	x := field.NewVar(sum)
	y.K.If(y.divides, func() { x.Set(sum.Div(divisor)) })
	return x.Get()
}

// deliver writes a node's unknown to x, if it is a row's.
func (y system[F]) deliver(seat schedule.Seat, column ptx.Int, x field.Num[F]) {
	y.K.If(seat.Node.Lt(y.rows), func() { y.x.Set(seat.Node.Mul(y.xDown).Add(y.first.Add(column).Mul(y.xAcross)), x) })
}

// unknowns returns where a column's start in the work.
func (y system[F]) unknowns(column ptx.Int) ptx.Int { return column.Mul(y.Order.Len).AddC(ticketRoom) }

// term is a coefficient, and the place of its unknown. Padding has zero and -1.
type term[F field.Real] struct {
	coefficient field.Num[F]
	source      ptx.Int
}

// remainder returns the right-hand side less the lane's terms. It loads several, and then asks for their unknowns together.
func (y system[F]) remainder(seat schedule.Seat, known field.Num[F], fetch func([]term[F]) []field.Num[F]) field.Num[F] {
	k, sum := y.K, field.NewVar(known)
	from, to := y.starts.Span(seat.Number)
	for start := range k.Stride(from, to, seat.Used.MulC(laneTerms)) {
		terms := make([]term[F], laneTerms)
		for i := range terms {
			at, coefficient, source := start.Add(seat.Used.MulC(i)).Add(seat.Thread), field.NewVar(y.Const(0)), ptx.NewVar(k.Int(-1))
			k.If(seat.Busy.And(at.Lt(to)), func() {
				coefficient.Set(y.coefficients.At(at))
				source.Set(y.sources.At(at))
			})
			terms[i] = term[F]{coefficient.Get(), source.Get()}
		}
		for i, x := range fetch(terms) {
			sum.Set(terms[i].coefficient.Neg().MulAdd(x, sum.Get()))
		}
	}
	return sum.Get()
}
