package emu

import (
	"slices"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

// clockStart is when the clock registers read zero. They count nanoseconds.
var clockStart = time.Now()

func move(d *decoder) exec {
	if slices.Contains(d.suffixes, "pred") {
		return logic(d)
	}
	t := d.dataType(scalarTypes)
	d.arity(2)
	switch to, from := d.Operands[0], d.Operands[1]; {
	case from.Kind == syntax.Vector:
		part := d.partOf(t, from)
		return pack(d.dest(to, t), d.vector(from, len(from.Elems), part, d.source), part.bits)
	case to.Kind == syntax.Vector:
		part := d.partOf(t, to)
		return unpack(d.vector(to, len(to.Elems), part, d.dest), d.source(from, t), part.bits)
	case from.Name == "%clock" || from.Name == "%clock64" || from.Name == "%globaltimer":
		dst := d.dest(to, t)
		return func(w *warp, m mask) {
			w.regs[dst].fill(m, uint64(time.Since(clockStart)))
			w.cluster.watch.progress = true // a loop that watches the clock will end
		}
	}
	return d.computeAlike(func(d, a, _, _ *vec) { *d = *a }, t, 1)
}

// partOf returns the type of the operands in braces that make up a t.
func (d *decoder) partOf(t dataType, parts syntax.Operand) dataType {
	for _, part := range []dataType{types["b8"], b16, b32, b64} {
		if part.bits*len(parts.Elems) == t.bits {
			return part
		}
	}
	d.failf(".%s does not split into %d parts", t.name, len(parts.Elems))
	return t
}

func pack(dst slot, parts []slot, bits int) exec {
	return func(w *warp, m mask) {
		for l := range m.lanes() {
			var x uint64
			for i, p := range parts {
				x |= w.regs[p][l] & (1<<bits - 1) << (i * bits)
			}
			w.regs[dst][l] = x
		}
	}
}

func unpack(parts []slot, src slot, bits int) exec {
	return func(w *warp, m mask) {
		for l := range m.lanes() {
			x := w.regs[src][l]
			for i, p := range parts {
				w.regs[p][l] = x >> (i * bits)
			}
		}
	}
}
