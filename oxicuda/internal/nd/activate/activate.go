// Package activate has the activations of package dnn as expressions. They are apart from
// package each so that a program which only does arithmetic does not link dnn.
package activate

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// GELUTanh is x·sigmoid(x·(geluLinear + geluCubic·x²)).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

func geluArgument(x each.Expr) each.Expr {
	return x.Float().Square().FMA(each.Const(geluCubic), each.Const(geluLinear)).Mul(x)
}

// split takes an activation apart. The family is the activation whose parameter is zero.
func split(f dnn.Activation) (family dnn.Activation, parameter float64) {
	return f & math.MaxUint32, float64(math.Float32frombits(uint32(f >> 32)))
}

// Forward is f(x), in float64 too. each.Where every output has 16 bits or fewer, it uses
// the hardware's approximate functions, as package dnn does. An f that names no
// function gives an expression that is refused.
func Forward(x each.Expr, f dnn.Activation) each.Expr {
	switch family, p := split(f); family {
	case dnn.None:
		return x
	case dnn.ReLU:
		return each.Where(x.LtC(0), each.Const(0), x)
	case dnn.GELU:
		return x.Mul(x.NormalCDF())
	case dnn.GELUTanh:
		return x.Mul(geluArgument(x).Sigmoid())
	case dnn.SiLU:
		return x.Mul(x.Sigmoid())
	case dnn.Sigmoid:
		return x.Sigmoid()
	case dnn.Tanh:
		return x.Tanh()
	case dnn.ReLU6:
		return x.MaxC(0).MinC(6)
	case dnn.HardSwish:
		return x.Mul(Forward(x.AddC(3), dnn.ReLU6).MulC(1.0 / 6))
	case dnn.Softplus:
		return Forward(x, dnn.ReLU).Add(x.Decay().Log1p())
	case dnn.Mish:
		return x.Mul(Forward(x, dnn.Softplus).Tanh())
	case dnn.LeakyReLU(0):
		return each.Where(x.GtC(0), x, x.MulC(p))
	case dnn.ELU(0):
		return each.Where(x.GtC(0), x, x.Expm1().MulC(p))
	case dnn.HardSigmoid(0):
		return x.FMA(each.Const(p), each.Const(0.5)).MaxC(0).MinC(1)
	}
	return each.Expr{}
}

// Backward is dy·f′(x). At a corner it takes the side that package dnn does.
func Backward(x, dy each.Expr, f dnn.Activation) each.Expr {
	zero := each.Const(0)
	switch family, p := split(f); family {
	case dnn.None:
		return dy
	case dnn.ReLU:
		return each.Where(x.LeC(0), zero, dy)
	case dnn.GELU:
		return dy.Mul(x.FMA(x.NormalPDF(), x.NormalCDF()))
	case dnn.GELUTanh:
		x = x.MaxC(-20).MinC(20) // the slope is 0 or 1 by then, and x³ could overflow
		u, du := geluArgument(x), x.Square().FMA(each.Const(3*geluCubic), each.Const(geluLinear))
		return dy.Mul(x.Mul(du).FMA(u.Bell(), u.Sigmoid()))
	case dnn.SiLU:
		return dy.Mul(x.FMA(x.Bell(), x.Sigmoid()))
	case dnn.Sigmoid:
		return dy.Mul(x.Bell())
	case dnn.Tanh:
		return dy.Mul(x.MulC(2).Bell().MulC(4))
	case dnn.ReLU6:
		return each.Where(x.LeC(0).Or(x.GeC(6)), zero, dy)
	case dnn.HardSwish:
		return each.Where(x.LeC(-3), zero, each.Where(x.GeC(3), dy, dy.Mul(x.FMA(each.Const(1.0/3), each.Const(0.5)))))
	case dnn.Softplus:
		return dy.Mul(x.Sigmoid())
	case dnn.Mish:
		soft := Forward(x, dnn.Softplus)
		return dy.Mul(x.Mul(x.Sigmoid()).FMA(soft.MulC(2).Bell().MulC(4), soft.Tanh()))
	case dnn.LeakyReLU(0):
		return each.Where(x.GtC(0), dy, dy.MulC(p))
	case dnn.ELU(0):
		return each.Where(x.GtC(0), dy, dy.Mul(x.Decay().MulC(p)))
	case dnn.HardSigmoid(0):
		return each.Where(x.MulC(p).Abs().GeC(0.5), zero, dy.MulC(p))
	}
	return each.Expr{}
}
