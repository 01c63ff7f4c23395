// Package recurrent has the LSTM and the GRU.
//
// The inputs' share of the gates is a few large products, outside the recurrence. Each
// step is then a product with the hidden state, and one kernel for the rest. The
// state stays in float32 from step to step.
package recurrent

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Kind is a cell. Its value is its number of gates.
type Kind int

// The cells.
const (
	GRU  Kind = 3
	LSTM Kind = 4
)

// Weights is a layer's parameters, or their gradients.
type Weights struct{ Input, Hidden, InputBias, HiddenBias view.Tensor }

// State is the hidden state and the cell state.
type State [2]view.Tensor

// Layer is what the forward and the backward pass share.
type Layer struct {
	Kind
	Weights
	Reverse        bool
	Lengths, Saved view.Tensor

	steps, batch, inputs, size int
}

func (w *Weights) operands(names [4]string, role, biasRole view.Role) [4]view.Operand {
	return [...]view.Operand{
		{Name: names[0], Tensor: &w.Input, Role: role}, {Name: names[1], Tensor: &w.Hidden, Role: role},
		{Name: names[2], Tensor: &w.InputBias, Role: biasRole}, {Name: names[3], Tensor: &w.HiddenBias, Role: biasRole},
	}
}

var (
	weightNames   = [...]string{"w.Input", "w.Hidden", "w.InputBias", "w.HiddenBias"}
	gradientNames = [...]string{"dw.Input", "dw.Hidden", "dw.InputBias", "dw.HiddenBias"}
)

// measure takes the sizes from checked operands, and holds the layer's own to them.
func (l *Layer) measure(x view.Tensor) error {
	if x.Rank != 3 || l.Hidden.Rank != 2 {
		return view.Invalid("x has the shape %s and w.Hidden %s; they must be [steps, batch, inputs] and [gates·size, size]", x.Describe(), l.Hidden.Describe())
	}
	l.steps, l.batch, l.inputs, l.size = x.Shape[0], x.Shape[1], x.Shape[2], l.Hidden.Shape[1]
	return cmp.Or(l.shaped(l.Weights, weightNames), l.Lengths.Shaped("Lengths", l.batch), l.Saved.Shaped("Saved", l.steps, l.batch, savedParts, l.size))
}

func (l *Layer) width() int { return int(l.Kind) * l.size }

func (l *Layer) shaped(w Weights, names [4]string) error {
	return cmp.Or(w.Input.Shaped(names[0], l.width(), l.inputs), w.Hidden.Shaped(names[1], l.width(), l.size),
		w.InputBias.Shaped(names[2], l.width()), w.HiddenBias.Shaped(names[3], l.width()))
}

func (l *Layer) holds(st State, name string) error {
	if l.Kind == GRU && !st[1].Absent() {
		return view.Invalid("%s has a Cell, which a GRU does not; leave it out", name)
	}
	return cmp.Or(st[0].Shaped(name, l.batch, l.size), st[1].Shaped(name, l.batch, l.size))
}

// at returns item i of the first dimension.
func at(t view.Tensor, i int) view.Tensor {
	if t.Absent() {
		return t
	}
	t = t.Slice(0, i, i+1)
	return view.Strided(t.Data, t.Shape[1:t.Rank], t.Strides[1:t.Rank])
}

// rows returns a packed [steps, batch, n] as a matrix.
func rows(t view.Tensor) view.Tensor { return view.Packed(t.Data, t.Shape[0]*t.Shape[1], t.Shape[2]) }

// load copies a state into the two halves of a float32 tensor.
func load(s *driver.Stream, carried view.Tensor, from State) error {
	err := carried.Data.Bytes.Clear(s)
	for i, part := range from {
		if err == nil && !part.Absent() {
			err = layout.Copy(s, at(carried, i), part)
		}
	}
	return err
}

// store is the reverse of load.
func store(s *driver.Stream, to State, carried view.Tensor) (err error) {
	for i, part := range to {
		if err == nil && !part.Absent() {
			err = layout.Copy(s, part, at(carried, i))
		}
	}
	return err
}

// begin starts the call of a kernel that has a thread for each of n elements of each item, at a step.
func (l *Layer) begin(step, n int) kernel.Call {
	call := kernel.NewCall()
	if call.AddInts(step, n, l.batch*n); !l.Lengths.Absent() {
		launch.AddBuffer(call.Args, view.Typed[int32](l.Lengths.Data))
		call.AddInts(l.Lengths.Strides[0])
	}
	return call
}

func (l *Layer) grid(s *driver.Stream, n int) launch.Config {
	return kit.Grid(s, kit.CeilDiv(l.batch*n, threads))
}
