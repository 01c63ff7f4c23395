package wgsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// store is a WGSL array: a binding, which holds one or more buffers, or one of
// the kernel's own arrays. Its type suits every access that the kernel makes.
type store struct {
	name     string
	space    ir.Space
	binding  int
	writable bool
	len      int      // in words; zero for a binding
	data     []uint64 // of a table
	carried  bool     // it is a table among the arguments

	word   scalar
	atomic bool // WGSL allows nothing but atomic operations on what any of them reaches
	width  int  // words in an element, which is a vector if there are several
}

// maxPrivateTable is the most words in a table that is printed in the text. WGSL
// has no constant memory, so a compiler may copy such a table into every thread.
const maxPrivateTable = 32

var prefixes = [...]string{ir.Global: "buffer", ir.Shared: "shared", ir.Local: "local", ir.Constant: "table"}

func (p *printer) planStores() {
	for i, b := range p.program.Bindings {
		s := &store{space: ir.Global, binding: i + 1, writable: b.Writable}
		for _, param := range b.Params {
			p.hold(s, p.kernel.Params[param].Array)
		}
		p.stores = append(p.stores, s)
	}
	for _, a := range p.kernel.Arrays {
		s := &store{space: a.Space, len: a.Len, data: a.Data}
		p.hold(s, a)
		p.stores = append(p.stores, s)
	}
	accesses := map[*store][]*ir.Instr{}
	for in := range p.kernel.Body.All() {
		for _, a := range in.Arrays {
			accesses[p.storeOf[a]] = append(accesses[p.storeOf[a]], in)
		}
	}
	for i, s := range p.stores {
		s.name = fmt.Sprint(prefixes[s.space], i+1)
		s.suit(accesses[s])
		if len(s.data) > maxPrivateTable && p.program.carry(s.data) {
			s.carried, s.width = true, 4 // a uniform array's elements are 16 bytes apart
		}
	}
}

// hold puts a in s. Plain words hold a mixture of types, and a table's bits.
func (p *printer) hold(s *store, a *ir.Array) {
	p.storeOf[a] = s
	if t := typeOf(a.Elem); a.Space != ir.Constant && (s.word == "" || s.word == t) {
		s.word = t
	} else {
		s.word = u32
	}
}

// suit chooses the type of the elements. They are as wide as the widest access
// but no wider than any store, as writing part of a vector may write all of it.
func (s *store) suit(accesses []*ir.Instr) {
	widest, limit := 1, 4
	for _, in := range accesses {
		if in.Op == ir.OpAtomic {
			s.atomic = true
			continue
		}
		if widest = max(widest, len(in.Elements())); in.Op == ir.OpStore {
			limit = min(limit, len(in.Elements()))
		}
	}
	s.width = min(widest, limit)
	if s.atomic || s.space == ir.Local || s.space == ir.Constant {
		s.width = 1
	}
	if s.atomic && s.word == f32 {
		s.word = u32
	}
}

func (s *store) reference() string {
	if s.carried {
		return "args." + s.name
	}
	return s.name
}

func (s *store) element() string {
	switch {
	case s.atomic:
		return fmt.Sprintf("atomic<%s>", s.word)
	case s.width > 1:
		return fmt.Sprintf("vec%d<%s>", s.width, s.word)
	}
	return string(s.word)
}

func (s *store) declaration() string {
	sized := fmt.Sprintf("array<%s, %d>", s.element(), roundUp(s.len, s.width)/s.width)
	switch s.space {
	case ir.Shared:
		return fmt.Sprintf("var<workgroup> %s: %s;", s.name, sized)
	case ir.Local:
		return fmt.Sprintf("var %s: %s;", s.name, sized)
	case ir.Constant:
		if s.carried {
			return fmt.Sprintf("@align(16) %s: %s", s.name, sized)
		}
		return fmt.Sprintf("var<private> %s = %s(\n%s);", s.name, sized, s.initializer())
	default:
	}
	access := "read"
	if s.writable {
		access = "read_write"
	}
	return fmt.Sprintf("@group(0) @binding(%d) var<storage, %s> %s: array<%s>;", s.binding, access, s.name, s.element())
}

func (s *store) initializer() string {
	var out strings.Builder
	for row := range slices.Chunk(s.data, 8) {
		separator := "\t"
		for _, bits := range row {
			fmt.Fprintf(&out, "%s%#08xu,", separator, uint32(bits))
			separator = " "
		}
		out.WriteString("\n")
	}
	return out.String()
}

// sharedBytes returns the size of the workgroup's variables, as WebGPU counts it.
func (p *printer) sharedBytes() (size int) {
	for _, s := range p.stores {
		if s.space == ir.Shared {
			size += roundUp(4*s.len, Granule)
		}
	}
	if p.helpers[blockAny] {
		size += voteBytes
	}
	return size
}

// readOnly reports whether a is in a binding that nothing writes.
func (p *printer) readOnly(a *ir.Array) bool {
	s := p.storeOf[a]
	return s != nil && s.space == ir.Global && !s.writable
}

func (p *printer) reachesWritable(in *ir.Instr) bool {
	return slices.ContainsFunc(in.Arrays, func(a *ir.Array) bool { return p.storeOf[a] != nil && p.storeOf[a].writable })
}
