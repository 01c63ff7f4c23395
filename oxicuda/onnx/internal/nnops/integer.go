package nnops

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const note = "int8 and uint8"
	op.Register(
		op.Spec{Name: "MatMulInteger", MinIn: 2, MaxIn: 4, Plan: func(n *op.Node) {
			n.Set(0, integerProduct(n.Program, n.In[0], n.In[1], n.In[2], n.In[3]))
		}},
		op.Spec{Name: "ConvInteger", MinIn: 2, MaxIn: 4, Attrs: convAttrs, Check: checkWindow, Plan: func(n *op.Node) {
			n.Set(0, integerConv(n, n.In[0], n.In[1], n.In[2], n.In[3]))
		}},
		op.Spec{Name: "QLinearMatMul", MinIn: 8, Note: note, Plan: linearProduct},
		op.Spec{Name: "QLinearConv", MinIn: 8, MaxIn: 9, Attrs: convAttrs, Check: checkWindow, Plan: linearConv},
	)
}

func requireBytes(x, zero *op.Value) {
	if x.Type != nd.Int8 && x.Type != nd.Uint8 {
		op.Unsupported("%v is not supported; it takes int8 and uint8", x)
	}
	op.Require(zero == nil || zero.Type == x.Type, "the zero point is %v, and should have the type of %v", zero, x)
}

// lined returns a scale or zero point of matrices x in a shape that broadcasts to them.
// It may not vary along the dimension that a product sums over, which counts from the end.
func lined(p *op.Program, v, x *op.Value, summed int) *op.Value {
	switch {
	case v == nil:
		return nil
	case v.Len() == 1:
		return p.Reshaped(v)
	case v.Rank() == 1 && summed == -1:
		v = p.Reshaped(v, v.Len(), 1)
	}
	requireRank("an operand with several scales or zero points", x, 2, nd.MaxRank)
	requireFits("a scale or zero point", v, op.With(x.Shape, x.Axis(summed), 1)...)
	return v
}

// signed returns x as int8, and the int32 zero point that then goes with it, or nil if that is known to be zero.
func signed(p *op.Program, x, zero *op.Value) (codes, point *op.Value) {
	if x.Type == nd.Int8 {
		if zero == nil || zero.Host != nil && !slices.ContainsFunc(zero.Host.Data, func(b byte) bool { return b != 0 }) {
			return x, nil
		}
		return x, p.Converted(zero, nd.Int32)
	}
	lowered := func(x each.Expr) each.Expr { return x.Cast(nd.Int32).SubC(128) }
	return mapped(p, nd.Int8, lowered, x), mapped(p, nd.Int32, lowered, cmp.Or(zero, op.Scalar(nd.Uint8, 0)))
}

// integerProduct emits (a - zeroA)·(b - zeroB) as a product of int8, which tensor cores take, and two corrections.
func integerProduct(p *op.Program, a, b, zeroA, zeroB *op.Value) *op.Value {
	requireBytes(a, zeroA)
	requireBytes(b, zeroB)
	shape := op.Must(layer.MatMulShape(a.Shape, b.Shape))
	if a.Rank() == 1 {
		a = p.Reshaped(a, 1, a.Len())
	}
	if b.Rank() == 1 {
		b = p.Reshaped(b, b.Len(), 1)
	}
	a, zeroA = signed(p, a, lined(p, zeroA, a, -1))
	b, zeroB = signed(p, b, lined(p, zeroB, b, -2))
	if b.Const { // tensor cores read both along the sum
		columns := transposed(p, b, true)
		b = transposed(p, computed(p, nd.Int8, columns.Shape, each.X, nil, columns), true)
	}
	y := Product{Type: nd.Int32}.Emit(p, a, b, nil, nil)
	correct := func(zero, sums *op.Value) {
		y = p.Mapped(nd.Int32, func(in []each.Expr) each.Expr { return in[0].Sub(in[1].Mul(in[2])) }, y, zero, sums)
	}
	sum := reduce.Formula{Op: reduce.Sum, Before: each.X.Cast(nd.Int32).Sub(each.Y)}
	if zeroA != nil {
		correct(zeroA, reduced(p, nd.Int32, sum, []int{-2}, b, op.Scalar(nd.Int32, 0)))
	}
	if zeroB != nil {
		correct(zeroB, reduced(p, nd.Int32, sum, []int{-1}, a, cmp.Or(zeroA, op.Scalar(nd.Int32, 0))))
	}
	return p.Reshaped(y, shape...)
}

// eachFilter returns a scale or zero point of filters w as a vector.
func eachFilter(p *op.Program, v, w *op.Value) *op.Value {
	op.Require(v.Len() == 1 || v.Len() == w.Shape[0], "a scale or zero point is %v, and should have one number, or one for each of %d filters", v, w.Shape[0])
	return p.Expanded(p.Reshaped(v, v.Len()), w.Shape[0])
}

