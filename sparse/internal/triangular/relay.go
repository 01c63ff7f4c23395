package triangular

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/schedule"
	"github.com/oxicuda-go/oxicuda/sparse/internal/step"
)

// relayFeatures tells NVIDIA's GPUs from others. They let a block wait for one that has started.
const relayFeatures = ptx.FeatureInlinePTX | kernel.Warps | ptx.FeatureAtomics64

const (
	warp = kernel.WarpSize
	// ticketRoom is how many numbers at the start of the work are left for the ticket counter.
	ticketRoom = 32
	// unknown is the bits of each part of the work at first. It is a NaN, which no result is allowed to be.
	unknown = -1
)

// relay is the settings of a solve in one launch. A warp takes a slice, loads all that it
// can, and then polls the unknowns that it needs, so nothing takes a flag or a fence. They
// belong to earlier levels: never to its own lanes, nor to a block that has yet to start.
//
// Thousands of warps polling every term would slow the few whose turn it is. So each first
// dozes until one unknown has been found, its gate, which is a few steps up its chain of dependencies.
type relay struct {
	team
	lead int // the steps from a gate to its slice's block; none for no gates
	nap  int // nanoseconds between looks at a gate
}

// team is the shape of a block.
type team struct {
	warps  int
	shared bool // they hand unknowns to one another through shared memory, which takes a fraction of the time
}

var (
	wideRelay   = relay{team{8, false}, 3, 100}
	narrowRelay = relay{team{16, true}, 8, 100}
)

// relayFor returns the relay for a schedule. It is the narrow one if a block holds several levels.
func relayFor(order *schedule.Schedule) relay {
	if 2*order.Slices() <= narrowRelay.warps*order.Levels {
		return narrowRelay
	}
	return wideRelay
}

func (r relay) used() bool { return r.warps > 0 }

// gates returns the place of each slice's gate, or -1.
func (r relay) gates(j *step.Job, order *schedule.Schedule, l layout) array.Array {
	if !r.used() {
		return j.Ints(0)
	}
	latest, gates := j.Ints(order.Slices()), j.Ints(order.Slices())
	findLatest.Run(j, latest.Len(), order.Arrays(l.starts, l.sources, latest)...)
	findGates.With(r.lead, r.warps).Run(j, gates.Len(), order.Firsts, latest, gates)
	return gates
}

// findLatest finds the last place among those that each slice waits for first.
var findLatest = step.New("solve_latest", func(p step.Params) {
	tables, starts, sources, latest := schedule.NewTables(p.Builder), p.In(), p.In(), p.Out()
	for slice := range p.Items() {
		from, to := starts.Span(slice)
		last := ptx.NewVar(p.Int(-1))
		for i := range p.Stride(from, to.Min(from.Add(tables.Slice(slice).Used.MulC(laneTerms))), p.Int(1)) {
			last.Set(last.Get().Max(sources.At(i)))
		}
		latest.Set(slice, last.Get())
	}
})

var findGates = step.New("solve_gates", func(p step.Params) {
	firsts, latest, gates, lead, warps := p.In(), p.In(), p.Out(), p.Number(), p.Number()
	for slice := range p.Items() {
		own := firsts.At(slice.Sub(slice.Rem(warps))) // the block's first place
		gate, steps := ptx.NewVar(ptx.Select(lead.GtC(0), latest.At(slice), p.Int(-1))), ptx.NewVar(p.Int(0))
		for range p.While(func() ptx.Bool { return gate.Get().GeC(0) }) {
			p.If(gate.Get().Lt(own), func() { steps.Set(steps.Get().AddC(1)) })
			p.If(steps.Get().Eq(lead), p.Break)
			gate.Set(latest.At(firsts.Line(gate.Get())))
		}
		gates.Set(slice, gate.Get())
	}
})

// forget makes every cell unknown. Their number is a multiple of four.
var forget = ptx.Define("sparse_solve_forget", func(k *ptx.Builder, cells ptx.Out[int32]) {
	k.EndPrologue()
	x := ptx.Const[int32](k, unknown)
	for i := range k.GridStride(cells.Len().DivC(4)) {
		cells.Store(i.MulC(4), x, x, x, x)
	}
})

