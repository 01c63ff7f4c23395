package kerneltest_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// mathBody applies f to each pair of elements.
func mathBody[X, Y, Z dtype.Number](f func(ptx.Val[X], ptx.Val[Y]) ptx.Val[Z]) any {
	return func(k *ptx.Builder, x ptx.In[X], y ptx.In[Y], z ptx.Out[Z]) {
		for i := range k.GridStride(z.Len()) {
			z.Set(i, f(x.At(i), y.At(i)))
		}
	}
}

func mathKernel[X, Y, Z dtype.Number](f func(ptx.Val[X], ptx.Val[Y]) ptx.Val[Z]) *ptx.Kernel {
	return ptx.Define("math", mathBody(f))
}

func mathRun[X, Y, Z dtype.Number](d device, f func(ptx.Val[X], ptx.Val[Y]) ptx.Val[Z], xs []X, ys []Y) []Z {
	d.Helper()
	z := output[Z](d, len(xs))
	d.launch(mathBody(f), launch.For(len(xs)), input(d, xs), input(d, ys), z)
	return download(d, z)
}

// mathSame reports whether a and b are both NaN, or equal with the same sign.
func mathSame(a, b float64) bool {
	return math.IsNaN(a) && math.IsNaN(b) || math.Float64bits(a) == math.Float64bits(b)
}

func mathOrdinary(x float64) bool { return x != 0 && !math.IsNaN(x) && !math.IsInf(x, 0) }

// judge returns the true result, rounded to float64, and got's error in ulp.
// A result of the wrong kind or sign has an infinite error.
func (c mathCase[T]) judge(x, y, got float64) (want, ulps float64) {
	format, excess := mathFormatOf[T](), 0.0
	want = c.host(x, y)
	if c.ulps > 0 && format.bits == 53 && mathOrdinary(x) && mathOrdinary(y) && !math.IsNaN(want) {
		// A true zero keeps the host's sign.
		if exact := c.exact(mathOf(x), mathOf(y)); exact.Sign() != 0 {
			if want = exact.float(); !exact.IsInf() && !math.IsInf(want, 0) {
				excess = exact.plus(-want).div(mathOf(format.ulp(want))).float()
			}
		}
	}
	rounded := dtype.ToFloat64(dtype.From[T](want))
	switch {
	case c.ulps == 0 || !mathOrdinary(want) && excess == 0 || math.IsInf(rounded, 0):
		if mathSame(got, rounded) {
			return want, 0
		}
		return want, math.Inf(1)
	case math.IsNaN(got) || math.Signbit(got) != math.Signbit(want) && c.name != "Lgamma":
		return want, math.Inf(1)
	case c.name == "Lgamma" && x < 0:
		return want, math.Abs(got-want) / max(format.ulp(want), format.ulp(mathLgamma(1-x)))
	}
	return want, math.Abs((got-want)/format.ulp(want) - excess)
}

// judgeLoosely is for a result that is not exact, from a device without FeatureIEEE.
// It reports whether anything is promised there, and whether the result is acceptable.
func (c mathCase[T]) judgeLoosely(p promises, x, y, got, want float64) (promised, ok bool) {
	format, round := mathFormatOf[T](), numberTypeOf[T]().round
	switch {
	case format.subnormal(x), format.subnormal(y),
		want != 0 && math.Abs(want) <= format.leastNormal() && math.Abs(got) <= format.leastNormal(),
		!p.nonFinite && (!finite(x) || !finite(y) || !finite(round(want)) || got == 0 && want == 0):
		return false, true
	case math.IsNaN(want) || got == 0 && want == 0:
		return true, mathSame(got, want)
	}
	allowed := mathAllowance(c.name, computedIn[T](), x, y, want)
	if math.IsInf(allowed, 0) {
		if finite(x) && finite(y) {
			return false, true
		}
		allowed = 2 * computedIn[T]().ulp(want) // a special case, such as Atan of infinity
	}
	return true, round(want-allowed) <= got && got <= round(want+allowed)
}

