package backendtest

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
)

type gemmCase struct {
	name string
	scope
	a, b, c     []int
	alpha, beta float32
	config      backend.GemmConfig
	wide, odd   bool // c is Float32; the operands are misaligned
}

func testGemm(r *rig) {
	transA, transB := backend.GemmConfig{TransA: true}, backend.GemmConfig{TransB: true}
	for _, c := range []gemmCase{
		{name: "plain", scope: sampled, a: []int{19, 23}, b: []int{23, 21}, c: []int{19, 21}, alpha: 1},
		{name: "scaled and misaligned", scope: usual, a: []int{19, 23}, b: []int{23, 21}, c: []int{19, 21}, alpha: -0.75, beta: 1.5, odd: true},
		{name: "transposed a", scope: usual, a: []int{23, 19}, b: []int{23, 21}, c: []int{19, 21}, alpha: 1, config: transA},
		{name: "transposed b, shared", scope: usual, a: []int{3, 19, 23}, b: []int{21, 23}, c: []int{3, 19, 21}, alpha: 1, config: transB},
		{name: "batch", scope: usual, a: []int{3, 19, 23}, b: []int{3, 23, 21}, c: []int{3, 19, 21}, alpha: 2, beta: -1},
		{name: "shared a", scope: usual, a: []int{19, 23}, b: []int{2, 23, 21}, c: []int{2, 19, 21}, alpha: 1},
		{name: "into float32", scope: sampled, a: []int{19, 23}, b: []int{23, 21}, c: []int{19, 21}, alpha: 1, beta: 1, wide: true},
		{name: "alpha zero", scope: usual, a: []int{19, 23}, b: []int{23, 21}, c: []int{19, 21}, beta: 2},
		{name: "no terms", scope: usual, a: []int{16, 0}, b: []int{0, 16}, c: []int{16, 16}, alpha: 1},
		{name: "no rows", scope: usual, a: []int{0, 4}, b: []int{4, 5}, c: []int{0, 5}, alpha: 1},
		{name: "no matrices", scope: usual, a: []int{0, 2, 4}, b: []int{4, 5}, c: []int{0, 2, 5}, alpha: 1},
		{name: "both transposed", scope: large, a: []int{2, 40, 33}, b: []int{2, 17, 40}, c: []int{2, 33, 17}, alpha: 1, config: backend.GemmConfig{TransA: true, TransB: true}},
		{name: "one row", scope: large, a: []int{1, 1000}, b: []int{1000, 65}, c: []int{1, 65}, alpha: 1},
		{name: "many tiles", scope: large, a: []int{264, 72}, b: []int{136, 72}, c: []int{264, 136}, alpha: 1, config: transB},
		{name: "many matrices", scope: large, a: []int{70_000, 1, 2}, b: []int{70_000, 2, 2}, c: []int{70_000, 1, 2}, alpha: 1},
	} {
		r.run(c.name, c.scope, c.check)
	}
}

func (g gemmCase) check(r *rig) {
	if g.odd {
		r.guard = 1
	}
	a, b, results := r.input(g.a...), r.input(g.b...), r
	if g.alpha == 0 {
		a = r.inputOf(r.poisoned(a.Len()), g.a...)
	}
	if g.wide {
		results = r.as(backend.Float32)
	}
	c := results.output(g.c...)
	if g.beta != 0 {
		c = results.inOut(g.c...)
	}
	gemm := func() error { return r.Gemm(g.alpha, a.Tensor, b.Tensor, g.beta, c.Tensor, g.config) }
	r.ok(gemm())

	element := func(m operand, transposed bool, item, i, j int) float64 {
		if transposed {
			i, j = j, i
		}
		return m.at(item, i, j)
	}
	terms := g.a[len(g.a)-1]
	if g.config.TransA {
		terms = g.a[len(g.a)-2]
	}
	r.check(c, func(index []int) (float64, float64) {
		var s sum
		item, i, j := index[0], index[len(index)-2], index[len(index)-1] // a single matrix ignores the item
		for k := 0; k < terms && g.alpha != 0; k++ {
			s.add(float64(g.alpha) * element(a, g.config.TransA, item, i, k) * element(b, g.config.TransB, item, k, j))
		}
		if g.beta != 0 {
			s.add(float64(g.beta) * c.at(index...))
		}
		return s.result()
	})
	r.repeats(c, gemm)
}

type convCase struct {
	name string
	scope
	x, w, y []int
	config  backend.Conv2DConfig
	bias    bool
}

func testConv2D(r *rig) {
	same := backend.Conv2DConfig{Padding: [2]int{1, 1}}
	uneven := backend.Conv2DConfig{Stride: [2]int{2, 1}, Padding: [2]int{2, 1}, Dilation: [2]int{1, 3}, Groups: 2}
	for _, c := range []convCase{
		{"padded", sampled, []int{2, 3, 6, 7}, []int{5, 3, 3, 3}, []int{2, 5, 6, 7}, same, true},
		{"every setting", usual, []int{2, 4, 9, 8}, []int{6, 2, 3, 2}, []int{2, 6, 6, 7}, uneven, true},
		{"no settings", usual, []int{1, 3, 5, 4}, []int{2, 3, 5, 2}, []int{1, 2, 1, 3}, backend.Conv2DConfig{}, false},
		{"no images", usual, []int{0, 3, 6, 7}, []int{5, 3, 3, 3}, []int{0, 5, 6, 7}, same, false},
		{"no channels", large, []int{1, 0, 4, 4}, []int{2, 0, 3, 3}, []int{1, 2, 4, 4}, same, true},
		{"depthwise", large, []int{2, 8, 9, 9}, []int{8, 1, 3, 3}, []int{2, 8, 7, 7}, backend.Conv2DConfig{Groups: 8}, false},
		{"many tiles", large, []int{2, 16, 14, 14}, []int{40, 16, 3, 3}, []int{2, 40, 14, 14}, same, true},
	} {
		r.run(c.name, c.scope, c.check)
	}
}

