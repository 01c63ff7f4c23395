// Package pipeline runs the stages of a model on several devices of one process.
//
// A batch is cut into micro-batches, so that the devices work on different ones at the
// same time, in the order of a [Schedule]. The gradients are those of the whole batch.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Stage is a part of a model.
type Stage struct {
	_ struct{}
	// Engine is that of the stage's parameters. Stages on one device may share it.
	Engine *tensor.Engine
	// Forward returns what the next stage takes, for one micro-batch. It runs in a scope of the
	// engine. To get a mask or a skip connection to a later stage, pass it on.
	Forward func(in []*tensor.Tensor) []*tensor.Tensor
}

// Layer returns a stage that applies a function, such as a layer's Forward method, to the first
// tensor that it is given, and passes on any others.
func Layer(e *tensor.Engine, forward func(*tensor.Tensor) *tensor.Tensor) Stage {
	if forward == nil {
		return Stage{Engine: e} // which New refuses
	}
	return Stage{Engine: e, Forward: func(in []*tensor.Tensor) []*tensor.Tensor {
		if len(in) == 0 {
			return []*tensor.Tensor{forward(nil)}
		}
		return append([]*tensor.Tensor{forward(in[0])}, in[1:]...)
	}}
}

// Pipeline is stages and their schedule. Its calls run one at a time, and enqueue every
// stage's work from the caller's goroutine, in whatever modes the engines are in.
type Pipeline struct {
	stages  []Stage
	order   []Step
	batches int
	ahead   []*link // from each stage to the next
	back    []*link // and the other way

	mu     sync.Mutex
	closed bool
}

// New returns a pipeline. It enables peer access between neighbouring stages' devices, where they have it.
func New(schedule Schedule, stages ...Stage) (*Pipeline, error) {
	p := &Pipeline{stages: slices.Clone(stages)}
	if err := p.build(schedule); err != nil {
		return nil, errors.Join(fmt.Errorf("pipeline.New: %w", err), p.Close())
	}
	return p, nil
}

func (p *Pipeline) build(schedule Schedule) (err error) {
	for i, s := range p.stages {
		if err := s.Engine.Err(); err != nil {
			return fmt.Errorf("stage %d: %w", i, err)
		} else if s.Forward == nil {
			return nd.Invalid("stage %d has no Forward", i)
		}
	}
	if p.batches, err = schedule.batches(len(p.stages)); err != nil {
		return err
	}
	p.order, err = schedule.merged(len(p.stages))
	for i := 1; i < len(p.stages) && err == nil; i++ {
		a, b := p.stages[i-1].Engine, p.stages[i].Engine
		ahead, back := &link{from: a, to: b}, &link{from: b, to: a}
		p.ahead, p.back = append(p.ahead, ahead), append(p.back, back)
		err = cmp.Or(ahead.open(), back.open())
	}
	return err
}

// ForwardBackward adds the gradient of a batch's loss to every stage's parameters, as
// [tensor.Tensor.Backward] would, and returns the loss, on the last stage's engine.
//
// The inputs and the target may be of any engine, and are cut along their first dimension. The
// target may be nil. The loss function takes the last stage's first result, and returns the mean
// over a micro-batch. Each of those counts by its share of the rows.
//
// After an error the gradients are incomplete, and each engine's scope has failed.
func (p *Pipeline) ForwardBackward(loss func(y, target *tensor.Tensor) *tensor.Tensor, target *tensor.Tensor, inputs ...*tensor.Tensor) (mean *tensor.Tensor, err error) {
	err = p.do("ForwardBackward", func(r *run) error {
		if loss == nil {
			return nd.Invalid("the loss function is nil")
		}
		r.loss = loss
		if err := r.all(target, inputs); err != nil {
			return err
		}
		mean = r.last().Tidy(func() *tensor.Tensor { return tensor.Stack(0, slices.Concat(r.results...)...).Sum() })
		return mean.Err()
	})
	return mean, err
}

// Forward returns the last stage's results for a batch, joined along their first dimension.
// It records nothing for a backward pass.
func (p *Pipeline) Forward(inputs ...*tensor.Tensor) (out []*tensor.Tensor, err error) {
	err = p.do("Forward", func(r *run) error {
		if err := r.all(nil, inputs); err != nil {
			return err
		}
		out, err = r.joined()
		return err
	})
	return out, err
}

// do calls f with a new run, and fails every engine's scope if it fails.
func (p *Pipeline) do(operation string, f func(*run) error) error {
	if p == nil || len(p.stages) == 0 {
		return fmt.Errorf("pipeline.Pipeline.%s: %w", operation, nd.Invalid("the pipeline is nil, or is not from New"))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	err := fmt.Errorf("%w: the pipeline", driver.ErrClosed)
	if !p.closed {
		r := newRun(p)
		defer r.close()
		if err = f(r); err == nil {
			return nil
		}
	}
	err = fmt.Errorf("pipeline.Pipeline.%s: %w", operation, err)
	for _, s := range p.stages {
		s.Engine.Fail(err)
	}
	return err
}

// Close waits for the copies between devices, and releases their streams. It leaves the stages
// and their engines. A second Close does nothing.
func (p *Pipeline) Close() (err error) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range slices.Concat(p.ahead, p.back) {
		err = errors.Join(err, l.close())
	}
	p.closed, p.ahead, p.back = true, nil, nil
	return err
}