// check holds the function to the promises, on its edge cases and n random arguments.
func (c mathCase[T]) check(d device, p promises, n int) {
	xs, ys := mathSamples(c, n)
	worst, where, wrong := 0.0, "", 0
	for i, z := range mathRun(d, c.device, xs, ys) {
		x, y, got := dtype.ToFloat64(xs[i]), dtype.ToFloat64(ys[i]), dtype.ToFloat64(z)
		want, ulps := c.judge(x, y, got)
		describe := func() string { return fmt.Sprintf("x = %v, y = %v: got %v, want %v", x, y, got, want) }
		if !p.ieee && ulps > 0 {
			promised, ok := c.judgeLoosely(p, x, y, got, want)
			if wrong += int(b2i(!ok)); !ok && wrong <= 3 {
				d.Errorf("beyond the stated accuracy at %s", describe())
			}
			ulps = either(promised && finite(ulps), ulps, 0)
		}
		if ulps > worst {
			worst, where = ulps, describe()
		}
	}
	d.Logf("%s: %.3f ulp at %s", c.name, worst, where)
	if p.ieee {
		bound := c.ulps
		if bits := mathFormatOf[T]().bits; bits < 24 {
			bound = 0.5 + math.Ldexp(bound, bits-24) // float32's result, rounded
		}
		assert.LessOrEqual(d, worst, bound)
	}
}

// mathAccuracy checks each function on the given number of samples for a small device, or for a GPU.
func mathAccuracy[T dtype.Float](t *testing.T, small, large int) {
	for _, c := range mathCases[T]() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := onDevice(t)
			c.check(d, d.promises(), d.size(small, large))
		})
	}
}

func TestMathFloat32(t *testing.T)  { mathAccuracy[float32](t, 10_000, 1_000_000) }
func TestMathFloat64(t *testing.T)  { mathAccuracy[float64](t, 500, 20_000) }
func TestMathFloat16(t *testing.T)  { mathAccuracy[dtype.Float16](t, 200, 50_000) }
func TestMathBFloat16(t *testing.T) { mathAccuracy[dtype.BFloat16](t, 200, 50_000) }

func TestMathExactResults(t *testing.T) {
	t.Run("float32", mathExactResults[float32])
	t.Run("float64", mathExactResults[float64])
}

// mathExactResults checks the results that users expect to have no error at all.
func mathExactResults[T float32 | float64](t *testing.T) {
	gputest.Require(t, gputest.Stream(t), ptx.FeatureIEEE)
	var exponents, powers []T
	for f, e := mathFormatOf[T](), 0; e < f.maxExp-f.minExp+f.bits; e++ {
		exponents, powers = append(exponents, T(f.maxExp-1-e)), append(powers, T(math.Ldexp(1, f.maxExp-1-e)))
	}
	results := map[string]struct{ x, y, want []T }{
		"Exp2":         {x: exponents, want: powers},
		"Log2":         {x: powers, want: exponents},
		"Exp":          {x: []T{0}, want: []T{1}},
		"Cos":          {x: []T{0}, want: []T{1}},
		"Cosh":         {x: []T{0}, want: []T{1}},
		"Erfc":         {x: []T{0, -30}, want: []T{1, 2}},
		"Erf":          {x: []T{6, -1e30}, want: []T{1, -1}},
		"Tanh":         {x: []T{20, -1e30}, want: []T{1, -1}},
		"Expm1":        {x: []T{-40, -1e30}, want: []T{-1, -1}},
		"Log10":        {x: []T{10, 100, 1e3, 1e4, 1e5, 1e6, 1e10}, want: []T{1, 2, 3, 4, 5, 6, 10}},
		"Cbrt":         {x: []T{1, -8, 27, 1e9}, want: []T{1, -2, 3, 1000}},
		"SincosPi_sin": {x: []T{0.5, 1.5, -0.5, 1001.5}, want: []T{1, -1, -1, -1}},
		"SincosPi_cos": {x: []T{0, 1, -2, 1001}, want: []T{1, -1, 1, -1}},
		"Hypot":        {[]T{3, 5, 0}, []T{4, -12, -7}, []T{5, 13, 7}},
		"Pow":          {[]T{2, 3, -3, 10, 9, 2, 0.1}, []T{10, 2, 3, 6, 0.5, -140, 1}, []T{1024, 9, -27, 1e6, 3, 0x1p-140, 0.1}},
	}
	for _, c := range mathCases[T]() {
		if r, ok := results[c.name]; ok {
			if r.y == nil {
				r.y = r.x
			}
			assert.Equal(t, r.want, mathRun(onDevice(t), c.device, r.x, r.y), c.name)
		}
	}
}

func TestMathParts(t *testing.T) {
	t.Run("float32", mathParts[float32])
	t.Run("float64", mathParts[float64])
	t.Run("Float16", mathParts[dtype.Float16])
	t.Run("BFloat16", mathParts[dtype.BFloat16])
	t.Run("E4M3", mathParts[dtype.E4M3])
	t.Run("E5M2", mathParts[dtype.E5M2])
}

