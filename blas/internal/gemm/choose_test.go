package gemm

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var (
	h100    = driver.Device{Features: hopperNeeds | ampereNeeds, Processors: 132, MaxShared: 232448}
	a100    = driver.Device{Features: ampereNeeds, Processors: 108, MaxShared: 166912}
	rtx3090 = driver.Device{Features: a100.Features, Processors: 82, MaxShared: 101376}
	rtx5090 = driver.Device{Features: h100.Features &^ ptx.FeatureWGMMA, Processors: 170, MaxShared: 101376}
	vulkan  = driver.Device{Features: cooperativeNeeds, Processors: 132, MaxShared: 49152, MaxThreads: 1024}
	t4      = driver.Device{Processors: 40, MaxShared: 65536}
)

func cube(typ view.Type, n int) problem {
	return problem{form: form{A: typ, B: typ, C: typ}, device: h100, m: n, n: n, k: n, items: 1, a: operand{true, 1, 128}, b: operand{true, 1, 128}, longest: n}
}

func (p problem) on(d driver.Device) problem {
	p.device = d
	return p
}

func TestChoose(t *testing.T) {
	with := func(p problem, change func(*problem)) problem { change(&p); return p }
	shaped := func(n, lanes int) func(*problem) {
		return func(p *problem) { p.engine = engine{ptx.MatrixShape{M: n, N: n, K: n}, lanes} }
	}
	for _, test := range []struct {
		name         string
		device       driver.Device
		problem      problem
		family       Family
		tileM, tileN int
	}{
		{"large", h100, cube(bf16, 4096), Hopper, 128, 256},
		{"too small to fill the GPU with large tiles", h100, cube(f16, 512), Hopper, 64, 64},
		{"no wgmma", a100, cube(bf16, 8192), Ampere, 128, 256},
		{"little shared memory", rtx3090, cube(bf16, 8192), Ampere, 128, 128},
		{"TMA without wgmma", rtx5090, cube(bf16, 8192), Ampere, 128, 128},
		{"cooperative matrices", vulkan, with(cube(f16, 4096), shaped(16, 32)), Cooperative, 128, 128},
		{"small cooperative matrices", vulkan, with(cube(f16, 4096), shaped(8, 8)), Cooperative, 64, 64},
		{"cooperative matrices too narrow to load", vulkan, with(cube(f16, 4096), func(p *problem) { p.engine = engine{ptx.MatrixShape{M: 4, N: 8, K: 8}, 16} }), Portable, 128, 128},
		{"no cooperative matrices of the type", vulkan, cube(bf16, 4096), Portable, 128, 128},
		{"no tensor cores", t4, cube(f16, 4096), Portable, 128, 128},
		{"float32 is never TF32", h100, cube(f32, 4096), Single, 256, 128},
		{"float64", h100, cube(f64, 4096), Portable, 64, 64},
		{"worth aligning", h100, with(cube(bf16, 64), func(p *problem) { p.a.aligned = false }), Hopper, 128, 64},
		{"not worth aligning", h100, with(cube(bf16, 63), func(p *problem) { p.a.aligned = false }), Portable, 64, 64},
		{"padding would dwarf it", h100, with(cube(bf16, 1), func(p *problem) { p.m, p.a.aligned = 1<<20, false }), Portable, 128, 128},
		{"beyond TMA's coordinates", h100, with(cube(bf16, 512), func(p *problem) { p.longest = maxTMA + 1 }), Ampere, 64, 64},
	} {
		c := test.problem.on(test.device).choose()
		assert.Equal(t, Config{Family: test.family, TileM: test.tileM, TileN: test.tileN}, Config{Family: c.Family, TileM: c.TileM, TileN: c.TileN}, test.name)
	}
}

// A store is a file that anyone can edit.
func TestStoredConfigsAreChecked(t *testing.T) {
	p, best := cube(bf16, 4096), hopperConfigs[0]
	assert.True(t, p.allows(best))
	assert.False(t, p.on(a100).allows(best))
	assert.False(t, cube(f32, 4096).allows(best))
	assert.True(t, p.allows(Config{Family: Hopper, TileM: 192, TileN: 128, TileK: 64, Stages: 4, Cluster: 1, Band: 8}), "as stored without a style")
	best.Band = 0
	assert.False(t, p.allows(best))
}

func TestSharedBytesBoundsEachKernel(t *testing.T) {
	if d := gputest.Stream(t).Context().Device(); !d.Software || !d.Features.Has(hopperNeeds) {
		t.Skip("it needs no device, so it runs with the emulator's tests")
	}
	for _, c := range slices.Concat(hopperConfigs, ampereConfigs) {
		arch, limit, bytes := "sm_86", rtx3090.MaxShared, c.warpsShared(engine{})
		if c.Family == Hopper {
			arch, limit, bytes = "sm_90a", h100.MaxShared, c.hopperShared()
		}
		_, err := sample(c, bf16, bf16, "nt").kernel().PTX(arch)
		if bytes <= limit {
			require.NoError(t, err, c)
		} else {
			require.ErrorIs(t, err, driver.ErrLimit, c)
		}
	}
}

func TestSplit(t *testing.T) {
	split := func(m, n, k int) Split {
		p := cube(bf16, k)
		p.m, p.n = m, n
		s, _ := p.split(p.choose())
		if s.Layered {
			assert.Equal(t, kit.CeilDiv(k, s.Steps*64), s.Slices, "the layers cover K, and none is empty")
		} else {
			assert.Less(t, s.Slices*s.Steps*64, k, "the owner keeps a step")
		}
		return s
	}
	assert.Equal(t, 1, split(8192, 8192, 8192).Slices, "half the GPU would idle for a whole tile")
	assert.True(t, split(128, 128, 65536).Layered, "nearly all of it would")
	assert.True(t, split(100, 200, 33000).Layered)
	assert.False(t, split(1024, 1024, 65536).Layered, "too many tiles")
	assert.Zero(t, split(8448, 8192, 8192), "the last round is full")
	assert.Zero(t, split(4096, 4096, 4096), "too few helpers")
	assert.Zero(t, split(8192, 8192, 256), "too shallow")
	assert.Zero(t, split(1024, 1024, 1024))
}
