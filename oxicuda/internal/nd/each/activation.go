package each

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Sigmoid is 1/(1 + e⁻ˣ).
func (x Expr) Sigmoid() Expr {
	small := x.decay()
	return opQuickDiv.of(Where(x.LtC(0), small, Const(1)), small.AddC(1))
}

// decay is e to the power -|x|, which cannot overflow.
func (x Expr) decay() Expr { return opQuickExp.of(x.Float().Abs().Neg()) }

// bell is the sigmoid's slope.
func (x Expr) bell() Expr { return opQuickDiv.of(x.decay(), x.decay().AddC(1).Square()) }

// normal is Φ(x).
func (x Expr) normal() Expr { return opQuickErfc.of(x.MulC(-1 / math.Sqrt2)).MulC(0.5) }

// GELUTanh is x·sigmoid(x·(geluLinear + geluCubic·x²)).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

func (x Expr) geluArgument() Expr {
	return x.Float().Square().FMA(Const(geluCubic), Const(geluLinear)).Mul(x)
}

// split takes an activation apart. The family is the activation whose parameter is zero.
func split(f dnn.Activation) (family dnn.Activation, parameter float64) {
	return f & math.MaxUint32, float64(math.Float32frombits(uint32(f >> 32)))
}

// Activate is f(x), in float64 too. Where every output has 16 bits or fewer, it uses
// the hardware's approximate functions, as package dnn does. An f that names no
// function gives an expression that is refused.
func (x Expr) Activate(f dnn.Activation) Expr {
	switch family, p := split(f); family {
	case dnn.None:
		return x
	case dnn.ReLU:
		return Where(x.LtC(0), Const(0), x)
	case dnn.GELU:
		return x.Mul(x.normal())
	case dnn.GELUTanh:
		return x.Mul(x.geluArgument().Sigmoid())
	case dnn.SiLU:
		return x.Mul(x.Sigmoid())
	case dnn.Sigmoid:
		return x.Sigmoid()
	case dnn.Tanh:
		return x.Tanh()
	case dnn.ReLU6:
		return x.MaxC(0).MinC(6)
	case dnn.HardSwish:
		return x.Mul(x.AddC(3).Activate(dnn.ReLU6).MulC(1.0 / 6))
	case dnn.Softplus:
		return x.Activate(dnn.ReLU).Add(x.decay().Log1p())
	case dnn.Mish:
		return x.Mul(x.Activate(dnn.Softplus).Tanh())
	case dnn.LeakyReLU(0):
		return Where(x.GtC(0), x, x.MulC(p))
	case dnn.ELU(0):
		return Where(x.GtC(0), x, x.Expm1().MulC(p))
	case dnn.HardSigmoid(0):
		return x.FMA(Const(p), Const(0.5)).MaxC(0).MinC(1)
	}
	return Expr{}
}

// ActivateBackward is dy·f′(x). At a corner it takes the side that package dnn does.
func (x Expr) ActivateBackward(dy Expr, f dnn.Activation) Expr {
	zero := Const(0)
	switch family, p := split(f); family {
	case dnn.None:
		return dy
	case dnn.ReLU:
		return Where(x.LeC(0), zero, dy)
	case dnn.GELU:
		density := opQuickExp.of(x.Square().MulC(-0.5)).MulC(1 / (math.Sqrt2 * math.SqrtPi))
		return dy.Mul(x.FMA(density, x.normal()))
	case dnn.GELUTanh:
		x = x.MaxC(-20).MinC(20) // the slope is 0 or 1 by then, and x³ could overflow
		u, du := x.geluArgument(), x.Square().FMA(Const(3*geluCubic), Const(geluLinear))
		return dy.Mul(x.Mul(du).FMA(u.bell(), u.Sigmoid()))
	case dnn.SiLU:
		return dy.Mul(x.FMA(x.bell(), x.Sigmoid()))
	case dnn.Sigmoid:
		return dy.Mul(x.bell())
	case dnn.Tanh:
		return dy.Mul(x.MulC(2).bell().MulC(4))
	case dnn.ReLU6:
		return Where(x.LeC(0).Or(x.GeC(6)), zero, dy)
	case dnn.HardSwish:
		return Where(x.LeC(-3), zero, Where(x.GeC(3), dy, dy.Mul(x.FMA(Const(1.0/3), Const(0.5)))))
	case dnn.Softplus:
		return dy.Mul(x.Sigmoid())
	case dnn.Mish:
		soft := x.Activate(dnn.Softplus)
		return dy.Mul(x.Mul(x.Sigmoid()).FMA(soft.MulC(2).bell().MulC(4), soft.Tanh()))
	case dnn.LeakyReLU(0):
		return Where(x.GtC(0), dy, dy.MulC(p))
	case dnn.ELU(0):
		return Where(x.GtC(0), dy, dy.Mul(x.decay().MulC(p)))
	case dnn.HardSigmoid(0):
		return Where(x.MulC(p).Abs().GeC(0.5), zero, dy.MulC(p))
	}
	return Expr{}
}

// approximate computes the quick operations to about 17 bits. Memory delivers a 16-bit
// element in the time of some 35 instructions, which the accurate forms exceed.
func approximate(o op, x, y ptx.Val[float32]) ptx.Val[float32] {
	switch o {
	case opQuickExp:
		return ptx.FastExp2(x.MulC(math.Log2E))
	case opQuickDiv:
		return x.Mul(ptx.FastRecip(y))
	}
	// Erfc is t·exp(p(t) - x²), where p is a Chebyshev fit.
	t, p := ptx.FastRecip(x.Abs().MulC(0.5).AddC(1)), ptx.Const[float32](x.Builder(), 0.17087277)
	for _, c := range []float32{-0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418, 0.37409196, 1.00002368, -1.26551223} {
		p = ptx.FMA(p, t, ptx.Const(x.Builder(), c))
	}
	tail := t.Mul(approximate(opQuickExp, ptx.FMA(x.Neg(), x, p), y))
	return ptx.Select(x.LtC(0), tail.Neg().AddC(2), tail)
}
