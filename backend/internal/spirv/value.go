package spirv

import (
	"math"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// integer returns the unsigned type of that many bytes. For one narrower than a
// word, the caller requires the capability that fits its use.
func (w *writer) integer(size int) id {
	if size == 8 {
		w.Require(spv.CapabilityInt64)
	}
	return w.Type(spv.OpTypeInt, uint32(8*size), 0)
}

func (w *writer) float(size int) id {
	switch size {
	case 2:
		w.Require(spv.CapabilityFloat16)
	case 8:
		w.Require(spv.CapabilityFloat64)
	}
	return w.Type(spv.OpTypeFloat, uint32(8*size))
}

func (w *writer) vector(elem id, n int) id { return w.Type(spv.OpTypeVector, elem, uint32(n)) }

// raw returns the type of that many bytes that mean nothing in particular.
func (w *writer) raw(size int) id {
	if size > 4 {
		return w.vector(w.word, size/4)
	}
	return w.integer(size)
}

// carrier returns the type in which that many bytes of elements move to and from memory.
func (w *writer) carrier(elem ir.Type, size int) id {
	switch {
	case elem.Size() < 8:
		return w.raw(size)
	case size == 8:
		return w.typeOf(elem)
	}
	return w.vector(w.typeOf(elem), 2)
}

// typeOf returns the type that holds values of t.
func (w *writer) typeOf(t ir.Type) id {
	switch {
	case t == ir.Bool:
		return w.boolean
	case t.Size() < 4:
		return w.word
	case t.IsFloat():
		return w.float(t.Size())
	}
	return w.integer(t.Size())
}

func (w *writer) constant(t ir.Type, bits uint64) id {
	switch {
	case t == ir.Bool && bits != 0:
		return w.Constant(spv.OpConstantTrue, w.boolean)
	case t == ir.Bool:
		return w.Constant(spv.OpConstantFalse, w.boolean)
	case t.Size() == 8:
		return w.Constant(spv.OpConstant, w.typeOf(t), uint32(bits), uint32(bits>>32))
	}
	return w.Constant(spv.OpConstant, w.typeOf(t), uint32(t.Unsigned().Wrap(bits)))
}

// number returns a 32-bit constant.
func (w *writer) number(n int) id { return w.Constant(spv.OpConstant, w.word, uint32(n)) }

// real returns a constant of F32 or F64.
func (w *writer) real(t ir.Type, x float64) id {
	if t == ir.F32 {
		return w.constant(t, uint64(math.Float32bits(float32(x))))
	}
	return w.constant(t, math.Float64bits(x))
}

func (w *writer) value(v *ir.Value) id {
	if bits, ok := v.Const(); ok {
		return w.constant(v.Type, bits)
	}
	if l, ok := w.lanes[v]; ok {
		return w.flavour.bitField(l.word, l.index*v.Type.Bits(), v.Type.Bits(), false)
	}
	return w.values[v]
}

func (w *writer) operands(values []*ir.Value) []id {
	list := make([]id, len(values))
	for i, v := range values {
		list[i] = w.value(v)
	}
	return list
}

// imm applies an operation on words to x and a constant.
func (w *writer) imm(op spv.Op, x id, n int) id {
	if n == 0 && op != spv.OpBitwiseAnd && op != spv.OpIMul {
		return x
	}
	return w.Op(op, w.word, x, w.number(n))
}

func (w *writer) bitcast(to, from, x id) id {
	if to == from {
		return x
	}
	return w.Op(spv.OpBitcast, to, x)
}

// join makes a vector of words, unless there is only one.
func (w *writer) join(words ...id) id {
	if len(words) == 1 {
		return words[0]
	}
	return w.flavour.construct(w.vector(w.word, len(words)), words...)
}

// split is the reverse of join.
func (w *writer) split(x id, n int) []id {
	if n == 1 {
		return []id{x}
	}
	words := make([]id, n)
	for i := range words {
		words[i] = w.Op(spv.OpCompositeExtract, w.word, x, uint32(i))
	}
	return words
}

// toWords returns the bits of a number of type t, lowest first.
func (w *writer) toWords(t ir.Type, x id) []id {
	n := max(1, t.Size()/4)
	return w.split(w.bitcast(w.raw(4*n), w.typeOf(t), x), n)
}

// fromWords is the reverse of toWords.
func (w *writer) fromWords(t ir.Type, words ...id) id {
	if len(words) == 2 && w.joinsByShifting {
		long := w.integer(8)
		high := w.Op(spv.OpShiftLeftLogical, long, w.Op(spv.OpUConvert, long, words[1]), w.number(32))
		return w.bitcast(w.typeOf(t), long, w.Op(spv.OpBitwiseOr, long, high, w.Op(spv.OpUConvert, long, words[0])))
	}
	return w.bitcast(w.typeOf(t), w.raw(4*len(words)), w.join(words...))
}
