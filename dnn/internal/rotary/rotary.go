// Package rotary turns pairs of a head's elements by angles that grow with the token's position.
package rotary

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

const usualBase = 10000

// A thread applies its sines and cosines to up to mostHeads heads, but to fewer where
// that would leave a multiprocessor without busyThreads.
const mostHeads = 8

var busyThreads = 2048 // only tests change it

// Config is dnn.RotaryConfig without its types.
type Config struct {
	Width, Offset                   int
	Interleaved                     bool
	Base, Scale                     float64
	Frequencies, Positions, Lengths view.Tensor
}

// Forward is dnn.Rotary.
func Forward(s *driver.Stream, y, x view.Tensor, c Config) error {
	p := problem{c, y, x, 1}
	return p.run(s, "y", "x")
}

// Backward is dnn.RotaryBackward.
func Backward(s *driver.Stream, dx, dy view.Tensor, c Config) error {
	p := problem{c, dx, dy, -1}
	return p.run(s, "dx", "dy")
}

type problem struct {
	Config
	y, x      view.Tensor
	direction float64
}

func (p *problem) check(s *driver.Stream, y, x string) error {
	err := view.Check(s,
		view.Operand{Name: y, Tensor: &p.y, Role: view.Out | view.InPlace}, view.Operand{Name: x, Tensor: &p.x, Role: view.InPlace},
		view.Operand{Name: "Frequencies", Tensor: &p.Frequencies, Role: view.Optional},
		view.Operand{Name: "Positions", Tensor: &p.Positions, Role: view.Optional}, view.Operand{Name: "Lengths", Tensor: &p.Lengths, Role: view.Optional})
	batch, tokens, size := p.x.Shape[0], p.x.Shape[2], p.x.Shape[3]
	switch p.Width = cmp.Or(p.Width, size); {
	case err != nil:
		return err
	case p.x.Rank != 4:
		return view.Invalid("%s has the shape %s; it must be [batch, heads, tokens, size]", x, p.x.Describe())
	case p.Width < 0 || p.Width > size || p.Width%2 != 0:
		return view.Invalid("%d of a head's %d elements are to turn; set Width to an even number of them", p.Width, size)
	case p.Base != 0 && !p.Frequencies.Absent():
		return view.Invalid("Base and Frequencies are both set; give only one")
	case p.Base != 0 && !(p.Base >= 1 && p.Base <= math.MaxFloat64):
		return view.Invalid("Base is %g; it must be finite, and at least 1", p.Base)
	case !(math.Abs(p.Scale) <= math.MaxFloat32):
		return view.Invalid("Scale is %g; it must be finite in float32", p.Scale)
	case !p.Positions.Absent() && !p.Lengths.Absent():
		return view.Invalid("Positions and Lengths are both set; give only one")
	case p.Offset < math.MinInt32 || p.Offset > math.MaxInt32-max(tokens-1, 0):
		return view.Invalid("Offset is %d, with %d tokens; their positions must fit an int32", p.Offset, tokens)
	}
	return cmp.Or(p.y.Shaped(y, p.x.Dims()...), p.Frequencies.Shaped("Frequencies", p.Width/2),
		p.Positions.Shaped("Positions", batch, tokens), p.Lengths.Shaped("Lengths", batch))
}

func (p *problem) run(s *driver.Stream, y, x string) error {
	if err := p.check(s, y, x); err != nil || p.x.Len() == 0 {
		return err
	}
	t := p.turner()
	heads, tokens, size, shares := p.x.Shape[1], p.x.Shape[2], p.x.Shape[3], p.Width/2/t.pairs()
	perHead := p.x.Shape[0] * tokens * shares
	each := min(max(perHead*heads/(busyThreads*s.Context().Device().Processors), 1), mostHeads)
	teams, scale := kit.CeilDiv(heads, each), cmp.Or(p.Scale, 1)

	call := kernel.NewCall()
	call.AddStrided(p.y, p.x)
	p.passPositions(call)
	p.passFrequencies(call)
	call.AddInts(perHead*teams, tokens, teams, shares, heads)
	call.AddFloats(scale, scale*p.direction)
	if err := call.Run(s, kernel.Of(t), kit.Grid(s, kit.CeilDiv(perHead*teams, threads))); err != nil || p.y.Same(p.x) {
		return err
	}
	return layout.Copy(s, p.y.Slice(3, p.Width, size), p.x.Slice(3, p.Width, size))
}

// turner returns the kernel with the widest accesses that the operands allow.
func (p *problem) turner() turner {
	typ, run := p.x.Data.Type, p.Width/2
	if p.Interleaved {
		run = p.Width
	}
	n := 16 / typ.Size()
	for n > 1 && (run%n != 0 || !p.x.Aligned(3, n*typ.Size()) || !p.y.Aligned(3, n*typ.Size())) {
		n /= 2
	}
	return turner{typ: typ, vector: n, interleaved: p.Interleaved, listed: !p.Frequencies.Absent()}
}
