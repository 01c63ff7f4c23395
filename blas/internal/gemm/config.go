package gemm

import (
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// Family names one of the kernels.
type Family string

// The families.
const (
	Portable    Family = "portable"
	Cooperative Family = "coop"
	Ampere      Family = "mma"
	Hopper      Family = "wgmma"
)

// Config is a kernel and its tunable parameters. It is stored by the tuner.
type Config struct {
	Family       Family
	TileM, TileN int // the part of C that a block computes at once
	TileK        int // how much of K it takes in one step, or half that in float64
	Stages       int // steps of A and B in shared memory; zero for Portable
	Cluster      int // blocks that share each tile of B
	Band         int // rows of tiles that are walked together
}

// String describes the configuration in tuning reports.
func (c Config) String() string {
	if c.Family == Portable {
		return fmt.Sprintf("%s %d×%d", c.Family, c.TileM, c.TileN)
	}
	return fmt.Sprintf("%s %d×%d×%d, %d stages, cluster %d, band %d", c.Family, c.TileM, c.TileN, c.TileK, c.Stages, c.Cluster, c.Band)
}

// defaults has each family's tiles, largest first, with the parameters that suit them best.
var defaults = []Config{
	{Hopper, 128, 256, 64, 4, 2, 8},
	{Hopper, 128, 256, 64, 4, 1, 16},
	{Hopper, 128, 192, 64, 4, 2, 8},
	{Hopper, 128, 128, 64, 6, 2, 8},
	{Hopper, 128, 128, 64, 6, 1, 8},
	{Hopper, 128, 64, 64, 8, 1, 8},
	{Hopper, 64, 128, 64, 8, 1, 16},
	{Hopper, 64, 64, 64, 8, 1, 16},
	{Ampere, 128, 256, 64, 3, 1, 8},
	{Ampere, 128, 128, 64, 3, 1, 8},
	{Ampere, 64, 64, 64, 4, 1, 16},
	{Cooperative, 128, 128, 64, 1, 1, 8},
	{Cooperative, 128, 128, 32, 2, 1, 8},
	{Cooperative, 64, 64, 32, 2, 1, 16},
	{Portable, 128, 128, 8, 0, 1, 8},
	{Portable, 64, 64, 16, 0, 1, 16},
}

// space is every configuration that tuning tries, and so all that a store may name.
var space = sync.OnceValue(func() []Config {
	var all []Config
	for _, c := range defaults {
		if c.Family != Hopper || c.TileM*c.TileN < 128*192 {
			all = append(all, c)
			continue
		}
		// Large tiles go with large matrices, where the order of the walk decides what stays in L2.
		all = append(all, autotune.Space(c, autotune.Vary(func(c *Config) *int { return &c.Band }, c.Band, c.Band/2, c.Band*2))...)
	}
	return all
})

func (c Config) needs() ptx.Feature {
	switch c.Family {
	case Hopper:
		return ptx.FeatureWGMMA | ptx.FeatureTMA | ptx.FeatureMBarriers | ptx.FeatureClusters | ptx.FeatureStoreMatrix
	case Ampere:
		return ptx.FeatureMMA | ptx.FeatureAsyncCopy
	case Cooperative:
		return ptx.FeatureCooperative | ptx.FeatureSubgroups
	default:
		return 0
	}
}

// sharedBytes bounds the shared memory that a tensor-core kernel needs.
func (c Config) sharedBytes(e engine) int {
	const size, pad, barriers = 2, 8, 1024 // the last with the gap that follows them
	stage := (c.TileM + c.TileN) * c.TileK * size
	switch c.Family {
	case Hopper:
		return c.Stages*stage + barriers + c.consumers()*warpgroupWarps*tile.WriterBytes
	case Cooperative:
		return c.Stages*(stage+(c.TileM+c.TileN)*pad*size) + c.warps()*e.shape.M*e.shape.N*4
	default:
		return c.Stages * stage
	}
}

// tiles returns how many tiles cover an m×n result, in whole clusters.
func (c Config) tiles(m, n int) int {
	return ceilDiv(m, c.TileM*c.Cluster) * c.Cluster * ceilDiv(n, c.TileN)
}

// Candidates lists the configurations that can run p on a device, the default first.
func (p Product[A, B, C]) Candidates(gpu *driver.Context) []Config {
	problem, d := p.problem(gpu), gpu.Device()
	list := []Config{problem.choose(&d)}
	for _, c := range space() {
		if problem.fits(&d, c) && !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
