package optim

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// ScalerConfig is the settings of a [Scaler]. A zero means the default, which is PyTorch's.
type ScalerConfig struct {
	_        struct{}
	Initial  float64 // the first scale; 65,536
	Growth   float64 // multiplies it after Interval steps without an overflow; 2
	Backoff  float64 // multiplies it after an overflow; 0.5
	Interval int     // 2,000
}

// Scaler multiplies a loss, so that small float16 gradients do not round to zero. It
// skips a step whose gradients overflow, and keeps the scale as large as it can. The
// device decides all that, so the host never waits to learn of it.
type Scaler struct {
	e            *tensor.Engine
	scale, clean *tensor.Tensor // clean counts the steps since the scale changed
	scalars      []float64
}

// NewScaler returns a scaler, which lasts until it or the engine is closed. The device must
// have infinities, or it could not tell that anything had overflowed.
func NewScaler(e *tensor.Engine, config ScalerConfig) (*Scaler, error) {
	initial, growth, backoff, interval := cmp.Or(config.Initial, 65536), cmp.Or(config.Growth, 2), cmp.Or(config.Backoff, 0.5), cmp.Or(config.Interval, 2000)
	s := &Scaler{e: e, scalars: []float64{growth, backoff, float64(interval)}}
	err := e.Scope(func() error {
		switch {
		case positive.check("", initial, growth-1, backoff, 1-backoff) != nil || interval < 1 || interval > math.MaxInt32:
			return nd.Invalid("Initial and Interval must be positive, Growth over 1 and Backoff from 0 to 1, in %+v", config)
		case !e.Stream().Context().Device().Features.Has(ptx.FeatureNonFinite):
			return nd.Unsupported("the device has no infinities; train in BFloat16, which needs no scaler")
		}
		s.scale, s.clean = tensor.Full(e, tensor.Float32, initial).Keep(), tensor.Zeros(e, tensor.Int32).Keep()
		return nil
	})
	if err != nil {
		s.Close()
		return nil, fail(e, "NewScaler", err)
	}
	return s, nil
}

// Scale returns the loss times the scale. Run the backward pass from that.
//
// A nil Scaler scales nothing and skips nothing, so one loop serves with and without.
func (s *Scaler) Scale(loss *tensor.Tensor) *tensor.Tensor {
	if s == nil {
		return loss
	}
	return loss.Mul(s.scale)
}

// Step takes the place of [Optimizer.Step], for all the optimisers that the scaled loss reaches.
// Each steps with its gradients divided by the scale, unless one of them is not finite. Then
// the scale is adjusted.
func (s *Scaler) Step(optimizers ...*Optimizer) error {
	const operation = "Scaler.Step"
	if s == nil {
		return stepAll(operation, optimizers, nil, nil)
	}
	return s.e.Scope(func() error {
		overflowed := tensor.Zeros(s.e, tensor.Int32)
		if err := stepAll(operation, optimizers, s.scale, overflowed); err != nil {
			return err
		}
		var u operands
		state := []nd.Array{u.write(s.scale), u.write(s.clean)}
		u.run(s.e, []each.Item{{Out: state, In: []nd.Array{state[0], state[1], u.read(overflowed)}}}, adjusted(), s.scalars...)
		return fail(s.e, operation, u.err)
	})
}

func stepAll(operation string, optimizers []*Optimizer, scale, overflowed *tensor.Tensor) error {
	if len(optimizers) == 0 {
		return fail(scale.Engine(), operation, nd.Invalid("there is no optimiser"))
	}
	for _, o := range optimizers {
		if err := o.step(operation, scale, overflowed); err != nil {
			return err
		}
	}
	return nil
}

// adjusted returns the next scale and count. The scale and its reciprocal stay finite.
func adjusted() []each.Expr {
	scale, clean, overflowed := each.X, each.Y.AddC(1), each.Z
	grown, due := scale.Mul(each.Scalar(0)), clean.Ge(each.Scalar(2))
	return []each.Expr{
		each.Where(overflowed, scale.Mul(each.Scalar(1)).MaxC(0x1p-64), each.Where(due.And(grown.IsFinite()), grown, scale)),
		each.Where(overflowed.NeC(0).Or(due), each.Const(0), clean),
	}
}

// State returns the scaler's tensors, which stay its own: "scale" and "growth_tracker".
func (s *Scaler) State() map[string]*tensor.Tensor {
	if s == nil {
		return nil
	}
	return map[string]*tensor.Tensor{"scale": s.scale, "growth_tracker": s.clean}
}

// Close frees the scaler's state. The error is always nil.
func (s *Scaler) Close() error {
	for _, t := range s.State() {
		t.Close()
	}
	return nil
}
