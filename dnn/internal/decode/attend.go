package decode

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{
			kernel.Of(usual.warped(view.BFloat16, 128)), kernel.Of(portable{view.Float32, laneCols}),
			kernel.Of(combiner{view.BFloat16}), kernel.Of(mover{view.BFloat16, 8, true}),
		}
	})
}

const (
	maxSize = 256 // of a head
	threads = 128 // in a block, except on tensor cores
)

// tuning is the choices that only speed depends on.
type tuning struct {
	stages     int  // in a warp's ring
	stageBytes int  // of one stage of all a block's warps
	busy       int  // blocks that are enough for 100 multiprocessors
	evenly     bool // the splits are then adjusted by [evened]
	shortest   int  // bytes of the cache that are worth a block
	longest    int  // keys past which a sequence is split although the device is busy, as its others may be short
}

var usual = tuning{stages: 3, stageBytes: 32 << 10, busy: 90, evenly: true, shortest: 64 << 10, longest: 8192}

// problem is a checked call.
type problem struct {
	Cache
	out, q view.Tensor
	scale  float64
	window int
}

// Attend checks and enqueues dnn.Decode.
func Attend(s *driver.Stream, out, q view.Tensor, c Cache, scale float64, window int) error {
	p := problem{c, out, q, scale, window}
	if err := p.check(s); err != nil || p.q.Len() == 0 {
		return err
	}
	return p.run(s, usual)
}

func (p *problem) check(s *driver.Stream) error {
	err := view.Check(s,
		view.Operand{Name: "out", Tensor: &p.out, Role: view.Out}, view.Operand{Name: "q", Tensor: &p.q},
		view.Operand{Name: "Keys", Tensor: &p.Keys}, view.Operand{Name: "Values", Tensor: &p.Values},
		view.Operand{Name: "Table", Tensor: &p.Table, Role: view.Optional}, view.Operand{Name: "Lengths", Tensor: &p.Lengths, Role: view.Optional})
	if err != nil {
		return err
	}
	if err := cmp.Or(p.checkShapes("q", p.q), p.out.Shaped("out", p.q.Dims()...)); err != nil {
		return err
	}
	switch heads, size := p.q.Shape[1], p.q.Shape[3]; {
	case p.group()*p.Keys.Shape[1] != heads:
		return view.Invalid("q has %d heads, which must be a multiple of the cache's %d", heads, p.Keys.Shape[1])
	case size > maxSize:
		return view.Invalid("a head has the size %d, and the most is %d", size, maxSize)
	case !(math.Abs(p.scale) <= math.MaxFloat32/2):
		return view.Invalid("Scale is %g; it must be finite in float32", p.scale)
	case p.window < 0:
		return view.Invalid("Window is %d; use zero for no limit", p.window)
	}
	p.scale = cmp.Or(p.scale, 1/math.Sqrt(float64(p.q.Shape[3])))
	if p.window>>positionBits > 0 {
		p.window = 0
	}
	return nil
}

// group returns how many heads of q share one of the cache.
func (p *problem) group() int { return p.q.Shape[1] / max(p.Keys.Shape[1], 1) }

func (p *problem) run(s *driver.Stream, t tuning) error {
	var stage layout.Stage
	defer stage.Close()
	d, typ, size := s.Context().Device(), p.q.Data.Type, p.q.Shape[3]
	onTensorCores := typ.Size() == 2 && vectors(pieceSize, p.Keys, p.Values) &&
		d.Features.Has(ptx.FeatureMMA|ptx.FeatureAsyncCopy) && d.MaxShared >= t.stages*t.stageBytes
	rows := warpRows
	if !onTensorCores {
		rows, t.busy, t.evenly = portableRows, 6*t.busy, false // its blocks have few loads in flight
	} else if !vectors(pieceSize, p.q) {
		p.q = stage.In(s, p.q, view.Packed(p.q.Data, p.q.Dims()...))
	}
	plan := p.plan(rows, d.Processors, t)
	parts := view.Array{Type: view.Float32}
	if plan.splits > 1 {
		parts = stage.Scratch(s, view.Packed(parts, p.q.Len()/size, plan.splits, header+size)).Data
	}
	if stage.Err() != nil {
		return stage.Err()
	}

	var attend *ptx.Kernel
	call := p.newCall(plan, parts)
	if onTensorCores {
		attend = kernel.Of(t.warped(typ, size))
		p.passWarped(call)
	} else {
		attend = kernel.Of(p.passPortable(call))
	}
	if err := call.Run(s, attend, kit.Grid(s, plan.blocks)); err != nil || plan.splits == 1 {
		return err
	}
	return p.newCall(plan, parts).Run(s, kernel.Of(combiner{typ}), kit.Grid(s, kit.CeilDiv(p.q.Len(), threads)))
}

// plan is how the work is cut up. The lengths are known only on the device, so this
// bounds the splits of a sequence, and frame.span chooses among them.
type plan struct {
	blocks, rowTiles  int
	splits, enough    int // the most, and how many fill the device
	shortest, longest int // a split's tiles of keys
}

// plan returns one for blocks that take so many rows, each a query of a head.
func (p *problem) plan(rows, processors int, t tuning) plan {
	const maxSplits, maxWaves = 128, 8
	queries, keys := p.q.Shape[2], p.capacity()
	if p.window > 0 {
		keys = min(keys, p.window+queries)
	}
	n := plan{
		rowTiles: kit.CeilDiv(p.group()*queries, rows),
		shortest: kit.CeilDiv(t.shortest, 2*tileKeys*p.q.Shape[3]*p.q.Data.Type.Size()), longest: t.longest / tileKeys,
	}
	unsplit, busy := p.q.Shape[0]*p.Keys.Shape[1]*n.rowTiles, kit.CeilDiv(processors*t.busy, 100)
	most := max(min(keys/tileKeys/n.shortest, maxSplits), 1)
	if n.enough = min(kit.CeilDiv(busy, unsplit), most); t.evenly {
		n.enough = evened(n.enough, most, unsplit, processors)
	}
	n.splits = max(n.enough, min(kit.CeilDiv(keys, t.longest), maxWaves*busy/unsplit, maxSplits))
	n.blocks = unsplit * n.splits
	return n
}

// evened returns a number of splits near the given one that shares out the blocks well. Memory serves
// the multiprocessors equally, so one that has a block more than the rest ends long after them.
func evened(splits, most, unsplit, processors int) int {
	const saturating, even = 70, 88 // percent: of multiprocessors that keep memory busy, and of a last round that is full enough
	if fit := processors / unsplit; fit < splits && 100*fit*unsplit >= saturating*processors {
		return fit
	}
	for ; splits < most; splits++ {
		blocks := splits * unsplit
		if blocks <= processors || 100*blocks >= even*processors*kit.CeilDiv(blocks, processors) {
			break
		}
	}
	return splits
}

// newCall returns one with the arguments of declareFrame.
func (p *problem) newCall(n plan, parts view.Array) kernel.Call {
	call := kernel.NewCall()
	p.passPaging(call)
	passStrided(call, p.out)
	parts.Pass(call.Args)
	call.AddInts(p.q.Shape[0], p.Keys.Shape[1], p.group(), p.q.Shape[2], p.q.Shape[3], p.window)
	call.AddInts(n.blocks, n.rowTiles, n.splits, n.enough, n.shortest, n.longest)
	call.AddFloats(p.scale * math.Log2E)
	return call
}
