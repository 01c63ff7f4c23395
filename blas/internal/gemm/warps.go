package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// warps is the two kernels in which every warp both copies and multiplies: with
// cp.async and mma.sync on sm_80 and every later NVIDIA GPU, and with registers
// and cooperative matrices through other APIs.
type warps struct{ name Family }

const (
	ampereNeeds      = ptx.FeatureMMA | ptx.FeatureAsyncCopy
	cooperativeNeeds = ptx.FeatureCooperative | ptx.FeatureSubgroups
	warpsDown        = 2
)

var (
	ampereConfigs      = []Config{{Ampere, 128, 256, 64, 3, 1, 8, 0}, {Ampere, 128, 128, 64, 3, 1, 8, 0}, {Ampere, 64, 64, 64, 4, 1, 16, 0}}
	cooperativeConfigs = []Config{{Cooperative, 128, 128, 64, 1, 1, 8, 0}, {Cooperative, 128, 128, 32, 2, 1, 8, 0}, {Cooperative, 64, 64, 32, 2, 1, 16, 0}}
)

func (w warps) traits() traits {
	if w.name == Ampere {
		return traits{name: Ampere, defaults: ampereConfigs}
	}
	return traits{name: Cooperative, defaults: cooperativeConfigs}
}

func (w warps) fits(p problem, c Config) bool {
	has := p.device.Features.Has(ampereNeeds)
	if w.name == Cooperative {
		has = p.device.Features.Has(cooperativeNeeds) && p.engine.suits(p.device, c)
	}
	return has && c.warpsShared(p.engine) <= p.device.MaxShared && p.tensorCores(w.name)
}

// warpsShared bounds the shared memory that the kernel needs.
func (c Config) warpsShared(e engine) int {
	const size, pad = 2, 8
	stage := (c.TileM + c.TileN) * c.TileK * size
	if c.Family == Cooperative {
		return c.Stages*(stage+(c.TileM+c.TileN)*pad*size) + c.warps()*e.shape.M*e.shape.N*4
	}
	return c.Stages * stage
}

func (w warps) pace(p problem, c Config) pace {
	return pace{depth: c.depth(p.factor(w.name)), cycles: c.slower(c.TileK, 1024, 20)}
}

// warpTile returns the part of the tile that one warp multiplies.
func (c Config) warpTile() (m, n int) { return c.TileM / warpsDown, min(c.TileN/2, 64) }

func (c Config) warps() int {
	_, n := c.warpTile()
	return warpsDown * c.TileN / n
}

func (warps) launch(o order) error { return o.withBuffers(1) }

func (w warps) define(k *ptx.Builder, v variant) {
	warpM, warpN := v.warpTile()
	threads := v.warps() * warpSize
	if w.name == Cooperative {
		threads = v.warps() * v.engine.lanes
	}
	k.SetBlock(threads)
	f := newFrame(k, v)
	multiply := factors[v.form.A].byThreads(k, v, threads)
	out := newResult(f)
	down, across := k.SubgroupIdx().RemC(warpsDown), k.SubgroupIdx().DivC(warpsDown)
	k.EndPrologue()

	for t := range f.tiles() {
		var c sums
		if w.name == Cooperative {
			c.single = tile.NewCooperativeAccumulator[float32](k, warpM, warpN, v.engine.shape, v.warps())
		} else {
			c.single = tile.NewWarpAccumulator[float32](k, warpM, warpN)
		}
		if v.form.sum() == view.Int32 {
			c.whole = tile.NewWarpAccumulator[int32](k, warpM, warpN)
		}
		multiply(f, t, c, down, across)
		c.settle()
		out.writeTile(t, c.single, t.row.Add(down.MulC(warpM)), t.col.Add(across.MulC(warpN)))
	}
}
