package nn

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Sequence is layers that are applied in turn. They are named by their places, from 0.
type Sequence []Layer

// Forward returns the last layer's result. Whatever else a layer makes is freed once the
// next has run, unless a backward pass needs it.
func (layers Sequence) Forward(x *tensor.Tensor) *tensor.Tensor {
	e := x.Engine()
	x = x.On(e)
	for i, l := range layers {
		if l == nil {
			return e.Fail(invalid("Sequence", "layer %d is nil", i))
		}
		// On gives each side a view of its own, which the other may close or keep.
		y := e.Tidy(func() *tensor.Tensor { return l.Forward(x.On(e)).On(e) })
		x.Close()
		x = y
	}
	return x
}

// Func is a layer without parameters, such as a pool or a change of shape.
type Func func(x *tensor.Tensor) *tensor.Tensor

// Forward returns f(x).
func (f Func) Forward(x *tensor.Tensor) *tensor.Tensor { return f(x) }

// Activation is an activation function as a layer, as in nn.Activation(dnn.ReLU).
type Activation dnn.Activation

// Forward applies the function.
func (f Activation) Forward(x *tensor.Tensor) *tensor.Tensor { return x.Activate(dnn.Activation(f)) }
