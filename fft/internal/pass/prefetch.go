package pass

import (
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Prefetch is the step that starts to bring a later tile into the L2 cache, [Pass.Ahead] lines on.
// It keeps memory busy while a multiprocessor's few blocks all compute.
type Prefetch struct {
	Memory View
	Order  chip.Order
	Piece  int // neighbouring elements that one request brings
}

// PrefetchFor returns the step that serves a pass's first, if it is known where that reads.
func PrefetchFor(first Step, piece int) (Prefetch, bool) {
	switch l := first.(type) {
	case Load:
		return Prefetch{l.Memory, l.Spread.Order, piece}, !l.Hooked && l.Limit == 0 && l.Form.plain()
	case Gather:
		pairs := View{Stride: 1}
		for _, d := range l.Memory.Digits {
			pairs.Digits = append(pairs.Digits, Digit{d.Count, d.Stride / 2})
		}
		return Prefetch{pairs, l.Spread.Order, piece}, l.Form.Source == Pairs{} && l.paired()
	}
	return Prefetch{}, false
}

// Apply implements [Step].
func (f Prefetch) Apply(b *Block, p chip.Points) chip.Points {
	later, thread := b.first.Add(b.ahead), b.K.ThreadIdx().X
	first := later.MaxC(0)
	if b.Blocks > 1 {
		thread = thread.Add(b.K.ClusterRank().MulC(b.Threads))
	}
	perLine := kit.CeilDiv(b.Length, f.Piece)
	pieces := b.Lines * perLine
	if f.Order == chip.Across {
		pieces = kit.CeilDiv(b.Lines*b.Length, f.Piece)
	}
	for dealt := 0; dealt < pieces; dealt += b.Threads * b.Cluster() {
		i := thread.AddC(dealt)
		line, at := first.Add(i.DivC(perLine)), i.RemC(perLine).MulC(f.Piece)
		if f.Order == chip.Across {
			// Tiles that are narrower than a piece each take a share of the length.
			shared := i.Add(first.RemC(f.Piece).MulC(b.Length).DivC(f.Piece))
			line, at = first.DivC(f.Piece).Add(shared.DivC(b.Length)).MulC(f.Piece), shared.RemC(b.Length)
		}
		b.K.If(i.LtC(pieces).And(later.GeC(0)).And(line.Lt(b.lines)), func() { b.In.Prefetch(f.Memory.At(line, at)) })
	}
	return p
}
