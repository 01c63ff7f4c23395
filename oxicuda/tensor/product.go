package tensor

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// MatMul returns the matrix product, as NumPy's @ does: all but the last two dimensions
// broadcast, and a vector is a row on the left and a column on the right.
func (t *Tensor) MatMul(y *Tensor) *Tensor {
	return run("MatMul", func(c *call) value {
		left, right := c.arg(0), c.arg(1)
		shape, typ := must(layer.MatMulShape(left.Shape, right.Shape)), c.factorType(left, right)
		left, right = c.factor(left, typ), c.factor(right, typ)
		product, tf32 := c.matrix(typ, shape...), c.tf32
		check(layer.MatMul(c.s, product.Array, left.Array, right.Array, layer.MatMulConfig{TF32: tf32}))
		leftRank, rightRank := left.Rank(), right.Rank()
		c.record(func(b *step) { b.matMul(leftRank, rightRank, tf32) }, only(c.wants(1), left), only(c.wants(0), right))
		return product
	}, t, y)
}

func (b *step) matMul(leftRank, rightRank int, tf32 bool) {
	left, right, dy := b.saved[0], b.saved[1], b.dy
	if rightRank == 1 {
		dy = dy.with(dy.Unsqueeze(dy.Rank()))
	}
	if leftRank == 1 {
		dy = dy.with(dy.Unsqueeze(dy.Rank() - 1))
	}
	if b.wants(0) {
		if rightRank == 1 {
			right = right.with(right.Unsqueeze(1))
		}
		b.product(0, dy, transposed(right), tf32)
	}
	if !b.wants(1) {
		return
	}
	if leftRank == 1 {
		left = left.with(left.Unsqueeze(0))
	}
	if rightRank <= 2 { // the batch is more rows, and one product sums over them all
		left, dy = b.rows(left), b.rows(dy)
	}
	if rightRank == 1 {
		b.product(1, transposed(dy), left, tf32)
	} else {
		b.product(1, transposed(left), dy, tf32)
	}
}

func transposed(x value) value { return x.with(x.Swap(x.Rank()-2, x.Rank()-1)) }

// product delivers a matrix product as operand i's gradient. Unless that was broadcast, the
// product's own kernel adds it to the sum so far, in the operand's type.
func (b *step) product(i int, left, right value, tf32 bool) {
	shape, like := must(layer.MatMulShape(left.Shape, right.Shape)), b.operand(i)
	if slices.Equal(shape, like.Shape) {
		dst, old := b.update(i)
		check(layer.MatMul(b.s, dst.Array, left.Array, right.Array, layer.MatMulConfig{Residual: old.Array, TF32: tf32}))
		return
	}
	grad := b.new(each.Computed(like.Type), shape...)
	check(layer.MatMul(b.s, grad.Array, left.Array, right.Array, layer.MatMulConfig{TF32: tf32}))
	b.give(i, grad)
}

// LinearConfig is what [Tensor.LinearWith] does in the product's own kernel.
type LinearConfig struct {
	_ struct{}
	// Residual is added, and has the result's shape. A wider type becomes the result's.
	Residual *Tensor
	// Activation is applied last. When a gradient is recorded, any but ReLU takes a
	// kernel of its own, because its input must be saved.
	Activation dnn.Activation
}

// Linear returns t·weightᵀ + bias. T is [..., inputs], the weight is [outputs, inputs], and
// the bias, which may be nil, is [outputs].
func (t *Tensor) Linear(weight, bias *Tensor) *Tensor {
	return t.LinearWith(weight, bias, LinearConfig{})
}

// LinearWith returns activation(t·weightᵀ + bias + residual).
func (t *Tensor) LinearWith(weight, bias *Tensor, config LinearConfig) *Tensor {
	return run("Linear", func(c *call) value {
		x, w, bias, residual := c.floats(0), c.arg(1), c.in[2], c.in[3]
		if x.Rank() == 0 || w.Rank() != 2 || x.Shape[x.Rank()-1] != w.Shape[1] || !bias.Absent() && !slices.Equal(bias.Shape, w.Shape[:1]) {
			refuse("the input is %v, the weight %v and the bias %v; they must be [..., inputs], [outputs, inputs] and [outputs]", x.Array, w.Array, bias.Array)
		}
		shape := resized(x.Shape, x.Rank()-1, w.Shape[0])
		if !residual.Absent() && !slices.Equal(residual.Shape, shape) {
			refuse("the Residual is %v, and must have the result's shape, %v", residual.Array, shape)
		}
		typ, f, tf32 := c.factorType(x, w), config.Activation, c.tf32
		x, w = c.factor(x, typ), c.factor(w, typ)
		y := c.matrix(promote(typ, residual.Type), shape...)
		y, before := c.activated(y, f, func(f dnn.Activation) {
			check(layer.MatMul(c.s, y.Array, x.Array, transposed(w).Array, layer.MatMulConfig{Bias: bias.Array, Residual: residual.Array, Activation: f, TF32: tf32}))
		})
		c.record(func(b *step) {
			x, w, dz := b.saved[0], b.saved[1], b.beforeActivation(f, b.saved[2])
			b.give(3, dz)
			dz = b.cast(dz, typ)
			if b.wants(0) {
				b.product(0, dz, w, tf32)
			}
			if b.wants(1) {
				b.product(1, transposed(b.rows(dz)), b.rows(x), tf32)
			}
			b.give(2, dz)
		}, only(c.wants(1), x), only(c.wants(0), w), before)
		return y
	}, t, weight, bias, config.Residual)
}

// activated has a kernel that can apply f write z. It returns f's result, and what its gradient needs.
func (c *call) activated(z value, f dnn.Activation, kernel func(dnn.Activation)) (y, saved value) {
	if !c.tracks || f == dnn.None || f == dnn.ReLU {
		kernel(f)
		return z, only(f == dnn.ReLU, z)
	}
	kernel(dnn.None)
	return c.eval(z.Type, activate.Forward(first, f), z), z
}

// beforeActivation returns the gradient of f's input, given what activated saved.
func (b *step) beforeActivation(f dnn.Activation, saved value) value {
	if f == dnn.None {
		return b.dy
	}
	return b.eval(b.dy.Type, activate.Backward(first, second, f), saved, b.dy)
}
