package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// terms brings a Hopper warpgroup the bias and the residual of its tile. The tensor
// cores wait while it finishes one, so as much as possible is read beforehand.
type terms struct {
	result
	// bias is spread over each warp: of every 64 columns, lane i has 2i and 2i+1.
	// It is nil if the bias is read with the rest.
	bias []ptx.Var[float32]
}

const (
	biasRun = 2 * warpSize
	// maxPrefetchDepth is the longest K for which the residual is brought into L2. A longer product loses by it.
	maxPrefetchDepth = 1024
)

func (x consumer) newTerms() terms {
	t, v := terms{result: x.result}, x.v
	if v.fused.bias.each && !v.fused.flipped && v.form.work() == view.Float32 && x.out.write != nil {
		t.bias = zeros[float32](x.k, 2*kit.CeilDiv(v.TileN, biasRun))
	}
	return t
}

// fetch starts on the terms of t, which is the warpgroup's part of a tile.
func (x terms) fetch(t spot) {
	k, f, last := x.k, x.fusion, x.n.SubC(1)
	for i, held := range x.bias {
		col := t.col.Add(k.Lane().MulC(2)).AddC(i/2*biasRun + i%2)
		held.Set(f.biases(t.item, col.Min(last)).as(view.Float32).single)
	}
	if !f.paired {
		return
	}
	k.If(x.depth.LeC(maxPrefetchDepth), func() { // two threads share the lines of a row
		thread, line := k.ThreadIdx().X.RemC(2*warpgroupRows), cacheLine/f.residual.Size()
		for row := 0; row < x.v.groupRows(); row += warpgroupRows {
			start := t.row.Add(thread.DivC(2)).AddC(row).Min(t.rows.SubC(1)).Mul(f.down)
			for col := 0; col < x.v.TileN; col += 2 * line {
				f.prefetch(start.Add(t.col.Add(thread.RemC(2).MulC(line)).AddC(col).Min(last)))
			}
		}
	})
}

// readsLate reports whether finishing an element still reads memory at its place.
func (x terms) readsLate() bool {
	late := x.v.fused
	late.bias.each = late.bias.each && x.bias == nil
	return late.reads()
}

// finisher is [result.finisher] for one pass over the sums, in the order of their
// registers: two neighbours in a row, those eight rows down, and then the next eight columns.
func (x terms) finisher(t spot, inside bool) finisher {
	r, sum := x.result, 0
	if x.bias != nil {
		var pair [2]value
		r.fusion.biases = func(_, _ ptx.Int) value {
			if run, group := sum/(biasRun/2), sum/4%8; sum%4 < 2 {
				pair[sum%2] = valueOf(ptx.Shuffle(x.bias[2*run+sum%2].Get(), x.k.Lane().RemC(4).AddC(4*group)))
			}
			return pair[sum%2]
		}
	}
	if inside && x.fusion.paired {
		var pair []value
		r.fusion.residuals = func(i ptx.Int, _ int) []value {
			if sum%2 == 0 {
				pair = x.fusion.residuals(i, 2)
			}
			return pair[sum%2:]
		}
	}
	finish := r.finisher(t)
	return func(row, col ptx.Int, total ptx.Val[float32]) value {
		defer func() { sum = (sum + 1) % (x.v.TileN / 2) }()
		return finish(row, col, total)
	}
}
