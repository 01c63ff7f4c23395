package conv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// depthwise is the forward kernel for groups of one channel, or of a few.
type depthwise struct {
	window
	rest   int // taps in a row of the filter, after the last whole stretch
	fusion fusion
}

const depthwiseThreads = 128

func (v depthwise) limits() window {
	return window{vector: cmp.Or(v.vector, piece), strip: cmp.Or(v.strip, 4)}
}

func (v depthwise) fits(_ *driver.Stream, p Problem) bool {
	return p.narrow(4) && v.limits().countable(p)
}

// filtersLast returns the packed layout of w in which the filters lie side by side.
func filtersLast(w view.Tensor) view.Tensor {
	w.Shape[outer], w.Shape[channel] = w.Shape[channel], w.Shape[outer]
	return view.ChannelsLast(w.Data, w.Dims()...).Permute(channel, outer, space, space+1, space+2)
}

func (v depthwise) run(s *driver.Stream, p Problem) error {
	v.fusion = p.fusion()
	v.window = v.limits().shaped(&p)
	v.rest = p.W.Shape[rank-1] % v.taps
	var stage layout.Stage
	defer stage.Close()
	if v.vector > 1 && p.Taps() > 0 && !p.W.Aligned(outer, v.vector*v.operands.Size()) {
		if p.W = stage.In(s, p.W, filtersLast(p.W)); stage.Err() != nil {
			return stage.Err()
		}
	}
	vectors, lanes := p.Y.Shape[channel]/v.vector, v.lanes(&p)
	if vectors%lanes != 0 {
		lanes = vectors
	}
	call, count := kernel.NewCall(), v.count(&p)*vectors
	v.pass(call, &p)
	call.AddDivisors(vectors/lanes, lanes, p.W.Shape[space])
	call.AddInts(count, p.Channels()*p.W.Shape[space]*p.W.Shape[space+1], p.W.Shape[rank-1]-v.rest)
	p.W.Data.Pass(call.Args)
	p.Y.Data.Pass(call.Args)
	p.passFusion(call)
	return call.Run(s, kernel.Of(v), kit.Grid(s, kit.CeilDiv(count, depthwiseThreads)))
}

func (v depthwise) Name() string {
	return fmt.Sprintf("conv_depthwise_%v_%d%v", v.window, v.rest, v.fusion)
}

func (v depthwise) Define(k *ptx.Builder) {
	k.SetBlock(depthwiseThreads)
	w, slabs, lanes, planes := v.declare(k), kernel.NewDivisor(k), kernel.NewDivisor(k), kernel.NewDivisor(k)
	count, rows, whole, weights := kernel.Int(k), kernel.Int(k), kernel.Int(k), newSource(k, v.operands, v.vector)
	out := v.fusion.declare(k, kernel.InOut(k, v.operands))
	k.EndPrologue()

	for n := range k.GridStride(count) {
		index := unravel(n, slabs, w.counts[0], w.counts[1], w.counts[2], lanes)
		filter := index[1].Mul(lanes.By).Add(index[5]).MulC(v.vector)
		s, sums := w.at(index[0], filter, index[2:5]), kernel.Vars(k, v.strip*v.vector, 0)
		for row := range k.Range(rows) {
			add := func(first ptx.Int, taps int) {
				tap := append(unravel(row, planes, w.geometry.taps[0]), first)
				x, at := s.stretch(tap[0], tap[1:], taps), filter.Mul(w.w[outer]).Add(kernel.Offset(tap, w.w[channel:]))
				for t := range taps {
					weight := weights(at.Add(w.w[rank-1].MulC(t)), ptx.Const(k, true))
					for i, sum := range sums {
						sum.Set(ptx.FMA(x(i/v.vector, t)[i%v.vector], weight[i%v.vector], sum.Get()))
					}
				}
			}
			for first := range k.Stride(k.Int(0), whole, k.Int(v.taps)) {
				add(first, v.taps)
			}
			if v.rest > 0 {
				add(whole, v.rest)
			}
		}
		s.write(out, filter, sums)
	}
}

// write stores the strip's sums, which are by pixel and then by channel.
func (s strip) write(out epilogue, filter ptx.Int, sums []ptx.Var[float32]) {
	var biases []kernel.Float
	for i := range s.vector {
		biases = append(biases, out.biasOf(filter.AddC(i)))
	}
	biases = slices.Repeat(biases, s.run)
	for pixel := 0; pixel < s.strip; pixel += s.run {
		col, values := s.pixel[2].AddC(pixel), make([]kernel.Float, len(biases))
		for i := range values {
			values[i] = sums[pixel*s.vector+i].Get()
		}
		s.k.If(col.Lt(s.out[2].By), func() { out.store(s.to.Add(col.Mul(s.y[rank-1])), values, biases) })
	}
}
