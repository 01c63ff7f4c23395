package nn

import (
	"reflect"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Mode is a field of each layer that behaves differently in training, where [SetTraining]
// finds it. The zero value is training.
type Mode struct{ evaluating atomic.Bool }

// Training reports whether the layer is being trained.
func (m *Mode) Training() bool { return !m.evaluating.Load() }

// SetTraining sets every [Mode] in a model. It does not stop gradients: that is [tensor.Engine.NoGrad].
func SetTraining(model any, training bool) error {
	var modes []*Mode
	for _, p := range parts(model, modeType) {
		if !p.value.CanAddr() {
			return invalid("SetTraining", "%q is in a copy, whose mode cannot be set; give the model and its layers by pointer", p.name)
		}
		modes = append(modes, (*Mode)(p.value.Addr().UnsafePointer()))
	}
	for _, m := range modes {
		m.evaluating.Store(!training)
	}
	return nil
}

var modeType = reflect.TypeFor[Mode]()

// Dropout makes elements zero at random in training, and scales the others up to match.
type Dropout struct {
	_ struct{}
	Mode
	P float64 // the probability of a zero
}

// NewDropout returns a layer with that probability.
func NewDropout(p float64) *Dropout { return &Dropout{P: p} }

// Forward applies the layer.
func (l *Dropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	if !l.Training() {
		return x.Dropout(0)
	}
	return x.Dropout(l.P)
}
