package move

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// inFlight is how many parts a thread reads before it writes any.
const inFlight = 4

// Indexed enqueues a gather, in which the indices are of the source's limit elements,
// or a scatter, in which they are of the destination's. Limit is not zero.
func Indexed[I elem.Index](s *driver.Stream, b Buffers, indices memory.Buffer[I], limit int, scatter bool) error {
	dst, src, err := b.views()
	if err != nil {
		return err
	}
	grid := kernel.Grid(s, (indices.Len()*b.Parts+inFlight-1)/inFlight)
	return launch.Run(s, IndexedKernel[I](b.Element, scatter), grid, dst, src, indices, limit)
}

// IndexedKernel returns the kernel of [Indexed].
func IndexedKernel[I elem.Index](e Element, scatter bool) *ptx.Kernel {
	type key struct {
		Element
		scatter bool
	}
	type params struct {
		Indices ptx.In[I]
		Limit   ptx.Int
	}
	return kit.Cached(key{e, scatter}, func() *ptx.Kernel {
		name := "gather."
		if scatter {
			name = "scatter."
		}
		return define(name+elem.Name[I](), e, func(k *ptx.Builder, data elem.Array, p *params) {
			follow(k, data, e, p.Indices.Len(), scatter, func(i ptx.Int) (ptx.Int, ptx.Bool) {
				index := p.Indices.At(i)
				nearest := elem.Clamp(index, p.Limit)
				return nearest.Min(p.Limit.SubC(1)), index.GeC(0).And(nearest.Lt(p.Limit))
			})
		})
	})
}

// follow moves n elements. Lookup gives the nearest position in range to an index, and
// whether that is the index. Neighbouring threads take neighbouring parts, so that a
// large element is moved in whole cache lines.
func follow(k *ptx.Builder, data elem.Array, e Element, n ptx.Int, scatter bool, lookup func(ptx.Int) (ptx.Int, ptx.Bool)) {
	const tile = threads * inFlight
	total := n.MulC(e.Parts)
	for t := range k.Stride(k.BlockIdx().X, total.AddC(tile-1).DivC(tile), k.GridDim().X) {
		var writes [inFlight]func()
		for j := range writes {
			place := t.MulC(tile).Add(k.ThreadIdx().X).AddC(j * threads)
			near, wanted := place.Min(total.SubC(1)), place.Lt(total)
			position, inRange := lookup(near.DivC(e.Parts))
			far := position.MulC(e.Parts).Add(near.RemC(e.Parts))
			if scatter {
				x := data.At(near)
				writes[j] = func() { k.If(wanted.And(inRange), func() { data.Set(far, x) }) }
			} else {
				x := data.At(far)
				writes[j] = func() { k.If(wanted, func() { data.Set(near, elem.Select(inRange, x, e.zero(k))) }) }
			}
		}
		for _, write := range writes {
			write()
		}
	}
}
