package nn

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Linear is x·Weightᵀ + Bias, along x's last dimension.
type Linear struct {
	_      struct{}
	Weight *tensor.Tensor // [outputs, inputs]
	Bias   *tensor.Tensor // [outputs], or nil
}

// NewLinear returns a layer whose parameters are uniform within 1/√inputs of zero.
func NewLinear(e *tensor.Engine, inputs, outputs int, options ...Option) *Linear {
	m, fill := newMaker("NewLinear", e, options), uniform(float64(inputs))
	return &Linear{Weight: m.parameter(fill, outputs, inputs), Bias: m.bias(fill, outputs)}
}

// Forward applies the layer.
func (l *Linear) Forward(x *tensor.Tensor) *tensor.Tensor { return x.Linear(l.Weight, l.Bias) }

// Embedding is a table of vectors.
type Embedding struct {
	_      struct{}
	Weight *tensor.Tensor // [rows, width]
	Config dnn.EmbeddingConfig
}

// NewEmbedding returns a table of standard normal numbers.
func NewEmbedding(e *tensor.Engine, rows, width int, options ...Option) *Embedding {
	return &Embedding{Weight: newMaker("NewEmbedding", e, options).parameter(normal, rows, width)}
}

// NewPaddedEmbedding is [NewEmbedding] with one row that starts as zeros, and is not trained.
func NewPaddedEmbedding(e *tensor.Engine, rows, width, padding int, options ...Option) *Embedding {
	fill := func(t *tensor.Tensor) error {
		if err := normal(t); err != nil {
			return err
		}
		row := t.Select(0, padding)
		defer row.Close()
		return zeros(row)
	}
	return &Embedding{
		Weight: newMaker("NewPaddedEmbedding", e, options).parameter(fill, rows, width),
		Config: dnn.EmbeddingConfig{Padded: true, PaddingIndex: padding},
	}
}

// Forward returns the rows that the indices name.
func (l *Embedding) Forward(indices *tensor.Tensor) *tensor.Tensor {
	return l.Weight.EmbeddingWith(indices, l.Config)
}
