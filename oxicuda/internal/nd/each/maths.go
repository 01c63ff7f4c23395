package each

import "github.com/oxicuda-go/oxicuda/ptx"

// The functions of package ptx. Those that round leave an integer as it is.
const (
	opFloor = opMaths + iota
	opCeil
	opTrunc
	opRound
	opRoundToEven
	opSqrt
	opRsqrt
	opCbrt
	opExp
	opExp2
	opExpm1
	opLog
	opLog2
	opLog10
	opLog1p
	opSin
	opCos
	opTan
	opAsin
	opAcos
	opAtan
	opSinh
	opCosh
	opTanh
	opAsinh
	opAcosh
	opAtanh
	opErf
	opErfc
	opErfinv
	opLgamma
	opAtan2
	opHypot
	opCopysign
)

func maths[T float32 | float64](o op, x, y ptx.Val[T]) ptx.Val[T] {
	switch o {
	case opAtan2:
		return ptx.Atan2(x, y)
	case opHypot:
		return ptx.Hypot(x, y)
	case opCopysign:
		return ptx.Copysign(x, y)
	}
	return [...]func(ptx.Val[T]) ptx.Val[T]{
		opFloor: ptx.Floor[T], opCeil: ptx.Ceil[T], opTrunc: ptx.Trunc[T], opRound: ptx.Round[T],
		opRoundToEven: ptx.RoundToEven[T], opSqrt: ptx.Sqrt[T], opRsqrt: ptx.Rsqrt[T], opCbrt: ptx.Cbrt[T],
		opExp: ptx.Exp[T], opExp2: ptx.Exp2[T], opExpm1: ptx.Expm1[T], opLog: ptx.Log[T],
		opLog2: ptx.Log2[T], opLog10: ptx.Log10[T], opLog1p: ptx.Log1p[T], opSin: ptx.Sin[T],
		opCos: ptx.Cos[T], opTan: ptx.Tan[T], opAsin: ptx.Asin[T], opAcos: ptx.Acos[T],
		opAtan: ptx.Atan[T], opSinh: ptx.Sinh[T], opCosh: ptx.Cosh[T], opTanh: ptx.Tanh[T],
		opAsinh: ptx.Asinh[T], opAcosh: ptx.Acosh[T], opAtanh: ptx.Atanh[T], opErf: ptx.Erf[T],
		opErfc: ptx.Erfc[T], opErfinv: ptx.Erfinv[T], opLgamma: ptx.Lgamma[T],
	}[o](x)
}

// Floor is [ptx.Floor].
func (x Expr) Floor() Expr { return opFloor.of(x) }

// Ceil is [ptx.Ceil].
func (x Expr) Ceil() Expr { return opCeil.of(x) }

// Trunc is [ptx.Trunc].
func (x Expr) Trunc() Expr { return opTrunc.of(x) }

// Round is [ptx.Round].
func (x Expr) Round() Expr { return opRound.of(x) }

// RoundToEven is [ptx.RoundToEven].
func (x Expr) RoundToEven() Expr { return opRoundToEven.of(x) }

// Sqrt is [ptx.Sqrt].
func (x Expr) Sqrt() Expr { return opSqrt.of(x) }

// Rsqrt is [ptx.Rsqrt].
func (x Expr) Rsqrt() Expr { return opRsqrt.of(x) }

// Cbrt is [ptx.Cbrt].
func (x Expr) Cbrt() Expr { return opCbrt.of(x) }

// Exp is [ptx.Exp].
func (x Expr) Exp() Expr { return opExp.of(x) }

// Exp2 is [ptx.Exp2].
func (x Expr) Exp2() Expr { return opExp2.of(x) }

// Expm1 is [ptx.Expm1].
func (x Expr) Expm1() Expr { return opExpm1.of(x) }

// Log is [ptx.Log].
func (x Expr) Log() Expr { return opLog.of(x) }

// Log2 is [ptx.Log2].
func (x Expr) Log2() Expr { return opLog2.of(x) }

// Log10 is [ptx.Log10].
func (x Expr) Log10() Expr { return opLog10.of(x) }

// Log1p is [ptx.Log1p].
func (x Expr) Log1p() Expr { return opLog1p.of(x) }

// Sin is [ptx.Sin].
func (x Expr) Sin() Expr { return opSin.of(x) }

// Cos is [ptx.Cos].
func (x Expr) Cos() Expr { return opCos.of(x) }

// Tan is [ptx.Tan].
func (x Expr) Tan() Expr { return opTan.of(x) }

// Asin is [ptx.Asin].
func (x Expr) Asin() Expr { return opAsin.of(x) }

// Acos is [ptx.Acos].
func (x Expr) Acos() Expr { return opAcos.of(x) }

// Atan is [ptx.Atan].
func (x Expr) Atan() Expr { return opAtan.of(x) }

// Sinh is [ptx.Sinh].
func (x Expr) Sinh() Expr { return opSinh.of(x) }

// Cosh is [ptx.Cosh].
func (x Expr) Cosh() Expr { return opCosh.of(x) }

// Tanh is [ptx.Tanh].
func (x Expr) Tanh() Expr { return opTanh.of(x) }

// Asinh is [ptx.Asinh].
func (x Expr) Asinh() Expr { return opAsinh.of(x) }

// Acosh is [ptx.Acosh].
func (x Expr) Acosh() Expr { return opAcosh.of(x) }

// Atanh is [ptx.Atanh].
func (x Expr) Atanh() Expr { return opAtanh.of(x) }

// Erf is [ptx.Erf].
func (x Expr) Erf() Expr { return opErf.of(x) }

// Erfc is [ptx.Erfc].
func (x Expr) Erfc() Expr { return opErfc.of(x) }

// Erfinv is [ptx.Erfinv].
func (x Expr) Erfinv() Expr { return opErfinv.of(x) }

// Lgamma is [ptx.Lgamma].
func (x Expr) Lgamma() Expr { return opLgamma.of(x) }

// Atan2 is [ptx.Atan2] of x and y, in that order.
func (x Expr) Atan2(y Expr) Expr { return opAtan2.of(x, y) }

// Hypot is [ptx.Hypot] of x and y, in that order.
func (x Expr) Hypot(y Expr) Expr { return opHypot.of(x, y) }

// Copysign is [ptx.Copysign] of x and y, in that order.
func (x Expr) Copysign(y Expr) Expr { return opCopysign.of(x, y) }
