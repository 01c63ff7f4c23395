package spirv

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func (w *writer) conversion(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBitcast:
		w.values[in.Results[0]] = w.bitcast(w.typeOf(in.Results[0].Type), w.typeOf(in.Args[0].Type), w.value(in.Args[0]))
	case ir.OpConvert:
		w.values[in.Results[0]] = w.convert(in.Results[0].Type, in.Args[0].Type, w.value(in.Args[0]))
	case ir.OpPack:
		w.values[in.Results[0]] = w.pack(in.Args)[0]
	case ir.OpUnpack:
		w.unpack(in.Results, w.operands(in.Args))
	default:
		return false
	}
	return true
}

func (w *writer) convert(to, from ir.Type, x id) id {
	switch {
	case from.IsInt() && to.IsInt():
		return w.resize(to, from, x)
	case from.IsInt():
		return w.Op(byKind[spv.Op]{unsigned: spv.OpConvertUToF, signed: spv.OpConvertSToF}.of(from), w.typeOf(to), x)
	case to.IsInt():
		return w.saturate(to, from, x)
	case from == ir.F16:
		x = w.lowest(w.float(2), 2, x)
	case to == ir.F16:
		half := w.float(2)
		narrowed := w.flavour.exact(to, w.Op(spv.OpFConvert, half, x))
		return w.Op(spv.OpBitcast, w.word, w.flavour.construct(w.vector(half, 2), narrowed, w.Constant(spv.OpConstantNull, half)))
	}
	return w.flavour.exact(to, w.Op(spv.OpFConvert, w.typeOf(to), x))
}

// lowest returns the low bits of a word as a narrower type of that many bytes.
func (w *writer) lowest(typ id, size int, word id) id {
	return w.Op(spv.OpCompositeExtract, typ, w.Op(spv.OpBitcast, w.vector(typ, 4/size), word), 0)
}

// resize extends an integer by its own sign, or truncates it.
func (w *writer) resize(to, from ir.Type, x id) id {
	if from.IsSigned() && from.Size() < min(4, to.Size()) {
		x = w.flavour.bitField(x, 0, from.Bits(), true)
	}
	if typ := w.typeOf(to); typ != w.typeOf(from) {
		x = w.Op(byKind[spv.Op]{unsigned: spv.OpUConvert, signed: spv.OpSConvert}.of(from), typ, x)
	}
	if to.Size() < 4 && to.Size() != from.Size() {
		x = w.imm(spv.OpBitwiseAnd, x, 1<<to.Bits()-1)
	}
	return x
}

// saturate turns a float into an integer. SPIR-V defines that only within range.
func (w *writer) saturate(to, from ir.Type, x id) id {
	bits, least := to.Bits(), 0.0
	if to.IsSigned() {
		bits--
		least = -math.Ldexp(1, bits)
	}
	limit := math.Ldexp(1, bits)
	below := math.Nextafter(limit, 0)
	if from == ir.F32 {
		below = float64(math.Nextafter32(float32(limit), 0))
	}
	clamped := w.compute(ir.OpMin, from, w.compute(ir.OpMax, from, x, w.real(from, least)), w.real(from, below))
	within := w.Op(byKind[spv.Op]{unsigned: spv.OpConvertFToU, signed: spv.OpConvertFToS}.of(to), w.typeOf(to), clamped)
	return w.Op(spv.OpSelect, w.typeOf(to), w.compute(ir.OpLe, from, w.real(from, limit), x), w.constant(to, 1<<bits-1), within)
}

// lane is the place of a narrow value in a word.
type lane struct {
	word  id
	index int
}

// unpack defines values of one type as the contents of words. Narrow ones are
// extracted where they are used, so those that are only packed again never are.
func (w *writer) unpack(values []*ir.Value, words []id) {
	size := values[0].Type.Size()
	for i, v := range values {
		if first := i * size / 4; size < 4 {
			w.lanes[v] = lane{words[first], i % (4 / size)}
		} else {
			w.values[v] = w.fromWords(v.Type, words[first:][:size/4]...)
		}
	}
}

// pack is the reverse of unpack. If the values do not fill a word, zeros do.
func (w *writer) pack(values []*ir.Value) (words []id) {
	t := values[0].Type
	for part := range slices.Chunk(values, max(1, 4/t.Size())) {
		if word, ok := w.wordOf(part); ok {
			words = append(words, word)
			continue
		}
		x := w.value(part[0])
		for i, v := range part[1:] {
			x = w.compute(ir.OpOr, ir.U32, x, w.imm(spv.OpShiftLeftLogical, w.value(v), (i+1)*t.Bits()))
		}
		words = append(words, w.toWords(t, x)...)
	}
	return words
}

// wordOf returns the word that values were unpacked from, if they fill it in order.
func (w *writer) wordOf(values []*ir.Value) (id, bool) {
	word := w.lanes[values[0]].word
	for i, v := range values {
		if l, ok := w.lanes[v]; !ok || l != (lane{word, i}) {
			return 0, false
		}
	}
	return word, len(values)*values[0].Type.Size() == 4
}
