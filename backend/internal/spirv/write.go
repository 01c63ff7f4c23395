package spirv

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// flavour writes what the Shader and the Kernel flavour say in different ways.
type flavour interface {
	// library applies an operation that is no core instruction to operands of type t.
	library(op ir.Op, t ir.Type, x ...id) id
	// exact stops the driver from fusing or reordering the operation that made x, if t is a float.
	exact(t ir.Type, x id) id
	// shiftCount turns a word into the count of a shift of t.
	shiftCount(t ir.Type, count id) id
	// bitField extracts part of a word, and extends it.
	bitField(word id, offset, bits int, signed bool) id
	// construct makes a vector of its components.
	construct(typ id, parts ...id) id

	// cells returns what holds the given number of bytes from in's index on, in order.
	cells(in *ir.Instr, bytes int) []cell
	// atomicCell returns what an atomic operation works on.
	atomicCell(in *ir.Instr) cell
	// accessOperands returns the memory operands of a plain access of that many bytes.
	accessOperands(a *ir.Array, size int) []uint32
	// semantics returns the operand that orders accesses to buffers and to shared arrays.
	semantics(order int) id

	// place returns a ThreadIdx, a BlockIdx or a GridDim, as a word.
	place(b ir.Builtin) id
	subgroupBuiltin(which uint32) id
	subgroupScope() id
	vote(all bool, cond *ir.Value) id
	// exchange returns the word of lane n, or of this lane xor n.
	exchange(xor bool, word, n id) id
	// fold reduces 32-bit integers over a subgroup, if one instruction can.
	fold(op ir.Op, t ir.Type, x id) (id, bool)
	// cooperative writes an instruction on matrices, and reports whether it knew it.
	cooperative(in *ir.Instr) bool
}

// traits is what the code that the flavours share must know of a target.
type traits struct {
	subgroupSize             int
	atomicAdd32, atomicAdd64 bool // floats have an atomic sum
	// joinsByShifting avoids a bitcast of two words, which crashes lavapipe when it has 16 lanes.
	joinsByShifting bool
	// negatesByComparing avoids OpLogicalNot, which crashes the 2022 releases of Intel's compiler.
	negatesByComparing bool
}

// softFloats lists the types that are converted with integer arithmetic.
func softFloats(convertsHalves bool) []ir.Type {
	if convertsHalves {
		return []ir.Type{ir.E4M3, ir.E5M2, ir.BF16}
	}
	return []ir.Type{ir.E4M3, ir.E5M2, ir.BF16, ir.F16}
}

// writer holds the state of one module.
//
// Every integer has an unsigned type, since SPIR-V puts the sign in the
// operation. A value narrower than 32 bits is its bits in a word, with zeros
// above; package pass has left nothing to do with those but move and convert them.
type writer struct {
	spv.Module
	kernel  *ir.Kernel
	flavour flavour
	traits

	word, boolean id // types

	values   map[*ir.Value]id
	lanes    map[*ir.Value]lane // values that have not left the word that they came in
	vars     map[*ir.Var]id
	args     map[kernarg.Source]id
	builtins map[uint32]id

	blockDim  [3]id
	sharedLen id
	exit      id   // the label after the innermost loop
	ended     bool // the current block has its terminator
}

type id = spv.ID

func newWriter(k *ir.Kernel, f flavour, t traits) *writer {
	w := &writer{
		kernel: k, flavour: f, traits: t,
		values: map[*ir.Value]id{}, lanes: map[*ir.Value]lane{}, vars: map[*ir.Var]id{}, args: map[kernarg.Source]id{}, builtins: map[uint32]id{},
	}
	w.word, w.boolean = w.integer(4), w.Type(spv.OpTypeBool)
	return w
}

// block writes b, up to the instruction that leaves it.
func (w *writer) block(b *ir.Block) error {
	for _, in := range b.Instrs {
		if w.ended {
			break
		}
		if err := w.instr(in); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) instr(in *ir.Instr) (err error) {
	switch in.Op {
	case ir.OpIf:
		w.branch(w.value(in.Args[0]), func() { err = w.block(in.Blocks[0]) }, func() {
			if err == nil {
				err = w.block(in.Blocks[1])
			}
		})
	case ir.OpLoop:
		w.loop(func() { err = w.block(in.Blocks[0]) })
	case ir.OpBreak:
		w.leave()
	case ir.OpReturn:
		w.end(spv.OpReturn)
	case ir.OpComment, ir.OpEndPrologue, ir.OpPrefetch:
	default:
		families := [...]func(*ir.Instr) bool{w.arithmetic, w.conversion, w.matrices, w.variable, w.memory, w.threads}
		if !slices.ContainsFunc(families[:], func(write func(*ir.Instr) bool) bool { return write(in) }) {
			err = fmt.Errorf("%w: SPIR-V has no %v", hal.ErrUnsupported, in.Op)
		}
	}
	return err
}

func (w *writer) matrices(in *ir.Instr) bool {
	return len(in.Vars) > 0 && isMatrix(in.Vars[0]) && w.flavour.cooperative(in)
}
