package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Activation is a function of each element, or none.
type Activation int

// The activations.
const (
	ReLU Activation = iota + 1
	GELU
	GELUTanh
	SiLU
)

// apply may use the hardware's approximate functions if the result is coarse: 16 bits or fewer.
func (a Activation) apply(x value, coarse bool) value {
	switch {
	case a == 0:
	case x.typ == view.Float64:
		x.double = activate(a, x.double, ptx.Tanh)
	case coarse && a == GELU:
		x.single = coarseGELU(x.single)
	case coarse && a == SiLU:
		x.single = x.single.Mul(ptx.FastRecip(ptx.FastExp2(x.single.MulC(-math.Log2E)).AddC(1)))
	case coarse:
		x.single = activate(a, x.single, ptx.FastTanh)
	default:
		x.single = activate(a, x.single, ptx.Tanh)
	}
	return x
}

func activate[S float32 | float64](a Activation, x ptx.Val[S], tanh func(ptx.Val[S]) ptx.Val[S]) ptx.Val[S] {
	k := x.Builder()
	switch a {
	case ReLU:
		return ptx.Select(x.LtC(0), ptx.Const[S](k, 0), x) // NaN stays
	case GELU:
		half := x.MulC(0.5)
		return ptx.FMA(half, ptx.Erf(x.MulC(1/math.Sqrt2)), half)
	case GELUTanh:
		const slope, cubic = math.Sqrt2 / math.SqrtPi, 0.044715
		half := x.MulC(0.5)
		return ptx.FMA(half, tanh(x.Mul(ptx.FMA(x.Mul(x), ptx.Const[S](k, slope*cubic), ptx.Const[S](k, slope)))), half)
	default:
		return x.Div(ptx.Exp(x.Neg()).AddC(1))
	}
}

// coarseGELU is x/2 + |x|·(½ - Φ(-|x|)), in a quarter of the instructions that Erf takes. The
// logarithm of Φ(-|x|) is a minimax polynomial, which goes on falling beyond the range of its fit.
func coarseGELU(x ptx.Val[float32]) ptx.Val[float32] {
	k, size := x.Builder(), x.Abs()
	log := ptx.Const[float32](k, -0.000376416677)
	for _, c := range []float32{0.00634780959, -0.0499095936, -0.461964618, -1.1501296, -1.00005464} {
		log = ptx.FMA(log, size, ptx.Const(k, c))
	}
	return ptx.FMA(size, ptx.FastExp2(log).Neg().AddC(0.5), x.MulC(0.5))
}
