package spirv

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// storage is how an array other than a buffer is declared. Its pointers cannot
// be cast, so it is an array of units, each as wide as every access allows.
type storage struct {
	variable id
	class    uint32
	unit     id  // the type
	size     int // of a unit, in bytes
}

// usage sums up the accesses to an array.
type usage struct {
	narrowest int // in bytes
	atomics   []ir.Atomic
}

func usages(k *ir.Kernel) map[*ir.Array]*usage {
	all := map[*ir.Array]*usage{}
	for in := range k.Body.All() {
		for _, a := range in.Arrays {
			if all[a] == nil {
				all[a] = &usage{narrowest: ir.MaxVectorBytes}
			}
			switch u := all[a]; in.Op {
			case ir.OpLoad, ir.OpStore:
				u.narrowest = min(u.narrowest, len(in.Elements())*a.Elem.Size())
			case ir.OpAtomic:
				u.narrowest, u.atomics = a.Elem.Size(), append(u.atomics, ir.AttrOf[ir.Atomic](in))
			default:
			}
		}
	}
	return all
}

func (w *shader) declareArrays() {
	if a := w.kernel.DynamicShared(); a != nil {
		w.program.sharedElem, w.program.sharedUnit = a.Elem.Size(), a.Elem.Size()
		w.sharedLen = w.specialized(constSharedLen)
	}
	used := usages(w.kernel)
	for _, a := range w.kernel.Arrays {
		if used[a] == nil {
			continue
		}
		s := w.chooseUnit(a, used[a])
		var length id
		if a.Len == 0 {
			w.program.sharedUnit, length = s.size, w.specialized(constSharedUnits)
		} else {
			length = w.number((a.Len*a.Elem.Size() + s.size - 1) / s.size)
		}
		typ := w.Type(spv.OpTypeArray, s.unit, length)
		if a.Space == ir.Constant {
			s.variable = w.Variable(s.class, typ, w.Constant(spv.OpConstantComposite, typ, w.table(a)...))
		} else {
			s.variable = w.Variable(s.class, typ)
		}
		w.arrays[a] = s
	}
}

func (w *shader) chooseUnit(a *ir.Array, u *usage) storage {
	s := storage{class: spv.StorageClassWorkgroup, size: u.narrowest}
	switch {
	case a.Space == ir.Local:
		s.class, s.size = spv.StorageClassFunction, max(4, a.Elem.Size())
	case a.Space == ir.Constant:
		s.class, s.size = spv.StorageClassPrivate, max(4, a.Elem.Size())
	case len(u.atomics) > 0:
		// Every other atomic operation on floats works on their bits.
		s.unit = w.atomicType(a.Elem, slices.Max(u.atomics) == ir.AtomicAdd)
		return s
	case !w.requireNarrow(s.size):
		s.size = max(4, s.size)
	}
	s.unit = w.carrier(a.Elem, s.size)
	return s
}

// table returns the units of a constant array.
func (w *shader) table(a *ir.Array) (units []id) {
	for part := range slices.Chunk(a.Data, max(1, 4/a.Elem.Size())) {
		if a.Elem.Size() == 8 {
			units = append(units, w.constant(a.Elem, part[0]))
			continue
		}
		var word uint64
		for i, bits := range part {
			word |= a.Elem.Unsigned().Wrap(bits) << (i * a.Elem.Bits())
		}
		units = append(units, w.constant(ir.U32, word))
	}
	return units
}

// specialized declares the specialization constant with the given id.
func (w *shader) specialized(number int) id {
	c := w.Distinct(spv.OpSpecConstant, w.word, 1)
	w.Decorate(c, spv.DecorationSpecId, uint32(number))
	return c
}
