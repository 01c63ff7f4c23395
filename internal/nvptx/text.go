package nvptx

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// identifier makes an entry name of any text. The printer's own symbols start
// with a dollar sign, so none can clash with it.
func identifier(name string) string {
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
	id := strings.Map(func(r rune) rune {
		if isLetter(r) || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	switch id {
	case "", "WARP_SZ", "function_name", "inlined_at", "A7": // PTX or its assembler reserves these
	default:
		if isLetter(rune(id[0])) {
			return id
		}
	}
	return "k_" + id
}

// comment makes text safe to follow "//": one line of printable ASCII.
func comment(text string) string { return escape(text, "") }

// escape writes all but printable ASCII and the runes in keep as <U+XXXX>.
func escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if ' ' <= r && r <= '~' || strings.ContainsRune(keep, r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "<%U>", r)
		}
	}
	return out.String()
}

// inline prints the author's own PTX, in a scope that keeps its registers and labels private.
func (p *printer) inline(in *ir.Instr) {
	operands := append(each(in.Vars, func(v *ir.Var) string { return p.vars[v] }), each(in.Args, p.reg)...)
	text := ir.AttrOf[ir.Text](in).Expand(func(n int) string { return operands[n] })
	p.body.WriteString("\t{\n\t" + escape(text, "\t\r\n") + "\n\t}\n")
}
