package fill

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/rand/internal/engine"
	"github.com/oxicuda-go/oxicuda/rand/internal/word"
)

// philox gives each thread of a block each groups. The launch's first comes from
// that counter of the subsequence lane.
func philox(k *ptx.Builder, groups, each ptx.Int, key, counter word.Pair, lane word.Word, emit emitter) {
	k.SetBlock(threads)
	start := k.BlockIdx().X.Mul(each).MulC(threads)
	for g := range k.Stride(start.Add(k.ThreadIdx().X), start.Add(each.MulC(threads)).Min(groups), k.Int(threads)) {
		at := lane.Add(ptx.Convert[uint32](g))
		now := word.Pair{Lo: counter.Lo.Add(at.ShrC(engine.PhiloxLaneBits)), Hi: counter.Hi}
		emit(g, engine.Philox(key, now, word.Of(at.AndC(1<<engine.PhiloxLaneBits-1))))
	}
}

func (j job) philox(s *driver.Stream) error {
	each := max(j.Groups, kit.CeilDiv(kit.CeilDiv(j.groups, threads), s.Context().Device().MaxGrid[0]))
	first := j.Offset / group
	counter, lane := first>>engine.PhiloxLaneBits, first%(1<<engine.PhiloxLaneBits)
	return launch.Run(s, j.kernel, launch.Grid(kit.CeilDiv(j.groups, each*threads)),
		append(j.args, uint32(j.Seed), uint32(j.Seed>>32), uint32(counter), uint32(counter>>32), lane, each)...)
}

const (
	row       = engine.Lanes / group // groups that take one step of every subsequence
	maxRows   = 1024                 // for a thread
	jumpWords = engine.Width * engine.Lanes
)

// recurrence cuts the rows into bands, since the subsequences alone are too few to
// fill a GPU. A thread steps four neighbouring subsequences through one band.
//
// The table has the jumps to the subsequences, and then the first subsequence's state
// at the top of each band. The launch starts lead groups into its first row.
func recurrence(k *ptx.Builder, r *engine.Recurrence, groups, lead, rows ptx.Int, table ptx.In[uint32], emit emitter) {
	k.SetBlock(threads)
	band, column := k.BlockIdx().X.DivC(row/threads), k.GlobalIdx().X.AndC(row-1)
	top := band.Mul(rows).MulC(row).Sub(lead)
	first, end := top.Add(column), top.Add(rows.MulC(row)).Min(groups)
	k.If(ptx.Select(first.LtC(0), first.AddC(row), first).Lt(end), func() {
		start := make([]word.Word, engine.Width)
		for i := range start {
			start[i] = table.At(band.MulC(engine.Width).AddC(jumpWords + i))
		}
		var states []word.Vars
		for _, state := range r.Leap(start, func(i ptx.Int) []word.Word { return table.Load(i.MulC(row).Add(column).MulC(group), group) }) {
			states = append(states, word.NewVars(state...))
		}
		for g := range k.Stride(first, end, k.Int(row)) {
			var words []word.Word
			for _, state := range states {
				next, output := r.Step(state.Get())
				state.Set(next...)
				words = append(words, output)
			}
			k.If(g.GeC(0), func() { emit(g, words) })
		}
	})
}

func (j job) recurrence(s *driver.Stream) error {
	r, lead := j.Recurrence, int(j.Offset/group%row)
	all := kit.CeilDiv(lead+j.groups, row)
	rows := min(max(kit.CeilDiv(all, max(s.Context().Device().Processors*j.Threads/row, 1)), j.MinRows), maxRows)
	bands := kit.CeilDiv(all, rows)

	host := append(make([]uint32, 0, jumpWords+bands*engine.Width), r.LaneJumps()...)
	state, down := r.Apply(r.Jump(j.Offset/engine.Lanes), r.Start(j.Seed)), r.Jump(uint64(rows))
	for range bands {
		host, state = append(host, state[:]...), r.Apply(down, state)
	}
	table, err := memory.From(s, host)
	if err != nil {
		return err
	}
	defer table.Close()
	return launch.Run(s, j.kernel, launch.Grid(bands*row/threads), append(j.args, table, lead, rows)...)
}
