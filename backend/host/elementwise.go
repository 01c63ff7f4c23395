package host

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/validate"
)

var unary = [...]func(x float64) float64{
	backend.ReLU:    func(x float64) float64 { return max(x, 0) },
	backend.Sigmoid: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	backend.Tanh:    math.Tanh,
	backend.Exp:     math.Exp,
	backend.Log:     math.Log,
	backend.Sqrt:    math.Sqrt,
	backend.Abs:     math.Abs,
	backend.Neg:     func(x float64) float64 { return -x },
}

var binary = [...]func(a, b float64) float64{
	backend.Add:     func(a, b float64) float64 { return a + b },
	backend.Sub:     func(a, b float64) float64 { return a - b },
	backend.Mul:     func(a, b float64) float64 { return a * b },
	backend.Div:     func(a, b float64) float64 { return a / b },
	backend.Maximum: func(a, b float64) float64 { return max(a, b) },
	backend.Minimum: func(a, b float64) float64 { return min(a, b) },
}

var combiner = [...]backend.BinaryOp{
	backend.Sum: backend.Add, backend.Mean: backend.Add, backend.Max: backend.Maximum, backend.Min: backend.Minimum,
}

// cursor walks a shape in row-major order, and follows the position that some strides give.
type cursor struct {
	shape, strides []int
	index          [backend.MaxRank]int
	position       int
}

// next returns the position, and moves on.
func (c *cursor) next() int {
	at := c.position
	for d, size := range slices.Backward(c.shape) {
		c.position += c.strides[d]
		if c.index[d]++; c.index[d] < size {
			break
		}
		c.position -= c.strides[d] * size
		c.index[d] = 0
	}
	return at
}

func (h *cpu) Copy(dst, src backend.Tensor, order ...int) error {
	strides, err := validate.Copy(dst, src, order)
	if len(order) == 0 && dst.Type() == src.Type() {
		return h.run("Copy", err, []backend.Tensor{dst, src}, func() { copy(bytesOf(dst), bytesOf(src)) })
	}
	return h.compute("Copy", err, []backend.Tensor{dst, src}, func(out []float32) {
		in, from := load(src), cursor{shape: dst.Shape(), strides: strides}
		for i := range out {
			out[i] = in[from.next()]
		}
	})
}

func (h *cpu) Unary(op backend.UnaryOp, y, x backend.Tensor) error {
	return h.compute("Unary", validate.Unary(op, y, x), []backend.Tensor{y, x}, func(out []float32) {
		for i, v := range load(x) {
			out[i] = float32(unary[op](float64(v)))
		}
	})
}

func (h *cpu) Binary(op backend.BinaryOp, y, a, b backend.Tensor) error {
	stridesA, stridesB, err := validate.Binary(op, y, a, b)
	return h.compute("Binary", err, []backend.Tensor{y, a, b}, func(out []float32) {
		left, right := load(a), load(b)
		inA, inB := cursor{shape: y.Shape(), strides: stridesA}, cursor{shape: y.Shape(), strides: stridesB}
		for i := range out {
			out[i] = float32(binary[op](float64(left[inA.next()]), float64(right[inB.next()])))
		}
	})
}

func (h *cpu) Reduce(op backend.ReduceOp, y, x backend.Tensor, axis int) error {
	outer, n, inner, err := validate.Reduce(op, y, x, axis)
	return h.compute("Reduce", err, []backend.Tensor{y, x}, func(out []float32) {
		in, combine, totals, divisor := load(x), binary[combiner[op]], make([]float64, inner), 1.0
		if op == backend.Mean {
			divisor = float64(n)
		}
		for o := range outer {
			for row := range n {
				for i, v := range in[(o*n+row)*inner:][:inner] {
					if row == 0 {
						totals[i] = float64(v)
					} else {
						totals[i] = combine(totals[i], float64(v))
					}
				}
			}
			for i, total := range totals {
				out[o*inner+i] = float32(total / divisor)
			}
		}
	})
}
