package gemm

import (
	"testing"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// TestSplits shares a last round in each way: several slices for one tile,
// several tiles for one helper, and with and without full rounds before.
func TestSplits(t *testing.T) {
	forcing(t, []exact{
		{config: hopperConfigs[0], a: rows(bf16), b: columns(bf16), c: rows(bf16)},
		{config: hopperTile(128, 64, Turns), a: rows(bf16), b: columns(bf16), c: rows(bf16)},
		{config: hopperConfigs[len(hopperConfigs)-1], a: rows(bf16), b: columns(bf16), c: rows(bf16), beta: 1},
	}, func(t *testing.T, s *driver.Stream, e exact) {
		t.Helper()
		workers := s.Context().Device().Processors / e.config.Cluster
		for i, places := range []int{1, workers - 1, workers + 1, 2*workers + workers/2} {
			if e.m, e.n, e.k = places*e.config.stackRows()-5, 8, 140; !gputest.Small(s) {
				e.n = e.config.TileN
			}
			e.split, e.captured = Split{Slices: 2 - i%2, Steps: 1 + i%2}, i == 0
			e.check(t, s)
		}
	})
}

// TestSplitsOfWideTiles covers what only the Hopper kernel's widest tile has, and its split for other types.
func TestSplitsOfWideTiles(t *testing.T) {
	wide, split := hopperConfigs[1], Split{Slices: 1, Steps: 1}
	forcing(t, []exact{
		{m: 130, n: 144, k: 260, a: rows(e4m3), b: columns(e4m3), c: rows(bf16), config: wide, split: split},
		{m: 130, n: 200, k: 130, a: rows(bf16), b: columns(bf16), c: rows(bf16), config: hopperTile(128, 176, Across|Turns), split: split},
		{m: 70, n: 144, k: 260, a: rows(i8), b: columns(i8), c: rows(i32), count: 2, config: wide, split: split},
		{m: 130, n: 264, k: 70, a: rows(bf16), b: columns(bf16), c: rows(bf16), fused: bias | residual, config: wide, split: split},
	}, asGiven)
}

// TestLayers has a short last layer, and counts on both sides of manyLayers.
func TestLayers(t *testing.T) {
	inParallel(t, []exact{
		{a: columns(f32), b: rows(f32), c: rows(f32), part: view.Upper, beta: 1, split: Split{Slices: 3}},
		{a: rows(i8), b: columns(i8), c: rows(i32), split: Split{Slices: 3}},
		{a: columns(f16), b: rows(f16), c: rows(f16), fused: usualSteps, split: Split{Slices: 19}},
		{a: rows(f64), b: columns(f64), c: odd(rows(f64)), split: Split{Slices: 3}},
	}, func(t *testing.T, s *driver.Stream, e exact) {
		t.Helper()
		e.onEachFamily(t, s, func(e *exact) {
			depth := familyOf(e.config).pace(problem{form: e.form(), device: s.Context().Device()}, e.config).depth
			e.split.Steps, e.split.Layered = 1, true
			if e.k = (e.split.Slices-1)*depth + 3; gputest.Small(s) {
				e.m, e.n = 21, 21
			} else {
				e.n = e.m
			}
		})
	})
}
