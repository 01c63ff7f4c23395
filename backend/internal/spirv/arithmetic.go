package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// byKind holds something for each kind of type, or zero.
type byKind[T any] struct{ unsigned, signed, float, boolean T }

func (b byKind[T]) of(t ir.Type) T {
	switch {
	case t == ir.Bool:
		return b.boolean
	case t.IsFloat():
		return b.float
	case t.IsSigned():
		return b.signed
	}
	return b.unsigned
}

// opcodes has the operations that are one core instruction.
var opcodes = map[ir.Op]byKind[spv.Op]{
	ir.OpAdd: {spv.OpIAdd, spv.OpIAdd, spv.OpFAdd, 0},
	ir.OpSub: {spv.OpISub, spv.OpISub, spv.OpFSub, 0},
	ir.OpMul: {spv.OpIMul, spv.OpIMul, spv.OpFMul, 0},
	ir.OpDiv: {float: spv.OpFDiv},
	ir.OpNeg: {spv.OpSNegate, spv.OpSNegate, spv.OpFNegate, 0},
	ir.OpAnd: {spv.OpBitwiseAnd, spv.OpBitwiseAnd, 0, spv.OpLogicalAnd},
	ir.OpOr:  {spv.OpBitwiseOr, spv.OpBitwiseOr, 0, spv.OpLogicalOr},
	ir.OpXor: {spv.OpBitwiseXor, spv.OpBitwiseXor, 0, spv.OpLogicalNotEqual},
	ir.OpNot: {spv.OpNot, spv.OpNot, 0, spv.OpLogicalNot},
	ir.OpEq:  {spv.OpIEqual, spv.OpIEqual, spv.OpFOrdEqual, 0},
	ir.OpNe:  {spv.OpINotEqual, spv.OpINotEqual, spv.OpFUnordNotEqual, 0},
	ir.OpLt:  {spv.OpULessThan, spv.OpSLessThan, spv.OpFOrdLessThan, 0},
	ir.OpLe:  {spv.OpULessThanEqual, spv.OpSLessThanEqual, spv.OpFOrdLessThanEqual, 0},
}

// extended has the operations that are one instruction of GLSL.std.450.
var extended = map[ir.Op]byKind[uint32]{
	ir.OpMin:       {spv.GLSLstd450UMin, spv.GLSLstd450SMin, spv.GLSLstd450NMin, 0},
	ir.OpMax:       {spv.GLSLstd450UMax, spv.GLSLstd450SMax, spv.GLSLstd450NMax, 0},
	ir.OpAbs:       {signed: spv.GLSLstd450SAbs, float: spv.GLSLstd450FAbs},
	ir.OpSqrt:      {float: spv.GLSLstd450Sqrt},
	ir.OpFloor:     {float: spv.GLSLstd450Floor},
	ir.OpCeil:      {float: spv.GLSLstd450Ceil},
	ir.OpTrunc:     {float: spv.GLSLstd450Trunc},
	ir.OpRoundEven: {float: spv.GLSLstd450RoundEven},
	ir.OpFastExp2:  {float: spv.GLSLstd450Exp2},
	ir.OpFastLog2:  {float: spv.GLSLstd450Log2},
	ir.OpFastSin:   {float: spv.GLSLstd450Sin},
	ir.OpFastCos:   {float: spv.GLSLstd450Cos},
	ir.OpFastRsqrt: {float: spv.GLSLstd450InverseSqrt},
}

func (w *writer) arithmetic(in *ir.Instr) bool {
	var result id
	switch {
	case in.Op == ir.OpConst: // declared where it is used
		return true
	case in.Op == ir.OpSelect:
		result = w.Op(spv.OpSelect, w.typeOf(in.Results[0].Type), w.operands(in.Args)...)
	case in.Op < ir.OpAdd || in.Op > ir.OpLe:
		return false
	case in.Op == ir.OpShl || in.Op == ir.OpShr:
		result = w.shift(in)
	case (in.Op == ir.OpDiv || in.Op == ir.OpRem) && in.Args[0].Type.IsInt():
		result = w.divide(in)
	default:
		result = w.compute(in.Op, in.Args[0].Type, w.operands(in.Args)...)
	}
	w.values[in.Results[0]] = result
	return true
}

