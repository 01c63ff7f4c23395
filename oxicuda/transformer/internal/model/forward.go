package model

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
)

// Forward enqueues one step. It adds the batch's keys and values to the cache, and writes
// shape.Logits rows of Vocabulary scores at the start of logits: those that the batch
// asked for, in its order, and then padding. Plan starts with the numbers that came with
// the shape. Fed is what [Fed] refers to, and may be the zero Buffer.
//
// It never waits. A graph of it holds its temporaries, which grow with the tokens.
func (m *Model) Forward(s *driver.Stream, logits memory.Buffer[float32], cache *Cache, shape Shape, plan, fed memory.Buffer[int32]) error {
	l := shape.layout()
	switch {
	case cache.model != m:
		return nd.Invalid("the cache is another model's")
	case shape.rows() < 1 || plan.Len() < l.end:
		return nd.Invalid("a plan of %d numbers does not have the shape %+v; take both from Cache.Plan", plan.Len(), shape)
	case logits.Len() < shape.Logits*m.Vocabulary:
		return nd.Invalid("%d logits are too few for %d rows of %d", logits.Len(), shape.Logits, m.Vocabulary)
	}
	var temporaries nd.Temporaries
	defer temporaries.Close()
	p := step{Model: m, allocator: allocator{s: s, owner: &temporaries}, shape: shape, layout: l, plan: plan, device: s.Context().Device()}
	p.embed(fed)
	for i := range m.layers {
		w := &m.layers[i]
		p.project(w, cache.layers[i])
		last := i == len(m.layers)-1
		if last && shape.Logits == 0 {
			return p.err
		}
		p.attendSingles(cache.layers[i], m.Windows[i])
		p.attendChunks(cache.layers[i], m.Windows[i])
		if last {
			p.pick()
		}
		gated := p.temporary(&p.gated, m.Intermediate)
		p.multiply(fused.Product{X: p.attended, Matrix: &w.output, Ending: fused.Added, Y: p.x})
		p.multiply(fused.Product{X: p.x, Norm: w.mlpNorm, Matrix: &w.gateUp, Ending: fused.Gated, Y: gated})
		p.multiply(fused.Product{X: gated, Matrix: &w.down, Ending: fused.Added, Y: p.x})
	}
	scores := reshaped(vectorOf(nd.Bytes(logits.Slice(0, shape.Logits*m.Vocabulary)), nd.Float32), shape.Logits, m.Vocabulary)
	p.multiply(fused.Product{X: p.x, Norm: m.norm, Matrix: &m.head, Y: scores})
	return p.err
}

// step is a forward pass as it is enqueued. After an error, its methods do nothing.
type step struct {
	*Model
	allocator
	shape  Shape
	layout layout
	plan   memory.Buffer[int32]
	device driver.Device

	x, attended, queries, angles nd.Array // with a row for each token
	// These are made when first needed.
	normed, qkv, gateUp, gated, term, keys, values nd.Array
}

// numbers returns a part of the plan.
func (p *step) numbers(part span) nd.Array {
	return vectorOf(nd.Bytes(p.plan.Slice(part.from, part.to)), nd.Int32)
}

// temporary returns a row of an array for each of x's, and makes the array if it has too few.
func (p *step) temporary(a *nd.Array, cols int) nd.Array {
	if p.err == nil && (a.Absent() || a.Shape[0] < p.x.Shape[0]) {
		*a = p.new(p.Type, p.x.Shape[0], cols)
	}
	if p.err != nil {
		return nd.Array{}
	}
	return a.Slice(0, 0, p.x.Shape[0], 1)
}

func (p *step) embed(fed memory.Buffer[int32]) {
	rows := p.shape.rows()
	p.x, p.attended = p.new(p.Type, rows, p.Hidden), p.new(p.Type, rows, p.Heads*p.HeadSize)
	p.queries, p.angles = p.new(p.Type, rows, p.Heads, p.HeadSize), p.new(nd.Float32, rows, p.HeadSize/2, 2)
	e := fused.Embedding{
		X: p.x, Angles: p.angles, Table: p.embedding, Rates: p.rates, Scale: p.RotaryScale,
		Tokens: p.numbers(p.layout.tokens), Positions: p.numbers(p.layout.positions), FedCount: fed.Len(),
	}
	if e.Fed = e.Tokens; fed.Len() > 0 {
		e.Fed = vectorOf(nd.Bytes(fed), nd.Int32)
	}
	p.do(func() error { return fused.Embed(p.s, e) })
}

// project makes a layer's queries, and adds its keys and values to the cache.
func (p *step) project(w *weights, pages fused.Pages) {
	r := fused.Rotation{Queries: p.queries, Pages: pages, Slots: p.numbers(p.layout.slots), Angles: p.angles}
	whole := fused.Product{X: p.x, Norm: w.attentionNorm, Epsilon: p.Epsilon, Matrix: &w.qkv, Ending: fused.Rotated, Rotation: r}
	if p.err == nil && !p.HeadNorms && whole.Takes(p.device, p.tuning) {
		p.err = whole.Run(p.s, p.tuning)
		return
	}
	qkv := p.temporary(&p.qkv, w.qkv.Weights.Shape[0])
	p.multiply(fused.Product{X: p.x, Norm: w.attentionNorm, Matrix: &w.qkv, Y: qkv})
	p.do(func() error { return fused.Rotate(p.s, r, qkv, w.headNorms, p.Epsilon) })
}

