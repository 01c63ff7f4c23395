package nnops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

const windowAttrs = "auto_pad dilations kernel_shape pads strides"

// maxSetting keeps the sums and products of a window's settings from overflowing.
const maxSetting = 1 << 24

// window is how a filter slides. Each list has a number for every spatial dimension.
type window struct {
	taps, stride, dilation, before, after []int

	auto string // auto_pad
}

func checkWindow(n *op.Node) { autoPad(n) }

func autoPad(n *op.Node) string {
	return cmp.Or(n.Choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""), "NOTSET")
}

// settings returns an attribute of count numbers. None is below least, which is also their default.
func settings(n *op.Node, name string, count, least int) []int {
	all := n.Ints(name)
	if len(all) == 0 {
		return slices.Repeat([]int{least}, count)
	}
	op.Require(len(all) == count, "%s is %v, and should have %d numbers", name, all, count)
	op.Require(slices.Min(all) >= least && slices.Max(all) <= maxSetting, "%s is %v, and should be from %d to %d", name, all, least, maxSetting)
	return all
}

// windowOf reads the attributes for x. Without filters, the taps are one of them.
func windowOf(n *op.Node, x, filters *op.Value) window {
	requireRank("the input", x, 3, nd.MaxRank)
	rank := x.Rank() - 2
	if rank > 3 {
		op.Unsupported("%d spatial dimensions are not supported; the most is 3", rank)
	}
	pads := settings(n, "pads", 2*rank, 0)
	w := window{
		taps: settings(n, "kernel_shape", rank, 1), stride: settings(n, "strides", rank, 1), dilation: settings(n, "dilations", rank, 1),
		before: pads[:rank], after: pads[rank:], auto: autoPad(n),
	}
	if w.auto != "NOTSET" {
		clear(pads)
	}
	stated := len(n.Ints("kernel_shape")) > 0
	if filters == nil {
		op.Require(stated, "attribute kernel_shape is missing")
		return w
	}
	requireRank("the weight", filters, x.Rank(), x.Rank())
	op.Require(!stated || slices.Equal(w.taps, filters.Shape[2:]), "kernel_shape is %v, but the weight is %v", w.taps, filters)
	w.taps = filters.Shape[2:]
	return w
}

// same reports whether the padding follows from the shapes.
func (w window) same() bool { return strings.HasPrefix(w.auto, "SAME") }

// span returns how many elements a window covers along a dimension.
func (w window) span(dim int) int { return (w.taps[dim]-1)*w.dilation[dim] + 1 }

// share divides padding between the two ends of a dimension.
func (w window) share(dim, total int) {
	total = max(total, 0)
	w.before[dim], w.after[dim] = total-total/2, total/2
	if w.auto == "SAME_UPPER" {
		w.before[dim], w.after[dim] = w.after[dim], w.before[dim]
	}
}

// slidingOver is windowOf with auto_pad worked out, for all but transposed filters.
func slidingOver(n *op.Node, x, filters *op.Value) window {
	w := windowOf(n, x, filters)
	for dim, size := range x.Shape[2:] {
		if w.same() {
			w.share(dim, (kernel.Cover(size, w.stride[dim])-1)*w.stride[dim]+w.span(dim)-size)
		}
	}
	return w
}

// view emits the windows of x, which has been padded, as [batch, channels, places..., taps...].
func (w window) view(p *op.Program, x *op.Value, places []int) *op.Value {
	return p.Define("Windows", func(n *op.Node) {
		n.Info = w
		v := n.Output(0, x.Type, slices.Concat(x.Shape[:2], places, w.taps)...)
		n.View = func(from op.Layout) (op.Layout, bool) {
			strides := slices.Concat(from.Strides, from.Strides[2:])
			for dim := range places {
				strides[2+dim] *= w.stride[dim]
				strides[2+len(places)+dim] *= w.dilation[dim]
			}
			return op.Layout{Root: from.Root, Offset: from.Offset, Shape: v.Shape, Strides: strides}, true
		}
	}, x).Out[0]
}
