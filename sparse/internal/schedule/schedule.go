// Package schedule orders work whose nodes depend on one another, and deals it to threads.
//
// Each node is a sum of terms. Nodes are sorted by level, so that those of one level are
// independent. Each gets a power of two of lanes, by how many terms it has, and the
// widest of a level come first, which aligns them all. A level's lanes are then cut into
// slices, each of which is a job for one warp or one block.
package schedule

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/step"
)

const (
	// Block is the width of the slices that [Schedule.Walk] takes, which is the greatest.
	Block     = 1 << blockBits
	blockBits = 8
	ranks     = blockBits + 1 // how many widths a node can have

	mostIndex = 1 << 30 // below it, kernels count in 32 bits
)

// Schedule is nodes in an order that respects their dependencies. A node's number in that order is its place.
type Schedule struct {
	Levels int
	Order  array.Array // the node in each place
	Lanes  array.Array // how many lanes come before each place, and then how many there are
	Firsts array.Array // the first place of each slice, and then the number of nodes

	tables array.Array
	runs   []run
}

// New schedules nodes of those levels and numbers of terms, in slices of width lanes. A
// lane gets up to share terms, or more if its node fills a slice. It waits for the stream.
func New(j *step.Job, levels, terms array.Array, width, share int) *Schedule {
	nodes := levels.Len()
	p := &Schedule{Levels: min(nodes, j.Greatest(levels)+1), Order: j.Ints(nodes), Lanes: j.Zeros(nodes + 1)}
	j.Do(func() error { return within(p.Levels, mostIndex/ranks, "levels") })
	keys := j.Ints(nodes)
	rank.With(width, share).Run(j, nodes, levels, terms, keys, p.Order)
	j.Do(func() error { return index.Sort(j.Stream, keys, p.Order, p.Levels*ranks) })
	widen.Run(j, nodes, keys, p.Lanes)
	j.Scan(p.Lanes)
	lanes := j.Greatest(p.Lanes) // the last may have wrapped round
	j.Do(func() error { return within(lanes, mostIndex, "threads") })

	levelLanes, levelSlices := j.Ints(p.Levels+1), j.Ints(p.Levels+1)
	measure.With(width).Run(j, p.Levels+1, keys, p.Lanes, levelLanes, levelSlices)
	p.Firsts = j.Ints(j.Scan(levelSlices) + 1)
	cut.With(width).Run(j, p.Firsts.Len(), levelSlices, levelLanes, p.Lanes, p.Firsts)
	j.Do(func() error {
		starts, err := index.Read(j.Stream, levelSlices)
		p.runs = runsOf(starts)
		return err
	})
	p.tables = j.Keep(&p.Order, &p.Lanes, &p.Firsts)
	return p
}

func within(n, limit int, what string) error {
	if n >= limit {
		return fmt.Errorf("%w: the work takes %d %s or more; split the matrix into blocks", driver.ErrLimit, limit, what)
	}
	return nil
}

// Slices returns how many there are.
func (p *Schedule) Slices() int { return p.Firsts.Len() - 1 }

// Arrays returns the arguments for [NewTables], followed by more.
func (p *Schedule) Arrays(more ...array.Array) []array.Array {
	return append([]array.Array{p.Order, p.Lanes, p.Firsts}, more...)
}

// Call starts a call with the arguments for [NewTables].
func (p *Schedule) Call() kernel.Call { return kernel.With(p.Order, p.Lanes, p.Firsts) }

// Close frees the schedule.
func (p *Schedule) Close() { p.tables.Close() }

// CeilDiv is [kit.CeilDiv] on the device.
func CeilDiv(n, size ptx.Int) ptx.Int { return n.Add(size).SubC(1).Div(size) }

// rank makes keys that sort nodes by level, and then from the widest to the narrowest.
var rank = step.New("schedule_rank", func(p step.Params) {
	levels, terms, keys, order, width, share := p.In(), p.In(), p.Out(), p.Out(), p.Number(), p.Number()
	for node := range p.Items() {
		lanes := CeilDiv(terms.At(node), share).MaxC(1).Min(width)
		halvings := ptx.LeadingZeros(ptx.Convert[uint32](lanes.SubC(1))).SubC(32 - blockBits)
		keys.Set(node, levels.At(node).MulC(ranks).Add(halvings))
		order.Set(node, node)
	}
})

var widen = step.New("schedule_widen", func(p step.Params) {
	keys, lanes := p.In(), p.Out()
	for place := range p.Items() {
		lanes.Set(place, p.Int(Block).Shr(keys.At(place).RemC(ranks)))
	}
})

// measure finds each level's first lane, and its number of slices.
var measure = step.New("schedule_measure", func(p step.Params) {
	keys, lanes, levelLanes, levelSlices, width := p.In(), p.In(), p.Out(), p.Out(), p.Number()
	start := func(level ptx.Int) ptx.Int { return lanes.At(keys.Find(p.Int(0), keys.Len, level.MulC(ranks))) }
	for level := range p.Items() {
		first := start(level)
		levelLanes.Set(level, first)
		levelSlices.Set(level, CeilDiv(start(level.AddC(1)).Sub(first), width))
	}
})

var cut = step.New("schedule_cut", func(p step.Params) {
	levelSlices, levelLanes, lanes, firsts, width := p.In(), p.In(), p.In(), p.Out(), p.Number()
	for slice := range p.Items() {
		level := levelSlices.Line(slice)
		lane := levelLanes.At(level).Add(slice.Sub(levelSlices.At(level)).Mul(width))
		firsts.Set(slice, lanes.Find(p.Int(0), lanes.Len, lane))
	}
})
