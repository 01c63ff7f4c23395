package schedule

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

const (
	narrowSlices = 2   // a lone block does a level of so many sooner than a launch could
	runSlices    = 128 // it does at most so many in one launch
	mostBlocks   = 1 << 15
)

// run is the slices of one launch: a level for many blocks, or several levels for one.
type run struct{ from, to, blocks int }

// runsOf takes the first slice of each level, and then the number of slices.
func runsOf(starts []int) (runs []run) {
	for level := 1; level < len(starts); level++ {
		from, to, last := starts[level-1], starts[level], len(runs)-1
		switch {
		case to-from > narrowSlices:
			runs = append(runs, run{from, to, min(to-from, mostBlocks)})
		case last >= 0 && runs[last].blocks == 1 && to-runs[last].from <= runSlices:
			runs[last].to = to
		default:
			runs = append(runs, run{from, to, 1})
		}
	}
	return runs
}

// Walk runs a kernel made with [Sum] level by level, so that no block waits for another.
// The grid is so many copies high. Arguments adds those that follow the tables.
func (p *Schedule) Walk(s *driver.Stream, k *ptx.Kernel, copies int, arguments func(kernel.Call)) error {
	for _, r := range p.runs {
		call := p.Call()
		arguments(call)
		if err := call.Ints(r.from, r.to).Run(s, k, launch.Grid(r.blocks, copies)); err != nil {
			return err
		}
	}
	return nil
}

// Sum ends a kernel for [Schedule.Walk]. Each lane of a node returns the sum of its
// terms, and the first is then given the sum of those.
func Sum[F field.Real](f field.Field[F], t Tables, terms func(Seat) field.Num[F], finish func(Seat, field.Num[F])) {
	k, thread := f.K, f.K.ThreadIdx().X
	k.SetBlock(Block)
	from, to, sums := kernel.Int(k), kernel.Int(k), f.Shared(Block)
	k.EndPrologue()
	for number := range k.Stride(from.Add(k.BlockIdx().X), to, k.GridDim().X) {
		// Lavapipe makes the loads that all threads share once more, after the loop has ended.
		seat, sum := t.Slice(number.Min(to.SubC(1))).Seat(thread), field.NewVar(f.Const(0))
		k.If(seat.Busy, func() { sum.Set(terms(seat)) })
		half := ptx.NewVar(seat.Widest.ShrC(1))
		for range k.While(func() ptx.Bool { return half.Get().GtC(0) }) {
			// The upper half of the lanes that are left hands its sums to the lower.
			h := half.Get()
			k.If(seat.Lane.Ge(h).And(seat.Lane.Lt(h.MulC(2))), func() { sums.Set(thread, sum.Get()) })
			k.Barrier()
			k.If(seat.Busy.And(seat.Lane.Lt(h)).And(h.Lt(seat.Lanes)), func() { sum.Set(sum.Get().Add(sums.At(thread.Add(h)))) })
			half.Set(h.ShrC(1))
		}
		k.If(seat.Leads(), func() { finish(seat, sum.Get()) })
		k.Barrier()
	}
}
