package planner

import (
	"reflect"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Joined passes are measured against the L2 cache, which grows with the device. These are
// bytes for each multiprocessor, of which an H100 has 132, beside 50 MiB of cache.
const (
	largestItem = 64 << 10  // two are in the cache at once
	leastJoined = 384 << 10 // in all; less mostly stays there from one launch to the next
	joinSlack   = 80 << 10  // of lead beyond an item, for the tiles that are under way
)

// fewThreads is the most in a joined block, and the most on a multiprocessor that gain by prefetching.
const fewThreads = 512

// joined returns the schedule with a [pass.Joint] wherever that saves a trip through memory.
func (p Problem) joined(s pass.Schedule) pass.Schedule {
	for i := 0; i+1 < len(s.Passes) && p.Device.Features.Has(clusterNeeds); i++ {
		if both, ok := p.join(s.Passes[i], s.Passes[i+1]); ok {
			s.Passes = slices.Replace(s.Passes, i, i+2, both)
		}
	}
	return s
}

func (p Problem) join(first, second pass.Pass) (_ pass.Pass, ok bool) {
	items := 1
	for i := 0; i < min(len(first.Outer), len(second.Outer)) && first.Outer[i] == second.Outer[i]; i++ {
		items *= first.Outer[i].Count
	}
	size, processors := p.Precision.ComplexSize(), p.Device.Processors
	bytes := second.Lines * second.Tile.Length * size
	switch {
	case first.Hooks != nil || second.Hooks != nil || max(first.Tile.Blocks, second.Tile.Blocks) > 1,
		max(first.Tile.Threads, second.Tile.Threads) > fewThreads,                                              // which leave too few registers
		first.To != second.From || first.From >= pass.Work && first.From == second.To && first.To != second.To, // scratch changes its layout
		bytes <= leastJoined*processors || bytes/items > largestItem*processors:
		return first, false
	}
	threads, points := max(first.Tile.Threads, second.Tile.Threads), max(first.Points(), second.Points())
	first, second = enlarged(first, threads, points), withoutPrefetch(enlarged(second, threads, points))
	first.Resident = min(first.Resident, second.Resident)
	if first.Resident*threads > fewThreads {
		first = withoutPrefetch(first)
	}
	slack := kit.CeilDiv(joinSlack*processors, first.Points()*size)
	first.Then = &pass.Joint{Pass: second, Items: items, Lead: first.LeastLead(second, items) + slack, InPlace: second.To == pass.Dst && inPlace(second)}
	return first, first.CanJoin(second, items)
}

// enlarged returns a pass with that many threads, and as many lines as fit in so many points.
func enlarged(x pass.Pass, threads, points int) pass.Pass {
	t, times := &x.Tile, points/x.Points()
	t.Lines, t.Threads, x.Resident = t.Lines*times, threads, max(x.Resident*t.Threads/threads, 1)
	return x
}

func withoutPrefetch(x pass.Pass) pass.Pass {
	x.Steps = slices.DeleteFunc(slices.Clone(x.Steps), func(s pass.Step) bool {
		_, prefetches := s.(pass.Prefetch)
		return prefetches
	})
	return x
}

// inPlace reports whether a pass stores whole lines where it loads them.
func inPlace(x pass.Pass) bool {
	load, _ := x.Steps[0].(pass.Load)
	store, stores := x.Steps[len(x.Steps)-1].(pass.Store)
	return stores && reflect.DeepEqual(load.Access, store.Access) && reflect.DeepEqual(load.Access, pass.Access{Memory: load.Memory})
}
