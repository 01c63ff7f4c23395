package pass

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// forwardVars replaces a Get by the value that the variable is known to hold,
// and drops a Set that a later one overwrites unseen. It looks only along
// straight-line code, which is where unrolled kernels make most such traffic.
func forwardVars(k *ir.Kernel) { forwardBlock(k.Body, renames{}) }

func forwardBlock(b *ir.Block, r renames) {
	holds := map[*ir.Var]*ir.Value{}
	unseen := map[*ir.Var]*ir.Instr{}
	dropped := map[*ir.Instr]bool{}
	for _, in := range b.Instrs {
		r.apply(in)
		switch in.Op {
		case ir.OpGet:
			if v, ok := holds[in.Vars[0]]; ok {
				r[in.Results[0]], dropped[in] = v, true
			} else {
				holds[in.Vars[0]] = in.Results[0]
			}
		case ir.OpDeclare:
			holds[in.Vars[0]] = in.Args[0]
		case ir.OpSet:
			dropped[unseen[in.Vars[0]]] = true
			holds[in.Vars[0]], unseen[in.Vars[0]] = in.Args[0], in
		case ir.OpIf, ir.OpLoop, ir.OpBreak, ir.OpAsm, ir.OpWGMMA, ir.OpWGWait:
			clear(holds)
			clear(unseen)
			for _, inner := range in.Blocks {
				forwardBlock(inner, r)
			}
		default:
		}
	}
	b.Instrs = slices.DeleteFunc(b.Instrs, func(in *ir.Instr) bool { return dropped[in] })
}

// shareValues computes each pure expression once within its scope.
func shareValues(k *ir.Kernel) { shareBlock(k.Body, map[expression]*ir.Instr{}, renames{}) }

type expression struct {
	op    ir.Op
	typ   ir.Type
	args  [4]*ir.Value // Pack has the most
	array *ir.Array
	attr  ir.Attr
}

func shareBlock(b *ir.Block, seen map[expression]*ir.Instr, r renames) {
	var mine []expression
	b.Instrs = slices.DeleteFunc(b.Instrs, func(in *ir.Instr) bool {
		r.apply(in)
		for _, inner := range in.Blocks {
			shareBlock(inner, seen, r)
		}
		if !in.Op.Pure() {
			return false
		}
		x := expression{op: in.Op, typ: in.Results[0].Type, attr: in.Attr}
		copy(x.args[:], in.Args)
		if len(in.Arrays) > 0 {
			x.array = in.Arrays[0]
		}
		if first, ok := seen[x]; ok {
			r.add(in.Results, first.Results)
			return true
		}
		seen[x] = in
		mine = append(mine, x)
		return false
	})
	for _, x := range mine {
		delete(seen, x)
	}
}

// removeDead drops instructions without effects whose results nothing uses.
func removeDead(k *ir.Kernel) { sweep(k.Body, map[*ir.Value]bool{}) }

// sweep works backwards, so that it meets every use of a value before its definition.
func sweep(b *ir.Block, used map[*ir.Value]bool) {
	kept := len(b.Instrs)
	for _, in := range slices.Backward(b.Instrs) {
		if (in.Op.Pure() || in.Op == ir.OpGet) && !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return used[v] }) {
			continue
		}
		for _, inner := range in.Blocks {
			sweep(inner, used)
		}
		for _, a := range in.Args {
			used[a] = true
		}
		kept--
		b.Instrs[kept] = in
	}
	b.Instrs = b.Instrs[kept:]
}
