package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// MultiplyByInfinity turns the division of a float by a constant zero into the
// product that has the same value. It is for compilers that take such a quotient
// for undefined, as lavapipe's does, and goes between [WidenArithmetic]
// and [SoftConversions].
func MultiplyByInfinity(k *ir.Kernel) {
	infinity := map[ir.Type]uint64{ir.F32: f32Inf, ir.F64: 0x7ff << 52}
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpDiv || !in.Args[0].Type.IsFloat() {
			return nil
		}
		x, y := in.Args[0], in.Args[1]
		if y.Is(ir.OpConvert) && y.Def.Args[0].Type.IsFloat() {
			y = y.Def.Args[0]
		}
		bits, ok := y.Const()
		sign := bits >> (y.Type.Bits() - 1)
		if !ok || bits != sign<<(y.Type.Bits()-1) {
			return nil
		}
		return one(e.Arith(ir.OpMul, x, e.Const(x.Type, sign<<(x.Type.Bits()-1)|infinity[x.Type])))
	})
}
