package fuse

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// putChannelsLast lays out convolutions' results and weights as tensor cores want them. The nodes
// between convolutions follow their inputs, so a network is not transposed until it is flattened.
func putChannelsLast(p *op.Program) {
	for n := range working(p) {
		if _, ok := n.Info.(nnops.Convolution); !ok {
			continue
		}
		w, order := n.In[1], nd.ChannelsLast(n.Out[0].Rank())
		if n.Out[0].Order = order; w.Const && !w.Layout().Array().PackedIn(order) {
			n.In[1] = p.Mapped(w.Type, same, w)
			n.In[1].Order = order
		}
	}
}
