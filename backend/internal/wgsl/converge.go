package wgsl

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// wholeBlock marks an [ir.OpAny] that polls the block, not the subgroup.
const wholeBlock = ir.Count(0)

// convergeBarriers rewrites a kernel whose barriers WGSL cannot prove that every
// thread reaches, and leaves any other alone.
//
// From the first doubt to the last barrier, all threads then take one path, and
// a variable says whether each is active: whether it would have been there. Both
// arms of a branch are run, a loop repeats until no thread is active, and an
// inactive thread does nothing but meet the others at barriers. Following one
// thread's conditions would be cheaper, but wrong where threads do disagree, as
// they may around a barrier that is not reached or that is only a subgroup's.
func convergeBarriers(k *ir.Kernel, readOnly func(*ir.Array) bool) error {
	start := firstDivergence(k, readOnly)
	if start < 0 {
		return nil
	}
	old, end := k.Body.Instrs, len(k.Body.Instrs)
	for !contains(old[end-1], isBarrier) {
		end--
	}
	k.Body.Instrs = slices.Clone(old[:start])
	c := converger{Emitter: ir.Emitter{Block: k.Body}}
	c.active = c.declare(c.Const(ir.Bool, 1))
	c.all(old[start:end])
	c.leaveUnless(c.get(c.active), ir.OpReturn)
	k.Body.Instrs = append(k.Body.Instrs, old[end:]...)
	if err := ir.Verify(k); err != nil {
		return fmt.Errorf("internal error after converging barriers: %w", err)
	}
	return nil
}

type converger struct {
	ir.Emitter
	active *ir.Var
	broke  *ir.Var // the thread left the innermost loop by a break, and is active again after it
}

func (c *converger) all(instrs []*ir.Instr) {
	for _, in := range instrs {
		switch {
		case in.Op.Pure(), isBarrier(in), in.Op == ir.OpGet, in.Op == ir.OpDeclare, in.Op == ir.OpComment:
			c.Block.Instrs = append(c.Block.Instrs, in)
		case !escapes(in) && !contains(in, isBarrier):
			c.guard(in)
		case in.Op == ir.OpIf:
			c.branch(in)
		case in.Op == ir.OpLoop:
			c.loop(in)
		case in.Op == ir.OpBreak:
			c.set(c.broke, c.Arith(ir.OpOr, c.get(c.broke), c.get(c.active)))
			fallthrough
		default:
			c.set(c.active, c.Const(ir.Bool, 0))
		}
	}
}

// guard runs in only in active threads. Variables carry its results out.
func (c *converger) guard(in *ir.Instr) {
	results, carriers := in.Results, make([]*ir.Var, len(in.Results))
	in.Results = make([]*ir.Value, len(results))
	for i, r := range results {
		in.Results[i], carriers[i] = &ir.Value{Type: r.Type, Def: in}, c.declare(c.Const(r.Type, 0))
	}
	c.when(c.get(c.active), func() {
		c.Block.Instrs = append(c.Block.Instrs, in)
		for i, r := range in.Results {
			c.set(carriers[i], r)
		}
	})
	for i, r := range results {
		r.Def = c.get(carriers[i]).Def
		r.Def.Results[0] = r
	}
}

func (c *converger) branch(in *ir.Instr) {
	entered, cond := c.get(c.active), in.Args[0]
	c.set(c.active, c.Arith(ir.OpAnd, entered, cond))
	c.all(in.Blocks[0].Instrs)
	passed := c.get(c.active)
	c.set(c.active, c.Arith(ir.OpAnd, entered, c.Arith(ir.OpNot, cond)))
	c.all(in.Blocks[1].Instrs)
	c.set(c.active, c.Arith(ir.OpOr, passed, c.get(c.active)))
}

func (c *converger) loop(in *ir.Instr) {
	outer, body := c.broke, new(ir.Block)
	c.broke = c.declare(c.Const(ir.Bool, 0))
	c.Emit(ir.Instr{Op: ir.OpLoop, Blocks: []*ir.Block{body}})
	c.within(body, func() {
		more := c.get(c.active)
		if contains(in, isBarrier) {
			more = c.Emit(ir.Instr{Op: ir.OpAny, Attr: wholeBlock, Args: []*ir.Value{more}}, ir.Bool)[0]
		}
		c.leaveUnless(more, ir.OpBreak)
		c.all(in.Blocks[0].Instrs)
	})
	c.set(c.active, c.get(c.broke))
	c.broke = outer
}

func (c *converger) leaveUnless(cond *ir.Value, exit ir.Op) {
	c.when(c.Arith(ir.OpNot, cond), func() { c.Emit(ir.Instr{Op: exit}) })
}

func (c *converger) when(cond *ir.Value, then func()) {
	blocks := []*ir.Block{{}, {}}
	c.Emit(ir.Instr{Op: ir.OpIf, Args: []*ir.Value{cond}, Blocks: blocks})
	c.within(blocks[0], then)
}

func (c *converger) within(b *ir.Block, body func()) {
	outer := c.Block
	c.Block = b
	body()
	c.Block = outer
}

func (c *converger) declare(first *ir.Value) *ir.Var {
	v := &ir.Var{Type: first.Type}
	c.Emit(ir.Instr{Op: ir.OpDeclare, Vars: []*ir.Var{v}, Args: []*ir.Value{first}})
	return v
}

func (c *converger) get(v *ir.Var) *ir.Value {
	return c.Emit(ir.Instr{Op: ir.OpGet, Vars: []*ir.Var{v}}, v.Type)[0]
}

func (c *converger) set(v *ir.Var, x *ir.Value) {
	c.Emit(ir.Instr{Op: ir.OpSet, Vars: []*ir.Var{v}, Args: []*ir.Value{x}})
}
