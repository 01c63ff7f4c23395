package nnops

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

const (
	convAttrs = windowAttrs + " group"
	convNote  = layerTypes + "; up to 3 spatial dimensions"
)

func init() {
	op.Register(
		op.Spec{Name: "Conv", MinIn: 2, MaxIn: 3, Attrs: convAttrs, Note: convNote, Check: checkWindow, Plan: conv},
		op.Spec{
			Name: "ConvTranspose", MinIn: 2, MaxIn: 3, Attrs: convAttrs + " output_padding output_shape",
			Note: convNote, Check: checkWindow, Plan: convTranspose,
		},
		op.Spec{
			Name: "CausalConvWithState", MinIn: 2, MaxIn: 4, Attrs: "activation", Note: layerTypes,
			Check: func(n *op.Node) { causalActivation(n) }, Plan: causalConv,
		},
		op.Spec{Name: "Col2Im", MinIn: 3, Attrs: "dilations pads strides", Note: convNote, Plan: columnsToImage},
	)
}

// Convolution is the Info of a Conv or ConvTranspose node, which makes activation(x⋆w + bias + residual).
// Its inputs are x, w, bias and residual. The last two may be nil; the bias is a vector, and may be
// float32, and the residual has the result's shape. Each of the lists is full.
type Convolution struct {
	dnn.ConvConfig
	Transposed    bool
	OutputPadding []int // of a transposed one
}

// Emit plans such a node. Its result is channels-last if x is.
func (c Convolution) Emit(p *op.Program, x, w, bias, residual *op.Value) *op.Value {
	name, shapeOf, run := "Conv", dnn.ConvShape, layer.Conv
	if c.Transposed {
		name, shapeOf, run = "ConvTranspose", dnn.ConvTransposeShape, layer.ConvTranspose
	}
	return p.Define(name, func(n *op.Node) {
		requireLayered(x)
		shape := op.Must(shapeOf(x.Shape, w.Shape, c.ConvConfig))
		for dim, more := range c.OutputPadding {
			shape[2+dim] += more
		}
		requireShape("the bias", bias, shape[1])
		requireShape("the residual", residual, shape...)
		n.Info = c
		n.Output(0, x.Type, shape...).Order = nd.RowMajor(x.Rank())
		if order := nd.ChannelsLast(x.Rank()); slices.Equal(x.Layout().Array().Order(), order) {
			n.Out[0].Order = order
		}
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			return run(s, out[0], in[0], in[1], in[2], in[3], c.ConvConfig)
		}
	}, x, w, bias, residual).Out[0]
}

func (w window) convolution(n *op.Node) Convolution {
	groups := n.Int("group", 1)
	op.Require(groups > 0, "group is %d, and should be positive", groups)
	return Convolution{ConvConfig: dnn.ConvConfig{Stride: w.stride, Padding: w.before, PaddingAfter: w.after, Dilation: w.dilation, Groups: groups}}
}

func conv(n *op.Node) {
	n.SameType()
	x, w := n.In[0], n.In[1]
	n.Set(0, slidingOver(n, x, w).convolution(n).Emit(n.Program, x, w, n.In[2], nil))
}

func convTranspose(n *op.Node) {
	n.SameType()
	x := n.In[0]
	w := windowOf(n, x, n.In[1])
	rank := len(w.taps)
	more, sizes := settings(n, "output_padding", rank, 0), n.Ints("output_shape")
	if len(sizes) == x.Rank() { // some exporters give the batch and the channels too
		sizes = sizes[2:]
	}
	op.Require(len(sizes) == 0 || len(sizes) == rank && slices.Min(sizes) > 0, "output_shape is %v, and should be %d sizes", sizes, rank)
	for dim, size := range x.Shape[2:] {
		if len(sizes) > 0 || w.same() {
			whole, wanted := (size-1)*w.stride[dim]+w.span(dim)+more[dim], size*w.stride[dim]
			if len(sizes) > 0 {
				wanted = sizes[dim]
			}
			w.share(dim, whole-wanted)
			more[dim] += max(wanted-whole, 0)
		}
		both := min(more[dim], w.after[dim])
		more[dim], w.after[dim] = more[dim]-both, w.after[dim]-both
		if more[dim] >= max(w.stride[dim], w.dilation[dim]) {
			op.Unsupported("an output that is %d longer than the filters reach is not supported", more[dim])
		}
	}
	c := w.convolution(n)
	c.Transposed, c.OutputPadding = true, more
	n.Set(0, c.Emit(n.Program, x, n.In[1], n.In[2], nil))
}

func causalActivation(n *op.Node) dnn.Activation {
	if n.Choice("activation", "none", "silu", "swish") == "none" {
		return dnn.None
	}
	return dnn.SiLU
}

func causalConv(n *op.Node) {
	p, x, w, past := n.Program, n.In[0], n.In[1], n.In[3]
	n.SameType()
	requireRank("the input", x, 3, 3)
	requireRank("the weight", w, 3, 3)
	carried := w.Shape[2] - 1
	requireShape("the weight", w, x.Shape[1], 1, max(carried, 0)+1)
	requireShape("past_state", past, op.With(x.Shape, 2, carried)...)
	c := Convolution{ConvConfig: dnn.ConvConfig{
		Stride: ones(1), Dilation: ones(1), Padding: []int{0}, PaddingAfter: []int{0}, Groups: x.Shape[1], Activation: causalActivation(n),
	}}
	all := joined(p, 2, cmp.Or(past, p.Expanded(op.Scalar(x.Type, 0), op.With(x.Shape, 2, carried)...)), x)
	setWanted(n, c.Emit(p, all, w, n.In[2], nil), part(p, all, 2, x.Shape[2], carried))
}

// columnsToImage is a transposed convolution, whose filters each put one channel at one tap.
func columnsToImage(n *op.Node) {
	p, x, image, taps := n.Program, n.In[0], n.In[1].Ints(), n.In[2].Ints()
	rank := len(image)
	requireRank("the input", x, 3, 3)
	op.Fail(cmp.Or(nd.CheckShape(image), nd.CheckShape(taps)))
	count := nd.Count(taps)
	op.Require(len(taps) == rank && count > 0 && x.Shape[1]%count == 0, "%v does not hold blocks of %v from images of %v", x, taps, image)
	if rank > 3 {
		op.Unsupported("%d spatial dimensions are not supported; the most is 3", rank)
	}
	pads := settings(n, "pads", 2*rank, 0)
	w := window{taps: taps, stride: settings(n, "strides", rank, 1), dilation: settings(n, "dilations", rank, 1), before: pads[:rank], after: pads[rank:]}
	c, places := w.convolution(n), make([]int, rank)
	c.Transposed = true
	for dim, size := range image {
		spare := size + w.before[dim] + w.after[dim] - w.span(dim)
		op.Require(spare >= 0, "blocks of %v do not fit images of %v", taps, image)
		places[dim], c.OutputPadding = spare/w.stride[dim]+1, append(c.OutputPadding, spare%w.stride[dim])
	}
	op.Require(nd.Count(places) == x.Shape[2], "%v should have a column for each of %v blocks", x, places)
	channels := x.Shape[1] / count
	filters := p.Reshaped(computed(p, x.Type, []int{count, count}, each.Index(0).Eq(each.Index(1)), nil), slices.Concat([]int{count, 1}, taps)...)
	y := c.Emit(p, p.Reshaped(x, slices.Concat([]int{x.Shape[0] * channels, count}, places)...), filters, nil, nil)
	n.Set(0, p.Reshaped(y, slices.Concat([]int{x.Shape[0], channels}, image)...))
}
