package tensor

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// RecurrentWeights is one direction of one layer, as PyTorch stores it.
type RecurrentWeights struct {
	_                     struct{}
	Input, Hidden         *Tensor // [gates·size, inputs] and [gates·size, size]
	InputBias, HiddenBias *Tensor // [gates·size], or nil
}

// RecurrentConfig is the settings of [Tensor.LSTM] and [Tensor.GRU].
type RecurrentConfig struct {
	_            struct{}
	Hidden, Cell *Tensor // the first state, each [batch, size]; nil means zeros, and a GRU has no Cell
	Reverse      bool    // starts each item at its last step
	Lengths      *Tensor // [batch]: the steps that each item has; the others give zeros
}

// LSTM runs a long short-term memory over t, which is [steps, batch, inputs]. It returns each
// step's hidden state, as [steps, batch, size], and the last state.
func (t *Tensor) LSTM(w RecurrentWeights, config RecurrentConfig) (y, hidden, cell *Tensor) {
	results := t.recur("LSTM", 3, w, config)
	return results[0], results[1], results[2]
}

// GRU is [Tensor.LSTM] for a gated recurrent unit.
func (t *Tensor) GRU(w RecurrentWeights, config RecurrentConfig) (y, hidden *Tensor) {
	results := t.recur("GRU", 2, w, config)
	return results[0], results[1]
}

func (t *Tensor) recur(name string, outputs int, w RecurrentWeights, config RecurrentConfig) []*Tensor {
	forward, backward, reverse := layer.LSTM, layer.LSTMBackward, config.Reverse
	if outputs == 2 {
		forward, backward = layer.GRU, layer.GRUBackward
	}
	return runAll(name, outputs, func(c *call) []value {
		if c.floats(0).Rank() != 3 || c.arg(2).Rank() != 2 {
			refuse("the input is %v and the Hidden weight %v; they must be [steps, batch, inputs] and [gates·size, size]", c.in[0].Array, c.in[2].Array)
		}
		typ := c.factorType(c.in[0], c.arg(1), c.in[2])
		var in [5]value // the input and the weights
		for i := range in {
			in[i] = c.factor(c.in[i], typ)
		}
		steps, batch, size := in[0].Shape[0], in[0].Shape[1], in[2].Shape[1]
		results := []value{c.new(typ, steps, batch, size)}
		for len(results) < outputs {
			results = append(results, c.new(typ, batch, size))
		}
		var gates value
		if c.tracks {
			gates = c.new(nd.Float32, steps, batch, 6, size)
		}
		check(forward(c.s, results[0].Array, stateOf(results[1:]...), in[0].Array, stateOf(c.in[5:7]...), weightsOf(in[1:]...),
			layer.RecurrentConfig{Reverse: reverse, Lengths: c.in[7].Array, Saved: gates.Array}))
		c.record(func(b *step) {
			check(backward(b.s, b.out(0).Array, stateOf(b.out(5), b.out(6)), weightsOf(b.out(1), b.out(2), b.out(3), b.out(4)),
				b.dy.Array, stateOf(b.grads[1:]...), b.saved[0].Array, weightsOf(b.saved[1:]...),
				layer.RecurrentConfig{Reverse: reverse, Lengths: b.saved[5].Array, Saved: b.saved[6].Array}))
		}, append(in[:], c.in[7], gates)...)
		return results
	}, t, w.Input, w.Hidden, w.InputBias, w.HiddenBias, config.Hidden, config.Cell, config.Lengths)
}

func stateOf(parts ...value) layer.RecurrentState {
	state := layer.RecurrentState{Hidden: parts[0].Array}
	if len(parts) > 1 {
		state.Cell = parts[1].Array
	}
	return state
}

func weightsOf(w ...value) layer.RecurrentWeights {
	return layer.RecurrentWeights{Input: w[0].Array, Hidden: w[1].Array, InputBias: w[2].Array, HiddenBias: w[3].Array}
}
