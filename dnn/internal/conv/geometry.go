package conv

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// unravel is [kernel.Unravel] by divisors.
func unravel(n ptx.Int, inner ...kernel.Divisor) []ptx.Int {
	index := make([]ptx.Int, len(inner)+1)
	for i := len(inner); i > 0; i-- {
		n, index[i] = inner[i-1].Split(n)
	}
	index[0] = n
	return index
}

// geometry is a problem's sizes on the device.
type geometry struct {
	x, w, y                          []ptx.Int // strides
	size, stride, pad, dilation      []ptx.Int // size is X's
	pixels, depth, filters, channels ptx.Int
	channelsInner                    ptx.Bool // along the depth, channels change faster than taps
	out                              []kernel.Divisor
	inner                            kernel.Divisor // the number of channels or of taps, whichever change faster
	taps                             []kernel.Divisor
}

func newGeometry(k *ptx.Builder) *geometry {
	return &geometry{
		kernel.Ints(k, rank), kernel.Ints(k, rank), kernel.Ints(k, rank),
		kernel.Ints(k, 3), kernel.Ints(k, 3), kernel.Ints(k, 3), kernel.Ints(k, 3),
		kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k).NeC(0),
		kernel.NewDivisors(k, 3), kernel.NewDivisor(k), kernel.NewDivisors(k, 2),
	}
}

func (p *Problem) passGeometry(call kernel.Call) {
	for _, t := range [...]*view.Tensor{&p.X, &p.W, &p.Y} {
		call.AddInts(t.Strides[:rank]...)
	}
	for _, each := range [...][3]int{[3]int(p.X.Shape[space:]), p.Stride, p.Pad, p.Dilation} {
		call.AddInts(each[:]...)
	}
	call.AddInts(p.Pixels(), p.Depth(), p.Filters(), p.Channels(), flag(channelsInner(&p.X)))
	call.AddDivisors(p.Y.Shape[space:rank]...)
	if channelsInner(&p.X) {
		call.AddDivisors(p.Channels())
	} else {
		call.AddDivisors(p.Taps())
	}
	call.AddDivisors(p.W.Shape[space+1 : rank]...)
}

// channelsInner reports whether a tensor's channels lie closer together than its pixels.
func channelsInner(t *view.Tensor) bool {
	return t.Shape[channel] > 1 && (t.Strides[channel] == 1 || t.Order()[rank-1] == channel)
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// site is what a row or a column of a matrix gives to the place of an element. In the
// patches it has coordinates too, which wrap round below zero.
type site struct {
	offset ptx.Int
	at     []ptx.Val[uint32]
}

// pixel returns a row of the patches, and its offset in Y.
func (g *geometry) pixel(n ptx.Int) (x, y site) {
	index := unravel(n, g.out...)
	y.offset, x.offset = kernel.Offset(index, withoutChannel(g.y)), index[0].Mul(g.x[outer])
	for i, o := range index[1:] {
		x = g.moved(x, i, o.Mul(g.stride[i]).Sub(g.pad[i]))
	}
	return x, y
}

// tap returns a column of the first group's patches, and its offset in a filter.
func (g *geometry) tap(n ptx.Int) (x, w site) {
	slow, fast := g.inner.Split(n)
	c, index := ptx.Select(g.channelsInner, fast, slow), unravel(ptx.Select(g.channelsInner, slow, fast), g.taps...)
	w.offset, x.offset = kernel.Offset(index, g.w[space:]).Add(c.Mul(g.w[channel])), c.Mul(g.x[channel])
	for i, t := range index {
		x = g.moved(x, i, t.Mul(g.dilation[i]))
	}
	return x, w
}

func (g *geometry) moved(x site, dim int, by ptx.Int) site {
	return site{x.offset.Add(by.Mul(g.x[space+dim])), append(x.at, ptx.Convert[uint32](by))}
}

// meet returns the index of the element in a row and a column, which is there if
// the condition holds and it is not padding.
func (g *geometry) meet(a, b site, there ptx.Bool) (ptx.Int, ptx.Bool) {
	for i := range a.at {
		there = there.And(a.at[i].Add(b.at[i]).Lt(ptx.Convert[uint32](g.size[i])))
	}
	return a.offset.Add(b.offset), there
}

func withoutChannel(each []ptx.Int) []ptx.Int { return append(each[:channel:channel], each[space:]...) }
