package spirv

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func (w *shader) addressType() id {
	if w.target.Int64 {
		return w.integer(addressBytes)
	}
	return w.raw(addressBytes)
}

// address returns the device address of an element of a buffer.
func (w *shader) address(a *ir.Array, index *ir.Value) id {
	address, size := w.argument(a, kernarg.Address), a.Elem.Size()
	if !w.target.Int64 {
		return w.advance(address, w.value(index), size)
	}
	base, offset := splitIndex(index, 1)
	if base != nil {
		bytes := w.compute(ir.OpMul, ir.I64, w.resize(ir.I64, base.Type, w.value(base)), w.constant(ir.I64, uint64(size)))
		address = w.compute(ir.OpAdd, ir.I64, address, bytes)
	}
	if offset != 0 {
		address = w.compute(ir.OpAdd, ir.I64, address, w.constant(ir.I64, uint64(offset*size)))
	}
	return address
}

// advance adds count·size bytes to an address. The count is an unsigned word.
func (w *shader) advance(address, count id, size int) id {
	low, high := w.twoWords(spv.OpUMulExtended, count, w.number(size))
	old := w.addressWords(address)
	low, carry := w.twoWords(spv.OpIAddCarry, old[0], low)
	high = w.compute(ir.OpAdd, ir.U32, w.compute(ir.OpAdd, ir.U32, old[1], high), carry)
	return w.joinAddress(low, high)
}

func (w *shader) addressWords(address id) []id {
	return w.split(w.bitcast(w.raw(addressBytes), w.addressType(), address), 2)
}

func (w *shader) joinAddress(low, high id) id {
	return w.bitcast(w.addressType(), w.raw(addressBytes), w.join(low, high))
}

// pointerTo returns a pointer to a value of the given type at a device address.
// It goes by way of a block, as GLSL's buffer references do: a narrow type may be
// stored only in one, and only a member can be coherent.
func (w *shader) pointerTo(typ, address id) id {
	const class = spv.StorageClassPhysicalStorageBuffer
	if w.blocks[typ] == 0 {
		w.blocks[typ] = w.declareBlock(typ, 1)
		if w.coherent {
			w.DecorateMember(w.blocks[typ], 0, spv.DecorationCoherent)
		}
	}
	op := spv.OpBitcast
	if w.target.Int64 {
		op = spv.OpConvertUToPtr
	}
	return w.element(class, typ, w.Op(op, w.Type(spv.OpTypePointer, class, w.blocks[typ]), address), w.number(0))
}

// declareBlock declares a struct that the host can see, of n members four bytes apart.
func (w *shader) declareBlock(member id, n int) id {
	block := w.Distinct(spv.OpTypeStruct, 0, slices.Repeat([]id{member}, n)...)
	w.Decorate(block, spv.DecorationBlock)
	for i := range uint32(n) {
		w.DecorateMember(block, i, spv.DecorationOffset, 4*i)
	}
	return block
}

// element returns a pointer to one part, of the given type, of a variable.
func (w *shader) element(class uint32, typ, variable, index id) id {
	return w.Op(spv.OpAccessChain, w.Type(spv.OpTypePointer, class, typ), variable, index)
}

func (w *shader) cells(in *ir.Instr, bytes int) []cell {
	a, index := in.Arrays[0], in.Args[0]
	if a.Space == ir.Global {
		return []cell{w.bufferCell(w.address(a, index), a.Elem, bytes)}
	}
	s := w.arrays[a]
	at := func(i id) cell { return cell{w.element(s.class, s.unit, s.variable, i), s.unit, s.size, 0} }
	if bytes < s.size {
		offset := w.imm(spv.OpShiftLeftLogical, w.indexWord(index), log2(a.Elem.Size()))
		c := at(w.imm(spv.OpShiftRightLogical, offset, 2))
		c.shift = w.bitsIntoWord(offset)
		return []cell{c}
	}
	cells := make([]cell, bytes/s.size)
	first := w.firstUnit(a, index, bytes)
	for i := range cells {
		cells[i] = at(w.imm(spv.OpIAdd, first, i))
	}
	return cells
}

