package sample

import (
	"github.com/oxicuda-go/oxicuda/primitives/block"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/rand/thread"
)

// survey turns a tile's logits into scores and keys, and takes notes of them.
type survey struct{ features ptx.Feature }

func (survey) Name() string { return "sample_survey" }

func (v survey) Define(k *ptx.Builder) {
	rows, logits, notes := ptx.Param[ptx.In[int32]](k), ptx.Param[ptx.InOut[float32]](k), ptx.Param[ptx.Out[float32]](k)
	histories, vocabulary := ptx.Param[ptx.In[int32]](k), ptx.Param[ptx.Int](k)
	b, seen := block.New(k, tileThreads, v.features), ptx.NewShared[uint32](k, tileThreads)
	k.EndPrologue()

	r, tile, me := readRow(k, rows, k.BlockIdx().Y, vocabulary), k.BlockIdx().X, k.ThreadIdx().X
	group := tile.MulC(tileThreads).Add(me)
	tokens := tokensOf(group)
	var scores, keys [groupTokens]ptx.Var[float32]
	for j, token := range tokens {
		scores[j] = ptx.NewVar(logits.At(r.logitAt(token)))
	}
	seen.Set(me, ptx.Const[uint32](k, 0)) // bit j of a thread's word is for its token j
	k.Barrier()                           // the last logit is read by many, and may be written below
	for j, token := range tokens {
		scores[j].Set(ptx.Select(token.Lt(vocabulary), bounded(scores[j].Get()), ptx.Const[float32](k, absent)))
	}

	k.If(r.penalty.NeC(1), func() {
		for i := range k.Stride(me, r.position, k.Int(tileThreads)) {
			at := ptx.Convert[int](histories.At(r.history.Add(i))).Sub(tile.MulC(tileTokens))
			k.If(at.GeC(0).And(at.LtC(tileTokens)), func() {
				seen.AtomicOr(at.RemC(tileThreads), ptx.Const[uint32](k, 1).Shl(at.DivC(tileThreads)))
			})
		}
		k.Barrier()
		mine := seen.At(me)
		for j, score := range scores {
			x := score.Get()
			k.If(mine.AndC(1<<j).NeC(0).And(x.Abs().LtC(highest)), func() {
				score.Set(ptx.Select(x.LtC(0), x.Mul(r.penalty), x.Div(r.penalty)).MaxC(lowest).MinC(highest))
			})
		}
	})

	for j, score := range scores {
		keys[j] = ptx.NewVar(score.Get())
	}
	k.If(r.temperature.GtC(0), func() {
		noise := thread.NewPhilox(thread.Uint64{Lo: r.seedLo, Hi: r.seedHi},
			thread.Uint64{Lo: ptx.Convert[uint32](group), Hi: ptx.Convert[uint32](r.position)}, thread.Const(k, 0))
		for _, key := range keys {
			key.Set(ptx.FMA(r.temperature, gumbel(noise.Uint32()), key.Get()))
		}
	})

	contest, top := newRace(k), scores[0].Get()
	for j, token := range tokens {
		contest.enter(keys[j].Get(), ptx.Convert[int32](token))
		top = top.Max(scores[j].Get())
	}
	key, winner := contest.winner(b)
	best, mass := ptx.NewVar(key), ptx.NewVar(ptx.Const[float32](k, 0)) // without truncation, the key shows as well whether the tile is finite
	k.If(r.truncated, func() {
		best.Set(block.Reduce(b, top, float.Max))
		notes.Set(r.groupAt(group), top)
		for j, token := range tokens {
			mass.Set(mass.Get().Add(r.weight(scores[j].Get(), best.Get())))
			notes.Set(r.keyAt(token), keys[j].Get())
			k.If(token.Lt(vocabulary), func() { logits.Set(r.logits.Add(token), scores[j].Get()) })
		}
		mass.Set(block.Reduce(b, mass.Get(), float.Add))
	})
	k.If(me.EqC(0), func() {
		note := [tileNotes]float{tileBest: best.Get(), tileMass: mass.Get(), tileKey: key, tileWinner: ptx.Convert[float32](winner)}
		notes.Store(r.tileAt(tile), note[:]...)
	})
}

// bounded puts a logit from lowest to highest. It judges by the bits, which every device keeps.
func bounded(x float) float {
	const infinity, sign = 0x7f80_0000, 1 << 31
	k, bits := x.Builder(), ptx.Bitcast[uint32](x)
	special := ptx.Select(bits.EqC(sign|infinity), ptx.Const[float32](k, lowest), ptx.Const[float32](k, highest))
	return ptx.Select(bits.AndC(infinity).EqC(infinity), special, x.MaxC(lowest).MinC(highest))
}

// gumbel turns a random word into a standard Gumbel sample. Small words give the large
// samples, by which unlikely tokens win, so those keep all 32 bits.
func gumbel(w ptx.Val[uint32]) float {
	u := ptx.Convert[float32](w).AddC(0.5).MulC(0x1p-32).MinC(1 - 0x1p-24)
	return ptx.Log(ptx.Log1p(u.Neg()).Neg()).Neg()
}
