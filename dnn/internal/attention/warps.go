package attention

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// warped is a kernel on mma.sync, after FlashAttention-2.
//
// A block keeps some rows of one side in shared memory, and streams the other side's
// past them. Each warp has whole rows of the scores, which never leave its registers.
type warped struct {
	form
	warpTiling
	result            result
	width, valueWidth int // the sizes, rounded up
}

// warpTiling is the shape of a block's scores.
type warpTiling struct{ warps, warpRows, cols int }

func (t warpTiling) rows() int    { return t.warps * t.warpRows }
func (t warpTiling) threads() int { return t.warps * 32 }

// warpTilings is best first: with more rows, a warp does more with each fragment that it loads.
var warpTilings = []warpTiling{{4, 32, 64}, {4, 32, 32}, {8, 16, 64}, {4, 16, 64}, {4, 16, 32}, {4, 16, 16}}

const (
	warpSums    = 192    // how many of a lane's 255 registers may hold sums
	leastShared = 101376 // bytes for a block, on sm_86 and its like; some tiling of every size fits
)

func warpsFit(s *driver.Stream, p Problem) bool {
	d := s.Context().Device()
	// Hidden scores are -Inf before they are scaled, and must stay so.
	return p.Type.Size() == 2 && p.Scale > 1e-30 && d.Features.Has(ptx.FeatureMMA|ptx.FeatureAsyncCopy) && d.MaxShared >= leastShared
}

func warpWidth(size int) int {
	step := 32 << bit(size > 128)
	return kit.CeilDiv(size, step) * step
}

// warped returns the kernel for a result, on a device that gives a block so much shared memory.
func (p *Problem) warped(r result, shared int) warped {
	v := warped{form: p.form(), result: r, width: warpWidth(p.Size), valueWidth: warpWidth(p.ValueSize)}
	length := [...]int{p.Queries, p.Keys}[r.side()]
	var fallback warped
	for _, v.warpTiling = range warpTilings {
		// A mask's loads need registers too.
		if v.sums() > warpSums-32*bit(v.Masked) || v.sharedBytes() > shared || v.rows() > 64 && length <= 64 {
			continue
		}
		// One warp's exponentials overlap another's products only if each scheduler has two.
		if v.cols > 16 && (v.warps == 8 || 2*v.sharedBytes() < shared) {
			return v
		}
		if fallback.warps == 0 {
			fallback = v
		}
	}
	return fallback
}

// sums returns how many a lane holds.
func (v warped) sums() int {
	cols := [...]int{
		output: v.valueWidth + v.cols, queryGradient: v.width + 2*v.cols, keyGradient: v.width + 2*v.cols,
		valueGradient: v.valueWidth + v.cols, keyAndValueGradients: v.width + v.valueWidth + 2*v.cols,
	}
	return v.warpRows * cols[v.result] / 32
}

func (v warped) sharedBytes() int {
	both := v.width + v.valueWidth
	if v.result == output {
		return 2 * (v.rows()*v.width + v.cols*both)
	}
	return 2*(v.rows()+warpStages*v.cols)*both + bit(v.result.side() == keySide)*warpStages*v.cols*8
}

// runWarped launches a kernel that takes q, k, v and those of the other tensors that are there.
func (p *Problem) runWarped(s *driver.Stream, r result, others ...view.Tensor) error {
	v := p.warped(r, s.Context().Device().MaxShared)
	call, places := kernel.NewCall(), p.places(r.side(), v.rows())
	p.pass(call.Args)
	call.AddInts(places, bit(!p.LogSumExp.Absent()))
	for _, list := range [...][]view.Tensor{{p.Q, p.K, p.V}, others} {
		for _, t := range list {
			t.Data.Pass(call.Args)
			for dim, size := range t.Shape[:3] {
				call.AddInts(t.Strides[dim] * bit(size > 1)) // even a copy of nothing needs an aligned address
			}
		}
	}
	return call.Run(s, kernel.Of(v), kit.Grid(s, places))
}

func (v warped) Name() string {
	return fmt.Sprintf("attention_mma_%v_%v_%d_%d_%dx%dx%d", v.result, v.form, v.width, v.valueWidth, v.warps, v.warpRows, v.cols)
}

