package op

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// The most elements of a value that takes part in folding. Floats come in as scale factors, one for each dimension.
const (
	maxFolded      = 256
	maxFoldedFloat = 8
)

func small(v *Value) bool {
	return v.Len() <= maxFoldedFloat || v.Len() <= maxFolded && !v.Type.IsFloat()
}

// fold turns a node's outputs into constants on the host, if it is shape arithmetic.
func (n *Node) fold() {
	if n.Fold == nil && n.View == nil {
		return
	}
	in, out := make([]nd.Host, len(n.In)), make([]nd.Host, len(n.Out))
	for i, v := range n.In {
		if v == nil {
			continue
		}
		if v.Host == nil || !small(v) {
			return
		}
		in[i] = *v.Host
	}
	for i, v := range n.Out {
		if v == nil {
			continue
		}
		if v.Node != n || !small(v) {
			return
		}
		out[i] = nd.NewHost(v.Type, v.Shape...)
	}
	if n.View != nil {
		l := n.Out[0].Layout()
		for i, size := 0, in[0].Type.Size(); i < out[0].Len(); i++ {
			copy(out[0].Data[i*size:][:size], in[0].Data[(l.Offset+place(i, l.Shape, l.Strides))*size:])
		}
	} else {
		n.Fold(out, in)
	}
	for i, v := range n.Out {
		if v != nil {
			n.Out[i] = Constant(&out[i])
		}
	}
}

// place returns how far from the first element lies the one that is i-th in row-major order.
func place(i int, shape, strides []int) (at int) {
	for dim, size := range slices.Backward(shape) {
		at, i = at+i%size*strides[dim], i/size
	}
	return at
}

// Source returns which element of in is broadcast to element i of out. It is for Node.Fold.
func Source(out, in nd.Host, i int) (at int) {
	stride, added := 1, len(out.Shape)-len(in.Shape)
	for dim, size := range slices.Backward(in.Shape) {
		at += i % out.Shape[added+dim] % size * stride
		i, stride = i/out.Shape[added+dim], stride*size
	}
	return at
}
