package conv

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// window is how the depthwise kernels read. A thread has a strip of pixels in a row of Y,
// for a few channels. It reads the stretch of a row of X that they need once, for several taps.
type window struct {
	operands view.Type
	vector   int // channels in one access; or else
	run      int // pixels in one
	strip    int
	taps     int // that share a stretch
	stride   int // zero if the stretch has only the pixels of one tap, at any distance
	lead     int // pixels between the start of a run and that of the stretch
}

const (
	maxTaps   = 8 // which every run divides
	lineBytes = 128
)

func (w window) String() string {
	return fmt.Sprintf("%v_v%d_r%d_%dx%d_s%d_l%d", w.operands, w.vector, w.run, w.strip, w.taps, w.stride, w.lead)
}

// narrow reports whether a group has at most so many channels, and too few filters for a matrix.
func (p *Problem) narrow(channels int) bool {
	return p.Channels() <= channels && p.Channels()*p.Filters() <= 16 && p.Filters() <= 8 && p.X.Len() > 0 && p.Y.Len() > 0
}

// shaped returns w for a problem, whose last two dimensions it may exchange. Its vector
// and strip, if it has them, are the most that it will use.
func (w window) shaped(p *Problem) window {
	const last = rank - 1
	size := p.X.Data.Type.Size()
	widest := func(dim, most int) int {
		for most > 1 && ((p.X.Shape[dim]|p.Y.Shape[dim])%most != 0 || !p.X.Aligned(dim, most*size) || !p.Y.Aligned(dim, most*size)) {
			most /= 2
		}
		return most
	}
	slides := func() bool { return p.Stride[2] <= 2 && (p.Dilation[2] == 1 || p.W.Shape[last] == 1) }
	w.operands, w.vector, w.run = p.X.Data.Type, widest(channel, min(w.vector, pieceBytes/size)), 1
	if p.Filters() > 1 || p.Channels() > 1 {
		w.vector = 1
	}
	if !channelsInner(&p.Y) {
		if slides() {
			w.run = widest(last, pieceBytes/size)
		}
		if w.run == 1 && p.Y.Shape[last-1] > 1 {
			p.exchange() // so that neighbouring threads read neighbours, and strips run down
		}
	}
	w.strip, w.taps, w.lead = max(w.strip, w.run), 1, -p.Pad[2]&(w.run-1)
	if slides() && (p.W.Shape[last] > 1 || w.run > 1) {
		w.taps, w.stride = max(1, min(p.W.Shape[last], maxTaps)), p.Stride[2]
	}
	return w
}

// exchange swaps the last two dimensions.
func (p *Problem) exchange() {
	for _, t := range [...]*view.Tensor{&p.X, &p.W, &p.Y} {
		*t = t.Permute(outer, channel, space, space+2, space+1)
	}
	if !p.Residual.Absent() {
		p.Residual.Shape, p.Residual.Strides = p.Y.Shape, p.Y.Strides
	}
	for _, each := range [...]*[3]int{&p.Stride, &p.Pad, &p.Dilation} {
		each[1], each[2] = each[2], each[1]
	}
}

// strips returns how many cover one channel of an image: in depth, then in the slower
// and the faster of the other two dimensions. Threads that read single pixels lie
// one below another, which keeps the rows that they share in the first cache.
func (w window) strips(p *Problem) [3]int {
	rows, across := p.Y.Shape[space+1], kit.CeilDiv(p.Y.Shape[space+2], w.strip)
	if w.run > 1 {
		return [3]int{p.Y.Shape[space], rows, across}
	}
	return [3]int{p.Y.Shape[space], across, rows}
}

// lanes returns how many threads read one cache line of a pixel's channels.
func (w window) lanes(p *Problem) int {
	if !channelsInner(&p.Y) {
		return 1
	}
	return min(32, lineBytes/(w.vector*w.operands.Size()))
}

