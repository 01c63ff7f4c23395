package nd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/random"
	"github.com/oxicuda-go/oxicuda/ptx"
	gpurand "github.com/oxicuda-go/oxicuda/rand"
)

// slowToCompile reports whether each kernel costs so much that a test takes a sample.
func slowToCompile(s *driver.Stream) bool {
	return !s.Context().Device().Features.Has(ptx.FeatureInlinePTX)
}

func arrayOf(t *testing.T, s *driver.Stream, of nd.Type, values ...float64) nd.Array {
	return ndtest.InOut(t, s, ndtest.Host(of, values, len(values)))
}

func broadcastTo(t *testing.T, s *driver.Stream, a nd.Array, shape []int) []float64 {
	wide, err := a.Expand(shape...)
	require.NoError(t, err)
	return ndtest.Read(t, s, wide)
}

func TestEachLayouts(t *testing.T) {
	type layout struct {
		shape []int
		view  func(nd.Array) nd.Array
	}
	plain := func(shape ...int) layout { return layout{shape, func(a nd.Array) nd.Array { return a }} }
	turned := func(i, j int, shape ...int) layout {
		return layout{shape, func(a nd.Array) nd.Array { return a.Swap(i, j) }}
	}
	cut := func(from, to, step int, shape ...int) layout {
		return layout{shape, func(a nd.Array) nd.Array { return a.Slice(len(shape)-1, from, to, step) }}
	}
	for name, c := range map[string]struct {
		of        nd.Type
		out, x, y layout
		always    bool
	}{
		"one number":      {nd.Float32, plain(), plain(), plain(), true},
		"few":             {nd.Float32, plain(1 << 15), plain(1 << 15), plain(1), true},
		"many and ragged": {nd.Float32, plain(1<<15 + 3), plain(1<<15 + 3), plain(1), true},
		"odd output":      {nd.Float16, cut(1, 33001, 1, 33002), plain(33000), plain(33000), false},
		"odd input":       {nd.Float16, plain(33000), cut(1, 33001, 1, 33002), cut(0, 66000, 2, 66000), true},
		"bytes":           {nd.Int8, plain(33, 1024), plain(33, 1024), plain(1024), false},
		"channels":        {nd.BFloat16, plain(3, 50, 8, 32), plain(3, 50, 8, 32), plain(50, 1, 1), false},
		"padded rows":     {nd.Float32, cut(0, 101, 1, 330, 104), plain(330, 101), plain(330, 1), false},
		"strided output":  {nd.Float32, cut(1, 66000, 2, 66000), plain(33000), plain(), false},
		"transpose":       {nd.Float32, plain(170, 201), turned(0, 1, 201, 170), plain(201), true},
		"two transposes":  {nd.Float16, turned(0, 2, 70, 5, 97), plain(97, 5, 70), plain(97, 1, 70), false},
		"wide transpose":  {nd.Float64, plain(2, 13, 1300), turned(1, 2, 2, 1300, 13), plain(1), false},
		"thin transpose":  {nd.Float32, plain(3, 11000), turned(0, 1, 11000, 3), plain(3, 1), false},
		"many matrices":   {nd.Int32, plain(70000, 2), plain(70000, 1), plain(2), false},
		"five dimensions": {nd.Float32, plain(2, 3, 5, 7, 3), turned(1, 3, 2, 7, 5, 3, 3), plain(3, 1, 7, 1), false},
		"empty":           {nd.Float32, plain(4, 0), plain(4, 1), plain(0), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := gputest.Stream(t)
			if slowToCompile(s) && !c.always {
				t.Skip("not in the sample for devices that compile slowly")
			}
			small := func(seed uint64, l layout) nd.Array { // whole numbers, so that every type is exact
				return l.view(ndtest.Input(t, s, ndtest.Host(c.of, ndtest.Random(seed, nd.Int8, l.shape...).Floats(), l.shape...)))
			}
			whole := ndtest.Output(t, s, c.of, c.out.shape...)
			out, x, y := c.out.view(whole), small(1, c.x), small(2, c.y)
			before := ndtest.Read(t, s, whole)
			e := each.X.Mul(each.Scalar(0)).Sub(each.Y).Add(each.Position.Rem(each.Const(7)))
			require.NoError(t, each.RunWith(s, out, e, []float64{3}, x, y))

			want, ys := broadcastTo(t, s, x, out.Shape), broadcastTo(t, s, y, out.Shape)
			for i := range want {
				want[i] = 3*want[i] - ys[i] + float64(i%7)
			}
			ndtest.Check(t, s, out, want, gputest.Tolerance{})
			untouched := slices.DeleteFunc(ndtest.Read(t, s, whole), func(x float64) bool { return x != before[0] })
			assert.Len(t, untouched, whole.Len()-out.Len())
		})
	}
}

