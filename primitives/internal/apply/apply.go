// Package apply computes each element of a buffer by itself, at the speed of memory.
package apply

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const threads = 256

// Shape is how many neighbouring elements a thread moves in one access.
type Shape int

// Operand is a buffer's element size and alignment, in bytes.
type Operand struct{ Size, Alignment int }

// For returns the shape that moves the widest operand 16 bytes at a time. If any is
// not aligned for that, neighbouring threads take neighbouring elements instead.
func For(operands ...Operand) Shape {
	vector := 16
	for _, o := range operands {
		vector = min(vector, 16/o.Size)
	}
	for _, o := range operands {
		if o.Alignment < vector*o.Size {
			return 1
		}
	}
	return Shape(vector)
}

// rows returns how many accesses a thread has in flight for each operand.
func (s Shape) rows() int {
	if s == 1 {
		return 8
	}
	return 2
}

func (s Shape) size() int { return threads * s.rows() * int(s) }

// Grid returns the launch for n elements.
func (s Shape) Grid(stream *driver.Stream, n int) launch.Config {
	return kernel.Grid(stream, (n+s.size()-1)/s.size()*threads)
}

// Build builds a kernel over n elements. Visit reads count of them from position i, a
// multiple of count, and returns what computes and writes their results. A thread does
// all its reading first, since a compiler moves no read past a write that may be to it.
func (s Shape) Build(n ptx.Int, visit func(i ptx.Int, count int) (finish func())) {
	k := n.Builder()
	k.SetBlock(threads)
	k.EndPrologue()
	tiles := n.DivC(s.size())
	for tile := range kit.Blocks(k, tiles) {
		first, rows := tile.MulC(s.size()).Add(k.ThreadIdx().X.MulC(int(s))), make([]func(), s.rows())
		for row := range rows {
			rows[row] = visit(first.AddC(row*threads*int(s)), int(s))
		}
		for _, finish := range rows {
			finish()
		}
	}
	done := tiles.MulC(s.size())
	for i := range k.GridStride(n.Sub(done)) {
		visit(done.Add(i), 1)()
	}
}
