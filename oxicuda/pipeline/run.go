package pipeline

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// run is one batch on its way through a pipeline. Its tensors are in no scope.
type run struct {
	*Pipeline
	loss   func(y, target *tensor.Tensor) *tensor.Tensor // nil if there is no backward pass
	rows   int
	inputs []*tensor.Tensor // on the first stage's engine
	target *tensor.Tensor   // on the last's

	mail    map[Step]parcel    // for steps that have yet to run
	tapes   map[Step]*tape     // for backward steps whose forward steps have run
	results [][]*tensor.Tensor // for each micro-batch, its share of the loss, or the last stage's results
}

func newRun(p *Pipeline) *run {
	return &run{Pipeline: p, mail: map[Step]parcel{}, tapes: map[Step]*tape{}, results: make([][]*tensor.Tensor, p.batches)}
}

func (r *run) close() {
	closeAll(slices.Concat(r.results...))
	closeAll(append(r.inputs, r.target))
	for _, p := range r.mail {
		p.close()
	}
	for _, t := range r.tapes {
		t.close()
	}
}

func (r *run) last() *tensor.Engine { return r.stages[len(r.stages)-1].Engine }

// all enqueues every step.
func (r *run) all(target *tensor.Tensor, inputs []*tensor.Tensor) error {
	if err := r.check(target, inputs); err != nil {
		return err
	}
	for _, x := range inputs {
		r.inputs = append(r.inputs, x.On(r.stages[0].Engine).Keep())
	}
	if target != nil {
		r.target = target.On(r.last()).Keep()
	}
	for _, s := range r.order {
		// A batch with too few rows, as an epoch's last may be, leaves out the later micro-batches.
		if s.Batch >= r.rows || s.Backward && r.loss == nil {
			continue
		}
		if err := r.step(s); err != nil {
			return fmt.Errorf("stage %d, micro-batch %d: %w", s.Stage, s.Batch, err)
		}
	}
	return nil
}

func (r *run) check(target *tensor.Tensor, inputs []*tensor.Tensor) error {
	for i, s := range r.stages {
		if err := s.Engine.Err(); err != nil {
			return err
		} else if r.loss != nil && !s.Engine.Recording() {
			return nd.Invalid("the engine of stage %d is in NoGrad; call Forward there", i)
		}
	}
	if len(inputs) == 0 {
		return nd.Invalid("there is no input")
	}
	if target != nil {
		inputs = append(slices.Clip(inputs), target)
	}
	for _, x := range inputs {
		if err := x.Err(); err != nil {
			return err
		} else if x.Rank() == 0 || x.Size(0) == 0 || x.Size(0) != inputs[0].Size(0) {
			return nd.Invalid("the inputs and the target, %v, must have the same positive number of rows", inputs)
		}
	}
	r.rows = inputs[0].Size(0)
	return nil
}

// span returns a micro-batch's rows. The first few have one more than the rest.
func (r *run) span(batch int) (start, end int) {
	size, extra := r.rows/r.batches, r.rows%r.batches
	return batch*size + min(batch, extra), (batch+1)*size + min(batch+1, extra)
}

func (r *run) step(s Step) error {
	e, in := r.stages[s.Stage].Engine, r.mail[s]
	delete(r.mail, s)
	defer in.close()
	return e.Scope(func() (err error) {
		switch err = in.await(e); {
		case err != nil:
		case s.Backward:
			err = r.backward(s, in)
		case r.loss == nil:
			e.NoGrad(func() { err = r.forward(s, in) })
		default:
			err = r.forward(s, in)
		}
		return err
	})
}

func (r *run) forward(s Step, in parcel) (err error) {
	stage, t := r.stages[s.Stage], new(tape)
	r.tapes[Step{Stage: s.Stage, Batch: s.Batch, Backward: true}] = t
	x := t.begin(stage.Engine, in)
	start, end := r.span(s.Batch)
	if s.Stage == 0 {
		for _, whole := range r.inputs {
			x = append(x, whole.Slice(0, start, end))
		}
	}
	y := slices.Clone(stage.Forward(x))
	if err := stage.Engine.Err(); err != nil {
		return err
	}
	for i, result := range y {
		if result != nil {
			y[i] = result.On(stage.Engine) // which the scope may close, even if it is a parameter
		}
	}
	switch {
	case len(y) == 0:
		return nd.Invalid("the stage returned no tensor")
	case s.Stage < len(r.ahead):
		t.end(y)
		r.mail[Step{Stage: s.Stage + 1, Batch: s.Batch}], err = r.ahead[s.Stage].send(y)
		return err
	case r.loss == nil:
		for _, result := range y {
			r.results[s.Batch] = append(r.results[s.Batch], result.Keep())
		}
		return nil
	}
	return r.score(s.Batch, y[0], t)
}

// score ends the last stage's tape with a micro-batch's share of the loss.
func (r *run) score(batch int, y *tensor.Tensor, t *tape) error {
	start, end := r.span(batch)
	var target *tensor.Tensor
	if r.target != nil {
		target = r.target.Slice(0, start, end)
	}
	loss := r.loss(y, target)
	if err := loss.Err(); err != nil {
		return err
	} else if loss.Len() != 1 {
		return nd.Invalid("the loss is %v, and must have one element; take its mean", loss)
	}
	t.root = loss.On(r.last()).MulC(float64(end-start) / float64(r.rows)).Keep()
	r.results[batch] = []*tensor.Tensor{t.root.Detach().Keep()}
	return nil
}

func (r *run) backward(s Step, in parcel) (err error) {
	t := r.tapes[s]
	delete(r.tapes, s)
	defer t.close()
	// Nothing comes to the last stage, and no gradient to one that the loss does not depend on.
	if s.Stage == len(r.back) || slices.ContainsFunc(in.tensors, func(dy *tensor.Tensor) bool { return dy != nil }) {
		err = t.rewind(in.tensors)
	}
	if err == nil && s.Stage > 0 {
		r.mail[Step{Stage: s.Stage - 1, Batch: s.Batch, Backward: true}], err = r.back[s.Stage-1].send(t.dx)
	}
	return err
}

// joined returns the last stage's results for the whole batch, in the caller's scope.
func (r *run) joined() ([]*tensor.Tensor, error) {
	columns := make([][]*tensor.Tensor, len(r.results[0]))
	for _, row := range r.results[:min(r.batches, r.rows)] {
		if len(row) != len(columns) {
			return nil, nd.Invalid("the last stage returned %d tensors for one micro-batch, and %d for another", len(columns), len(row))
		}
		for i, t := range row {
			columns[i] = append(columns[i], t)
		}
	}
	out := make([]*tensor.Tensor, len(columns))
	for i, column := range columns {
		if out[i] = tensor.Concat(0, column...); out[i].Err() != nil {
			closeAll(out)
			return nil, out[i].Err()
		}
	}
	return out, nil
}