// count returns the strips in one channel of the whole batch.
func (w window) count(p *Problem) int {
	n := w.strips(p)
	return p.Y.Shape[outer] * n[0] * n[1] * n[2]
}

// countable reports whether a divisor can take apart the number of each strip of each channel.
func (w window) countable(p Problem) bool {
	w = w.shaped(&p)
	return w.count(&p)*(p.Y.Shape[channel]/w.vector) <= math.MaxInt32
}

// windows is the device's side of a window.
type windows struct {
	*geometry
	window
	k          *ptx.Builder
	counts     []kernel.Divisor // of strips
	multiplier kernel.Divisor
	src        source
}

func (w window) declare(k *ptx.Builder) *windows {
	return &windows{newGeometry(k), w, k, kernel.NewDivisors(k, 3), kernel.NewDivisor(k), newSource(k, w.operands, w.vector*w.run)}
}

func (w window) pass(call kernel.Call, p *Problem) {
	strips := w.strips(p)
	p.passGeometry(call)
	call.AddDivisors(strips[0], strips[1], strips[2], p.Filters())
	p.X.Data.Pass(call.Args)
}

// strip is one of them, on the device.
type strip struct {
	*windows
	pixel    []ptx.Int // its first
	from, to ptx.Int   // the offsets of its image and group in X, and of its row in Y
}

// at returns a strip of an image and of one of Y's channels, by its index in [window.strips].
func (w *windows) at(image, filter ptx.Int, index []ptx.Int) strip {
	row, across := index[2], index[1]
	if w.run > 1 {
		row, across = across, row
	}
	group, _ := w.multiplier.Split(filter)
	return strip{
		w, []ptx.Int{index[0], row, across.MulC(w.strip)},
		kernel.Offset([]ptx.Int{image, group.Mul(w.channels)}, w.x), kernel.Offset([]ptx.Int{image, filter, index[0], row}, w.y),
	}
}

// read returns so many pixels of a row, each with its channels. Those outside it are zeros,
// and so are all unless the row is there. Place gives the column of the first in each run.
func (w *windows) read(src source, row ptx.Int, there ptx.Bool, size, step ptx.Int, n int, place func(i int) ptx.Int) (pixels [][]kernel.Float) {
	for i := 0; i < n; i += w.run {
		// To read some other pixel costs less than a branch, which would hold up the next load.
		wanted := place(i)
		col := wanted.MaxC(0).Min(size.SubC(w.run))
		values := src(row.Add(col.Mul(step)), there.And(col.Eq(wanted)))
		pixels = slices.AppendSeq(pixels, slices.Chunk(values, w.vector))
	}
	return pixels
}

// stretch reads a channel of the group for so many taps along a row of the filter, from the
// given one on. It returns the channels that each pixel of the strip has under each.
func (s strip) stretch(c ptx.Int, tap []ptx.Int, taps int) func(pixel, tap int) []kernel.Float {
	coordinate := func(i int) ptx.Int {
		return s.pixel[i].Mul(s.geometry.stride[i]).Sub(s.pad[i]).Add(tap[i].Mul(s.dilation[i]))
	}
	row, there := s.from.Add(c.Mul(s.x[channel])), ptx.Const(s.k, true)
	for i := range 2 {
		wanted := coordinate(i)
		at := wanted.MaxC(0).Min(s.size[i].SubC(1))
		row, there = row.Add(at.Mul(s.x[space+i])), there.And(at.Eq(wanted))
	}
	first, apart := coordinate(2).SubC(s.lead), max(s.window.stride, 1)
	pixels := s.read(s.src, row, there, s.size[2], s.x[rank-1], s.lead+(s.strip-1)*apart+taps, func(i int) ptx.Int {
		if s.window.stride == 0 {
			return first.Add(s.geometry.stride[2].MulC(i))
		}
		return first.AddC(i)
	})
	return func(pixel, tap int) []kernel.Float { return pixels[s.lead+pixel*apart+tap] }
}