// integerConv emits the product of x's windows and the filters. The result is channels-last, but for groups.
func integerConv(n *op.Node, x, w, zeroX, zeroW *op.Value) *op.Value {
	requireBytes(x, zeroX)
	requireBytes(w, zeroW)
	p, window := n.Program, slidingOver(n, x, w)
	c := window.convolution(n)
	shape := op.Must(dnn.ConvShape(x.Shape, w.Shape, c.ConvConfig))
	batch, places, rank, groups := shape[0], shape[2:], len(shape)-2, c.Groups
	channels, filters := w.Shape[1], w.Shape[0]/groups
	if zeroX = p.Single(zeroX); zeroW != nil {
		zeroW = eachFilter(p, zeroW, w)
	}
	windows := window.view(p, padded(p, x, zeroX, window.before, window.after), places)

	if channels == 1 && filters == 1 { // depthwise: a product would have one column
		lining := func(v *op.Value, last []int) *op.Value {
			return p.Reshaped(v, slices.Concat([]int{groups}, ones(rank), last)...)
		}
		none := op.Scalar(nd.Int32, 0)
		if zeroW != nil {
			zeroW = lining(zeroW, ones(rank))
		}
		weights := p.Mapped(nd.Int32, func(in []each.Expr) each.Expr { return in[0].Cast(nd.Int32).Sub(in[1]) }, lining(w, window.taps), cmp.Or(zeroW, none))
		sum := reduce.Formula{Op: reduce.Sum, Before: each.X.Cast(nd.Int32).Sub(each.Y).Mul(each.Z)}
		return p.Reshaped(reduced(p, nd.Int32, sum, axesFrom(2+rank, windows), windows, cmp.Or(zeroX, none), weights), shape...)
	}

	windows = p.Reshaped(windows, slices.Concat([]int{batch, groups, channels}, places, window.taps)...)
	depth := channels * nd.Count(window.taps)
	rows := p.Reshaped(p.Permuted(windows, slices.Concat([]int{1, 0}, axesFrom(3, windows), []int{2})...), groups, batch*nd.Count(places), depth)
	columns := transposed(p, p.Reshaped(p.Permuted(w, nd.ChannelsLast(w.Rank())...), groups, filters, depth), true)
	if zeroW != nil {
		zeroW = p.Reshaped(zeroW, groups, 1, filters)
	}
	y := p.Reshaped(integerProduct(p, rows, columns, zeroX, zeroW), groups, batch, nd.Count(places), filters)
	return p.Reshaped(p.Permuted(y, 1, 0, 3, 2), shape...)
}

// requantized emits the codes for sums of products, whose factors have those scales.
func requantized(p *op.Program, sums, scaleA, scaleB, scale, zero *op.Value) *op.Value {
	requireBytes(zero, nil)
	least, most := 0.0, 255.0
	if zero.Type == nd.Int8 {
		least, most = -128, 127
	}
	factor := p.Mapped(nd.Float32, func(in []each.Expr) each.Expr { return in[0].Mul(in[1]).Div(in[2]) }, scaleA, scaleB, scale)
	return p.Mapped(zero.Type, func(in []each.Expr) each.Expr {
		return in[0].Mul(in[1]).RoundToEven().Add(in[2]).MaxC(least).MinC(most)
	}, sums, factor, zero)
}

func linearProduct(n *op.Node) {
	p, a, b := n.Program, n.In[0], n.In[3]
	sums := integerProduct(p, a, b, n.In[2], n.In[5])
	scaleA, scaleB := factorScales(p, a, b, n.In[1], n.In[4])
	n.Set(0, requantized(p, sums, scaleA, scaleB, p.Single(n.In[6]), p.Single(n.In[7])))
}

// factorScales returns the scales of a and b in shapes that broadcast to their product.
func factorScales(p *op.Program, a, b, ofA, ofB *op.Value) (scaleA, scaleB *op.Value) {
	requireFloat(ofA)
	requireFloat(ofB)
	scaleA, scaleB = lined(p, ofA, a, -1), lined(p, ofB, b, -2)
	if b.Rank() == 1 && scaleA.Rank() > 0 || a.Rank() == 1 && scaleB.Rank() > 1 {
		op.Unsupported("several scales are not supported in a product with a vector")
	}
	return scaleA, scaleB
}

func linearConv(n *op.Node) {
	p, w, bias := n.Program, n.In[3], n.In[8]
	sums := integerConv(n, n.In[0], w, n.In[2], n.In[5])
	if requireIndices("the bias", bias, w.Shape[0]); bias != nil {
		sums = added(p, sums, perChannel(p, bias, sums))
	}
	n.Set(0, requantized(p, sums, p.Single(n.In[1]), perChannel(p, eachFilter(p, n.In[4], w), sums), p.Single(n.In[6]), p.Single(n.In[7])))
}
