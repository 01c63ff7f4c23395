package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// double is the two kernels on the float64 tensor cores. They differ in how the
// operands reach shared memory: by TMA on sm_90a, if their lines are aligned for
// it, and otherwise by cp.async, which takes them as they are.
type double struct {
	name  Family
	tma   bool
	depth int // of one instruction
}

// The float64 families.
const (
	Double    Family = "dmma"
	DoubleTMA Family = "dmma_tma"
)

const (
	doubleNeeds    = ptx.FeatureMMAFloat64 | ptx.FeatureAsyncCopy
	doubleTMANeeds = doubleNeeds | ptx.FeatureTMA | ptx.FeatureMBarriers | ptx.FeatureWGMMA // the last to move registers

	// Every GPU since sm_80 has the instruction, but only those for data centres run
	// it faster than FMA. They are the ones with more shared memory than this.
	consumerShared = 100 << 10
)

var (
	doubleCopied, doublePiped = double{Double, false, 8}, double{DoubleTMA, true, 8}

	doubleConfigs = []Config{
		{Double, 128, 128, 16, 4, 1, 8, 0}, {Double, 128, 64, 16, 3, 1, 8, 0}, {Double, 64, 64, 16, 3, 1, 16, 0}, {Double, 32, 32, 32, 3, 1, 16, 0},
	}
	doubleTMAConfigs = []Config{
		{DoubleTMA, 128, 128, 32, 3, 1, 8, 0}, {DoubleTMA, 64, 64, 16, 6, 1, 16, 0}, {DoubleTMA, 32, 32, 32, 3, 1, 16, 0},
	}
)

func (d double) traits() traits {
	if d.tma {
		return traits{name: d.name, defaults: doubleTMAConfigs}
	}
	return traits{name: d.name, defaults: doubleConfigs, wantsAlignment: true}
}

func (d double) fits(p problem, c Config) bool {
	const barriers = 1024 // with the gap that follows them
	switch shared := c.Stages*(c.TileM+c.TileN)*c.TileK*8 + barriers; {
	case p.A != view.Float64 || p.B != view.Float64 || p.device.MaxShared <= consumerShared || shared > p.device.MaxShared:
		return false
	case d.tma:
		return p.device.Features.Has(doubleTMANeeds) && p.a.aligned && p.b.aligned && p.longest <= maxTMA
	}
	return p.device.Features.Has(doubleNeeds)
}

func (double) pace(p problem, c Config) pace {
	// For each multiprocessor and cycle: multiplications, and elements from L2. Even
	// loads that keep up cost a little.
	cycles := c.slower(c.TileK, 128, 5) + float64(c.TileK*(c.TileM+c.TileN))/64
	if c.doubleBlocks() == 1 { // nothing multiplies while it reads and writes C
		const exposed = 5000
		cycles += exposed * float64(c.TileK) / float64(max(p.k, c.TileK))
	}
	return pace{depth: c.TileK, cycles: cycles}
}

// doubleWarpTile returns the part of the tile that one warp multiplies.
func (c Config) doubleWarpTile() (m, n int) { return c.TileM / warpsDown, min(c.TileN/2, 32) }

func (c Config) doubleWarps() int {
	_, n := c.doubleWarpTile()
	return warpsDown * c.TileN / n
}

// doubleBlocks returns how many blocks share a multiprocessor's registers.
func (c Config) doubleBlocks() int {
	switch sums := c.TileM * c.TileN; {
	case sums >= 128*128:
		return 1
	case sums >= 64*32:
		return 2
	}
	return 4
}

func (d double) launch(o order) error {
	switch {
	case !d.tma:
		return o.withBuffers(1)
	case o.Part != 0: // which a persistent grid would share out unevenly
		return o.withTensors(1 << 20)
	}
	return o.withTensors(o.processors() * o.config.doubleBlocks())
}

func (d double) define(k *ptx.Builder, v variant) {
	k.SetMinBlocks(v.doubleBlocks())
	x := doubleBlock{
		frame: newFrame(k, v), double: d,
		a: newDoubleRing(k, v.Stages, v.TileM, v.TileK, !v.form.TransA),
		b: newDoubleRing(k, v.Stages, v.TileN, v.TileK, v.form.TransB),
	}
	if d.tma {
		x.definePiped()
	} else {
		x.defineCopied()
	}
}

