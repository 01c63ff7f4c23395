package nnops

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	op.Register(op.Spec{
		Name: "Attention", MinIn: 3, MaxIn: 7, Attrs: "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
		Check: checkAttention, Plan: attention,
	})
}

// maxHead is the largest head whose scores need not be stored.
const maxHead = 256

// lifted keeps a finite mask above what package layer takes to hide a key. Exporters pad with the least
// float, and a query that has only padding then weighs all keys alike, where one that sees none gives zeros.
func lifted(x each.Expr) each.Expr { return each.Where(x.LtC(-math.MaxFloat32), x, x.MaxC(-0x1p96)) }

// Attention is the Info of an Attention node, which makes softmax(scale·q·kᵀ + mask)·v. Its inputs are q, k and v,
// which are [batch, heads, length, size], then a mask that is added, and the keys' lengths. The last two may be nil.
type Attention struct {
	Scale   float64
	Causal  bool    // query i sees the keys up to i + Past; with lengths, the last query is at the last key
	Past    int     // the keys that come before the first query
	Softcap float64 // if positive, scores are squashed to within it before the mask is added
}

// Emit plans such a node. The mask may be bools that say which keys are seen. The result lies as
// [batch, length, heads, size]. What no layer computes becomes products and a softmax.
func (c Attention) Emit(p *op.Program, q, k, v, mask, lengths *op.Value) *op.Value {
	shape := scoresShape(q, k, v, mask, lengths)
	if !Layered(q.Type) || c.Softcap > 0 || !(c.Scale > 0) || max(q.Shape[3], v.Shape[3]) > maxHead || k.Len() == 0 {
		y, _ := c.inSteps(p, q, k, v, mask, lengths)
		return y
	}
	if mask != nil && mask.Type != nd.Bool && q.Type != nd.Float16 {
		mask = mapped(p, q.Type, lifted, mask)
	}
	mask = additive(p, mask, q.Type)
	if c.Causal && lengths == nil && c.Past != 0 && c.Past != shape[3]-shape[2] { // neither corner is on the diagonal
		mask, c.Causal = c.hiding(p, q.Type, shape, mask, nil), false
	}
	config := layer.AttentionConfig{Scale: c.Scale, Causal: c.Causal, TopLeft: c.Causal && c.Past == 0 && lengths == nil}
	return p.Define("Attention", func(n *op.Node) {
		n.Info = c
		n.Output(0, q.Type, op.With(q.Shape, 3, v.Shape[3])...).Order = []int{0, 2, 1, 3}
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			config := config
			config.Mask, config.KeyLengths = in[3], in[4]
			return layer.Attention(s, out[0], in[0], in[1], in[2], config)
		}
	}, q, k, v, mask, p.Converted(lengths, nd.Int32)).Out[0]
}

// scoresShape checks the operands against each other, and returns [batch, heads, queries, keys].
func scoresShape(q, k, v, mask, lengths *op.Value) []int {
	for _, x := range []*op.Value{q, k, v} {
		requireFloat(x)
		requireRank("an operand", x, 4, 4)
	}
	batch, heads, keys := q.Shape[0], k.Shape[1], k.Shape[2]
	requireShape("K", k, batch, heads, keys, q.Shape[3])
	requireShape("V", v, batch, heads, keys, v.Shape[3])
	op.Require(heads > 0 && q.Shape[1]%heads == 0, "the heads of K, which is %v, should divide those of Q, which is %v", k, q)
	shape := op.With(q.Shape, 3, keys)
	requireFits("the mask", mask, shape...)
	requireIndices("the keys' lengths", lengths, batch)
	return shape
}

// hidden returns the score of a key that is not seen.
func hidden(p *op.Program, t nd.Type) float64 {
	switch {
	case p.Device.Features.Has(ptx.FeatureNonFinite):
		return math.Inf(-1)
	case t == nd.Float16:
		return -65504
	}
	return -0x1p127
}

// additive returns a mask as numbers of type t.
func additive(p *op.Program, mask *op.Value, t nd.Type) *op.Value {
	if mask == nil || mask.Type != nd.Bool {
		return p.Converted(mask, t)
	}
	return p.Mapped(t, func(in []each.Expr) each.Expr { return each.Where(in[0], each.Const(0), in[1]) }, mask, op.Scalar(t, hidden(p, t)))
}

// hiding returns an additive mask that also hides what comes after a query, if c is causal, and after the lengths.
func (c Attention) hiding(p *op.Program, t nd.Type, scores []int, mask, lengths *op.Value) *op.Value {
	if !c.Causal && lengths == nil {
		return mask
	}
	mask = cmp.Or(mask, op.Scalar(t, 0))
	e, shape, key, none := each.X, []int{1, 1, 1, scores[3]}, each.Index(3), each.Const(hidden(p, t))
	diagonal, offset := each.Index(2).Add(each.Scalar(0)), c.Past
	if lengths != nil {
		e, shape[0], lengths = each.Where(key.Lt(each.Y), e, none), scores[0], p.Reshaped(p.Converted(lengths, nd.Int32), scores[0], 1, 1, 1)
		diagonal, offset = diagonal.Add(each.Y), -scores[2]
	}
	if c.Causal {
		e, shape[2] = each.Where(key.Le(diagonal), e, none), scores[2]
	}
	return computed(p, t, op.Must(nd.Broadcast(shape, mask.Shape)), e, []float64{float64(offset)}, mask, lengths)
}

