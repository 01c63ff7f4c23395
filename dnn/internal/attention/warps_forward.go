package attention

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

func warpsForward(s *driver.Stream, p Problem) error {
	logs := p.LogSumExp
	if logs.Absent() {
		logs.Data.Type = view.Float32 // an empty buffer
	}
	return p.runWarped(s, output, p.Out, logs)
}

// defineWarpForward needs only one tile each of keys and values: each is loaded while the other is multiplied.
func defineWarpForward[T tile.Half](b *warpBlock, q, key, value warpInput[T]) {
	k, zero := b.k, b.k.Int(0)
	store := warpOutput[T](k, b.ValueSize)
	logs, logStrides := ptx.Param[ptx.Out[float32]](k), kernel.Ints(k, 3)
	queries, keys, values := q.ring(1, b.rows()).At(zero), key.ring(1, b.cols).At(zero), value.ring(1, b.cols).At(zero)
	warp := tile.Warp(k)
	arrive := func() { // and every warp has finished with the other tile
		k.CommitCopies()
		k.WaitCopies(0)
		k.Barrier()
	}
	k.EndPrologue()

	for n := range kit.Blocks(k, b.places) {
		seq, head, first := b.Place(querySide, n, b.rows())
		seen, kvHead, row := seq.Blocks(first, b.rows(), b.cols), head.Div(b.Group), first.Add(warp.MulC(b.warpRows))
		k.If(seen.First.Lt(seen.End), func() {
			q.copy(queries, seq, head, first)
			key.copy(keys, seq.T(), kvHead, seen.First.MulC(b.cols))
		})
		soft := softmaxRows{b.sums(value.width), kernel.Vars(k, b.warpRows/8, -math.MaxFloat32), kernel.Vars(k, b.warpRows/8, 0)}
		for block := range k.Stride(seen.First, seen.End, k.Int(1)) {
			col, scores := block.MulC(b.cols), b.sums(b.cols)
			arrive()
			value.copy(values, seq.T(), kvHead, col)
			tile.MulAdd(scores, queries.Rows(warp, b.warpRows), keys.T())
			scale := b.mask(scores, seq, head, row, col, seen.Whole(block))
			arrive()
			k.If(block.AddC(1).Lt(seen.End), func() { key.copy(keys, seq.T(), kvHead, col.AddC(b.cols)) })
			tile.MulAddValues(soft.out, soft.weighEagerly(scores, scale), values)
		}
		down, right := soft.out.Corner()
		for line, log := range soft.finish() {
			at := row.Add(down).AddC(8 * line)
			k.If(b.keepsLogs.And(right.EqC(0)).And(at.Lt(seq.Queries)), func() { logs.Set(seq.Offset(logStrides, head, at), log) })
		}
		store(soft.out, ptx.Const[float32](k, 1), seq, head, row)
	}
}

// weighEagerly returns the weights of a block's scores, which scale brings to base 2. It keeps
// each row's base at its greatest score so far.
func (s softmaxRows) weighEagerly(scores *tile.Accumulator[float32], scale kernel.Float) []kernel.Float {
	peaks, shrink := map[int]kernel.Float{}, make([]kernel.Float, len(s.base))
	for i, score := range scores.Vars() {
		x := score.Get()
		if peak, ok := peaks[laneLine(scores, i)]; ok {
			x = x.Max(peak)
		}
		peaks[laneLine(scores, i)] = x
	}
	for line, base := range s.base {
		next := acrossRow(peaks[line], kernel.Float.Max).Mul(scale).Max(base.Get())
		shrink[line] = ptx.FastExp2(base.Get().Sub(next))
		base.Set(next)
		s.total[line].Set(s.total[line].Get().Mul(shrink[line]))
	}
	s.rescale(shrink)
	var weights []kernel.Float
	for i, score := range scores.Vars() {
		line := laneLine(scores, i)
		weights = append(weights, ptx.FastExp2(ptx.FMA(score.Get(), scale, s.base[line].Get().Neg())))
		s.total[line].Set(s.total[line].Get().Add(weights[i]))
	}
	return weights
}
