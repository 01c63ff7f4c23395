package topk

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// sortTile is how many entries a block sorts, before any merge.
const sortTile = 512

// order sorts the entries that were collected for each row, and writes the results.
func (p Problem) order(s *driver.Stream, f format, best, state memory.Buffer[uint32]) error {
	spare, err := memory.Scratch[uint32](s, best.Len())
	if err != nil {
		return err
	}
	defer spare.Close()
	each := kernel.Grid(s, p.Rows*p.K)
	err = launch.Run(s, sorting(f.layout()), kit.Grid(s, p.Rows*kit.CeilDiv(p.K, sortTile)), best, state, p.K)
	for run := sortTile; run < min(p.K, p.longest()) && err == nil; run *= 2 {
		err = launch.Run(s, merging(f.layout()), each, spare, best, state, p.K, run)
		best, spare = spare, best
	}
	if err != nil {
		return err
	}
	return launch.Run(s, emitting(f), each, p.args(best, state, 0, 0)...)
}

func (l layout) name() string { return fmt.Sprintf("rank%d.position%d", 32*l.high, 32*l.low) }

func collected(state ptx.In[uint32], row ptx.Int) ptx.Int {
	return ptx.Convert[int](state.At(row.MulC(stateWords).AddC(atCollected)))
}

// sorting sorts each tile of each row's entries.
func sorting(l layout) *ptx.Kernel {
	type key layout
	return kit.Cached(key(l), func() *ptx.Kernel {
		return ptx.Define("primitives.topk.sort."+l.name(), func(k *ptx.Builder, best ptx.InOut[uint32], state ptx.In[uint32], keep ptx.Int) {
			k.SetBlock(sortTile / 2)
			k.EndPrologue()
			tile, tiles := entries{l, k, ptx.NewShared[uint32](k, sortTile*l.width())}, keep.AddC(sortTile-1).DivC(sortTile)
			for block := range kit.Blocks(k, state.Len().DivC(stateWords).Mul(tiles)) {
				row, from := block.Div(tiles), block.Rem(tiles).MulC(sortTile)
				n, start := collected(state, row).Sub(from).MinC(sortTile), row.Mul(keep).Add(from)
				for i := range tile.each(n) {
					tile.set(i, read(best.Load, start.Add(i), l.width()))
				}
				k.Barrier()
				tile.sort(n)
				for i := range tile.each(n) {
					write(best.Store, start.Add(i), tile.at(i))
				}
			}
		})
	})
}

// merging merges pairs of sorted runs, whose length is a power of two. Each entry
// finds its place by a binary search of the other run.
func merging(l layout) *ptx.Kernel {
	type key layout
	return kit.Cached(key(l), func() *ptx.Kernel {
		return ptx.Define("primitives.topk.merge."+l.name(), func(k *ptx.Builder, dst ptx.Out[uint32], src, state ptx.In[uint32], keep, run ptx.Int) {
			k.EndPrologue()
			for at := range k.GridStride(src.Len().DivC(l.width())) {
				row := at.Div(keep)
				start, n := row.Mul(keep), collected(state, row)
				i := at.Sub(start)
				k.If(i.Lt(n), func() {
					entry, other := read(src.Load, at, l.width()), i.Xor(run).And(run.Neg())
					low, high := ptx.NewVar(other), ptx.NewVar(other.Add(run).Min(n))
					for range k.While(func() ptx.Bool { return low.Get().Lt(high.Get()) }) {
						middle := low.Get().Add(high.Get()).ShrC(1)
						less := elem.Less(read(src.Load, start.Add(middle), l.width()), entry)
						low.Set(ptx.Select(less, middle.AddC(1), low.Get()))
						high.Set(ptx.Select(less, high.Get(), middle))
					}
					write(dst.Store, start.Add(i.And(run.Not())).Add(low.Get().Sub(other)), entry)
				})
			}
		})
	})
}

// emitting writes the results for the sorted entries in Work.
func emitting(f format) *ptx.Kernel {
	return f.define("emit", 0, func(t *table, l layout) {
		for to := range t.k.GridStride(t.Rows.Mul(t.K)) {
			start, length := t.span(to.Div(t.K))
			t.k.If(to.Rem(t.K).Lt(length), func() {
				t.emit(to, start, l.position(read(t.Work.Load, to, l.width())))
			}).Else(func() { t.pad(to) })
		}
	})
}
