package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// onChip has a block sort each segment that is longer than above, and has at most
// items keys for each thread.
func onChip(d data, warps bool, items, above int) *program {
	type key struct {
		data
		warps        bool
		items, above int
	}
	return kit.Cached(key{d, warps, items, above}, func() *program {
		return d.define(d.name("chip"), d.moving(d.readsList()), func(e *env) {
			var r ranker
			if warps {
				r = newWarpRanker(team.New(e.k, blockThreads, 32), items)
			} else {
				r = newRowRanker(e.k)
				e.k.Barrier()
			}
			e.eachShort(func(s segment) {
				e.k.If(s.len().GtC(above).And(s.len().LeC(items*blockThreads)), func() { e.sortOnChip(r, items, s) })
			})
		})
	})
}

// sortOnChip moves only ordinals and the places that they came from, and fetches
// the keys and values by those at the end.
func (e *env) sortOnChip(r ranker, items int, s segment) {
	k, width, whole := e.k, words(e.keySize), e.whole()
	exchange := ptx.NewShared[uint32](k, items*blockThreads)
	valid, held := make([]ptx.Bool, items), make([]elem.Var, items)
	for i := range held {
		valid[i] = r.place(i).Lt(s.len())
		key := e.readIf(valid[i], keys, s.from.Add(r.place(i)), e.padding())
		held[i] = elem.NewVar(append(whole.of(key), elem.PackInt(r.place(i), false)...))
	}
	for pass := range k.Range(e.passes()) {
		places := r.sorted(elem.Map(held, func(v elem.Var) ptx.Int {
			return ptx.Convert[int](shiftRight(v[:width].Get(), pass.MulC(digitBits))[0].AndC(digits - 1))
		}))
		for word := range width + 1 {
			for i, v := range held {
				exchange.Set(places[i], v[word].Get())
			}
			k.Barrier()
			for i, v := range held {
				v[word].Set(exchange.At(r.place(i)))
			}
			k.Barrier()
		}
	}
	sources, sorted := make([]ptx.Int, items), make([]elem.Words, items)
	for i, v := range held {
		sources[i] = s.from.Add(elem.UnpackInt(v[width:].Get()))
		sorted[i] = e.readIf(valid[i], keys, sources[i], e.zero(width))
	}
	carried := e.readValues([]ptx.Int{s.from}, sources, valid)
	k.Barrier() // the destination may be the source
	for i, key := range sorted {
		e.write(valid[i], entry{key, carried[i], s.from.Add(r.place(i))})
	}
}
