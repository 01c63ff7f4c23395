package cxx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// piece returns the type through which that many bytes of memory move at once.
func piece(bytes int) string { return fmt.Sprint("mem", 8*bytes) }

// vector is piece for several elements.
func vector(bytes int) string {
	if bytes > 4 {
		return fmt.Sprint("words", bytes/4)
	}
	return piece(bytes)
}

// qualifier returns the word for an address space, and a blank, if the dialect has one.
func (p *printer) qualifier(s ir.Space) string {
	if p.target.Dialect == HIP {
		return ""
	}
	return [...]string{ir.Global: "device ", ir.Shared: "threadgroup ", ir.Local: "thread ", ir.Constant: "constant "}[s]
}

// pointer returns the type of a pointer into a. In Metal, a fence shows plain
// accesses to other threadgroups only if they are coherent.
func (p *printer) pointer(a *ir.Array, to string) string {
	if p.target.Dialect == Metal && a.Space == ir.Global && p.fences() {
		to = "coherent(device) " + to
	}
	return p.qualifier(a.Space) + to + " *"
}

// fences reports whether the kernel orders its accesses for the whole device.
func (p *printer) fences() bool { return p.kernel.Needs.Has(ir.FeatOrdering) }

// start returns a pointer to the first byte of a buffer or a shared array.
func (p *printer) start(a *ir.Array) string {
	if a.Space == ir.Global {
		return p.argument(kernarg.Address.Of(slices.Index(p.kernel.Params, a.Param)), 8)
	}
	offsets, _ := p.kernel.SharedLayout()
	return fmt.Sprintf("((%su8 *)shared + %d)", p.qualifier(ir.Shared), offsets[a])
}

// array returns the name of a, whose elements are bits.
func (p *printer) array(a *ir.Array) string {
	if name, ok := p.arrays[a]; ok {
		return name
	}
	name, elem := p.fresh("a"), a.Elem.Unsigned()
	p.arrays[a] = name
	switch a.Space {
	case ir.Local:
		fmt.Fprintf(&p.preamble, "  %s %s[%d];\n", native(elem), name, a.Len)
	case ir.Constant:
		storage := [...]string{HIP: "static __device__ const", Metal: "constant"}[p.target.Dialect]
		fmt.Fprintf(&p.tables, "%s %s %s[%d] = {\n", storage, native(elem), name, a.Len)
		for row := range slices.Chunk(a.Data, 8) {
			p.tables.WriteByte(' ')
			for _, bits := range row {
				fmt.Fprintf(&p.tables, " %#x,", elem.Wrap(bits))
			}
			p.tables.WriteByte('\n')
		}
		p.tables.WriteString("};\n\n")
	default:
		typ := p.pointer(a, piece(elem.Size()))
		fmt.Fprintf(&p.preamble, "  %sconst %s = (%s)%s;\n", typ, name, typ, p.start(a))
	}
	return name
}

// element returns the address of the element that an instruction names.
func (p *printer) element(in *ir.Instr) string {
	return fmt.Sprintf("(%s + %s)", p.array(in.Arrays[0]), p.signed(in.Args[0]))
}

func (p *printer) memory(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpLen:
		p.define(in.Results[0], p.length(ir.AttrOf[ir.Length](in).Array))
	case ir.OpLoad, ir.OpStore:
		// An array of one thread can stay in registers only if no pointer to it is cast.
		if s := in.Arrays[0].Space; len(in.Elements()) == 1 || s == ir.Local || s == ir.Constant {
			p.moveEach(in)
		} else {
			p.moveVector(in)
		}
	case ir.OpAtomic:
		p.atomic(in)
	case ir.OpFence:
		p.line("device_fence();")
	default:
		return false
	}
	return true
}

func (p *printer) length(a *ir.Array) string {
	switch {
	case a.Space == ir.Global:
		return p.argument(kernarg.Bits.Of(slices.Index(p.kernel.Params, a.Param)), p.kernel.Index.Size())
	case a.Len == 0:
		return fmt.Sprintf("%s / %du", p.argument(kernarg.Shared.Of(0), 4), a.Elem.Size())
	}
	return literal(p.kernel.Index, uint64(a.Len))
}

func (p *printer) moveEach(in *ir.Instr) {
	for i, v := range in.Elements() {
		index := p.signed(in.Args[0])
		if i > 0 {
			index += fmt.Sprint(" + ", i)
		}
		if at := p.array(in.Arrays[0]) + "[" + index + "]"; in.Op == ir.OpLoad {
			p.define(v, fromBits(v.Type, at))
		} else {
			p.line("%s = %s;", at, toBits(v.Type, p.value(v)))
		}
	}
}

func (p *printer) moveVector(in *ir.Instr) {
	a, values := in.Arrays[0], in.Elements()
	bytes := len(values) * a.Elem.Size()
	at := fmt.Sprintf("*(%s)%s", p.pointer(a, vector(bytes)), p.element(in))
	switch {
	case in.Op == ir.OpStore && bytes <= 4:
		p.line("%s = %s;", at, p.pack(values)[0])
	case in.Op == ir.OpStore:
		p.line("%s = %s{%s};", at, vector(bytes), strings.Join(p.pack(values), ", "))
	case bytes <= 4:
		p.unpack(values, p.let("u32", at))
	default:
		x := p.let(vector(bytes), at)
		p.unpack(values, x+".x", x+".y", x+".z", x+".w")
	}
}

var atomics = [...]string{
	ir.AtomicAdd: "cell_add", ir.AtomicMin: "cell_min", ir.AtomicMax: "cell_max",
	ir.AtomicAnd: "cell_and", ir.AtomicOr: "cell_or", ir.AtomicXor: "cell_xor",
	ir.AtomicSwap: "cell_swap", ir.AtomicCompareSwap: "cell_compare_swap",
	ir.AtomicLoad: "cell_load", ir.AtomicStore: "cell_store", ir.RelaxedLoad: "cell_load", ir.RelaxedStore: "cell_store",
}

// atomic works on an element's bits, unless its type matters. All are relaxed,
// which is all that Metal has, so to acquire or release takes a fence.
func (p *printer) atomic(in *ir.Instr) {
	a, op := in.Arrays[0], ir.AttrOf[ir.Atomic](in)
	typed := op == ir.AtomicMin || op == ir.AtomicMax || op == ir.AtomicAdd && a.Elem.IsFloat()
	function, cell := atomics[op], a.Elem.Unsigned()
	switch {
	case typed && a.Elem.IsFloat() && p.target.Dialect == Metal:
		function = "cell_add_float"
	case typed:
		cell = a.Elem
	}
	p.array(a)
	args := []string{fmt.Sprintf("(%scell<%s> *)%s + %s", p.qualifier(a.Space), native(cell), p.start(a), p.signed(in.Args[0]))}
	for _, v := range in.Args[1:] {
		if typed {
			args = append(args, p.signed(v))
		} else {
			args = append(args, toBits(v.Type, p.value(v)))
		}
	}
	if op == ir.AtomicStore {
		p.line("device_fence();")
	}
	switch x := call(function, args...); {
	case len(in.Results) == 0:
		p.line("%s;", x)
	case typed:
		p.define(in.Results[0], x)
	default:
		p.define(in.Results[0], fromBits(a.Elem, x))
	}
	if op == ir.AtomicLoad && p.fences() { // otherwise nothing was released
		p.line("device_fence();")
	}
}
