package host

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/validate"
)

// gemm is the product of packed matrices that start their slices.
func gemm(m, n, k int, alpha float32, a, b []float32, beta float32, c []float32, config backend.GemmConfig) {
	opA, opB, strideA, strideB := blas.NoTrans, blas.NoTrans, k, n
	if config.TransA {
		opA, strideA = blas.Trans, m
	}
	if config.TransB {
		opB, strideB = blas.Trans, k
	}
	if alpha == 0 || k == 0 {
		// gonum would read the factors, or refuse their lengths.
		for i := range c[:m*n] {
			if c[i] *= beta; beta == 0 {
				c[i] = 0
			}
		}
		return
	}
	gonum.Implementation{}.Sgemm(opA, opB, m, n, k, alpha, a, max(strideA, 1), b, max(strideB, 1), beta, c, max(n, 1))
}

func (h *cpu) Gemm(alpha float32, a, b backend.Tensor, beta float32, c backend.Tensor, config backend.GemmConfig) error {
	p, err := validate.Gemm(alpha, a, b, beta, c, config)
	return h.compute("Gemm", err, []backend.Tensor{c, a, b}, func(out []float32) {
		left, right := load(a), load(b)
		for i := range p.Batch {
			gemm(p.M, p.N, p.K, alpha, left[i*p.StrideA:], right[i*p.StrideB:], beta, out[i*p.M*p.N:], config)
		}
	})
}

// Conv2D multiplies each group's filters by a matrix of what they meet at each pixel.
func (h *cpu) Conv2D(y, x, w backend.Tensor, config backend.Conv2DConfig) error {
	config, err := validate.Conv2D(y, x, w, config)
	return h.compute("Conv2D", err, []backend.Tensor{y, x, w, config.Bias}, func(out []float32) {
		ys, xs, ws := y.Shape(), x.Shape(), w.Shape()
		filters, taps, pixels, group := ws[0]/config.Groups, ws[1]*ws[2]*ws[3], ys[2]*ys[3], ws[1]*xs[2]*xs[3]
		images, weights, bias, patches := load(x), load(w), load(config.Bias), make([]float32, taps*pixels)
		for i := range ys[0] * config.Groups {
			unfold(patches, images[i*group:], [2]int(ys[2:]), [2]int(xs[2:]), [2]int(ws[2:]), config)
			gemm(filters, pixels, taps, 1, weights[i%config.Groups*filters*taps:], patches, 0, out[i*filters*pixels:], backend.GemmConfig{})
		}
		if bias != nil {
			for i := range out {
				out[i] += bias[i/pixels%len(bias)]
			}
		}
	})
}

// unfold fills patches, which is [channels, rows, columns, height, width], from an image.
func unfold(patches, image []float32, result, size, filter [2]int, c backend.Conv2DConfig) {
	clear(patches)
	for tap := range len(patches) / (result[0] * result[1]) {
		channel, row, column := tap/(filter[0]*filter[1]), tap/filter[1]%filter[0], tap%filter[1]
		for i := range result[0] {
			down := i*c.Stride[0] + row*c.Dilation[0] - c.Padding[0]
			for j := range result[1] {
				across := j*c.Stride[1] + column*c.Dilation[1] - c.Padding[1]
				if down >= 0 && down < size[0] && across >= 0 && across < size[1] {
					patches[(tap*result[0]+i)*result[1]+j] = image[(channel*size[0]+down)*size[1]+across]
				}
			}
		}
	}
}

// Attention takes a few queries at a time, so that its memory is linear in the length.
func (h *cpu) Attention(out, q, k, v backend.Tensor, config backend.AttentionConfig) error {
	const tile = 128
	scale, maskStrides, err := validate.Attention(out, q, k, v, config)
	return h.compute("Attention", err, []backend.Tensor{out, q, k, v, config.Mask}, func(result []float32) {
		qs, vs := q.Shape(), v.Shape()
		heads, queries, size, keys, valueSize := qs[1], qs[2], qs[3], vs[2], vs[3]
		allQ, allK, allV, mask, scores := load(q), load(k), load(v), load(config.Mask), make([]float32, min(tile, queries)*keys)
		inMask := cursor{shape: []int{qs[0], heads, queries, keys}, strides: maskStrides}
		for head := range qs[0] * heads {
			firstKey := head / (heads / vs[1]) * keys
			for first := 0; first < queries; first += tile {
				rows, at := min(tile, queries-first), head*queries+first
				gemm(rows, keys, size, scale, allQ[at*size:], allK[firstKey*size:], 0, scores, backend.GemmConfig{TransB: true})
				for i := range rows {
					row := scores[i*keys:][:keys]
					for j := range row {
						var added float32
						if mask != nil {
							added = mask[inMask.next()]
						}
						if row[j] += added; added < -1e30 || config.Causal && j > first+i+keys-queries {
							row[j] = hidden
						}
					}
					softmax(row)
				}
				gemm(rows, valueSize, keys, 1, scores, allV[firstKey*valueSize:], 0, result[at*valueSize:], backend.GemmConfig{})
			}
		}
	})
}

// hidden is the score of a key that a query does not see.
var hidden = float32(math.Inf(-1))

func softmax(row []float32) {
	peak, sum := hidden, 0.0
	for _, score := range row {
		peak = max(peak, score)
	}
	if peak == hidden {
		clear(row)
		return
	}
	for j, score := range row {
		weight := math.Exp(float64(score - peak))
		row[j], sum = float32(weight), sum+weight
	}
	for j := range row {
		row[j] /= float32(sum)
	}
}
