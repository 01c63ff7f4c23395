package triangular

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/schedule"
	"github.com/oxicuda-go/oxicuda/sparse/internal/step"
)

// laneTerms is how many terms a lane holds at once.
const laneTerms = 4

// layout is a graph's terms in the order of its schedule. A slice has the first term
// of each of its lanes, then the second of each, and so on, so that loads coalesce.
type layout struct {
	starts  array.Array // each slice's first term, and then the number of terms
	sources array.Array // the place of each term's unknown, or -1 for padding
	origins array.Array // of each term's coefficient, and then of each place's divisor
}

func layOut(j *step.Job, g graph, order *schedule.Schedule, pivots array.Array) layout {
	l := layout{starts: j.Zeros(order.Slices() + 1)}
	sizeSlices.Run(j, order.Slices(), order.Arrays(g.terms, l.starts)...)
	terms, places := j.Scan(l.starts), j.Ints(g.nodes)
	l.sources, l.origins = j.Ints(terms), j.Ints(terms+g.nodes)
	placeNodes.With(terms).Run(j, g.nodes, order.Order, pivots, places, l.origins)
	placeTerms.Run(j, terms, order.Arrays(l.starts, g.offsets, g.sources, g.origins, places, l.sources, l.origins)...)
	return l
}

var sizeSlices = step.New("solve_size", func(p step.Params) {
	tables, terms, sizes := schedule.NewTables(p.Builder), p.In(), p.Out()
	for number := range p.Items() {
		slice, depth := tables.Slice(number), ptx.NewVar(p.Int(0))
		for place := range p.Stride(slice.First, slice.End, p.Int(1)) {
			from, to := tables.Lanes.Span(place)
			depth.Set(depth.Get().Max(schedule.CeilDiv(terms.At(tables.Order.At(place)), to.Sub(from))))
		}
		sizes.Set(number, depth.Get().Mul(slice.Used))
	}
})

// placeNodes inverts the order. Nodes past the last of the pivots divide by one.
var placeNodes = step.New("solve_place_nodes", func(p step.Params) {
	order, pivots, places, origins, terms := p.In(), p.In(), p.Out(), p.Out(), p.Number()
	for place := range p.Items() {
		node, origin := order.At(place), ptx.NewVar(p.Int(plusOne))
		p.If(node.Lt(pivots.Len), func() { origin.Set(pivots.At(node)) })
		places.Set(node, place)
		origins.Set(terms.Add(place), origin.Get())
	}
})

var placeTerms = step.New("solve_place_terms", func(p step.Params) {
	tables, starts, offsets, nodes, oldOrigins, places := schedule.NewTables(p.Builder), p.In(), p.In(), p.In(), p.In(), p.In()
	sources, origins := p.Out(), p.Out()
	for i := range p.Items() {
		slice := tables.Slice(starts.Line(i))
		within := i.Sub(starts.At(slice.Number))
		seat := slice.Seat(within.Rem(slice.Used))
		from, to := offsets.Span(seat.Node)
		term := from.Add(within.Div(slice.Used).Mul(seat.Lanes)).Add(seat.Lane)
		p.If(term.Lt(to), func() {
			sources.Set(i, places.At(nodes.At(term)))
			origins.Set(i, oldOrigins.At(term))
		}).Else(func() {
			sources.Set(i, p.Int(-1))
			origins.Set(i, p.Int(zero))
		})
	}
})

// Load gives the plan new values, for the pattern that it was made from. It only enqueues.
func (p *Plan) Load(s *driver.Stream, values array.Array) error {
	return kernel.With(p.origins, values, p.coefficients).Run(s, kernel.Of(packer{values.Type}), kit.For(p.origins.Len()))
}

type packer struct{ value array.Type }

func (p packer) Name() string { return "solve_pack_" + p.value.String() }

func (p packer) Define(k *ptx.Builder) { kernel.InField(k, p.value, pack[float32], pack[float64]) }

func pack[F field.Real](f field.Field[F]) {
	k := f.K
	origins, values, coefficients := kernel.In(k, array.Int32), f.In(), f.InOut()
	for i := range k.GridStride(origins.Len) {
		origin, constant := origins.At(i), f.Const(0)
		constant.Re = ptx.Convert[F](origin.SubC(zero))
		k.If(origin.GeC(0), func() { coefficients.Set(i, values.At(origin)) }).Else(func() { coefficients.Set(i, constant) })
	}
}
