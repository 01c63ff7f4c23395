package topk

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// A pyramid's level 0 is the source. Each node of a higher level is the best rank of
// a whole group of neighbours below it. The groups take no notice of rows, so building
// is one even, aligned pass, whose time does not depend on the data.
//
// The levels from 1 up share a buffer, each padded to a multiple of levelStep nodes.
const (
	vectorBytes = 16
	levelStep   = 32
)

// levels returns how many levels above the source are worth building.
func (p Problem) levels(fanBits int) (n int) {
	for p.longest()>>((n+1)*fanBits) > p.K+p.K/2 {
		n++
	}
	return n
}

// build enqueues the making of a pyramid, which the caller closes.
func (p Problem) build(s *driver.Stream, shape Pyramid, levels int) (pyramid memory.Buffer[uint32], err error) {
	width, starts := (p.Kind.size+3)/4, make([]int, 1, levels+1)
	for level := range levels {
		starts = append(starts, starts[level]+kit.CeilDiv(p.Len>>((level+1)*shape.FanBits), levelStep)*levelStep*width)
	}
	if pyramid, err = memory.Scratch[uint32](s, starts[levels]); err != nil {
		return pyramid, err
	}
	kind, below := p.Kind, p.Src
	for level := 0; level < levels && err == nil; level++ {
		nodes := p.Len >> ((level + 1) * shape.FanBits)
		dst := pyramid.Slice(starts[level], starts[level]+nodes*width)
		if err = launch.Run(s, building(kind, shape), kit.Grid(s, kit.CeilDiv(nodes, shape.Threads)), dst, below); err != nil {
			break
		}
		if kind, below = KindOf[uint32](true), dst; width == 2 {
			kind = KindOf[uint64](true)
			below, err = memory.Reinterpret[uint64](dst)
		}
	}
	if err != nil {
		pyramid.Close()
	}
	return pyramid, err
}

// building makes a level from the one below. Each thread writes one node.
func building(kind Kind, shape Pyramid) *ptx.Kernel {
	type key struct {
		Kind
		Pyramid
	}
	return kit.Cached(key{kind, shape}, func() *ptx.Kernel {
		width, vector := (kind.size+3)/4, vectorBytes/kind.size
		loads := 1 << shape.FanBits / vector // in a group
		return kind.onSource("primitives.topk.build."+kind.name, shape.Floats, func(k *ptx.Builder, dst ptx.Out[uint32], best func(ptx.Int) elem.Words) {
			b, nodes := team.New(k, shape.Threads, shape.Lanes), dst.Len().DivC(width)
			k.EndPrologue()
			for tile := range kit.Blocks(k, nodes.AddC(b.Threads-1).DivC(b.Threads)) {
				first := tile.MulC(b.Threads).Add(b.Team.MulC(b.Lanes))
				ranks := make([]elem.Words, loads)
				for i := range ranks {
					ranks[i] = best(first.MulC(loads).Add(b.Lane).AddC(i * b.Lanes).Min(nodes.MulC(loads).SubC(1)).MulC(vector))
				}
				rank, node := bestOfGroups(b, ranks)
				k.If(first.Add(node).Lt(nodes), func() { write(dst.Store, first.Add(node), rank) })
			}
		})
	})
}

// bestOfGroups takes the team's ranks, of which each group has one in each of
// len(ranks) neighbouring lanes. It gives each lane the best of one group, and
// says which. At each step a lane hands half of its ranks to another.
func bestOfGroups(b team.Block, ranks []elem.Words) (best elem.Words, group ptx.Int) {
	n := len(ranks)
	if b.Lanes == 1 {
		return elem.Monoid{Combine: elem.Least}.Fold(ranks), b.Lane
	}
	for half := n / 2; half > 0; half /= 2 {
		upper := b.Lane.AndC(half).NeC(0)
		for i := range half {
			kept, given := elem.Select(upper, ranks[i+half], ranks[i]), elem.Select(upper, ranks[i], ranks[i+half])
			ranks[i] = elem.Least(kept, elem.Map(given, func(w elem.Word) elem.Word { return ptx.ShuffleXor(w, b.K.Int(half)) }))
		}
	}
	return ranks[0], b.Lane.RemC(n).MulC(b.Lanes / n).Add(b.Lane.DivC(n))
}
