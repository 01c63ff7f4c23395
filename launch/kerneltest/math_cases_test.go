package kerneltest_test

import (
	"math"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// mathCase is a function under test. One of a single argument ignores y.
type mathCase[T dtype.Float] struct {
	name   string
	ulps   float64 // the documented bound; zero asks for host's very result
	binary bool
	device func(x, y ptx.Val[T]) ptx.Val[T]
	host   func(x, y float64) float64 // the reference for special cases, and for narrower types
	exact  func(x, y mathBig) mathBig // the reference for float64
	spans  []float64                  // sample densely up to each of these, from 0
}

func mathUnary[T dtype.Float](name string, ulps float64, device func(ptx.Val[T]) ptx.Val[T], host func(float64) float64, exact func(mathBig) mathBig, spans ...float64) mathCase[T] {
	return mathCase[T]{
		name, ulps, false,
		func(x, _ ptx.Val[T]) ptx.Val[T] { return device(x) },
		func(x, _ float64) float64 { return host(x) },
		func(x, _ mathBig) mathBig { return exact(x) },
		spans,
	}
}

// mathResult chooses one of a function's two results.
func mathResult[V any](f func(V) (V, V), i int) func(V) V {
	return func(x V) V {
		a, b := f(x)
		return [2]V{a, b}[i]
	}
}

func mathSincosPi(x float64) (sin, cos float64) {
	r := math.Remainder(x, 2)
	a := math.Abs(r)
	sin = math.Copysign(math.Sin(math.Pi*min(a, 1-a)), r)
	if sin == 0 {
		sin = x * 0
	}
	return sin, math.Sin(math.Pi * (0.5 - a))
}

func mathLgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

func mathCases[T dtype.Float]() []mathCase[T] {
	type exact = mathBig
	angles := []float64{1, -7, 200, 0x1p18, -0x1p41}
	return []mathCase[T]{
		mathUnary("Exp", 1, ptx.Exp[T], math.Exp, exact.exp, 1, -2, 90, -110, 715, -750),
		mathUnary("Exp2", 1, ptx.Exp2[T], math.Exp2, func(x exact) exact { return x.mul(mathLn2).exp() }, 1, -2, 130, -155, 1030, -1080),
		mathUnary("Expm1", 1.5, ptx.Expm1[T], math.Expm1, exact.expm1, 1.2, -1.2, 40, -45, 90, 715),
		mathUnary("Sinh", 2, ptx.Sinh[T], math.Sinh, exact.sinh, 2, -5, 91, -715),
		mathUnary("Cosh", 1.5, ptx.Cosh[T], math.Cosh, exact.cosh, 2, -5, 91, -715),
		mathUnary("Tanh", 1.5, ptx.Tanh[T], math.Tanh, func(x exact) exact { return x.sinh().div(x.cosh()) }, 1, -2, 25),

		mathUnary("Log", 1, ptx.Log[T], math.Log, exact.log, 2, 4, 100),
		mathUnary("Log2", 1.5, ptx.Log2[T], math.Log2, func(x exact) exact { return x.log().div(mathLn2) }, 2, 4, 100),
		mathUnary("Log10", 1.5, ptx.Log10[T], math.Log10, func(x exact) exact { return x.log().div(mathLn10) }, 2, 4, 100),
		mathUnary("Log1p", 1, ptx.Log1p[T], math.Log1p, exact.log1p, -1, 1, 4, 0x1p26),
		mathUnary("Asinh", 2, ptx.Asinh[T], math.Asinh, exact.asinh, 0.3, -1, 4, 0x1p32),
		mathUnary("Acosh", 2.5, ptx.Acosh[T], math.Acosh, func(x exact) exact { return x.mul(x).plus(-1).sqrt().asinh() }, 1.2, 2, 10, 0x1p32),
		mathUnary("Atanh", 2, ptx.Atanh[T], math.Atanh, func(x exact) exact { return x.log1p().sub(x.neg().log1p()).scale(-1) }, 0.3, 1, -1),

		mathUnary("Sin", 2, ptx.Sin[T], math.Sin, exact.sin, angles...),
		mathUnary("Cos", 2, ptx.Cos[T], math.Cos, exact.cos, angles...),
		mathUnary("Sincos_sin", 2, mathResult(ptx.Sincos[T], 0), math.Sin, exact.sin, angles...),
		mathUnary("Sincos_cos", 2, mathResult(ptx.Sincos[T], 1), math.Cos, exact.cos, angles...),
		mathUnary("Tan", 2.5, ptx.Tan[T], math.Tan, func(x exact) exact { return x.sin().div(x.cos()) }, angles...),
		mathUnary("SincosPi_sin", 1.5, mathResult(ptx.SincosPi[T], 0), mathResult(mathSincosPi, 0), exact.sinPi, 0.5, -2, 100, 0x1p25, 0x1p54),
		mathUnary("SincosPi_cos", 1.5, mathResult(ptx.SincosPi[T], 1), mathResult(mathSincosPi, 1), exact.cosPi, 0.5, -2, 100, 0x1p25, 0x1p54),
		mathUnary("Asin", 1.5, ptx.Asin[T], math.Asin, func(x exact) exact { return x.atan2(x.leg()) }, 1, -1),
		mathUnary("Acos", 1.5, ptx.Acos[T], math.Acos, func(x exact) exact { return x.leg().atan2(x) }, 1, -1),
		mathUnary("Atan", 2, ptx.Atan[T], math.Atan, func(x exact) exact { return x.atan2(mathOf(1)) }, 1, -2, 20),
		{"Atan2", 2, true, ptx.Atan2[T], math.Atan2, exact.atan2, []float64{1, -1, 4}},

		mathUnary("Erf", 1.5, ptx.Erf[T], math.Erf, exact.erf, 1, -2, 7),
		mathUnary("Erfc", 4, ptx.Erfc[T], math.Erfc, exact.erfc, 1, -6, 4, 11, 28),
		mathUnary("Erfinv", 2.5, ptx.Erfinv[T], math.Erfinv, exact.erfinv, 1, -1),
		mathUnary("Lgamma", 4, ptx.Lgamma[T], mathLgamma, exact.lgamma, 2, 4, 30, -3, -30),

		{"Pow", 1.5, true, ptx.Pow[T], math.Pow, exact.pow, []float64{2, 30, -30}},
		mathUnary("Cbrt", 1, ptx.Cbrt[T], math.Cbrt, func(x exact) exact { return x.abs().log().over(3).exp().signed(x) }, 8, -1000),
		mathUnary("Rsqrt", 1.5, ptx.Rsqrt[T], func(x float64) float64 { return 1 / math.Sqrt(x) }, func(x exact) exact { return x.sqrt().inverse() }, 4),
		{"Hypot", 1.5, true, ptx.Hypot[T], math.Hypot, exact.hypot, []float64{1, -4}},

		{"Mod", 0, true, ptx.Mod[T], math.Mod, nil, []float64{1, -10, 0x1p26, 0x1p55}},
		{"Copysign", 0, true, ptx.Copysign[T], math.Copysign, nil, []float64{1, -1}},
		mathUnary("Round", 0, ptx.Round[T], math.Round, nil, -4, 0x1p25, 0x1p54),
	}
}
