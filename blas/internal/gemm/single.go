package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// single is the float32 kernel without tensor cores, for sm_80 and every later
// NVIDIA GPU. A scheduler issues one instruction a cycle and can multiply in each,
// so the aim is a main loop that holds little else: it has no edges and one
// barrier, and each 16 bytes that a thread reads serve up to 21 multiplications.
type single struct {
	name    Family
	tallest int // the most rows of sums that a thread holds
	// burst is the most copies that a thread starts at once. Each burst costs a
	// branch and three idle loads, and a long one holds up the reads of shared memory.
	burst int
}

var singleConfigs = []Config{
	{Single, 256, 128, 16, 3, 1, 8, 0}, {Single, 128, 128, 16, 3, 1, 16, 0}, {Single, 128, 64, 16, 3, 1, 16, 0},
	{Single, 64, 64, 16, 3, 1, 16, 0}, {Single, 32, 32, 16, 4, 1, 16, 0},
}

// A warp's threads are a grid over its part of the tile, and each has squares of sums.
const (
	lanesDown, lanesAcross = 4, 8
	quad                   = 4 // a square's side
)

func (s single) traits() traits {
	return traits{name: s.name, defaults: singleConfigs, wantsAlignment: true}
}

func (single) fits(p problem, c Config) bool {
	shared := c.Stages * c.TileK * (c.TileM + c.TileN + 2*quad) * p.A.Size()
	return p.A == view.Float32 && p.B == view.Float32 && p.sum() == view.Float32 &&
		p.device.Features.Has(ptx.FeatureAsyncCopy) && shared <= p.device.MaxShared
}

// share returns the rows and columns of sums in each thread, and the threads.
func (s single) share(c Config) (rows, cols, threads int) {
	switch area := c.TileM * c.TileN; {
	case area >= 128*128:
		rows, cols = s.tallest, 8
	case area >= 128*64:
		rows, cols = 8, 8
	case area >= 64*64:
		rows, cols = 8, 4
	default:
		rows, cols = 4, 4
	}
	return rows, cols, c.TileM * c.TileN / (rows * cols)
}

// resident returns how many blocks should fit in a multiprocessor's registers.
func (s single) resident(c Config) int {
	const registers = 1 << 16
	rows, cols, threads := s.share(c)
	each := threads * min(max(rows*cols+96, 128), 256) // beside the sums: two columns of factors, and addresses
	return max((registers+each/2)/each, 1)
}

func (s single) pace(p problem, c Config) pace {
	// A multiprocessor issues for 128 threads a cycle. A read costs about two issues, and a copy four.
	const lanes, stalls, startAndEnd = 128, 1.08, 4000
	rows, cols, threads := s.share(c)
	issues := threads*(rows*cols+2*(rows+cols)/quad) + 4*(c.TileM+c.TileN)
	cycles := stalls * float64(c.TileK*issues) / lanes
	if s.resident(c) == 1 { // no other block multiplies while it waits for memory
		cycles += startAndEnd / float64(kit.CeilDiv(p.k, c.TileK))
	}
	return pace{depth: c.TileK, cycles: cycles}
}

func (single) launch(o order) error { return o.withBuffers(1) }

