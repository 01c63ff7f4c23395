package kerneltest_test

import (
	"math"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// A device with FeatureIEEE is held to the bit. This file says what the others are
// held to, from two tables that agree except where a comment says otherwise:
//
//   - Vulkan, "Vulkan Environment for SPIR-V", "Precision of Individual Operations".
//   - WGSL, "Accuracy of Concrete Floating Point Expressions".
//
// Both let sums, products and conversions round either way, and Vulkan asks no more
// of float64 than of float32. Package ptx promises rounding to nearest, and as many
// ulp of float64 as of float32, so that is what is checked.

// promises is what a device says of its arithmetic.
type promises struct{ ieee, nonFinite bool }

func (d device) promises() promises {
	f := d.stream.Context().Device().Features
	return promises{f.Has(ptx.FeatureIEEE), f.Has(ptx.FeatureNonFinite)}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// numberType describes a type to code that sees only its bits.
type numberType struct {
	floating    bool
	value       func(bits uint64) float64
	round       func(x float64) float64
	leastNormal float64 // zero if no device flushes the type's subnormals
}

func numberTypeOf[T dtype.Number]() numberType {
	t := numberType{
		floating: floating[T](),
		value:    func(bits uint64) float64 { return dtype.ToFloat64(withBits[T](bits)) },
		round:    func(x float64) float64 { return dtype.ToFloat64(dtype.From[T](x)) },
	}
	if t.floating && bytesIn[T]() > 1 {
		t.leastNormal = mathFormatOf[T]().leastNormal()
	}
	return t
}

// allowance returns the true result of an operation on x, which is computed in
// format f, and how far off a device without FeatureIEEE may be. That is infinite
// where the tables say nothing.
type allowance func(f mathFormat, x [3]float64) (exact, off float64)

// divisionAllowance is "2.5 ULP for |y| in the range [2⁻¹²⁶, 2¹²⁶]".
func divisionAllowance(f mathFormat, x [3]float64) (exact, off float64) {
	exact = x[0] / x[1]
	if y := math.Abs(x[1]); y < f.leastNormal() || y > 1/f.leastNormal() {
		return exact, either(y == 0 || !finite(y), 0, math.Inf(1))
	}
	return exact, 2.5 * f.ulp(exact)
}

// rootAllowance is inherited from 1/inverseSqrt(x): 2 ulp, and then a division.
func rootAllowance(f mathFormat, x [3]float64) (exact, off float64) {
	exact = math.Sqrt(x[0])
	return exact, either(exact == 0, 0, 2*f.ulp(1)*exact+2.5*f.ulp(exact))
}

// fmaAllowance is inherited from x·y + z: the product may be rounded, flushed or
// infinite. WGSL may equally fuse a product and a sum that were written apart.
func fmaAllowance(f mathFormat, x [3]float64) (exact, off float64) {
	exact, product := math.FMA(x[0], x[1], x[2]), math.Abs(x[0]*x[1])
	switch {
	case !finite(x[0]) || !finite(x[1]) || x[0] == 0 || x[1] == 0:
		return exact, 0
	case product > f.largest():
		return exact, math.Inf(1)
	}
	// The last term is for the reference's own rounding.
	return exact, either(product < f.leastNormal(), product, f.ulp(product)/2) + mathFormatOf[float64]().ulp(exact)
}

// mathAllowance returns how far from want a device without FeatureIEEE may compute
// the named function in format f. The result is infinite outside the stated range.
//
// Where the tables inherit a bound from a formula, this is the bound of the formula's
// main step alone, which is tighter.
func mathAllowance(name string, f mathFormat, x, y, want float64) float64 {
	ulp, unstated := f.ulp(want), math.Inf(1)
	absolute := func(float32Bound float64) float64 { return math.Ldexp(float32Bound, 24-f.bits) }
	switch name {
	case "Exp", "Exp2", "Sinh", "Cosh", "Tanh", "Expm1": // 3 + 2|x| ULP
		return (3 + 2*min(math.Abs(x), 1100)) * ulp
	case "Log", "Log2": // 2⁻²¹ in [0.5, 2], and 3 ULP outside
		return either(x >= 0.5 && x <= 2, absolute(0x1p-21), 3*ulp)
	case "Asinh", "Acosh", "Atanh": // the same, of a logarithm's result
		return max(absolute(0x1p-21), 3*ulp)
	case "Sin", "Cos", "Sincos_sin", "Sincos_cos": // 2⁻¹¹ in [-π, π]
		return either(math.Abs(x) <= math.Pi, absolute(0x1p-11), unstated)
	case "Tan": // sin/cos, with the error of the cosine
		return either(math.Abs(x) <= math.Pi, absolute(0x1p-11)*math.Abs(want/math.Cos(x))+3*ulp, unstated)
	case "Asin", "Acos", "Atan": // 4096 ULP
		return either(math.Abs(x) > 1/f.leastNormal(), unstated, 4096*ulp)
	case "Atan2": // the same, where the division is specified
		return either(max(math.Abs(x), math.Abs(y)) > 1/f.leastNormal(), unstated, 4096*ulp)
	case "Pow": // exp2(y·log2(x))
		return (3 + 2*min(math.Abs(y*math.Log2(math.Abs(x))), 1100)) * ulp
	case "Rsqrt": // 2 ULP
		return 2 * ulp
	case "Mod", "Round", "Copysign":
		return 0

	// The APIs lack the rest, so these bounds are package ptx's own.
	case "Erfc":
		return (8 + min(x*x, 800)) * ulp
	case "Erfinv":
		return (8 + 1/max(1-x*x, f.ulp(1))) * ulp
	case "Lgamma":
		return 8 * either(x < 0, max(ulp, f.ulp(mathLgamma(1-x))), ulp)
	}
	return 8 * ulp
}

// fastAllowance is mathAllowance for a function that is one instruction of the API.
func fastAllowance(name string, x, want float64) float64 {
	f := mathFormatOf[float32]()
	switch name {
	case "Recip":
		_, off := divisionAllowance(f, [3]float64{1, x})
		return off
	case "Tanh": // WGSL's absolute 10⁻⁵; Vulkan's sinh/cosh cancels likewise near zero
		return 1e-5
	}
	return mathAllowance(name, f, x, 0, want)
}
