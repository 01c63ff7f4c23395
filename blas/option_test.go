package blas_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func identity[T dtype.Number](t *testing.T, s *driver.Stream, n int) blas.Matrix[T] {
	t.Helper()
	host := make([]T, n*n)
	for i := range n {
		host[i*n+i] = dtype.From[T](1)
	}
	return blas.NewMatrix(n, n, gputest.Input(t, s, host))
}

func TestActivations(t *testing.T) {
	t.Parallel()
	const n = 32
	s, xs := gputest.Stream(t), make([]bf16, n*n)
	for i := range xs {
		xs[i] = dtype.NewBFloat16(float64(i-n*n/2) / 64)
	}
	a, b := blas.NewMatrix(n, n, gputest.Input(t, s, xs)), identity[bf16](t, s, n)
	for f, reference := range map[blas.Activation]func(float64) float64{
		blas.GELU:     func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
		blas.GELUTanh: func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 },
		blas.SiLU:     func(x float64) float64 { return x / (1 + math.Exp(-x)) },
	} {
		want := gputest.Float64s(xs)
		for i, x := range want {
			want[i] = reference(x)
		}
		fine, coarse := gputest.Output[float32](t, s, n*n), gputest.Output[bf16](t, s, n*n)
		require.NoError(t, blas.MatMul(s, a, b, blas.NewMatrix(n, n, fine), blas.Activate(f)))
		gputest.Check(t, s, fine, want, gputest.Tolerance{Abs: 0x1p-20, Rel: 0x1p-20})
		require.NoError(t, blas.MatMul(s, a, b, blas.NewMatrix(n, n, coarse), blas.Activate(f)))
		added := 0x1p-11
		if f == blas.GELU {
			added = 0x1p-15
		}
		for i, got := range gputest.Read(t, s, coarse) {
			require.InDelta(t, want[i], got.Float64(), math.Abs(want[i])/256+math.Abs(xs[i].Float64())*added, "activation %d of %v", f, xs[i])
		}
	}
}

var placed = blas.NewEpilogue("placed", func(k *ptx.Builder) blas.Finish[float32] {
	perRow, unit := ptx.Param[ptx.In[float32]](k), ptx.Param[ptx.Val[float32]](k)
	return func(at blas.Place, x ptx.Val[float32]) ptx.Val[float32] {
		return ptx.FMA(unit, ptx.Convert[float32](at.Item.MulC(100).Add(at.Col)), x.Mul(perRow.At(at.Row)))
	}
})

// TestOptionsTogether has the heads of a batch interleave, and writes the transposes.
func TestOptionsTogether(t *testing.T) {
	t.Parallel()
	const heads, m, n, k = 2, 8, 24, 16
	s := gputest.Stream(t)
	a, _ := filled[f16](t, s, m, heads*k, 1)
	b, _ := filled[f16](t, s, k, n, 1)
	left, _ := a.Data()
	perRow, bias := gputest.Random[float32](1, m), gputest.Random[float32](2, heads*n)
	residual, _ := filled[bf16](t, s, m, n, -2)
	c := gputest.Output[float32](t, s, n*heads*m)
	require.NoError(t, blas.MatMulBatched(s,
		blas.NewBatch(heads, k, blas.NewStrided(m, k, heads*k, left)), blas.NewBatch(heads, 0, b), blas.NewBatch(heads, m, blas.NewStrided(n, m, heads*m, c)).T(),
		blas.Scales(gputest.Input(t, s, []float32{0.5}), gputest.Input(t, s, []float32{0.25})), blas.Bias(gputest.Input(t, s, bias)),
		blas.Residual(residual), blas.Activate(blas.ReLU), placed.With(gputest.Input(t, s, perRow), 3)))
	want := make([]float64, c.Len())
	for i := range want {
		col, item, row := i/(heads*m), i/m%heads, i%m
		want[i] = max(float64(bias[item*n+col]), 0)*float64(perRow[row]) + 3*float64(100*item+col)
	}
	gputest.Check(t, s, c, want, gputest.Tolerance{Abs: 0x1p-21, Rel: 0x1p-22})
}

