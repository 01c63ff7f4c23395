package kerneltest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// TestTileProducts covers what package blas does not ask of tiles: narrow
// swizzles, several strips, other types, and tiles that threads fill.
func TestTileProducts(t *testing.T) {
	d := onDevice(t)
	for _, warpgroup := range []bool{false, true} {
		for _, size := range [][2]int{{16, 16}, {32, 32}, {48, 96}, {128, 128}} {
			n, depth := size[0], size[1]
			for order := range 4 {
				a, b := tile.Shape{Rows: 128, Cols: depth, ColMajor: order%2 == 1}, tile.Shape{Rows: depth, Cols: n, ColMajor: order < 2}
				if n < 128 || order == 3 {
					tileProduct[dtype.Float16, float32](d, a, b, warpgroup)
				}
			}
		}
		a, b := tile.Shape{Rows: 64, Cols: 64}, tile.Shape{Rows: 64, Cols: 32, ColMajor: true}
		tileProduct[int8, int32](d, a, b, warpgroup)
		tileProduct[dtype.E4M3, float32](d, a, b, warpgroup)
		tileProduct[float32, float32](d, a, b, warpgroup)
	}
}

func tileProduct[T ptx.Factor, S ptx.Sum](d device, a, b tile.Shape, warpgroup bool) {
	d.sub(fmt.Sprintf("%s %v by %v, warpgroup %v", nameOf[T](), a, b, warpgroup), func(d device) {
		m, n, depth := a.Rows, b.Cols, a.Cols
		left, right := smallNumbers[T](1, m*depth), smallNumbers[T](2, depth*n)
		got := output[S](d, m*n)
		d.launch(func(k *ptx.Builder, x, y ptx.In[T], z ptx.InOut[S]) {
			fill := func(src ptx.In[T], shape tile.Shape) tile.Shared[T] {
				t := tile.NewRing[T](k, 2, shape).At(k.Int(1))
				for i := range k.GridStride(src.Len()) {
					t.Set(i.DivC(shape.Cols), i.RemC(shape.Cols), src.At(i))
				}
				return t
			}
			as, bs, row := fill(x, a), fill(y, b), k.Int(0)
			var sums *tile.Accumulator[S]
			if warpgroup {
				k.FenceAsync()
				k.Barrier()
				sums = tile.NewWarpgroupAccumulator[S](k, m, n)
				tile.MulAddAsync(sums, as, bs, ptx.Const(k, true))
				k.WarpgroupWait(0)
			} else {
				k.Barrier()
				sums, row = tile.NewWarpAccumulator[S](k, m/4, n), tile.Warp(k).MulC(m/4)
				tile.MulAdd(sums, as.Rows(tile.Warp(k), m/4), bs)
			}
			extent := tile.Extent{Rows: k.Int(m), Cols: k.Int(n), Stride: k.Int(n)}
			tile.Store(sums, z, extent, row, k.Int(0), func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[S] {
				return sum.Add(ptx.Convert[S](row.MulC(3).Sub(col)))
			})
		}, oneBlock(128), input(d, left), input(d, right), got)
		expect(d, got, func(i int) S {
			row, col := i/n, i%n
			sum := float64(3*row - col)
			for j := range depth {
				sum += dtype.ToFloat64(left[row*depth+j]) * dtype.ToFloat64(right[j*n+col])
			}
			return S(sum)
		})
	})
}

func TestWalkVisitsEachTileOnce(t *testing.T) {
	d := onDevice(t)
	kernel := ptx.Define("walk", func(k *ptx.Builder, visits ptx.InOut[int32], rows, cols, band ptx.Int) {
		for row, col := range tile.Walk(k, tile.Plan{Rows: rows, Cols: cols, TileRows: 4, TileCols: 8, Band: band}) {
			visits.AtomicAdd(row.Mul(cols).Add(col), ptx.Const[int32](k, 1))
		}
	})
	for _, c := range [][4]int{{0, 9, 1, 2}, {1, 1, 8, 3}, {41, 33, 4, 7}, {41, 33, 1, 100}, {40, 32, 1 << 20, 1}} {
		rows, cols, band, blocks := c[0], c[1], c[2], c[3]
		visits := inOut(d, make([]int32, rows*cols))
		require.NoError(t, launch.Run(d.stream, kernel, launch.Grid(blocks).Block(1), visits, rows, cols, band))
		expect(d, visits, func(i int) int32 {
			if i/cols%4 == 0 && i%cols%8 == 0 {
				return 1
			}
			return 0
		})
	}
}

// TestFetcher multiplies a ragged matrix by way of registers and padded tiles,
// on whichever matrix hardware the device has.
func TestFetcher(t *testing.T) {
	type half = dtype.Float16
	const side, deep, m, depth, stride = 32, 32, 41, 77, 80
	d := onDevice(t)
	gpu := d.stream.Context()
	shape, cooperative := driver.CooperativeShape[half, float32](gpu)
	threads := max(gpu.Device().SubgroupSize, 4)
	x := smallNumbers[half](1, (m-1)*stride+depth)
	for stages := 1; stages <= 2; stages++ {
		got := output[float32](d, m*m)
		d.launch(func(k *ptx.Builder, src ptx.In[half], dst ptx.InOut[float32]) {
			k.SetBlock(threads)
			as := tile.NewRing[half](k, stages, tile.Shape{Rows: side, Cols: deep, Padded: true})
			bs := tile.NewRing[half](k, stages, tile.Shape{Rows: deep, Cols: side, ColMajor: true, Padded: true})
			left := tile.NewFetcher(as, src, tile.Extent{Rows: k.Int(m), Cols: k.Int(depth), Stride: k.Int(stride)}, threads)
			right := tile.NewFetcher(bs, src, tile.Extent{Rows: k.Int(depth), Cols: k.Int(m), Stride: k.Int(stride)}, threads)
			for row, col := range tile.Walk(k, tile.Plan{Rows: k.Int(m), Cols: k.Int(m), TileRows: side, TileCols: side, Band: k.Int(1)}) {
				var sums *tile.Accumulator[float32]
				if cooperative {
					sums = tile.NewCooperativeAccumulator[float32](k, side, side, shape, 1)
				} else {
					sums = tile.NewWarpAccumulator[float32](k, side, side)
				}
				tile.Prefetching(k, stages, tile.Count(k.Int(depth), deep),
					func(step ptx.Int) { left.Fetch(row, step.MulC(deep)); right.Fetch(step.MulC(deep), col) },
					func(slot ptx.Int) { left.Publish(as.At(slot)); right.Publish(bs.At(slot)) },
					func(slot ptx.Int) { tile.MulAdd(sums, as.At(slot), bs.At(slot)) })
				tile.Store(sums, dst, tile.Extent{Rows: k.Int(m), Cols: k.Int(m), Stride: k.Int(m)}, row, col,
					func(_, _ ptx.Int, sum ptx.Val[float32]) ptx.Val[float32] { return sum })
			}
		}, launch.Grid(2), input(d, x), got)
		expect(d, got, func(i int) (sum float32) {
			for j := range depth {
				sum += x[i/m*stride+j].Float32() * x[i%m*stride+j].Float32()
			}
			return sum
		})
	}
}
