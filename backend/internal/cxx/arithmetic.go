package cxx

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// operators has the operations that are a binary operator, whatever the sign.
var operators = map[ir.Op]string{
	ir.OpAdd: "+", ir.OpSub: "-", ir.OpMul: "*", ir.OpDiv: "/",
	ir.OpAnd: "&", ir.OpOr: "|", ir.OpXor: "^", ir.OpEq: "==", ir.OpNe: "!=",
}

// floatFunctions and bitFunctions have those that are a call.
var (
	floatFunctions = map[ir.Op]string{
		ir.OpMul: "times", ir.OpMin: "fmin", ir.OpMax: "fmax", ir.OpAbs: "fabs", ir.OpFMA: "fma", ir.OpSqrt: "sqrt",
		ir.OpFloor: "floor", ir.OpCeil: "ceil", ir.OpTrunc: "trunc", ir.OpRoundEven: "rint",
		ir.OpFastExp2: "fast_exp2", ir.OpFastLog2: "fast_log2", ir.OpFastSin: "fast_sin", ir.OpFastCos: "fast_cos",
		ir.OpFastTanh: "fast_tanh", ir.OpFastRecip: "fast_recip", ir.OpFastRsqrt: "fast_rsqrt",
	}
	bitFunctions = map[ir.Op]string{ir.OpOnesCount: "ones_count", ir.OpLeadingZeros: "leading_zeros", ir.OpReverse: "reversed"}
)

func (p *printer) arithmetic(in *ir.Instr) bool {
	if in.Op < ir.OpAdd || in.Op > ir.OpSelect {
		return false
	}
	p.define(in.Results[0], p.compute(in))
	return true
}

func (p *printer) compute(in *ir.Instr) string {
	t, x := in.Args[0].Type, make([]string, len(in.Args))
	for i, v := range in.Args {
		x[i] = p.value(v)
	}
	switch op := in.Op; {
	case op == ir.OpSelect:
		return fmt.Sprintf("%s ? %s : %s", x[0], x[1], x[2])
	case op == ir.OpLt:
		return p.signed(in.Args[0]) + " < " + p.signed(in.Args[1])
	case op == ir.OpLe:
		return p.signed(in.Args[0]) + " <= " + p.signed(in.Args[1])
	case op == ir.OpNeg:
		return "-" + x[0]
	case op == ir.OpNot && t == ir.Bool:
		return "!" + x[0]
	case t.IsFloat() && floatFunctions[op] != "":
		return call(floatFunctions[op], x...)
	case t.IsInt() && (op == ir.OpDiv || op == ir.OpRem):
		return p.divide(in)
	case operators[op] != "":
		return x[0] + " " + operators[op] + " " + x[1]
	}
	return p.integer(in, x)
}

// integer returns the operations on integers that no operator is.
func (p *printer) integer(in *ir.Instr, x []string) string {
	t, zero := in.Args[0].Type, literal(in.Args[0].Type, 0)
	ifNegative := func(i int, yes, no string) string {
		if !t.IsSigned() {
			return no
		}
		return fmt.Sprintf("(%s < 0 ? %s : %s)", p.signed(in.Args[i]), yes, no)
	}
	switch in.Op {
	case ir.OpNot:
		return "~" + x[0]
	case ir.OpAbs:
		return ifNegative(0, "-"+x[0], x[0])
	case ir.OpMin:
		return fmt.Sprintf("%s < %s ? %s : %s", p.signed(in.Args[0]), p.signed(in.Args[1]), x[0], x[1])
	case ir.OpMax:
		return fmt.Sprintf("%s < %s ? %s : %s", p.signed(in.Args[0]), p.signed(in.Args[1]), x[1], x[0])
	case ir.OpMulHi:
		if !t.IsSigned() {
			return call("mul_high", x...)
		}
		// A negative factor is taken for 2ⁿ more than it is.
		return call("mul_high", x...) + " - " + ifNegative(0, x[1], zero) + " - " + ifNegative(1, x[0], zero)
	case ir.OpShl, ir.OpShr:
		return p.shift(in)
	default:
		return call(bitFunctions[in.Op], x...)
	}
}

// shift allows any count. C++ leaves those from the width up undefined.
func (p *printer) shift(in *ir.Instr) string {
	t, count := in.Args[0].Type, p.value(in.Args[1])
	x := p.value(in.Args[0]) + " << "
	if in.Op == ir.OpShr {
		x = p.signed(in.Args[0]) + " >> "
	}
	if c, ok := in.Args[1].Const(); ok && c < uint64(t.Bits()) {
		return x + count
	}
	beyond := "0"
	if in.Op == ir.OpShr && t.IsSigned() {
		beyond = fmt.Sprint(x, t.Bits()-1)
	}
	return fmt.Sprintf("%s < %du ? %s%s : %s", count, t.Bits(), x, count, beyond)
}

// divide divides by one instead of by zero, or of making a quotient that overflows,
// both of which are undefined behaviour. For the second that gives Go's results.
func (p *printer) divide(in *ir.Instr) string {
	t, x, y := in.Args[0].Type, in.Args[0], in.Args[1]
	divisor := p.signed(y)
	if c, ok := y.Const(); !ok || int64(c) <= 0 {
		bad := divisor + " == 0"
		if t.IsSigned() {
			bad += fmt.Sprintf(" || (%s == -1 && %s == %s)", divisor, p.value(x), literal(t, 1<<(t.Bits()-1)))
		}
		divisor = fmt.Sprintf("(%s ? 1 : %s)", bad, divisor)
	}
	if in.Op == ir.OpRem {
		return p.signed(x) + " % " + divisor
	}
	return p.signed(x) + " / " + divisor
}
