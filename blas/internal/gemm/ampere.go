package gemm

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// ampere defines the kernel for sm_80 and every later GPU. All its warps copy
// operands in with cp.async, and multiply them with mma.sync.
func ampere[T ptx.Factor, C dtype.Float](v variant) *ptx.Kernel {
	const warpsDown = 2
	warpM, warpN := v.TileM/warpsDown, min(v.TileN/2, 64)
	threads := warpsDown * v.TileN / warpN * warpSize

	return ptx.Define(v.name(), func(k *ptx.Builder, a, b ptx.In[T], c ptx.InOut[C], m, n, depth, lda, ldb, ldc ptx.Int, alpha, beta ptx.Val[float32], band ptx.Int) {
		k.SetBlock(threads)
		as, bs := rings[T](k, v)
		down, across := tile.Warp(k).RemC(warpsDown), tile.Warp(k).DivC(warpsDown)

		for row, col := range tile.Walk(k, v.plan(m, n, band)) {
			sums := tile.NewWarpAccumulator[float32](k, warpM, warpN)
			load := func(slot, step ptx.Int) {
				as.At(slot).CopyAsync(a, tile.Extent{Rows: m, Cols: depth, Stride: lda}, row, step.MulC(stepDepth), threads)
				bs.At(slot).CopyAsync(b, tile.Extent{Rows: depth, Cols: n, Stride: ldb}, step.MulC(stepDepth), col, threads)
			}
			tile.Multistage(k, v.Stages, tile.Count(depth, stepDepth), load, func(slot ptx.Int) {
				tile.MulAdd(sums, as.At(slot).Rows(down, warpM), bs.At(slot).Cols(across, warpN))
			})
			tile.Store(sums, c, tile.Extent{Rows: m, Cols: n, Stride: ldc},
				row.Add(down.MulC(warpM)), col.Add(across.MulC(warpN)), epilogue(v, alpha, beta, c, ldc))
		}
	})
}
