package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// HideFloatChoices selects between F32 values as integers, one of which is mixed
// with a zero that the driver cannot see is zero. NVIDIA's Vulkan compiler
// otherwise takes a choice between -0 and a whole number for one between
// integers, and loses the sign.
func HideFloatChoices(k *ir.Kernel) {
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpSelect || in.Results[0].Type != ir.F32 {
			return nil
		}
		zero := e.Imm(ir.OpShr, e.Convert(ir.U32, e.Builtin(k.Index, ir.GridDim, 0)), 31)
		yes, no := e.Bitcast(ir.U32, in.Args[1]), e.Bitcast(ir.U32, in.Args[2])
		return one(e.Bitcast(ir.F32, e.Select(in.Args[0], e.Arith(ir.OpXor, yes, zero), no)))
	})
}
