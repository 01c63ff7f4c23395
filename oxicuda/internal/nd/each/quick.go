package each

import (
	"math"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// Sigmoid is 1/(1 + e⁻ˣ).
func (x Expr) Sigmoid() Expr {
	small := x.Decay()
	return opQuickDiv.of(Where(x.LtC(0), small, Const(1)), small.AddC(1))
}

// Decay is e to the power -|x|, which cannot overflow.
func (x Expr) Decay() Expr { return opQuickExp.of(x.Float().Abs().Neg()) }

// Bell is the sigmoid's slope.
func (x Expr) Bell() Expr { return opQuickDiv.of(x.Decay(), x.Decay().AddC(1).Square()) }

// NormalCDF is Φ(x).
func (x Expr) NormalCDF() Expr { return opQuickErfc.of(x.MulC(-1 / math.Sqrt2)).MulC(0.5) }

// NormalPDF is φ(x), the slope of Φ.
func (x Expr) NormalPDF() Expr {
	return opQuickExp.of(x.Square().MulC(-0.5)).MulC(1 / (math.Sqrt2 * math.SqrtPi))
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
