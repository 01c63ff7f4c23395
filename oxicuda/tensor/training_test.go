package tensor_test

import (
	"fmt"
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// allocations returns the number of arrays that f takes.
func allocations(t *testing.T, e *tensor.Engine, f func()) int {
	before := pool(t, e)
	f()
	after := pool(t, e)
	return int(after.Hits + after.Misses - before.Hits - before.Misses)
}

func TestAutocastCastsWeightsOnce(t *testing.T) {
	e := briskEngine(t)
	w, x := tensor.Ones(e, tensor.Float32, 2, 2).RequireGrad(), tensor.Ones(e, tensor.BFloat16, 2, 2)
	e.Autocast(tensor.BFloat16, func() {
		var y T
		assert.Equal(t, 2, allocations(t, e, func() { y = x.Linear(w, nil) }))
		assert.Equal(t, 1, allocations(t, e, func() { y = y.MatMul(w.T()) }))
		assert.Equal(t, "bfloat16[2 2] float32[]", fmt.Sprint(y, " ", y.Sum()))
		require.NoError(t, y.Sum().Backward())
		assert.Equal(t, tensor.Float32, w.Grad().Type())
		equal(t, w.Grad(), 8, 8, 8, 8)

		e.NoGrad(func() { require.NoError(t, w.Fill(3)) })
		equal(t, x.Linear(w, nil), 6, 6, 6, 6)
		e.Autocast(tensor.Float32, func() { assert.Equal(t, tensor.Float32, w.MatMul(w).Type()) })
	})
}

func TestSplittingHeadsCopiesNothing(t *testing.T) {
	e := briskEngine(t)
	qkv := tensor.RandN(e, tensor.Float32, 2, 3, 24).RequireGrad()
	joint := qkv.Reshape(2, 3, 24)
	var y T
	assert.Equal(t, 2, allocations(t, e, func() { y = selfAttention(joint, 2) }), "the result, and the softmax's divisors")
	config := tensor.BackwardConfig{Gradient: y.Detach()}
	assert.Equal(t, 2, allocations(t, e, func() { require.NoError(t, y.Gradients(config, joint)[0].Err()) }), "one gradient, and the kernel's scratch")
}

// TestRaggedLogits has a vocabulary that is not a multiple of eight, on both sides of the size from which rows are padded.
func TestRaggedLogits(t *testing.T) {
	e := briskEngine(t)
	for _, classes := range []int{1023, 1025} {
		x, w := floats(e, 1, 2, -1).Reshape(3, 1), tensor.RandN(e, tensor.BFloat16, classes, 1).To(tensor.Float32).RequireGrad()
		var logits T
		e.Autocast(tensor.BFloat16, func() { logits = x.Linear(w, nil) })
		assert.Equal(t, classes < 1024, logits.IsContiguous())
		targets := []int{classes - 1, -100, 5}

		var loss float64
		grad, weights := make([]float64, classes), read(t, w)
		for row, x := range read(t, x) {
			if targets[row] < 0 {
				continue
			}
			var sum float64
			for _, w := range weights {
				sum += math.Exp(x * w)
			}
			for i, w := range weights {
				grad[i] += x * math.Exp(x*w) / sum / 2
			}
			grad[targets[row]] -= x / 2
			loss += (math.Log(sum) - x*weights[targets[row]]) / 2
		}
		y := logits.CrossEntropy(tensor.Indices(e, targets))
		near(t, y, []float64{loss}, 1e-5)
		require.NoError(t, y.Backward())
		assert.NoError(t, gputest.Compare(read(t, w.Grad()), grad, gputest.Tolerance{Rel: 1. / 128, Abs: 1e-5}))
		assert.Equal(t, weights, read(t, logits.At(0)), "the logits, afterwards")
		assert.True(t, math.IsNaN(read(t, logits.CrossEntropy(tensor.Indices(e, []int{0, classes, 0})))[0]))
	}
}

// gpt is one block of a GPT-2, whose output layer is its embedding.
type gpt struct {
	tokens, gain, qkv, out, up, bias, down T
	heads                                  int
}

func newGPT(e *tensor.Engine, vocabulary, width, heads int) *gpt {
	weight := func(shape ...int) T {
		return e.Tidy(func() T { return tensor.RandN(e, tensor.Float32, shape...).MulC(1 / math.Sqrt(float64(width))) }).RequireGrad()
	}
	return &gpt{
		weight(vocabulary, width), tensor.Ones(e, tensor.Float32, width).RequireGrad(), weight(3*width, width), weight(width, width),
		weight(4*width, width), weight(4 * width), weight(width, 4*width), heads,
	}
}

func (m *gpt) weights() v { return v{m.tokens, m.gain, m.qkv, m.out, m.up, m.bias, m.down} }

func (m *gpt) loss(ids, next T) T {
	x := m.tokens.Embedding(ids)
	x = selfAttention(x.LayerNorm(m.gain, nil, 0).Linear(m.qkv, nil), m.heads).LinearWith(m.out, nil, tensor.LinearConfig{Residual: x})
	h := x.LayerNorm(m.gain, nil, 0).LinearWith(m.up, m.bias, tensor.LinearConfig{Activation: dnn.GELUTanh})
	x = h.LinearWith(m.down, nil, tensor.LinearConfig{Residual: x})
	return x.LayerNorm(m.gain, nil, 0).Linear(m.tokens, nil).Flatten(0, 1).CrossEntropy(next.Reshape(-1))
}

// roundedLoss is loss in float32, with each value and gradient rounded where PyTorch's autocast stores it in bfloat16.
func (m *gpt) roundedLoss(ids, next T) T {
	round := func(x T) T { return x.To(tensor.BFloat16).To(tensor.Float32) }
	linear := func(x, w, bias T) T { return round(round(x).Linear(round(w), bias)) }
	x := m.tokens.Embedding(ids)
	x = x.Add(linear(selfAttention(linear(x.LayerNorm(m.gain, nil, 0), m.qkv, nil), m.heads), m.out, nil))
	x = x.Add(linear(linear(x.LayerNorm(m.gain, nil, 0), m.up, round(m.bias)).Activate(dnn.GELUTanh), m.down, nil))
	return linear(x.LayerNorm(m.gain, nil, 0), m.tokens, nil).Flatten(0, 1).CrossEntropy(next.Reshape(-1))
}

// TestTraining checks mixed precision against float32, and that a loop learns in flat memory with the collector off.
func TestTraining(t *testing.T) {
	e := briskEngine(t)
	vocabulary, width, heads, length := 50257, 256, 4, 256
	if gputest.Small(e.Stream()) {
		vocabulary, width, heads, length = 11, 8, 1, 3
	}
	m := newGPT(e, vocabulary, width, heads)
	ids, next := tensor.RandInt(e, 0, vocabulary, 2, length), tensor.RandInt(e, 0, vocabulary, 2, length)
	exact := m.loss(ids, next).Gradients(tensor.BackwardConfig{}, m.weights()...)
	rounded := m.roundedLoss(ids, next).Gradients(tensor.BackwardConfig{}, m.weights()...)
	miss := func(grad T, i int) float64 { return read(t, grad.Sub(exact[i]).Norm().Div(exact[i].Norm()))[0] }

	var losses []float64
	var held []int
	for step := range 3 {
		require.NoError(t, e.Scope(func() error {
			var loss T
			e.Autocast(tensor.BFloat16, func() { loss = e.Tidy(func() T { return m.loss(ids, next) }) })
			require.NoError(t, loss.Backward())
			losses = append(losses, read(t, loss)...)
			for i, w := range m.weights() {
				if step == 0 {
					// Two ways of rounding have errors of one size, though not the same ones.
					assert.Less(t, miss(w.Grad(), i), 2*miss(rounded[i], i), "the error in gradient %d", i)
				}
				e.NoGrad(func() { require.NoError(t, w.AddScaled(-0.05, w.Grad())) })
				w.ZeroGrad()
			}
			return nil
		}))
		if held = append(held, pool(t, e).InUse); step == 0 { // the kernels are compiled
			defer debug.SetGCPercent(debug.SetGCPercent(-1))
		}
	}
	assert.IsDecreasing(t, losses)
	assert.Equal(t, []int{held[0], held[0], held[0]}, held)
}
