package quant

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const (
	warpRows   = 32 // of W: two left factors, which share each right one
	warpWords  = 16 // of each of those rows, in a stage
	pieceWords = 4  // in one copy, and in a row of ldmatrix
	maxTokens  = 16
)

// warped multiplies with mma.sync, whose rows are W's and whose columns are tokens.
//
// Codes, x and scales all pass through a ring in shared memory, so that no step waits for a load
// of its own. Ldmatrix deals each 16 bytes of a row out to four lanes, and so a product never
// straddles two groups: the codes go in unscaled and exact, and each span's sums are scaled in float32.
type warped struct {
	format
	x, out      view.Type
	bias        bool
	span        int // columns that are known to share a scale
	tokens      int // in a block; a power of two
	down, along int // warps that take different rows, and different columns
	stages      int
}

func (v warped) Name() string {
	return fmt.Sprintf("quantized_linear_mma_%v_%v_%v_%t_s%d_%d_%dx%dx%d", v.format, v.x, v.out, v.bias, v.span, v.tokens, v.down, v.along, v.stages)
}

func (v warped) perWord() int  { return 4 * v.perByte() }
func (v warped) warpCols() int { return warpWords * v.perWord() }
func (v warped) height() int   { return v.down * warpRows }
func (v warped) width() int    { return v.along * v.warpCols() }
func (v warped) threads() int  { return 32 * v.down * v.along }
func (v warped) octets() int   { return kit.CeilDiv(v.tokens, 8) }

// panel is an operand's part of a stage, in words. Its pitch spreads a warp's reads over the banks.
type panel struct{ rows, words, pitch int }

func (p panel) size() int { return p.rows * p.pitch }

func (v warped) panels() (codes, x, scales panel) {
	words, spans := v.along*warpWords, v.width()/v.span
	return panel{v.height(), words, words + pieceWords}, panel{v.tokens, v.width() / 2, v.width()/2 + 2*v.perWord()}, panel{v.height(), spans, spans | 1}
}

func (v warped) stageBytes() int {
	codes, x, scales := v.panels()
	if v.zeros {
		scales.rows *= 2
	}
	return 4 * (codes.size() + x.size() + scales.size())
}

// feed is an operand's buffer and its ring.
type feed[T uint16 | uint32] struct {
	panel
	from    ptx.In[T]
	strides []ptx.Int
	ring    ptx.Shared[T]
}

// word returns where a word of a stage is, in words.
func (p panel) word(stage, row, word ptx.Int) ptx.Int {
	return stage.MulC(p.size()).Add(row.MulC(p.pitch)).Add(word)
}

// warpBlock is a warped kernel as it is built.
type warpBlock struct {
	warped
	k                 *ptx.Builder
	weights, inputs   feed[uint32]
	factors           []feed[uint16] // the scales, and any zeros
	y, offsets        kernel.Strided
	group             kernel.Divisor
	allTokens, rows   ptx.Int
	lane, top, slice  ptx.Int // in the block: the warp's first row, and which columns it takes
	row, token, split ptx.Int // in the product: the block's first row and token, and which columns it takes
	end               ptx.Int // of those columns
}

func (v warped) Define(k *ptx.Builder) {
	k.SetBlock(v.threads())
	if k.SetMinBlocks(1); v.span == v.warpCols() && !v.zeros { // the rest need more registers
		k.SetMinBlocks(max(512/v.threads(), 1))
	}
	words := func(p panel) feed[uint32] {
		return feed[uint32]{p, ptx.Param[ptx.In[uint32]](k), kernel.Ints(k, 1), ptx.NewShared[uint32](k, v.stages*p.size())}
	}
	halves := func(p panel) feed[uint16] {
		return feed[uint16]{p, ptx.Param[ptx.In[uint16]](k), kernel.Ints(k, 2), ptx.NewShared[uint16](k, 2*v.stages*p.size())}
	}
	codes, x, scales := v.panels()
	b := warpBlock{warped: v, k: k, weights: words(codes), inputs: words(x), factors: []feed[uint16]{halves(scales)}}
	if v.zeros {
		b.factors = append(b.factors, halves(scales))
	}
	b.y, b.offsets, b.group = kernel.Slot{Type: v.out, Rank: 2}.InOut(k), biasSlot(v.out, v.bias).In(k), kernel.NewDivisor(k)
	blocks, tiles, passes, length := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	b.allTokens, b.rows = kernel.Int(k), kernel.Int(k)
	cols, warp := kernel.Int(k), tile.Warp(k)
	b.lane, b.top, b.slice = k.ThreadIdx().X.AndC(31), warp.AndC(v.down-1).MulC(warpRows), over(warp, v.down)
	k.EndPrologue()
	for block := range kit.Blocks(k, blocks) {
		index := kernel.Unravel(block, tiles, passes)
		start := index[0].Mul(length)
		b.split, b.row, b.token, b.end = index[0], index[1].MulC(v.height()), index[2].MulC(v.tokens), start.Add(length).Min(cols)
		b.finish(b.multiply(start))
	}
}

// over divides an index by a power of two.
func over(i ptx.Int, n int) ptx.Int { return i.ShrC(bits.Len(uint(n - 1))) }

