package nvptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

func (p *printer) control(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpDeclare, ir.OpSet:
		v := in.Vars[0]
		if in.Op == ir.OpDeclare {
			p.vars[v] = p.newReg(classOf(v.Type))
		}
		p.emit("mov."+moveType(v.Type), p.vars[v], p.operand(in.Args[0]))
	case ir.OpGet:
		p.result(in, "mov."+moveType(in.Vars[0].Type), p.vars[in.Vars[0]])
	case ir.OpIf:
		p.branch(in.Args[0], in.Blocks[0], in.Blocks[1])
	case ir.OpLoop:
		top, exit := p.newLabel(), p.newLabel()
		p.exits = append(p.exits, exit)
		p.place(top)
		p.block(in.Blocks[0])
		p.emit("bra", top)
		p.place(exit)
		p.exits = p.exits[:len(p.exits)-1]
	case ir.OpBreak:
		p.emit("bra", p.exits[len(p.exits)-1])
	case ir.OpComment:
		p.body.WriteString("\t// " + comment(string(ir.AttrOf[ir.Text](in))) + "\n")
	case ir.OpAsm:
		p.inline(in)
	default:
		return false
	}
	return true
}

func (p *printer) branch(cond *ir.Value, then, otherwise *ir.Block) {
	if len(then.Instrs) == 1 && then.Instrs[0].Op == ir.OpBreak {
		p.jumpIf(cond, true, p.exits[len(p.exits)-1])
		p.block(otherwise)
		return
	}
	next := p.newLabel()
	p.jumpIf(cond, false, next)
	p.block(then)
	if len(otherwise.Instrs) > 0 {
		end := p.newLabel()
		p.emit("bra", end)
		p.place(next)
		p.block(otherwise)
		next = end
	}
	p.place(next)
}

// jumpIf jumps when cond equals want.
func (p *printer) jumpIf(cond *ir.Value, want bool, label string) {
	for cond.Is(ir.OpNot) {
		cond, want = cond.Def.Args[0], !want
	}
	guard := "@!"
	if want {
		guard = "@"
	}
	p.emit(guard+p.reg(cond)+" bra", label)
}