func (b batch) runRelay(s *driver.Stream) error {
	cells := array.Array{Bytes: b.work.Bytes, Type: array.Int32}
	if err := kernel.With(cells).Run(s, forget, kit.For(cells.Len()/4)); err != nil {
		return err
	}
	if b.work.Type.Double() {
		cells.Type = array.Int64
	}
	call := b.pass(b.order.Call()).Arrays(cells, b.gates).Ints(b.columns, b.relay.nap)
	return call.Run(s, kernel.Of(runner{b.work.Type, b.relay.team}), launch.Grid(kit.CeilDiv(b.order.Slices(), b.relay.warps)*b.columns))
}

type runner struct {
	value array.Type
	team
}

func (r runner) Name() string {
	if r.shared {
		return fmt.Sprintf("solve_relay%d_shared_%s", r.warps, r.value)
	}
	return fmt.Sprintf("solve_relay%d_%s", r.warps, r.value)
}

func (r runner) Define(k *ptx.Builder) {
	kernel.InField(k, r.value,
		func(f field.Field[float32]) { runLeg[float32, int32](f, r.team) },
		func(f field.Field[float64]) { runLeg[float64, int64](f, r.team) })
}

// leg is a warp's part in a relay. W has the bits of an F.
type leg[F field.Real, W int32 | int64] struct {
	system[F]
	team
	cells ptx.InOut[W]
	base  ptx.Int // of the warp's column

	// If the team shares, the unknowns that the block finds, and the place of the first.
	near ptx.Shared[W]
	own  ptx.Int
}

func runLeg[F field.Real, W int32 | int64](f field.Field[F], t team) {
	k := f.K
	k.SetBlock(t.warps * warp)
	if t.shared { // few of its warps can work at once, so each may have all the registers that it wants
		k.SetMinBlocks(1)
	}
	l := leg[F, W]{system: newSystem(f), team: t, cells: ptx.Param[ptx.InOut[W]](k)}
	gates, columns, nap := kernel.In(k, array.Int32), kernel.Int(k), kernel.Int(k)

	if t.shared {
		l.near = ptx.NewShared[W](k, t.warps*warp*f.Parts())
		for part := range f.Parts() {
			l.near.Set(k.ThreadIdx().X.MulC(f.Parts()).AddC(part), ptx.Const[W](k, unknown))
		}
	}
	k.EndPrologue()
	ticket := l.ticket()
	first, column := ticket.Div(columns).MulC(t.warps), ticket.Rem(columns)
	number := first.Add(k.SubgroupIdx())
	k.If(number.Ge(gates.Len), k.Return)
	l.base, l.own = l.unknowns(column), l.Firsts.At(first)
	gate, seat := ptx.NewVar(gates.At(number)), l.Slice(number).Seat(k.Lane())
	known, divide := l.known(seat, column), l.divider(l.divisor(seat))

	sum := field.NewVar(l.remainder(seat, known, func(terms []term[F]) []field.Num[F] {
		k.If(gate.Get().GeC(0), func() { l.doze(gate.Get(), nap) })
		gate.Set(k.Int(-1))
		return l.await(terms)
	}))
	half := ptx.NewVar(seat.Widest.ShrC(1))
	for range k.While(func() ptx.Bool { return half.Get().GtC(0) }) {
		other := sum.Get().Map(func(part ptx.Val[F]) ptx.Val[F] { return ptx.ShuffleXor(part, half.Get()) })
		sum.Set(field.Select(half.Get().Lt(seat.Lanes), sum.Get().Add(other), sum.Get()))
		half.Set(half.Get().ShrC(1))
	}
	k.If(seat.Leads(), func() {
		x := divide(sum.Get())
		l.publish(seat.Place, x)
		l.deliver(seat, column, x)
	})
}

// ticket numbers the blocks in the order that they start. It has a barrier.
func (l leg[F, W]) ticket() ptx.Int {
	k := l.K
	drawn := ptx.NewShared[W](k, 1)
	k.If(k.ThreadIdx().X.EqC(0), func() { drawn.Set(k.Int(0), l.cells.AtomicAdd(k.Int(0), ptx.Const[W](k, 1))) })
	k.Barrier()
	return ptx.Convert[int](drawn.At(k.Int(0))).SubC(unknown)
}

