package attention

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// form is the part of a problem that is compiled into every kernel.
type form struct {
	Type           view.Type
	Ragged, Masked bool
}

func (p *Problem) form() form { return form{p.Type, p.Ragged(), !p.Mask.Absent()} }

// String is the form's part of a kernel's name.
func (f form) String() string {
	name := f.Type.String()
	if f.Ragged {
		name += "_ragged"
	}
	if f.Masked {
		name += "_masked"
	}
	return name
}

// geometry is a problem's sizes, on the device.
type geometry struct {
	form
	k                     *ptx.Builder
	Sequences             ptx.Int
	Heads, KVHeads, Group ptx.Int
	Queries, Keys         ptx.Int // the tensors' lengths
	Size, ValueSize       ptx.Int
	Scale, ScaleLog2      kernel.Float // the second is times log₂e, for Exp2

	before, after   ptx.Int
	topLeft, packed ptx.Int
	spans           ptx.In[int32]
	mask            kernel.Buffer
	maskStrides     []ptx.Int
}

// declare declares the parameters that [Problem.pass] gives.
func (f form) declare(k *ptx.Builder) *geometry {
	n := kernel.Ints(k, 11)
	g := &geometry{
		form: f, k: k, Sequences: n[0], Heads: n[1], KVHeads: n[2], Group: n[3], Queries: n[4], Keys: n[5],
		Size: n[6], ValueSize: n[7], before: n[8], after: n[9], topLeft: n[10], Scale: kernel.Scalar(k), ScaleLog2: kernel.Scalar(k),
	}
	if f.Ragged {
		g.spans, g.packed = ptx.Param[ptx.In[int32]](k), kernel.Int(k)
	}
	if f.Masked {
		g.mask, g.maskStrides = kernel.In(k, f.Type), kernel.Ints(k, 4)
	}
	return g
}

// pass adds the arguments of [form.declare].
func (p *Problem) pass(args *launch.Args) {
	args.AddInts(p.Sequences, p.Heads, p.KVHeads, p.Group(), p.Queries, p.Keys, p.Size, p.ValueSize, p.Before, p.After, bit(p.TopLeft))
	args.AddFloats(p.Scale, p.Scale*math.Log2E)
	if p.Ragged() {
		p.spans.Pass(args)
		args.AddInts(bit(p.Packed))
	}
	if !p.Mask.Absent() {
		passStrided(args, p.Mask)
	}
}

// passStrided adds a tensor's buffer, and then its strides.
func passStrided(args *launch.Args, t view.Tensor) {
	t.Data.Pass(args)
	args.AddInts(t.Strides[:t.Rank]...)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// side is the queries or the keys.
type side int

const (
	querySide side = iota
	keySide
)

// places returns how many tiles of so many rows [geometry.Place] deals out.
func (p *Problem) places(of side, rows int) int {
	heads, length := [...]int{p.Heads, p.KVHeads}[of], [...]int{p.Queries, p.Keys}[of]
	if p.Packed && p.Sequences > 0 {
		return heads * (length/rows + p.Sequences)
	}
	return p.Sequences * heads * kit.CeilDiv(length, rows)
}

// Place returns tile n of one side: its sequence, its head on that side, and its first
// row in the sequence. If the problem is ragged, that may be past the last one.
// A head's tiles are neighbours, and those with the most causal work come first.
func (g *geometry) Place(of side, n ptx.Int, rows int) (seq sequence, head, first ptx.Int) {
	k, heads, length := g.k, [...]ptx.Int{g.Heads, g.KVHeads}[of], [...]ptx.Int{g.Queries, g.Keys}[of]
	tiles := length.AddC(rows - 1).DivC(rows)
	if g.Ragged {
		tiles = ptx.Select(g.packed.NeC(0), length.DivC(rows).Add(g.Sequences), tiles)
	}
	index := kernel.Unravel(n, heads, tiles)
	item, head, tile := index[0], index[1], index[2]
	if of == querySide {
		tile = tiles.SubC(1).Sub(tile)
	}
	if !g.Ragged {
		return g.Sequence(item), head, tile.MulC(rows)
	}

	// Packed sequence i has the tiles from start/rows + i on, which leaves each enough.
	firstTile := func(i ptx.Int) ptx.Int {
		return ptx.Convert[int](g.spans.At(i.MulC(4).AddC(2 * int(of)))).DivC(rows).Add(i.Mul(g.packed))
	}
	low, high := ptx.NewVar(item), ptx.NewVar(ptx.Select(g.packed.NeC(0), g.Sequences.SubC(1), item))
	for range k.While(func() ptx.Bool { return low.Get().Lt(high.Get()) }) {
		middle := low.Get().Add(high.Get()).AddC(1).ShrC(1)
		k.If(firstTile(middle).Le(tile), func() { low.Set(middle) }).Else(func() { high.Set(middle.SubC(1)) })
	}
	tile = tile.Sub(firstTile(low.Get()))
	return g.Sequence(low.Get()), head, ptx.Select(tile.GeC(0), tile.MulC(rows), length)
}

// Bias returns the mask's element for a query and a key of a sequence, in the units of the
// scaled scores. Those past the tensor's edges read some other. Below [hidden], it hides the key.
func (g *geometry) Bias(seq sequence, head, query, key ptx.Int) kernel.Float {
	index := []ptx.Int{seq.Item, head, query.Min(g.Queries.SubC(1)), key.Min(g.Keys.SubC(1))}
	return g.mask.At(kernel.Offset(index, g.maskStrides))
}

// hidden is the least mask that leaves a key in view. No score survives being added to less.
const hidden = -1e30
