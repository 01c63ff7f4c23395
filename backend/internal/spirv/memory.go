package spirv

import (
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func (w *writer) memory(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpLen:
		w.values[in.Results[0]] = w.length(ir.AttrOf[ir.Length](in).Array)
	case ir.OpLoad, ir.OpStore:
		a, values := in.Arrays[0], in.Elements()
		cells := w.flavour.cells(in, len(values)*a.Elem.Size())
		each := len(values) / len(cells)
		for i, c := range cells {
			if part := values[i*each:][:each]; in.Op == ir.OpLoad {
				w.load(a, c, part)
			} else {
				w.store(a, c, part)
			}
		}
	case ir.OpAtomic:
		w.atomic(in)
	case ir.OpFence:
		w.Do(spv.OpMemoryBarrier, w.number(spv.ScopeDevice), w.flavour.semantics(spv.MemorySemanticsAcquireReleaseMask))
	default:
		return false
	}
	return true
}

func (w *writer) length(a *ir.Array) id {
	switch {
	case a.Space == ir.Global:
		return w.argument(a, kernarg.Bits)
	case a.Len == 0:
		return w.asIndex(w.sharedLen)
	}
	return w.constant(w.kernel.Index, uint64(a.Len))
}

// concurrent reports whether other threads reach a.
func concurrent(a *ir.Array) bool { return a.Space == ir.Global || a.Space == ir.Shared }

// load defines values as the contents of a cell.
func (w *writer) load(a *ir.Array, c cell, values []*ir.Value) {
	var x id
	if c.shift != 0 && concurrent(a) && (a.Param == nil || a.Param.Access&ir.Write != 0) {
		x = w.relaxed(spv.OpAtomicLoad, a, c) // others may be writing the rest of the word
	} else {
		x = w.Op(spv.OpLoad, c.typ, append([]id{c.pointer}, w.flavour.accessOperands(a, c.size)...)...)
	}
	switch typ := w.typeOf(a.Elem); {
	case c.shift != 0:
		w.unpack(values, []id{w.Op(spv.OpShiftRightLogical, w.word, x, c.shift)})
	case c.size < 4:
		w.unpack(values, []id{w.Op(spv.OpUConvert, w.word, x)})
	case c.size == a.Elem.Size():
		w.values[values[0]] = w.bitcast(typ, c.typ, x)
	case a.Elem.Size() == 8:
		for i, v := range values {
			w.values[v] = w.Op(spv.OpCompositeExtract, typ, x, uint32(i))
		}
	default:
		w.unpack(values, w.split(x, c.size/4))
	}
}

func (w *writer) store(a *ir.Array, c cell, values []*ir.Value) {
	var x id
	switch bits := len(values) * a.Elem.Bits(); {
	case c.shift != 0 && concurrent(a):
		mask := w.Op(spv.OpShiftLeftLogical, w.word, w.number(1<<bits-1), c.shift)
		w.relaxed(spv.OpAtomicAnd, a, c, w.compute(ir.OpNot, ir.U32, mask))
		w.relaxed(spv.OpAtomicOr, a, c, w.Op(spv.OpShiftLeftLogical, w.word, w.pack(values)[0], c.shift))
		return
	case c.shift != 0:
		x = w.Op(spv.OpBitFieldInsert, w.word, w.Op(spv.OpLoad, w.word, c.pointer), w.pack(values)[0], c.shift, w.number(bits))
	case c.size < 4:
		x = w.Op(spv.OpUConvert, c.typ, w.pack(values)[0])
	case c.size == a.Elem.Size():
		x = w.bitcast(c.typ, w.typeOf(a.Elem), w.value(values[0]))
	case a.Elem.Size() == 8:
		x = w.flavour.construct(c.typ, w.operands(values)...)
	default:
		x = w.join(w.pack(values)...)
	}
	w.Do(spv.OpStore, append([]id{c.pointer, x}, w.flavour.accessOperands(a, c.size)...)...)
}

// cell is what one instruction reads or writes.
type cell struct {
	pointer, typ id
	size         int // in bytes
	// shift, unless it is zero, is the id of the place in this word, in bits,
	// of an access that is narrower than the target can make.
	shift id
}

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

func (w *writer) indexWord(index *ir.Value) id { return w.resize(ir.I32, index.Type, w.value(index)) }

// argument returns a buffer's address or length.
func (w *writer) argument(a *ir.Array, p kernarg.Part) id {
	return w.args[p.Of(slices.Index(w.kernel.Params, a.Param))]
}
