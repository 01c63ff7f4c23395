package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// declareWorkgroup sets the workgroup's size. Vulkan promises whole subgroups
// only along x, so a kernel that uses them has all its threads in one row.
func (w *writer) declareWorkgroup() {
	if block := w.kernel.Block; block[0] > 0 {
		w.blockDim = [3]id{w.number(block[0]), w.number(block[1]), w.number(block[2])}
		if w.program.Subgroups {
			block = [3]int{block[0] * block[1] * block[2], 1, 1}
		}
		w.Mode(spv.ExecutionModeLocalSize, uint32(block[0]), uint32(block[1]), uint32(block[2]))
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

// threads writes what threads know of their place, and how they meet.
func (w *writer) threads(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBuiltin:
		w.values[in.Results[0]] = w.asIndex(w.coordinate(ir.AttrOf[ir.Builtin](in)))
	case ir.OpBarrier:
		w.barrier(w.number(spv.ScopeWorkgroup))
	case ir.OpSubgroupBarrier:
		w.barrier(w.subgroup(spv.CapabilityGroupNonUniform))
	case ir.OpAny:
		w.vote(spv.OpGroupNonUniformAny, in)
	case ir.OpAll:
		w.vote(spv.OpGroupNonUniformAll, in)
	case ir.OpShuffle:
		w.values[in.Results[0]] = w.shuffle(ir.AttrOf[ir.Shuffle](in), in.Args[0].Type, w.value(in.Args[0]), w.value(in.Args[1]))
	case ir.OpSubgroupReduce:
		w.values[in.Results[0]] = w.reduce(ir.Op(ir.AttrOf[ir.Reduce](in)), in.Args[0].Type, w.value(in.Args[0]))
	default:
		return false
	}
	return true
}

// asIndex widens a 32-bit count to the kernel's index type.
func (w *writer) asIndex(x id) id { return w.resize(w.kernel.Index, ir.U32, x) }

func (w *writer) builtin(which uint32, typ id) id {
	if w.builtins[which] == 0 {
		w.builtins[which] = w.Variable(spv.StorageClassInput, typ)
		w.Decorate(w.builtins[which], spv.DecorationBuiltIn, which)
	}
	return w.Op(spv.OpLoad, typ, w.builtins[which])
}

func (w *writer) coordinate(b ir.Builtin) id {
	component := func(which uint32) id {
		return w.Op(spv.OpCompositeExtract, w.word, w.builtin(which, w.vector(w.word, 3)), uint32(b.Dim))
	}
	switch b.Kind {
	case ir.ThreadIdx:
		if w.program.Subgroups {
			return w.threadFromLane(b.Dim)
		}
		return component(spv.BuiltInLocalInvocationId)
	case ir.BlockIdx:
		return w.compute(ir.OpAdd, ir.U32, component(spv.BuiltInWorkgroupId), w.args[source{partBase, b.Dim}])
	case ir.BlockDim:
		return w.blockDim[b.Dim]
	case ir.GridDim:
		return w.args[source{partGrid, b.Dim}]
	case ir.Lane:
		return w.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId)
	case ir.SubgroupIdx:
		return w.subgroupBuiltin(spv.BuiltInSubgroupId)
	default:
		return w.number(w.target.SubgroupSize)
	}
}

func (w *writer) subgroupBuiltin(which uint32) id {
	w.Require(spv.CapabilityGroupNonUniform)
	return w.builtin(which, w.word)
}

// threadFromLane numbers threads by their subgroup and lane, since Vulkan does
// not say which invocations share a subgroup.
func (w *writer) threadFromLane(dim int) id {
	first := w.imm(spv.OpShiftLeftLogical, w.subgroupBuiltin(spv.BuiltInSubgroupId), log2(w.target.SubgroupSize))
	i := w.compute(ir.OpAdd, ir.U32, first, w.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId))
	for _, size := range w.blockDim[:dim] {
		i = w.Op(spv.OpUDiv, w.word, i, size)
	}
	return w.Op(spv.OpUMod, w.word, i, w.blockDim[dim])
}

func (w *writer) barrier(scope id) {
	w.Do(spv.OpControlBarrier, scope, scope, w.semantics(spv.MemorySemanticsAcquireReleaseMask))
}

// subgroup returns the scope of an operation that needs the given capability.
func (w *writer) subgroup(capability uint32) id {
	w.Require(capability)
	return w.number(spv.ScopeSubgroup)
}

func (w *writer) vote(op spv.Op, in *ir.Instr) {
	w.values[in.Results[0]] = w.Op(op, w.boolean, w.subgroup(spv.CapabilityGroupNonUniformVote), w.value(in.Args[0]))
}

func (w *writer) shuffle(kind ir.Shuffle, t ir.Type, x, n id) id {
	op := spv.OpGroupNonUniformShuffle
	switch kind {
	case ir.ShuffleXor:
		op = spv.OpGroupNonUniformShuffleXor
	case ir.ShuffleUp:
		n = w.neighbour(ir.OpSub, n)
	case ir.ShuffleDown:
		n = w.neighbour(ir.OpAdd, n)
	default:
	}
	words := w.toWords(t, x) // to move 64-bit integers whole is a feature of its own
	for i, word := range words {
		words[i] = w.Op(op, w.word, w.subgroup(spv.CapabilityGroupNonUniformShuffle), word, n)
	}
	return w.fromWords(t, words...)
}

// neighbour returns the lane at a distance from this one, or this one if there is none.
func (w *writer) neighbour(direction ir.Op, distance id) id {
	own := w.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId)
	other := w.compute(direction, ir.U32, own, distance)
	return w.Op(spv.OpSelect, w.word, w.compute(ir.OpLt, ir.U32, other, w.number(w.target.SubgroupSize)), other, own)
}

var reductions = map[ir.Op]byKind[spv.Op]{
	ir.OpAdd: {unsigned: spv.OpGroupNonUniformIAdd, signed: spv.OpGroupNonUniformIAdd},
	ir.OpMin: {unsigned: spv.OpGroupNonUniformUMin, signed: spv.OpGroupNonUniformSMin},
	ir.OpMax: {unsigned: spv.OpGroupNonUniformUMax, signed: spv.OpGroupNonUniformSMax},
}

// reduce folds floats with a butterfly of shuffles, which fixes the order.
func (w *writer) reduce(op ir.Op, t ir.Type, x id) id {
	if native := reductions[op].of(t); native != 0 && t.Size() == 4 && w.target.SubgroupArithmetic {
		return w.Op(native, w.word, w.subgroup(spv.CapabilityGroupNonUniformArithmetic), spv.GroupOperationReduce, x)
	}
	for distance := w.target.SubgroupSize / 2; distance > 0; distance /= 2 {
		x = w.compute(op, t, x, w.shuffle(ir.ShuffleXor, t, x, w.number(distance)))
	}
	return x
}