type formula struct {
	name string
	expr each.Expr
	want func(x, y float64) float64
}

// checkFormulas runs as many in each kernel as every device can bind.
func checkFormulas(t *testing.T, of, result nd.Type, xs, ys []float64, tol gputest.Tolerance, formulas []formula) {
	s := gputest.Stream(t)
	x, y := arrayOf(t, s, of, xs...), arrayOf(t, s, of, ys...)
	xs, ys = ndtest.Read(t, s, x), ndtest.Read(t, s, y)
	for group := range slices.Chunk(formulas, each.MaxOutputs) {
		all := ndtest.Output(t, s, result, len(group), len(xs))
		if slowToCompile(s) {
			group = group[:min(len(group), 4)]
		}
		var out []nd.Array
		var exprs []each.Expr
		for i, f := range group {
			out, exprs = append(out, all.Pick(0, i)), append(exprs, f.expr)
		}
		require.NoError(t, each.RunAll(s, out, exprs, nil, x, y))
		for i, f := range group {
			want := make([]float64, len(xs))
			for n := range want {
				want[n] = f.want(xs[n], ys[n])
			}
			assert.NoError(t, gputest.Compare(ndtest.Read(t, s, out[i]), want, tol), "%s of %v", f.name, of)
		}
	}
}

func truth(b bool) float64 { return map[bool]float64{true: 1}[b] }

