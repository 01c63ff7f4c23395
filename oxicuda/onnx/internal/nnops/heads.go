package nnops

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const (
		attrs  = "mask_filter_value num_heads scale unidirectional"
		packed = attrs + " do_rotary past_present_share_buffer"
		note   = "no rotation or shared cache; masks are lengths, or have 2 or 3 dimensions"
	)
	op.Register(
		op.Spec{
			Name: microsoft + "Attention", MinIn: 2, MaxIn: 6, Attrs: packed + " qkv_hidden_sizes rotary_embedding_dim", Note: note,
			Check: checkHeads, Plan: func(n *op.Node) {
				n.SameType(0, 1, 2, 4, 5)
				packedAttention(n, Product{}.Emit(n.Program, n.In[0], n.In[1], n.In[2], nil), n.In[3], n.In[4], n.In[5])
			},
		},
		op.Spec{
			Name: microsoft + "QAttention", MinIn: 5, MaxIn: 9, Attrs: packed, Note: note,
			Check: checkHeads, Plan: func(n *op.Node) {
				all := dequantizedProduct(n.Program, coded{n.In[0], n.In[3], n.In[6]}, coded{n.In[1], n.In[4], n.In[7]}, n.In[2])
				packedAttention(n, all, n.In[5], n.In[8], nil)
			},
		},
		op.Spec{
			Name: microsoft + "MultiHeadAttention", MinIn: 1, MaxIn: 8, Attrs: attrs, Note: "Q, K and V apart; " + note,
			Check: func(n *op.Node) {
				if checkHeads(n); !given(n, 1) || !given(n, 2) || n.Wants(3) {
					op.Unsupported("packed operands and the qk output are not supported")
				}
			},
			Plan: multiHeadAttention,
		},
	)
}

func checkHeads(n *op.Node) {
	n.Needs("num_heads")
	for _, name := range []string{"do_rotary", "past_present_share_buffer"} {
		if n.Bool(name, false) {
			op.Unsupported("%s is not supported", name)
		}
	}
}

// paddingMask returns what ONNX Runtime adds to the scores for a mask of integers.
func paddingMask(n *op.Node, mask, q *op.Value, keys int) *op.Value {
	if mask == nil {
		return nil
	}
	op.Require(mask.Type.IsInteger(), "the mask is %v, and should be integers", mask)
	batch, seen := q.Shape[0], each.X.GtC(0)
	lined, shape := []int{batch, 1, 1, keys}, []int{batch, 1, 1, keys}
	switch {
	case slices.Equal(mask.Shape, []int{batch}):
		lined[3], seen = 1, each.Index(3).Lt(each.X)
	case slices.Equal(mask.Shape, []int{batch, q.Shape[2], keys}):
		lined[2], shape[2] = q.Shape[2], q.Shape[2]
	case !slices.Equal(mask.Shape, []int{batch, keys}):
		op.Unsupported("the mask %v is not supported for %d items with %d keys", mask, batch, keys)
	}
	unseen := each.Const(max(n.Float("mask_filter_value", -10000), hidden(n.Program, q.Type))).Cast(q.Type)
	return computed(n.Program, q.Type, shape, each.Where(seen, each.Const(0), unseen), nil, n.Reshaped(mask, lined...))
}

// attendHeads emits the attention of operands that are split into heads, and returns the keys and values with their past.
func attendHeads(n *op.Node, q, k, v, pastK, pastV, mask, bias *op.Value) (y, allK, allV *op.Value) {
	p := n.Program
	c := Attention{Scale: cmp.Or(n.Float("scale", 0), 1/math.Sqrt(float64(q.Shape[3]))), Causal: n.Bool("unidirectional", false)}
	k, v = c.afterPast(p, k, v, pastK, pastV)
	return joinHeads(p, c.Emit(p, q, k, v, added(p, bias, paddingMask(n, mask, q, k.Shape[2])), nil)), k, v
}

// packedAttention plans that of projections in which Q, K and V lie side by side.
func packedAttention(n *op.Node, all, mask, past, bias *op.Value) {
	p := n.Program
	requireRank("the projections", all, 3, 3)
	third := all.Shape[2] / 3
	sizes := n.Ints("qkv_hidden_sizes", third, third, third)
	op.Require(len(sizes) == 3 && slices.Min(sizes) > 0 && sizes[0]+sizes[1]+sizes[2] == all.Shape[2], "%v does not divide into Q, K and V of %v", all, sizes)
	var qkv, pasts [3]*op.Value
	for i, start := 0, 0; i < 3; i, start = i+1, start+sizes[i] {
		qkv[i] = splitHeads(p, part(p, all, 2, start, sizes[i]), n.Int("num_heads", 0))
		if past != nil && i > 0 {
			requireRank("the past", past, 5, 5)
			requireShape("the past", past, op.With(past.Shape, 0, 2)...)
			pasts[i] = p.Reshaped(part(p, past, 0, i-1, 1), past.Shape[1:]...)
		}
	}
	y, k, v := attendHeads(n, qkv[0], qkv[1], qkv[2], pasts[1], pasts[2], mask, bias)
	if n.Set(0, y); n.Wants(1) {
		n.Set(1, p.Reshaped(joined(p, 0, k, v), slices.Concat([]int{2}, k.Shape)...))
	}
}

func multiHeadAttention(n *op.Node) {
	p, bias, start := n.Program, n.In[3], 0
	n.SameType(0, 1, 2, 3, 5, 6, 7)
	var qkv [3]*op.Value
	for i, x := range n.In[:3] {
		if qkv[i] = x; i > 0 && x.Rank() == 4 { // a cache of cross-attention, which has had its bias
			continue
		}
		if requireRank("an operand", x, 3, 3); bias != nil {
			requireRank("the bias", bias, 1, 1)
			x, start = added(p, x, part(p, bias, 0, start, x.Shape[2])), start+x.Shape[2]
		}
		qkv[i] = splitHeads(p, x, n.Int("num_heads", 0))
	}
	y, k, v := attendHeads(n, qkv[0], qkv[1], qkv[2], n.In[6], n.In[7], n.In[4], n.In[5])
	setWanted(n, y, k, v)
}
