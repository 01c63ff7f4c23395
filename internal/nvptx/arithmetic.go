package nvptx

import (
	"math"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// opcodes gives each operation's instruction on integers and on floats. T
// stands for the value type, B for the bits type and S for the signed type.
//
// Naming the rounding mode stops the assembler from fusing a product and a sum,
// so a kernel computes the same bits under every driver, and on the emulator.
var opcodes = map[ir.Op]struct{ ints, floats string }{
	ir.OpAdd:          {"add.T", "add.rn.T"},
	ir.OpSub:          {"sub.T", "sub.rn.T"},
	ir.OpMul:          {"mul.lo.T", "mul.rn.T"},
	ir.OpMulHi:        {"mul.hi.T", ""},
	ir.OpDiv:          {"div.T", "div.rn.T"},
	ir.OpRem:          {"rem.T", ""},
	ir.OpMin:          {"min.T", "min.T"},
	ir.OpMax:          {"max.T", "max.T"},
	ir.OpNeg:          {"neg.S", "neg.T"},
	ir.OpAbs:          {"abs.T", "abs.T"},
	ir.OpFMA:          {"", "fma.rn.T"},
	ir.OpSqrt:         {"", "sqrt.rn.T"},
	ir.OpFloor:        {"", "cvt.rmi.T.T"},
	ir.OpCeil:         {"", "cvt.rpi.T.T"},
	ir.OpTrunc:        {"", "cvt.rzi.T.T"},
	ir.OpRoundEven:    {"", "cvt.rni.T.T"},
	ir.OpFastExp2:     {"", "ex2.approx.ftz.T"},
	ir.OpFastLog2:     {"", "lg2.approx.ftz.T"},
	ir.OpFastSin:      {"", "sin.approx.ftz.T"},
	ir.OpFastCos:      {"", "cos.approx.ftz.T"},
	ir.OpFastTanh:     {"", "tanh.approx.T"},
	ir.OpFastRecip:    {"", "rcp.approx.ftz.T"},
	ir.OpFastRsqrt:    {"", "rsqrt.approx.ftz.T"},
	ir.OpAnd:          {"and.B", ""},
	ir.OpOr:           {"or.B", ""},
	ir.OpXor:          {"xor.B", ""},
	ir.OpNot:          {"not.B", ""},
	ir.OpShl:          {"shl.B", ""},
	ir.OpShr:          {"shr.T", ""},
	ir.OpOnesCount:    {"popc.B", ""},
	ir.OpLeadingZeros: {"clz.B", ""},
	ir.OpReverse:      {"brev.B", ""},
	ir.OpEq:           {"setp.eq.T", "setp.eq.T"},
	ir.OpNe:           {"setp.ne.T", "setp.neu.T"},
	ir.OpLt:           {"setp.lt.T", "setp.lt.T"},
	ir.OpLe:           {"setp.le.T", "setp.le.T"},
}

func (p *printer) arithmetic(in *ir.Instr) bool {
	if in.Op == ir.OpSelect {
		p.choose(in)
		return true
	}
	if in.Op == ir.OpDiv && isOne(in.Args[0]) { // the same bits, in fewer instructions
		p.result(in, "rcp.rn."+valueType(in.Args[1].Type), p.operand(in.Args[1]))
		return true
	}
	row, ok := opcodes[in.Op]
	if !ok {
		return false
	}
	t, opcode := in.Args[0].Type, row.ints
	if t.IsFloat() {
		opcode = row.floats
	} else if in.Op == ir.OpAbs && !t.IsSigned() {
		opcode = "mov.B"
	}
	opcode = strings.ReplaceAll(opcode, "T", valueType(t))
	opcode = strings.Replace(opcode, "B", bitsType(t), 1)
	opcode = strings.Replace(opcode, "S", "s"+itoa(t.Bits()), 1)
	p.result(in, opcode, p.operands(in.Args)...)
	return true
}

func isOne(v *ir.Value) bool {
	bits, _ := v.Const()
	return v.Type == ir.F32 && bits == uint64(math.Float32bits(1)) || v.Type == ir.F64 && bits == math.Float64bits(1)
}

func (p *printer) choose(in *ir.Instr) {
	cond, yes, no := p.reg(in.Args[0]), p.operand(in.Args[1]), p.operand(in.Args[2])
	if t := in.Results[0].Type; t != ir.Bool {
		// As bits: given selp.f32 between -0 and a whole number, ptxas 13.0 chooses
		// between integers and converts, which loses the sign.
		p.result(in, "selp."+bitsType(t), yes, no, cond)
		return
	}
	// There is no selp for predicates: no ^ (cond & (yes ^ no)).
	p.result(in, "xor.pred", no, p.def(pred, "and.pred", cond, p.def(pred, "xor.pred", yes, no)))
}