func TestEachMaths(t *testing.T) {
	x, y := each.X, each.Y
	one := func(name string, e each.Expr, f func(float64) float64) formula {
		return formula{name, e, func(x, _ float64) float64 { return f(x) }}
	}
	formulas := []formula{
		{"pow", x.Pow(y), math.Pow}, {"atan2", x.Atan2(y), math.Atan2}, {"hypot", x.Hypot(y), math.Hypot}, {"copysign", x.Copysign(y), math.Copysign},
		{"rem", x.Rem(y), math.Mod}, {"min", x.Min(y), math.Min}, {"max", x.Max(y), math.Max},
		{"mod", x.Mod(y), func(x, y float64) float64 { return x - y*math.Floor(x/y) }},
		{"floor div", x.FloorDiv(y), func(x, y float64) float64 { return math.Floor(x / y) }},
		{"sign", y.Sign().Add(y.Recip()).Add(y.PowC(3)), func(_, y float64) float64 { return y/math.Abs(y) + 1/y + y*y*y }},
		{"round", y.Round().Add(y.RoundToEven().MulC(10)), func(_, y float64) float64 { return math.Round(y) + 10*math.RoundToEven(y) }},
		{"floor", y.Floor().Add(y.Ceil().MulC(10)).Add(y.Trunc().MulC(100)), func(_, y float64) float64 { return math.Floor(y) + 10*math.Ceil(y) + 100*math.Trunc(y) }},
		one("sqrt", x.Sqrt(), math.Sqrt), one("rsqrt", x.Rsqrt().Recip(), math.Sqrt), one("cbrt", x.Cbrt(), math.Cbrt),
		one("exp", x.Exp(), math.Exp), one("exp2", x.Exp2(), math.Exp2), one("expm1", x.Expm1(), math.Expm1),
		one("log", x.Log(), math.Log), one("log2", x.Log2(), math.Log2), one("log10", x.Log10(), math.Log10), one("log1p", x.Log1p(), math.Log1p),
		one("sin", x.Sin(), math.Sin), one("cos", x.Cos(), math.Cos), one("tan", x.Tan(), math.Tan),
		one("asin", x.Asin(), math.Asin), one("acos", x.Acos(), math.Acos), one("atan", x.Atan(), math.Atan),
		one("sinh", x.Sinh(), math.Sinh), one("cosh", x.Cosh(), math.Cosh), one("tanh", x.Tanh(), math.Tanh),
		one("asinh", x.Asinh(), math.Asinh), one("atanh", x.Atanh(), math.Atanh),
		one("acosh", x.AddC(1).Acosh(), func(x float64) float64 { return math.Acosh(x + 1) }),
		one("erf", x.Erf(), math.Erf), one("erfc", x.Erfc(), math.Erfc), one("erfinv", x.Erfinv(), math.Erfinv),
		one("lgamma", x.Lgamma(), func(x float64) float64 { return math.Log(math.Gamma(x)) }),
	}
	xs, ys := []float64{0.125, 0.3, 0.75, 0.9}, []float64{-2.5, 0.25, -0.5, 1.5}
	if slowToCompile(gputest.Stream(t)) {
		formulas = formulas[4:20]
	}
	checkFormulas(t, nd.Float32, nd.Float32, xs, ys, gputest.Tolerance{Rel: 2e-6}, formulas)
	t.Run("float64", func(t *testing.T) {
		checkFormulas(t, nd.Float64, nd.Float64, xs, ys, gputest.Tolerance{Rel: 1e-14}, formulas[8:16])
	})
	t.Run("not finite", func(t *testing.T) {
		gputest.Require(t, gputest.Stream(t), ptx.FeatureNonFinite)
		nan, inf := math.NaN(), math.Inf(1)
		checkFormulas(t, nd.Float16, nd.Float32, []float64{nan, 1, -inf, 2}, []float64{1, nan, 0, inf}, gputest.Tolerance{}, []formula{
			{"min", x.Min(y), math.Min}, {"max", x.Max(y), math.Max},
			one("relu", activate.Forward(x, dnn.ReLU), func(x float64) float64 { return max(x, 0) }),
			one("finite", x.IsFinite(), func(x float64) float64 { return truth(x-x == 0) }),
		})
	})
}

func TestEachIntegers(t *testing.T) {
	x, y := each.X, each.Y
	for _, of := range []nd.Type{nd.Int8, nd.Uint16, nd.Int64} {
		t.Run(of.String(), func(t *testing.T) {
			whole := func(name string, e each.Expr, f func(x, y int64) int64) formula {
				return formula{name, e, func(x, y float64) float64 {
					h := nd.NewHost(of)
					h.SetInt(0, f(int64(x), int64(y)))
					return h.Float(0)
				}}
			}
			checkFormulas(t, of, nd.Float32, []float64{100, -7, 7, -1, 0, -128}, []float64{3, 2, -2, -3, 5, 1}, gputest.Tolerance{}, []formula{
				whole("wraps", x.Mul(y).Add(x).Neg(), func(x, y int64) int64 { return -(x*y + x) }),
				whole("div", x.Div(y), func(x, y int64) int64 { return x / y }),
				whole("mod", x.Mod(y), func(x, y int64) int64 { return (x%y + y) % y }),
				whole("pow", x.Pow(y.Rem(each.Const(4))), func(x, y int64) int64 { return int64(math.Pow(float64(x), float64(y%4))) }),
				whole("floor div", x.FloorDiv(y), func(x, y int64) int64 { return int64(math.Floor(float64(x) / float64(y))) }),
				whole("bits", x.And(y).Or(x.Not().Xor(y)), func(x, y int64) int64 { return x&y | (^x ^ y) }),
				whole("shifts", x.Shl(y).Xor(x.Shr(y)), func(x, y int64) int64 { return x<<uint64(y) ^ x>>uint64(y) }),
				whole("abs", x.Abs().Max(y).MinC(120).Floor(), func(x, y int64) int64 {
					if of == nd.Int8 && x == -128 {
						return y
					}
					return min(max(x, -x, y), 120)
				}),
				{"a fraction", x.MulC(0.5), func(x, _ float64) float64 { return x / 2 }},
				{"a large constant", x.LtC(1 << 20), func(_, _ float64) float64 { return 1 }},
				{"mixed signs", x.Cast(nd.Int8).Lt(y.Cast(nd.Uint8)), func(x, y float64) float64 { return truth(int(int8(int(x))) < int(uint8(int(y)))) }},
				{"bools", x.Gt(y).Add(x.Ne(y)).Add(each.Where(x, x.Ge(y).Not(), y.EqC(5))), func(x, y float64) float64 {
					return truth(x > y) + truth(x != y) + truth(x != 0 && x < y || x == 0 && y == 5)
				}},
			})
		})
	}
}

