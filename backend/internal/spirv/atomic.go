package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var atomics = [...]byKind[spv.Op]{
	ir.AtomicAdd:  {spv.OpAtomicIAdd, spv.OpAtomicIAdd, spv.OpAtomicFAddEXT, 0},
	ir.AtomicMin:  {spv.OpAtomicUMin, spv.OpAtomicSMin, 0, 0},
	ir.AtomicMax:  {spv.OpAtomicUMax, spv.OpAtomicSMax, 0, 0},
	ir.AtomicAnd:  {spv.OpAtomicAnd, spv.OpAtomicAnd, 0, 0},
	ir.AtomicOr:   {spv.OpAtomicOr, spv.OpAtomicOr, 0, 0},
	ir.AtomicXor:  {spv.OpAtomicXor, spv.OpAtomicXor, 0, 0},
	ir.AtomicSwap: {spv.OpAtomicExchange, spv.OpAtomicExchange, spv.OpAtomicExchange, 0},
}

// atomicType returns the type through which atomic operations reach an element:
// an integer, unless they only add floats and the device can do that.
func (w *writer) atomicType(t ir.Type, onlyAdds bool) id {
	const extension = "SPV_EXT_shader_atomic_float_add"
	switch {
	case onlyAdds && t == ir.F32 && w.atomicAdd32:
		w.Require(spv.CapabilityAtomicFloat32AddEXT, extension)
		return w.typeOf(t)
	case onlyAdds && t == ir.F64 && w.atomicAdd64:
		w.Require(spv.CapabilityAtomicFloat64AddEXT, extension)
		return w.typeOf(t)
	case t.Size() == 8:
		w.Require(spv.CapabilityInt64Atomics)
	}
	return w.integer(t.Size())
}

func (w *writer) atomic(in *ir.Instr) {
	a, op := in.Arrays[0], ir.AttrOf[ir.Atomic](in)
	c, typ := w.flavour.atomicCell(in), w.typeOf(a.Elem)
	operand := func(i int) id { return w.bitcast(c.typ, typ, w.value(in.Args[i])) }
	var old id
	switch {
	case op == ir.AtomicStore:
		w.Do(spv.OpAtomicStore, c.pointer, w.scope(a), w.flavour.semantics(spv.MemorySemanticsReleaseMask), operand(1))
		return
	case op == ir.AtomicLoad:
		old = w.Op(spv.OpAtomicLoad, c.typ, c.pointer, w.scope(a), w.flavour.semantics(spv.MemorySemanticsAcquireMask))
	case op == ir.RelaxedStore:
		w.Do(spv.OpAtomicStore, c.pointer, w.scope(a), w.number(spv.MemorySemanticsMaskNone), operand(1))
		return
	case op == ir.RelaxedLoad:
		old = w.relaxed(spv.OpAtomicLoad, a, c)
	case op == ir.AtomicCompareSwap:
		old = w.compareAndSwap(a, c, operand(1), operand(2))
	case op == ir.AtomicAdd && c.typ != typ:
		old = w.addBySwapping(a, c, w.value(in.Args[1]))
	default:
		old = w.relaxed(atomics[op].of(a.Elem), a, c, operand(1))
	}
	w.values[in.Results[0]] = w.bitcast(typ, c.typ, old)
}

func (w *writer) scope(a *ir.Array) id {
	if a.Space == ir.Shared {
		return w.number(spv.ScopeWorkgroup)
	}
	return w.number(spv.ScopeDevice)
}

// relaxed applies an atomic instruction that orders no other access.
func (w *writer) relaxed(op spv.Op, a *ir.Array, c cell, operands ...id) id {
	return w.Op(op, c.typ, append([]id{c.pointer, w.scope(a), w.number(spv.MemorySemanticsMaskNone)}, operands...)...)
}

func (w *writer) compareAndSwap(a *ir.Array, c cell, expected, x id) id {
	onFailure := w.number(spv.MemorySemanticsMaskNone)
	return w.relaxed(spv.OpAtomicCompareExchange, a, c, onFailure, x, expected)
}

// addBySwapping adds the float x to a cell of integers, and returns the old bits.
func (w *writer) addBySwapping(a *ir.Array, c cell, x id) id {
	seen := w.Variable(spv.StorageClassFunction, c.typ)
	w.Do(spv.OpStore, seen, w.relaxed(spv.OpAtomicLoad, a, c))
	w.loop(func() {
		expected := w.Op(spv.OpLoad, c.typ, seen)
		sum := w.compute(ir.OpAdd, a.Elem, w.Op(spv.OpBitcast, w.typeOf(a.Elem), expected), x)
		found := w.compareAndSwap(a, c, expected, w.Op(spv.OpBitcast, c.typ, sum))
		w.Do(spv.OpStore, seen, found)
		w.branch(w.Op(spv.OpIEqual, w.boolean, found, expected), w.leave, func() {})
	})
	return w.Op(spv.OpLoad, c.typ, seen)
}
