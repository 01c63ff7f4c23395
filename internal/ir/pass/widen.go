package pass

import (
	"math"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// WidenArithmetic computes in 32 bits whatever was asked of a narrower type,
// and narrows the result. For one operation on small floats that gives the
// correctly rounded result, as float32 has over twice their precision; FMA
// alone may round twice.
//
// Afterwards narrow types are only stored, moved and converted: integers to and
// from other integers, and floats to and from F32.
func WidenArithmetic(k *ir.Kernel) {
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		switch {
		case in.Op == ir.OpConvert:
			return one(splitConversion(e, in.Args[0], in.Results[0].Type))
		case ir.OpAdd <= in.Op && in.Op <= ir.OpLe, in.Op == ir.OpShuffle, in.Op == ir.OpSubgroupReduce:
			if isNarrow(in.Args[0].Type) {
				return one(widen(e, in))
			}
		}
		return nil
	})
}

func isNarrow(t ir.Type) bool { return t != ir.Bool && t.Size() < 4 }

func wider(t ir.Type) ir.Type {
	switch {
	case t.IsFloat():
		return ir.F32
	case t.IsSigned():
		return ir.I32
	}
	return ir.U32
}

func widen(e *ir.Emitter, in *ir.Instr) *ir.Value {
	x, t := in.Args[0], in.Args[0].Type
	spare := uint64(32 - t.Bits())
	rawBits := func() *ir.Value { return e.Convert(ir.U32, e.Bitcast(t.Unsigned(), x)) }
	switch in.Op {
	case ir.OpOnesCount:
		return e.Arith(in.Op, rawBits())
	case ir.OpLeadingZeros:
		return e.Imm(ir.OpSub, e.Arith(in.Op, rawBits()), spare)
	case ir.OpReverse:
		return e.Convert(t, e.Imm(ir.OpShr, e.Arith(in.Op, rawBits()), spare))
	case ir.OpShuffle:
		moved := e.Emit(ir.Instr{Op: in.Op, Attr: in.Attr, Args: []*ir.Value{rawBits(), in.Args[1]}}, ir.U32)[0]
		return e.Bitcast(t, e.Convert(t.Unsigned(), moved))
	default:
	}
	args := make([]*ir.Value, len(in.Args))
	for i, a := range in.Args {
		if args[i] = a; a.Type == t {
			args[i] = e.Convert(wider(t), a)
		}
	}
	switch {
	case in.Op == ir.OpMulHi:
		return e.Convert(t, e.Imm(ir.OpShr, e.Arith(ir.OpMul, args...), uint64(t.Bits())))
	case in.Results[0].Type == ir.Bool:
		return e.Op(in.Op, ir.Bool, args...)
	}
	return e.Convert(t, e.Emit(ir.Instr{Op: in.Op, Attr: in.Attr, Args: args}, wider(t))[0])
}

// splitConversion routes a conversion of a narrow type through a 32-bit one.
// It returns nil for the conversions that remain.
func splitConversion(e *ir.Emitter, x *ir.Value, to ir.Type) *ir.Value {
	switch from := x.Type; {
	case from.IsSmallFloat() && to != ir.F32, from.IsInt() && isNarrow(from) && to.IsFloat():
		return e.Convert(to, e.Convert(wider(from), x))
	case from == ir.F64 && to.IsSmallFloat():
		return e.Convert(to, floatToOdd(e, x))
	case from.IsInt() && to.IsSmallFloat():
		return e.Convert(to, intToOdd(e, x))
	case from.IsFloat() && to.IsInt() && isNarrow(to):
		lowest, highest := uint64(0), to.Wrap(math.MaxUint64)
		if to.IsSigned() {
			highest = 1<<(to.Bits()-1) - 1
			lowest = ^highest
		}
		return e.Convert(to, e.Imm(ir.OpMin, e.Imm(ir.OpMax, e.Convert(ir.I32, x), lowest), highest))
	}
	return nil
}

// floatToOdd rounds a float64 to the neighbouring float32 whose last bit is
// set, unless it is exact. Rounding that again is as good as rounding once.
func floatToOdd(e *ir.Emitter, x *ir.Value) *ir.Value {
	nearest := e.Convert(ir.F32, x)
	size, rounded := e.Arith(ir.OpAbs, x), e.Arith(ir.OpAbs, e.Convert(ir.F64, nearest))
	bits := e.Bitcast(ir.U32, nearest)
	grew, shrank := e.Op(ir.OpLt, ir.Bool, size, rounded), e.Op(ir.OpLt, ir.Bool, rounded, size)
	odd := e.Imm(ir.OpOr, e.Select(grew, e.Imm(ir.OpSub, bits, 1), bits), 1)
	return e.Bitcast(ir.F32, e.Select(e.Arith(ir.OpOr, grew, shrank), odd, bits))
}

// intToOdd is floatToOdd for integers: the bits that float32 could not keep
// collapse into one sticky bit.
func intToOdd(e *ir.Emitter, x *ir.Value) *ir.Value {
	// The float32 nearest x has x's length in its exponent, or one more.
	exponent := e.Imm(ir.OpShr, e.Bitcast(ir.U32, e.Arith(ir.OpAbs, e.Convert(ir.F32, x))), 23)
	const kept = 127 + 22
	unit := e.Arith(ir.OpShl, e.Const(x.Type, 1), e.Imm(ir.OpSub, e.Imm(ir.OpMax, exponent, kept), kept))
	lost := e.Arith(ir.OpAnd, x, e.Imm(ir.OpSub, unit, 1))
	odd := e.Arith(ir.OpOr, e.Arith(ir.OpXor, x, lost), unit)
	return e.Convert(ir.F32, e.Select(e.Imm(ir.OpEq, lost, 0), x, odd))
}
