package fused

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// myPieces gives the word at which each of the thread's pieces of a token starts.
func (b *block) myPieces(do func(i int, at ptx.Int)) {
	words, stride := b.depth/2, b.threads()*pieceWords
	for i := range kernel.Cover(words, stride) {
		if at := b.thread.MulC(pieceWords).AddC(i * stride); (i+1)*stride <= words {
			do(i, at)
		} else {
			b.k.If(at.LtC(words), func() { do(i, at) })
		}
	}
}

// loadGains returns the norm's weights for the thread's pieces.
func (b *block) loadGains() (gains [][]word) {
	for at := 0; b.normed && at < b.depth/2; at += b.threads() * pieceWords {
		gains = append(gains, b.norm.Load(b.thread.MulC(pieceWords).AddC(at).MinC(b.depth/2-pieceWords), pieceWords))
	}
	return gains
}

// copyInput starts to copy the tokens, as one group.
func (b *block) copyInput() {
	for token := range b.k.Range(b.tokens) {
		b.myPieces(func(_ int, at ptx.Int) {
			ptx.CopyAsync(b.shared, token.MulC(b.tokenWords()).Add(at), b.x, token.MulC(b.depth/2).Add(at), pieceWords, b.k.Int(pieceWords))
		})
	}
	b.k.CommitCopies()
}

// normalise applies the norm in place. Each thread takes the pieces that it copied.
func (b *block) normalise(gains [][]word, epsilon float) {
	k, p := b.k, pairs(b.typ)
	for token := range k.Range(b.tokens) {
		start, squares := token.MulC(b.tokenWords()), zeros(k, 1)[0]
		b.myPieces(func(_ int, at ptx.Int) { addSquares(squares, p.unpack(b.shared.Load(start.Add(at), pieceWords)...)) })
		ours := ptx.Bitcast[uint32](ptx.SubgroupSum(squares.Get()))
		k.If(b.lane.EqC(0), func() { b.shared.Set(start.Add(b.warp).AddC(b.squaresAt()), ours) })
	}
	k.Barrier()
	for token := range k.Range(b.tokens) {
		start, squares := token.MulC(b.tokenWords()), ptx.Const[float32](k, 0)
		for warp := range b.warps {
			squares = squares.Add(ptx.Bitcast[float32](b.shared.At(start.AddC(b.squaresAt() + warp))))
		}
		scale := inverseRMS(squares, b.depth, epsilon)
		b.myPieces(func(i int, at ptx.Int) {
			piece := b.shared.Load(start.Add(at), pieceWords)
			for j, w := range piece {
				x := p.unpack(w)
				piece[j] = p.mul(p.pack(x[0].Mul(scale), x[1].Mul(scale)), gains[i][j])
			}
			b.shared.Store(start.Add(at), piece...)
		})
	}
}