// multiply returns the lane's sums: four for each 16 rows, for each eight tokens.
func (b *warpBlock) multiply(start ptx.Int) []ptx.Var[float32] {
	k, fill := b.k, b.filler()
	for i := range b.stages - 1 {
		fill(k.Int(i), start.AddC(i*b.width()))
	}
	sums, free := kernel.Vars(k, 8*b.octets(), 0), ptx.NewVar(k.Int(b.stages-1))
	for col := range k.Stride(start, b.end, k.Int(b.width())) {
		k.WaitCopies(b.stages - 2)
		k.Barrier()
		fill(free.Get(), col.AddC((b.stages-1)*b.width()))
		free.Set(ptx.Select(free.Get().EqC(b.stages-1), k.Int(0), free.Get().AddC(1)))
		for span := range b.warpCols() / b.span {
			b.accumulate(sums, free.Get(), col, b.slice.MulC(b.warpCols()/b.span).AddC(span))
		}
	}
	k.WaitCopies(0)
	k.Barrier()
	return sums
}

// factorsOf reads a span's scales or zeros, for the lane's rows, from the stage that starts at a column.
func (b *warpBlock) factorsOf(f feed[uint16], stage, col, span ptx.Int) []kernel.Float {
	row := b.top.Add(b.lane.ShrC(2))
	at := f.word(stage, row, span).MulC(2)
	if b.scales != view.Float32 { // the half of the word, which is the same for rows an even number apart
		at = at.Add(kernel.Offset([]ptx.Int{row, b.group.Floor(col.Add(span.MulC(b.span)))}, f.strides).AndC(1))
	}
	return rows.Map(warpRows/8, func(line int) kernel.Float {
		here := at.AddC(2 * 8 * line * f.pitch)
		if b.scales == view.Float32 {
			return ptx.Bitcast[float32](ptx.Pack(f.ring.Load(here, 2)...).Bits)
		}
		return widen(b.scales, f.ring.At(here))
	})
}

// accumulate adds one span of a stage.
func (b *warpBlock) accumulate(sums []ptx.Var[float32], stage, col, span ptx.Int) {
	dots, totals := b.dots(stage, span)
	_, middle, _ := b.limits()
	scales := b.factorsOf(b.factors[0], stage, col, span)
	if b.zeros {
		for line, zero := range b.factorsOf(b.factors[1], stage, col, span) {
			shift := zero.Neg().AddC(middle)
			for i := range 2 * b.octets() {
				dot := dots[i/2*8+2*line+i%2]
				dot.Set(ptx.FMA(shift, totals[i/2*4+i%2].Get(), dot.Get()))
			}
		}
	}
	for n, sum := range sums {
		sum.Set(ptx.FMA(dots[n].Get(), scales[n%8/2], sum.Get()))
	}
}

// dots returns the products of a span's codes with x and, if there are zeros, those of rows of ones.
func (b *warpBlock) dots(stage, span ptx.Int) (dots, totals []ptx.Var[float32]) {
	dots, totals = kernel.Vars(b.k, 8*b.octets(), 0), kernel.Vars(b.k, 4*b.octets(), 0)
	one, pairs, words := ptx.Const[float32](b.k, 1), b.perWord()/2, b.span/b.perWord()
	ones := kernel.Pair(b.x, one, one)
	for piece := 0; piece < words; piece += pieceWords {
		word := span.MulC(words).AddC(piece)
		var w [warpRows / 8][]kernel.Word
		for line, codes := range ptx.LoadMatrices(b.weights.ring, b.weights.word(stage, b.top.Add(b.lane), word), len(w), false) {
			w[line] = b.expand(codes.Bits)
		}
		for octet := range b.octets() {
			token := b.lane.ShrC(2).AddC(8 * octet).AndC(b.tokens - 1)
			x := interleave(b.inputs.ring.Load(b.inputs.word(stage, token, word.Add(b.lane.AndC(3)).MulC(pairs)), pairs))
			for i := 0; i < pairs; i += 2 {
				right := [2]kernel.Word(x[i:])
				for line := 0; line < len(w); line += 2 {
					kernel.MulAdd(b.x, dots[8*octet+2*line:], [4]kernel.Word{w[line][i], w[line+1][i], w[line][i+1], w[line+1][i+1]}, right)
				}
				if b.zeros {
					kernel.MulAdd(b.x, totals[4*octet:], [4]kernel.Word{ones, ones, ones, ones}, right)
				}
			}
		}
	}
	return dots, totals
}

// finish lays the warps' sums over the codes' ring, and adds those of each row in order.
func (b *warpBlock) finish(sums []ptx.Var[float32]) {
	k, ring, board := b.k, b.weights.ring, panel{rows: 8 * b.octets(), pitch: b.height() + 4}
	corner := board.word(b.slice, b.lane.AndC(3).MulC(2), b.top.Add(b.lane.ShrC(2)))
	for n, sum := range sums {
		ring.Set(corner.AddC((n/8*8+n%2)*board.pitch+n%8/2*8), ptx.Bitcast[uint32](sum.Get()))
	}
	k.Barrier()
	for i := range k.Stride(k.ThreadIdx().X, b.allTokens.Sub(b.token).MinC(b.tokens).MulC(b.height()), k.Int(b.threads())) {
		token, row := over(i, b.height()), i.AndC(b.height()-1)
		k.If(b.row.Add(row).Lt(b.rows), func() {
			total := b.offsets.At(b.row.Add(row))
			for slice := range b.along {
				total = total.Add(ptx.Bitcast[float32](ring.At(board.word(k.Int(slice), token, row))))
			}
			b.y.Set(total, b.split.Mul(b.allTokens).Add(b.token).Add(token), b.row.Add(row))
		})
	}
	k.Barrier()
}
