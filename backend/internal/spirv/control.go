package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// end terminates the current block, unless a break or a return has.
func (w *writer) end(op spv.Op, operands ...id) {
	if !w.ended {
		w.Do(op, operands...)
	}
	w.ended = true
}

func (w *writer) begin(label id) {
	w.Do(spv.OpLabel, label)
	w.ended = false
}

func (w *writer) branch(cond id, then, otherwise func()) {
	yes, no, merge := w.NewID(), w.NewID(), w.NewID()
	w.Do(spv.OpSelectionMerge, merge, spv.SelectionControlMaskNone)
	w.end(spv.OpBranchConditional, cond, yes, no)
	w.begin(yes)
	then()
	w.end(spv.OpBranch, merge)
	w.begin(no)
	otherwise()
	w.end(spv.OpBranch, merge)
	w.begin(merge)
}

// loop repeats body until it calls leave.
func (w *writer) loop(body func()) {
	header, first, again, outer := w.NewID(), w.NewID(), w.NewID(), w.exit
	w.exit = w.NewID()
	w.end(spv.OpBranch, header)
	w.begin(header)
	w.Do(spv.OpLoopMerge, w.exit, again, spv.LoopControlMaskNone)
	w.end(spv.OpBranch, first)
	w.begin(first)
	body()
	w.end(spv.OpBranch, again)
	w.begin(again)
	w.end(spv.OpBranch, header)
	w.begin(w.exit)
	w.exit = outer
}

func (w *writer) leave() { w.end(spv.OpBranch, w.exit) }

// variable keeps each Var in function storage, which every driver turns into registers.
func (w *writer) variable(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpDeclare:
		w.vars[in.Vars[0]] = w.Variable(spv.StorageClassFunction, w.typeOf(in.Vars[0].Type))
		fallthrough
	case ir.OpSet:
		w.Do(spv.OpStore, w.vars[in.Vars[0]], w.value(in.Args[0]))
	case ir.OpGet:
		w.values[in.Results[0]] = w.Op(spv.OpLoad, w.typeOf(in.Vars[0].Type), w.vars[in.Vars[0]])
	default:
		return false
	}
	return true
}
