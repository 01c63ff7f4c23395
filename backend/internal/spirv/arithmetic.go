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
	switch typ, opcode := w.typeOf(t), opcodes[op].of(t); {
	case op == ir.OpAbs && !t.IsFloat() && !t.IsSigned():
		return x[0]
	case opcode == spv.OpLogicalNot && w.negatesByComparing:
		return w.Op(spv.OpLogicalEqual, typ, x[0], w.constant(t, 0))
	case opcode == 0:
		return w.flavour.library(op, t, x...)
	case op >= ir.OpEq:
		return w.Op(opcode, w.boolean, x...)
	default:
		return w.flavour.exact(t, w.Op(opcode, typ, x...))
	}
}

// shift allows any count. SPIR-V leaves those from the width up undefined.
func (w *writer) shift(in *ir.Instr) id {
	t, x, count := in.Args[0].Type, w.value(in.Args[0]), w.value(in.Args[1])
	op, typ, last := spv.OpShiftLeftLogical, w.typeOf(t), w.number(t.Bits()-1)
	if in.Op == ir.OpShr {
		op = byKind[spv.Op]{unsigned: spv.OpShiftRightLogical, signed: spv.OpShiftRightArithmetic}.of(t)
	}
	if c, ok := in.Args[1].Const(); ok && c < uint64(t.Bits()) {
		return w.Op(op, typ, x, w.flavour.shiftCount(t, count))
	}
	shifted := w.Op(op, typ, x, w.flavour.shiftCount(t, w.compute(ir.OpMin, ir.U32, count, last)))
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
	sign := func(x id) id { return w.Op(spv.OpShiftRightArithmetic, typ, x, w.flavour.shiftCount(t, w.number(63))) }
	negateIf := func(x, sign id) id { return w.compute(ir.OpSub, t, w.compute(ir.OpXor, t, x, sign), sign) }
	signX, signY := sign(x), sign(y)
	return negateIf(w.Op(spv.OpUDiv, typ, negateIf(x, signX), negateIf(y, signY)), w.compute(ir.OpXor, t, signX, signY))
}
