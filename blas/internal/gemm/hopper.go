package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const (
	warpSize       = 32
	warpgroupWarps = 4
	warpgroupRows  = 64

	hopperNeeds = ptx.FeatureWGMMA | ptx.FeatureTMA | ptx.FeatureMBarriers | ptx.FeatureClusters | ptx.FeatureStoreMatrix
	// maxTMA keeps every coordinate of a tile, even past the edge, within TMA's 32 bits.
	maxTMA = math.MaxInt32 - 1024
)

// hopper is the sm_90a kernel, on wgmma and TMA.
type hopper struct{}

// hopperConfigs were picked one by one from 300, each for what it added on an H200. Stores name them, so none may go.
var hopperConfigs = []Config{
	{Hopper, 128, 256, 64, 4, 2, 8, 0},
	{Hopper, 128, 256, 64, 4, 1, 16, 0},
	{Hopper, 192, 192, 64, 4, 2, 8, 0},
	{Hopper, 192, 192, 64, 4, 2, 8, Across},
	{Hopper, 128, 240, 64, 4, 2, 8, 0},
	{Hopper, 128, 224, 64, 4, 2, 8, 0},
	{Hopper, 128, 192, 64, 4, 2, 8, 0},
	{Hopper, 128, 192, 64, 5, 2, 8, Turns},
	{Hopper, 128, 192, 64, 5, 1, 16, Turns},
	{Hopper, 192, 128, 64, 4, 1, 8, 0},
	{Hopper, 128, 176, 64, 5, 2, 8, Turns},
	{Hopper, 128, 176, 64, 5, 2, 8, Across | Turns},
	{Hopper, 192, 112, 64, 5, 2, 8, Across},
	{Hopper, 128, 160, 64, 5, 1, 16, Turns},
	{Hopper, 128, 128, 64, 6, 2, 8, 0},
	{Hopper, 128, 128, 64, 6, 1, 8, 0},
	{Hopper, 128, 128, 64, 6, 2, 8, Across | Turns},
	{Hopper, 128, 128, 64, 6, 1, 16, Turns},
	{Hopper, 128, 112, 64, 6, 1, 16, Turns},
	{Hopper, 128, 96, 64, 6, 2, 8, 0},
	{Hopper, 128, 80, 64, 7, 2, 8, Across},
	{Hopper, 128, 64, 64, 8, 1, 8, 0},
	{Hopper, 128, 64, 64, 8, 1, 16, Turns},
	{Hopper, 64, 256, 64, 5, 1, 16, 0},
	{Hopper, 64, 192, 64, 6, 1, 16, 0},
	{Hopper, 64, 128, 64, 8, 2, 8, 0},
	{Hopper, 64, 128, 64, 8, 1, 16, 0},
	{Hopper, 64, 112, 64, 6, 1, 16, 0},
	{Hopper, 64, 64, 64, 8, 2, 8, 0},
	{Hopper, 64, 64, 64, 8, 1, 16, 0},
	{Hopper, 64, 32, 64, 8, 1, 16, 0},
}

func (hopper) traits() traits { return traits{name: Hopper, defaults: hopperConfigs} }

func (hopper) fits(p problem, c Config) bool {
	switch narrow := p.A.Size() == 1; {
	case c.TileN%64 != 0 && !p.TransB: // B's lines would be cut into narrow panels
		return false
	case c.across() && p.grouped: // whose table is of rows
		return false
	case c.turns() && isFloat8(p.A) && !p.fastSum, // for want of registers
		c.turns() && c.TileN > 128 && p.loads,
		c.consumers() > 2 && (narrow || p.reads),
		c.TileN > 192 && c.TileN < 256 && (narrow || p.reads):
		return false
	}
	return p.device.Features.Has(hopperNeeds) && c.hopperShared() <= p.device.MaxShared && p.longest <= maxTMA && p.tensorCores(Hopper)
}

func (hopper) launch(o order) error { return o.withTensors(o.processors()) }

// define gives the block's warpgroups two roles. In the first, one thread keeps
// the ring of stages full. The others multiply out of it, and never wait for
// global memory.
func (hopper) define(k *ptx.Builder, v variant) {
	k.SetBlock(v.threads())
	k.SetMinBlocks(1)
	if v.Cluster > 1 {
		k.SetCluster(v.Cluster)
	}
	f := newFrame(k, v)
	stages := factors[v.form.A].byTMA(f)
	var c tensorTarget
	if v.byTMA {
		c = elements[v.form.C].tensorOut(k)
	}
	work := newSchedule(f, v.depth(v.form.A))
	out := newResult(f)
	pipe := tile.NewPipeline(k, v.Stages, v.tileWarps(), v.Cluster)
	notes, group := newNotes(k), tile.Warpgroup(k)
	k.EndPrologue()

	loading, multiplying := v.registers()
	k.If(group.EqC(0), func() {
		if loading > 0 {
			k.ShrinkRegisters(loading)
		}
		k.If(k.ThreadIdx().X.EqC(0), func() {
			pipe, notes := pipe.Branch(), notes.open()
			for job := range work.jobs() {
				t := job.locate()
				if !v.turns() {
					notes.write(t)
				}
				for step := range k.Range(job.steps) {
					slot, done := pipe.Reserve()
					stages.load(slot, done, t, t.first.Add(step.MulC(v.depth(v.form.A))))
				}
			}
			pipe.Drain()
		})
	}).Else(func() {
		if multiplying > 0 {
			k.GrowRegisters(multiplying)
		}
		newConsumer(out, stages, pipe.Branch(), group.SubC(1), c).run(work, notes)
	})
}
