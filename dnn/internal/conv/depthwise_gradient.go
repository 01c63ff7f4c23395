package conv

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// depthwiseGradient is the weights' gradient for filters of one channel. A block has a few
// channels, a patch of taps and a part of the strips; its threads' sums meet at the end.
type depthwiseGradient struct {
	window
	rows int  // of the filter, in a patch
	ones bool // X is taken to be all ones, and is not read
}

// biasGradient sums each channel of dy, as the gradient of filters with one tap over an X of ones.
func biasGradient(s *driver.Stream, dbias, dy view.Tensor) error {
	if dbias.Len() == 0 {
		return nil
	}
	ones := [3]int{1, 1, 1}
	w := view.Strided(dbias.Data, []int{dbias.Len(), 1, 1, 1, 1}, []int{dbias.Strides[0], 0, 0, 0, 0})
	p := Problem{X: lift(dy), W: w, Y: lift(dy), Stride: ones, Dilation: ones, Groups: dbias.Len()}
	// One long row leaves no strips part empty.
	if size, stride, ok := p.Y.Merged(space, rank); ok {
		p.Y.Shape, p.Y.Strides[rank-1] = [view.MaxRank]int{dy.Shape[outer], dy.Shape[channel], 1, 1, size}, stride
		p.X = p.Y
	}
	return depthwiseGradient{window: window{vector: piece}, ones: true}.run(s, p)
}

func (v depthwiseGradient) fits(_ *driver.Stream, p Problem) bool { return p.narrow(1) }

func (v depthwiseGradient) run(s *driver.Stream, p Problem) error {
	v.window = window{vector: cmp.Or(v.vector, 4), strip: cmp.Or(v.strip, 4)}.shaped(&p)
	if v.rows = 1; p.W.Shape[space+1] == 3 && v.taps <= 3 {
		v.rows = 3
	}
	vectors := p.Y.Shape[channel] / v.vector
	shift := bits.Len(uint(min(v.lanes(&p), vectors) - 1))
	patches := [...]int{kit.CeilDiv(vectors, 1<<shift), p.W.Shape[space], p.W.Shape[space+1] / v.rows, kit.CeilDiv(p.W.Shape[rank-1], v.taps)}
	jobs, walkers := patches[0]*patches[1]*patches[2]*patches[3], blockThreads>>shift
	steps := kit.CeilDiv(v.count(&p), walkers)
	parts := p.parts(s, jobs, v.resident(), steps, 4)
	return inParts(s, &p, parts, func(partial view.Array) error {
		call := kernel.NewCall()
		v.pass(call, &p)
		call.AddDivisors(patches[:]...)
		call.AddInts(jobs*parts, kit.CeilDiv(steps, parts)*walkers, v.count(&p), shift, p.Y.Shape[channel])
		p.Y.Data.Pass(call.Args)
		partial.Pass(call.Args)
		return call.Run(s, kernel.Of(v), kit.Grid(s, jobs*parts))
	})
}

// resident returns how many blocks a processor has the registers for.
func (v depthwiseGradient) resident() int { return 2 + 2*flag(v.ones || v.vector == 1) }

func (v depthwiseGradient) Name() string {
	if v.ones {
		return fmt.Sprint("conv_bias_", v.window)
	}
	return fmt.Sprintf("conv_weights_depthwise_%v_%d", v.window, v.rows)
}

func (v depthwiseGradient) Define(k *ptx.Builder) {
	k.SetBlock(blockThreads)
	k.SetMinBlocks(v.resident())
	w, patches := v.declare(k), kernel.NewDivisors(k, 4)
	jobs, share, count, shift, filters := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	dy, partial := newSource(k, v.operands, v.vector*v.window.run), kernel.InOut(k, view.Float32)
	thread, lanes, folder := k.ThreadIdx().X, k.Int(1).Shl(shift), newFolder(k, min(12, v.rows*v.taps*v.vector))
	k.EndPrologue()

	for n := range kit.Blocks(k, jobs) {
		job := unravel(n, patches...)
		filter := job[1].Shl(shift).Add(thread.And(lanes.SubC(1))).MulC(v.vector)
		start, top, left := job[0].Mul(share), job[3].MulC(v.rows), job[4].MulC(v.taps)
		sums := kernel.Vars(k, v.rows*v.taps*v.vector, 0)
		for m := range k.Stride(start.Add(thread.Shr(shift)), start.Add(share).Min(count), k.Int(blockThreads).Shr(shift)) {
			index := unravel(m, w.counts...)
			s := w.at(index[0], filter.Min(filters.SubC(v.vector)), index[1:])
			y := w.read(dy, s.to, ptx.Const(k, true), w.out[2].By, w.y[rank-1], v.strip, s.pixel[2].AddC)
			for row := range v.rows {
				v.add(s, []ptx.Int{job[2], top.AddC(row), left}, y, sums[row*v.taps*v.vector:][:v.taps*v.vector])
			}
		}
		folder.fold(sums, lanes)
		k.If(thread.Lt(lanes).And(filter.Lt(filters)), func() {
			height, width := w.geometry.taps[0].By, w.geometry.taps[1].By
			corner := job[0].Mul(filters).Add(filter).Mul(w.depth).Add(job[2].Mul(height).Add(top).Mul(width)).Add(left)
			for i, channels := range slices.Collect(slices.Chunk(sums, v.vector)) {
				k.If(left.AddC(i%v.taps).Lt(width), func() {
					for c, sum := range channels {
						partial.Store(corner.Add(w.depth.MulC(c)).Add(width.MulC(i/v.taps)).AddC(i%v.taps), sum.Get())
					}
				})
			}
		})
	}
}

// add adds a strip's products to the sums of a row of taps, which are by tap and then by channel.
func (v depthwiseGradient) add(s strip, tap []ptx.Int, y [][]kernel.Float, sums []ptx.Var[float32]) {
	ones := slices.Repeat([]kernel.Float{ptx.Const[float32](s.k, 1)}, v.vector)
	x := func(_, _ int) []kernel.Float { return ones }
	if !v.ones {
		x = s.stretch(s.k.Int(0), tap, v.taps)
	}
	for pixel := range y {
		for i, sum := range sums {
			sum.Set(ptx.FMA(x(pixel, i/v.vector)[i%v.vector], y[pixel][i%v.vector], sum.Get()))
		}
	}
}