// TestExperts gives each group its own scales and bias, and leaves the last row to none.
func TestExperts(t *testing.T) {
	t.Parallel()
	const m, n, k = 4, 2, 3
	s := gputest.Stream(t)
	a, _ := filled[float32](t, s, m, k, 1)
	c, result := filled[float32](t, s, m, n, 7)
	input := func(x ...float32) memory.Buffer[float32] { return gputest.Input(t, s, x) }
	experts := blas.NewBatch(2, k*n, blas.NewMatrix(k, n, input(1, 2, 1, 2, 1, 2, 3, 4, 3, 4, 3, 4)))
	require.NoError(t, blas.MatMulGrouped(s, a, experts, c, gputest.Input(t, s, []int32{0, 1, 3}),
		blas.Scales(input(1, 1, 2, 9), input(1, -1, 10, -10)), blas.Bias(input(0.5, 0, 0, 0.25))))
	gputest.Check(t, s, result, []float64{3.5, -6, 90, -119.75, 180, -239.75, 7, 7}, exactly)
}

func TestResidualMayBeTheResult(t *testing.T) {
	t.Parallel()
	s := gputest.Stream(t)
	a, _ := filled[bf16](t, s, 72, 72, 1)
	c, result := filled[bf16](t, s, 72, 72, 3)
	require.NoError(t, blas.MatMul(s, a, a, c, blas.Residual(c)))
	gputest.Check(t, s, result, all(result.Len(), 75), exactly)
}

// TestTF32RoundsToNearestEven has values on both sides of each tie.
func TestTF32RoundsToNearestEven(t *testing.T) {
	t.Parallel()
	const n = 64
	for _, s := range []*driver.Stream{gputest.Stream(t), gputest.Capped(t, "sm_80")} {
		gputest.Require(t, s, ptx.FeatureMMA|ptx.FeatureAsyncCopy)
		xs, want := make([]float32, n*n), make([]float64, n*n)
		for i := range xs {
			xs[i] = float32(1-i%2*2) * (1024 + float32(i/2)/8)
			want[i] = math.RoundToEven(float64(xs[i]))
		}
		c := gputest.Output[float32](t, s, n*n)
		require.NoError(t, blas.MatMul(s, blas.NewMatrix(n, n, gputest.Input(t, s, xs)), identity[float32](t, s, n).T(), blas.NewMatrix(n, n, c), blas.TF32()))
		gputest.Check(t, s, c, want, exactly)
	}
}

