package pass

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// FixedSubgroups returns a pass for targets whose subgroups are runs of size
// consecutive threads. It computes the subgroup's size and index, and turns
// reductions into butterflies of shuffles.
func FixedSubgroups(size uint64) Pass {
	return func(k *ir.Kernel) {
		rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
			switch in.Attr {
			case ir.Builtin{Kind: ir.SubgroupSize}:
				return one(e.Const(k.Index, size))
			case ir.Builtin{Kind: ir.SubgroupIdx}:
				return one(e.Imm(ir.OpShr, linearThread(e, k.Index), uint64(bits.TrailingZeros64(size))))
			}
			if in.Op != ir.OpSubgroupReduce {
				return nil
			}
			x := in.Args[0]
			for distance := size / 2; distance > 0; distance /= 2 {
				shuffle := ir.Instr{Op: ir.OpShuffle, Attr: ir.ShuffleXor, Args: []*ir.Value{x, e.Const(ir.U32, distance)}}
				x = e.Arith(ir.Op(ir.AttrOf[ir.Reduce](in)), x, e.Emit(shuffle, x.Type)[0])
			}
			return one(x)
		})
	}
}

func linearThread(e *ir.Emitter, index ir.Type) *ir.Value {
	i := e.Builtin(index, ir.ThreadIdx, 2)
	for dim := 1; dim >= 0; dim-- {
		i = e.Arith(ir.OpAdd, e.Arith(ir.OpMul, i, e.Builtin(index, ir.BlockDim, dim)), e.Builtin(index, ir.ThreadIdx, dim))
	}
	return i
}
