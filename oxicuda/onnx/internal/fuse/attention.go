package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

const (
	maxHeadSize = 256
	drowning    = -1e29 // a mask that no score shows through
)

// attention is softmax(scale·q·kᵀ + mask)·v.
type attention struct {
	q, kT, v *op.Value
	scale    float64
	mask     mask
}

// mask is what is done to the scores: those where hide is true become fill, and bias is added. Any may be nil.
type mask struct {
	bias, hide *op.Value
	fill       float64
	inverted   bool // hide is false for those scores
}

func fuseAttention(n *op.Node) *op.Value {
	a, ok := findAttention(n)
	if !ok {
		return nil
	}
	in := []*op.Value{a.q, n.Permuted(a.kT, swapLast(a.q.Rank())...), a.v, a.mask.additive(n.Program, a.q.Type)}
	for i, v := range in {
		if v != nil {
			in[i] = n.Reshaped(v, append(slices.Repeat([]int{1}, 4-v.Rank()), v.Shape...)...)
		}
	}
	return n.Reshaped(nnops.Attention{Scale: a.scale}.Emit(n.Program, in[0], in[1], in[2], in[3], nil), n.Out[0].Shape...)
}

// findAttention works back from the second product, through values that nothing else uses.
func findAttention(n *op.Node) (a attention, ok bool) {
	if !bare(n) || !nnops.Layered(n.Out[0].Type) {
		return a, false
	}
	weights := unguarded(uncast(n.In[0]))
	softmax := made(weights, "Softmax")
	if softmax == nil || softmax.Info != weights.Rank()-1 || !private(n.In[0]) || weights.Type != n.Out[0].Type && weights.Type != nd.Float32 {
		return a, false
	}
	a.v, a.scale = n.In[1], 1
	scores := a.unscale(a.mask.peel(uncast(softmax.In[0])))
	product := made(scores, "MatMul")
	if !bare(product) || !private(softmax.In[0]) || !private(scores) || !alike(scores, n.In[0]) {
		return a, false
	}
	a.q, a.kT = a.unscale(product.In[0]), a.unscale(product.In[1])
	return a, a.fits()
}

// bare reports whether n is a product and nothing more.
func bare(n *op.Node) bool {
	return n != nil && n.Info == nnops.Product{} && n.In[2] == nil && n.In[3] == nil
}

// unguarded looks behind the step that makes zeros for a query that sees no key, as the kernel does.
// It returns nil if anything else uses the weights.
func unguarded(v *op.Value) *op.Value {
	if n := made(v, "Where"); n != nil && operand(n.In[0], "IsNaN") == n.In[2] && equals(n.In[1], 0) && len(n.In[2].Users) == 2 && !n.In[2].Result {
		return n.In[2]
	}
	if private(v) {
		return v
	}
	return nil
}

// unscale moves the numbers that multiply v into the scale.
func (a *attention) unscale(v *op.Value) *op.Value {
	for x, c := unscaled(v); x != v; x, c = unscaled(v) {
		v, a.scale = x, a.scale*c
	}
	return v
}

// peel returns the scores as they were before their mask.
func (m *mask) peel(v *op.Value) *op.Value {
	for x, bias := range either(v, "Add") {
		if m.bias == nil && alike(x, v) && fromProduct(x) {
			m.bias, v = bias, x
		}
	}
	if n := made(v, "Where"); n != nil {
		for i, x := range n.In[1:] {
			if c, ok := number(n.In[2-i]); ok && alike(x, v) && (c <= drowning || v.Type == nd.Float16 && c <= -65504) {
				m.hide, m.fill, m.inverted = n.In[0], c, i == 0
				return x
			}
		}
	}
	return v
}

// fromProduct tells the scores from what is added to them.
func fromProduct(v *op.Value) bool {
	return made(new(attention).unscale(new(mask{bias: v}).peel(v)), "MatMul") != nil && private(v)
}

func (a *attention) fits() bool {
	rank := a.q.Rank()
	if rank != 3 && rank != 4 || a.kT.Rank() != rank || a.v.Rank() != rank {
		return false
	}
	outer := a.q.Shape[:rank-2]
	return slices.Equal(a.kT.Shape[:rank-2], outer) && slices.Equal(a.v.Shape[:rank-2], outer) && a.kT.Len() > 0 &&
		max(a.q.Shape[rank-1], a.v.Shape[rank-1]) <= maxHeadSize && 0x1p-32 < a.scale && a.scale < 0x1p32
}

// additive returns what to add to the scores, or nil.
func (m mask) additive(p *op.Program, t nd.Type) *op.Value {
	if m.hide == nil {
		return m.bias
	}
	yes, no := op.Scalar(t, m.fill), op.Scalar(t, 0)
	if m.inverted {
		yes, no = no, yes
	}
	filled := p.Emit("Where", nil, m.hide, yes, no)
	if m.bias == nil {
		return filled
	}
	return p.Emit("Add", nil, filled, m.bias)
}
