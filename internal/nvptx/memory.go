package nvptx

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var spaces = [...]string{ir.Global: "global", ir.Shared: "shared", ir.Local: "local", ir.Constant: "const"}

func addressClass(a *ir.Array) class {
	if a.Space == ir.Shared {
		return b32
	}
	return b64
}

// splitIndex parts an index into a value, nil for zero, and a number of bytes
// that an instruction can add for nothing.
func splitIndex(a *ir.Array, index *ir.Value) (base *ir.Value, bytes int) {
	base, offset := index.SplitOffset()
	if offset <= -1<<27 || offset >= 1<<27 {
		return index, 0
	}
	return base, int(offset) * a.Elem.Size()
}

// element returns the operand "[register+offset]" for in's n-th array.
func (p *printer) element(in *ir.Instr, n int) string {
	base, bytes := splitIndex(in.Arrays[n], in.Args[n])
	if bytes == 0 {
		return "[" + p.address(in.Arrays[n], base) + "]"
	}
	return "[" + p.address(in.Arrays[n], base) + "+" + itoa(bytes) + "]"
}

// address returns a register that holds the address of an element.
func (p *printer) address(a *ir.Array, index *ir.Value) string {
	if index == nil {
		return p.bases[a]
	}
	return p.memo(memoKey{value: index, array: a}, func() string {
		i, size := p.reg(index), itoa(a.Elem.Size())
		switch {
		case a.Space == ir.Shared:
			return p.def(b32, "mad.lo.s32", p.resize(i, index.Type, ir.I32), size, p.bases[a])
		case index.Type == ir.I32:
			return p.def(b64, "mad.wide.s32", i, size, p.bases[a])
		}
		return p.def(b64, "mad.lo.s64", i, size, p.bases[a])
	})
}

// remote returns the operand for in's shared element in the block whose rank is its next argument.
func (p *printer) remote(in *ir.Instr) string {
	return "[" + p.def(b32, "mapa.shared::cluster.u32", p.address(in.Arrays[0], in.Args[0]), p.operand(in.Args[1])) + "]"
}

func (p *printer) memory(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpLen:
		p.regs[in.Results[0]] = p.lengths[ir.AttrOf[ir.Length](in).Array]
	case ir.OpAddress:
		p.regs[in.Results[0]] = p.address(in.Arrays[0], in.Args[0])
		if addressClass(in.Arrays[0]) == b32 {
			p.result(in, "cvt.u64.u32", p.regs[in.Results[0]])
		}
	case ir.OpLoad:
		p.load(in)
	case ir.OpStore:
		p.store(in)
	case ir.OpAtomic:
		p.atomic(in)
	case ir.OpPrefetch:
		p.emit("prefetch.global.L2", p.element(in, 0))
	case ir.OpLoadRemote:
		p.result(in, "ld.shared::cluster."+memoryType(in.Arrays[0].Elem), p.remote(in))
	case ir.OpStoreRemote:
		p.emit("st.shared::cluster."+memoryType(in.Arrays[0].Elem), p.remote(in), p.reg(in.Args[2]))
	default:
		return false
	}
	return true
}

// perWord returns how many of a vector's elements travel in each register:
// narrow ones go in whole words when there are enough of them.
func perWord(elements []*ir.Value) int {
	if size := elements[0].Type.Size(); size < 4 && len(elements)*size >= 4 {
		return 4 / size
	}
	return 1
}

// transfer returns the suffixes and the operand that move regs, each of type t.
func transfer(a *ir.Array, t ir.Type, regs []string) (suffix, operand string) {
	suffix = spaces[a.Space]
	if a.Param != nil && a.Param.Streaming {
		suffix += ".cs"
	}
	if len(regs) == 1 {
		return suffix + "." + memoryType(t), regs[0]
	}
	return suffix + ".v" + itoa(len(regs)) + "." + memoryType(t), list(regs)
}

// load never uses the non-coherent path, so a buffer may be both an input and an output.
func (p *printer) load(in *ir.Instr) {
	t, regs := in.Arrays[0].Elem, []string(nil)
	if n := perWord(in.Results); n == 1 {
		regs = p.results(in)
	} else {
		t = ir.U32
		for values := range slices.Chunk(in.Results, n) {
			regs = append(regs, p.newReg(b32))
			p.unpack(regs[len(regs)-1], values)
		}
	}
	suffix, dst := transfer(in.Arrays[0], t, regs)
	p.emit("ld."+suffix, dst, p.element(in, 0))
}

func (p *printer) store(in *ir.Instr) {
	t, n := in.Arrays[0].Elem, perWord(in.Elements())
	if n > 1 {
		t = ir.U32
	}
	suffix, src := transfer(in.Arrays[0], t, each(slices.Collect(slices.Chunk(in.Elements(), n)), p.pack))
	p.emit("st."+suffix, p.element(in, 0), src)
}

var atomics = [...]string{
	ir.AtomicAdd: "add", ir.AtomicMin: "min", ir.AtomicMax: "max", ir.AtomicAnd: "and", ir.AtomicOr: "or",
	ir.AtomicXor: "xor", ir.AtomicSwap: "exch", ir.AtomicCompareSwap: "cas",
}

func (p *printer) atomic(in *ir.Instr) {
	a, op := in.Arrays[0], ir.AttrOf[ir.Atomic](in)
	operands := append([]string{p.element(in, 0)}, each(in.Args[1:], p.reg)...)
	space, typ := spaces[a.Space], bitsType(a.Elem)
	scope := "gpu"
	if a.Space == ir.Shared {
		scope = "cta"
	}
	switch {
	case op == ir.AtomicLoad:
		p.result(in, "ld.acquire."+scope+"."+space+"."+typ, operands...)
		return
	case op == ir.AtomicStore:
		p.emit("st.release."+scope+"."+space+"."+typ, operands...)
		return
	case op == ir.RelaxedLoad:
		p.result(in, "ld.relaxed."+scope+"."+space+"."+typ, operands...)
		return
	case op == ir.RelaxedStore:
		p.emit("st.relaxed."+scope+"."+space+"."+typ, operands...)
		return
	case op == ir.AtomicAdd && a.Elem.IsInt():
		typ = valueType(a.Elem.Unsigned())
	case op <= ir.AtomicMax:
		typ = valueType(a.Elem)
	}
	p.result(in, "atom."+space+"."+atomics[op]+"."+typ, operands...)
}
