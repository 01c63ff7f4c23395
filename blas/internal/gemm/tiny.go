package gemm

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// tiny is the kernel for a batch of products that each fit in one small tile, on
// every device. Memory's speed is the limit, so a block takes as many products as
// fill its threads, starts all its loads at once, and passes C through shared
// memory too. Then neighbouring threads touch neighbours, whatever the sizes and
// the alignment. Each thread sums a square.
type tiny struct {
	name    Family
	threads int // in a block, unless one product needs more
}

var tinyConfigs = []Config{
	{Tiny, 48, 48, 48, 0, 1, 1, 0}, {Tiny, 32, 32, 32, 0, 1, 1, 0}, {Tiny, 16, 16, 16, 0, 1, 1, 0}, {Tiny, 8, 8, 8, 0, 1, 1, 0}, {Tiny, 4, 4, 4, 0, 1, 1, 0},
}

func (t tiny) traits() traits { return traits{name: t.name, defaults: tinyConfigs} }

// pack returns how many products a block takes at once.
func (t tiny) pack(c Config) int { return max(t.threads*quad*quad/(c.TileM*c.TileN), 1) }

// fits allows only the least tile that holds a product. Nothing hides the latency
// of a long K but other blocks, and only a tile that is mostly waste loses to that.
func (t tiny) fits(p problem, c Config) bool {
	const shortK, smallTile, blocksToHide = 64, 16, 8
	side := max(p.m, p.n)
	tighter := slices.ContainsFunc(tinyConfigs, func(d Config) bool { return side <= d.TileM && d.TileM < c.TileM })
	busy := c.TileM <= smallTile && p.items >= blocksToHide*p.device.Processors
	shared := 2 * trayLen(c.TileM, t.pack(c)) * p.sum().Size()
	return p.items > 1 && !p.grouped && p.sum() != view.Int32 && side <= c.TileM && !tighter &&
		(p.k <= shortK || busy) && shared <= p.device.MaxShared
}

func (tiny) pace(_ problem, c Config) pace {
	return pace{depth: c.TileK, cycles: c.slower(c.TileK, 64, 3)}
}

func (t tiny) launch(o order) error { return o.withBuffers(t.pack(o.config)) }

func (t tiny) define(k *ptx.Builder, v variant) {
	if v.form.sum() == view.Float64 {
		defineTiny[float64](k, v, t.pack(v.Config))
	} else {
		defineTiny[float32](k, v, t.pack(v.Config))
	}
}

func defineTiny[S float32 | float64](k *ptx.Builder, v variant, pack int) {
	side, lanes := v.TileM, v.TileM/quad
	k.SetBlock(pack * lanes * lanes)
	f := newFrame(k, v)
	a, b := elements[v.form.A].in(k), elements[v.form.B].in(k)
	lda, ldb := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	out, left, right := newResult(f), newTray[S](k, side, pack), newTray[S](k, side, pack)
	thread, vector := k.ThreadIdx().X, left.vector
	mine, row, col := thread.DivC(lanes*lanes), thread.DivC(lanes).RemC(lanes), thread.RemC(lanes) // in squares
	k.EndPrologue()

	for first := range k.Stride(k.BlockIdx().X.MulC(pack), f.items, k.GridDim().X.MulC(pack)) {
		sums, items := zeros[S](k, quad*quad), f.items.Sub(first)
		for at := range k.Stride(k.Int(0), f.depth, k.Int(side)) {
			depth := f.depth.Sub(at)
			columns := func(step, stride, rows ptx.Int, alongK bool) stack {
				if alongK {
					return stack{first.Mul(step).Add(at), step, stride, items, rows, depth}
				}
				return stack{first.Mul(step).Add(at.Mul(stride)), step, stride, items, depth, rows}
			}
			as, bs := columns(f.stepA, lda, f.m, !v.form.TransA), columns(f.stepB, ldb, f.n, v.form.TransB)
			load := func(width int) {
				publishA, publishB := left.fetch(a, as, width), right.fetch(b, bs, width)
				publishA()
				publishB()
			}
			k.If(as.inVectors(vector).And(bs.inVectors(vector)), func() { load(vector) }).Else(func() { load(1) })
			k.Barrier()
			for n := range k.Range(depth.MinC(side).AddC(quad - 1).DivC(quad)) {
				x, y := left.factors(mine, row, n, !v.form.TransA), right.factors(mine, col, n, v.form.TransB)
				for d := range quad {
					addOuter(sums, x[d], y[d])
				}
			}
			k.Barrier()
		}
		left.setSquare(mine, row, col, sums)
		k.Barrier()
		cs := stack{first.Mul(out.stepC), out.stepC, out.ldc, items, f.m, f.n}
		if v.part { // a triangle's edge cuts through vectors
			left.write(out, first, cs, 1)
		} else {
			k.If(cs.inVectors(vector), func() { left.write(out, first, cs, vector) }).Else(func() { left.write(out, first, cs, 1) })
		}
		k.Barrier()
	}
}
