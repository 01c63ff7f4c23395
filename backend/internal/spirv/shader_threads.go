package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// declareWorkgroup sets the workgroup's size.
func (w *shader) declareWorkgroup() {
	if w.kernel.Block[0] > 0 {
		w.fixWorkgroup()
		return
	}
	for dim := range w.blockDim {
		w.blockDim[dim] = w.specialized(constBlock + dim)
	}
	size := w.blockDim
	if w.program.Subgroups {
		size = [3]id{w.specialized(constThreads), w.number(1), w.number(1)}
	}
	w.Decorate(w.Distinct(spv.OpSpecConstantComposite, w.vector(w.word, 3), size[:]...), spv.DecorationBuiltIn, spv.BuiltInWorkgroupSize)
}

func (w *shader) place(b ir.Builtin) id {
	component := func(which uint32) id {
		return w.Op(spv.OpCompositeExtract, w.word, w.builtin(which, w.vector(w.word, 3)), uint32(b.Dim))
	}
	switch b.Kind {
	case ir.ThreadIdx:
		return component(spv.BuiltInLocalInvocationId)
	case ir.BlockIdx:
		return w.compute(ir.OpAdd, ir.U32, component(spv.BuiltInWorkgroupId), w.args[kernarg.Base.Of(b.Dim)])
	default:
		return w.args[kernarg.Grid.Of(b.Dim)]
	}
}

func (w *shader) subgroupBuiltin(which uint32) id {
	w.Require(spv.CapabilityGroupNonUniform)
	return w.builtin(which, w.word)
}

// subgroup returns the scope of an operation that needs the given capability.
func (w *shader) subgroup(capability uint32) id {
	w.Require(capability)
	return w.number(spv.ScopeSubgroup)
}

func (w *shader) subgroupScope() id { return w.subgroup(spv.CapabilityGroupNonUniform) }

func (w *shader) vote(all bool, cond *ir.Value) id {
	op := spv.OpGroupNonUniformAny
	if all {
		op = spv.OpGroupNonUniformAll
	}
	return w.Op(op, w.boolean, w.subgroup(spv.CapabilityGroupNonUniformVote), w.value(cond))
}

func (w *shader) exchange(xor bool, word, n id) id {
	op := spv.OpGroupNonUniformShuffle
	if xor {
		op = spv.OpGroupNonUniformShuffleXor
	}
	return w.Op(op, w.word, w.subgroup(spv.CapabilityGroupNonUniformShuffle), word, n)
}

var reductions = map[ir.Op]byKind[spv.Op]{
	ir.OpAdd: {unsigned: spv.OpGroupNonUniformIAdd, signed: spv.OpGroupNonUniformIAdd},
	ir.OpMin: {unsigned: spv.OpGroupNonUniformUMin, signed: spv.OpGroupNonUniformSMin},
	ir.OpMax: {unsigned: spv.OpGroupNonUniformUMax, signed: spv.OpGroupNonUniformSMax},
}

func (w *shader) fold(op ir.Op, t ir.Type, x id) (id, bool) {
	if !w.target.SubgroupArithmetic {
		return 0, false
	}
	return w.Op(reductions[op].of(t), w.word, w.subgroup(spv.CapabilityGroupNonUniformArithmetic), spv.GroupOperationReduce, x), true
}