func (s single) define(k *ptx.Builder, v variant) {
	rows, cols, threads := s.share(v.Config)
	k.SetBlock(threads)
	k.SetMinBlocks(s.resident(v.Config))
	f := newFrame(k, v)
	a, b := ptx.Param[ptx.In[float32]](k), ptx.Param[ptx.In[float32]](k)
	lda, ldb := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	out := newResult(f)

	// A 16-byte read takes half the time if the threads that differ in bit 0, or
	// those that differ in bit 1, read the same place. So each factor ignores one of them.
	thread, warpsAcross := k.ThreadIdx().X, v.TileN/(lanesAcross*cols)
	warp := thread.DivC(warpSize)
	down, across := thread.ShrC(1).AndC(1).Or(thread.ShrC(3).AndC(2)), thread.AndC(1).Or(thread.ShrC(1).AndC(6))
	left := feed{
		k: k, src: a, stride: lda, extent: f.m, rows: v.TileM, depth: v.TileK, threads: threads, alongK: !v.form.TransA, aligned: v.alignedA,
		first: warp.DivC(warpsAcross).MulC(lanesDown * rows).Add(down.MulC(quad)), count: rows, lanes: lanesDown,
	}
	right := feed{
		k: k, src: b, stride: ldb, extent: f.n, rows: v.TileN, depth: v.TileK, threads: threads, alongK: v.form.TransB, aligned: v.alignedB,
		first: warp.RemC(warpsAcross).MulC(lanesAcross * cols).Add(across.MulC(quad)), count: cols, lanes: lanesAcross,
		offset: left.size(),
	}
	left.ring = ptx.NewShared[float32](k, v.Stages*(left.size()+right.size()))
	right.ring = left.ring
	k.EndPrologue()

	for t := range f.tiles() {
		sums := s.multiply(k, v.Stages, t, left, right)
		var runs []run
		for i := range rows {
			for j := 0; j < cols; j += quad {
				runs = append(runs, run{t.row.Add(left.place(i)), t.col.Add(right.place(j)), valuesOf(sums[i*cols+j:][:quad]...)})
			}
		}
		out.write(t, runs)
	}
}

// multiply returns this thread's sums of a tile, row by row.
//
// The last step of K, which alone can be short, goes first. The loop then copies
// only whole steps, stages-1 ahead of the one that it multiplies, and reads each
// column of a step while it multiplies the one before.
func (s single) multiply(k *ptx.Builder, stages int, t spot, left, right feed) []ptx.Var[float32] {
	depth, size := left.depth, left.size()+right.size()
	last := tile.Count(t.depth, depth).SubC(1).MulC(depth)
	left.copyEdge(t.a, t.row, last, t.depth)
	right.copyEdge(t.b, t.col, last, t.depth)
	k.CommitCopies()
	copies := append(left.copies(t.a, t.row), right.copies(t.b, t.col)...)
	start := func(copies []stepCopy, slot, at ptx.Int) {
		k.If(at.Lt(last), func() {
			for _, one := range copies {
				one(slot, at)
			}
		})
	}
	for step := range stages - 2 {
		start(copies, k.Int((step+1)*size), k.Int(step*depth))
		k.CommitCopies()
	}
	await := func() {
		k.WaitCopies(stages - 2)
		k.Barrier()
	}
	read := func(slot ptx.Int, col int) []ptx.Val[float32] {
		return append(left.read(slot, col), right.read(slot, col)...)
	}

	sums, carried := zeros[float32](k, left.count*right.count), zeros[float32](k, left.count+right.count)
	reading, filling := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int((stages-1)*size))
	bursts := min(kit.CeilDiv(len(copies), s.burst), depth/2)
	gap := (depth - 1) / bursts // columns from each to the next
	await()
	for i, x := range read(k.Int(0), 0) {
		carried[i].Set(x)
	}
	for at := range k.Stride(k.Int((stages-2)*depth), last.AddC((stages-1)*depth), k.Int(depth)) {
		slot, column := reading.Get(), make([]ptx.Val[float32], len(carried))
		for i, x := range carried {
			column[i] = x.Get()
		}
		for col := range depth {
			if col == depth-1 {
				k.CommitCopies()
				await()
				filling.Set(slot)
				slot = ptx.Select(slot.EqC((stages-1)*size), k.Int(0), slot.AddC(size))
				reading.Set(slot)
			}
			next := read(slot, (col+1)%depth)
			if n := col / gap; col%gap == 0 && n < bursts {
				start(copies[n*len(copies)/bursts:(n+1)*len(copies)/bursts], filling.Get(), at)
			}
			addOuter(sums, column[:left.count], column[left.count:])
			column = next
		}
		for i, x := range column {
			carried[i].Set(x)
		}
	}
	k.Barrier() // before the next tile's copies
	return sums
}

// addOuter adds x·yᵀ. The register file gives two operands a cycle, so the third
// must be one of the last instruction's: rows go alternately right and left.
func addOuter[S float32 | float64](sums []ptx.Var[S], x, y []ptx.Val[S]) {
	for i := range x {
		for j := range y {
			if i%2 == 1 {
				j = len(y) - 1 - j
			}
			sum := sums[i*len(y)+j]
			sum.Set(ptx.FMA(x[i], y[j], sum.Get()))
		}
	}
}
