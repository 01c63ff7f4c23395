package pass

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// TestNoBlockWaitsForALaterOne deals out a joined launch on the host, since a
// device with room for the later block would run too short a lead without fault.
func TestNoBlockWaitsForALaterOne(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 7))
	for range 500 {
		items := 1 + r.IntN(40)
		random := func() Pass {
			return Pass{Tile: chip.Tile{Lines: 1 + r.IntN(1<<r.IntN(7))}, Lines: items * (1 + r.IntN(100))}
		}
		p, next := random(), random()
		p.Then = &Joint{Pass: next, Items: items, Lead: p.LeastLead(next, items)}
		ours, theirs := p.turns(next, items)
		started, followed := p.Then.Lead, 0
		for turn := range p.blocks() - p.Then.Lead {
			if (turn+1)*theirs/(ours+theirs) == followed {
				started++
				continue
			}
			followed++
			lastItem := (min(followed*next.Tile.Lines, next.Lines) - 1) / (next.Lines / items)
			awaited := min(kit.CeilDiv((lastItem+1)*p.Lines/items, tallied*p.Tile.Lines)*tallied, p.tiles())
			if awaited > started {
				t.Fatalf("tile %d waits for %d, of which %d have started: %+v, then %+v", followed-1, awaited, started, p, *p.Then)
			}
		}
		require.Equal(t, next.tiles(), followed)
	}
}
