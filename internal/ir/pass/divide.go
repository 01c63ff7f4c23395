package pass

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// DivideByConstants turns integer division by a constant into a multiplication
// by its reciprocal, after Granlund and Montgomery. It is for targets whose
// compilers do not, or do it wrongly, and follows [WidenArithmetic].
func DivideByConstants(k *ir.Kernel) {
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpDiv && in.Op != ir.OpRem || !in.Args[0].Type.IsInt() {
			return nil
		}
		x := in.Args[0]
		d, ok := in.Args[1].Const()
		if !ok || int64(d) < 2 {
			return nil
		}
		q := quotient(e, x, d)
		if in.Op == ir.OpRem {
			return one(e.Arith(ir.OpSub, x, e.Imm(ir.OpMul, q, d)))
		}
		return one(q)
	})
}

// quotient returns x/d, for 2 <= d < 2⁶³. The reciprocal is one bit wider than
// x, so its top bit is multiplied by adding x.
func quotient(e *ir.Emitter, x *ir.Value, d uint64) *ir.Value {
	width, log := uint64(x.Type.Bits()), uint64(bits.Len64(d-1))
	if x.Type.IsSigned() {
		floor := e.Imm(ir.OpShr, e.Arith(ir.OpAdd, x, e.Imm(ir.OpMulHi, x, scaled(1<<(log-1), d, width)+1)), log-1)
		return e.Arith(ir.OpSub, floor, e.Imm(ir.OpShr, x, width-1)) // a negative quotient rounds up
	}
	high := e.Imm(ir.OpMulHi, x, scaled(1<<log-d, d, width)+1)
	mean := e.Arith(ir.OpAdd, high, e.Imm(ir.OpShr, e.Arith(ir.OpSub, x, high), 1)) // without overflow
	return e.Imm(ir.OpShr, mean, log-1)
}

// scaled returns n·2^width / d, for n < d.
func scaled(n, d, width uint64) uint64 {
	q, _ := bits.Div64(n>>(64-width), n<<width, d)
	return q
}
