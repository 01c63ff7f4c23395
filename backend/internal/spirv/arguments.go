package spirv

import "github.com/oxicuda-go/oxicuda/internal/ir"

const addressBytes = 8

// source names a number that the host passes to the shader.
type source struct {
	part  part
	index int // of the dimension or the parameter
}

type part uint8

const (
	partSpill part = iota
	partBase
	partGrid
	partAddress
	partBits // a scalar, or a buffer's length

	// Only the Kernel flavour has the rest.
	partBlock
	partShared // the dynamic shared array
	partSharedBytes
)

// field is where a number is passed.
type field struct {
	source
	offset, size int // in bytes; the size is 4 or 8
	spilled      bool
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

// defineBits defines a scalar or a buffer's length from the words that it came in.
func (w *writer) defineBits(s source, words []id) {
	switch v := w.kernel.Params[s.index].Value; {
	case v == nil:
		w.args[s] = w.fromWords(w.kernel.Index, words...)
	case v.Type == ir.Bool:
		w.values[v] = w.compute(ir.OpNe, ir.U32, words[0], w.number(0))
	default:
		w.unpack([]*ir.Value{v}, words)
	}
}
