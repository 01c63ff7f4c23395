package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// glsl has the operations that are one instruction of GLSL.std.450.
var glsl = map[ir.Op]byKind[uint32]{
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

func (w *shader) library(op ir.Op, t ir.Type, x ...id) id {
	typ := w.typeOf(t)
	if instruction := glsl[op].of(t); instruction != 0 {
		return w.exact(t, w.std(instruction, typ, x...))
	}
	switch op {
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

// std applies one of the GLSL.std.450 instructions.
func (w *shader) std(instruction uint32, typ id, operands ...id) id {
	return w.Op(spv.OpExtInst, typ, append([]id{w.Import("GLSL.std.450"), instruction}, operands...)...)
}

func (w *shader) exact(t ir.Type, x id) id {
	if t.IsFloat() {
		w.Decorate(x, spv.DecorationNoContraction)
	}
	return x
}

// twoWords applies an instruction that gives a low and a high word.
func (w *shader) twoWords(op spv.Op, x, y id) (low, high id) {
	both := w.split(w.Op(op, w.Type(spv.OpTypeStruct, w.word, w.word), x, y), 2)
	return both[0], both[1]
}

func (w *shader) mulHi(t ir.Type, x, y id) id {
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
func (w *shader) scanBits(op ir.Op, t ir.Type, x id) id {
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

func (w *shader) shiftCount(_ ir.Type, count id) id { return count }

func (w *shader) bitField(word id, offset, bits int, signed bool) id {
	op := spv.OpBitFieldUExtract
	if signed {
		op = spv.OpBitFieldSExtract
	}
	return w.Op(op, w.word, word, w.number(offset), w.number(bits))
}

func (w *shader) construct(typ id, parts ...id) id {
	return w.Op(spv.OpCompositeConstruct, typ, parts...)
}
