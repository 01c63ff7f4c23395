package tensor

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// AttentionConfig is the settings of [Tensor.Attention]. With the zero value, every query sees every key.
type AttentionConfig struct {
	_ struct{}
	// Scale multiplies the scores. Zero means 1/√size.
	Scale float64
	// Causal hides the keys after a query's position.
	Causal bool
	// WindowBefore and WindowAfter, unless zero, are how many positions a query sees on
	// each side. Both count its own.
	WindowBefore, WindowAfter int
	// BottomRight puts the last query at the position of the last key, as decoding with a
	// cache needs. Otherwise the first query is at the first key.
	BottomRight bool
	// Mask broadcasts to [batch, heads, queries, keys]. Floats are added to the scaled
	// scores, and bools are true for the keys that a query sees.
	Mask *Tensor
	// Dropout is the probability of dropping each weight.
	Dropout float64
}

// widestHead is the largest size that the fused kernels take.
const widestHead = 256

var additive = each.Where(first, zero, each.Const(hidden))

// hidden is a score that hides its key. Not every device has infinities.
const hidden = -3e38

// Attention returns softmax(scale·t·kᵀ + mask)·v, where t holds the queries. All are
// [batch, heads, length, size], in any layout, and the result is laid out as t is. K and v
// may have fewer heads; each then serves a run of t's. A query that sees no key gives zeros.
//
// The scores are never stored, unless there is Dropout, the Mask requires a gradient, or a size is over 256.
func (t *Tensor) Attention(k, v *Tensor, config AttentionConfig) *Tensor {
	if config.Dropout != 0 || config.Mask.RequiresGrad() || t.Rank() == 4 && v.Rank() == 4 && max(t.Size(3), v.Size(3)) > widestHead {
		return compose("Attention", config.inParts, t, k, v, config.Mask)
	}
	settings := layer.AttentionConfig{
		Scale: config.Scale, Causal: config.Causal, TopLeft: !config.BottomRight,
		WindowBefore: config.WindowBefore, WindowAfter: config.WindowAfter,
	}
	with := func(mask, logSumExp value) layer.AttentionConfig {
		settings := settings
		settings.Mask, settings.LogSumExp = mask.Array, logSumExp.Array
		return settings
	}
	return run("Attention", func(c *call) value {
		c.heads()
		typ, mask := c.factorType(c.in[:3]...), c.in[3]
		q, k, v := c.factor(c.in[0], typ), c.factor(c.in[1], typ), c.factor(c.in[2], typ)
		if mask.Type == nd.Bool {
			mask = c.eval(typ, additive, mask)
		}
		mask = c.cast(mask, typ)
		var logSumExp value
		if c.tracks {
			logSumExp = c.new(nd.Float32, q.Shape[:3]...)
		}
		y := c.adopt(nd.NewIn(c.s, typ, resized(q.Shape, 3, v.Shape[3]), q.Order()))
		check(layer.Attention(c.s, y.Array, q.Array, k.Array, v.Array, with(mask, logSumExp)))
		c.record(func(b *step) {
			s := b.saved
			d := b.mirror(s[:3])
			check(layer.AttentionBackward(b.s, d[0].Array, d[1].Array, d[2].Array, b.dy.Array, s[3].Array, s[0].Array, s[1].Array, s[2].Array, with(s[4], s[5])))
			for i, grad := range d {
				b.give(i, grad)
			}
		}, q, k, v, y, mask, logSumExp)
		return y
	}, t, k, v, config.Mask)
}

// heads checks attention's operands.
func (c *call) heads() {
	q, k, v, mask := c.floats(0), c.floats(1), c.floats(2), c.in[3]
	if q.Rank() != 4 || k.Rank() != 4 || v.Rank() != 4 || !slices.Equal(k.Shape[:3], v.Shape[:3]) ||
		q.Shape[0] != k.Shape[0] || q.Shape[3] != k.Shape[3] || k.Shape[1] == 0 || q.Shape[1]%k.Shape[1] != 0 {
		refuse("the queries are %v, the keys %v and the values %v; each must be [batch, heads, length, size]", q.Array, k.Array, v.Array)
	}
	if mask.Type.IsInteger() {
		refuse("the Mask is %v, and must be floats or bools; convert it with To", mask.Array)
	}
	if !mask.Absent() {
		must(mask.Expand(resized(q.Shape, 3, k.Shape[2])...))
	}
}

// mirror returns a new array for each of some. If they share out one allocation, as the
// parts of a joint projection do, so do the new ones, and a Split has nothing to copy.
func (b *step) mirror(views []value) []value {
	store, bytes, shared := views[0].store, 0, true
	for i, v := range views {
		bytes += v.Len() * v.Type.Size()
		shared = shared && v.store == store && v.Len() > 0 && !v.Repeats() &&
			!slices.ContainsFunc(views[:i], func(earlier value) bool { return earlier.Overlaps(v.Array) })
	}
	var whole value
	if shared && bytes == store.data.Len() {
		whole = b.new(nd.Uint8, bytes)
	}
	mirrored := make([]value, len(views))
	for i, v := range views {
		if whole.Absent() {
			mirrored[i] = b.like(v.Type, v.Array)
			continue
		}
		start, _ := memory.Distance(store.data, v.Data)
		v.Data = whole.Data.Slice(start, start+v.Data.Len())
		mirrored[i] = whole.with(v.Array)
	}
	return mirrored
}

// inParts is attention by products and a softmax.
func (config AttentionConfig) inParts(c *call, in []*Tensor) *Tensor {
	c.heads()
	if config.WindowBefore < 0 || config.WindowAfter < 0 {
		refuse("a window is negative")
	}
	q, k, v, mask := in[0], in[1], in[2], in[3]
	groups := []int{k.Size(1), q.Size(1) / k.Size(1)}
	scale := cmp.Or(config.Scale, 1/math.Sqrt(float64(q.Size(3))))
	scores := q.MulC(scale).Unflatten(1, groups...).MatMul(k.T().Unsqueeze(2)).Flatten(1, 2)
	typ := scores.Type()
	scores = scores.To(Float32)
	switch {
	case mask.Type() == Bool:
		scores = scores.MaskedFill(mask.Not(), hidden)
	case mask != nil:
		scores = scores.Add(mask)
	}
	if config.Causal || config.WindowBefore > 0 || config.WindowAfter > 0 {
		scores = scores.MaskedFill(config.unseen(q.e, q.Size(2), k.Size(2)), hidden)
	}
	blind := scores.LtC(-1e30).All(-1, KeepDims)
	weights := scores.Softmax(-1).MaskedFill(blind, 0).Dropout(config.Dropout).To(typ)
	return weights.Unflatten(1, groups...).MatMul(v.Unsqueeze(2)).Flatten(1, 2)
}

// unseen returns whether each key is hidden from each query by its position.
func (config AttentionConfig) unseen(e *Engine, queries, keys int) *Tensor {
	far, shift := queries+keys, 0
	before, after := min(cmp.Or(config.WindowBefore, far), far), min(cmp.Or(config.WindowAfter, far), far)
	if config.Causal {
		after = 1
	}
	if config.BottomRight {
		shift = keys - queries
	}
	return create("Attention", e, func(c *call) value {
		y, ahead := c.new(nd.Bool, queries, keys), each.Index(1).Sub(each.Index(0))
		c.set(y, ahead.Le(scalar).Or(ahead.Ge(otherScalar)), []float64{float64(shift - before), float64(shift + after)})
		return y
	})
}