func (c convCase) check(r *rig) {
	x, w, y, bias := r.input(c.x...), r.input(c.w...), r.output(c.y...), r.input(c.w[0])
	if c.bias {
		c.config.Bias = bias.Tensor
	}
	conv := func() error { return r.Conv2D(y.Tensor, x.Tensor, w.Tensor, c.config) }
	r.ok(conv())

	source := func(d, pixel, tap int) (at int, inside bool) {
		at = pixel*max(c.config.Stride[d], 1) - c.config.Padding[d] + tap*max(c.config.Dilation[d], 1)
		return at, at >= 0 && at < c.x[2+d]
	}
	r.check(y, func(index []int) (float64, float64) {
		var s sum
		filter := index[1]
		firstChannel := filter / (c.w[0] / max(c.config.Groups, 1)) * c.w[1]
		for _, tap := range indices(c.w[1:]) {
			row, inRows := source(0, index[2], tap[1])
			column, inColumns := source(1, index[3], tap[2])
			if inRows && inColumns {
				s.add(x.at(index[0], firstChannel+tap[0], row, column) * w.at(filter, tap[0], tap[1], tap[2]))
			}
		}
		if c.bias {
			s.add(bias.at(filter))
		}
		return s.result()
	})
	r.repeats(y, conv)
}

type attentionCase struct {
	name string
	scope
	q, v, mask []int
	config     backend.AttentionConfig
}

func testAttention(r *rig) {
	causal := backend.AttentionConfig{Causal: true}
	for _, c := range []attentionCase{
		{"causal, grouped heads", sampled, []int{2, 4, 5, 16}, []int{2, 2, 11, 16}, nil, causal},
		{"causal, few keys", usual, []int{1, 1, 9, 16}, []int{1, 1, 4, 16}, nil, causal},
		{"masked and scaled", usual, []int{2, 2, 7, 12}, []int{2, 2, 9, 10}, []int{2, 1, 7, 9}, backend.AttentionConfig{Scale: 0.7}},
		{"no keys", usual, []int{1, 2, 3, 16}, []int{1, 2, 0, 16}, nil, causal},
		{"no queries", usual, []int{1, 2, 0, 16}, []int{1, 2, 3, 16}, nil, causal},
		{"one query", large, []int{2, 4, 1, 64}, []int{2, 1, 300, 64}, []int{300}, backend.AttentionConfig{}},
		{"many tiles", large, []int{1, 2, 140, 64}, []int{1, 2, 150, 64}, nil, causal},
		{"no settings", large, []int{1, 1, 20, 128}, []int{1, 1, 70, 128}, nil, backend.AttentionConfig{}},
	} {
		r.run(c.name, c.scope, c.check)
	}
}

func (c attentionCase) check(r *rig) {
	queries, size, keys := c.q[2], c.q[3], c.v[2]
	q, k, v := r.inputOf(r.uniform(-3, 3, c.q...), c.q...), r.input(c.v[0], c.v[1], keys, size), r.input(c.v...)
	out, mask := r.output(c.q[0], c.q[1], queries, c.v[3]), operand{values: []float64{0}}
	if c.mask != nil {
		values := r.uniform(-2, 2, c.mask...)
		for i := range values {
			// Every third key is hidden, and all those of one query. Float16 has no finite way to.
			if (i%3 == 1 || i/keys == 2) && (r.nonFinite || r.typ != backend.Float16) {
				values[i] = -1e35
			}
		}
		mask = r.inputOf(values, c.mask...)
		c.config.Mask = mask.Tensor
	}
	attend := func() error { return r.Attention(out.Tensor, q.Tensor, k.Tensor, v.Tensor, c.config) }
	r.ok(attend())

	scale, weights := float64(c.config.Scale), make([]float64, keys)
	if scale == 0 {
		scale = math.Pow(float64(size), -0.5)
	}
	r.check(out, func(index []int) (float64, float64) {
		item, head, query := index[0], index[1], index[2]
		kvHead := head * c.v[1] / c.q[1]
		for key := 0; key < keys && index[3] == 0; key++ { // they serve the whole row
			score := mask.at(item, head, query, key)
			for d := range size {
				score += scale * q.at(item, head, query, d) * k.at(item, kvHead, key, d)
			}
			if weights[key] = math.Exp(score); c.config.Causal && keys-key < queries-query {
				weights[key] = 0
			}
		}
		if !slices.ContainsFunc(weights, func(w float64) bool { return w > 0 }) {
			return 0, 0
		}
		var s, divisor sum
		for key, weight := range weights {
			s.add(weight * v.at(item, kvHead, key, index[3]))
			divisor.add(weight)
		}
		// The exponentials magnify the scores' errors, and may be rounded to the operands' type.
		return s.total / divisor.total, s.magnitude / divisor.total * (0x1p-17 + 2*formats[r.typ].roundoff)
	})
	r.repeats(out, attend)
}
