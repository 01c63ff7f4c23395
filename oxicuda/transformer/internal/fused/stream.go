package fused

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// block is a streamer as it is built.
type block struct {
	streamer
	k *ptx.Builder

	weights, x, scales, zeros, norm ptx.In[uint32]
	rings, shared                   ptx.Shared[uint32]
	tokens                          ptx.Int
	thread, warp, lane              ptx.Int
	total                           ptx.Int // the steps in all this block's tiles
}

func (v streamer) Define(k *ptx.Builder) {
	k.SetBlock(v.threads())
	if v.bits == 16 { // blocks of neighbouring kernels share a multiprocessor
		k.SetMinBlocks(min(1024/v.threads(), 8))
	} else {
		k.SetMinBlocks(max(768/v.threads(), 1))
	}
	b := &block{streamer: v, k: k, weights: inWords(k), x: inWords(k)}
	if v.bits == 4 {
		b.scales, b.zeros = inWords(k), inWords(k)
	}
	if v.normed {
		b.norm = inWords(k)
	}
	end := b.declareEnding()
	b.tokens = kernel.Int(k)
	ahead, epsilon := kernel.Int(k), ptx.Param[float](k)
	b.rings, b.shared = ptx.NewShared[uint32](k, v.fixedWords()), ptx.DynamicShared[uint32](k)
	b.thread, b.warp, b.lane = k.ThreadIdx().X, tile.Warp(k), k.ThreadIdx().X.AndC(31)
	mine := k.Int(v.tiles() - 1).Sub(k.BlockIdx().X).Div(k.GridDim().X).AddC(1)
	b.total = mine.MulC(v.steps())

	gains := b.loadGains()
	end.prepare()
	for step := range v.stages {
		b.fill(k.Int(step), b.stageOf(k.Int(step)))
	}
	b.prefetch(ahead)
	v.relay.wait(k)

	b.copyInput()
	end.fetch(k.Int(0))
	k.WaitCopies(0)
	if v.normed {
		b.normalise(gains, epsilon)
	}
	k.Barrier()
	asked := b.total.SubC(v.stages).MaxC(0) // the step by which all the block's weights have been asked for
	for round := range k.Range(mine) {
		sums := zeros(k, 8)
		for first := range k.Stride(k.Int(0), k.Int(v.steps()), k.Int(v.unrolled())) {
			for i := range v.unrolled() {
				step := round.MulC(v.steps()).Add(first).AddC(i)
				stage := b.stageOf(step)
				if v.unrolled() > 1 {
					stage = b.stageOf(k.Int(i))
				}
				k.If(step.Eq(asked), func() { v.relay.release(k) })
				b.multiply(sums, step, stage, b.line(first.AddC(i)))
			}
		}
		end.finish(round, sums)
		k.If(round.AddC(1).Lt(mine), func() { end.fetch(round.AddC(1)) })
	}
}

// unrolled returns the steps in the loop's body. A whole turn of the ring has constant addresses.
func (v streamer) unrolled() int {
	if v.bits == 16 && v.steps()%v.stages == 0 {
		return v.stages
	}
	return 1
}

// pair returns the number of one of the pairs of rows that the block has in some round.
func (b *block) pair(round, i ptx.Int) ptx.Int {
	return round.Mul(b.k.GridDim().X).Add(b.k.BlockIdx().X).MulC(tilePairs).Add(i)
}

// upper returns the first row of a pair.
func (b *block) upper(pair ptx.Int) ptx.Int {
	run, place := split(pair, b.gap)
	return run.MulC(2 * b.gap).Add(place)
}

// clamp makes rows past the matrix's last repeat it.
func (b *block) clamp(row ptx.Int) ptx.Int {
	if b.rows%(2*tilePairs) == 0 {
		return row
	}
	return row.MinC(b.rows - 1)
}

// line returns which line of the rows a warp takes, in a step of a tile.
func (b *block) line(step ptx.Int) ptx.Int { return step.MulC(b.warps).Add(b.warp) }

// ifInside builds what is done for a line that may be past the end of the rows.
func (b *block) ifInside(line ptx.Int, do func()) {
	if b.lines()%b.warps == 0 {
		do()
	} else {
		b.k.If(line.LtC(b.lines()), do)
	}
}

// locate gives the first row of a step's tile, and the warp's line there, unless it has none.
func (b *block) locate(step ptx.Int, do func(top, line ptx.Int)) {
	b.k.If(step.Lt(b.total), func() {
		round, i := split(step, b.steps())
		b.ifInside(b.line(i), func() { do(b.upper(b.pair(round, b.k.Int(0))), b.line(i)) })
	})
}

