package conv

import (
	"cmp"
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

const (
	stemChannels = 4 // what a pixel is padded to
	stemStep     = 4 // taps in one product
	stemPixels   = 256
	stripPixels  = 16
	maxStemTaps  = 160 // the products are unrolled
	maxStemReach = 64  // of a stride or a dilation
)

// stem is the method for 16-bit images of up to four channels, on mma.sync. A block keeps
// some filters in shared memory, and brings in the halo of one tile of pixels after another.
// A lane's part of a product is one pixel of the halo, so no patch is ever built.
type stem struct {
	strips, blocks int // of pixels for each warp, and for each processor; zeros for the usual

	operands               view.Type
	fusion                 fusion
	taps, stride, dilation [3]int
	channels, filters      int  // filters is a block's
	cols                   int  // of a tile
	runs                   bool // Y takes a lane's filters in one store
}

func (v stem) fits(s *driver.Stream, p Problem) bool {
	device := s.Context().Device()
	switch {
	case !device.Features.Has(ptx.FeatureMMA) || !sixteenBits(&p) || p.X.Len() == 0:
		return false
	case p.Groups > 1 || p.Channels() > stemChannels || p.Filters() > 1<<16 || p.Taps() == 0 || p.Taps() > maxStemTaps:
		return false
	case max(p.Stride[1], p.Stride[2], p.Dilation[1], p.Dilation[2]) > maxStemReach:
		return false
	}
	return v.settled(&p).shared() <= device.MaxShared
}

func (v stem) settled(p *Problem) stem {
	v.strips, v.blocks = cmp.Or(v.strips, 4), cmp.Or(v.blocks, 3)
	v.operands, v.fusion, v.channels = p.X.Data.Type, p.fusion(), p.Channels()
	v.taps, v.stride, v.dilation = [3]int(p.W.Shape[space:]), p.Stride, p.Dilation
	v.filters, v.cols = 64, stripPixels
	if p.Filters() <= 32 {
		v.filters = 32
	}
	if p.Y.Shape[space+1] == 1 {
		v.cols = stemPixels
	}
	v.runs = p.Filters()%8 == 0 && p.Y.Aligned(channel, 16)
	return v
}

func (v stem) rows() int    { return stemPixels / v.cols }
func (v stem) threads() int { return stemPixels / (v.strips * stripPixels) * warpLanes }
func (v stem) volume() int  { return v.taps[0] * v.taps[1] * v.taps[2] }
func (v stem) steps() int   { return kit.CeilDiv(v.volume(), stemStep) }

// halo returns the size of each plane of a tile's input.
func (v stem) halo() (rows, cols int) {
	return (v.rows()-1)*v.stride[1] + (v.taps[1]-1)*v.dilation[1] + 1, (v.cols-1)*v.stride[2] + (v.taps[2]-1)*v.dilation[2] + 1
}

func (v stem) shared() int {
	rows, cols := v.halo()
	return (v.taps[0]*rows*cols+v.steps()*stemStep*v.filters)*stemChannels*2 + 16
}

func (v stem) run(s *driver.Stream, p Problem) error {
	v = v.settled(&p)
	device, call := s.Context().Device(), kernel.NewCall()
	down, across := kit.CeilDiv(p.Y.Shape[space+1], v.rows()), kit.CeilDiv(p.Y.Shape[space+2], v.cols)
	tiles, parts := p.Y.Shape[outer]*p.Y.Shape[space]*down*across, kit.CeilDiv(p.Filters(), v.filters)
	workers := min(tiles, max(1, device.Processors*min(v.blocks, device.MaxShared/v.shared())/parts))
	p.passGeometry(call)
	call.AddDivisors(down, across)
	call.AddInts(tiles)
	p.Y.Data.Pass(call.Args)
	p.passFusion(call)
	p.X.Data.Pass(call.Args)
	p.W.Data.Pass(call.Args)
	return call.Run(s, kernel.Of(v), launch.Grid(workers, parts))
}

func (v stem) Name() string {
	each := func(n [3]int) string { return fmt.Sprintf("%dx%dx%d", n[0], n[1], n[2]) }
	return fmt.Sprintf("conv_stem_%v_%dx%dx%d_w%db%dv%d_t%s_s%s_d%s%v", v.operands, v.cols, v.channels, v.filters,
		v.strips, v.blocks, flag(v.runs), each(v.taps), each(v.stride), each(v.dilation), v.fusion)
}

func (v stem) Define(k *ptx.Builder) {
	k.SetBlock(v.threads())
	k.SetMinBlocks(v.blocks)
	if v.operands == view.Float16 {
		defineStem[dtype.Float16](k, v)
	} else {
		defineStem[dtype.BFloat16](k, v)
	}
}
