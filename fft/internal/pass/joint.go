package pass

import (
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Joint is a pass that shares a launch with the one before, and follows so closely that it finds that
// one's results in the L2 cache. If it overwrites them there, the two make one trip through memory.
//
// The first Lead blocks take the first pass's tiles, and the rest take those of both in turn. A block of
// the second pass waits only for blocks with lower numbers, which never wait. So the launch ends as long
// as blocks start in order. CUDA does not promise that, but its GPUs do it.
type Joint struct {
	Pass
	Items int // equal runs of each pass's lines; a run of the second needs only the same run of the first
	Lead  int // tiles; at least [Pass.LeastLead]
	// InPlace says that the second pass stores each point where it loaded one. If the first does not
	// read that buffer, it is then used in place of the scratch between them.
	InPlace bool
}

// tallied is how many neighbouring tiles of a first pass share a count of those that have ended.
const tallied = 16

func (p Pass) tiles() int { return kit.CeilDiv(p.Lines, p.Tile.Lines) }

// Points returns how many a tile has.
func (p Pass) Points() int { return p.Tile.Lines * p.Tile.Length }

// LeastLead returns the tiles that p must be ahead by, to have started all that a tile of the next waits for.
func (p Pass) LeastLead(next Pass, items int) int {
	ours, theirs := p.turns(next, items)
	return kit.CeilDiv(p.Lines/items, p.Tile.Lines) + kit.CeilDiv(ours, theirs) + tallied + 1
}

// turns returns how many tiles of each pass cover the same items, in lowest terms.
func (p Pass) turns(next Pass, items int) (ours, theirs int) {
	ours, theirs = p.Lines/items*next.Tile.Lines, next.Lines/items*p.Tile.Lines
	divisor, rest := ours, theirs
	for rest > 0 {
		divisor, rest = rest, divisor%rest
	}
	return ours / divisor, theirs / divisor
}

// CanJoin reports whether the kernel's sums for dealing out the tiles fit in 32 bits.
func (p Pass) CanJoin(next Pass, items int) bool {
	ours, theirs := p.turns(next, items)
	return ours+theirs < 1<<15 && max(p.Lines, next.Lines) < 1<<28
}

// blocks returns how many a joined launch has. After the first pass's last tile, its turns are empty.
func (p Pass) blocks() int {
	ours, theirs := p.turns(p.Then.Pass, p.Then.Items)
	return p.Then.Lead + kit.CeilDiv(p.Then.tiles()*(ours+theirs), theirs)
}

// buildJoined declares the parameters in the order that [stage.runJoined] passes them.
func (p Pass) buildJoined(k *ptx.Builder) []*needs {
	j := p.Then
	// The results in between outlast in the cache what comes in and what goes out.
	first := newBlock(chip.NewBlock(k, p.Tile), true, false)
	second := newBlock(first.Alternative(j.Tile), false, true)
	block, lead, tallies := ptx.Param[ptx.Int](k).Add(k.BlockIdx().X), ptx.Param[ptx.Int](k), ptx.Param[ptx.InOut[uint32]](k)
	k.EndPrologue()

	ours, theirs := p.turns(j.Pass, j.Items)
	later := block.Sub(lead).MaxC(0)
	share := later.RemC(ours + theirs).MulC(theirs)
	before := later.DivC(ours + theirs).MulC(theirs).Add(share.DivC(ours + theirs)) // earlier blocks of the second pass
	tiles := first.lines.AddC(first.Lines - 1).MaxC(0).DivC(first.Lines)

	k.If(share.RemC(ours+theirs).LtC(ours).Or(block.Lt(lead)), func() {
		tile := block.Sub(before)
		k.If(tile.Lt(tiles), func() {
			first.work(p.Steps, tile)
			k.Barrier()
			k.If(k.ThreadIdx().X.EqC(0), func() {
				k.Fence()
				tallies.AtomicAdd(tile.DivC(tallied), ptx.Const[uint32](k, 1))
			})
		})
	}).Else(func() {
		firstItem := before.MulC(second.Lines).DivC(j.Lines / j.Items)
		endItem := before.AddC(1).MulC(second.Lines).Min(second.lines).AddC(j.Lines/j.Items - 1).MaxC(0).DivC(j.Lines / j.Items)
		lines := tallied * first.Lines
		from, to := firstItem.MulC(p.Lines/j.Items).DivC(lines), endItem.MulC(p.Lines/j.Items).AddC(lines-1).DivC(lines)
		for i := range k.Stride(from.Add(k.ThreadIdx().X), to, k.Int(second.Threads)) {
			all := ptx.Convert[uint32](tiles.Sub(i.MulC(tallied)).MinC(tallied))
			for range k.While(func() ptx.Bool { return tallies.AtomicLoad(i).Lt(all) }) {
				k.Comment("wait for the first pass")
			}
		}
		k.Barrier()
		second.work(j.Steps, before)
	})
	return []*needs{first.needs, second.needs}
}
