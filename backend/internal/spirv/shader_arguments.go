package spirv

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
)

const leastPushBytes = 128

// place lays fields out in at most limit bytes of push constants, and spills the rest.
// The shader reads them a word at a time, so nothing is padded.
func (p *Program) place(fields []field, limit int) {
	total := 0
	for _, f := range fields {
		total += f.Size
	}
	if total > limit {
		fields = slices.Insert(fields, 0, newField(kernarg.Spill.Of(0), addressBytes))
	}
	for _, f := range fields {
		used := &p.PushBytes
		if f.spilled = *used+f.Size > limit; f.spilled {
			used = &p.SpillBytes
		}
		f.Offset = *used
		*used += f.Size
		p.fields = append(p.fields, f)
	}
}

// loadArguments reads all the arguments at the start of the function.
func (w *shader) loadArguments() {
	w.program.place(wanted(w.kernel), cmp.Or(w.target.PushBytes, leastPushBytes))
	if w.program.PushBytes == 0 {
		return
	}
	push := w.Variable(spv.StorageClassPushConstant, w.declareBlock(w.word, w.program.PushBytes/4))
	for _, f := range w.program.fields {
		var words []id
		for at := f.Offset; at < f.Offset+f.Size; at += 4 {
			if f.spilled {
				address := w.advance(w.args[kernarg.Spill.Of(0)], w.number(at), 1)
				words = append(words, w.Op(spv.OpLoad, w.word, w.pointerTo(w.word, address), spv.MemoryAccessAlignedMask, 4))
			} else {
				words = append(words, w.Op(spv.OpLoad, w.word, w.element(spv.StorageClassPushConstant, w.word, push, w.number(at/4))))
			}
		}
		w.defineArgument(f.Source, words)
	}
}

func (w *shader) defineArgument(s kernarg.Source, words []id) {
	switch s.Part {
	case kernarg.Base, kernarg.Grid:
		w.args[s] = words[0]
	case kernarg.Spill, kernarg.Address:
		w.args[s] = w.bitcast(w.addressType(), w.raw(addressBytes), w.join(words...))
	default:
		w.defineBits(s, words)
	}
}
