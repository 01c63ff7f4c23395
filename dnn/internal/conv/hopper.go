package conv

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	hopperNeeds     = ptx.FeatureWGMMA | ptx.FeatureTMA | ptx.FeatureMBarriers | ptx.FeatureStoreMatrix
	hopperConsumers = 2 // warpgroups

	maxPhases    = 4    // each is a tensor map
	maxPlaneTaps = 1024 // each has an entry in a table
	// With fewer channels or filters than this, most of each product would be padding.
	hopperLeast = 24
	// Sums of this many terms repay copies of X and Y in another layout.
	repaysCopies = 512
)

// hopper is the sm_90a method for 16-bit types, on wgmma and TMA.
//
// A tile is a box of Y's pixels by 64 or 128 filters. The pixels are the wide side of each
// product, which may be any multiple of eight, so boxes fit images with little waste. TMA
// loads a box of X with its halo, and gives zeros for the padding. Each tap then multiplies
// the same window from another line on, so X crosses the L2 cache once, not once for each tap.
type hopper struct{ wish }

func sixteenBits(p *Problem) bool {
	return p.X.Data.Type == view.Float16 || p.X.Data.Type == view.BFloat16
}

func (h hopper) fits(s *driver.Stream, p Problem) bool {
	switch {
	case !s.Context().Device().Features.Has(hopperNeeds) || !sixteenBits(&p) || p.Taps() == 0 || p.X.Len() == 0:
		return false
	case min(p.Channels(), p.Filters()) < hopperLeast || (p.Channels()|p.Filters())%piece != 0:
		return false
	case p.Groups > 1 && p.Channels()%lineLength != 0: // a line would hold the next group's channels
		return false
	case p.Depth() < repaysCopies && (!mappable(&p.X) || !mappable(&p.Y)):
		return false
	}
	d := h.demand(s, &p)
	y, x := d.axes[0], d.axes[1]
	return y.stride*x.stride <= maxPhases && y.stride <= d.inputs[0] && x.stride <= d.inputs[1] &&
		y.taps*x.taps <= maxPlaneTaps && d.plan() != plan{}
}

// mappable reports whether TMA can move a tensor's channels.
func mappable(t *view.Tensor) bool {
	for dim, size := range t.Dims() {
		if size > 1 && (t.Strides[dim] == 0 || t.Strides[dim] >= 1<<36) {
			return false
		}
	}
	return t.Aligned(channel, pieceBytes)
}

func (h hopper) demand(s *driver.Stream, p *Problem) demand {
	device := s.Context().Device()
	d := demand{
		wish: h.wish, images: p.Y.Shape[outer], planes: p.Y.Shape[space], groups: p.Groups, filters: p.Filters(),
		rounds:     p.W.Shape[space] * kit.CeilDiv(p.Channels(), lineLength),
		processors: device.Processors, shared: device.MaxShared,
	}
	for i := range d.axes {
		dim := space + 1 + i
		d.axes[i] = axis{size: p.Y.Shape[dim], taps: p.W.Shape[dim], stride: p.Stride[1+i], dilation: p.Dilation[1+i]}
		d.inputs[i], d.pads[i] = p.X.Shape[dim], p.Pad[1+i]
		if d.axes[i].size == 1 {
			d.axes[i].stride = 1
		}
	}
	return d
}

func (h hopper) run(s *driver.Stream, p Problem) error {
	var stage layout.Stage
	defer stage.Close()
	for _, t := range [...]*view.Tensor{&p.X, &p.W, &p.Residual} {
		if !t.Absent() && !mappable(t) {
			*t = stage.In(s, *t, view.ChannelsLast(t.Data, t.Dims()...))
		}
	}
	if !mappable(&p.Y) {
		p.Y = stage.Out(s, p.Y, view.ChannelsLast(p.Y.Data, p.Y.Dims()...))
	}
	if err := stage.Err(); err != nil {
		return err
	}
	return stage.Finish(s, h.enqueue(s, &p))
}

// enqueue passes what [newHopperBlock] declares.
func (h hopper) enqueue(s *driver.Stream, p *Problem) error {
	d, call := h.demand(s, p), kernel.NewCall()
	v := hopperKernel{plan: d.plan(), operands: p.X.Data.Type, fusion: p.fusion()}
	v.fusion.inPlace = false // the residual has a tensor map of its own
	for row := range v.y.stride {
		for col := range v.x.stride {
			passMap(call, every(every(p.X, space+1, row, v.y.stride), space+2, col, v.x.stride))
		}
	}
	passMap(call, p.W)
	passMap(call, p.Y)
	if !p.Residual.Absent() {
		passMap(call, p.Residual)
	}
	biased := Problem{Bias: p.Bias}
	biased.passFusion(call)
	counts, tiles := d.counts(v.plan), d.tiles(v.plan)
	call.AddDivisors(counts[1:]...)
	call.AddInts(tiles, p.Channels(), p.Filters(), p.W.Shape[space], p.Stride[0], p.Pad[0], p.Dilation[0])
	for i, a := range d.axes {
		phase := (-d.pads[i]%a.stride + a.stride) % a.stride
		call.AddInts((-d.pads[i]-phase)/a.stride, phase)
	}
	return call.Run(s, kernel.Of(v), launch.Grid(min(tiles, d.processors)))
}

// passMap passes a tensor for TMA, with its channels last.
func passMap(call kernel.Call, t view.Tensor) {
	t = t.Permute(outer, space, space+1, space+2, channel)
	for dim, size := range t.Shape[:rank-1] {
		if size == 1 {
			t.Strides[dim] = pieceBytes
		}
	}
	t.Data.PassTensor(call.Args, t.Shape[:rank], t.Strides[:rank])
}
