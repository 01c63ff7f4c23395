package gemm

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const warpsDown = 2

// warpTile returns the part of the tile that one warp multiplies.
func (c Config) warpTile() (m, n int) { return c.TileM / warpsDown, min(c.TileN/2, 64) }

func (c Config) warps() int {
	_, n := c.warpTile()
	return warpsDown * c.TileN / n
}

// warps defines the two kernels in which every warp both copies and multiplies:
// with cp.async and mma.sync on sm_80 and every later NVIDIA GPU, and with
// registers and cooperative matrices through other APIs.
func warps[T ptx.Factor, C dtype.Float](v variant) *ptx.Kernel {
	warpM, warpN := v.warpTile()
	threads := v.warps() * warpSize
	if v.Family == Cooperative {
		threads = v.warps() * v.engine.lanes
	}
	return ptx.Define(v.name(), func(k *ptx.Builder, a, b ptx.In[T], c ptx.InOut[C], m, n, depth, lda, ldb, ldc ptx.Int, alpha, beta ptx.Val[float32], band ptx.Int) {
		k.SetBlock(threads)
		as, bs := rings[T](k, v)
		inA, inB := tile.Extent{Rows: m, Cols: depth, Stride: lda}, tile.Extent{Rows: depth, Cols: n, Stride: ldb}
		down, across, steps := k.SubgroupIdx().RemC(warpsDown), k.SubgroupIdx().DivC(warpsDown), tile.Count(depth, v.TileK)

		for row, col := range tile.Walk(k, v.plan(m, n, band)) {
			var sums *tile.Accumulator[float32]
			multiply := func(slot ptx.Int) {
				tile.MulAdd(sums, as.At(slot).Rows(down, warpM), bs.At(slot).Cols(across, warpN))
			}
			if v.Family == Cooperative {
				sums = tile.NewCooperativeAccumulator[float32](k, warpM, warpN, v.engine.shape, v.warps())
				left, right := tile.NewFetcher(as, a, inA, threads), tile.NewFetcher(bs, b, inB, threads)
				tile.Prefetching(k, v.Stages, steps, func(step ptx.Int) {
					left.Fetch(row, step.MulC(v.TileK))
					right.Fetch(step.MulC(v.TileK), col)
				}, func(slot ptx.Int) {
					left.Publish(as.At(slot))
					right.Publish(bs.At(slot))
				}, multiply)
			} else {
				sums = tile.NewWarpAccumulator[float32](k, warpM, warpN)
				tile.Multistage(k, v.Stages, steps, func(slot, step ptx.Int) {
					as.At(slot).CopyAsync(a, inA, row, step.MulC(v.TileK), threads)
					bs.At(slot).CopyAsync(b, inB, step.MulC(v.TileK), col, threads)
				}, multiply)
			}
			tile.Store(sums, c, tile.Extent{Rows: m, Cols: n, Stride: ldc},
				row.Add(down.MulC(warpM)), col.Add(across.MulC(warpN)), epilogue(v, alpha, beta, c, ldc))
		}
	})
}
