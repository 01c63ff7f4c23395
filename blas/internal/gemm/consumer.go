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
	index  ptx.Int // among the consumers
	part   ptx.Int // which of a tile's rows it has
	warp   ptx.Int // among those that share a tile
	sums   accumulator
	out    writer
	terms  terms
}

func newConsumer(r result, stages tmaStages, pipe *tile.Pipeline, index ptx.Int, c tensorTarget) consumer {
	k, v := r.k, r.v
	x := consumer{
		result: r, stages: stages, pipe: pipe, index: index, part: index, warp: tile.Warp(k).SubC(warpgroupWarps),
		sums: tile.NewWarpgroupAccumulator[float32](k, v.groupRows(), v.TileN),
	}
	if v.turns() {
		x.part, x.warp = k.Int(0), x.warp.AndC(warpgroupWarps-1)
	}
	x.out = x.newWriter(c)
	x.terms = x.newTerms()
	return x
}

func (x consumer) run(work schedule, notes notes) {
	if x.v.turns() {
		x.inTurns(work)
	} else {
		x.together(work, notes)
	}
	x.out.flush()
}

// together shares each tile with the other consumers. The tensor cores queue little of a warp's
// work, so each does its chores in a different step, while the others keep them busy.
func (x consumer) together(work schedule, notes notes) {
	k, v := x.k, x.v
	notes = notes.open()
	item, row, col, rows := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0))
	mine := func() spot {
		if v.batched {
			return spot{item: item.Get(), row: row.Get(), col: col.Get(), rows: rows.Get()}
		}
		return spot{item: k.Int(0), row: row.Get(), col: col.Get(), rows: x.m}
	}
	for job := range work.jobs() {
		x.multiply(job.steps, func(ptx.Int) {}, func(step ptx.Int) {
			k.If(step.EqC(0), func() {
				t := notes.read()
				item.Set(t.item)
				row.Set(t.row.Add(x.part.MulC(v.groupRows())))
				col.Set(t.col)
				rows.Set(t.rows)
			})
			k.If(step.Eq(job.steps.DivC(2).Add(x.index).Min(job.steps.SubC(1))), func() { x.terms.fetch(mine()) })
			k.If(step.RemC(v.consumers()).Eq(x.index), x.out.step)
		})
		x.finish(work, job, mine())
	}
}

// inTurns takes every other tile. Each consumer wakes the other as it starts a tile's last step.
func (x consumer) inTurns(work schedule) {
	k := x.k
	wake, count := k.NewNamedBarriers(2, 2*warpgroupWarps*warpSize), ptx.NewVar(k.Int(0))
	myTurn := func() ptx.Bool { return count.Get().AndC(1).Eq(x.index) }
	await := func() { k.If(count.Get().GtC(0), func() { wake.Sync(x.index) }) }
	for job := range work.jobs() {
		k.If(myTurn(), func() {
			t := job.locate()
			x.terms.fetch(t)
			await()
			x.multiply(job.steps, func(step ptx.Int) {
				k.If(step.Eq(job.steps.SubC(1)), func() { wake.Arrive(x.index.XorC(1)) })
			}, func(ptx.Int) {})
			x.finish(work, job, t)
		}).Else(func() { x.pipe.Skip(job.steps) })
		count.Set(count.Get().AddC(1))
	}
	k.If(myTurn(), await) // so that the last signal is not left pending
}

// finish ends a job, of which t is this warpgroup's part. A warp whose rows are past the edge has nothing to do.
func (x consumer) finish(work schedule, j job, t spot) {
	first := t.row.Add(x.warp.AndC(warpgroupWarps - 1).MulC(warpgroupRows / warpgroupWarps))
	x.k.If(first.Lt(t.rows), func() { work.settle(j, x.sums.Vars(), x.warp, x.v.tileWarps(), func() { x.write(t) }) })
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

func (x consumer) newWriter(c tensorTarget) writer {
	config := tile.WriterConfig{Warps: x.v.consumers() * warpgroupWarps, Outer: len(x.outer(spot{})), Immediate: x.v.immediate(), Lean: x.v.lean()}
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

// multiply makes a job's sums. It calls before when a step's slot is full, and meanwhile as the step runs.
func (x consumer) multiply(steps ptx.Int, before, meanwhile func(step ptx.Int)) {
	if x.v.promote {
		x.promoted(steps, meanwhile)
		return
	}
	k, c := x.k, sums{single: x.sums}
	if x.v.form.sum() == view.Int32 {
		c.whole = tile.NewWarpgroupAccumulator[int32](k, x.v.groupRows(), x.v.TileN)
	}
	for step := range k.Range(steps) {
		slot := x.pipe.Wait()
		before(step)
		x.stages.multiply(c, slot, x.part, 0, x.v.TileN, step.GtC(0))
		k.WarpgroupWait(1)
		k.If(step.GtC(0), x.pipe.Release)
		meanwhile(step)
	}
	k.WarpgroupWait(0)
	x.pipe.Release()
	c.settle()
}

// promoted adds each step's sums to the total outside the tensor cores, which keep
// only about 14 bits of a sum of 8-bit floats. The other warpgroup has them meanwhile.
func (x consumer) promoted(steps ptx.Int, meanwhile func(step ptx.Int)) {
	k, width := x.k, x.v.TileN
	if width == 256 {
		width = 128 // for want of registers
	}
	part, totals := tile.NewWarpgroupAccumulator[float32](k, warpgroupRows, width), x.sums.Vars()
	for _, total := range totals {
		total.Set(ptx.Const[float32](k, 0))
	}
	for step := range k.Range(steps) {
		slot := x.pipe.Wait()
		meanwhile(step)
		for i := range x.v.TileN / width {
			x.stages.multiply(sums{single: part}, slot, x.part, i, width, ptx.Const(k, false))
			k.WarpgroupWait(0)
			if (i+1)*width == x.v.TileN {
				x.pipe.Release()
			}
			for j, sum := range part.Vars() {
				total := totals[i*width/2+j]
				total.Set(total.Get().Add(sum.Get()))
			}
		}
	}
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
	x.k.If(x.holds(t, t.row, t.col, x.v.groupRows(), x.v.TileN), func() {
		x.out.write(outer, t.row, t.col, x.terms.finisher(t, true))
	}).Else(func() {
		finish := x.terms.finisher(t, false)
		x.out.write(outer, t.row, t.col, func(row, col ptx.Int, sum ptx.Val[float32]) value {
			return finish(row.Min(t.rows.SubC(1)), col.Min(x.n.SubC(1)), sum)
		})
	})
}
