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

	Outer []Axis // those that number its lines and that it does not work along, the slowest first
	Then  *Joint // the next pass, if one launch does both
}

// Axis is an axis of a problem, or its batch.
type Axis struct{ Index, Count int }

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
	needs                  *needs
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
	needs atomic.Pointer[[]*needs] // of each of its passes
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
	name, text, build := fmt.Sprintf("fft_c%d_%s", 8*p.Tile.Precision.ComplexSize(), p.name()), p.text(), p.build
	if j := p.Then; j != nil {
		name, text, build = name+"_"+j.name(), fmt.Sprint(text, j.text(), p.Lines/j.Items, j.Lines/j.Items), p.buildJoined
	}
	c.Kernel = ptx.Define(name, func(k *ptx.Builder) {
		if p.Resident > 0 {
			k.SetMinBlocks(p.Resident)
		}
		c.needs.Store(new(build(k)))
	})
	if p.Hooks != nil {
		return c
	}
	type key string // the text of what it is built from
	return kit.Cached(key(text), func() *kernel { return c })
}

func (p Pass) name() string { return fmt.Sprintf("%dx%d", p.Tile.Length, p.Tile.Lines) }
func (p Pass) text() string { return fmt.Sprintf("%v %d %#v", p.Tile, p.Resident, p.Steps) }

// build declares the parameters in the order that [stage.run] passes them.
func (p Pass) build(k *ptx.Builder) []*needs {
	b := newBlock(chip.NewBlock(k, p.Tile), false, false)
	tile, step := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	k.EndPrologue()
	if p.Hooks != nil {
		b.Loader, b.Storer = p.Hooks.declare(k)
	}
	b.work(p.Steps, tile.Add(k.BlockIdx().X.DivC(p.Tile.Cluster()).Mul(step)))
	return []*needs{b.needs}
}

// newBlock declares the parameters that [part.pass] adds after the tables. Either buffer may be streaming.
func newBlock(c *chip.Block, streamsIn, streamsOut bool) *Block {
	b, k, precision := &Block{Block: c, needs: new(needs)}, c.K, c.Precision
	b.In, b.Out = precision.In(k, streamsIn).Watched(&b.needs.reads), precision.Out(k, streamsOut).Watched(&b.needs.writes)
	b.sign, b.scaleRe, b.scaleIm = precision.Param(k), precision.Param(k), precision.Param(k)
	b.lines, b.ahead = ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	return b
}

// work takes the steps on the tile of that number.
func (b *Block) work(steps []Step, tile ptx.Int) {
	b.first = tile.MaxC(0).MulC(b.Lines) // none is negative, and saying so makes dividing it cheaper
	var points chip.Points
	for _, step := range steps {
		points = step.Apply(b, points)
	}
	b.needs.shared, b.needs.numbers, b.needs.indices = b.SharedBytes, b.Tables.Numbers, b.Tables.Indices
}