func TestEachActivations(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	softplus := func(x float64) float64 { return math.Log1p(math.Exp(x)) }
	var formulas []formula
	for _, c := range []struct {
		f    dnn.Activation
		want func(float64) float64
	}{
		{dnn.GELU, func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }},
		{dnn.GELUTanh, func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 }},
		{dnn.SiLU, func(x float64) float64 { return x * sigmoid(x) }},
		{dnn.Sigmoid, sigmoid}, {dnn.Tanh, math.Tanh}, {dnn.Softplus, softplus},
		{dnn.Mish, func(x float64) float64 { return x * math.Tanh(softplus(x)) }},
		{dnn.ReLU, func(x float64) float64 { return max(x, 0) }},
		{dnn.ReLU6, func(x float64) float64 { return min(max(x, 0), 6) }},
		{dnn.HardSwish, func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 }},
		{dnn.LeakyReLU(-0.25), func(x float64) float64 { return max(x, 0) - min(x, 0)/4 }},
		{dnn.ELU(1.5), func(x float64) float64 { return max(x, 0) + 1.5*math.Expm1(min(x, 0)) }},
		{dnn.HardSigmoid(0.25), func(x float64) float64 { return min(max(x/4+0.5, 0), 1) }},
	} {
		formulas = append(formulas,
			formula{fmt.Sprint("activation ", c.f), activate.Forward(each.X, c.f), func(x, _ float64) float64 { return c.want(x) }},
			formula{fmt.Sprint("gradient ", c.f), activate.Backward(each.X, each.Y, c.f), func(x, dy float64) float64 {
				return dy * (c.want(x+1e-5) - c.want(x-1e-5)) / 2e-5
			}})
	}
	xs, dys := []float64{-100, -4, -1.25, -0.1, 0.3, 2.5, 7, 100}, []float64{1, 2, -3, 1, 2, -3, 1, 2}
	checkFormulas(t, nd.Float32, nd.Float32, xs, dys, gputest.Tolerance{Abs: 1e-7, Rel: 3e-6}, formulas)
	checkFormulas(t, nd.Float16, nd.Float16, xs, dys, gputest.Tolerance{Abs: 1e-6, Rel: 6e-4}, formulas[:8])
}

