package spirv

import (
	"math"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// openCLStd has the operations that are one instruction of OpenCL.std. The native
// sine and cosine promise no accuracy, and so are not among them.
var openCLStd = map[ir.Op]byKind[uint32]{
	ir.OpMin:          {spv.OpenCLstdUMin, spv.OpenCLstdSMin, spv.OpenCLstdFmin, 0},
	ir.OpMax:          {spv.OpenCLstdUMax, spv.OpenCLstdSMax, spv.OpenCLstdFmax, 0},
	ir.OpAbs:          {float: spv.OpenCLstdFabs},
	ir.OpMulHi:        {unsigned: spv.OpenCLstdUMul_hi, signed: spv.OpenCLstdSMul_hi},
	ir.OpOnesCount:    {unsigned: spv.OpenCLstdPopcount, signed: spv.OpenCLstdPopcount},
	ir.OpLeadingZeros: {unsigned: spv.OpenCLstdClz, signed: spv.OpenCLstdClz},
	ir.OpFMA:          {float: spv.OpenCLstdFma},
	ir.OpSqrt:         {float: spv.OpenCLstdSqrt},
	ir.OpFloor:        {float: spv.OpenCLstdFloor},
	ir.OpCeil:         {float: spv.OpenCLstdCeil},
	ir.OpTrunc:        {float: spv.OpenCLstdTrunc},
	ir.OpRoundEven:    {float: spv.OpenCLstdRint},
	ir.OpFastExp2:     {float: spv.OpenCLstdNative_exp2},
	ir.OpFastLog2:     {float: spv.OpenCLstdNative_log2},
	ir.OpFastSin:      {float: spv.OpenCLstdSin},
	ir.OpFastCos:      {float: spv.OpenCLstdCos},
	ir.OpFastTanh:     {float: spv.OpenCLstdTanh},
	ir.OpFastRecip:    {float: spv.OpenCLstdNative_recip},
	ir.OpFastRsqrt:    {float: spv.OpenCLstdNative_rsqrt},
}

func (w *openCL) library(op ir.Op, t ir.Type, x ...id) id {
	switch {
	case op == ir.OpReverse:
		return w.reverse(t, x[0])
	case op == ir.OpAbs && t.IsSigned() && !t.IsFloat(): // LLVM may take s_abs of the least integer for undefined
		return w.compute(ir.OpMax, t, x[0], w.compute(ir.OpNeg, t, x[0]))
	}
	result := w.Op(spv.OpExtInst, w.typeOf(t), append([]id{w.Import("OpenCL.std"), openCLStd[op].of(t)}, x...)...)
	if op == ir.OpOnesCount || op == ir.OpLeadingZeros {
		return w.resize(ir.U32, t.Unsigned(), result)
	}
	if (op == ir.OpMin || op == ir.OpMax) && t.IsFloat() && w.target.IEEE {
		return w.orderZeros(op, t, x[0], x[1], result)
	}
	return result
}

// orderZeros puts -0 below +0, of which fmin and fmax may return either. Equal
// operands differ at most in their signs.
func (w *openCL) orderZeros(op ir.Op, t ir.Type, x, y, extreme id) id {
	float, bits, join := w.typeOf(t), w.integer(t.Size()), spv.OpBitwiseOr
	if op == ir.OpMax {
		join = spv.OpBitwiseAnd
	}
	joined := w.Op(join, bits, w.bitcast(bits, float, x), w.bitcast(bits, float, y))
	return w.Op(spv.OpSelect, float, w.compute(ir.OpEq, t, x, y), w.bitcast(float, bits, joined), extreme)
}

// reverse swaps neighbouring bits, then pairs, and so on. Only shaders have the instruction.
func (w *openCL) reverse(t ir.Type, x id) id {
	for n := 1; n < t.Bits(); n *= 2 {
		lower, count := w.constant(t, math.MaxUint64/(uint64(1)<<n+1)), w.constant(t, uint64(n))
		up := w.Op(spv.OpShiftLeftLogical, w.typeOf(t), w.compute(ir.OpAnd, t, x, lower), count)
		down := w.compute(ir.OpAnd, t, w.Op(spv.OpShiftRightLogical, w.typeOf(t), x, count), lower)
		x = w.compute(ir.OpOr, t, up, down)
	}
	return x
}

// exact has nothing to add: contraction is off for the whole entry point.
func (w *openCL) exact(_ ir.Type, x id) id { return x }

// shiftCount makes the count as wide as what it shifts, as LLVM requires.
func (w *openCL) shiftCount(t ir.Type, count id) id { return w.resize(t, ir.U32, count) }

func (w *openCL) bitField(word id, offset, bits int, signed bool) id {
	if signed {
		return w.imm(spv.OpShiftRightArithmetic, w.imm(spv.OpShiftLeftLogical, word, 32-offset-bits), 32-bits)
	}
	return w.imm(spv.OpBitwiseAnd, w.imm(spv.OpShiftRightLogical, word, offset), 1<<bits-1)
}

// construct inserts one part at a time: old translators construct only from constants.
func (w *openCL) construct(typ id, parts ...id) id {
	x := w.Constant(spv.OpUndef, typ)
	for i, part := range parts {
		x = w.Op(spv.OpCompositeInsert, typ, part, x, uint32(i))
	}
	return x
}
