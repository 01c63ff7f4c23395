package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const addressBytes = 8

// field is where a number is passed: in the push constants, or among those spilled.
type field struct {
	kernarg.Field
	spilled bool
}

func newField(s kernarg.Source, size int) field {
	return field{Field: kernarg.Field{Source: s, Size: size}}
}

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
	add := func(used bool, p kernarg.Part, index, size int) {
		if used {
			fields = append(fields, newField(p.Of(index), max(4, size)))
		}
	}
	for dim := range 3 {
		add(builtins[ir.Builtin{Kind: ir.BlockIdx, Dim: dim}], kernarg.Base, dim, 4)
		add(builtins[ir.Builtin{Kind: ir.GridDim, Dim: dim}], kernarg.Grid, dim, 4)
	}
	for i, p := range k.Params {
		add(values[p.Value], kernarg.Bits, i, p.Type.Size())
		add(arrays[p.Array], kernarg.Address, i, addressBytes)
		add(lengths[p.Array], kernarg.Bits, i, k.Index.Size())
	}
	return fields
}

// defineBits defines a scalar or a buffer's length from the words that it came in.
func (w *writer) defineBits(s kernarg.Source, words []id) {
	switch v := w.kernel.Params[s.Index].Value; {
	case v == nil:
		w.args[s] = w.fromWords(w.kernel.Index, words...)
	case v.Type == ir.Bool:
		w.values[v] = w.compute(ir.OpNe, ir.U32, words[0], w.number(0))
	default:
		w.unpack([]*ir.Value{v}, words)
	}
}
