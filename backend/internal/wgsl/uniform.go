package wgsl

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// uniformity finds what may differ between the threads of a block. It follows
// the uniformity analysis of the WGSL specification, and never proves more.
type uniformity struct {
	readOnly func(*ir.Array) bool
	values   map[*ir.Value]bool // that may differ
	vars     map[*ir.Var]bool
	loops    map[*ir.Instr]bool // that threads may leave at different times
	barriers map[*ir.Instr]bool // that only some threads may reach
}

// firstDivergence returns the index of the first instruction in k's body that
// holds a barrier that WGSL would refuse, or that keeps threads from a later one.
// It returns -1 if there is no such barrier.
func firstDivergence(k *ir.Kernel, readOnly func(*ir.Array) bool) int {
	u := uniformity{readOnly, map[*ir.Value]bool{}, map[*ir.Var]bool{}, map[*ir.Instr]bool{}, map[*ir.Instr]bool{}}
	for known := -1; known < len(u.vars)+len(u.loops); {
		known = len(u.vars) + len(u.loops)
		u.block(k.Body, false)
	}
	if len(u.barriers) == 0 {
		return -1
	}
	return slices.IndexFunc(k.Body.Instrs, func(in *ir.Instr) bool {
		return u.instr(in, false) || contains(in, func(in *ir.Instr) bool { return u.barriers[in] })
	})
}

// block and instr are told whether only some threads may arrive, and return
// whether only some may go on.
func (u uniformity) block(b *ir.Block, apart bool) bool {
	for _, in := range b.Instrs {
		apart = u.instr(in, apart)
	}
	return apart
}

func (u uniformity) instr(in *ir.Instr, apart bool) bool {
	varies := apart || slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return u.values[v] })
	switch {
	case in.Op == ir.OpIf:
		then, otherwise := u.block(in.Blocks[0], varies), u.block(in.Blocks[1], varies)
		return apart || (then || otherwise) && escapes(in)
	case in.Op == ir.OpLoop:
		if u.block(in.Blocks[0], apart || u.loops[in]) {
			u.loops[in] = true
		}
		return apart || u.loops[in] && escapes(in)
	case isBarrier(in) && apart:
		u.barriers[in] = true
	case (in.Op == ir.OpDeclare || in.Op == ir.OpSet) && varies:
		u.vars[in.Vars[0]] = true
	}
	for _, r := range in.Results {
		u.values[r] = varies || u.source(in)
	}
	return apart
}

// source reports whether in's results may differ though its arguments do not.
func (u uniformity) source(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBuiltin:
		kind := ir.AttrOf[ir.Builtin](in).Kind
		return kind != ir.BlockIdx && kind != ir.GridDim && kind != ir.SubgroupSize
	case ir.OpGet:
		return u.vars[in.Vars[0]]
	case ir.OpLoad:
		return !u.readOnly(in.Arrays[0])
	default:
		return !in.Op.Pure()
	}
}

func isBarrier(in *ir.Instr) bool { return in.Op == ir.OpBarrier || in.Op == ir.OpSubgroupBarrier }

func isReturn(in *ir.Instr) bool { return in.Op == ir.OpReturn }

// escapes reports whether a thread may enter in and not reach what follows it.
func escapes(in *ir.Instr) bool {
	if in.Op == ir.OpIf {
		return slices.ContainsFunc(in.Blocks[0].Instrs, escapes) || slices.ContainsFunc(in.Blocks[1].Instrs, escapes)
	}
	return in.Op == ir.OpBreak || contains(in, isReturn)
}
