package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// workgroup returns the size that a block runs as. Whole subgroups are promised
// only along x, so a kernel that uses them has all its threads in one row.
func workgroup(block [3]int, subgroups bool) [3]int {
	if subgroups {
		return [3]int{block[0] * block[1] * block[2], 1, 1}
	}
	return block
}

func (w *writer) usesSubgroups() bool { return w.kernel.Needs.Has(ir.FeatSubgroups) }

// fixWorkgroup declares the block size that the kernel must be launched with.
func (w *writer) fixWorkgroup() {
	for dim, n := range w.kernel.Block {
		w.blockDim[dim] = w.number(n)
	}
	size := workgroup(w.kernel.Block, w.usesSubgroups())
	w.Mode(spv.ExecutionModeLocalSize, uint32(size[0]), uint32(size[1]), uint32(size[2]))
}

// threads writes what threads know of their place, and how they meet.
func (w *writer) threads(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBuiltin:
		w.values[in.Results[0]] = w.asIndex(w.coordinate(ir.AttrOf[ir.Builtin](in)))
	case ir.OpBarrier:
		w.barrier(w.number(spv.ScopeWorkgroup))
	case ir.OpSubgroupBarrier:
		w.barrier(w.flavour.subgroupScope())
	case ir.OpAny, ir.OpAll:
		w.values[in.Results[0]] = w.flavour.vote(in.Op == ir.OpAll, in.Args[0])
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
	switch {
	case b.Kind == ir.ThreadIdx && w.usesSubgroups():
		return w.threadFromLane(b.Dim)
	case b.Kind == ir.BlockDim:
		return w.blockDim[b.Dim]
	case b.Kind == ir.Lane:
		return w.flavour.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId)
	case b.Kind == ir.SubgroupIdx:
		return w.flavour.subgroupBuiltin(spv.BuiltInSubgroupId)
	case b.Kind == ir.SubgroupSize:
		return w.number(w.subgroupSize)
	}
	return w.flavour.place(b)
}

// threadFromLane numbers threads by their subgroup and lane, since neither API
// says which invocations share a subgroup.
func (w *writer) threadFromLane(dim int) id {
	first := w.imm(spv.OpShiftLeftLogical, w.flavour.subgroupBuiltin(spv.BuiltInSubgroupId), log2(w.subgroupSize))
	i := w.compute(ir.OpAdd, ir.U32, first, w.flavour.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId))
	for _, size := range w.blockDim[:dim] {
		i = w.Op(spv.OpUDiv, w.word, i, size)
	}
	return w.Op(spv.OpUMod, w.word, i, w.blockDim[dim])
}

func (w *writer) barrier(scope id) {
	w.Do(spv.OpControlBarrier, scope, scope, w.flavour.semantics(spv.MemorySemanticsAcquireReleaseMask))
}

func (w *writer) shuffle(kind ir.Shuffle, t ir.Type, x, n id) id {
	switch kind {
	case ir.ShuffleUp:
		n = w.neighbour(ir.OpSub, n)
	case ir.ShuffleDown:
		n = w.neighbour(ir.OpAdd, n)
	default:
	}
	words := w.toWords(t, x) // to move 64-bit integers whole is a feature of its own
	for i, word := range words {
		words[i] = w.flavour.exchange(kind == ir.ShuffleXor, word, n)
	}
	return w.fromWords(t, words...)
}

// neighbour returns the lane at a distance from this one, or this one if there is none.
func (w *writer) neighbour(direction ir.Op, distance id) id {
	own := w.flavour.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId)
	other := w.compute(direction, ir.U32, own, distance)
	return w.Op(spv.OpSelect, w.word, w.compute(ir.OpLt, ir.U32, other, w.number(w.subgroupSize)), other, own)
}

// reduce folds floats with a butterfly of shuffles, which fixes the order.
func (w *writer) reduce(op ir.Op, t ir.Type, x id) id {
	if t.IsInt() && t.Size() == 4 {
		if result, ok := w.flavour.fold(op, t, x); ok {
			return result
		}
	}
	for distance := w.subgroupSize / 2; distance > 0; distance /= 2 {
		x = w.compute(op, t, x, w.shuffle(ir.ShuffleXor, t, x, w.number(distance)))
	}
	return x
}