// doubleBlock builds either kernel.
type doubleBlock struct {
	frame
	double double
	a, b   doubleRing
}

// compute has each multiplying warp go through the block's tiles, and store what sum adds up.
func (x doubleBlock) compute(out result, sum func(spot, *doubleWarp)) {
	k, lane := x.k, x.k.ThreadIdx().X.RemC(warpSize)
	rows, cols := x.v.doubleWarpTile()
	top, left := tile.Warp(k).RemC(warpsDown).MulC(rows), tile.Warp(k).DivC(warpsDown).MulC(cols)
	a, b := x.a.fragments(top), x.b.fragments(left)
	for t := range x.tiles() {
		w := newDoubleWarp(k, a, b, rows, cols, x.v.TileK, x.double.depth)
		sum(t, w)
		out.write(t, w.runs(t.row.Add(top).Add(lane.DivC(4)), t.col.Add(left).Add(lane.RemC(4).MulC(2))))
	}
}

// defineCopied has every warp both copy and multiply.
func (x doubleBlock) defineCopied() {
	k, v, threads := x.k, x.v, x.v.doubleWarps()*warpSize
	k.SetBlock(threads)
	a, b := ptx.Param[ptx.In[float64]](k), ptx.Param[ptx.In[float64]](k)
	lda, ldb := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	out := newResult(x.frame)
	k.EndPrologue()

	x.compute(out, func(t spot, w *doubleWarp) {
		copier := func(r doubleRing, aligned bool, src ptx.In[float64], start, stride, corner, size ptx.Int) doubleCopier {
			line, pos := r.stored(corner, k.Int(0))
			c := doubleCopier{r, threads, 1, src, start.Add(line.Mul(stride)).Add(pos), stride, size.Sub(corner), t.depth}
			if aligned {
				c.piece = 2
			}
			return c
		}
		left, right := copier(x.a, v.alignedA, a, t.a, lda, t.row, x.m), copier(x.b, v.alignedB, b, t.b, ldb, t.col, x.n)
		w.sumCopied(left, right, left.side.GeC(v.TileM).And(right.side.GeC(v.TileN)), v.TileK, v.Stages)
	})
}

// definePiped adds a thread that keeps the rings full, so that the warps that
// multiply never wait for each other.
func (x doubleBlock) definePiped() {
	k, v, warps := x.k, x.v, x.v.doubleWarps()
	// Large tiles need the producer's registers, which only a whole warpgroup can give up.
	rebalance, producers := v.doubleBlocks() == 1, 1
	if rebalance {
		producers = warpgroupWarps
	}
	k.SetBlock((warps + producers) * warpSize)
	a, b := ptx.Param[ptx.TensorIn[float64]](k), ptx.Param[ptx.TensorIn[float64]](k)
	out, leads := newResult(x.frame), k.ThreadIdx().X.EqC(warps*warpSize)
	k.If(leads, func() {
		a.Prefetch()
		b.Prefetch()
	})
	pipe := tile.NewPipeline(k, v.Stages, warps, 1)
	k.EndPrologue()

	k.If(tile.Warp(k).GeC(warps), func() {
		if rebalance {
			k.ShrinkRegisters(40)
		}
		k.If(leads, func() {
			for t := range x.tiles() {
				var itemA, itemB []ptx.Int
				if v.batched {
					itemA, itemB = []ptx.Int{t.a}, []ptx.Int{t.b}
				}
				for at := range k.Stride(t.first, t.first.Add(t.depth), k.Int(v.TileK)) {
					slot, done := pipe.Acquire((v.TileM + v.TileN) * v.TileK * 8)
					x.a.load(slot, a, itemA, t.row, at, done)
					x.b.load(slot, b, itemB, t.col, at, done)
				}
			}
		})
	}).Else(func() {
		if rebalance {
			k.GrowRegisters(232)
		}
		x.compute(out, func(t spot, w *doubleWarp) { w.sumPiped(pipe, tile.Count(t.depth, v.TileK)) })
	})
}
