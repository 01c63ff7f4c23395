package quant

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// plan is how a product is cut up for tensor cores.
type plan struct {
	warped
	tiles, passes  int // of W's rows, and of x's
	splits, length int // of the columns
}

// parts returns how many 16-bit matrices add up to x.
func (p *Product) parts() int {
	if p.X.Data.Type == view.Float32 {
		return floatParts
	}
	return 1
}

// planWarped returns the best plan, if tensor cores can take the product and are the fastest way.
func (p *Product) planWarped(d driver.Device, t tuning) (best plan, ok bool) {
	v, tokens := warped{format: p.W.format(), x: p.X.Data.Type, stages: t.stages}, p.X.Shape[0]*p.parts()
	if v.x == view.Float32 {
		v.x = view.BFloat16
	}
	v.tokens, v.span = min(1<<bits.Len(uint(tokens-1)), maxTokens), v.warpCols()
	group, passes := p.W.group(), kit.CeilDiv(tokens, v.tokens)
	if group < p.W.cols() {
		v.span = min(v.span, group&-group)
	}
	if !d.Features.Has(ptx.FeatureMMA|ptx.FeatureAsyncCopy|ptx.FeatureInlinePTX) || !p.W.Codes.Aligned(1, 16) ||
		group%(pieceWords*v.perWord()) != 0 || passes > t.passes*v.perByte() {
		return best, false
	}
	// Tall blocks read x less often, and short ones share W more evenly among the multiprocessors.
	least := math.MaxInt
	for v.down = 1; v.down < t.warps; v.down *= 2 {
		v.along = t.warps / v.down
		v.stages = min(t.stages, d.MaxShared/v.stageBytes())
		n := plan{warped: v, tiles: kit.CeilDiv(p.W.rows(), v.height()), passes: passes}
		steps := kit.CeilDiv(p.W.cols(), v.width())
		each := kit.CeilDiv(steps, max(min(d.Processors*t.busy/100/(n.tiles*passes), steps/t.shortest), 1))
		n.splits, n.length = kit.CeilDiv(steps, each), each*v.width()
		waves := kit.CeilDiv(n.tiles*passes*n.splits, d.Processors)
		if halved := d.MaxShared / 2 / v.stageBytes(); waves > 1 && halved >= 3 {
			n.stages = min(n.stages, halved) // so that one block reads while another starts or ends
		}
		cost := waves * n.length * (v.height()/v.perByte() + v.tokens)
		if n.splits > 1 && p.parts() == 1 {
			cost += launchBytes
		}
		if v.stages >= min(t.stages, 3) && cost < least && cmp.Or(t.down, v.down) == v.down {
			best, least, ok = n, cost, true
		}
	}
	return best, ok
}

// launchBytes is what a multiprocessor could read in the time that a second launch adds.
const launchBytes = 48 << 10

func (p *Product) runWarped(s *driver.Stream, stage *layout.Stage, n plan) error {
	x, w, out, bias := p.X, p.W, p.Y, p.Bias
	tokens, terms := x.Shape[0]*p.parts(), n.splits*p.parts()
	if p.parts() > 1 {
		x = stage.Scratch(s, view.Packed(view.Array{Type: n.x}, tokens, w.cols()))
	} else if !x.Aligned(1, 16) {
		x = stage.In(s, x, packed(x))
	}
	for _, t := range [...]*view.Tensor{&w.Scales, &w.Zeros} {
		if !t.Absent() && t.Data.Bytes.Alignment() < 4 {
			*t = stage.In(s, *t, packed(*t))
		}
	}
	if terms > 1 {
		out, bias = stage.Scratch(s, view.Packed(view.Array{Type: view.Float32}, n.splits*tokens, w.rows())), view.Tensor{}
	}
	err := stage.Err()
	if err == nil && p.parts() > 1 {
		err = splitFloats(s, x, p.X)
	}
	if err != nil {
		return err
	}

	n.out, n.bias = out.Data.Type, !bias.Absent()
	call, blocks := kernel.NewCall(), n.splits*n.tiles*n.passes
	for _, t := range [...]view.Tensor{w.Codes, x} {
		launch.AddBuffer(call.Args, view.Typed[uint32](t.Data))
		call.AddInts(t.Strides[0] * t.Data.Type.Size() / 4)
	}
	for _, t := range [...]view.Tensor{w.Scales, w.Zeros} {
		if !t.Absent() {
			launch.AddBuffer(call.Args, view.Typed[uint16](t.Data))
			call.AddInts(t.Strides[0]*n.scales.Size()/2, t.Strides[1]*n.scales.Size()/2)
		}
	}
	call.AddStrided(out, bias)
	call.AddDivisors(w.group())
	call.AddInts(blocks, n.tiles, n.passes, n.length, tokens, w.rows(), w.cols())
	if err := call.Run(s, kernel.Of(n.warped), kit.Grid(s, blocks)); err != nil || terms == 1 {
		return err
	}
	return p.combine(s, out, terms)
}
