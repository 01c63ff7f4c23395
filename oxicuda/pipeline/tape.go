package pipeline

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// tape is the graph of one forward step, cut off from those of the other stages. Gradients
// cross its two ends without a copy, and it holds only what the step's operations saved.
type tape struct {
	root *tensor.Tensor   // where the backward pass starts
	dy   []*tensor.Tensor // the gradients of the step's results, while that runs
	dx   []*tensor.Tensor // those of its inputs, afterwards; nil stands for none
}

// begin returns the step's inputs, which require gradients if they did in the stage before.
func (t *tape) begin(e *tensor.Engine, in parcel) []*tensor.Tensor {
	x := slices.Clone(in.tensors)
	t.dx = make([]*tensor.Tensor, len(x))
	for i, tracked := range in.tracked {
		if !tracked {
			continue
		}
		// The input is no leaf itself, or Autocast would keep a copy of it, as of a weight.
		x[i] = tensor.Operation{
			Name: "a stage's input",
			Forward: func([]*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor, error) {
				return in.tensors[i], nil, nil
			},
			Backward: func(dy *tensor.Tensor, _ []*tensor.Tensor, _ []bool) ([]*tensor.Tensor, error) {
				t.dx[i] = dy.Keep()
				return []*tensor.Tensor{nil}, nil
			},
		}.Apply(tensor.Empty(e, tensor.Float32, 0).RequireGrad())
	}
	return x
}

// end joins the step's results under one root, so that one pass takes all their gradients.
func (t *tape) end(y []*tensor.Tensor) {
	i := slices.IndexFunc(y, (*tensor.Tensor).RequiresGrad)
	if i < 0 {
		return
	}
	e := y[i].Engine()
	t.root = tensor.Operation{
		Name: "a stage's results",
		Forward: func([]*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor, error) {
			return tensor.Empty(e, tensor.Float32), nil, nil
		},
		Backward: func(*tensor.Tensor, []*tensor.Tensor, []bool) ([]*tensor.Tensor, error) { return t.dy, nil },
	}.Apply(y...).Keep()
}

// rewind runs the backward pass. The gradients are nil if the root is a loss.
func (t *tape) rewind(dy []*tensor.Tensor) error {
	if t.dy = dy; dy == nil {
		return t.root.Backward()
	}
	return t.root.BackwardWith(tensor.BackwardConfig{Gradient: t.root.Detach()}) // which nothing reads
}

func (t *tape) close() { closeAll(append(t.dx, t.root)) }
