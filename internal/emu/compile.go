package emu

import (
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

// program is a kernel's decoded form.
type program struct {
	code []instr

	// The slots below registers are the kernel's registers. Each later one is an extra.
	registers, predicates int
	extras                []extra
	unset                 []slot // registers that may be read before they are written

	params, shared, local segment // shared ends with the dynamic array
	// grain is the narrowest access to shared memory, and so the unit of race checks.
	grain  int
	copies bool // it has asynchronous copies
}

// slot is an index into warp.regs.
type slot int32

// extra is an operand that is not a register: a constant that all warps share,
// a value that is computed when a warp starts, or else the sink.
type extra struct {
	constant *vec
	special  special
}

// exec runs an instruction on some lanes of a warp, at least one.
type exec func(w *warp, m mask)

type instr struct {
	exec  exec
	guard predicate
	line  int32
}

// statement is an instruction with its names resolved.
type statement struct {
	*syntax.Instr
	opcode        string // without suffixes
	scope         *scope
	reads, writes []*symbol // registers other than predicates
}

// compiler turns one kernel into a program.
type compiler struct {
	*Kernel
	body       []statement
	addrs      map[*symbol]uint64 // of the kernel's variables, each in its own space
	usedShared []*symbol
	constants  map[uint64]slot
	named      map[string]slot // the extras that are not constants
}

func (k *Kernel) compile(f *syntax.Func, outer *scope) {
	c := &compiler{Kernel: k, addrs: map[*symbol]uint64{}, constants: map[uint64]slot{}, named: map[string]slot{}}
	k.grain, k.predicates = 16, int(firstPredicate)
	params := newScope(outer)
	for _, v := range f.Params {
		c.addrs[params.declare(v)] = uint64(k.params.place(v, 64, maxParams))
	}
	c.flatten(f.Body, params)
	c.body = append(c.body, statement{Instr: &syntax.Instr{Line: f.Line, Op: "ret"}, opcode: "ret"})
	for i := range c.body {
		c.resolve(&c.body[i])
	}
	k.placeShared(c.usedShared, c.addrs)
	k.registers, k.unset = assignSlots(c.body)
	k.code = make([]instr, len(c.body))
	for i := range c.body {
		k.code[i] = c.decode(&c.body[i])
	}
}

func (c *compiler) flatten(b *syntax.Block, outer *scope) {
	s := newScope(outer)
	for _, stmt := range b.Stmts {
		switch stmt := stmt.(type) {
		case *syntax.Block:
			c.flatten(stmt, s)
		case *syntax.Label:
			s.define(stmt.Line, stmt.Name, &symbol{pc: len(c.body)})
		case *syntax.Instr:
			opcode, _, _ := strings.Cut(stmt.Op, ".")
			c.body = append(c.body, statement{Instr: stmt, opcode: opcode, scope: s})
		case *syntax.Var:
			sym := s.declare(stmt)
			c.module.allocate(sym)
			if sym.in("local") {
				c.addrs[sym] = uint64(c.local.place(stmt, 64, maxLocal))
			}
		}
	}
}

// resolve notes the symbols that a statement uses.
func (c *compiler) resolve(s *statement) {
	if s.Guard != nil {
		c.note(s, *s.Guard, &s.reads)
	}
	for i, o := range s.Operands {
		if i == 0 && o.Kind != syntax.Address && s.hasResult() {
			c.note(s, o, &s.writes)
		} else {
			c.note(s, o, &s.reads)
		}
		if s.opcode == "wgmma" && o.Kind == syntax.Vector {
			for _, sym := range s.reads[max(len(s.reads)-len(o.Elems), 0):] {
				sym.accumulator, sym.fragment = sym.accumulator || i == 0, sym.fragment || i > 0
			}
		}
	}
}

// hasResult reports whether the first operand, unless it is an address, is only written.
func (s *statement) hasResult() bool {
	switch s.opcode {
	case "bar", "barrier":
		return strings.Contains(s.Op, ".red.")
	case "nanosleep", "wgmma":
		return false
	}
	return true
}

func (c *compiler) note(s *statement, o syntax.Operand, registers *[]*symbol) {
	for _, e := range o.Elems {
		c.note(s, e, registers)
	}
	if o.Kind != syntax.Name {
		return
	}
	switch sym := s.scope.lookup(o.Name); {
	case sym.isRegister():
		*registers = append(*registers, sym)
	case sym.isPredicate() && sym.slot == 0:
		sym.slot = slot(c.predicates)
		c.predicates++
	case sym.in("shared"):
		if _, seen := c.addrs[sym]; !seen {
			c.addrs[sym] = 0
			c.usedShared = append(c.usedShared, sym)
		}
	}
}

func (c *compiler) addExtra(e extra) slot {
	c.extras = append(c.extras, e)
	return slot(c.registers + len(c.extras) - 1)
}

// constant returns a slot that holds bits in every lane.
func (c *compiler) constant(bits uint64) slot {
	s, ok := c.constants[bits]
	if !ok {
		v := new(vec)
		v.fill(fullMask, bits)
		s = c.addExtra(extra{constant: v})
		c.constants[bits] = s
	}
	return s
}

// perWarp returns the slot of that name, which each warp fills by calling f, if it is not nil.
func (c *compiler) perWarp(name string, f special) slot {
	s, ok := c.named[name]
	if !ok {
		s = c.addExtra(extra{special: f})
		c.named[name] = s
	}
	return s
}