func TestEachCastsAndFills(t *testing.T) {
	s := gputest.Stream(t)
	upload := func(h nd.Host) nd.Array { // on any device
		a, err := nd.Over(gputest.InOut(t, s, h.Data), h.Type, h.Shape...)
		require.NoError(t, err)
		return a
	}
	pairs := [][2]nd.Type{{nd.Int64, nd.Int32}, {nd.Int8, nd.Int64}, {nd.Int64, nd.Bool}, {nd.Float64, nd.Float64}, {nd.Float32, nd.BFloat16}}
	for of := nd.Bool; of.Valid() && !slowToCompile(s); of++ {
		pairs = append(pairs, [2]nd.Type{of, (of+3)%nd.E5M2 + 1})
	}
	for _, pair := range pairs {
		values := []float64{0, 1, 2.75, 19, 100, -3}
		if pair[0].IsUnsigned() || pair[1].IsUnsigned() {
			values = values[:5]
		}
		src, dst := ndtest.Host(pair[0], values, len(values)), upload(ndtest.Random(1, pair[1], 2, len(values)))
		require.NoError(t, each.Copy(s, dst.Pick(0, 0), upload(src)), pair)
		require.NoError(t, each.Fill(s, dst.Pick(0, 1), 5), pair)
		want := append(src.Floats(), slices.Repeat([]float64{5}, len(values))...)
		assert.Equal(t, ndtest.Host(pair[1], want, dst.Shape...).Floats(), ndtest.Read(t, s, dst), pair)
	}

	long := upload(nd.NewHost(nd.Int64, 3))
	require.NoError(t, each.FillInt(s, long, math.MinInt64+1))
	h, err := nd.Download(s, long)
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]int64{math.MinInt64 + 1}, 3), nd.Values[int64](h))

	payloads := upload(nd.HostOf([]uint16{0x7C01, 0xFE55, 0x8000, 1}, 2, 2)).As(nd.Float16)
	same, release, err := each.Pack(s, payloads)
	require.NoError(t, err)
	release()
	packed, release, err := each.Pack(s, same.Swap(0, 1))
	require.NoError(t, err)
	assert.Equal(t, []float64{0x7C01, 0x8000, 0xFE55, 1}, ndtest.Read(t, s, packed.As(nd.Uint16)))
	release()
	assert.ErrorIs(t, packed.Data.Check(s), driver.ErrClosed)
}

func TestEachScalarsAndIndices(t *testing.T) {
	s := gputest.Stream(t)
	out := ndtest.Output(t, s, nd.Float32, 3, 2).Swap(0, 1)
	e := each.Index(0).MulC(10).Add(each.Index(-1)).Float().Mul(each.Scalar(1).Div(each.Scalar(0)))
	require.NoError(t, each.RunWith(s, out, e, []float64{4, 2}))
	ndtest.Check(t, s, out, []float64{0, 0.5, 1, 5, 5.5, 6}, gputest.Tolerance{})

	long := arrayOf(t, s, nd.Int64, 1)
	require.NoError(t, each.RunWith(s, long, each.X.Add(each.Scalar(0)).Add(each.ConstInt(1<<60+1)), []float64{-1 << 40}, long))
	h, err := nd.Download(s, long)
	require.NoError(t, err)
	assert.Equal(t, int64(1<<60-1<<40+2), h.Int(0))
}

func TestEachOverlap(t *testing.T) {
	s := gputest.Stream(t)
	a := arrayOf(t, s, nd.Float32, 1, 2, 3, 4)
	require.NoError(t, each.Run(s, a.Slice(0, 1, 4, 1), each.X.Add(each.Y), a.Slice(0, 0, 3, 1), a.Pick(0, 1)))
	ndtest.Check(t, s, a, []float64{1, 3, 4, 5}, gputest.Tolerance{})
	even, odd := a.Slice(0, 0, 4, 2), a.Slice(0, 1, 4, 2)
	require.NoError(t, each.RunAll(s, []nd.Array{even, {}, odd}, []each.Expr{each.Y, each.Z, each.X}, nil, even, odd))
	ndtest.Check(t, s, a, []float64{3, 1, 5, 4}, gputest.Tolerance{})

	whole, r, apart := counting(t, s, 4, 3, 6), rand.New(rand.NewPCG(3, 4)), 0
	part := func() nd.Array {
		dim := r.IntN(3)
		from := r.IntN(whole.Shape[dim])
		return whole.Slice(dim, from, from+1+r.IntN(whole.Shape[dim]-from), 1+r.IntN(2)).Swap(r.IntN(3), r.IntN(3))
	}
	for range 300 {
		if a, b := part(), part(); !a.Overlaps(b) {
			apart++
			for _, x := range ndtest.Read(t, s, a) {
				require.NotContains(t, ndtest.Read(t, s, b), x)
			}
		}
	}
	assert.Greater(t, apart, 20)
}

