package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// openCL is the Kernel flavour, which Level Zero takes.
//
// Drivers turn it into LLVM's IR, some with old translators. So it keeps to
// what a compiler of OpenCL C would write.
type openCL struct {
	*writer
	target *KernelTarget
	result *Kernel

	long  id               // the type of size_t
	bases map[*ir.Array]id // a pointer to each array's first element
}

func newOpenCL(k *ir.Kernel, t *KernelTarget) *openCL {
	w := &openCL{target: t, bases: map[*ir.Array]id{}}
	w.writer = newWriter(k, w, traits{
		subgroupSize: t.SubgroupSize, atomicAdd32: t.AtomicAdd32, atomicAdd64: t.AtomicAdd64, negatesByComparing: true,
	})
	w.result = &Kernel{Entry: entryName(k.Name), Flags: t.buildFlags(k), subgroups: w.usesSubgroups()}
	w.long = w.integer(8)
	return w
}

func (w *openCL) module() (*Kernel, error) {
	w.Require(spv.CapabilityAddresses)
	w.Require(spv.CapabilityKernel)
	w.Mode(spv.ExecutionModeContractionOff)
	w.declareWorkgroup()
	w.declareParameters()
	w.declareArrays()
	if err := w.block(w.kernel.Body); err != nil {
		return nil, err
	}
	w.end(spv.OpReturn)
	w.result.Code = w.Encode(spv.Header{
		Minor: 2, Entry: w.result.Entry, Execution: spv.ExecutionModelKernel,
		Addressing: spv.AddressingModelPhysical64, Memory: spv.MemoryModelOpenCL,
	})
	return w.result, nil
}

// parameter adds a parameter, which the host passes in that many bytes.
func (w *openCL) parameter(s kernarg.Source, typ id, size int) id {
	w.result.Args = append(w.result.Args, Arg{s, size})
	return w.Parameter(typ)
}

// declareParameters passes every scalar as an integer, since Level Zero takes no float64.
func (w *openCL) declareParameters() {
	for _, f := range wanted(w.kernel) {
		switch f.Part {
		case kernarg.Address:
			a := w.kernel.Params[f.Index].Array
			w.bases[a] = w.parameter(f.Source, w.pointer(a, w.stored(a.Elem)), f.Size)
		case kernarg.Bits:
			x := w.parameter(f.Source, w.integer(f.Size), f.Size)
			w.defineBits(f.Source, w.split(w.bitcast(w.raw(f.Size), w.integer(f.Size), x), f.Size/4))
		default: // the grid is built in
		}
	}
}

// holdsToSixteen reports whether a kernel that could run at any subgroup size should
// run at 16. One that fixes its block usually keeps a tile in registers, and Intel's
// compiler would rather spill that than give up 32 lanes.
func (w *openCL) holdsToSixteen() bool {
	x := w.kernel.Block[0]
	return w.subgroupSize == 16 && x > 0 && x%w.subgroupSize == 0
}

func (w *openCL) declareWorkgroup() {
	if w.usesSubgroups() || w.holdsToSixteen() {
		w.Require(spv.CapabilitySubgroupDispatch)
		w.Mode(spv.ExecutionModeSubgroupSize, uint32(w.subgroupSize))
	}
	if w.kernel.Block[0] > 0 {
		w.fixWorkgroup()
		return
	}
	for dim := range w.blockDim {
		if w.usesSubgroups() {
			w.blockDim[dim] = w.parameter(kernarg.Block.Of(dim), w.word, 4)
		} else {
			w.blockDim[dim] = w.component(spv.BuiltInWorkgroupSize, dim)
		}
	}
}

// component returns one dimension of a built-in vector, as a word.
func (w *openCL) component(which uint32, dim int) id {
	return w.Op(spv.OpUConvert, w.word, w.Op(spv.OpCompositeExtract, w.long, w.builtin(which, w.vector(w.long, 3)), uint32(dim)))
}

func (w *openCL) place(b ir.Builtin) id {
	switch b.Kind {
	case ir.ThreadIdx:
		return w.component(spv.BuiltInLocalInvocationId, b.Dim)
	case ir.BlockIdx:
		return w.component(spv.BuiltInWorkgroupId, b.Dim)
	default:
		return w.component(spv.BuiltInNumWorkgroups, b.Dim)
	}
}

func (w *openCL) subgroupBuiltin(which uint32) id { return w.builtin(which, w.word) }

func (w *openCL) subgroupScope() id { return w.number(spv.ScopeSubgroup) }

func (w *openCL) vote(all bool, cond *ir.Value) id {
	op := spv.OpGroupAny
	if all {
		op = spv.OpGroupAll
	}
	w.Require(spv.CapabilityGroups)
	return w.Op(op, w.boolean, w.subgroupScope(), w.value(cond))
}

func (w *openCL) exchange(xor bool, word, n id) id {
	op := spv.OpSubgroupShuffleINTEL
	if xor {
		op = spv.OpSubgroupShuffleXorINTEL
	}
	w.Require(spv.CapabilitySubgroupShuffleINTEL, "SPV_INTEL_subgroups")
	return w.Op(op, w.word, word, n)
}

var groupReductions = map[ir.Op]byKind[spv.Op]{
	ir.OpAdd: {unsigned: spv.OpGroupIAdd, signed: spv.OpGroupIAdd},
	ir.OpMin: {unsigned: spv.OpGroupUMin, signed: spv.OpGroupSMin},
	ir.OpMax: {unsigned: spv.OpGroupUMax, signed: spv.OpGroupSMax},
}

func (w *openCL) fold(op ir.Op, t ir.Type, x id) (id, bool) {
	w.Require(spv.CapabilityGroups)
	return w.Op(groupReductions[op].of(t), w.word, w.subgroupScope(), spv.GroupOperationReduce, x), true
}
