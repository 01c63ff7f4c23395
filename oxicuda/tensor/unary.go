package tensor

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

var (
	negOf        = elementwise("Neg", signed, first.Neg(), upstream.Neg())
	absOf        = elementwise("Abs", promoted, first.Abs(), upstream.Mul(first.Sign()))
	signOf       = elementwise("Sign", promoted, first.Sign(), zero)
	squareOf     = elementwise("Square", promoted, first.Square(), upstream.Mul(first).MulC(2))
	sqrtOf       = elementwise("Sqrt", floated, first.Sqrt(), upstream.Div(result.MulC(2)))
	rsqrtOf      = elementwise("Rsqrt", floated, first.Rsqrt(), upstream.Mul(result).Mul(result.Square()).MulC(-0.5))
	reciprocalOf = elementwise("Reciprocal", floated, first.Recip(), upstream.Mul(result.Square()).Neg())
	expOf        = elementwise("Exp", floated, first.Exp(), upstream.Mul(result))
	exp2Of       = elementwise("Exp2", floated, first.Exp2(), upstream.Mul(result).MulC(math.Ln2))
	expm1Of      = elementwise("Expm1", floated, first.Expm1(), upstream.Mul(result.AddC(1)))
	logOf        = elementwise("Log", floated, first.Log(), upstream.Div(first))
	log2Of       = elementwise("Log2", floated, first.Log2(), upstream.Div(first.MulC(math.Ln2)))
	log10Of      = elementwise("Log10", floated, first.Log10(), upstream.Div(first.MulC(math.Ln10)))
	log1pOf      = elementwise("Log1p", floated, first.Log1p(), upstream.Div(first.AddC(1)))
	sinOf        = elementwise("Sin", floated, first.Sin(), upstream.Mul(first.Cos()))
	cosOf        = elementwise("Cos", floated, first.Cos(), upstream.Mul(first.Sin()).Neg())
	tanOf        = elementwise("Tan", floated, first.Tan(), upstream.Mul(result.Square().AddC(1)))
	asinOf       = elementwise("Asin", floated, first.Asin(), upstream.Mul(one.Sub(first.Square()).Rsqrt()))
	acosOf       = elementwise("Acos", floated, first.Acos(), upstream.Mul(one.Sub(first.Square()).Rsqrt()).Neg())
	atanOf       = elementwise("Atan", floated, first.Atan(), upstream.Div(first.Square().AddC(1)))
	sinhOf       = elementwise("Sinh", floated, first.Sinh(), upstream.Mul(first.Cosh()))
	coshOf       = elementwise("Cosh", floated, first.Cosh(), upstream.Mul(first.Sinh()))
	tanhOf       = elementwise("Tanh", floated, first.Tanh(), upstream.Mul(one.Sub(result.Square())))
	asinhOf      = elementwise("Asinh", floated, first.Asinh(), upstream.Mul(first.Square().AddC(1).Rsqrt()))
	acoshOf      = elementwise("Acosh", floated, first.Acosh(), upstream.Mul(first.Square().SubC(1).Rsqrt()))
	atanhOf      = elementwise("Atanh", floated, first.Atanh(), upstream.Div(one.Sub(first.Square())))
	erfOf        = elementwise("Erf", floated, first.Erf(), upstream.Mul(first.Square().Neg().Exp()).MulC(2/math.SqrtPi))
	erfcOf       = elementwise("Erfc", floated, first.Erfc(), upstream.Mul(first.Square().Neg().Exp()).MulC(-2/math.SqrtPi))
	erfinvOf     = elementwise("Erfinv", floated, first.Erfinv(), upstream.Mul(result.Square().Exp()).MulC(math.SqrtPi/2))
	sigmoidOf    = elementwise("Sigmoid", floated, first.Sigmoid(), upstream.Mul(result).Mul(one.Sub(result)))
	reluOf       = elementwise("ReLU", promoted, first.MaxC(0), each.Where(result.LeC(0), zero, upstream))
	floorOf      = elementwise("Floor", promoted, first.Floor(), zero)
	ceilOf       = elementwise("Ceil", promoted, first.Ceil(), zero)
	roundOf      = elementwise("Round", promoted, first.RoundToEven(), zero)
	truncOf      = elementwise("Trunc", promoted, first.Trunc(), zero)
	isNaNOf      = elementwise("IsNaN", comparing, first.IsNaN())
	isInfOf      = elementwise("IsInf", comparing, first.IsInf())
	isFiniteOf   = elementwise("IsFinite", comparing, first.IsFinite())
	notOf        = elementwise("Not", promoted, first.Not())
)

// whole is a rounding, which leaves integers as they are.
func (t *Tensor) whole(f *formula) *Tensor {
	if !t.Type().IsFloat() {
		return elementwise(f.name, promoted, first).of(t)
	}
	return f.of(t)
}

// Neg returns -t.
func (t *Tensor) Neg() *Tensor { return negOf.of(t) }

// Abs returns |t|.
func (t *Tensor) Abs() *Tensor { return absOf.of(t) }

// Sign returns -1, 0 or 1, and keeps a NaN.
func (t *Tensor) Sign() *Tensor { return signOf.of(t) }

