package gemm

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// forcing is [inParallel] for products that name their configurations, which the device may lack.
func forcing(t *testing.T, products []exact, check func(*testing.T, *driver.Stream, exact)) {
	t.Helper()
	inParallel(t, products, func(t *testing.T, s *driver.Stream, e exact) {
		t.Helper()
		if e.fitting(s, []Config{e.config}) == nil {
			t.Skipf("the device cannot run %v", e.config)
		}
		e.config.Band = 2 // so that small matrices have several
		check(t, s, e)
	})
}

// hopperTile returns the first configuration with that tile and style.
func hopperTile(m, n int, style Style) Config {
	return hopperConfigs[slices.IndexFunc(hopperConfigs, func(c Config) bool { return c.TileM == m && c.TileN == n && c.Style == style })]
}

// TestEveryConfig forces each tile of the families that have no test of their own, with the
// transpositions and outputs in turn. The sizes end just inside a tile, and wrap the ring of stages.
func TestEveryConfig(t *testing.T) {
	var products []exact
	adding := cube(f16, 4096)
	adding.TransB, adding.reads, adding.loads = true, true, true
	for i, c := range slices.Concat(hopperConfigs, ampereConfigs, cooperativeConfigs, portableConfigs) {
		e := exact{config: c, a: shape{typ: f16, colMajor: i%2 == 1}, b: shape{typ: f16, colMajor: i/2%2 == 1 || c.TileN%64 != 0}, c: rows(f16), alpha: 1.5}
		switch i % 3 {
		case 1:
			if e.beta = -0.5; c.Family == Hopper && !(hopper{}).fits(adding, c) {
				e.beta = 0
			}
		case 2:
			e.c.odd, e.c.shifted = true, true
		}
		products = append(products, e)
	}
	forcing(t, products, func(t *testing.T, s *driver.Stream, e exact) {
		t.Helper()
		c := e.config
		if e.m, e.n, e.k = c.TileM+9, c.TileN+24, c.TileK*max(c.Stages, 2)+7; !gputest.Small(s) { // more tiles than any GPU runs at once
			e.m, e.n = 17*c.TileM+9, 8*c.TileN+24
		}
		e.check(t, s)
	})
}

// TestEdges has the last tile of a cluster end in the first block's share of the operand that they load together,
// in the second's, and before it starts. Each operand is stored both ways, and there is a user's epilogue, which loads all.
func TestEdges(t *testing.T) {
	var products []exact
	for i, c := range []Config{hopperTile(128, 128, 0), hopperTile(128, 128, Across|Turns)} {
		for j, past := range []int{8, 72, 136} {
			e := exact{config: c, a: shape{typ: f16, colMajor: (i+j)%2 == 1}, b: shape{typ: f16, colMajor: (i+j)%3 != 1}, c: rows(f16), m: past, n: 272 - past, k: 70}
			if j == 2 {
				e.count = 2
			}
			products = append(products, e)
		}
	}
	products = append(products, exact{config: hopperTile(128, 128, 0), a: rows(f16), b: columns(f16), c: rows(f16), m: 8, n: 8, k: 70, fused: user})
	forcing(t, products, asGiven)
}

// TestShallowProducts has one tile's result still leaving when the next is ready.
func TestShallowProducts(t *testing.T) {
	forcing(t, []exact{
		{config: hopperConfigs[0], a: rows(f16), b: rows(f16), c: rows(f16)},
		{config: hopperTile(128, 64, Turns), a: rows(f16), b: rows(f16), c: rows(f16)},
	}, func(t *testing.T, s *driver.Stream, e exact) {
		t.Helper()
		for _, e.k = range []int{1, 65, 192} {
			if e.m, e.n = s.Context().Device().Processors*e.config.TileM+1, 8; !gputest.Small(s) {
				e.n = 2*e.config.TileN + 8
			}
			e.check(t, s)
		}
	})
}

// TestHugeMatrices puts the last rows of A and of C past element 2³¹: by their stride, in a batch, and in a group.
func TestHugeMatrices(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	const m, n, stride, tail = 1<<18 + 64, 64, 1 << 13, 3
	gputest.Require(t, s, ptx.FeatureInt64)
	if limit := s.Context().Device().MaxBuffer; limit < 2*m*stride {
		t.Skipf("the device's buffers end at %d bytes", limit)
	}
	a, err := memory.Alloc[dtype.BFloat16](s, m*stride)
	require.NoError(t, err)
	defer a.Close()
	c, err := memory.Alloc[dtype.BFloat16](s, m*stride)
	require.NoError(t, err)
	defer c.Close()
	last, identity := gputest.Random[dtype.BFloat16](1, n), make([]dtype.BFloat16, n*n)
	require.NoError(t, a.Slice((m-1)*stride, (m-1)*stride+n).CopyFrom(s, last))
	for i := range n {
		identity[i*n+i] = dtype.NewBFloat16(1)
	}
	plain := Product{
		A: view.Matrix{Data: view.ArrayOf(a), Rows: m, Cols: n, Stride: stride}, B: view.Dense(view.ArrayOf(gputest.Input(t, s, identity)), n, n),
		C: view.Matrix{Data: view.ArrayOf(c), Rows: m, Cols: n, Stride: stride}, Alpha: 1,
	}
	batched, grouped := plain, plain
	batched.A.Rows, batched.C.Rows, batched.Batch = 64, 64, Batch{Count: m / 64, A: 64 * stride, C: 64 * stride}
	grouped.Batch.Count, grouped.Groups = 2, view.ArrayOf(gputest.Input(t, s, []int32{0, m - 5, m}))
	row := c.Slice((m-1)*stride-tail, (m-1)*stride+n)
	for _, p := range []Product{plain, batched, grouped} {
		seen := map[Family]bool{}
		for _, config := range p.Candidates(s.Context()) {
			if !seen[config.Family] {
				seen[config.Family] = true
				require.NoError(t, row.Clear(s))
				require.NoError(t, p.RunWith(s, config))
				gputest.Check(t, s, row, append(make([]float64, tail), gputest.Float64s(last)...), gputest.Tolerance{})
			}
		}
	}
}