func TestEachList(t *testing.T) {
	s := gputest.Stream(t)
	sizes := []int{1<<18 + 1, 0, 1, 1, 256}
	for n := 2; n < 900 && !slowToCompile(s); n += 25 {
		sizes = append(sizes, n)
	}
	scale := arrayOf(t, s, nd.Float32, 2).Pick(0, 0)
	var items []each.Item
	var wants [][2][]float64
	for i, n := range sizes {
		hp, hg := ndtest.Random(uint64(i), nd.Float32, n), ndtest.Random(uint64(100+i), nd.Float32, n)
		p, g, want := ndtest.InOut(t, s, hp), ndtest.InOut(t, s, hg), hp.Floats()
		for j := range want {
			want[j] -= 0.25 * hg.Float(j) / 2
		}
		items, wants = append(items, each.Item{Out: []nd.Array{g, p}, In: []nd.Array{p, g, scale}}), append(wants, [2][]float64{make([]float64, n), want})
	}
	exprs := []each.Expr{each.Const(0), each.X.Sub(each.Y.Div(each.Z).Mul(each.Scalar(0)))}
	assert.ErrorIs(t, each.RunList(s, append(slices.Clip(items), each.Item{}), exprs, []float64{0.25}), driver.ErrInvalid)
	require.NoError(t, each.RunList(s, items, exprs, []float64{0.25}))
	for i, item := range items {
		ndtest.Check(t, s, item.Out[0], wants[i][0], gputest.Tolerance{})
		ndtest.Check(t, s, item.Out[1], wants[i][1], gputest.Tolerance{Abs: 2e-7})
	}
}

func TestEachRandom(t *testing.T) {
	const n = 4096
	s := gputest.Stream(t)
	for name, c := range map[string]struct {
		of                          nd.Type
		fill                        func(gpurand.Generator, nd.Array) error
		least, most, mean, variance float64
	}{
		"uniform":     {nd.BFloat16, func(g gpurand.Generator, a nd.Array) error { return random.Uniform(s, g, a, -1, 1) }, -1, 0.9999, 0, 1.0 / 3},
		"normal":      {nd.Float32, func(g gpurand.Generator, a nd.Array) error { return random.Normal(s, g, a, 3, 2) }, -10, 16, 3, 4},
		"bernoulli":   {nd.Bool, func(g gpurand.Generator, a nd.Array) error { return random.Bernoulli(s, g, a, 0.25) }, 0, 1, 0.25, 0.1875},
		"integers":    {nd.Int32, func(g gpurand.Generator, a nd.Array) error { return random.Integers(s, g, a, -2, 2) }, -2, 2, 0, 2},
		"permutation": {nd.Int32, func(g gpurand.Generator, a nd.Array) error { return random.Permutation(s, g, a) }, 0, n - 1, n / 2, n * n / 12},
	} {
		if slowToCompile(s) && name != "uniform" {
			continue
		}
		packed, turned := ndtest.Output(t, s, c.of, 64, 64), ndtest.Output(t, s, c.of, 64, 64).Swap(0, 1)
		require.NoError(t, c.fill(gpurand.NewPhilox(1), packed), name)
		require.NoError(t, c.fill(gpurand.NewPhilox(1), turned), name)
		values, mean, variance := ndtest.Read(t, s, packed), 0.0, 0.0
		for _, x := range values {
			mean, variance = mean+x/n, variance+(x-c.mean)*(x-c.mean)/n
		}
		assert.Equal(t, values, ndtest.Read(t, s, turned), name)
		assert.True(t, c.least <= slices.Min(values) && slices.Max(values) <= c.most, name)
		assert.InDelta(t, c.mean, mean, 4*math.Sqrt(c.variance/n), name)
		assert.InEpsilon(t, c.variance, variance, 0.1, name)
	}
}

