package tensor

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// Embedding returns the rows of t, a table of [rows, width], that the indices name. It has their
// shape, and then width. An index that is negative or too large gives zeros.
func (t *Tensor) Embedding(indices *Tensor) *Tensor {
	return t.EmbeddingWith(indices, dnn.EmbeddingConfig{})
}

// EmbeddingWith is [Tensor.Embedding] for a table with a row that is not trained.
func (t *Tensor) EmbeddingWith(indices *Tensor, config dnn.EmbeddingConfig) *Tensor {
	return run("Embedding", func(c *call) value {
		table, indices := c.floats(0), c.indices(1)
		if table.Rank() != 2 {
			refuse("the table is %v, and must be [rows, width]", table.Array)
		}
		if config.Padded {
			position(table, 0, config.PaddingIndex)
		}
		y := c.new(table.Type, append(slices.Clip(indices.Shape), table.Shape[1])...)
		check(layer.Embedding(c.s, y.Array, table.Array, indices.Array))
		c.record(func(b *step) {
			check(layer.EmbeddingBackward(b.s, b.out(0).Array, b.dy.Array, b.saved[0].Array, config))
		}, indices)
		return y
	}, t, indices)
}

// Dropout returns t/(1 - p), with each element made zero at probability p. The mask comes from
// the engine's generator, and is not stored. With a p of zero it returns a view.
func (t *Tensor) Dropout(p float64) *Tensor {
	return run("Dropout", func(c *call) value {
		x := c.floats(0)
		if p == 0 {
			c.record(passOn)
			return x
		}
		y, config := c.like(x.Type, x.Array), dnn.DropoutConfig{P: p, Seed: c.generator.Uint64()}
		check(layer.Dropout(c.s, y.Array, x.Array, config))
		c.record(func(b *step) { check(layer.DropoutBackward(b.s, b.out(0).Array, b.dy.Array, config)) })
		return y
	}, t)
}

// Gate returns f(t)·y in one kernel, which is SwiGLU with SiLU, GeGLU with GELU and GLU with Sigmoid.
func (t *Tensor) Gate(y *Tensor, f dnn.Activation) *Tensor {
	return elementwise("Gate", floated, activate.Forward(first, f).Mul(second), activate.Backward(first, upstream.Mul(second), f), upstream.Mul(activate.Forward(first, f))).of(t, y)
}

// PReLU returns t above zero, and weight·t elsewhere. The weight is [channels], for t's dimension 1, or [1].
func (t *Tensor) PReLU(weight *Tensor) *Tensor {
	return run("PReLU", func(c *call) value {
		x, weight := c.floats(0), c.floats(1)
		y := c.like(x.Type, x.Array)
		check(layer.PReLU(c.s, y.Array, x.Array, weight.Array))
		c.record(func(b *step) {
			check(layer.PReLUBackward(b.s, b.out(0).Array, b.out(1).Array, b.dy.Array, b.saved[0].Array, b.saved[1].Array))
		}, x, weight)
		return y
	}, t, weight)
}

// RotaryConfig is the settings of [Tensor.Rotary], as [dnn.RotaryConfig] describes them.
type RotaryConfig struct {
	_           struct{}
	Width       int     // how many of a head's first elements turn; zero means all
	Interleaved bool    // pairs neighbours, and not elements that are half the Width apart
	Base        float64 // of the frequencies; zero means 10,000
	Frequencies *Tensor // [Width/2], in place of Base; they get no gradient
	Scale       float64 // multiplies the elements that turn; zero means 1
	Positions   *Tensor // [batch, tokens]; by default token t is at t
	Offset      int     // is added to every position
}

// Rotary returns t, which is [batch, heads, tokens, size], with a rotary position embedding.
func (t *Tensor) Rotary(config RotaryConfig) *Tensor {
	settings := layer.RotaryConfig{Width: config.Width, Interleaved: config.Interleaved, Base: config.Base, Scale: config.Scale, Offset: config.Offset}
	with := func(frequencies, positions value) layer.RotaryConfig {
		settings := settings
		settings.Frequencies, settings.Positions = frequencies.Array, positions.Array
		return settings
	}
	return run("Rotary", func(c *call) value {
		x := c.floats(0)
		c.constant(1, "Frequencies")
		y := c.like(x.Type, x.Array)
		check(layer.Rotary(c.s, y.Array, x.Array, with(c.in[1], c.in[2])))
		c.record(func(b *step) {
			check(layer.RotaryBackward(b.s, b.out(0).Array, b.dy.Array, with(b.saved[0], b.saved[1])))
		}, c.in[1], c.in[2])
		return y
	}, t, config.Frequencies, config.Positions)
}

// constant refuses an operand that wants a gradient which the operation does not give.
func (c *call) constant(i int, name string) {
	if c.wants(i) {
		check(nd.Unsupported("there is no gradient for the %s; Detach it", name))
	}
}
