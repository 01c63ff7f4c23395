package pass

import (
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// OffsetBuffers is for targets that cannot point at any element. It appends an
// index parameter for each buffer, in order, and adds it to every index into
// that buffer. A launch passes there how many elements precede its view, from a
// base that is aligned to [ir.MaxVectorBytes].
func OffsetBuffers(k *ir.Kernel) {
	offsets := map[*ir.Array]*ir.Value{}
	for _, p := range k.Params {
		if p.Kind == ir.BufferParam {
			offsets[p.Array] = &ir.Value{Type: k.Index}
			k.Params = append(k.Params, &ir.Param{Type: k.Index, Value: offsets[p.Array]})
		}
	}
	offsetBlock(k.Body, offsets)
}

func offsetBlock(b *ir.Block, offsets map[*ir.Array]*ir.Value) {
	old := b.Instrs
	b.Instrs = nil
	for _, in := range old {
		e := ir.Emitter{Block: b, Pos: in.Pos}
		for i, a := range in.Arrays {
			if at := offsets[a]; at != nil {
				base, constant := in.Args[i].SplitOffset() // so that neighbours share the sum
				if base != nil {
					at = e.Arith(ir.OpAdd, at, base)
				}
				in.Args[i] = e.Imm(ir.OpAdd, at, uint64(constant))
			}
		}
		for _, inner := range in.Blocks {
			offsetBlock(inner, offsets)
		}
		b.Instrs = append(b.Instrs, in)
	}
}

// PackNarrow turns buffers, shared arrays and tables of 8-bit and 16-bit
// elements into arrays of words, for targets that address nothing smaller.
//
// Each array must start on a word and own the rest of its last, so
// [OffsetBuffers] and [FixShared] come first. [ir.OpLen] of a buffer still counts
// its parameter's type. A store of less than a word becomes atomic operations,
// which leave the neighbours alone even while other threads write them.
func PackNarrow(k *ir.Kernel) {
	for _, p := range k.Params {
		if p.Array != nil {
			packArray(p.Array)
		}
	}
	for _, a := range k.Arrays {
		packArray(a)
	}
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpLoad && in.Op != ir.OpStore || in.Elements()[0].Type == in.Arrays[0].Elem {
			return nil
		}
		a := locate(e, in)
		if in.Op == ir.OpLoad {
			return a.load(len(in.Results))
		}
		a.store(in.Elements())
		return []*ir.Value{}
	})
}

const wordBytes = 4

func packArray(a *ir.Array) {
	if a.Space == ir.Local || !isNarrow(a.Elem) {
		return
	}
	each := wordBytes / a.Elem.Size()
	a.Len = (a.Len + each - 1) / each
	if a.Data != nil {
		words := make([]uint64, a.Len)
		for i, x := range a.Data {
			words[i/each] |= a.Elem.Unsigned().Wrap(x) << (i % each * a.Elem.Bits())
		}
		a.Data = words
	}
	a.Elem = ir.U32
}

// packed is an access to narrow elements in an array of words.
type packed struct {
	*ir.Emitter
	array []*ir.Array
	elem  ir.Type
	each  int       // elements in a word
	word  *ir.Value // the index of the first word
	shift *ir.Value // the position of the first element in it, in bits
}

func locate(e *ir.Emitter, in *ir.Instr) packed {
	elem, index := in.Elements()[0].Type, in.Args[0].Type
	a := packed{Emitter: e, array: in.Arrays, elem: elem, each: wordBytes / elem.Size(), shift: e.Const(ir.U32, 0)}
	at := e.Convert(index.Unsigned(), in.Args[0]) // with its view's offset, an index may need the sign bit
	a.word = e.Convert(index, e.Imm(ir.OpShr, at, uint64(bits.TrailingZeros(uint(a.each)))))
	if len(in.Elements()) < a.each {
		a.shift = e.Imm(ir.OpAnd, e.Imm(ir.OpMul, e.Convert(ir.U32, at), uint64(elem.Bits())), 31)
	}
	return a
}

func (a packed) load(n int) (values []*ir.Value) {
	load := ir.Instr{Op: ir.OpLoad, Arrays: a.array, Args: []*ir.Value{a.word}}
	for _, word := range a.Emit(load, slices.Repeat([]ir.Type{ir.U32}, max(n/a.each, 1))...) {
		unpack := ir.Instr{Op: ir.OpUnpack, Args: []*ir.Value{a.Arith(ir.OpShr, word, a.shift)}}
		values = append(values, a.Emit(unpack, slices.Repeat([]ir.Type{a.elem}, a.each)...)...)
	}
	return values[:n]
}

func (a packed) store(values []*ir.Value) {
	if len(values) >= a.each {
		args := []*ir.Value{a.word}
		for group := range slices.Chunk(values, a.each) {
			args = append(args, a.pack(group))
		}
		a.Emit(ir.Instr{Op: ir.OpStore, Arrays: a.array, Args: args})
		return
	}
	// No bit that ends as one is cleared on the way, so threads may store the same value at once.
	ones := a.Arith(ir.OpShl, a.pack(values), a.shift)
	field := a.Arith(ir.OpShl, a.Const(ir.U32, 1<<(len(values)*a.elem.Bits())-1), a.shift)
	a.atomic(ir.AtomicAnd, a.Arith(ir.OpOr, ones, a.Arith(ir.OpNot, field)))
	a.atomic(ir.AtomicOr, ones)
}

func (a packed) atomic(op ir.Atomic, x *ir.Value) {
	a.Emit(ir.Instr{Op: ir.OpAtomic, Attr: op, Arrays: a.array, Args: []*ir.Value{a.word, x}}, ir.U32)
}

// pack returns a word that holds values, and zeros above them.
func (a packed) pack(values []*ir.Value) *ir.Value {
	if first := values[0]; first.Is(ir.OpUnpack) && slices.Equal(first.Def.Results, values) {
		return first.Def.Args[0]
	}
	zeros := slices.Repeat([]*ir.Value{a.Const(a.elem, 0)}, a.each-len(values))
	return a.Op(ir.OpPack, ir.U32, slices.Concat(values, zeros)...)
}

// FixShared returns a pass that gives the dynamic shared array its size in
// bytes, for targets that must know it when they compile.
func FixShared(size int) Pass {
	return func(k *ir.Kernel) {
		a := k.DynamicShared()
		if a == nil {
			return
		}
		n := size / a.Elem.Size()
		a.Len = max(n, 1) // no target has empty arrays
		rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
			if in.Attr != (ir.Length{Array: a}) {
				return nil
			}
			return one(e.Const(k.Index, uint64(n)))
		})
	}
}
