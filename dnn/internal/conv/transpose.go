package conv

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// transpose writes p's X from its Y, with the fusion applied to X. That is a forward problem
// with the filters turned round, for each phase of the stride: the pixels of a phase all
// get the same taps, so no product is with a zero that the stride put there.
func transpose(s *driver.Stream, p Problem) (err error) {
	if p.X.Len() == 0 {
		return nil
	}
	var stage layout.Stage
	defer stage.Close()
	whole := p
	whole.X, whole.Y = p.Y, p.X
	whole.W = p.W.Permute(channel, outer, space, space+1, space+2)
	if !(pointwise{}).fits(s, whole) { // which needs no copy of the filters
		whole.W = stage.Scratch(s, p.turned())
		if err := stage.Err(); err != nil {
			return err
		}
		if err := turn(s, whole.W, &p); err != nil {
			return err
		}
	}
	if once := (staging{least: worthStaging}); p.Stride != [3]int{1, 1, 1} && once.fits(s, whole) { // and not for each phase
		if err := once.factors(s, &stage, &whole); err != nil {
			return err
		}
	}
	if whole.Residual, err = alignResidual(s, whole.Y, p.Residual); err != nil {
		return err
	}
	return phases(s, whole, 0)
}

// phases solves a transposed problem whose dimensions before i are forward ones already.
func phases(s *driver.Stream, whole Problem, i int) error {
	if i == len(whole.Stride) {
		return solve(s, forwardMethods, whole)
	}
	dim, stride, dilation := space+i, whole.Stride[i], whole.Dilation[i]
	taps, common := whole.W.Shape[dim], gcd(stride, dilation)
	pad := (taps-1)*dilation - whole.Pad[i] // of X, were it spread out by the stride
	for phase := range min(stride, whole.Y.Shape[dim]) {
		first := 0 // of the taps that land on an element of X
		for first < taps && (phase-pad+first*dilation)%stride != 0 {
			first++
		}
		p := whole
		p.Y, p.W = every(whole.Y, dim, phase, stride), every(whole.W, dim, first, stride/common)
		if !p.Residual.Absent() {
			p.Residual = every(whole.Residual, dim, phase, stride)
		}
		p.Stride[i], p.Dilation[i], p.Pad[i] = 1, dilation/common, (pad-phase-first*dilation)/stride
		if err := phases(s, p, i+1); err != nil {
			return err
		}
	}
	return nil
}

// every returns the view of each step-th index along a dimension, from the first on.
func every(t view.Tensor, dim, first, step int) view.Tensor {
	t = t.Slice(dim, first, t.Shape[dim])
	if t.Shape[dim] = kit.CeilDiv(t.Shape[dim], step); t.Shape[dim] > 1 {
		t.Strides[dim] *= step
	}
	t.Data = t.Data.Slice(0, t.Span())
	return t
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// turned returns the layout of the transposed problem's filters that kernels like best.
func (p *Problem) turned() view.Tensor {
	w := p.W
	if w.Shape[outer], w.Shape[channel] = p.X.Shape[channel], p.Filters(); p.Filters() == 1 {
		return filtersLast(w)
	}
	return view.ChannelsLast(w.Data, w.Dims()...)
}

// turn writes p's filters to dst, with their taps reversed, and each group's channels
// and filters exchanged.
func turn(s *driver.Stream, dst view.Tensor, p *Problem) error {
	if dst.Len() == 0 {
		return nil
	}
	// A block takes a square of channels and filters, and so uses whole sectors on both sides.
	wide, tall := min(p.Filters(), side), min(p.Channels(), side)
	sizes := [...]int{p.W.Shape[space], p.W.Shape[space+1], p.W.Shape[space+2], kit.CeilDiv(p.Channels(), tall), kit.CeilDiv(p.Filters(), wide), tall, wide}
	count := p.Groups * p.Taps() * sizes[3] * sizes[4] * tall * wide
	call := kernel.NewCall()
	dst.Data.Pass(call.Args)
	p.W.Data.Pass(call.Args)
	call.AddInts(dst.Strides[:rank]...)
	call.AddInts(p.W.Strides[:rank]...)
	call.AddDivisors(sizes[:]...)
	call.AddInts(p.Channels(), p.Filters(), count)
	return call.Run(s, kernel.Of(turner{dst.Data.Type}), kit.Grid(s, kit.CeilDiv(count, blockThreads)))
}

type turner struct{ weights view.Type }

func (t turner) Name() string { return "conv_turn_" + t.weights.String() }

func (t turner) Define(k *ptx.Builder) {
	k.SetBlock(blockThreads)
	dst, src := kernel.InOut(k, t.weights), kernel.In(k, t.weights)
	to, from, sizes := kernel.Ints(k, rank), kernel.Ints(k, rank), kernel.NewDivisors(k, 7)
	channels, filters, count := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	tall, wide := sizes[5], sizes[6]
	k.EndPrologue()
	for n := range k.GridStride(count) {
		square := kernel.Unravel(n, tall.By.Mul(wide.By)) // n itself may be too great for a divisor
		index, within := unravel(square[0], sizes[:5]...), unravel(square[1], wide)
		group, c, filter := index[0], index[4].Mul(tall.By).Add(within[0]), index[5].Mul(wide.By).Add(within[1])
		old, turned := []ptx.Int{group.Mul(filters).Add(filter), c}, []ptx.Int{group.Mul(channels).Add(c), filter}
		for i, tap := range index[1:4] {
			old, turned = append(old, tap), append(turned, sizes[i].By.SubC(1).Sub(tap))
		}
		k.If(c.Lt(channels).And(filter.Lt(filters)), func() { dst.Store(kernel.Offset(turned, to), src.At(kernel.Offset(old, from))) })
	}
}