// TestFloat8Sums adds many small terms to a large one, which a tensor core alone would drop.
func TestFloat8Sums(t *testing.T) {
	t.Parallel()
	const n, k, step = 16, 1024, 128
	s, host := gputest.Stream(t), make([]dtype.E4M3, n*k)
	for i := range host {
		host[i] = dtype.NewE4M3(0.5)
		if i%k == 0 {
			host[i] = dtype.NewE4M3(256)
		}
	}
	a, one := blas.NewMatrix(n, k, gputest.Input(t, s, host)), gputest.Input(t, s, []float32{1})
	c, want := gputest.Output[float32](t, s, n*n), all(n*n, 256*256+(k-1)*0.25)
	require.NoError(t, blas.MatMul(s, a, a.T(), blas.NewMatrix(n, n, c), blas.Scales(one, one)))
	gputest.Check(t, s, c, want, gputest.Tolerance{Abs: step * 0.25}) // only the large term's own step loses any
	require.NoError(t, blas.MatMul(s, a, a.T(), blas.NewMatrix(n, n, c)))
	gputest.Check(t, s, c, want, exactly)
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	s := gputest.Stream(t)
	a, data := filled[float32](t, s, 4, 4, 1)
	c, result := filled[float32](t, s, 4, 4, 7)
	bytes, whole := identity[int8](t, s, 4), identity[int32](t, s, 4)
	offsets := gputest.Input(t, s, []int32{0, 2, 4})
	wide := blas.NewEpilogue("wide", func(*ptx.Builder) blas.Finish[float64] { return nil })
	nothing := blas.NewEpilogue("nothing", func(*ptx.Builder) blas.Finish[float32] { return nil })
	pair, halves := blas.NewBatch(2, 0, a), blas.NewBatch(2, 8, blas.NewMatrix(2, 4, result))
	complexes, err := memory.Reinterpret[complex64](result)
	require.NoError(t, err)
	z := blas.NewMatrix(2, 2, complexes)
	for text, err := range map[string]error{
		"the bias has 3 elements":             blas.MatMul(s, a, a, c, blas.Bias(data.Slice(0, 3))),
		"the bias has 1 elements":             blas.MatMul(s, a, a, c, blas.Bias(data.Slice(0, 1))),
		"shares elements with the bias":       blas.MatMul(s, a, a, c, blas.Bias(result.Slice(0, 4))),
		"the scale of b has 0 elements":       blas.MatMul(s, a, a, c, blas.Scales(data.Slice(0, 4), memory.Buffer[float32]{})),
		"the residual is 3×4":                 blas.MatMul(s, a, a, c, blas.Residual(a.Slice(0, 3, 0, 4))),
		"is not c itself":                     blas.MatMul(s, a, a, c, blas.Residual(c.T())),
		"no activation 9":                     blas.MatMul(s, a, a, c, blas.Activate(9)),
		"is for another type":                 blas.MatMul(s, a, a, c, wide.With()),
		"returned no function":                blas.MatMul(s, a, a, c, nothing.With()),
		"make it with NewEpilogue":            blas.MatMul(s, a, a, c, new(blas.Epilogue).With()),
		"the epilogue has no function":        blas.MatMul(s, a, a, c, blas.NewEpilogue[float32]("nil", nil).With()),
		"the epilogue's argument 1":           blas.MatMul(s, a, a, c, placed.With(result.Slice(12, 16), 3)),
		"placed":                              blas.MatMul(s, a, a, c, placed.With(data)),
		"takes only a product of int8":        blas.MatMul(s, a, a, whole),
		"must be whole numbers":               blas.MatMul(s, bytes, bytes, whole, blas.Alpha(0.5)),
		"an int32 c is exact":                 blas.MatMul(s, bytes, bytes, whole, blas.Bias(data.Slice(0, 4))),
		"have 2, 2 and 1 matrices":            blas.GemmBatched(s, 1, pair, pair, 0, blas.NewBatch(1, 0, c)),
		"and 1 matrices; give them as many":   blas.GemmBatched(s, 1, blas.NewBatch(math.MaxInt, 0, c.Slice(0, 2, 0, 2)), blas.NewBatch(1, 0, a.Slice(0, 2, 0, 2)), 0, blas.NewBatch(1, 0, c.Slice(0, 2, 2, 4))),
		"the matrices of c share elements":    blas.GemmBatched(s, 1, pair, pair, 0, blas.NewBatch(2, 0, c)),
		"so it needs 17":                      blas.GemmBatched(s, 1, pair, pair, 0, blas.NewBatch(2, 1, c)),
		"neither can be negative":             blas.GemmBatched(s, 1, blas.NewBatch(2, -1, a), pair, 0, pair),
		"c shares elements with a or b":       blas.GemmBatched(s, 1, blas.NewBatch(2, 0, halves.At(1)), pair, 0, halves),
		"give one more offset":                blas.MatMulGrouped(s, a, pair, c, offsets.Slice(0, 2)),
		"groups are of rows":                  blas.MatMulGrouped(s, a.T(), pair, c, offsets),
		"conjugated view, which cannot be wr": blas.Gemm(s, 1, z, z, 0, z.H()),
	} {
		require.ErrorIs(t, err, driver.ErrInvalid, text)
		assert.ErrorContains(t, err, text)
	}
	none := blas.NewBatch(0, 16, a)
	require.NoError(t, blas.GemmBatched(s, 1, none, none, 0, blas.NewBatch(0, 16, c)))
	// An empty batch overlaps nothing, and its matrix need not fit.
	short := blas.NewMatrix(4, 4, result.Slice(0, 4))
	require.NoError(t, blas.MatMulBatched(s, blas.NewBatch(0, 8, c), none, blas.NewBatch(0, 16, short), blas.Bias(result.Slice(0, 4))))
	require.NoError(t, blas.MatMulGrouped(s, a, blas.NewBatch(0, 16, short), c, offsets.Slice(0, 1)))
	require.NoError(t, blas.MatMulGrouped(s, a, none, c, offsets.Slice(0, 1)))
	require.NoError(t, blas.MatMul(s, blas.Matrix[f16]{}, blas.Matrix[f16]{}, blas.Matrix[f16]{}))
	gputest.Check(t, s, result, all(16, 7), exactly)
}
