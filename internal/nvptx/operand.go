package nvptx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// class is a kind of register. An 8-bit value lives in the low half of a
// 16-bit register, whose high half is undefined.
type class int

const (
	pred class = iota
	b16
	b32
	b64
	numClasses
)

var classes = [numClasses]struct{ typ, bits, prefix string }{
	pred: {"pred", "", "%p"},
	b16:  {"b16", "16", "%h"},
	b32:  {"b32", "32", "%r"},
	b64:  {"b64", "64", "%d"},
}

func classOf(t ir.Type) class {
	if t == ir.Bool {
		return pred
	}
	return [...]class{1: b16, 2: b16, 4: b32, 8: b64}[t.Size()]
}

func (p *printer) newReg(c class) string {
	p.counts[c]++
	return classes[c].prefix + itoa(p.counts[c]-1)
}

// valueType is the suffix under which t is computed with.
func valueType(t ir.Type) string {
	switch {
	case t == ir.E4M3:
		return "e4m3"
	case t == ir.E5M2:
		return "e5m2"
	case t == ir.BF16:
		return "bf16"
	case t.IsFloat():
		return "f" + itoa(t.Bits())
	case t.IsSigned():
		return "s" + itoa(t.Bits())
	}
	return "u" + itoa(t.Bits())
}

// bitsType is the suffix under which t's register is treated as plain bits.
func bitsType(t ir.Type) string { return classes[classOf(t)].typ }

// moveType is the suffix under which t is copied, and its constants are read.
func moveType(t ir.Type) string {
	if t == ir.F32 || t == ir.F64 {
		return valueType(t)
	}
	return bitsType(t)
}

// memoryType is the suffix under which t is loaded and stored.
func memoryType(t ir.Type) string {
	if t.Size() == 1 {
		return "u8"
	}
	return moveType(t)
}

// operand returns v as an immediate if it is a number known now, else as a register.
func (p *printer) operand(v *ir.Value) string {
	bits, ok := v.Const()
	switch {
	case !ok || v.Type == ir.Bool:
		return p.reg(v)
	case v.Type == ir.F32:
		return fmt.Sprintf("0f%08X", bits)
	case v.Type == ir.F64:
		return fmt.Sprintf("0d%016X", bits)
	case int64(bits) == int64(int32(bits)):
		return itoa(int(int32(bits)))
	}
	return fmt.Sprintf("%#x", bits)
}

func (p *printer) operands(values []*ir.Value) []string { return each(values, p.operand) }

// vector returns "{a, b, ...}" of the values' registers.
func (p *printer) vector(values []*ir.Value) string { return list(each(values, p.reg)) }

// onDemand reports whether in is printed where a register is wanted for its
// result, rather than where it stands. Most uses of these results want none:
// they take an immediate, a negated guard, or two floats narrowed at once.
func (p *printer) onDemand(in *ir.Instr) bool {
	return in.Op == ir.OpConst || in.Op == ir.OpNot && in.Results[0].Type == ir.Bool || narrowsToHalf(in)
}

// reg returns a register that holds v.
func (p *printer) reg(v *ir.Value) string {
	if r, ok := p.regs[v]; ok {
		return r
	}
	return p.memo(memoKey{value: v}, func() string {
		if l, ok := p.lanes[v]; ok {
			return p.extract(l, v.Type)
		}
		switch in := v.Def; {
		case in.Op == ir.OpNot:
			return p.def(pred, "not.pred", p.reg(in.Args[0]))
		case in.Op == ir.OpConvert:
			return p.def(b16, "cvt.rn."+valueType(v.Type)+".f32", p.reg(in.Args[0]))
		case v.Type == ir.Bool:
			return p.def(pred, "setp.ne.u32", itoa(int(ir.AttrOf[ir.Bits](in))), "0")
		}
		return p.def(classOf(v.Type), "mov."+moveType(v.Type), p.operand(v))
	})
}

// memoKey names something computed on demand: a value, or the address or the
// descriptor of an element.
type memoKey struct {
	value      *ir.Value
	array      *ir.Array
	descriptor bool
}

// memo calls compute unless an enclosing block already has.
func (p *printer) memo(key memoKey, compute func() string) string {
	for _, scope := range p.scopes {
		if r, ok := scope[key]; ok {
			return r
		}
	}
	r := compute()
	p.scopes[len(p.scopes)-1][key] = r
	return r
}

func each[T any](items []T, f func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func list(items []string) string { return "{" + strings.Join(items, ", ") + "}" }

func itoa(n int) string { return strconv.Itoa(n) }
