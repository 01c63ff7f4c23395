package primitives

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// markWords returns the size of the marks of n elements: a bit for each position from
// zero to n, which is set where a segment starts.
func markWords(n int) int { return n/32 + 1 }

// mark sets the bit for each offset, in marks that are clear.
func mark[I Index](s *driver.Stream, marks memory.Buffer[uint32], offsets memory.Buffer[I], n int) error {
	type key struct{}
	marking := kit.Cached(key{}, func() *ptx.Kernel {
		return ptx.Define("primitives.mark."+elem.Name[I](), func(k *ptx.Builder, marks ptx.InOut[uint32], offsets ptx.In[I], n ptx.Int) {
			for j := range k.GridStride(offsets.Len()) {
				at := elem.Clamp(offsets.At(j), n)
				marks.AtomicOr(at.ShrC(5), ptx.Const[uint32](k, 1).Shl(at.AndC(31)))
			}
		})
	})
	return launch.Run(s, marking, kernel.Grid(s, offsets.Len()), marks, offsets, n)
}

// marksFrom returns the mark of a position in bit zero, and above it the rest of its word.
func marksFrom(t *sweep.Tile, marks ptx.In[uint32], at ptx.Int) elem.Word {
	return marks.At(at.Min(t.N).ShrC(5)).Shr(at.AndC(31))
}

// markedHeads reports, of each of the thread's items, whether a segment starts there.
func markedHeads(t *sweep.Tile, marks ptx.In[uint32]) []ptx.Bool {
	heads, row := make([]ptx.Bool, t.Shape.Items()), elem.Word{}
	for i := range heads {
		if i%t.Shape.Vector == 0 { // a row of one thread lies in one word
			row = marksFrom(t, marks, t.Position(i))
		}
		heads[i] = row.AndC(1 << (i % t.Shape.Vector)).NeC(0)
	}
	return heads
}
