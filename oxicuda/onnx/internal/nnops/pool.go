package nnops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const attrs = windowAttrs + " ceil_mode"
	op.Register(
		op.Spec{Name: "MaxPool", MinIn: 1, Attrs: attrs + " storage_order", Note: "int8, uint8, " + convNote, Check: checkWindow, Plan: maxPool},
		op.Spec{Name: "AveragePool", MinIn: 1, Attrs: attrs + " count_include_pad", Note: convNote, Check: checkWindow, Plan: averagePool},
		op.Spec{Name: "LpPool", Since: 2, MinIn: 1, Attrs: attrs + " p", Note: convNote, Check: checkWindow, Plan: lpPool},
		op.Spec{Name: "GlobalAveragePool", MinIn: 1, Plan: func(n *op.Node) { globalPool(n, reduce.Formula{Op: reduce.Mean}) }},
		op.Spec{Name: "GlobalMaxPool", MinIn: 1, Plan: func(n *op.Node) { globalPool(n, reduce.Formula{Op: reduce.Max}) }},
		op.Spec{Name: "GlobalLpPool", Since: 2, MinIn: 1, Attrs: "p", Plan: func(n *op.Node) { globalPool(n, lpNorm(n)) }},
		op.Spec{Name: "MaxUnpool", MinIn: 2, MaxIn: 3, Attrs: "kernel_shape pads strides", Note: "output_shape pads the result, as in ONNX's cases", Plan: maxUnpool},
		op.Spec{Name: "LRN", MinIn: 1, Attrs: "alpha beta bias size", Note: layerTypes, Plan: localResponse},
	)
}

func poolConfig(n *op.Node) dnn.PoolConfig {
	w := slidingOver(n, n.In[0], nil)
	return dnn.PoolConfig{
		Window: w.taps, Stride: w.stride, Padding: w.before, PaddingAfter: w.after, Dilation: w.dilation,
		Ceil: n.Bool("ceil_mode", false) && !w.same(),
	}
}

func averaged(p *op.Program, x *op.Value, c dnn.PoolConfig) *op.Value {
	return p.Define("AveragePool", func(n *op.Node) {
		requireLayered(x)
		n.Info, n.Follows = c, true
		n.Output(0, x.Type, op.Must(dnn.PoolShape(x.Shape, c))...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return layer.AvgPool(s, out[0], in[0], c) }
	}, x).Out[0]
}

func averagePool(n *op.Node) {
	c := poolConfig(n)
	c.ExcludePadding = !n.Bool("count_include_pad", false)
	n.Set(0, averaged(n.Program, n.In[0], c))
}

func maxPool(n *op.Node) {
	x, c, indexed := n.In[0], poolConfig(n), n.Wants(1)
	if x.Type == nd.Int8 || x.Type == nd.Uint8 {
		x = n.Converted(x, nd.Float16) // which holds them all
	}
	requireLayered(x)
	shape := op.Must(dnn.PoolShape(x.Shape, c))
	pooled := n.Define("MaxPool", func(n *op.Node) {
		n.Info, n.Follows = c, true
		n.Output(0, x.Type, shape...)
		if n.Set(1, nil); indexed {
			n.Output(1, nd.Int32, shape...)
		}
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return layer.MaxPool(s, out[0], out[1], in[0], c) }
	}, x).Out
	n.Set(0, n.Converted(pooled[0], n.In[0].Type))
	if indexed {
		n.Set(1, flatIndices(n.Program, pooled[1], x, n.Bool("storage_order", false)))
	}
}

