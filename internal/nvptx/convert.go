package nvptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

func (p *printer) conversion(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBitcast:
		p.regs[in.Results[0]] = p.reg(in.Args[0])
	case ir.OpConvert:
		p.regs[in.Results[0]] = p.convert(p.reg(in.Args[0]), in.Args[0].Type, in.Results[0].Type)
	case ir.OpPack:
		p.regs[in.Results[0]] = p.pack(in.Args)
	case ir.OpUnpack:
		p.unpack(p.reg(in.Args[0]), in.Results)
	default:
		return false
	}
	return true
}

func (p *printer) convert(x string, from, to ir.Type) string {
	class, types := classOf(to), valueType(to)+"."+valueType(from)
	switch {
	case from.IsInt() && to.IsInt():
		return p.resize(x, from, to)
	case to.IsInt():
		return p.def(class, "cvt.rzi."+types, x)
	case from == ir.BF16:
		return p.def(b32, "shl.b32", p.resize(x, ir.U16, ir.U32), "16")
	case from.IsFloat() && from.Size() == 1: // 8-bit floats convert only in pairs, and up only to f16
		halves := p.def(b32, "cvt.rn.f16x2."+valueType(from)+"x2", x)
		return p.convert(p.resize(halves, ir.U32, ir.U16), ir.F16, to)
	case to.Size() == 1:
		return p.def(class, "cvt.rn.satfinite."+valueType(to)+"x2.f32", x, x)
	case from.IsFloat() && from.Size() < to.Size():
		return p.def(class, "cvt."+types, x)
	}
	return p.def(class, "cvt.rn."+types, x)
}

// resize extends an integer by its own sign, or truncates it.
func (p *printer) resize(x string, from, to ir.Type) string {
	class := classOf(to)
	switch {
	case to.Size() > from.Size():
		return p.def(class, "cvt."+valueType(from)[:1]+classes[class].bits+"."+valueType(from), x)
	case class != classOf(from):
		return p.def(class, "cvt.u"+classes[class].bits+"."+valueType(from.Unsigned()), x)
	}
	return x
}

// asIndex widens a 32-bit count to the kernel's index type.
func (p *printer) asIndex(x string) string { return p.resize(x, ir.U32, p.kernel.Index) }

// lane is the place of a narrow value in a 32-bit register.
type lane struct {
	word  string
	index int
}

// unpack prints nothing: values that are only packed again never leave their word.
func (p *printer) unpack(word string, values []*ir.Value) {
	if len(values) == 1 {
		p.regs[values[0]] = word
		return
	}
	for i, v := range values {
		p.lanes[v] = lane{word, i}
	}
}

func (p *printer) extract(l lane, t ir.Type) string {
	word := l.word
	if l.index > 0 {
		word = p.def(b32, "shr.u32", word, itoa(l.index*t.Bits()))
	}
	return p.resize(word, ir.U32, ir.U16)
}

func (p *printer) pack(values []*ir.Value) string {
	if len(values) == 1 {
		return p.reg(values[0])
	}
	if word, ok := p.wordOf(values); ok {
		return word
	}
	if len(values) == 2 {
		if lo, hi := values[0].Def, values[1].Def; p.arch.SM >= 80 && narrowsToHalf(lo) && narrowsToHalf(hi) {
			return p.def(b32, "cvt.rn."+valueType(values[0].Type)+"x2.f32", p.reg(hi.Args[0]), p.reg(lo.Args[0]))
		}
		return p.def(b32, "mov.b32", p.vector(values))
	}
	// The selector picks bytes 0 and 2 of each operand.
	return p.def(b32, "prmt.b32", p.def(b32, "mov.b32", p.vector(values[:2])), p.def(b32, "mov.b32", p.vector(values[2:])), "0x6420")
}

// wordOf returns the word that values were unpacked from, if they fill it in order.
func (p *printer) wordOf(values []*ir.Value) (string, bool) {
	word := p.lanes[values[0]].word
	for i, v := range values {
		if l, ok := p.lanes[v]; !ok || l != (lane{word, i}) {
			return "", false
		}
	}
	return word, true
}

func narrowsToHalf(in *ir.Instr) bool {
	return in != nil && in.Op == ir.OpConvert && (in.Results[0].Type == ir.F16 || in.Results[0].Type == ir.BF16)
}
