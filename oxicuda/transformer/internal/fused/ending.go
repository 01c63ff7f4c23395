package fused

import (
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// finisher ends a block's tiles. A thread takes one pair of rows for one token,
// and reads what that needs while the tile is being multiplied.
type finisher struct {
	*block
	rowScales, bias, y each.Buffer
	rotor              rotor

	scale, offset, other []ptx.Var[float32] // by side; the last is Y, or a cosine and a sine
	slot                 ptx.Var[int]
}

func (b *block) declareEnding() *finisher {
	k := b.k
	f := &finisher{block: b, scale: zeros(k, 2), offset: zeros(k, 2), other: zeros(k, 2), slot: ptx.NewVar(k.Int(0))}
	if b.bits == 8 {
		f.rowScales = each.Input(k, nd.Float32)
	}
	if b.biased {
		f.bias = each.Input(k, b.typ)
	}
	if b.ending == Rotated {
		f.rotor = b.rotation.declare(k)
	} else {
		f.y = each.Output(k, b.out)
	}
	return f
}

// mine gives the thread's token and pair in a round, if it has one.
func (f *finisher) mine(round ptx.Int, do func(token, pair ptx.Int)) {
	token, i := split(f.thread, tilePairs)
	f.k.If(token.Lt(f.tokens), func() { do(token, f.pair(round, i)) })
}

// prepare is what can be done before the kernel's turn. The last layer's weights have swept the cache.
func (f *finisher) prepare() {
	if f.ending == Rotated {
		f.mine(f.k.Int(0), func(token, pair ptx.Int) {
			_, pair = split(pair, f.gap)
			f.rotor.slots.Prefetch(token)
			f.rotor.angles.Prefetch(token.MulC(f.gap).Add(pair).MulC(2))
		})
	}
}

// fetch reads what finish needs besides the sums.
func (f *finisher) fetch(round ptx.Int) {
	f.mine(round, func(token, pair ptx.Int) {
		for side := range 2 {
			row := f.clamp(f.upper(pair).AddC(side * f.gap))
			if f.bits == 8 {
				f.scale[side].Set(f.rowScales.At(row).Float32())
			}
			if f.biased {
				f.offset[side].Set(f.bias.At(row).Float32())
			}
			if f.ending == Added {
				f.other[side].Set(f.y.At(token.MulC(f.rows).Add(row)).Float32())
			}
		}
		if f.ending == Rotated {
			_, pair = split(pair, f.gap)
			cos, sin := f.rotor.angle(token, pair)
			f.other[0].Set(cos)
			f.other[1].Set(sin)
			f.slot.Set(f.rotor.slot(token))
		}
	})
}

// finish adds the warps' sums in order, and writes the tile's results. Rounds take the two boards in turn, so one barrier is enough.
func (f *finisher) finish(round ptx.Int, sums []ptx.Var[float32]) {
	k, board := f.k, round.AndC(1).MulC(f.boardWords()).AddC(f.boardAt())
	at := func(token, warp, pair ptx.Int) ptx.Int {
		return token.MulC(f.tokenWords()).Add(board).Add(warp.MulC(tilePairs).Add(pair).MulC(2))
	}
	both := func(i int) word { return ptx.Bitcast[uint32](sums[i].Get().Add(sums[4+i].Get())) }
	row, quarter := split(f.lane, 4)
	for i := range 2 {
		token := quarter.MulC(2).AddC(i)
		k.If(token.Lt(f.tokens), func() { f.shared.Store(at(token, f.warp, row), both(i), both(2+i)) })
	}
	k.Barrier()
	f.mine(round, func(token, pair ptx.Int) {
		total := [2]float{f.offset[0].Get(), f.offset[1].Get()}
		for warp := range f.warps {
			for side, part := range f.shared.Load(at(token, k.Int(warp), pair.AndC(tilePairs-1)), 2) {
				if f.bits == 8 {
					total[side] = ptx.FMA(ptx.Bitcast[float32](part), f.scale[side].Get(), total[side])
				} else {
					total[side] = total[side].Add(ptx.Bitcast[float32](part))
				}
			}
		}
		f.write(token, pair, total[0], total[1])
	})
}

func (f *finisher) write(token, pair ptx.Int, a, b float) {
	switch f.ending {
	case Gated:
		sigmoid := ptx.FastRecip(ptx.FastExp2(a.MulC(-math.Log2E)).AddC(1))
		store(f.y, token.MulC(f.gap).Add(pair), a.Mul(sigmoid).Mul(b))
	case Rotated:
		head, pair := split(pair, f.gap)
		x, y := turn(a, b, f.other[0].Get(), f.other[1].Get())
		turns := f.rotor.turns(head)
		f.rotor.put(token, f.slot.Get(), head, pair, []float{ptx.Select(turns, x, a)}, []float{ptx.Select(turns, y, b)})
	default:
		for side, x := range []float{a, b} {
			row := f.upper(pair).AddC(side * f.gap)
			f.k.If(row.LtC(f.rows), func() { store(f.y, token.MulC(f.rows).Add(row), x.Add(f.other[side].Get())) })
		}
	}
}
