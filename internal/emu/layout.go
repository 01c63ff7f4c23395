package emu

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

const (
	// firstAddress keeps null out of every space. Hopper's shared memory starts here too.
	firstAddress = 1024
	// variableGap separates variables, so that an access past one misses the next.
	variableGap = 4096
	// sharedGaps is the room for all gaps in shared memory, which must end
	// within the 256 KiB that a matrix descriptor reaches.
	sharedGaps = 24 << 10

	maxShared       = 227 << 10
	maxStaticShared = 48 << 10
	maxParams       = 32764
	maxLocal        = 512 << 10
	maxConstant     = 64 << 10
	maxGlobals      = 256 << 20
)

// segment lays out the variables of one space.
type segment struct {
	vars  []variable
	size  int    // the end of the last variable
	bytes int    // what they would take without gaps
	data  []byte // for the spaces that a module owns
}

type variable struct {
	name         string
	offset, size int
}

// place adds a variable after a gap, and returns its offset.
func (s *segment) place(v *syntax.Var, gap, limit int) int {
	align := max(v.Align, syntax.TypeSize(v.Type)*v.Vector)
	if len(s.vars) == 0 {
		gap = firstAddress
	}
	offset := roundUp(s.size+gap, align)
	s.vars = append(s.vars, variable{v.Name, offset, v.Size()})
	s.size, s.bytes = offset+v.Size(), roundUp(s.bytes, align)+v.Size()
	if s.bytes > limit || align > limit {
		reject(v.Line, "%s takes the .%s variables past the limit of %d bytes", v.Name, v.Space, limit)
	}
	return offset
}

// regions returns the variables as they lie in data, whose first byte has the given address.
func (s *segment) regions(addr uint64, data []byte, readOnly bool) []region {
	regions := make([]region, len(s.vars))
	for i, v := range s.vars {
		regions[i] = region{
			addr: addr + uint64(v.offset), data: data[v.offset : v.offset+v.size],
			readOnly: readOnly, name: v.name, offset: v.offset,
		}
	}
	return regions
}

func roundUp(n, align int) int { return (n + align - 1) / align * align }

// declareVariables gives the module's variables their storage. Shared ones are
// placed later, by each kernel that uses them.
func (m *Module) declareVariables(vars []*syntax.Var) *scope {
	outer := newScope(nil)
	for _, v := range vars {
		m.allocate(outer.declare(v))
	}
	return outer
}

// allocate places and initialises a variable, if it is a constant or a global.
func (m *Module) allocate(sym *symbol) {
	v, seg, limit := sym.decl, &m.constants, maxConstant
	switch {
	case v.Space == "global":
		seg, limit, sym.addr = &m.globals, maxGlobals, moduleWindow
	case v.Space != "const":
		return
	}
	if v.Extern {
		reject(v.Line, "%s is .extern, and there is no other module to link", v.Name)
	}
	offset := seg.place(v, min(variableGap, roundUp(v.Size(), 16)), limit)
	sym.addr += uint64(offset)
	seg.data = append(seg.data, make([]byte, seg.size-len(seg.data))...)
	t := types[v.Type]
	for i, o := range v.Init {
		bits, ok := t.literal(o)
		if !ok {
			reject(v.Line, "initial value %d of %s is not a .%s number", i, v.Name, v.Type)
		}
		store(seg.data[offset+i*t.size():], t.size(), bits)
	}
}

// placeShared lays out the shared variables that a kernel uses, in the order
// declared. The dynamic ones all name the memory that follows the others.
func (k *Kernel) placeShared(used []*symbol, addrs map[*symbol]uint64) {
	slices.SortStableFunc(used, func(a, b *symbol) int { return a.decl.Line - b.decl.Line })
	gap := min(variableGap, sharedGaps/max(len(used), 1))
	if gap > 1024 {
		gap -= gap % 1024 // so that alignments are those of a packed layout
	}
	dynamic := syntax.Var{Name: "dynamic shared memory", Space: "shared", Type: "b8", Vector: 1, Align: 16}
	for _, s := range used {
		if s.decl.Len > 0 {
			addrs[s] = uint64(k.shared.place(s.decl, gap, maxStaticShared))
		} else {
			dynamic.Name, dynamic.Line, dynamic.Align = s.decl.Name, s.decl.Line, max(dynamic.Align, s.decl.Align)
		}
	}
	k.StaticShared = k.shared.bytes
	offset := k.shared.place(&dynamic, gap, maxShared)
	for _, s := range used {
		if s.decl.Len == 0 {
			addrs[s] = uint64(offset)
		}
	}
}