// compute applies op to operands of type t.
func (w *writer) compute(op ir.Op, t ir.Type, x ...id) id {
	typ := w.typeOf(t)
	if opcode := opcodes[op].of(t); opcode != 0 {
		if op >= ir.OpEq {
			return w.Op(opcode, w.boolean, x...)
		}
		return w.exact(t, w.Op(opcode, typ, x...))
	}
	if instruction := extended[op].of(t); instruction != 0 {
		return w.exact(t, w.std(instruction, typ, x...))
	}
	switch op {
	case ir.OpAbs: // of an unsigned number
		return x[0]
	case ir.OpFMA:
		if t == ir.F32 && w.target.FMA32 || t == ir.F64 && w.target.FMA64 {
			w.Require(spv.CapabilityFMAKHR, "SPV_KHR_fma")
			return w.exact(t, w.Op(spv.OpFmaKHR, typ, x...))
		}
		return w.exact(t, w.std(spv.GLSLstd450Fma, typ, x...))
	case ir.OpFastRecip:
		return w.compute(ir.OpDiv, t, w.real(t, 1), x[0])
	case ir.OpFastTanh:
		// Tanh may be a quotient of exponentials, which overflow long after it has reached ±1.
		flat := w.compute(ir.OpLt, t, w.real(t, 10), w.compute(ir.OpAbs, t, x[0]))
		return w.Op(spv.OpSelect, typ, flat, w.std(spv.GLSLstd450FSign, typ, x[0]), w.std(spv.GLSLstd450Tanh, typ, x[0]))
	case ir.OpMulHi:
		return w.mulHi(t, x[0], x[1])
	default:
		return w.scanBits(op, t, x[0])
	}
}

// exact stops the driver from fusing or reordering the operation that made x, if t is a float.
func (w *writer) exact(t ir.Type, x id) id {
	if t.IsFloat() {
		w.Decorate(x, spv.DecorationNoContraction)
	}
	return x
}

// shift allows any count. SPIR-V leaves those from the width up undefined.
func (w *writer) shift(in *ir.Instr) id {
	t, x, count := in.Args[0].Type, w.value(in.Args[0]), w.value(in.Args[1])
	op, typ, last := spv.OpShiftLeftLogical, w.typeOf(t), w.number(t.Bits()-1)
	if in.Op == ir.OpShr {
		op = byKind[spv.Op]{unsigned: spv.OpShiftRightLogical, signed: spv.OpShiftRightArithmetic}.of(t)
	}
	if c, ok := in.Args[1].Const(); ok && c < uint64(t.Bits()) {
		return w.Op(op, typ, x, count)
	}
	shifted := w.Op(op, typ, x, w.compute(ir.OpMin, ir.U32, count, last))
	if op == spv.OpShiftRightArithmetic {
		return shifted
	}
	return w.Op(spv.OpSelect, typ, w.compute(ir.OpLe, ir.U32, count, last), shifted, w.constant(t, 0))
}

// divide divides by one instead of by zero, or of making a quotient that overflows,
// both of which are undefined behaviour. For the second that gives Go's results.
func (w *writer) divide(in *ir.Instr) id {
	t, x, y := in.Args[0].Type, w.value(in.Args[0]), w.value(in.Args[1])
	is := func(x id, bits uint64) id { return w.compute(ir.OpEq, t, x, w.constant(t, bits)) }
	if c, ok := in.Args[1].Const(); !ok || int64(c) <= 0 {
		bad := is(y, 0)
		if t.IsSigned() {
			bad = w.compute(ir.OpOr, ir.Bool, bad, w.compute(ir.OpAnd, ir.Bool, is(x, 1<<(t.Bits()-1)), is(y, ^uint64(0))))
		}
		y = w.Op(spv.OpSelect, w.typeOf(t), bad, w.constant(t, 1), y)
	}
	quotient := w.quotient(t, x, y)
	if in.Op == ir.OpDiv {
		return quotient
	}
	// Vulkan leaves OpSRem undefined for negative operands.
	return w.compute(ir.OpSub, t, x, w.compute(ir.OpMul, t, quotient, y))
}