// mathParts checks the functions that take a float apart or put it together.
func mathParts[T dtype.Float](t *testing.T) {
	type val = ptx.Val[T]
	type count = ptx.Val[int32]
	d, random := onDevice(t), mathNewSampler[T]()
	var xs []T
	var ns []int32
	for _, x := range random.specials() {
		for _, n := range []int32{0, 1, -1, 1 << 29, -1 << 29} {
			xs, ns = append(xs, dtype.From[T](x)), append(ns, n)
		}
	}
	for range 1000 {
		xs = append(xs, dtype.From[T](random.anywhere()), dtype.From[T](random.octaves(-8, 8)))
		ns = append(ns, int32(random.IntN(4*random.maxExp)-2*random.maxExp), int32(random.minExp-random.IntN(random.bits)))
	}

	scaled := mathRun(d, func(x val, n count) val { return ptx.Ldexp(x, ptx.Convert[int](n)) }, xs, ns)
	fracs := mathRun(d, func(x val, _ count) val { frac, _ := ptx.Frexp(x); return frac }, xs, ns)
	exps := mathRun(d, func(x val, _ count) count { _, exp := ptx.Frexp(x); return ptx.Convert[int32](exp) }, xs, ns)
	flipped := mathRun(d, ptx.Copysign[T], xs, append(xs[1:len(xs):len(xs)], xs[0]))
	p, leastNormal := d.promises(), numberTypeOf[T]().leastNormal
	promised := func(x float64) bool {
		if !mathOrdinary(x) {
			return p.nonFinite
		}
		return p.ieee || math.Abs(x) >= leastNormal
	}
	for i, x := range gputest.Float64s(xs) {
		if !promised(x) {
			continue
		}
		frac, exp := math.Frexp(x)
		exact := math.Ldexp(x, int(ns[i]))
		if want := dtype.ToFloat64(dtype.From[T](exact)); promised(exact) && promised(want) {
			require.True(t, mathSame(want, dtype.ToFloat64(scaled[i])), "Ldexp(%v, %d) = %v", x, ns[i], scaled[i])
		}
		require.True(t, mathSame(frac, dtype.ToFloat64(fracs[i])) && exp == int(exps[i]), "Frexp(%v) = %v, %d", x, fracs[i], exps[i])
		if sign := dtype.ToFloat64(xs[(i+1)%len(xs)]); promised(sign) {
			require.True(t, mathSame(math.Copysign(x, sign), dtype.ToFloat64(flipped[i])), "Copysign of %v", x)
		}
	}

	check := func(name string, device func(val) ptx.Bool, host func(float64) bool) {
		got := mathRun(d, func(x val, n count) count { return ptx.Select(device(x), n.OrC(1), n.AndC(0)) }, xs, ns)
		for i, x := range gputest.Float64s(xs) {
			if promised(x) {
				require.Equal(t, host(x), got[i] != 0, "%s of %v", name, x)
			}
		}
	}
	check("Signbit", ptx.Signbit[T], math.Signbit)
	for sign := -1; sign <= 1; sign++ {
		check(fmt.Sprint("IsInf ", sign), func(x val) ptx.Bool { return ptx.IsInf(x, sign) }, func(x float64) bool { return math.IsInf(x, sign) })
	}
}

func TestMathFloat32IsPortable(t *testing.T) {
	for _, c := range mathCases[float32]() {
		needs, err := mathKernel(c.device).Needs()
		require.NoError(t, err, c.name)
		assert.Zero(t, needs, c.name)
	}
}

func TestMathAssembles(t *testing.T) {
	for _, arch := range []string{"sm_75", "sm_90a"} {
		t.Run(arch+"/float32", func(t *testing.T) { mathAssemble[float32](t, arch) })
		t.Run(arch+"/float64", func(t *testing.T) { mathAssemble[float64](t, arch) })
	}
}

// mathAssemble checks that the functions need no local memory. One kernel holds
// them all, since starting the assembler costs more than any of them.
func mathAssemble[T dtype.Float](t *testing.T, arch string) {
	t.Parallel()
	ptxas := testenv.Tool(t, "ptxas")
	text, err := mathKernel(func(x, y ptx.Val[T]) ptx.Val[T] {
		for _, c := range mathCases[T]() {
			x = c.device(x, y)
		}
		return ptx.Ldexp(ptx.Frexp(x))
	}).PTX(arch)
	require.NoError(t, err)
	source := filepath.Join(t.TempDir(), "math.ptx")
	require.NoError(t, os.WriteFile(source, []byte(text), 0o600))
	report, err := exec.CommandContext(t.Context(), ptxas, "-v", "-arch", arch, "-o", source+".cubin", source).CombinedOutput()
	require.NoError(t, err, "%s", report)
	assert.Contains(t, string(report), " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
}