// Square returns t².
func (t *Tensor) Square() *Tensor { return squareOf.of(t) }

// Sqrt returns √t.
func (t *Tensor) Sqrt() *Tensor { return sqrtOf.of(t) }

// Rsqrt returns 1/√t.
func (t *Tensor) Rsqrt() *Tensor { return rsqrtOf.of(t) }

// Reciprocal returns 1/t.
func (t *Tensor) Reciprocal() *Tensor { return reciprocalOf.of(t) }

// Exp returns eᵗ.
func (t *Tensor) Exp() *Tensor { return expOf.of(t) }

// Exp2 returns 2ᵗ.
func (t *Tensor) Exp2() *Tensor { return exp2Of.of(t) }

// Expm1 returns eᵗ - 1, accurately near zero.
func (t *Tensor) Expm1() *Tensor { return expm1Of.of(t) }

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return logOf.of(t) }

// Log2 returns the binary logarithm.
func (t *Tensor) Log2() *Tensor { return log2Of.of(t) }

// Log10 returns the decimal logarithm.
func (t *Tensor) Log10() *Tensor { return log10Of.of(t) }

// Log1p returns log(1 + t), accurately near zero.
func (t *Tensor) Log1p() *Tensor { return log1pOf.of(t) }

// Sin returns the sine.
func (t *Tensor) Sin() *Tensor { return sinOf.of(t) }

// Cos returns the cosine.
func (t *Tensor) Cos() *Tensor { return cosOf.of(t) }

// Tan returns the tangent.
func (t *Tensor) Tan() *Tensor { return tanOf.of(t) }

// Asin returns the inverse sine.
func (t *Tensor) Asin() *Tensor { return asinOf.of(t) }

// Acos returns the inverse cosine.
func (t *Tensor) Acos() *Tensor { return acosOf.of(t) }

// Atan returns the inverse tangent.
func (t *Tensor) Atan() *Tensor { return atanOf.of(t) }

// Sinh returns the hyperbolic sine.
func (t *Tensor) Sinh() *Tensor { return sinhOf.of(t) }

// Cosh returns the hyperbolic cosine.
func (t *Tensor) Cosh() *Tensor { return coshOf.of(t) }

// Tanh returns the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return tanhOf.of(t) }

// Asinh returns the inverse hyperbolic sine.
func (t *Tensor) Asinh() *Tensor { return asinhOf.of(t) }

// Acosh returns the inverse hyperbolic cosine.
func (t *Tensor) Acosh() *Tensor { return acoshOf.of(t) }

// Atanh returns the inverse hyperbolic tangent.
func (t *Tensor) Atanh() *Tensor { return atanhOf.of(t) }

// Erf returns the error function.
func (t *Tensor) Erf() *Tensor { return erfOf.of(t) }

// Erfc returns 1 - erf(t), accurately for large t.
func (t *Tensor) Erfc() *Tensor { return erfcOf.of(t) }

// Erfinv returns the inverse error function.
func (t *Tensor) Erfinv() *Tensor { return erfinvOf.of(t) }

// Sigmoid returns 1/(1 + e⁻ᵗ).
func (t *Tensor) Sigmoid() *Tensor { return sigmoidOf.of(t) }

// ReLU returns max(t, 0).
func (t *Tensor) ReLU() *Tensor { return reluOf.of(t) }

// Floor rounds down.
func (t *Tensor) Floor() *Tensor { return t.whole(floorOf) }

// Ceil rounds up.
func (t *Tensor) Ceil() *Tensor { return t.whole(ceilOf) }

// Round rounds to the nearest whole number, and a half to the even one.
func (t *Tensor) Round() *Tensor { return t.whole(roundOf) }

// Trunc rounds towards zero.
func (t *Tensor) Trunc() *Tensor { return t.whole(truncOf) }

// IsNaN returns whether each element is not a number.
func (t *Tensor) IsNaN() *Tensor { return isNaNOf.of(t) }

// IsInf returns whether each element is either infinity.
func (t *Tensor) IsInf() *Tensor { return isInfOf.of(t) }

// IsFinite returns whether each element is neither NaN nor infinite.
func (t *Tensor) IsFinite() *Tensor { return isFiniteOf.of(t) }

// Not returns the opposite of bools, or the complement of integers.
func (t *Tensor) Not() *Tensor { return notOf.of(t) }

// Activate returns f(t), for any of package dnn's activations.
func (t *Tensor) Activate(f dnn.Activation) *Tensor { return activation("Activate", f).of(t) }

// GELU returns t·Φ(t). Activate has its approximation by tanh.
func (t *Tensor) GELU() *Tensor { return geluOf.of(t) }

// SiLU returns t·sigmoid(t).
func (t *Tensor) SiLU() *Tensor { return siluOf.of(t) }

var geluOf, siluOf = activation("GELU", dnn.GELU), activation("SiLU", dnn.SiLU)

func activation(name string, f dnn.Activation) *formula {
	return elementwise(name, floated, activate.Forward(first, f), activate.Backward(first, upstream, f))
}
