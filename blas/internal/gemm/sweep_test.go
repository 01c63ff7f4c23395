package gemm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// BenchmarkSweepSingle times variants of the main loop on large products, and then
// the default tiles on other shapes. Each line starts with the model's choice.
func BenchmarkSweepSingle(b *testing.B) {
	s := gputest.Stream(b)
	gputest.RequireLarge(b, s)
	enlist(b, single{"burst8", 16, 8}, single{"burst16", 16, 16}, single{"burst2", 16, 2}, single{"8x8", 8, 8})
	variants := []Config{
		{"burst8", 256, 128, 16, 3, 1, 8, 0}, {"burst16", 256, 128, 16, 3, 1, 8, 0}, {"burst2", 256, 128, 16, 3, 1, 8, 0},
		{Single, 256, 128, 8, 4, 1, 8, 0}, {"burst16", 256, 128, 8, 4, 1, 8, 0}, {Single, 256, 128, 32, 3, 1, 8, 0}, {Single, 128, 256, 16, 4, 1, 16, 0},
		{Single, 128, 128, 16, 3, 1, 16, 0}, {"burst16", 128, 128, 16, 3, 1, 16, 0}, {"burst2", 128, 128, 16, 3, 1, 16, 0}, {"burst16", 128, 128, 8, 4, 1, 16, 0},
		{"8x8", 128, 128, 16, 3, 1, 16, 0}, {"8x8", 256, 128, 16, 3, 1, 8, 0},
	}
	fmt.Printf("µs of the choice, then of %q\n", variants)
	for _, transposes := range []string{"nt", "nn", "tn"} {
		packed{f32, 4096, 4096, 4096, 1, transposes, 0}.race(b, s, variants)
	}
	fmt.Printf("µs of the choice, then of %q\n", singleConfigs)
	for _, e := range []packed{
		{f32, 4096, 4096, 4096, 1, "nt", 0}, {f32, 2048, 2048, 2048, 1, "nt", 0}, {f32, 1536, 1536, 1536, 1, "nt", 0},
		{f32, 1024, 1024, 1024, 1, "nt", 0}, {f32, 512, 512, 512, 1, "nt", 0}, {f32, 256, 256, 256, 1, "nt", 0},
		{f32, 4096, 4096, 64, 1, "nt", 1}, {f32, 4096, 4096, 256, 1, "nt", 1}, {f32, 4095, 4095, 64, 1, "nt", 1}, {f32, 2047, 2047, 2047, 1, "tn", 0},
	} {
		e.race(b, s, singleConfigs)
	}
}

// BenchmarkSweepTiny times the tiny kernel with its usual block and with larger and
// smaller ones, beside the least tile of the float32 kernel.
func BenchmarkSweepTiny(b *testing.B) {
	s := gputest.Stream(b)
	gputest.RequireLarge(b, s)
	enlist(b, tiny{"t32", 32}, tiny{"t128", 128}, tiny{"t256", 256})
	fmt.Println("µs of the choice, of 32, 128 and 256 threads, and of fma 32×32; each moves about 200 MB")
	for _, e := range []packed{
		{f32, 32, 32, 32, 1 << 14, "nn", 0}, {f32, 32, 32, 32, 1 << 14, "nt", 0}, {f32, 32, 32, 32, 3 << 12, "nn", 1}, {f64, 32, 32, 32, 1 << 13, "nn", 0},
		{f32, 48, 48, 48, 7282, "nn", 0}, {f32, 21, 21, 21, 38044, "nn", 0}, {f32, 16, 16, 16, 1 << 16, "nn", 0}, {f32, 8, 8, 8, 1 << 18, "nn", 0},
		{f32, 4, 4, 4, 1 << 20, "nn", 0}, {f32, 3, 3, 3, 1864135, "nn", 0},
	} {
		n := tinyConfigs[0].TileM
		for _, c := range tinyConfigs {
			if e.m <= c.TileM {
				n = c.TileM
			}
		}
		configs := []Config{{"t32", n, n, n, 0, 1, 1, 0}, {"t128", n, n, n, 0, 1, 1, 0}, {"t256", n, n, n, 0, 1, 1, 0}}
		if e.typ == f32 && n >= warpSize {
			configs = append(configs, singleConfigs[len(singleConfigs)-1])
		}
		e.race(b, s, configs)
	}
}

// BenchmarkSweepDouble times the float64 kernels. The number in a family's name is
// the depth of its instruction, where that is not the usual one.
func BenchmarkSweepDouble(b *testing.B) {
	s := gputest.Stream(b)
	gputest.RequireLarge(b, s)
	gputest.Require(b, s, doubleTMANeeds)
	enlist(b, double{"dmma_tma4", true, 4}, double{"dmma_tma16", true, 16}, double{"dmma4", false, 4})
	copied := slices.Concat(doubleConfigs, []Config{{Double, 128, 128, 32, 3, 1, 8, 0}, {"dmma4", 128, 64, 16, 4, 1, 8, 0}})
	all := slices.Concat(copied, doubleTMAConfigs, []Config{
		{DoubleTMA, 128, 128, 16, 6, 1, 16, 0}, {DoubleTMA, 128, 128, 16, 6, 1, 8, 0}, {"dmma_tma4", 128, 128, 16, 6, 1, 8, 0}, {"dmma_tma16", 128, 128, 32, 3, 1, 8, 0},
		{"dmma_tma16", 64, 64, 32, 3, 1, 16, 0}, {DoubleTMA, 64, 32, 32, 4, 1, 16, 0},
	})
	fmt.Printf("µs of the choice, then of %q\n", all)
	for _, e := range []packed{
		{f64, 4096, 4096, 4096, 1, "nt", 0}, {f64, 4096, 4096, 4096, 1, "nn", 0}, {f64, 4096, 4096, 4096, 1, "tn", 0},
		{f64, 2048, 2048, 2048, 1, "nn", 0}, {f64, 1024, 1024, 1024, 1, "nn", 0}, {f64, 512, 512, 512, 1, "nn", 0}, {f64, 256, 256, 256, 1, "nn", 0},
		{f64, 4096, 4096, 512, 1, "nn", 1}, {f64, 4096, 4096, 256, 1, "nn", 1}, {f64, 4096, 4096, 128, 1, "nn", 1}, {f64, 4096, 4096, 64, 1, "nn", 1},
	} {
		e.race(b, s, all)
	}
	packed{f64, 4095, 4095, 255, 1, "nn", 1}.race(b, s, copied)
}