// divider does the slow part of a real division ahead of the wait. What is left is a
// product by the reciprocal, and a correction. Where either overflows, that gives a NaN.
func (l leg[F, W]) divider(divisor field.Num[F]) func(field.Num[F]) field.Num[F] {
	if l.Complex {
		return func(sum field.Num[F]) field.Num[F] { return l.divide(sum, divisor) }
	}
	d := divisor.Re
	reciprocal := l.Const(1).Re.Div(d)
	return func(sum field.Num[F]) field.Num[F] {
		guess := sum.Re.Mul(reciprocal)
		x := ptx.NewVar(ptx.FMA(ptx.FMA(guess.Neg(), d, sum.Re), reciprocal, guess))
		l.K.If(ptx.IsNaN(x.Get()), func() { x.Set(sum.Re.Div(d)) })
		return field.Num[F]{Re: x.Get()}
	}
}

func (l leg[F, W]) cell(place ptx.Int, part int) ptx.Int {
	return l.base.Add(place).MulC(l.Parts()).AddC(part)
}

func (l leg[F, W]) nearCell(place ptx.Int, part int) ptx.Int {
	return place.Sub(l.own).MulC(l.Parts()).AddC(part)
}

func (l leg[F, W]) publish(place ptx.Int, x field.Num[F]) {
	for i, part := range []ptx.Val[F]{x.Re, x.Im}[:l.Parts()] {
		bits := ptx.Bitcast[W](part)
		if bits = ptx.Select(bits.EqC(unknown), ptx.Const[W](l.K, unknown-1), bits); l.shared {
			l.near.RelaxedStore(l.nearCell(place, i), bits)
		}
		l.cells.RelaxedStore(l.cell(place, i), bits)
	}
}

func (l leg[F, W]) doze(gate, nap ptx.Int) {
	cell := l.cell(gate, 0)
	for range l.K.While(func() ptx.Bool { return ptx.SubgroupAny(l.cells.RelaxedLoad(cell).EqC(unknown)) }) {
		l.K.InlinePTX("nanosleep.u32 $0;", ptx.Convert[uint32](nap))
	}
}

// await polls the unknowns of the warp's terms until it has them all.
func (l leg[F, W]) await(terms []term[F]) []field.Num[F] {
	k, parts := l.K, l.Parts()
	seen := make([]ptx.Var[W], len(terms)*parts)
	for i := range seen {
		seen[i] = ptx.NewVar(ptx.Const[W](k, 0))
	}
	// poll repeats the loads of the places from from to below to, all in flight together.
	poll := func(from, to ptx.Int, cell func(ptx.Int, int) ptx.Int, load func(ptx.Int) ptx.Val[W]) {
		cells := make([]ptx.Int, len(seen))
		for i, bits := range seen {
			source := terms[i/parts].source
			cells[i] = cell(source, i%parts)
			bits.Set(ptx.Select(source.Ge(from).And(source.Lt(to)), ptx.Const[W](k, unknown), bits.Get()))
		}
		for range k.While(func() ptx.Bool {
			missing := ptx.Const(k, false)
			for _, bits := range seen {
				missing = missing.Or(bits.Get().EqC(unknown))
			}
			return ptx.SubgroupAny(missing)
		}) {
			for i, bits := range seen {
				k.If(bits.Get().EqC(unknown), func() { bits.Set(load(cells[i])) })
			}
		}
	}
	if l.shared {
		poll(k.Int(0), l.own, l.cell, l.cells.RelaxedLoad)
		poll(l.own, l.Order.Len, l.nearCell, l.near.RelaxedLoad)
	} else {
		poll(k.Int(0), l.Order.Len, l.cell, l.cells.RelaxedLoad)
	}
	unknowns := make([]field.Num[F], len(terms))
	for i := range unknowns {
		if unknowns[i] = (field.Num[F]{Re: ptx.Bitcast[F](seen[i*parts].Get()), Complex: l.Complex}); l.Complex {
			unknowns[i].Im = ptx.Bitcast[F](seen[i*parts+1].Get())
		}
	}
	return unknowns
}
