package nnops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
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
