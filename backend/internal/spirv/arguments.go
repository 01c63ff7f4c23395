package spirv

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const (
	leastPushBytes = 128
	addressBytes   = 8
)

// wanted lists the numbers that k reads, without their places. Those that change
// from one dispatch of a launch to the next come first, and so are never spilled.
func wanted(k *ir.Kernel) (fields []field) {
	values, arrays, lengths, builtins := map[*ir.Value]bool{}, map[*ir.Array]bool{}, map[*ir.Array]bool{}, map[ir.Builtin]bool{}
	for in := range k.Body.All() {
		for _, v := range in.Args {
			if v.Def == nil {
				values[v] = true
			}
		}
		for _, a := range in.Arrays {
			arrays[a] = true
		}
		switch a := in.Attr.(type) {
		case ir.Length:
			lengths[a.Array] = true
		case ir.Builtin:
			builtins[a] = true
		}
	}
	add := func(used bool, p part, index, size int) {
		if used {
			fields = append(fields, field{source: source{p, index}, size: max(4, size)})
		}
	}
	for dim := range 3 {
		add(builtins[ir.Builtin{Kind: ir.BlockIdx, Dim: dim}], partBase, dim, 4)
		add(builtins[ir.Builtin{Kind: ir.GridDim, Dim: dim}], partGrid, dim, 4)
	}
	for i, p := range k.Params {
		add(values[p.Value], partBits, i, p.Type.Size())
		add(arrays[p.Array], partAddress, i, addressBytes)
		add(lengths[p.Array], partBits, i, k.Index.Size())
	}
	return fields
}

// place lays fields out in at most limit bytes of push constants, and spills the rest.
// The shader reads them a word at a time, so nothing is padded.
func (p *Program) place(fields []field, limit int) {
	total := 0
	for _, f := range fields {
		total += f.size
	}
	if total > limit {
		fields = slices.Insert(fields, 0, field{source: source{part: partSpill}, size: addressBytes})
	}
	for _, f := range fields {
		used := &p.PushBytes
		if f.spilled = *used+f.size > limit; f.spilled {
			used = &p.SpillBytes
		}
		f.offset = *used
		*used += f.size
		p.fields = append(p.fields, f)
	}
}

// loadArguments reads all the arguments at the start of the function.
func (w *writer) loadArguments() {
	w.program.place(wanted(w.kernel), cmp.Or(w.target.PushBytes, leastPushBytes))
	if w.program.PushBytes == 0 {
		return
	}
	push := w.Variable(spv.StorageClassPushConstant, w.declareBlock(w.word, w.program.PushBytes/4))
	for _, f := range w.program.fields {
		var words []id
		for at := f.offset; at < f.offset+f.size; at += 4 {
			if f.spilled {
				address := w.advance(w.args[source{part: partSpill}], w.number(at), 1)
				words = append(words, w.Op(spv.OpLoad, w.word, w.pointerTo(w.word, address), spv.MemoryAccessAlignedMask, 4))
			} else {
				words = append(words, w.Op(spv.OpLoad, w.word, w.element(spv.StorageClassPushConstant, w.word, push, w.number(at/4))))
			}
		}
		w.defineArgument(f.source, words)
	}
}

func (w *writer) defineArgument(s source, words []id) {
	switch s.part {
	case partBase, partGrid:
		w.args[s] = words[0]
	case partSpill, partAddress:
		w.args[s] = w.bitcast(w.addressType(), w.raw(addressBytes), w.join(words...))
	default:
		switch v := w.kernel.Params[s.index].Value; {
		case v == nil:
			w.args[s] = w.fromWords(w.kernel.Index, words...)
		case v.Type == ir.Bool:
			w.values[v] = w.compute(ir.OpNe, ir.U32, words[0], w.number(0))
		default:
			w.unpack([]*ir.Value{v}, words)
		}
	}
}

// argument returns a buffer's address or length.
func (w *writer) argument(a *ir.Array, p part) id {
	return w.args[source{p, slices.Index(w.kernel.Params, a.Param)}]
}
