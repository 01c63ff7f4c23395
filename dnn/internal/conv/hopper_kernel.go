package conv

import (
	"fmt"
	"iter"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const (
	warpLanes     = 32
	groupWarps    = 4
	consumerWarps = hopperConsumers * groupWarps
)

// hopperKernel is what the [hopper] method compiles in.
type hopperKernel struct {
	plan
	operands view.Type
	fusion   fusion
}

func (a axis) String() string {
	return fmt.Sprintf("%dof%dt%dp%ds%dd%d", a.size, a.box(), a.taps, a.period(), a.stride, a.dilation)
}

func (v hopperKernel) Name() string {
	return fmt.Sprintf("conv_hopper_%v_%dx%d_%v_%v_%dx%d%v", v.operands, v.panels*lineLength, v.images, v.y, v.x, v.windows, v.weights, v.fusion)
}

func (v hopperKernel) Define(k *ptx.Builder) {
	k.SetBlock((groupWarps + consumerWarps) * warpLanes)
	k.SetMinBlocks(1)
	if v.operands == view.Float16 {
		newHopperBlock[dtype.Float16](k, v).work()
	} else {
		newHopperBlock[dtype.BFloat16](k, v).work()
	}
}

// hopperFrame is the Hopper kernel's sizes on the device.
type hopperFrame struct {
	k                                 *ptx.Builder
	v                                 hopperKernel
	counts                            []kernel.Divisor
	tiles, channels, filters          ptx.Int
	planes, stride, padding, dilation ptx.Int      // of the filters, along the first spatial dimension
	origins                           [2][]ptx.Int // along the others: where the first tap of the first pixel is, and in which phase
}

// corner is where a tile starts in Y, and its group's channels in X.
type corner struct{ image, plane, row, col, filter, channel ptx.Int }

// each is a device loop over this block's tiles.
func (f hopperFrame) each() iter.Seq[corner] {
	return func(yield func(corner) bool) {
		kit.Blocks(f.k, f.tiles)(func(n ptx.Int) bool {
			i := unravel(n, f.counts...)
			filter := i[4].Mul(f.filters).Add(i[5].MulC(f.v.panels * lineLength))
			return yield(corner{i[0].MulC(f.v.images), i[1], i[2].MulC(f.v.y.size), i[3].MulC(f.v.x.size), filter, i[4].Mul(f.channels)})
		})
	}
}

// eachWindow visits a tile's windows in order, each with its first channel and tap.
func (f hopperFrame) eachWindow(visit func(channel, plane, row, col ptx.Int)) {
	k, across := f.k, f.v.x.period()
	for plane := range k.Range(f.planes) {
		for channel := range k.Stride(k.Int(0), f.channels, k.Int(lineLength)) {
			for i := range k.Range(k.Int(f.v.y.period() * across)) {
				visit(channel, plane, i.DivC(across), i.RemC(across))
			}
		}
	}
}

// hopperBlock is a block of the Hopper kernel.
type hopperBlock[T tile.Half] struct {
	hopperFrame
	phases      []ptx.TensorIn[T]
	w, residual ptx.TensorIn[T]
	y           ptx.TensorOut[T]
	out         epilogue

	windows, weights, results ptx.Shared[T]
	windowPipe, weightPipe    *tile.Pipeline
	vacant, written           ptx.MBarrier // the states of the results, in turn
}

func newHopperBlock[T tile.Half](k *ptx.Builder, v hopperKernel) *hopperBlock[T] {
	b := &hopperBlock[T]{hopperFrame: hopperFrame{k: k, v: v}}
	for range v.y.stride * v.x.stride {
		b.phases = append(b.phases, ptx.Param[ptx.TensorIn[T]](k))
	}
	b.w, b.y = ptx.Param[ptx.TensorIn[T]](k), ptx.Param[ptx.TensorOut[T]](k)
	if v.fusion.residual != 0 {
		b.residual = ptx.Param[ptx.TensorIn[T]](k)
	}
	b.out = fusion{bias: v.fusion.bias}.declare(k, kernel.Buffer{})
	b.counts = kernel.NewDivisors(k, rank)
	b.tiles, b.channels, b.filters = kernel.Int(k), kernel.Int(k), kernel.Int(k)
	b.planes, b.stride, b.padding, b.dilation = kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	b.origins = [2][]ptx.Int{kernel.Ints(k, 2), kernel.Ints(k, 2)}

	b.windows = ptx.NewShared[T](k, v.windows*v.slotLines()*lineLength)
	b.weights = ptx.NewShared[T](k, v.weights*v.panels*lineLength*lineLength)
	b.results = ptx.NewShared[T](k, hopperConsumers*v.width()*lineLength)
	states := k.NewMBarriers(2)
	b.vacant, b.written = states.At(k.Int(0)), states.At(k.Int(1))
	k.If(k.ThreadIdx().X.EqC(0), func() {
		b.phases[0].Prefetch()
		b.w.Prefetch()
		b.y.Prefetch()
		b.vacant.Init(1)
		b.written.Init(consumerWarps)
	})
	b.clearTails()
	b.windowPipe, b.weightPipe = tile.NewPipeline(k, v.windows, consumerWarps, 1), tile.NewPipeline(k, v.weights, consumerWarps, 1)
	k.EndPrologue()
	return b
}

// clearTails zeros the lines that follow each window, which TMA never writes.
func (b *hopperBlock[T]) clearTails() {
	k, v, zero := b.k, b.v, ptx.Const(b.k, *new(T))
	for i := range k.Stride(k.ThreadIdx().X.MulC(2).AddC(v.loaded()*lineLength), k.Int(v.slotLines()*lineLength), k.BlockDim().X.MulC(2)) {
		for slot := range v.windows {
			b.windows.Store(i.AddC(slot*v.slotLines()*lineLength), zero, zero)
		}
	}
	k.FenceAsync()
}

// work gives each warp its role. Three threads of the first warpgroup each keep one
// stream of copies going, so that none waits for another's. The other warpgroups multiply.
func (b *hopperBlock[T]) work() {
	k, warp := b.k, tile.Warp(b.k)
	k.If(warp.LtC(groupWarps), func() {
		k.ShrinkRegisters(56)
		for i, role := range []func(){b.loadWindows, b.loadWeights, b.storeResults} {
			k.If(k.ThreadIdx().X.EqC(i*warpLanes), role)
		}
	}).Else(func() {
		k.GrowRegisters(224)
		b.consume(warp.SubC(groupWarps))
	})
}

func boxOf(outer, rows, cols int) ptx.Box {
	return ptx.Box{Dims: []int{outer, 1, rows, cols, lineLength}, Swizzle: ptx.Swizzle128}
}

func (b *hopperBlock[T]) loadWindows() {
	v := b.v
	locate := func(a axis, origin []ptx.Int, start, tap ptx.Int) (at, phase ptx.Int) {
		reach := tap.MulC(a.dilation).Add(origin[1])
		return start.Add(origin[0]).Add(reach.DivC(a.stride)), reach.RemC(a.stride)
	}
	for t := range b.each() {
		b.eachWindow(func(channel, plane, row, col ptx.Int) {
			z := t.plane.Mul(b.stride).Sub(b.padding).Add(plane.Mul(b.dilation))
			y, down := locate(v.y, b.origins[0], t.row, row)
			x, across := locate(v.x, b.origins[1], t.col, col)
			slot, done := b.windowPipe.Acquire(v.loaded() * lineBytes)
			for i, phase := range b.phases {
				b.k.If(down.MulC(v.x.stride).Add(across).EqC(i), func() {
					phase.Load(b.windows, slot.MulC(v.slotLines()*lineLength), done, boxOf(v.images, v.y.box(), v.x.box()), t.image, z, y, x, t.channel.Add(channel))
				})
			}
		})
	}
}

func (b *hopperBlock[T]) loadWeights() {
	k, v, lines := b.k, b.v, b.v.panels*lineLength
	for t := range b.each() {
		b.eachWindow(func(channel, plane, top, left ptx.Int) {
			for row := range k.Stride(top, k.Int(v.y.taps), k.Int(v.y.period())) {
				for col := range k.Stride(left, k.Int(v.x.taps), k.Int(v.x.period())) {
					slot, done := b.weightPipe.Acquire(lines * lineBytes)
					b.w.Load(b.weights, slot.MulC(lines*lineLength), done, boxOf(lines, 1, 1), t.filter, plane, row, col, channel)
				}
			}
		})
	}
}

// storeResults lends the consumers the room for each tile, with the residual in it
// if there is one, and stores what they leave there while they multiply the next.
func (b *hopperBlock[T]) storeResults() {
	k, v := b.k, b.v
	box, lap := boxOf(v.images, v.y.size, v.x.size), ptx.NewVar(k.Int(0))
	for t := range b.each() {
		eachPanel := func(move func(at ptx.Int, coords ...ptx.Int)) {
			for i := range v.panels {
				move(k.Int(i*v.width()*lineLength), t.image, t.plane, t.row, t.col, t.filter.AddC(i*lineLength))
			}
		}
		if v.fusion.residual != 0 {
			b.vacant.Expect(k.Int(v.panels * v.pixels() * lineBytes))
			eachPanel(func(at ptx.Int, coords ...ptx.Int) { b.residual.Load(b.results, at, b.vacant, box, coords...) })
		} else {
			b.vacant.Arrive()
		}
		b.written.Wait(lap.Get())
		lap.Set(lap.Get().XorC(1))
		eachPanel(func(at ptx.Int, coords ...ptx.Int) { b.y.Store(b.results, at, box, coords...) })
		k.CommitStores()
		k.WaitStoresRead(0)
	}
}
