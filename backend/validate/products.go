package validate

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/backend"
)

// Product is the sizes of a batch of matrix products. A single product is a batch of one.
type Product struct {
	_              struct{}
	Batch, M, N, K int
	// StrideA and StrideB are the elements from one matrix to the next, or zero where one serves all.
	StrideA, StrideB int
}

// Gemm checks [backend.Backend.Gemm].
func Gemm(alpha float32, a, b backend.Tensor, beta float32, c backend.Tensor, config backend.GemmConfig) (Product, error) {
	const g = call("Gemm")
	left, right, out := operand{"a", a}, operand{"b", b}, operand{"c", c}
	err := cmp.Or(g.alike(left, right), g.present(out), g.finite("alpha", alpha), g.finite("beta", beta), g.apart(out, left, right))
	if err == nil && c.Type() != backend.Float32 {
		err = g.alike(left, out)
	}
	if err != nil {
		return Product{}, err
	}
	x, y, z := matricesOf(a, config.TransA), matricesOf(b, config.TransB), matricesOf(c, false)
	if !x.serves(z) || !y.serves(z) || !z.serves(z) || x.rows != z.rows || x.cols != y.rows || y.cols != z.cols {
		return Product{}, g.invalid("a is %v, b is %v and c is %v, with TransA %t and TransB %t; "+
			"once transposed they must be [m, k], [k, n] and [m, n], each perhaps after c's batch", a, b, c, config.TransA, config.TransB)
	}
	return Product{Batch: z.count, M: z.rows, N: z.cols, K: x.cols, StrideA: x.stride, StrideB: y.stride}, nil
}

// matrices is an operand of a product.
type matrices struct{ rank, count, stride, rows, cols int }

func matricesOf(t backend.Tensor, transposed bool) matrices {
	var m matrices
	switch s := t.Shape(); len(s) {
	case 2:
		m = matrices{2, 1, 0, s[0], s[1]}
	case 3:
		m = matrices{3, s[0], s[1] * s[2], s[1], s[2]}
	}
	if transposed {
		m.rows, m.cols = m.cols, m.rows
	}
	return m
}

// serves reports whether m has a matrix for each of c's.
func (m matrices) serves(c matrices) bool {
	return m.rank == 2 || m.rank == 3 && c.rank == 3 && m.count == c.count
}

// Conv2D checks [backend.Backend.Conv2D], and returns the config with its defaults filled in.
func Conv2D(y, x, w backend.Tensor, config backend.Conv2DConfig) (backend.Conv2DConfig, error) {
	const c = call("Conv2D")
	out, inputs := operand{"y", y}, withOptional("Bias", config.Bias, operand{"x", x}, operand{"w", w})
	shape, err := config.Shape(x.Shape(), w.Shape())
	if err := cmp.Or(c.alike(out, inputs...), err, c.shaped(out, shape...), c.apart(out, inputs...)); err != nil {
		return config, err
	}
	config.Groups = max(config.Groups, 1)
	for i := range 2 {
		config.Stride[i], config.Dilation[i] = max(config.Stride[i], 1), max(config.Dilation[i], 1)
	}
	if config.Bias.IsZero() {
		return config, nil
	}
	return config, c.shaped(operand{"Bias", config.Bias}, shape[1])
}

// Attention checks [backend.Backend.Attention]. It returns the scale, and if there is
// a mask, the distances in that along [batch, heads, queries, keys].
func Attention(out, q, k, v backend.Tensor, config backend.AttentionConfig) (scale float32, maskStrides []int, err error) {
	const c = call("Attention")
	result, inputs := operand{"out", out}, withOptional("Mask", config.Mask, operand{"q", q}, operand{"k", k}, operand{"v", v})
	if err := cmp.Or(c.alike(result, inputs...), c.finite("Scale", config.Scale), c.apart(result, inputs...)); err != nil {
		return 0, nil, err
	}
	qs, ks, vs := q.Shape(), k.Shape(), v.Shape()
	if len(qs) != 4 || len(ks) != 4 || len(vs) != 4 || qs[3] == 0 {
		return 0, nil, c.invalid("q is %v, k is %v and v is %v; each must be [batch, heads, length, size], and q's size positive", q, k, v)
	}
	batch, heads, queries, size, kvHeads, keys := qs[0], qs[1], qs[2], qs[3], ks[1], ks[2]
	if heads != kvHeads && (kvHeads == 0 || heads%kvHeads != 0) {
		return 0, nil, c.invalid("q has %d heads, which must be a multiple of k's %d", heads, kvHeads)
	}
	if !config.Mask.IsZero() {
		maskStrides, err = c.broadcast(operand{"Mask", config.Mask}, []int{batch, heads, queries, keys})
	}
	return cmp.Or(config.Scale, float32(1/math.Sqrt(float64(size)))), maskStrides, cmp.Or(
		c.shaped(operand{"k", k}, batch, kvHeads, keys, size),
		c.shaped(operand{"v", v}, batch, kvHeads, keys, vs[3]),
		c.shaped(result, batch, heads, queries, vs[3]), err)
}
