package chip

import "github.com/oxicuda-go/oxicuda/ptx"

// A cluster deals each line to its blocks in runs. Stockham's stages keep a point's low digits
// together until they reach them, and its new low digits together from then on. So the blocks
// own the first for the early stages and the second for the rest, and only one exchange crosses
// between them. In the others each block acts as if its part were a tile of shorter lines.

// Cluster returns the number of blocks that share the tile.
func (t Tile) Cluster() int { return max(t.Blocks, 1) }

// In returns the spread with the given [Spread.Run].
func (s Spread) In(run int) Spread {
	s.Run = run
	return s
}

// part returns what one block holds.
func (t Tile) part() Tile {
	if t.Blocks > 1 {
		t.Length, t.Blocks = t.Length/t.Blocks, 1
	}
	return t
}

// within returns a spread as a block sees it in its part.
func (t Tile) within(s Spread) Spread {
	if s.Run > 0 && s.Span > s.Run {
		s.Span /= t.Blocks
	}
	s.Run = 0
	return s
}

// Runs returns the [Spread.Run] that a transform starts with and the one that it ends with, as
// even as can be. They are zero for a single block, and if the cluster cannot share these radices.
func (t Tile) Runs(radices []int) (first, last int) {
	done := 1
	for i, radix := range radices {
		done *= radix
		rest := t.Length / done
		// The first stage's results are too scattered to send.
		if t.Blocks > 1 && i > 0 && radix%t.Blocks == 0 && rest%t.Blocks == 0 && min(rest, done) > min(first, last)*t.Blocks {
			first, last = rest/t.Blocks, done/t.Blocks
		}
	}
	return first, last
}

// inLine returns the place in the whole line of a point of this block's part.
func (b *Block) inLine(s Spread, at ptx.Int) ptx.Int {
	if s.Run == 0 {
		return at
	}
	return at.DivC(s.Run).MulC(b.Blocks - 1).Add(b.K.ClusterRank()).MulC(s.Run).Add(at)
}

// crossing is the exchange that crosses the cluster. It uses no barrier of the whole cluster,
// each of which would wait for all of a block's stores, and empty its L1 cache.
//
// A block waits for all that the others send to it, so each may end when it likes.
type crossing struct {
	*Block
	vacated, filled ptx.MBarrier
}

// CrossingBytes is the shared memory that the barriers take, in a kernel with the two transforms of a convolution.
const CrossingBytes = 2 * 2 * 8

// newCrossing makes one, for which all the cluster's threads meet once.
func (b *Block) newCrossing() crossing {
	k, barriers := b.K, b.K.NewMBarriers(2)
	c := crossing{b, barriers.At(k.Int(0)), barriers.At(k.Int(1))}
	k.If(k.ThreadIdx().X.EqC(0), func() {
		c.vacated.Init(b.Blocks)
		c.filled.Init(1)
	})
	k.PublishMBarriers()
	k.If(k.ThreadIdx().X.EqC(0), func() { c.filled.Expect(k.Int(b.groups(1) * b.Precision.ComplexSize())) })
	return c
}

// vacate tells every block that this one has read the exchange before.
func (c crossing) vacate() {
	thread := c.K.ThreadIdx().X
	c.K.FenceAsync() // a barrier alone lets what the others send overtake this block's loads
	c.K.Barrier()
	c.K.If(thread.LtC(c.Blocks), func() { c.vacated.ArriveAt(thread) })
}

// send is [Block.put] for the crossing. Each block gets an equal slice of every group.
// There is no padding, since the network moves whole, aligned sectors.
func (c crossing) send(p Points, to Spread) layout {
	k, part := c.K, c.part()
	l := layout{part.Length, part.Length, part.Length, 1}
	if p.Order == Across {
		l = layout{part.Length, 1, part.Length * c.Lines, c.Lines}
	}
	c.SharedBytes = max(c.SharedBytes, l.bytes(part))
	c.vacated.Wait(k.Int(0))
	each := p.Radix / c.Blocks
	for _, g := range p.Groups {
		first := address(part, l, g.Line, g.First.DivC(p.Radix*p.Span).MulC(to.Run).Add(g.First.RemC(p.Span)))
		g.Owned(func() {
			for r, x := range g.X {
				c.shared().Send(k.Int(r/each), first.AddC(l.offset(part, r%each*p.Span)), c.filled, x)
			}
		})
	}
	return l
}

func (c crossing) wait() { c.filled.Wait(c.K.Int(0)) }
