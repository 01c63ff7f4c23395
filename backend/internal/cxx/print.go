package cxx

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
)

// Print lowers a variant of an analysed kernel for the target, and prints it. If the
// target lacks something, the error names it and matches hal.ErrUnsupported. If the
// arguments exceed MaxArgBytes, it matches hal.ErrLimit.
func Print(k *ir.Kernel, v ir.Variant, t *Target) (*Program, error) {
	if err := t.admit(k, v); err != nil {
		return nil, err
	}
	v.Inexact = v.Inexact || !t.Features().Has(ir.FeatIEEE)
	passes := []pass.Pass{pass.WidenArithmetic, pass.SoftConversions(ir.E4M3, ir.E5M2, ir.BF16)}
	if t.SubgroupSize > 0 {
		passes = append(passes, pass.FixedSubgroups(uint64(t.SubgroupSize)))
	}
	lowered, err := pass.Lower(k, v, passes...)
	if err != nil {
		return nil, err
	}
	p := &printer{
		kernel: lowered, target: t, depth: 1,
		values: map[*ir.Value]string{}, vars: map[*ir.Var]string{}, arrays: map[*ir.Array]string{},
	}
	p.block(lowered.Body)
	if p.err != nil {
		return nil, p.err
	}
	return p.program()
}

// admit returns an error unless the target has all that a variant of k needs.
func (t *Target) admit(k *ir.Kernel, v ir.Variant) error {
	needs := k.Needs
	for in := range k.Body.All() {
		if in.Op == ir.OpAtomic && in.Arrays[0].Elem == ir.Index && (v.Wide || k.Wide) {
			needs |= ir.FeatAtomics64
		}
	}
	if missing := needs &^ t.Features(); missing != 0 {
		return fmt.Errorf("%w: it lacks %v", hal.ErrUnsupported, missing)
	}
	return t.admitMatrices(k)
}

// printer holds the state of one source file. The body that it prints is much the same
// in each dialect, and calls what the files in prelude define.
//
// Every integer is unsigned, since C++ leaves signed overflow undefined, and is cast where
// its sign matters. A value narrower than 32 bits is its bits in a word, with zeros above.
type printer struct {
	kernel *ir.Kernel
	target *Target
	err    error

	// Arrays and arguments are declared when the body first names them.
	tables, preamble, body strings.Builder
	fields                 []kernarg.Field

	depth  int
	values map[*ir.Value]string // a name or a literal
	vars   map[*ir.Var]string
	arrays map[*ir.Array]string
	names  int
}

// line prints a line of the body.
func (p *printer) line(format string, args ...any) {
	p.body.WriteString(strings.Repeat("  ", p.depth))
	fmt.Fprintf(&p.body, format, args...)
	p.body.WriteByte('\n')
}

// fresh returns a name that nothing else has.
func (p *printer) fresh(prefix string) string {
	p.names++
	return fmt.Sprint(prefix, p.names)
}

// let names an expression.
func (p *printer) let(typ, expression string) string {
	name := p.fresh("v")
	p.line("const %s %s = %s;", typ, name, expression)
	return name
}

func (p *printer) define(v *ir.Value, expression string) {
	p.values[v] = p.let(carrier(v.Type), expression)
}

func (p *printer) block(b *ir.Block) {
	for _, in := range b.Instrs {
		if !p.control(in) && !p.arithmetic(in) && !p.conversion(in) && !p.memory(in) && !p.threads(in) {
			p.err = fmt.Errorf("%w: the device's C++ has no %v", hal.ErrUnsupported, in.Op)
		}
	}
}

func (p *printer) nested(b *ir.Block) {
	p.depth++
	p.block(b)
	p.depth--
}

// control prints branches, loops and variables.
func (p *printer) control(in *ir.Instr) bool {
	if len(in.Vars) > 0 && isMatrix(in.Vars[0]) {
		return p.cooperative(in)
	}
	switch in.Op {
	case ir.OpIf:
		p.line("if (%s) {", p.value(in.Args[0]))
		p.nested(in.Blocks[0])
		if len(in.Blocks[1].Instrs) > 0 {
			p.line("} else {")
			p.nested(in.Blocks[1])
		}
		p.line("}")
	case ir.OpLoop:
		p.line("for (;;) {")
		p.nested(in.Blocks[0])
		p.line("}")
	case ir.OpBreak:
		p.line("break;")
	case ir.OpReturn:
		p.line("return;")
	case ir.OpDeclare:
		v := in.Vars[0]
		p.vars[v] = p.fresh("r")
		p.line("%s %s = %s;", carrier(v.Type), p.vars[v], p.value(in.Args[0]))
	case ir.OpGet:
		p.define(in.Results[0], p.vars[in.Vars[0]])
	case ir.OpSet:
		p.line("%s = %s;", p.vars[in.Vars[0]], p.value(in.Args[0]))
	case ir.OpComment:
		p.line("%s", comment(string(ir.AttrOf[ir.Text](in))))
	case ir.OpConst, ir.OpEndPrologue, ir.OpPrefetch: // a constant is printed where it is used
	default:
		return false
	}
	return true
}

// comment quotes an author's text, so that nothing in it can end the line or join the next.
func comment(text string) string { return fmt.Sprintf("// %+q", text) }