// multiply does a product that is not Rotated: in one kernel, or else piece by piece.
func (p *step) multiply(q fused.Product) {
	if q.Epsilon = p.Epsilon; p.err != nil {
		return
	} else if q.Takes(p.device, p.tuning) {
		p.err = q.Run(p.s, p.tuning)
		return
	}
	x := q.X
	if !q.Norm.Absent() {
		x = p.temporary(&p.normed, p.Hidden)
		p.do(func() error {
			return layer.RMSNorm(p.s, x, q.X, q.Norm, nd.Array{}, layer.NormConfig{Epsilon: p.Epsilon})
		})
	}
	switch {
	case q.Ending == fused.Gated:
		both, n := p.temporary(&p.gateUp, 2*p.Intermediate), p.Intermediate
		p.linear(both, x, q.Matrix, 0)
		p.do(func() error { return layer.Gate(p.s, q.Y, both.Slice(1, 0, n, 1), both.Slice(1, n, 2*n, 1), dnn.SiLU) })
	case q.Ending == fused.Stored:
		p.linear(q.Y, x, q.Matrix, 0)
	case q.Scales.Absent():
		p.linear(q.Y, x, q.Matrix, 1)
	default:
		term := p.temporary(&p.term, p.Hidden)
		p.linear(term, x, q.Matrix, 0)
		p.do(func() error { return each.Run(p.s, q.Y, each.X.Add(each.Y), q.Y, term) })
	}
}

// linear sets y to x·wᵀ + bias + beta·y. Beta is zero if w is quantised.
func (p *step) linear(y, x nd.Array, w *fused.Matrix, beta float64) {
	p.do(func() error {
		if w.Scales.Absent() {
			return layer.MatMul(p.s, y, x, w.Weights.Swap(0, 1), layer.MatMulConfig{Beta: beta, Bias: w.Bias})
		}
		return layer.QuantizedLinear(p.s, y, x, codesOf(w), w.Bias)
	})
}

// byHead returns some rows of the queries, or of their results, as [rows, heads, size].
func (p *step) byHead(a nd.Array, from, to int) nd.Array {
	return reshaped(a.Slice(0, from, to, 1), to-from, p.Heads, p.HeadSize)
}

func (p *step) attendSingles(pages fused.Pages, window int) {
	n := p.shape.Singles
	if n == 0 || p.err != nil {
		return
	}
	a := fused.Attention{
		Y: p.byHead(p.attended, 0, n), Queries: p.byHead(p.queries, 0, n), Pages: pages, Window: window,
		Table: reshaped(p.numbers(p.layout.table), n, p.shape.Pages), Lengths: p.numbers(p.layout.lengths),
	}
	if a.Takes(p.device, p.tuning) {
		p.err = a.Run(p.s, p.tuning)
		return
	}
	cache := layer.KVCache{Keys: pages.Keys, Values: pages.Values, Table: a.Table, Lengths: a.Lengths}
	p.err = layer.Decode(p.s, a.Y.Unsqueeze(2), a.Queries.Unsqueeze(2), cache, dnn.DecodeConfig{Window: window})
}

// attendChunks copies what the chunks see out of its pages, since long runs of queries are fastest on packed keys.
func (p *step) attendChunks(pages fused.Pages, window int) {
	if p.shape.Chunks == 0 {
		return
	} else if n := p.shape.ChunkKeys; p.keys.Absent() {
		p.keys, p.values = p.new(p.Type, n, p.KVHeads, p.HeadSize), p.new(p.Type, n, p.KVHeads, p.HeadSize)
	}
	config := layer.AttentionConfig{Causal: true, WindowBefore: window}
	if p.shape.Chunks > 1 {
		config.QueryOffsets, config.KeyOffsets = p.numbers(p.layout.queryOffsets), p.numbers(p.layout.keyOffsets)
	}
	batch := func(a nd.Array) nd.Array { return a.Swap(0, 1).Unsqueeze(0) }
	chunks := func(a nd.Array) nd.Array { return batch(p.byHead(a, p.shape.Singles, p.shape.rows())) }
	p.do(func() error { return fused.Gather(p.s, p.keys, p.values, pages, p.numbers(p.layout.keySlots)) })
	p.do(func() error {
		return layer.Attention(p.s, chunks(p.attended), chunks(p.queries), batch(p.keys), batch(p.values), config)
	})
}

// pick keeps only the rows that get logits. After the last layer's attention, nothing reads the others.
func (p *step) pick() {
	for _, a := range []*nd.Array{&p.x, &p.attended} {
		if all := *a; p.err == nil && p.shape.rows() > 1 {
			*a = p.new(p.Type, p.shape.Logits, all.Shape[1])
			p.do(func() error { return layer.Embedding(p.s, *a, all, p.numbers(p.layout.picks)) })
		}
	}
}
