// Package optim has optimisers, loss scaling and training checkpoints.
//
// The optimisers have the formulas and the defaults of PyTorch's. A step reads and writes
// each element once, and small parameters share kernels. Nothing in a step waits for the
// device, with clipping and a [Scaler] too, so [tensor.Engine.Capture] can record it.
package optim

import (
	"fmt"
	"maps"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Optimizer moves parameters against their gradients. Every algorithm takes [WeightDecay],
// [ClipNorm] and [ClipValue].
//
// Its parameters are floats of one engine, and have names, as package nn gives them. Its
// state is float32 for narrower ones, and lasts until it or the engine is closed.
type Optimizer struct {
	algorithm algorithm
	settings  settings // which a new group starts from
	e         *tensor.Engine

	mu     sync.Mutex
	groups []*Group
	state  map[string]*tensor.Tensor // nil once it is closed
}

func (a algorithm) start(parameters map[string]*tensor.Tensor, rate float64, options []Option) (*Optimizer, error) {
	o := &Optimizer{algorithm: a, state: map[string]*tensor.Tensor{}}
	for _, p := range parameters {
		if o.e == nil {
			o.e = p.Engine()
		}
	}
	var err error
	if o.settings, err = a.defaults.with(options, a.options); err == nil {
		_, err = o.addGroup(parameters, rate, o.settings)
	}
	if err != nil {
		return nil, fail(o.e, a.name, err)
	}
	return o, nil
}

// fail names the operation in any error, and fails the engine's scope with that.
func fail(e *tensor.Engine, operation string, err error) error {
	if err == nil {
		return nil
	}
	return e.Fail(fmt.Errorf("optim.%s: %w", operation, err)).Err()
}

// do calls f under the optimiser's lock, if it is usable.
func (o *Optimizer) do(operation string, f func() error) error {
	if o == nil || o.e == nil {
		return fail(nil, operation, nd.Invalid("the optimiser is nil, or is not from a function such as AdamW"))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.state == nil {
		return fail(o.e, operation, fmt.Errorf("%w: the optimiser", driver.ErrClosed))
	}
	return fail(o.e, operation, f())
}

// ZeroGrad forgets every parameter's gradient. It enqueues nothing.
func (o *Optimizer) ZeroGrad() {
	_ = o.do("Optimizer.ZeroGrad", func() error { // Step reports an optimiser that cannot be used
		for _, g := range o.groups {
			for _, p := range g.parameters {
				p.value.ZeroGrad()
			}
		}
		return nil
	})
}

// SetLearningRate sets every group's learning rate, for the steps that are enqueued
// or replayed after it. A schedule is a call before each step.
func (o *Optimizer) SetLearningRate(rate float64) error {
	return o.do("Optimizer.SetLearningRate", func() (err error) {
		for i := 0; i < len(o.groups) && err == nil; i++ {
			err = o.groups[i].setRate(rate)
		}
		return err
	})
}

// State returns the tensors that the optimiser keeps, which stay its own. Those of a parameter
// have PyTorch's names after its own, as in "fc.weight.exp_avg" and "fc.weight.step". The
// groups' learning rates are "lr.0", "lr.1" and so on.
func (o *Optimizer) State() (state map[string]*tensor.Tensor) {
	_ = o.do("Optimizer.State", func() error { // one that cannot be used has none
		state = maps.Clone(o.state)
		return nil
	})
	return state
}

// Close frees the optimiser's state, and leaves the parameters. The error is always nil.
func (o *Optimizer) Close() error {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range o.state {
		t.Close()
	}
	for _, g := range o.groups {
		g.steps.Close()
	}
	o.state = nil
	return nil
}