func (v warped) Define(k *ptx.Builder) {
	k.SetBlock(v.threads())
	b := &warpBlock{geometry: v.declare(k), warpTiling: v.warpTiling, result: v.result, places: kernel.Int(k), keepsLogs: kernel.Int(k).NeC(0)}
	if v.Type == view.Float16 {
		defineWarped[dtype.Float16](b, v)
	} else {
		defineWarped[dtype.BFloat16](b, v)
	}
}

func defineWarped[T tile.Half](b *warpBlock, v warped) {
	q, key, value := newWarpInput[T](b, b.Size, v.width), newWarpInput[T](b, b.Size, v.width), newWarpInput[T](b, b.ValueSize, v.valueWidth)
	if v.result == output {
		defineWarpForward(b, q, key, value)
	} else {
		defineWarpBackward(b, q, key, value)
	}
}

// warpBlock is a warped kernel as it is built.
type warpBlock struct {
	*geometry
	warpTiling
	result    result
	places    ptx.Int
	keepsLogs ptx.Bool
}

// warpInput is an operand that is copied into tiles of some width.
type warpInput[T tile.Half] struct {
	*warpBlock
	data    ptx.In[T]
	strides []ptx.Int
	size    ptx.Int
	width   int
}

func newWarpInput[T tile.Half](b *warpBlock, size ptx.Int, width int) warpInput[T] {
	return warpInput[T]{b, ptx.Param[ptx.In[T]](b.k), kernel.Ints(b.k, 3), size, width}
}

func (x warpInput[T]) ring(slots, rows int) tile.Ring[T] {
	return tile.NewRing[T](x.k, slots, tile.Shape{Rows: rows, Cols: x.width})
}

// copy starts to fill a tile with a sequence's rows from first on, and zeros past its edges.
func (x warpInput[T]) copy(dst tile.Shared[T], seq sequence, head, first ptx.Int) {
	panel, zero := min(x.width&-x.width, 64), x.k.Int(0)
	start := seq.Offset(x.strides, head, first) // as a column, since an Extent has no origin
	e := tile.Extent{Rows: seq.Queries.Sub(first), Cols: start.Add(x.size), Stride: x.strides[2]}
	for col := 0; col < x.width; col += panel {
		dst.Cols(x.k.Int(col/panel), panel).CopyAsync(x.data, e, zero, start.AddC(col), x.threads())
	}
}

// warpOutput declares a result, and returns what stores a warp's rows of it, times a factor.
func warpOutput[T tile.Half](k *ptx.Builder, size ptx.Int) func(c *tile.Accumulator[float32], by kernel.Float, seq sequence, head, first ptx.Int) {
	dst, strides := ptx.Param[ptx.InOut[T]](k), kernel.Ints(k, 3)
	return func(c *tile.Accumulator[float32], by kernel.Float, seq sequence, head, first ptx.Int) {
		start := seq.Offset(strides, head, first)
		e := tile.Extent{Rows: seq.Queries.Sub(first), Cols: start.Add(size), Stride: strides[2]}
		tile.Store(c, dst, e, k.Int(0), start, func(_, _ ptx.Int, sum kernel.Float) ptx.Val[T] { return ptx.Convert[T](sum.Mul(by)) })
	}
}

// sums returns a warp's rows of zeros.
func (b *warpBlock) sums(cols int) *tile.Accumulator[float32] {
	return tile.NewWarpAccumulator[float32](b.k, b.warpRows, cols)
}

// mask adds the mask to a warp's scores, and makes -Inf of those that are hidden. Own is the
// sequence with the scores' rows as its queries, and the head is q's. It returns the
// factor that then brings the scores to base 2.
func (b *warpBlock) mask(scores *tile.Accumulator[float32], own sequence, head, row, col ptx.Int, whole ptx.Bool) kernel.Float {
	k, scale, never := b.k, b.ScaleLog2, ptx.Const(b.k, minusInf)
	down, right := scores.Corner()
	row, col = row.Add(down), col.Add(right)
	if b.Masked {
		for i, score := range scores.Vars() {
			down, right := scores.Offset(i)
			at := [...]ptx.Int{row.AddC(down), col.AddC(right)}
			bias := b.Bias(own, head, at[b.result.side()], at[1-b.result.side()])
			score.Set(ptx.Select(bias.LtC(hidden), never, ptx.FMA(score.Get(), scale, bias.MulC(math.Log2E))))
		}
		scale = ptx.Const[float32](k, 1)
	}
	k.If(whole.Not(), func() { own.replaceUnseen(scores, scores.Vars(), row, col, never) })
	return scale
}
