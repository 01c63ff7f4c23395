package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// consumer is one of the Hopper kernel's multiplying warpgroups.
type consumer struct {
	result
	stages tmaStages
	pipe   *tile.Pipeline
	mine   ptx.Int // which 64 rows of the tile it has
	sums   accumulator
	out    writer
	terms  terms
}

func (x consumer) run(work schedule, c tensorTarget, warp ptx.Int, warps int) {
	k, v := x.k, x.v
	x.out = x.newWriter(c, warps)
	x.terms = x.newTerms()
	multiply := x.overlapped
	if v.promote {
		multiply = x.promoted
	}
	item, row, col, rows := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0))
	for job := range work.jobs() {
		multiply(job.steps, func() {
			t := job.locate()
			item.Set(t.item)
			row.Set(t.row.Add(x.mine.MulC(warpgroupRows)))
			col.Set(t.col)
			rows.Set(t.rows)
			x.terms.fetch(spot{item: t.item, row: row.Get(), col: t.col, rows: t.rows})
		})
		t := spot{item: k.Int(0), row: row.Get(), col: col.Get(), rows: x.m}
		if v.batched {
			t.item, t.rows = item.Get(), rows.Get()
		}
		work.settle(job, x.sums.Vars(), warp, warps, func() { x.write(t) })
	}
	x.out.flush()
}

// outer returns what a writer must know of t besides its corner.
func (x consumer) outer(t spot) []ptx.Int {
	switch {
	case x.v.grouped:
		return []ptx.Int{t.rows}
	case x.v.batched:
		return []ptx.Int{t.item}
	}
	return nil
}

// crowded reports whether a result that waited in registers would spill: beside a
// wide tile's two sets of sums, or beside the terms that the widest one loads.
func (v variant) crowded() bool {
	loads := v.fused.residual != "" || v.update && (v.batched || v.fused.reads())
	return v.promote && v.TileN > 128 || loads && v.TileN == 256
}

func (x consumer) newWriter(c tensorTarget, warps int) writer {
	config := tile.WriterConfig{Warps: warps, Outer: len(x.outer(spot{})), Immediate: x.v.crowded()}
	switch {
	case x.v.byTMA:
		return c(x.sums, config)
	case x.v.form.C.Size() == 1: // which no writer takes
		return writer{step: func() {}, flush: func() {}}
	}
	return x.c.writer(x.sums, config, func(outer []ptx.Int) (ptx.Int, tile.Extent) {
		start, e := x.k.Int(0), tile.Extent{Rows: x.m, Cols: x.n, Stride: x.ldc}
		if x.v.grouped {
			e.Rows = outer[0]
		} else if x.v.batched {
			start = outer[0].Mul(x.stepC)
		}
		return start, e
	})
}

// overlapped keeps the sums in the tensor cores, and starts each step before the
// last has ended. It calls locate while the first runs.
func (x consumer) overlapped(steps ptx.Int, locate func()) {
	k := x.k
	var whole *tile.Accumulator[int32]
	if x.v.form.sum() == view.Int32 {
		whole = tile.NewWarpgroupAccumulator[int32](k, warpgroupRows, x.v.TileN)
	}
	for step := range k.Range(steps) {
		x.stages.multiply(sums{x.sums, whole}, x.pipe.Wait(), x.mine, 0, x.v.TileN, step.GtC(0))
		k.WarpgroupWait(1)
		k.If(step.GtC(0), x.pipe.Release).Else(locate)
		x.out.step()
	}
	k.WarpgroupWait(0)
	x.pipe.Release()
	sums{x.sums, whole}.settle()
}

// promoted adds each step's sums to the total outside the tensor cores, which keep
// only about 14 bits of a sum of 8-bit floats. The other warpgroup has them meanwhile.
func (x consumer) promoted(steps ptx.Int, locate func()) {
	k, width := x.k, x.v.TileN
	if width == 256 {
		width = 128 // for want of registers
	}
	part, totals := tile.NewWarpgroupAccumulator[float32](k, warpgroupRows, width), x.sums.Vars()
	for _, total := range totals {
		total.Set(ptx.Const[float32](k, 0))
	}
	for range k.Range(steps) {
		slot := x.pipe.Wait()
		for i := range x.v.TileN / width {
			x.stages.multiply(sums{single: part}, slot, x.mine, i, width, ptx.Const(k, false))
			k.WarpgroupWait(0)
			if (i+1)*width == x.v.TileN {
				x.pipe.Release()
			}
			for j, sum := range part.Vars() {
				total := totals[i*width/2+j]
				total.Set(total.Get().Add(sum.Get()))
			}
		}
		x.out.step()
	}
	locate()
}

// write sends the sums on their way to t, which is this warpgroup's part of a tile.
func (x consumer) write(t spot) {
	if x.out.write == nil {
		x.writeTile(t, x.sums, t.row, t.col)
		return
	}
	outer := x.outer(t)
	if !x.v.update && !x.terms.readsLate() {
		x.out.write(outer, t.row, t.col, x.terms.finisher(t, false))
		return
	}
	// Places past the edge must not be read. Inside, the loads differ by constants.
	x.k.If(x.holds(t, t.row, t.col, warpgroupRows, x.v.TileN), func() {
		x.out.write(outer, t.row, t.col, x.terms.finisher(t, true))
	}).Else(func() {
		finish := x.terms.finisher(t, false)
		x.out.write(outer, t.row, t.col, func(row, col ptx.Int, sum ptx.Val[float32]) value {
			return finish(row.Min(t.rows.SubC(1)), col.Min(x.n.SubC(1)), sum)
		})
	})
}
