package wgsl

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// forms gives the operations that are one WGSL expression, whatever their type.
var forms = map[ir.Op]string{
	ir.OpAdd:       "%s + %s",
	ir.OpSub:       "%s - %s",
	ir.OpMul:       "%s * %s",
	ir.OpMin:       "min(%s, %s)",
	ir.OpMax:       "max(%s, %s)",
	ir.OpNeg:       "-%s",
	ir.OpAbs:       "abs(%s)",
	ir.OpFMA:       "fma(%s, %s, %s)",
	ir.OpSqrt:      "sqrt(%s)",
	ir.OpFloor:     "floor(%s)",
	ir.OpCeil:      "ceil(%s)",
	ir.OpTrunc:     "trunc(%s)",
	ir.OpRoundEven: "round(%s)",
	ir.OpFastExp2:  "exp2(%s)",
	ir.OpFastLog2:  "log2(%s)",
	ir.OpFastSin:   "sin(%s)",
	ir.OpFastCos:   "cos(%s)",
	ir.OpFastTanh:  "tanh(clamp(%s, -10f, 10f))", // it may be a quotient of exponentials, which overflow
	ir.OpFastRecip: "1f / %s",
	ir.OpFastRsqrt: "inverseSqrt(%s)",

	ir.OpAnd:          "%s & %s",
	ir.OpOr:           "%s | %s",
	ir.OpXor:          "%s ^ %s",
	ir.OpNot:          "~%s",
	ir.OpOnesCount:    "countOneBits(u32(%s))",
	ir.OpLeadingZeros: "countLeadingZeros(u32(%s))",
	ir.OpReverse:      "reverseBits(%s)",

	ir.OpEq:     "%s == %s",
	ir.OpNe:     "%s != %s",
	ir.OpLt:     "%s < %s",
	ir.OpLe:     "%s <= %s",
	ir.OpSelect: "select(%[3]s, %[2]s, %[1]s)",
}

type typedOp struct {
	ir.Op
	scalar
}

// exceptions overrides forms for one type.
var exceptions = map[typedOp]string{
	{ir.OpNeg, u32}:     "0u - %s",
	{ir.OpXor, boolean}: "%s != %s",
	{ir.OpNot, boolean}: "!%s",
}

// expression returns the value of an instruction with one result.
func (p *printer) expression(in *ir.Instr) string {
	switch in.Op {
	case ir.OpBuiltin:
		return p.builtin(ir.AttrOf[ir.Builtin](in))
	case ir.OpLen:
		return p.length(ir.AttrOf[ir.Length](in).Array)
	case ir.OpShuffle, ir.OpAny, ir.OpAll, ir.OpSubgroupReduce:
		return p.collective(in)
	case ir.OpConvert, ir.OpBitcast:
		return p.convert(in)
	case ir.OpPack:
		return p.pack(in.Args)
	case ir.OpShl, ir.OpShr:
		return p.shift(in)
	case ir.OpDiv, ir.OpRem:
		return p.divide(in)
	case ir.OpMulHi:
		if p.helpers[mulHiU32] = true; in.Args[0].Type.IsSigned() {
			return p.call(mulHiI32, p.operands(in)...)
		}
		return p.call(mulHiU32, p.operands(in)...)
	default:
	}
	form, ok := exceptions[typedOp{in.Op, typeOf(in.Args[0].Type)}]
	if !ok {
		form = forms[in.Op]
	}
	var args []any
	for _, a := range p.operands(in) {
		args = append(args, a)
	}
	return fmt.Sprintf(form, args...)
}

func (p *printer) divide(in *ir.Instr) string {
	args := p.operands(in)
	if c, ok := in.Args[1].Const(); ok && c == 0 {
		args[1] = p.atRuntime(in.Args[1])
	}
	switch {
	case in.Op == ir.OpDiv:
		return args[0] + " / " + args[1]
	case in.Args[0].Type.IsSigned():
		return p.call(remI32, args...)
	}
	return args[0] + " % " + args[1]
}

// shift allows any count, where WGSL takes it modulo 32.
func (p *printer) shift(in *ir.Instr) string {
	args, t, operator := p.operands(in), typeOf(in.Args[0].Type), "<<"
	if in.Op == ir.OpShr {
		operator = ">>"
	}
	switch x, count := args[0], in.Args[1]; {
	case below32(count):
		return fmt.Sprintf("%s %s %s", x, operator, args[1])
	case in.Op == ir.OpShr && t == i32:
		return fmt.Sprintf("%s >> min(%s, 31u)", x, args[1])
	default:
		return fmt.Sprintf("select(%s, %s %s (%[4]s & 31u), %[4]s <= 31u)", p.literal(t, 0), x, operator, args[1])
	}
}

func below32(count *ir.Value) bool {
	if count.Is(ir.OpAnd) {
		count = count.Def.Args[1]
	}
	c, ok := count.Const()
	return ok && c < 32
}

// convert prints what [pass.WidenArithmetic] and [pass.SoftConversions] leave.
func (p *printer) convert(in *ir.Instr) string {
	x, from, to := p.atRuntime(in.Args[0]), in.Args[0].Type, in.Results[0].Type
	if in.Op == ir.OpConvert && from.IsFloat() != to.IsFloat() {
		switch {
		case to == ir.I32:
			return p.call(saturateI32, x)
		case to == ir.U32:
			return p.call(saturateU32, x)
		case from == ir.U32:
			return p.call(roundU32, x)
		}
		return apply("f32", x)
	}
	x = cast(typeOf(to), typeOf(from), x)
	if to.Size() == 4 || typeOf(to) == typeOf(from) && to.Size() >= from.Size() {
		return x
	}
	return field(to, x, 0)
}

// field returns the i-th narrow t in a word that has t's WGSL type.
func field(t ir.Type, word string, i int) string {
	return fmt.Sprintf("extractBits(%s, %du, %du)", word, i*t.Bits(), t.Bits())
}

func (p *printer) unpack(in *ir.Instr) {
	t := in.Results[0].Type
	word := cast(typeOf(t), u32, p.atRuntime(in.Args[0]))
	if len(in.Results) == 1 {
		p.define(in.Results[0], word)
		return
	}
	for i, r := range in.Results {
		p.define(r, field(t, word, i))
	}
}

func (p *printer) pack(values []*ir.Value) string {
	t := values[0].Type
	var terms []string
	var constant uint64
	for i, v := range values {
		if c, ok := v.Const(); ok {
			constant |= t.Unsigned().Wrap(c) << (i * t.Bits())
			continue
		}
		term := p.operandAs(u32, v)
		if t.IsSigned() && i < len(values)-1 {
			term = field(t, term, 0)
		}
		if i > 0 {
			term = fmt.Sprintf("(%s << %du)", term, i*t.Bits())
		}
		terms = append(terms, term)
	}
	if len(terms) == 0 {
		return p.call(identity(u32), p.literal(u32, uint32(constant)))
	}
	if constant != 0 {
		terms = append(terms, p.literal(u32, uint32(constant)))
	}
	return strings.Join(terms, " | ")
}
