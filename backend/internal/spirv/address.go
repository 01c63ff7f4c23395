package spirv

import (
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// splitIndex parts an index that is a multiple of n into two that are: a value,
// nil for zero, and a constant that the hardware can add for nothing.
func splitIndex(index *ir.Value, n int) (base *ir.Value, offset int) {
	base, c := index.SplitOffset()
	if c <= -1<<27 || c >= 1<<27 || int(c)%n != 0 {
		return index, 0
	}
	return base, int(c)
}

func (w *writer) addressType() id {
	if w.target.Int64 {
		return w.integer(addressBytes)
	}
	return w.raw(addressBytes)
}

// address returns the device address of an element of a buffer.
func (w *writer) address(a *ir.Array, index *ir.Value) id {
	address, size := w.argument(a, partAddress), a.Elem.Size()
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
func (w *writer) advance(address, count id, size int) id {
	low, high := w.twoWords(spv.OpUMulExtended, count, w.number(size))
	old := w.addressWords(address)
	low, carry := w.twoWords(spv.OpIAddCarry, old[0], low)
	high = w.compute(ir.OpAdd, ir.U32, w.compute(ir.OpAdd, ir.U32, old[1], high), carry)
	return w.joinAddress(low, high)
}

func (w *writer) addressWords(address id) []id {
	return w.split(w.bitcast(w.raw(addressBytes), w.addressType(), address), 2)
}

func (w *writer) joinAddress(low, high id) id {
	return w.bitcast(w.addressType(), w.raw(addressBytes), w.join(low, high))
}

// pointerTo returns a pointer to a value of the given type at a device address.
// It goes by way of a block, as GLSL's buffer references do: a narrow type may be
// stored only in one, and only a member can be coherent.
func (w *writer) pointerTo(typ, address id) id {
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
func (w *writer) declareBlock(member id, n int) id {
	block := w.Distinct(spv.OpTypeStruct, 0, slices.Repeat([]id{member}, n)...)
	w.Decorate(block, spv.DecorationBlock)
	for i := range uint32(n) {
		w.DecorateMember(block, i, spv.DecorationOffset, 4*i)
	}
	return block
}

// element returns a pointer to one part, of the given type, of a variable.
func (w *writer) element(class uint32, typ, variable, index id) id {
	return w.Op(spv.OpAccessChain, w.Type(spv.OpTypePointer, class, typ), variable, index)
}

// cell is what one instruction reads or writes.
type cell struct {
	pointer, typ id
	size         int // in bytes
	// shift, unless it is zero, is the id of the place in this word, in bits,
	// of an access that is narrower than the target can make.
	shift id
}

// cells returns what holds the given number of bytes from in's index on, in order.
func (w *writer) cells(in *ir.Instr, bytes int) []cell {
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
func (w *writer) firstUnit(a *ir.Array, index *ir.Value, bytes int) id {
	elements, units := bytes/a.Elem.Size(), bytes/w.arrays[a].size
	base, offset := splitIndex(index, elements)
	if base == nil {
		return w.number(offset / elements * units)
	}
	accesses := w.imm(spv.OpShiftRightArithmetic, w.indexWord(base), log2(elements))
	return w.imm(spv.OpIAdd, w.imm(spv.OpShiftLeftLogical, accesses, log2(units)), offset/elements*units)
}

func (w *writer) indexWord(index *ir.Value) id { return w.resize(ir.I32, index.Type, w.value(index)) }

func (w *writer) bitsIntoWord(byteOffset id) id {
	return w.imm(spv.OpShiftLeftLogical, w.imm(spv.OpBitwiseAnd, byteOffset, 3), 3)
}

func (w *writer) bufferCell(address id, elem ir.Type, bytes int) cell {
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