// inSteps also returns the scores: scaled, capped, masked, and after the softmax.
func (c Attention) inSteps(p *op.Program, q, k, v, mask, lengths *op.Value) (y *op.Value, scores [4]*op.Value) {
	shape, wide := scoresShape(q, k, v, mask, lengths), each.Computed(q.Type)
	stacked := func(x *op.Value) *op.Value { // the heads that share keys become one tall matrix
		return p.Reshaped(x, shape[0], k.Shape[1], shape[1]/k.Shape[1]*shape[2], x.Shape[3])
	}
	scores[0] = p.Reshaped(Product{Type: wide}.scaled(p, c.Scale, stacked(q), transposed(p, k, true), nil), shape...)
	if scores[1] = scores[0]; c.Softcap > 0 {
		scores[1] = mapped(p, wide, func(x each.Expr) each.Expr { return x.DivC(c.Softcap).Tanh().MulC(c.Softcap) }, scores[0])
	}
	scores[2] = added(p, scores[1], c.hiding(p, wide, shape, additive(p, mask, wide), lengths))
	scores[3] = p.Converted(p.Emit("Softmax", nil, scores[2]), q.Type)
	return p.Reshaped(Product{Type: q.Type}.Emit(p, stacked(scores[3]), v, nil, nil), op.With(q.Shape, 3, v.Shape[3])...), scores
}

// splitHeads returns [batch, length, heads·size] as [batch, heads, length, size].
func splitHeads(p *op.Program, x *op.Value, heads int) *op.Value {
	requireRank("an operand", x, 3, 3)
	op.Require(heads > 0 && x.Shape[2]%heads == 0, "%v does not divide into %d heads", x, heads)
	return p.Permuted(p.Reshaped(x, x.Shape[0], x.Shape[1], heads, x.Shape[2]/heads), 0, 2, 1, 3)
}

// joinHeads is the reverse of splitHeads.
func joinHeads(p *op.Program, x *op.Value) *op.Value {
	return p.Reshaped(p.Permuted(x, 0, 2, 1, 3), x.Shape[0], x.Shape[2], x.Shape[1]*x.Shape[3])
}

// afterPast returns the keys and values behind those of a cache, if there is one.
func (c *Attention) afterPast(p *op.Program, k, v, pastK, pastV *op.Value) (allK, allV *op.Value) {
	op.Require((pastK == nil) == (pastV == nil), "the past keys and values go together")
	if pastK == nil {
		return k, v
	}
	requireRank("the past keys", pastK, 4, 4)
	c.Past = pastK.Shape[2]
	return joined(p, 2, pastK, k), joined(p, 2, pastV, v)
}

func checkAttention(n *op.Node) {
	mode := n.Int("qk_matmul_output_mode", 0)
	op.Require(0 <= mode && mode <= 3, "qk_matmul_output_mode is %d, and should be from 0 to 3", mode)
	op.Require(!given(n, 4) || !given(n, 6), "nonpad_kv_seqlen does not go with past keys")
}

func attention(n *op.Node) {
	p, q, k, v, mask, lengths := n.Program, n.In[0], n.In[1], n.In[2], n.In[3], n.In[6]
	n.Precision("softmax_precision", n.SameType(0, 1, 4))
	n.SameType(2, 5)
	flat := q.Rank() == 3
	if flat {
		n.Needs("q_num_heads", "kv_num_heads")
		shared := n.Int("kv_num_heads", 0)
		q, k, v = splitHeads(p, q, n.Int("q_num_heads", 0)), splitHeads(p, k, shared), splitHeads(p, v, shared)
	}
	scoresShape(q, k, v, nil, lengths)
	c := Attention{Scale: n.Float("scale", 1/math.Sqrt(float64(q.Shape[3]))), Causal: n.Bool("is_causal", false), Softcap: n.Float("softcap", 0)}
	k, v = c.afterPast(p, k, v, n.In[4], n.In[5])
	if mask != nil && mask.Rank() > 0 && mask.Shape[mask.Rank()-1] < k.Shape[2] { // the keys beyond it are hidden
		mask = padded(p, additive(p, mask, q.Type), op.Scalar(q.Type, hidden(p, q.Type)), []int{0}, []int{k.Shape[2] - mask.Shape[mask.Rank()-1]})
	}
	var y, scores *op.Value
	if n.Wants(3) {
		var stages [4]*op.Value
		y, stages = c.inSteps(p, q, k, v, mask, lengths)
		scores = p.Converted(stages[n.Int("qk_matmul_output_mode", 0)], q.Type)
	} else {
		y = c.Emit(p, q, k, v, mask, lengths)
	}
	if flat {
		y = joinHeads(p, y)
	}
	setWanted(n, y, k, v, scores)
}
