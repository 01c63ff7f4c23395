package nn

import "github.com/oxicuda-go/oxicuda/oxicuda/tensor"

// Attention is attention with several heads, over [batch, length, width]. It has the
// parameters of PyTorch's MultiheadAttention.
type Attention struct {
	_ struct{}
	Mode
	InProjWeight *tensor.Tensor // [3·width, width]: for the queries, then the keys, then the values
	InProjBias   *tensor.Tensor // [3·width], or nil
	OutProj      *Linear
	Heads        int
	Causal       bool    // hides the keys after a query's position
	Dropout      float64 // the probability of dropping each weight, in training
}

// NewAttention returns a layer whose heads share the width equally.
func NewAttention(e *tensor.Engine, width, heads int, options ...Option) *Attention {
	m := newMaker("NewAttention", e, options)
	m.require(heads > 0 && width%heads == 0, "%d heads must divide the width, %d", heads, width)
	xavier := uniform(float64(width+3*width) / 6)
	return &Attention{
		InProjWeight: m.parameter(xavier, 3*width, width), InProjBias: m.bias(zeros, 3*width), Heads: heads,
		OutProj: &Linear{Weight: m.parameter(uniform(float64(width)), width, width), Bias: m.bias(zeros, width)},
	}
}

// Forward is x's attention to itself.
func (l *Attention) Forward(x *tensor.Tensor) *tensor.Tensor { return l.Attend(x, x, x, nil) }

// Attend is attention to other keys and values. The mask may be nil, and is that of
// [tensor.AttentionConfig]: true for a key that is seen.
func (l *Attention) Attend(queries, keys, values, mask *tensor.Tensor) *tensor.Tensor {
	e := queries.Engine()
	return e.Tidy(func() *tensor.Tensor {
		if queries.Err() == nil && queries.Rank() != 3 {
			return e.Fail(invalid("Attention", "the queries are %v, and must be [batch, length, width]", queries))
		}
		parts := l.project(e, queries, keys, values)
		for i, x := range parts {
			parts[i] = x.Unflatten(2, l.Heads, -1).Transpose(1, 2)
		}
		config := tensor.AttentionConfig{Causal: l.Causal, Mask: mask}
		if l.Training() {
			config.Dropout = l.Dropout
		}
		return l.OutProj.Forward(parts[0].Attention(parts[1], parts[2], config).Transpose(1, 2).Flatten(2, 3))
	})
}

// project takes one product if all three inputs are the same.
func (l *Attention) project(e *tensor.Engine, in ...*tensor.Tensor) []*tensor.Tensor {
	if in[0] == in[1] && in[1] == in[2] {
		return in[0].Linear(l.InProjWeight, l.InProjBias).Chunk(-1, len(in))
	}
	weights, biases := l.InProjWeight.On(e).Chunk(0, len(in)), make([]*tensor.Tensor, len(in))
	if l.InProjBias != nil {
		biases = l.InProjBias.On(e).Chunk(0, len(in))
	}
	for i, x := range in {
		in[i] = x.Linear(weights[i], biases[i])
	}
	return in
}
