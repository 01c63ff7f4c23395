package kerneltest_test

import (
	"fmt"
	"testing"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// operand is a matrix of rows (M or N) by 128 bytes (K), in one of the canonical
// layouts of the PTX ISA. One product takes a quarter of its depth.
type operand struct {
	ptx.Layout
	rows, elem int
}

const productSteps = 4

// newOperand leaves gaps between the repeating patterns, so that an offset that
// is ignored or mistaken for the other gives a wrong result.
func newOperand(rows, elem int, swizzle ptx.Swizzle, transposed bool) operand {
	o := operand{ptx.Layout{Swizzle: swizzle, Transposed: transposed}, rows, elem}
	switch pattern := 8 * max(int(swizzle), 16); {
	case swizzle == ptx.NoSwizzle:
		o.Leading, o.Stride = pattern, 9*pattern
	case transposed:
		o.Leading, o.Stride = 9*pattern, pattern
	default:
		o.Leading, o.Stride = 16, 1024+pattern // the leading offset is unused
	}
	return o
}

// index returns the place of an element before the swizzle.
func (o operand) index(row, k int) int {
	var bytes int
	width := max(int(o.Swizzle), 16)
	switch across := row * o.elem; {
	case o.Transposed && o.Swizzle == ptx.NoSwizzle:
		bytes = across%width + across/width*o.Stride + k%8*width + k/8*o.Leading
	case o.Transposed:
		bytes = across%width + across/width*o.Leading + k%8*width + k/8*o.Stride
	default: // past a row's width lies the next pattern, which for no swizzle is Leading away
		bytes = row%8*width + row/8*o.Stride + k*o.elem%width + k*o.elem/width*8*width
	}
	return bytes / o.elem
}

// image lays a row-major matrix out as shared memory holds it.
func image[T ptx.Factor](o operand, values []T) []T {
	depth := len(values) / o.rows
	out := tabulate((o.index(o.rows-1, depth-1)*o.elem/1024+1)*1024/o.elem, func(int) T { return gputest.Poison[T]() })
	for i, x := range values {
		out[swizzled(o.index(i/depth, i%depth)*o.elem, o.Swizzle)/o.elem] = x
	}
	return out
}

type warpgroupCase struct {
	columns                    int
	swizzle                    ptx.Swizzle
	transA, transB, packed     bool
	inLoop, accumulate, resize bool
}

func TestWarpgroupMMA(t *testing.T) {
	for i, swizzle := range swizzles {
		for _, packed := range []bool{false, true} {
			c := warpgroupCase{columns: []int{8, 24, 48, 64}[i], swizzle: swizzle, packed: packed, inLoop: i%2 == 1, accumulate: i < 2}
			for _, test := range []func(*testing.T, warpgroupCase){
				testWarpgroupMMA[dtype.Float16, float32], testWarpgroupMMA[dtype.BFloat16, float32], testWarpgroupMMA[float32, float32],
				testWarpgroupMMA[dtype.E4M3, float32], testWarpgroupMMA[dtype.E5M2, float32],
				testWarpgroupMMA[int8, int32], testWarpgroupMMA[uint8, int32],
			} {
				test(t, c)
			}
			c.columns, c.transA, c.transB = 128, !packed, true
			testWarpgroupMMA[dtype.BFloat16, float32](t, c)
		}
		testWarpgroupMMA[dtype.Float16, float32](t, warpgroupCase{columns: 64, swizzle: swizzle, transA: true})
		testWarpgroupMMA[dtype.Float16, float32](t, warpgroupCase{columns: 64, swizzle: swizzle, transB: true})
	}
	testWarpgroupMMA[int8, int32](t, warpgroupCase{columns: 256, swizzle: ptx.Swizzle64})
	testWarpgroupMMA[dtype.BFloat16, float32](t, warpgroupCase{columns: 256, swizzle: ptx.Swizzle128, resize: true})
}

func testWarpgroupMMA[T ptx.Factor, S ptx.Sum](t *testing.T, c warpgroupCase) {
	bothWidths(t, fmt.Sprintf("%s/%+v", nameOf[T](), c), func(d device) {
		elem := bytesIn[T]()
		depth := 128 / elem
		a, exactA := factors[T](23, 64*depth)
		b, exactB := factors[T](24, c.columns*depth)
		layoutA, layoutB := newOperand(64, elem, c.swizzle, c.transA), newOperand(c.columns, elem, c.swizzle, c.transB)
		imageA, imageB := image(layoutA, a), image(layoutB, b)
		first := smallNumbers[S](25, 64*c.columns)
		got := inOut(d, first)
		d.launch(func(k *ptx.Builder, a, inA, inB ptx.In[T], out ptx.InOut[S], accumulate ptx.Bool) {
			sharedA, sharedB := toShared(k, inA, len(imageA)), toShared(k, inB, len(imageB))
			k.FenceAsync()
			k.Barrier()
			onFirstWarpgroup(k, c.resize, func() {
				sums := tabulate(c.columns/2, func(i int) ptx.Var[S] { return ptx.NewVar(out.At(sumIndex(k, i, c.columns))) })
				eachStep(k, c.inLoop, func(step ptx.Int, start func(operand) ptx.Int) {
					y, add := ptx.Describe(sharedB, start(layoutB), layoutB.Layout), accumulate.Or(step.GtC(0))
					if c.packed {
						x := fragmentsOfA(k, a, k.SubgroupIdx().MulC(16*depth).Add(step.MulC(32/elem)), depth)
						k.WarpgroupFence()
						ptx.WarpgroupMMAPacked(sums, x, y, add)
					} else {
						k.WarpgroupFence()
						ptx.WarpgroupMMA(sums, ptx.Describe(sharedA, start(layoutA), layoutA.Layout), y, add)
					}
					k.WarpgroupCommit()
					k.WarpgroupWait(either(c.packed, 0, 1))
				})
				k.WarpgroupWait(0)
				for i, sum := range sums {
					out.Set(sumIndex(k, i, c.columns), sum.Get())
				}
			})
		}, launch.Grid(1), input(d, a), input(d, imageA), input(d, imageB), got, c.accumulate)
		gputest.Check(d.T, d.stream, got, tabulate(len(first), func(i int) float64 {
			return either(c.accumulate, float64(first[i]), 0) + dot(exactA, exactB, i/c.columns, i%c.columns, depth)
		}), gputest.Tolerance{})
	})
}

// onFirstWarpgroup runs body in a block of one warpgroup, or with the registers of two others.
func onFirstWarpgroup(k *ptx.Builder, resize bool, body func()) {
	if !resize {
		k.SetBlock(128)
		body()
		return
	}
	k.SetBlock(384)
	k.SetMinBlocks(1)
	k.If(k.ThreadIdx().X.LtC(128), func() {
		k.GrowRegisters(232)
		body()
	}).Else(func() { k.ShrinkRegisters(40) })
}

// eachStep walks along K, unrolled or on the device. Start gives the step's first index in an operand.
func eachStep(k *ptx.Builder, inLoop bool, body func(step ptx.Int, start func(operand) ptx.Int)) {
	starts := func(o operand) []int {
		return tabulate(productSteps, func(step int) int { return o.index(0, step*32/o.elem) })
	}
	if inLoop {
		for step := range k.Range(k.Int(productSteps)) {
			body(step, func(o operand) ptx.Int { return ptx.NewTable(k, starts(o)).At(step) })
		}
		return
	}
	for step := range productSteps {
		body(k.Int(step), func(o operand) ptx.Int { return k.Int(starts(o)[step]) })
	}
}