// row returns the matrix's row for one of a tile's sixteen.
func (b *block) row(top, i ptx.Int) ptx.Int {
	side, pair := split(i, tilePairs)
	return b.clamp(top.Add(pair).Add(side.MulC(b.gap)))
}

// stageOf returns where the warp's ring holds a step.
func (b *block) stageOf(step ptx.Int) ptx.Int {
	_, stage := split(step, b.stages)
	return b.warp.MulC(b.stages).Add(stage).MulC(b.stage())
}

// place returns where a piece of a row is in a stage. Odd rows exchange their halves, which spreads reads over the banks.
func place(row, piece ptx.Int) ptx.Int {
	return row.MulC(lineWords).Add(piece.Xor(row.AndC(1).MulC(4)).MulC(pieceWords))
}

// fill starts to copy a step's weights, as one group.
func (b *block) fill(step, stage ptx.Int) {
	k := b.k
	b.locate(step, func(top, line ptx.Int) {
		first, piece := split(b.lane, lineWords/pieceWords)
		to := stage.Add(place(first, piece))
		for i := 0; i < 2*tilePairs; i += 4 {
			row := b.clamp(top.Add(first).AddC(i%tilePairs + i/tilePairs*b.gap))
			from := row.MulC(b.lines()).Add(line).MulC(lineWords).Add(piece.MulC(pieceWords))
			ptx.CopyAsync(b.rings, to.AddC(i*lineWords), b.weights, from, pieceWords, k.Int(pieceWords))
		}
		if b.bits == 4 {
			to, from := stage.Add(b.lane).AddC(stageWords), b.row(top, b.lane.AndC(15)).MulC(b.lines()).Add(line)
			k.If(b.lane.LtC(16), func() { ptx.CopyAsync(b.rings, to, b.scales, from, 1, k.Int(1)) }).
				Else(func() { ptx.CopyAsync(b.rings, to, b.zeros, from, 1, k.Int(1)) })
		}
	})
	k.CommitCopies()
}

// prefetch brings some steps that follow those in the ring into the L2 cache.
func (b *block) prefetch(steps ptx.Int) {
	i, half := split(b.lane, 2)
	for step := range b.k.Range(steps) {
		b.locate(step.AddC(b.stages), func(top, line ptx.Int) {
			b.weights.Prefetch(b.row(top, i).MulC(b.lines()).Add(line).MulC(lineWords).Add(half.MulC(lineWords / 2)))
		})
	}
}

// multiply adds a step to the lane's sums, four for each half of the line, and refills its stage.
//
// A sum does not care which columns meet in which instruction. So a lane takes whole
// pieces of its two rows, and of its token, where mma.sync would deal out words.
func (b *block) multiply(sums []ptx.Var[float32], step, stage, line ptx.Int) {
	k, p := b.k, pairs(b.typ)
	row, quarter := split(b.lane, 4)
	k.WaitCopies(b.stages - 1)
	k.SubgroupBarrier()
	var pieces [2][2][]word // by half and side
	var scales, zeros [2]word
	for side := range 2 {
		for half := range 2 {
			pieces[half][side] = b.rings.Load(stage.Add(place(row, quarter.AddC(4*half))).AddC(side*tilePairs*lineWords), pieceWords)
		}
		if b.bits == 4 {
			at := stage.Add(row).AddC(stageWords + side*tilePairs)
			scales[side], zeros[side] = b.rings.At(at), b.rings.At(at.AddC(2*tilePairs))
		}
	}
	k.SubgroupBarrier()
	b.fill(step.AddC(b.stages), stage)

	expand := func(half, side, i int) []word {
		switch codes, group := pieces[half][side][i], 0x1010+0x2222*uint32(half); b.bits {
		case 8:
			return p.fromBytes(codes)
		case 4:
			zero := p.fma(zeros[side], p.constant(k, 1), p.base(k))
			return p.fromNibbles(codes, permute(zero, zero, group), permute(scales[side], scales[side], group))
		default:
			return []word{codes}
		}
	}
	b.ifInside(line, func() {
		words := pieceWords * 16 / b.bits // of the input, for a piece
		input := row.Min(b.tokens.SubC(1)).MulC(b.tokenWords()).Add(line.MulC(8).Add(quarter).MulC(words))
		for half := range 2 {
			var upper, lower []word
			for i := range pieceWords {
				upper, lower = append(upper, expand(half, 0, i)...), append(lower, expand(half, 1, i)...)
			}
			for at := 0; at < words; at += pieceWords {
				x := b.shared.Load(input.AddC(4*half*words+at), pieceWords)
				for i := at; i < at+pieceWords; i += 2 {
					p.mma(sums[4*half:], [4]word{upper[i], lower[i], upper[i+1], lower[i+1]}, [2]word(x[i-at:]))
				}
			}
		}
	})
}
