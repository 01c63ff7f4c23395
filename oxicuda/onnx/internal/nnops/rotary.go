package nnops

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(op.Spec{Name: "RotaryEmbedding", MinIn: 3, MaxIn: 4, Attrs: "interleaved num_heads rotary_embedding_dim", Plan: rotary})
}

// turn is a pair of elements, turned by the angle whose cosine and sine follow them.
var turn = []each.Expr{each.X.Mul(each.Z).Sub(each.Y.Mul(each.In(3))), each.X.Mul(each.In(3)).Add(each.Y.Mul(each.Z))}

func rotary(n *op.Node) {
	p, x, positions := n.Program, n.In[0], n.In[3]
	n.SameType(0, 1, 2)
	requireFloat(x)
	flat := x.Rank() == 3
	if flat {
		x = splitHeads(p, x, n.Int("num_heads", 0))
	}
	requireRank("the input", x, 4, 4)
	size := x.Shape[3]
	width, interleaved := cmp.Or(n.Int("rotary_embedding_dim", 0), size), n.Bool("interleaved", false)
	op.Require(0 <= width && width <= size && width%2 == 0, "it turns %d elements of %d, which should be an even number of them", width, size)
	angles := func(cache *op.Value) *op.Value {
		if positions != nil {
			requireRank("a cache that has positions", cache, 2, 2)
			cache = gathered(p, cache, positions, 0)
		}
		requireRank("the angles for each token", cache, 3, 3)
		requireFits("the angles for each token", cache, x.Shape[0], x.Shape[2], width/2)
		return p.Reshaped(cache, cache.Shape[0], 1, cache.Shape[1], width/2)
	}
	pairs := func(a nd.Array) []nd.Array {
		if interleaved && width > 0 {
			return []nd.Array{a.Slice(3, 0, width, 2), a.Slice(3, 1, width, 2)}
		}
		return []nd.Array{a.Slice(3, 0, width/2, 1), a.Slice(3, width/2, width, 1)}
	}
	y := p.Define(n.Op, func(n *op.Node) {
		n.Follows = true
		n.Output(0, x.Type, x.Shape...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			if err := each.RunAll(s, pairs(out[0]), turn, nil, append(pairs(in[0]), in[1:]...)...); err != nil || width == size {
				return err
			}
			return each.Copy(s, out[0].Slice(3, width, size, 1), in[0].Slice(3, width, size, 1))
		}
	}, x, angles(n.In[1]), angles(n.In[2])).Out[0]
	if flat {
		y = joinHeads(p, y)
	}
	n.Set(0, y)
}