// flatIndices turns row-major places within a channel of x into places within all of it.
func flatIndices(p *op.Program, places, x *op.Value, columnMajor bool) *op.Value {
	if x.Len() > math.MaxInt32 {
		op.Unsupported("indices into %v are not supported; it has too many elements", x)
	}
	within, scalars := each.X, []float64{float64(x.Shape[1]), float64(nd.Count(x.Shape[2:]))}
	if columnMajor {
		within = each.Const(0)
		for i, rest := 2, each.X; i < x.Rank(); i++ {
			size := each.Scalar(i)
			scalars = append(scalars, float64(x.Shape[x.Rank()+1-i]))
			within, rest = within.Mul(size).Add(rest.Rem(size)), rest.Div(size)
		}
	}
	flat := each.Index(0).Mul(each.Scalar(0)).Add(each.Index(1)).Mul(each.Scalar(1)).Add(within)
	return p.Converted(computed(p, nd.Int32, places.Shape, flat, scalars, places), nd.Int64)
}

// lpNorm returns the norm that attribute p names.
func lpNorm(n *op.Node) reduce.Formula {
	p := float64(n.Int("p", 2))
	op.Require(p > 0, "p is %v, and should be positive", p)
	return reduce.Formula{Op: reduce.Sum, Before: each.X.Abs().PowC(p), After: each.X.PowC(1 / p)}
}

func lpPool(n *op.Node) {
	p, x, c, norm := n.Program, n.In[0], poolConfig(n), lpNorm(n)
	requireLayered(x)
	c.Divisor = 1
	sums := averaged(p, computed(p, nd.Float32, x.Shape, norm.Before, nil, x), c)
	n.Set(0, computed(p, x.Type, sums.Shape, norm.After, nil, sums))
}

func globalPool(n *op.Node, f reduce.Formula) {
	x := n.In[0]
	requireFloat(x)
	requireRank("the input", x, 2, nd.MaxRank)
	n.Set(0, reduced(n.Program, x.Type, f, axesFrom(2, x), x))
}

func maxUnpool(n *op.Node) {
	p, x, indices := n.Program, n.In[0], n.In[1]
	requireIndices("the indices", indices, x.Shape...)
	w, shape := windowOf(n, x, nil), slices.Clone(x.Shape)
	for dim, size := range x.Shape[2:] {
		shape[2+dim] = (size-1)*w.stride[dim] + w.taps[dim] - w.before[dim] - w.after[dim]
	}
	op.Fail(nd.CheckShape(shape))
	zeros := p.Expanded(op.Scalar(x.Type, 0), nd.Count(shape))
	y := p.Reshaped(p.Emit("ScatterElements", nil, zeros, p.Reshaped(indices, x.Len()), p.Reshaped(x, x.Len())), shape...)
	if n.In[2] != nil { // the indices still count in the shape that the window gives
		requireIndices("output_shape", n.In[2], x.Rank())
		more := n.In[2].Ints()
		for dim, size := range shape {
			op.Require(more[dim] >= size, "output_shape is %v, and should be at least %v", n.In[2].Ints(), shape)
			more[dim] -= size
		}
		y = padded(p, y, nil, make([]int, x.Rank()), more)
	}
	n.Set(0, y)
}

func localResponse(n *op.Node) {
	p, x, size := n.Program, n.In[0], n.Int("size", 0)
	requireLayered(x)
	requireRank("the input", x, 2, nd.MaxRank)
	op.Require(size > 0 && size <= maxSetting, "size is %d, and should be from 1 to %d", size, maxSetting)
	squares := p.Reshaped(mapped(p, nd.Float32, each.Expr.Square, x), x.Shape[0], 1, x.Shape[1], nd.Count(x.Shape[2:]))
	means := averaged(p, squares, dnn.PoolConfig{Window: []int{size, 1}, Stride: []int{1}, Padding: []int{(size - 1) / 2, 0}, PaddingAfter: []int{size / 2, 0}})
	alpha, beta, bias := n.Float("alpha", 1e-4), n.Float("beta", 0.75), n.Float("bias", 1)
	n.Set(0, p.Mapped(x.Type, func(in []each.Expr) each.Expr {
		return in[0].Div(in[1].MulC(alpha).AddC(bias).PowC(beta))
	}, x, p.Reshaped(means, x.Shape...)))
}
