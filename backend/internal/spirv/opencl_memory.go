package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var storageClasses = [...]uint32{
	ir.Global:   spv.StorageClassCrossWorkgroup,
	ir.Shared:   spv.StorageClassWorkgroup,
	ir.Local:    spv.StorageClassFunction,
	ir.Constant: spv.StorageClassUniformConstant,
}

// stored returns the type that elements of t have in memory.
func (w *openCL) stored(t ir.Type) id { return w.moved(t, t.Size()) }

// moved is carrier, with the capability that a narrow type needs.
func (w *openCL) moved(elem ir.Type, bytes int) id {
	switch bytes {
	case 1:
		w.Require(spv.CapabilityInt8)
	case 2:
		w.Require(spv.CapabilityInt16)
	}
	return w.carrier(elem, bytes)
}

// pointer returns the type of a pointer to typ in a's space.
func (w *openCL) pointer(a *ir.Array, typ id) id {
	return w.Type(spv.OpTypePointer, storageClasses[a.Space], typ)
}

func (w *openCL) declareArrays() {
	used := usages(w.kernel)
	if a := w.kernel.DynamicShared(); a != nil {
		w.sharedLen = w.imm(spv.OpShiftRightLogical, w.parameter(kernarg.Shared.Of(0), w.word, 4), log2(a.Elem.Size()))
	}
	for _, a := range w.kernel.Arrays {
		if used[a] != nil {
			w.bases[a] = w.Op(spv.OpBitcast, w.pointer(a, w.stored(a.Elem)), w.declareArray(a))
		}
	}
}

// declareArray returns a pointer to the whole of an array other than a buffer.
func (w *openCL) declareArray(a *ir.Array) id {
	if a.Len == 0 { // the driver aligns it as the type that it points to
		return w.parameter(kernarg.Local.Of(0), w.pointer(a, w.raw(ir.MaxVectorBytes)), 0)
	}
	elem := w.stored(a.Elem)
	typ := w.Type(spv.OpTypeArray, elem, w.constant(ir.U64, uint64(a.Len)))
	var variable id
	if a.Space == ir.Constant {
		elements := make([]id, len(a.Data))
		for i, bits := range a.Data {
			if a.Elem.Size() == 8 {
				elements[i] = w.constant(a.Elem, bits)
			} else {
				elements[i] = w.Constant(spv.OpConstant, elem, uint32(a.Elem.Unsigned().Wrap(bits)))
			}
		}
		variable = w.Variable(storageClasses[a.Space], typ, w.Constant(spv.OpConstantComposite, typ, elements...))
		w.Decorate(variable, spv.DecorationConstant)
	} else {
		variable = w.Variable(storageClasses[a.Space], typ)
	}
	w.Decorate(variable, spv.DecorationAlignment, uint32(a.Align))
	return variable
}

// elementOf returns a pointer to an element. A constant part of the index is
// added last, where the hardware can do so for nothing.
func (w *openCL) elementOf(a *ir.Array, index *ir.Value) id {
	pointer := w.bases[a]
	base, offset := splitIndex(index, 1)
	switch {
	case base == nil:
	case a.Space == ir.Global && base.Type.Size() == 8:
		// Intel's compiler overflows its stack on a chain whose count a binary search has found.
		bytes := w.compute(ir.OpMul, ir.I64, w.value(base), w.constant(ir.I64, uint64(a.Elem.Size())))
		address := w.compute(ir.OpAdd, ir.I64, w.Op(spv.OpConvertPtrToU, w.long, pointer), bytes)
		pointer = w.Op(spv.OpConvertUToPtr, w.pointer(a, w.stored(a.Elem)), address)
	default:
		// Given 64 bits for a shared array, it narrows the whole expression, in exponential time.
		pointer = w.skip(a, pointer, w.resize(ir.I64, ir.I32, w.indexWord(base)))
	}
	if offset != 0 {
		pointer = w.skip(a, pointer, w.constant(ir.I64, uint64(offset)))
	}
	return pointer
}

// skip advances a pointer into a by a 64-bit count of elements.
func (w *openCL) skip(a *ir.Array, pointer, count id) id {
	return w.Op(spv.OpPtrAccessChain, w.pointer(a, w.stored(a.Elem)), pointer, count)
}

// cellAt returns the cell of a type and size that starts where pointer points in a.
func (w *openCL) cellAt(a *ir.Array, pointer, typ id, size int) cell {
	return cell{pointer: w.bitcast(w.pointer(a, typ), w.pointer(a, w.stored(a.Elem)), pointer), typ: typ, size: size}
}

func (w *openCL) cells(in *ir.Instr, bytes int) []cell {
	a := in.Arrays[0]
	return []cell{w.cellAt(a, w.elementOf(a, in.Args[0]), w.moved(a.Elem, bytes), bytes)}
}

func (w *openCL) atomicCell(in *ir.Instr) cell {
	a := in.Arrays[0]
	return w.cellAt(a, w.elementOf(a, in.Args[0]), w.atomicType(a.Elem, in.Attr == ir.AtomicAdd), a.Elem.Size())
}

func (w *openCL) accessOperands(_ *ir.Array, size int) []uint32 {
	return []uint32{spv.MemoryAccessAlignedMask, uint32(size)}
}

func (w *openCL) semantics(order int) id {
	return w.number(order | spv.MemorySemanticsCrossWorkgroupMemoryMask | spv.MemorySemanticsWorkgroupMemoryMask)
}
