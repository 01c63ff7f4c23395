package compute

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/validate"
	"github.com/oxicuda-go/oxicuda/memory"
)

// maxHeadSize is the largest that dnn.Attention takes.
const maxHeadSize = 256

func (d *device) Copy(dst, src backend.Tensor, order ...int) error {
	strides, err := validate.Copy(dst, src, order)
	return d.run("Copy", err, []backend.Tensor{dst, src}, func() error {
		if len(order) == 0 && dst.Type() == src.Type() {
			return memory.Copy(d.s, bytesOf(dst), bytesOf(src))
		}
		return kinds[src.Type()].copy(d.s, dst, src, strides)
	})
}

func (d *device) Gemm(alpha float32, a, b backend.Tensor, beta float32, c backend.Tensor, config backend.GemmConfig) error {
	p, err := validate.Gemm(alpha, a, b, beta, c, config)
	return d.run("Gemm", err, []backend.Tensor{c, a, b}, func() error {
		return kinds[a.Type()].gemm(d.s, p, alpha, a, b, beta, c, config)
	})
}

func (d *device) Conv2D(y, x, w backend.Tensor, config backend.Conv2DConfig) error {
	config, err := validate.Conv2D(y, x, w, config)
	return d.run("Conv2D", err, []backend.Tensor{y, x, w, config.Bias}, func() error { return kinds[y.Type()].conv(d.s, y, x, w, config) })
}

func (d *device) Attention(out, q, k, v backend.Tensor, config backend.AttentionConfig) error {
	_, _, err := validate.Attention(out, q, k, v, config)
	return d.run("Attention", err, []backend.Tensor{out, q, k, v, config.Mask}, func() error {
		if size := max(q.Shape()[3], v.Shape()[3]); size > maxHeadSize {
			return fmt.Errorf("%w: a head has the size %d, and the most is %d; the order is [batch, heads, length, size]", backend.ErrLimit, size, maxHeadSize)
		}
		return kinds[out.Type()].attention(d.s, out, q, k, v, config)
	})
}

func (d *device) Reduce(op backend.ReduceOp, y, x backend.Tensor, axis int) error {
	outer, n, inner, err := validate.Reduce(op, y, x, axis)
	return d.run("Reduce", err, []backend.Tensor{y, x}, func() error {
		if n == 0 {
			return bytesOf(y).Clear(d.s)
		}
		r := reduction{op: op, outer: outer, inner: inner, divisor: 1}
		if op == backend.Mean {
			r.op, r.divisor = backend.Sum, n
		}
		return r.run(d.s, arrayOf(y), arrayOf(x), n)
	})
}

func (d *device) Unary(op backend.UnaryOp, y, x backend.Tensor) error {
	return d.run("Unary", validate.Unary(op, y, x), []backend.Tensor{y, x}, func() error { return kinds[y.Type()].unary(d.s, op, y, x) })
}

func (d *device) Binary(op backend.BinaryOp, y, a, b backend.Tensor) error {
	stridesA, stridesB, err := validate.Binary(op, y, a, b)
	return d.run("Binary", err, []backend.Tensor{y, a, b}, func() error {
		if a.Len() == y.Len() && b.Len() == y.Len() {
			return kinds[y.Type()].binary(d.s, op, y, a, b)
		}
		return broadcast(d.s, op, y, a, b, merged(y.Shape(), stridesA, stridesB))
	})
}
