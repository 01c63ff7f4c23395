package emu_test

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
	"github.com/oxicuda-go/oxicuda/internal/minifloat"
)

// The kernels in testdata are warp-specialised products of this size, whose
// results on an H100 equal cuBLAS's.
const gemmM, gemmN, gemmK = 256, 512, 384

type hopperGemm struct {
	text   string
	kn     bool // B is stored [K,N]
	mem    emu.Memory
	a, b   []uint16
	c      uint64
	launch emu.Launch
}

func newHopperGemm(t testing.TB, layout string, blocks int) *hopperGemm {
	text, err := os.ReadFile("testdata/gemm-" + layout + ".ptx")
	require.NoError(t, err)
	g := &hopperGemm{text: string(text), kn: layout == "kn"}
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int) []uint16 {
		s := make([]uint16, n)
		for i := range s {
			s[i] = minifloat.BF16.FromFloat64(float64(rng.IntN(33)-16) / 8) // so that float32 sums are exact
		}
		return s
	}
	g.a, g.b = random(gemmM*gemmK), random(gemmN*gemmK)
	g.c = upload(t, &g.mem, random(gemmM*gemmN))
	tensor := func(addr uint64, columns, rows, boxRows int) []byte {
		m, err := emu.TensorMap{
			Addr: addr, ElemSize: 2, Dims: []int{columns, rows}, Strides: []int{2 * columns}, Box: []int{64, boxRows}, Swizzle: 128,
		}.Encode()
		require.NoError(t, err)
		return m[:]
	}
	b := upload(t, &g.mem, g.b)
	g.launch = emu.Launch{
		Grid: [3]int{blocks, 1, 1}, Block: [3]int{384, 1, 1}, Shared: 230528, Checks: true,
		Params: [][]byte{tensor(upload(t, &g.mem, g.a), gemmK, gemmM, 128), tensor(b, gemmK, gemmN, 128), tensor(g.c, gemmN, gemmM, 64)},
	}
	if g.kn {
		g.launch.Params[1] = tensor(b, gemmN, gemmK, 64)
	}
	return g
}

// wrong returns how many elements of C are not the rounded float64 product.
func (g *hopperGemm) wrong(t testing.TB) (count int) {
	got := make([]uint16, gemmM*gemmN)
	download(t, &g.mem, g.c, got)
	a, b := make([]float64, len(g.a)), make([]float64, len(g.b))
	for i, x := range g.a {
		a[i] = minifloat.BF16.Float64(x)
	}
	for i, x := range g.b {
		if g.kn {
			i = i%gemmN*gemmK + i/gemmN
		}
		b[i] = minifloat.BF16.Float64(x)
	}
	for i, c := range got {
		var sum float64
		column := b[i%gemmN*gemmK:][:gemmK]
		for k, x := range a[i/gemmN*gemmK:][:gemmK] {
			sum += x * column[k]
		}
		if c != minifloat.BF16.FromFloat64(sum) {
			count++
		}
	}
	return count
}

func TestHopperGemm(t *testing.T) {
	for layout, blocks := range map[string]int{"nk": 132, "kn": 2} { // two blocks take two tiles each
		t.Run(layout, func(t *testing.T) {
			g := newHopperGemm(t, layout, blocks)
			require.NoError(t, load(t, g.text).Run(t.Context(), &g.mem, g.launch))
			require.Zero(t, g.wrong(t))
		})
	}
}

func TestHopperGemmMutants(t *testing.T) {
	for name, c := range map[string]struct {
		old, with string
		kind      emu.FaultKind
	}{
		"no proxy fence":         {"fence.proxy.async.shared::cta;", "", emu.MissingFence},
		"no wait for the loads":  {"@!p bra C_WAIT;", "", emu.Race},
		"no wait for free stage": {"@!p bra P_WAIT;", "", emu.Illegal},
		"stage freed too early":  {"wgmma.wait_group.sync.aligned 1;", "wgmma.wait_group.sync.aligned 2;", emu.Race},
		"no wait for the sums":   {"wgmma.wait_group.sync.aligned 0;", "", emu.MissingWait},
		"no wait to reuse":       {"@lead cp.async.bulk.wait_group.read 1;", "", emu.Race},
		"no barrier to store":    {"shared::cta;\nbar.sync wg, 128;", "shared::cta;", emu.Race},
		"no barrier after init":  {"cluster;\nbarrier.cluster.arrive;\nbarrier.cluster.wait;", "cluster;", emu.Illegal},
		"no wait before exit":    {"@lead cp.async.bulk.wait_group 0;", "", emu.MissingWait},
		"too many bytes":         {"[bar+229376], 49152;", "[bar+229376], 49168;", emu.Deadlock},
	} {
		t.Run(name, func(t *testing.T) {
			g := newHopperGemm(t, "nk", 2)
			err := load(t, replace(t, g.text, c.old, c.with)).Run(t.Context(), &g.mem, g.launch)
			require.ErrorIs(t, err, c.kind)
		})
	}
}

func TestMissingWaitIsWrongWithoutChecks(t *testing.T) {
	g := newHopperGemm(t, "nk", 4)
	g.launch.Checks = false
	require.NoError(t, load(t, replace(t, g.text, "wgmma.wait_group.sync.aligned 0;", "")).Run(t.Context(), &g.mem, g.launch))
	require.Greater(t, g.wrong(t), gemmM*gemmN/2)
}

func BenchmarkHopperGemm(b *testing.B) {
	g := newHopperGemm(b, "nk", 4)
	k := load(b, g.text)
	for b.Loop() {
		require.NoError(b, k.Run(b.Context(), &g.mem, g.launch))
	}
}
