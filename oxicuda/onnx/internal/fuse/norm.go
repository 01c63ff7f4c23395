package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// findNorm makes one node of the pieces of a layer norm or an RMS norm, without its weight and bias.
func findNorm(n *op.Node) *op.Value {
	y := n.Out[0]
	if !nnops.Layered(y.Type) {
		return nil
	}
	if n.Op == "Div" {
		return normed(n.In[0], operand(n.In[1], "Sqrt"), y)
	}
	for x, inverse := range either(y, "Mul") {
		root := operand(inverse, "Reciprocal")
		if div := made(inverse, "Div"); div != nil && equals(div.In[0], 1) {
			root = div.In[1]
		}
		if v := normed(x, operand(root, "Sqrt"), y); v != nil {
			return v
		}
	}
	return nil
}

// normed emits y, which is d/√square, as a norm if square is the mean of d² and a little more.
func normed(d, square, y *op.Value) *op.Value {
	for variance, more := range either(square, "Add") {
		squares, dims := meanOfRows(variance)
		epsilon, ok := number(more)
		if !ok || epsilon < 0 || squares == nil || !alike(d, y) || !alike(squares, y) {
			continue
		}
		c, x := nnops.Norm{Epsilon: epsilon, Dims: dims}, centred(d, dims)
		if c.RMS = x == nil; c.RMS {
			x = d
		}
		if power(squares, 1, d, 2) {
			return c.Emit(y.Node.Program, x, nil, nil, nil)[0]
		}
	}
	return nil
}

// meanOfRows returns x if v is its mean over some last dimensions, which v keeps, and their number.
func meanOfRows(v *op.Value) (x *op.Value, dims int) {
	if x = operand(v, "ReduceMean"); x == nil || x.Rank() != v.Rank() || x.Type != v.Type {
		return nil, 0
	}
	for dim, size := range x.Shape {
		switch {
		case dims > 0 && v.Shape[dim] != 1:
			return nil, 0
		case dims > 0 || v.Shape[dim] != size:
			dims++
		}
	}
	if dims == 0 {
		return nil, 0
	}
	return x, dims
}

// centred returns x if v is x less its mean over that many last dimensions.
func centred(v *op.Value, dims int) *op.Value {
	if n := made(v, "Sub"); n != nil {
		if x, covered := meanOfRows(n.In[1]); x == n.In[0] && covered == dims {
			return x
		}
	}
	return nil
}

// growNorms gives each norm the weight and bias after it, and the sum before it.
func growNorms(p *op.Program) {
	for n := range working(p) {
		c, ok := n.Info.(nnops.Norm)
		if !ok {
			continue
		}
		x, weight, bias, residual, y := n.In[0], n.In[1], n.In[2], n.In[3], n.Out[0]
		covered := x.Shape[x.Rank()-c.Dims:]
		// A norm computes in float32 anyway, so it needs no casts to that and back.
		if narrow, back := uncast(x), y.OnlyUser(); x.Type == nd.Float32 && narrow != x && residual == nil &&
			back != nil && back.Op == "Cast" && alike(back.Out[0], narrow) {
			x, y = narrow, back.Out[0]
		}
		if v, result := other(y, "Mul"); weight == nil && bias == nil && v != nil && slices.Equal(v.Shape, covered) {
			weight, y = v, result
		}
		if v, result := other(y, "Add"); bias == nil && !c.RMS && v != nil && slices.Equal(v.Shape, covered) {
			bias, y = v, result
		}
		// A norm reads whole rows, so it adds for less than the product before it would.
		if sum := made(x, "Add"); sum != nil && residual == nil && private(x) && alike(sum.In[0], x) && alike(sum.In[1], x) {
			x, residual = sum.In[0], sum.In[1]
		}
		if y != n.Out[0] || x != n.In[0] {
			p.Replace(y, c.Emit(p, x, weight, bias, residual)[0])
		}
	}
}
