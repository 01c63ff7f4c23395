package pass

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// SoftConversions returns a pass that converts between F32 and the given small
// floats with integer arithmetic, for targets that have no instruction for it.
// It follows [WidenArithmetic], and gives the bits that the hardware would.
func SoftConversions(types ...ir.Type) Pass {
	return func(k *ir.Kernel) {
		rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
			if in.Op != ir.OpConvert {
				return nil
			}
			switch x, to := in.Args[0], in.Results[0].Type; {
			case slices.Contains(types, x.Type):
				return one(formats[x.Type].decode(e, e.Convert(ir.U32, e.Bitcast(x.Type.Unsigned(), x))))
			case slices.Contains(types, to):
				return one(e.Bitcast(to, e.Convert(to.Unsigned(), formats[to].encode(e, x))))
			}
			return nil
		})
	}
}

// format describes a small float. Magnitudes are its bits without the sign.
type format struct {
	width, mantissa uint64
	bias            int
	largest         uint64 // the greatest finite magnitude
	hasInf          bool   // the next magnitude is infinity; all above are NaN
	saturates       bool   // what is too large becomes largest
}

var formats = map[ir.Type]format{
	ir.E4M3: {8, 3, 7, 0x7e, false, true},
	ir.E5M2: {8, 2, 15, 0x7b, true, true},
	ir.F16:  {16, 10, 15, 0x7bff, true, false},
	ir.BF16: {16, 7, 127, 0x7f7f, true, false},
}

const (
	f32Mantissa = 23
	f32Bias     = 127
	f32Inf      = 0x7f800000
	f32NaN      = 0x7fffffff
)

func (f format) signBit() uint64 { return 1 << (f.width - 1) }
func (f format) shift() uint64   { return f32Mantissa - f.mantissa }
func (f format) rebias() uint64  { return uint64(f32Bias-f.bias) << f32Mantissa }

// tiniest is the value of the least subnormal.
func (f format) tiniest() float32 { return float32(math.Ldexp(1, 1-f.bias-int(f.mantissa))) }

// decode never makes a float32 subnormal by arithmetic, which some devices flush.
func (f format) decode(e *ir.Emitter, bits *ir.Value) *ir.Value {
	if f.bias == f32Bias {
		return e.Bitcast(ir.F32, e.Imm(ir.OpShl, bits, f.shift()))
	}
	magnitude := e.Imm(ir.OpAnd, bits, f.signBit()-1)
	normal := e.Imm(ir.OpAdd, e.Imm(ir.OpShl, magnitude, f.shift()), f.rebias())
	subnormal := e.Bitcast(ir.U32, e.Arith(ir.OpMul, e.Convert(ir.F32, e.Bitcast(ir.I32, magnitude)), e.Float32(f.tiniest())))
	special := e.Const(ir.U32, f32NaN)
	if f.hasInf {
		special = e.Select(e.Imm(ir.OpEq, magnitude, f.largest+1), e.Const(ir.U32, f32Inf), special)
	}
	out := e.Select(e.Imm(ir.OpLt, magnitude, 1<<f.mantissa), subnormal, normal)
	out = e.Select(e.Imm(ir.OpLe, magnitude, f.largest), out, special)
	sign := e.Imm(ir.OpShl, e.Imm(ir.OpAnd, bits, f.signBit()), 32-f.width)
	return e.Bitcast(ir.F32, e.Arith(ir.OpOr, out, sign))
}

func (f format) encode(e *ir.Emitter, x *ir.Value) *ir.Value {
	bits := e.Bitcast(ir.U32, x)
	magnitude := e.Imm(ir.OpAnd, bits, f32NaN)

	// Adding just under half a unit, and the last kept bit, rounds to even.
	last := e.Imm(ir.OpAnd, e.Imm(ir.OpShr, magnitude, f.shift()), 1)
	out := e.Imm(ir.OpShr, e.Imm(ir.OpAdd, e.Arith(ir.OpAdd, magnitude, last), 1<<(f.shift()-1)-1-f.rebias()), f.shift())
	if f.bias != f32Bias {
		// Adding a float whose last place is the least subnormal rounds to a multiple of it.
		anchor := f.tiniest() * (1 << f32Mantissa)
		sum := e.Arith(ir.OpAdd, e.Bitcast(ir.F32, magnitude), e.Float32(anchor))
		subnormal := e.Imm(ir.OpSub, e.Bitcast(ir.U32, sum), uint64(math.Float32bits(anchor)))
		out = e.Select(e.Imm(ir.OpLt, magnitude, f.rebias()+1<<f32Mantissa), subnormal, out)
	}
	overflow := f.largest + 1
	if f.saturates {
		overflow = f.largest
	}
	sign := e.Imm(ir.OpAnd, e.Imm(ir.OpShr, bits, 32-f.width), f.signBit())
	out = e.Arith(ir.OpOr, e.Imm(ir.OpMin, out, overflow), sign)
	return e.Select(e.Imm(ir.OpLe, magnitude, f32Inf), out, e.Const(ir.U32, f.signBit()-1))
}
