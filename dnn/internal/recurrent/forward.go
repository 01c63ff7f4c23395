package recurrent

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/matmul"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Forward checks its operands, and enqueues the layer.
func (l Layer) Forward(s *driver.Stream, y view.Tensor, last State, x view.Tensor, first State) error {
	const state = view.Optional | view.InPlace
	w := l.operands(weightNames, view.In, view.Optional)
	if err := view.Check(s, w[0], w[1], w[2], w[3],
		view.Operand{Name: "y", Tensor: &y, Role: view.Out}, view.Operand{Name: "x", Tensor: &x},
		view.Operand{Name: "last.Hidden", Tensor: &last[0], Role: view.Out | state}, view.Operand{Name: "last.Cell", Tensor: &last[1], Role: view.Out | state},
		view.Operand{Name: "first.Hidden", Tensor: &first[0], Role: state}, view.Operand{Name: "first.Cell", Tensor: &first[1], Role: state},
		view.Operand{Name: "Lengths", Tensor: &l.Lengths, Role: view.Optional}, view.Operand{Name: "Saved", Tensor: &l.Saved, Role: view.Out | view.Optional},
	); err != nil {
		return err
	}
	if err := l.measure(x); err != nil {
		return err
	}
	if err := cmp.Or(y.Shaped("y", l.steps, l.batch, l.size), l.holds(first, "first"), l.holds(last, "last")); err != nil || l.batch*l.size == 0 {
		return err
	}

	// The inputs' share of the gates is larger than y, so it is made for a run of steps at a time.
	typ, run := x.Data.Type, max(kit.CeilDiv(l.steps, 8), 1)
	var stage layout.Stage
	defer stage.Close()
	l.Input, l.Hidden = matmul.In(s, &stage, l.Input), matmul.In(s, &stage, l.Hidden)
	inputs, fromInput := stage.Scratch(s, view.Blank(typ, run, l.batch, l.inputs)), stage.Scratch(s, view.Blank(view.Float32, run, l.batch, l.width()))
	hidden := stage.Scratch(s, view.Blank(typ, l.batch, l.size))
	// These two share an allocation, since WebGPU may let a kernel have only eight.
	both := stage.Scratch(s, view.Blank(view.Float32, int(l.Kind)+2, l.batch, l.size))
	fromHidden, carried := view.Packed(both.Slice(0, 0, int(l.Kind)).Data, l.batch, l.width()), both.Slice(0, int(l.Kind), int(l.Kind)+2)
	err := stage.Err()
	if err == nil {
		err = cmp.Or(load(s, carried, first), layout.Copy(s, hidden, at(carried, 0)))
	}
	cell := kernel.Of(forwardCell{l.Kind, !l.Lengths.Absent(), kernel.SlotOf(hidden), kernel.SlotOf(l.InputBias), kernel.SlotOf(l.HiddenBias), !l.Saved.Absent()})
	for n := 0; n < l.steps && err == nil; n++ {
		step := n
		if l.Reverse {
			step = l.steps - 1 - n
		}
		if from := step / run * run; n == 0 || step == from && !l.Reverse || step == from+run-1 && l.Reverse {
			count := min(run, l.steps-from)
			product := matmul.Product{C: rows(fromInput.Slice(0, 0, count)), A: rows(inputs.Slice(0, 0, count)), B: l.Input.Permute(1, 0)}
			err = cmp.Or(layout.Copy(s, inputs.Slice(0, 0, count), x.Slice(0, from, from+count)), product.Run(s))
		}
		if err = cmp.Or(err, matmul.Product{C: fromHidden, A: hidden, B: l.Hidden.Permute(1, 0)}.Run(s)); err == nil {
			call := l.begin(step, l.size)
			call.AddStrided(at(fromInput, step%run), fromHidden, l.InputBias, l.HiddenBias, carried, hidden, at(y, step), at(l.Saved, step))
			err = call.Run(s, cell, l.grid(s, l.size))
		}
	}
	if err != nil {
		return err
	}
	return store(s, last, carried)
}