// firstUnit returns the number of the unit where an access starts that is aligned to
// that many bytes. It is computed so as to show the alignment to the driver, which
// can then join the accesses to several units.
func (w *shader) firstUnit(a *ir.Array, index *ir.Value, bytes int) id {
	elements, units := bytes/a.Elem.Size(), bytes/w.arrays[a].size
	base, offset := splitIndex(index, elements)
	if base == nil {
		return w.number(offset / elements * units)
	}
	accesses := w.imm(spv.OpShiftRightArithmetic, w.indexWord(base), log2(elements))
	return w.imm(spv.OpIAdd, w.imm(spv.OpShiftLeftLogical, accesses, log2(units)), offset/elements*units)
}

func (w *shader) bitsIntoWord(byteOffset id) id {
	return w.imm(spv.OpShiftLeftLogical, w.imm(spv.OpBitwiseAnd, byteOffset, 3), 3)
}

func (w *shader) bufferCell(address id, elem ir.Type, bytes int) cell {
	switch {
	// Without 64-bit integers a pointer comes from a bitcast, which a type that can only be stored forbids.
	case bytes == 1 && w.target.Storage8 && (w.target.Int64 || w.requireNarrow(1)):
		w.Require(spv.CapabilityStorageBuffer8BitAccess)
	case bytes == 2 && w.target.Storage16 && (w.target.Int64 || w.requireNarrow(2)):
		w.Require(spv.CapabilityStorageBuffer16BitAccess)
	case bytes < 4:
		words := w.addressWords(address)
		aligned := w.joinAddress(w.imm(spv.OpBitwiseAnd, words[0], ^3), words[1])
		return cell{w.pointerTo(w.word, aligned), w.word, 4, w.bitsIntoWord(words[0])}
	}
	typ := w.carrier(elem, bytes)
	return cell{w.pointerTo(typ, address), typ, bytes, 0}
}

func (w *shader) atomicCell(in *ir.Instr) cell {
	a := in.Arrays[0]
	if a.Space != ir.Global {
		return w.cells(in, a.Elem.Size())[0]
	}
	typ := w.atomicType(a.Elem, in.Attr == ir.AtomicAdd)
	return cell{pointer: w.pointerTo(typ, w.address(a, in.Args[0])), typ: typ}
}

// requireNarrow allows every use of integers of one or two bytes, and reports whether the target could.
func (w *shader) requireNarrow(size int) bool {
	switch {
	case size == 1 && w.target.Int8:
		w.Require(spv.CapabilityInt8)
	case size == 2 && w.target.Int16:
		w.Require(spv.CapabilityInt16)
	default:
		return false
	}
	return true
}

// accessOperands marks the accesses that others may see.
//
// Barriers and fences order only the accesses that say so. Under the Vulkan memory
// model those are the non-private ones, and the barrier itself makes them available
// and visible. Without it, they are the coherent ones, which pointerTo sees to.
func (w *shader) accessOperands(a *ir.Array, size int) []uint32 {
	var mask uint32
	if w.target.MemoryModel && concurrent(a) {
		mask = spv.MemoryAccessNonPrivatePointerMask
	}
	if a.Space != ir.Global {
		return []uint32{mask}
	}
	return []uint32{mask | spv.MemoryAccessAlignedMask, uint32(size)}
}

// ordersAccesses reports whether a thread of k may rely on another's plain writes.
func ordersAccesses(k *ir.Kernel) bool {
	for in := range k.Body.All() {
		if in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier || in.Op == ir.OpFence ||
			in.Attr == ir.AtomicLoad || in.Attr == ir.AtomicStore {
			return true
		}
	}
	return false
}

func (w *shader) semantics(order int) id {
	mask := order | spv.MemorySemanticsUniformMemoryMask | spv.MemorySemanticsWorkgroupMemoryMask
	if w.target.MemoryModel && order != spv.MemorySemanticsAcquireMask {
		mask |= spv.MemorySemanticsMakeAvailableMask
	}
	if w.target.MemoryModel && order != spv.MemorySemanticsReleaseMask {
		mask |= spv.MemorySemanticsMakeVisibleMask
	}
	return w.number(mask)
}
