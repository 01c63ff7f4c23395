package gemm

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const (
	warpSize       = 32
	warpgroupWarps = 4
	warpgroupRows  = 64
)

// consumers returns how many warpgroups multiply, each for 64 rows of the tile.
func (c Config) consumers() int { return c.TileM / warpgroupRows }

// sink is the way that a warpgroup's results leave. A [tile.Writer] is one.
type sink[C dtype.Float] interface {
	Write(row, col ptx.Int, finish tile.Epilogue[float32, C])
	Step()
	Flush()
}

// hopper defines the sm_90a kernel, whose parameters depend on how it writes C.
func hopper[T ptx.Factor, C dtype.Float](v variant) *ptx.Kernel {
	type accumulator = *tile.Accumulator[float32]
	if v.output == byTMA {
		return ptx.Define(v.name(), func(k *ptx.Builder, a, b ptx.TensorIn[T], c ptx.TensorOut[C], m, n, depth ptx.Int, alpha ptx.Val[float32], band ptx.Int) {
			hopperBody(k, v, a, b, v.plan(m, n, band), depth, scaled[C](alpha), func(sums accumulator) sink[C] {
				return tile.NewWriter(sums, c, v.consumers()*warpgroupWarps)
			})
		})
	}
	return ptx.Define(v.name(), func(k *ptx.Builder, a, b ptx.TensorIn[T], c ptx.InOut[C], m, n, depth, ldc ptx.Int, alpha, beta ptx.Val[float32], band ptx.Int) {
		hopperBody(k, v, a, b, v.plan(m, n, band), depth, epilogue(v, alpha, beta, c, ldc), func(sums accumulator) sink[C] {
			return direct[C]{sums, c, tile.Extent{Rows: m, Cols: n, Stride: ldc}}
		})
	})
}

// hopperBody gives the block's warpgroups two roles. In the first, one thread
// keeps the ring of stages full. The others multiply out of it, and never wait
// for global memory.
func hopperBody[T ptx.Factor, C dtype.Float](k *ptx.Builder, v variant, a, b ptx.TensorIn[T], plan tile.Plan, depth ptx.Int,
	finish tile.Epilogue[float32, C], newSink func(*tile.Accumulator[float32]) sink[C],
) {
	k.SetBlock((1 + v.consumers()) * warpgroupWarps * warpSize)
	k.SetMinBlocks(1)
	if v.Cluster > 1 {
		k.SetCluster(v.Cluster)
	}
	k.If(k.ThreadIdx().X.EqC(0), func() {
		a.Prefetch()
		b.Prefetch()
	})
	as, bs := rings[T](k, v)
	pipe := tile.NewPipeline(k, v.Stages, v.consumers()*warpgroupWarps, v.Cluster)
	group, steps := tile.Warpgroup(k), tile.Count(depth, v.TileK)
	k.EndPrologue()

	// Three warpgroups start with 168 registers a thread, too few for a wide tile's sums.
	rebalance := v.consumers() == 2 && v.TileN > 128

	k.If(group.EqC(0), func() {
		if rebalance {
			k.ShrinkRegisters(40)
		}
		k.If(k.ThreadIdx().X.EqC(0), func() {
			for row, col := range tile.Walk(k, plan) {
				for step := range k.Range(steps) {
					slot, done := pipe.Acquire(as.Bytes() + bs.Bytes())
					as.At(slot).Load(a, row, step.MulC(v.TileK), done)
					bs.At(slot).Multicast(b, step.MulC(v.TileK), col, done, v.Cluster)
				}
			}
			pipe.Drain()
		})
	}).Else(func() {
		if rebalance {
			k.GrowRegisters(232)
		}
		mine := group.SubC(1)
		sums := tile.NewWarpgroupAccumulator[float32](k, warpgroupRows, v.TileN)
		out := newSink(sums)
		for row, col := range tile.Walk(k, plan) {
			for step := range k.Range(steps) {
				slot := pipe.Wait()
				tile.MulAddAsync(sums, as.At(slot).Rows(mine, warpgroupRows), bs.At(slot), step.GtC(0))
				k.WarpgroupWait(1) // for the step before, while this one runs
				k.If(step.GtC(0), pipe.Release)
				out.Step()
			}
			k.WarpgroupWait(0)
			pipe.Release()
			out.Write(row.Add(mine.MulC(warpgroupRows)), col, finish)
		}
		out.Flush()
	})
}

// direct is a sink that stores at once, from registers.
type direct[C dtype.Float] struct {
	sums   *tile.Accumulator[float32]
	c      ptx.InOut[C]
	extent tile.Extent
}

func (d direct[C]) Write(row, col ptx.Int, finish tile.Epilogue[float32, C]) {
	tile.Store(d.sums, d.c, d.extent, row, col, finish)
}
func (direct[C]) Step()  {}
func (direct[C]) Flush() {}