// quotient divides an int64 by way of its magnitude. NVIDIA's compiler gets some
// signed 64-bit divisions wrong, which is also why a pass removes those by constants.
func (w *writer) quotient(t ir.Type, x, y id) id {
	typ := w.typeOf(t)
	if t != ir.I64 {
		return w.Op(byKind[spv.Op]{unsigned: spv.OpUDiv, signed: spv.OpSDiv}.of(t), typ, x, y)
	}
	sign := func(x id) id { return w.Op(spv.OpShiftRightArithmetic, typ, x, w.number(63)) }
	negateIf := func(x, sign id) id { return w.compute(ir.OpSub, t, w.compute(ir.OpXor, t, x, sign), sign) }
	signX, signY := sign(x), sign(y)
	return negateIf(w.Op(spv.OpUDiv, typ, negateIf(x, signX), negateIf(y, signY)), w.compute(ir.OpXor, t, signX, signY))
}

// twoWords applies an instruction that gives a low and a high word.
func (w *writer) twoWords(op spv.Op, x, y id) (low, high id) {
	both := w.split(w.Op(op, w.Type(spv.OpTypeStruct, w.word, w.word), x, y), 2)
	return both[0], both[1]
}

func (w *writer) mulHi(t ir.Type, x, y id) id {
	if t.Size() == 4 {
		_, high := w.twoWords(byKind[spv.Op]{unsigned: spv.OpUMulExtended, signed: spv.OpSMulExtended}.of(t), x, y)
		return high
	}
	// No shading language has the 64-bit instruction, so drivers cannot be trusted with it.
	typ := w.typeOf(t)
	low := func(x id) id { return w.compute(ir.OpAnd, t, x, w.constant(t, 1<<32-1)) }
	high := func(x id) id { return w.Op(spv.OpShiftRightLogical, typ, x, w.number(32)) }
	mulAdd := func(x, y, z id) id { return w.compute(ir.OpAdd, t, w.compute(ir.OpMul, t, x, y), z) }
	first := mulAdd(high(x), low(y), high(w.compute(ir.OpMul, t, low(x), low(y))))
	second := mulAdd(low(x), high(y), low(first))
	product := mulAdd(high(x), high(y), w.compute(ir.OpAdd, t, high(first), high(second)))
	if t.IsSigned() { // a negative factor was taken for 2⁶⁴ more than it is
		excess := func(x, y id) id {
			return w.compute(ir.OpAnd, t, w.Op(spv.OpShiftRightArithmetic, typ, x, w.number(63)), y)
		}
		product = w.compute(ir.OpSub, t, product, w.compute(ir.OpAdd, t, excess(x, y), excess(y, x)))
	}
	return product
}

// scanBits counts or reverses bits, which Vulkan does only a word at a time.
func (w *writer) scanBits(op ir.Op, t ir.Type, x id) id {
	words := w.toWords(t, x)
	results := make([]id, len(words))
	for i, word := range words {
		switch op {
		case ir.OpOnesCount:
			results[i] = w.Op(spv.OpBitCount, w.word, word)
		case ir.OpLeadingZeros: // the highest bit of zero is -1
			results[i] = w.compute(ir.OpSub, ir.U32, w.number(31), w.std(spv.GLSLstd450FindUMsb, w.word, word))
		default:
			results[i] = w.Op(spv.OpBitReverse, w.word, word)
		}
	}
	if len(words) == 1 {
		return results[0]
	}
	low, high := results[0], results[1]
	if op == ir.OpReverse {
		return w.fromWords(t, high, low)
	}
	if op == ir.OpLeadingZeros {
		low = w.Op(spv.OpSelect, w.word, w.compute(ir.OpEq, ir.U32, words[1], w.number(0)), low, w.number(0))
	}
	return w.compute(ir.OpAdd, ir.U32, low, high)
}
