package chip

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Block builds the work of one block on its tile. Its methods hold barriers,
// so they are called outside any branch.
type Block struct {
	Tile
	K      *ptx.Builder
	Tables *Tables

	// SharedBytes is the dynamic shared memory that the kernel needs so far.
	SharedBytes int

	shared func() arith.Shared // declares it on first use
}

// NewBlock fixes the kernel's block size, and declares the parameters for its tables.
func NewBlock(k *ptx.Builder, t Tile) *Block {
	k.SetBlock(t.Threads)
	if t.Blocks > 1 {
		k.SetCluster(t.Blocks)
	}
	return &Block{Tile: t, K: k, Tables: newTables(k, t.Precision), shared: sync.OnceValue(func() arith.Shared { return t.Precision.Shared(k) })}
}

// Alternative is [NewBlock] for the work that some of a kernel's blocks do instead of b's. Its tile has as many threads.
func (b *Block) Alternative(t Tile) *Block {
	return &Block{Tile: t, K: b.K, Tables: newTables(b.K, t.Precision), shared: b.shared}
}

// Zeros returns a tile of exact zeros, for [Points.Map] to fill.
func (b *Block) Zeros(s Spread) Points {
	p, thread := Points{s, make([]Group, b.Rounds(s.Radix))}, b.K.ThreadIdx().X
	for round := range p.Groups {
		g := &p.Groups[round]
		g.Line, g.first = locate(b.part(), b.within(s), thread, round)
		g.First = b.inLine(s, g.first)
		g.Number, g.X = thread.AddC(round*b.Threads), make([]arith.Complex, s.Radix)
		if left := b.groups(s.Radix) - round*b.Threads; left < b.Threads {
			g.ragged, g.owned = true, thread.LtC(left)
			g.Number = thread.MinC(left - 1).AddC(round * b.Threads)
		}
	}
	return p
}

// Regroup returns the same points in another spread, one from [Tile.Spread].
func (b *Block) Regroup(p Points, to Spread) Points {
	if p.Spread == to {
		return p
	}
	l := b.put(p, to)
	b.K.Barrier()
	return b.take(l, to)
}

// Share puts the points in shared memory, and returns a function that reads any of them
// until the block next uses that memory. The padding suits readers in the given spread.
func (b *Block) Share(p Points, readers Spread) func(line, at ptx.Int) arith.Complex {
	l := b.put(p, readers)
	b.K.Barrier()
	return func(line, at ptx.Int) arith.Complex { return b.shared().At(address(b.Tile, l, line, at)) }
}

// start returns the address of a group's first point.
func (b *Block) start(l layout, s Spread, g Group) ptx.Int {
	if s.Flat() && l.run == b.Length && l.perPoint == 1 { // unpadded, it needs no division
		return g.Number.Add(g.Line.MulC(l.perLine - b.Length))
	}
	return address(b.part(), l, g.Line, g.first)
}

// put writes the points to shared memory.
func (b *Block) put(p Points, to Spread) layout {
	if b.Blocks > 1 && (p.Run == 0 || p.Run != to.Run) {
		b.K.Fail("a cluster cannot regroup from %v to %v", p.Spread, to)
	}
	if b.SharedBytes > 0 {
		b.K.Barrier() // for those who still read the last exchange
	}
	l := exchange{b.part(), b.within(p.Spread), b.within(to)}.layout()
	b.SharedBytes = max(b.SharedBytes, l.bytes(b.part()))
	for _, g := range p.Groups {
		first := b.start(l, p.Spread, g)
		g.Owned(func() {
			for r, x := range g.X {
				b.shared().Set(first.AddC(l.offset(b.part(), r*b.within(p.Spread).Span)), x)
			}
		})
	}
	return l
}

// take reads what put wrote, after a barrier.
func (b *Block) take(l layout, s Spread) Points {
	p := b.Zeros(s)
	for _, g := range p.Groups {
		first := b.start(l, s, g)
		for r := range g.X {
			g.X[r] = b.shared().At(first.AddC(l.offset(b.part(), r*b.within(s).Span)))
		}
	}
	return p
}
