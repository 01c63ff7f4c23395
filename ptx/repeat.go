package ptx

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// repetition compares two tracings of a loop's body. They differ if a Go
// variable carries anything from one iteration to the next, which the device,
// repeating the first, would not do.
type repetition struct {
	// What the second tracing made in place of each thing that the first did.
	values map[*ir.Value]*ir.Value
	vars   map[*ir.Var]*ir.Var
	fresh  []*ir.Array // made by the second tracing
}

// checkRepeats ends the build at the first instruction in which the bodies differ.
func checkRepeats(first, second *ir.Block, fresh []*ir.Array) {
	repetition{map[*ir.Value]*ir.Value{}, map[*ir.Var]*ir.Var{}, fresh}.block(first, second)
}

func (r repetition) block(first, second *ir.Block) {
	for i := range max(len(first.Instrs), len(second.Instrs)) {
		switch {
		case i == len(second.Instrs):
			failCarried(first.Instrs[i])
		case i == len(first.Instrs) || !r.same(first.Instrs[i], second.Instrs[i]):
			failCarried(second.Instrs[i])
		}
		for j, inner := range first.Instrs[i].Blocks {
			r.block(inner, second.Instrs[i].Blocks[j])
		}
	}
}

func failCarried(in *ir.Instr) {
	panic(&ir.Error{Pos: in.Pos, Msg: "a Go variable carries something from one iteration of a device loop to the next; keep it in a Var"})
}

// same reports whether b repeats a, and pairs up what the two define.
func (r repetition) same(a, b *ir.Instr) bool {
	if a.Op != b.Op || a.Attr != b.Attr && a.Op != ir.OpComment || len(a.Results) != len(b.Results) {
		return false
	}
	for i, v := range a.Results {
		r.values[v] = b.Results[i]
	}
	if a.Op == ir.OpDeclare {
		r.vars[a.Vars[0]] = b.Vars[0]
	}
	return slices.EqualFunc(a.Args, b.Args, func(x, y *ir.Value) bool { return cmp.Or(r.values[x], x) == y }) &&
		slices.EqualFunc(a.Vars, b.Vars, func(x, y *ir.Var) bool { return cmp.Or(r.vars[x], x) == y }) &&
		slices.EqualFunc(a.Arrays, b.Arrays, func(x, y *ir.Array) bool {
			return x == y || y.Space != ir.Constant && slices.Contains(r.fresh, y)
		})
}
