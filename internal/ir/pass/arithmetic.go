package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// settleIEEE answers OpIEEE. A branch on it becomes the side that is taken, so
// that a target sees nothing of the code that was written for the others.
func settleIEEE(k *ir.Kernel, ieee bool) {
	var answer uint64
	if ieee {
		answer = 1
	}
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpIf || in.Args[0].Def == nil || in.Args[0].Def.Op != ir.OpIEEE {
			return nil
		}
		e.Block.Instrs = in.Blocks[1-answer].Instrs
		return []*ir.Value{}
	})
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpIEEE {
			return nil
		}
		return one(e.Const(ir.Bool, answer))
	})
}