func TestEachRefusals(t *testing.T) {
	s := gputest.Stream(t)
	out := ndtest.Input(t, s, ndtest.Random(1, nd.Int32, 2, 3)) // it must stay as it is
	x := ndtest.Input(t, s, ndtest.Random(2, nd.Float32, 3))
	repeats, err := out.Expand(2, 2, 3)
	require.NoError(t, err)
	two := []each.Expr{each.X, each.X}
	for name, err := range map[string]error{
		"shape":          each.Run(s, out, each.X, x.Slice(0, 0, 2, 1)),
		"rank":           each.Run(s, x, each.X, out),
		"repeats":        each.Run(s, repeats, each.X, x),
		"absent input":   each.Run(s, out, each.Y, x),
		"no expression":  each.Run(s, out, each.X.Add(each.Expr{}), x),
		"no activation":  each.Run(s, out, activate.Forward(each.X, 99), x),
		"no type":        each.Run(s, out, each.X.Cast(99), x),
		"no dimension":   each.Run(s, out, each.Index(2)),
		"no scalar":      each.Run(s, out, each.Scalar(0)),
		"a fraction":     each.RunWith(s, out, each.X.Add(each.Scalar(0)), []float64{0.5}, out),
		"bits of floats": each.Run(s, out, each.X.Not(), x),
		"one output":     each.RunAll(s, []nd.Array{out, out}, two, nil, x),
		"two shapes":     each.RunAll(s, []nd.Array{out, x}, two, nil, x),
		"absent fill":    each.Fill(s, nd.Array{}, 1),
		"bounds":         random.Uniform(s, gpurand.NewPhilox(1), x, 1, 0),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, name)
	}
	assert.ErrorIs(t, each.Run(s, out, each.X, make([]nd.Array, each.MaxInputs+1)...), driver.ErrLimit)
	if !s.Context().Device().Features.Has(ptx.FeatureFloat64) {
		assert.ErrorIs(t, each.Run(s, out, each.X.Cast(nd.Float64), x), driver.ErrUnsupported)
	}
}

func TestEachBeyond32Bits(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	gputest.Require(t, s, ptx.FeatureInt64)
	a, err := nd.New(s, nd.Uint8, 3, 1<<30+5)
	require.NoError(t, err)
	defer a.Close()
	require.NoError(t, each.Fill(s, a, 7))
	require.NoError(t, each.Run(s, a, each.X.Add(each.Index(0)).Add(each.Index(1)), a))
	for row := range 3 {
		first := float64(7 + row)
		ndtest.Check(t, s, a.Pick(0, row).Slice(0, 1<<30+2, 1<<30+5, 1), []float64{first + 2, first + 3, first + 4}, gputest.Tolerance{})
	}
}

func BenchmarkEach(b *testing.B) {
	s, n := gputest.Stream(b), 8192
	if gputest.Small(s) {
		n = 256
	}
	array := func(of nd.Type, shape ...int) nd.Array {
		a, err := nd.Zeros(s, of, shape...)
		require.NoError(b, err)
		b.Cleanup(a.Close)
		return a
	}
	half, other, single := array(nd.BFloat16, n, n), array(nd.BFloat16, n, n), array(nd.Float32, n, n)
	for _, c := range []struct {
		name      string
		out, x, y nd.Array
		e         each.Expr
	}{
		{"launch", array(nd.Float32, 1), array(nd.Float32, 1), array(nd.Float32, 1), each.X.Add(each.Y)},
		{"cast", single, half, nd.Array{}, each.X},
		{"bias and GELU", other, half, array(nd.BFloat16, n), activate.Forward(each.X.Add(each.Y), dnn.GELU)},
		{"transpose", other, half.Swap(0, 1), nd.Array{}, each.X},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(c.out.Data.Len() + c.x.Data.Len()))
			b.ReportAllocs()
			for i := range b.N + 1 {
				if err := each.Run(s, c.out, c.e, c.x, c.y); err != nil {
					b.Fatal(err)
				} else if i == 0 {
					b.ResetTimer() // the first compiles
				}
			}
			require.NoError(b, s.Wait(b.Context()))
		})
	}
}
