// Package pass puts kernels together from steps, and runs lists of them.
// A pass is one trip through memory: each block loads some lines, works on them on chip, and stores them.
package pass

import (
	"fmt"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Buffer names one of a call's buffers.
type Buffer int

// The buffers. Those from Work on are scratch.
const (
	Src Buffer = iota
	Dst
	Work
	Spare
	Tangled // between a long transform and its [Untangle], if Work is taken
	buffers
)

// Step is a part of a pass. The first gets no points, and what the last returns is dropped.
//
// Passes whose steps print alike with %#v share a kernel, so a step is plain data, with
// no pointers or functions.
type Step interface {
	Apply(b *Block, p chip.Points) chip.Points
}

// Pass is one launch.
type Pass struct {
	Tile     chip.Tile
	Resident int // blocks that a multiprocessor should have registers for; 0 leaves it to the compiler
	Steps    []Step

	Lines    int  // in all; an argument of the kernel
	Ahead    int  // lines between a tile and the one that its Prefetch step fetches; likewise
	Backward bool // the last tile goes first, to find in the cache what the pass before left there
	From, To Buffer

	Hooks *Hooks // if set, the kernel is this pass's alone, and takes the call's Args
	Args  bool   // it takes the call's Args anyway, since steps declare them with ptx.Param
}

// Block is what steps build with.
type Block struct {
	*chip.Block
	In  arith.Reader
	Out arith.Writer

	// Loader and Storer are the user's hooks, or nil.
	Loader Loader
	Storer Storer

	sign, scaleRe, scaleIm arith.Real
	first, lines, ahead    ptx.Int
}

// Signed returns a loaded x, conjugated if the call asks. That, and the same
// on the way out, makes the forward kernel serve as the inverse.
func (b *Block) Signed(x arith.Complex) arith.Complex {
	return arith.Complex{Re: x.Re, Im: x.Im.Mul(b.sign)}
}

// Scaled returns x as it is to be stored: scaled, and conjugated if the call asks.
func (b *Block) Scaled(x arith.Complex) arith.Complex {
	return arith.Complex{Re: x.Re.Mul(b.scaleRe), Im: x.Im.Mul(b.scaleIm)}
}

// Line returns the number in the whole pass of one of the tile's lines. Where the last
// tile reaches past the end it repeats the last line, so that loads need no guard.
func (b *Block) Line(line ptx.Int) ptx.Int {
	if b.Lines == 1 {
		return b.first
	}
	return b.first.Add(line).Min(b.lines.SubC(1).MaxC(0))
}

// Owned runs body in the one thread of the grid that a group belongs to.
func (b *Block) Owned(g chip.Group, body func()) {
	g.Owned(func() {
		if b.Lines == 1 {
			body()
		} else {
			b.K.If(b.first.Add(g.Line).Lt(b.lines), body)
		}
	})
}

// kernel is a pass's code, and what building it showed that it needs.
type kernel struct {
	*ptx.Kernel
	needs atomic.Pointer[needs]
}

type needs struct {
	shared        int
	numbers       chip.Shelf[complex128]
	indices       chip.Shelf[int32]
	reads, writes bool
}

// Kernel returns the pass's kernel.
func (p Pass) Kernel() *ptx.Kernel { return p.kernel().Kernel }

func (p Pass) kernel() *kernel {
	c := new(kernel)
	name := fmt.Sprintf("fft_c%d_%dx%d", 8*p.Tile.Precision.ComplexSize(), p.Tile.Length, p.Tile.Lines)
	c.Kernel = ptx.Define(name, func(k *ptx.Builder) { c.needs.Store(p.build(k)) })
	if p.Hooks != nil {
		return c
	}
	type key string // the text of what it is built from
	return kit.Cached(key(fmt.Sprintf("%v %d %#v", p.Tile, p.Resident, p.Steps)), func() *kernel { return c })
}

// build declares the parameters in the order that [stage.launch] passes them.
func (p Pass) build(k *ptx.Builder) *needs {
	n, precision := new(needs), p.Tile.Precision
	b := &Block{Block: chip.NewBlock(k, p.Tile)}
	if p.Resident > 0 {
		k.SetMinBlocks(p.Resident)
	}
	b.In, b.Out = precision.In(k).Watched(&n.reads), precision.Out(k).Watched(&n.writes)
	b.sign, b.scaleRe, b.scaleIm = precision.Param(k), precision.Param(k), precision.Param(k)
	tile, step := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	// No tile's number is negative. Saying so makes dividing it cheaper.
	b.first = tile.Add(k.BlockIdx().X.DivC(p.Tile.Cluster()).Mul(step)).MaxC(0).MulC(p.Tile.Lines)
	b.lines, b.ahead = ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	k.EndPrologue()
	if p.Hooks != nil {
		b.Loader, b.Storer = p.Hooks.declare(k)
	}
	var points chip.Points
	for _, step := range p.Steps {
		points = step.Apply(b, points)
	}
	n.shared, n.numbers, n.indices = b.SharedBytes, b.Tables.Numbers, b.Tables.Indices
	return n
}
