package move

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// The axes of a batch of matrices, whose elements have parts.
const (
	part = iota
	col
	row
	batch
	axes
)

// order lists the axes from the one that is contiguous in memory.
type order [axes]int

var (
	srcOrder = order{part, col, row, batch}
	dstOrder = order{part, row, col, batch}
)

// box is the binary logarithm of a tile's length along each axis. So a place in a
// tile, in either order, is a field of bits for each axis.
type box [axes]int

func log2(n int) int { return bits.Len(uint(n - 1)) }

// boxFor returns a tile of 16 KiB of words. It is as square as the matrices allow. What
// a short side cannot use goes to the long one, and what neither can to the batch, so
// that reads and writes both stay contiguous.
func boxFor(e Element, rows, cols int) (b box) {
	room := log2(4096 / e.words())
	b[part] = min(log2(e.Parts), 6)
	room -= b[part]
	b[col] = min(log2(cols), room-min(log2(rows), room/2))
	b[row] = min(log2(rows), room-b[col])
	b[batch] = room - b[row] - b[col]
	return b
}

func (b box) size() int { return 1 << (b[part] + b[col] + b[row] + b[batch]) }

// shifts returns where each axis's field starts.
func (b box) shifts(o order) (shifts [axes]int) {
	for i := 1; i < axes; i++ {
		shifts[o[i]] = shifts[o[i-1]] + b[o[i-1]]
	}
	return shifts
}

// coordinates cuts up a place that is known as the kernel is built.
func (b box) coordinates(o order, place int) (c [axes]int) {
	for axis, shift := range b.shifts(o) {
		c[axis] = place >> shift & (1<<b[axis] - 1)
	}
	return c
}

// swizzle says how shared memory, which is in the source's order, is permuted. Of the five
// bits that choose a bank, 32 neighbours in the destination agree in some of the column's.
// They differ in as many higher bits of the row, which are xored onto those.
func (b box) swizzle() (shift, mask int) {
	const bankBits = 5
	low, high := max(b[part], bankBits-b[row]), min(b[part]+b[col], bankBits)
	if low >= high {
		return 0, 0
	}
	return max(bankBits, b[part]+b[col]) - low, 1<<high - 1<<low
}

// cell returns where in shared memory some coordinates are. The cell of a sum of
// coordinates with no bit in common is the xor of their cells.
func (b box) cell(c [axes]int) (cell int) {
	for axis, shift := range b.shifts(srcOrder) {
		cell |= c[axis] << shift
	}
	shift, mask := b.swizzle()
	return cell ^ cell>>shift&mask
}

// Transpose enqueues the transposition of some matrices, none of them empty.
func Transpose(s *driver.Stream, b Buffers, batches, rows, cols int) error {
	dst, src, err := b.views()
	if err != nil {
		return err
	}
	tiles, tile := 1, boxFor(b.Element, rows, cols)
	for axis, n := range [axes]int{part: b.Parts, col: cols, row: rows, batch: batches} {
		tiles *= (n-1)>>tile[axis] + 1
	}
	return launch.Run(s, TransposeKernel(b.Element, rows, cols), kernel.Grid(s, tiles*threads), dst, src, batches, rows, cols, tiles)
}

// TransposeKernel returns the kernel for matrices of about the given shape.
func TransposeKernel(e Element, rows, cols int) *ptx.Kernel {
	type key struct {
		Element
		box
	}
	type params struct{ Batches, Rows, Cols, Tiles ptx.Int }
	b := boxFor(e, rows, cols)
	return kit.Cached(key{e, b}, func() *ptx.Kernel {
		return define(fmt.Sprintf("transpose.%dx%d", 1<<b[row], 1<<b[col]), e, func(k *ptx.Builder, data elem.Array, p *params) {
			stage := elem.NewShared(k, b.size(), e.words())
			extent := [axes]ptx.Int{part: k.Int(e.Parts), col: p.Cols, row: p.Rows, batch: p.Batches}
			for index := range kit.Blocks(k, p.Tiles) {
				origin, whole := b.origin(index, extent), ptx.Const(k, true)
				for axis, n := range extent {
					whole = whole.And(n.Sub(origin[axis]).GeC(1 << b[axis]))
				}
				transpose := func(guard func(ptx.Bool, func())) {
					pass(data, stage, b.items(srcOrder, origin, extent), b.items(dstOrder, origin, extent), e.zero(k), guard)
				}
				k.If(whole, func() {
					transpose(func(_ ptx.Bool, access func()) { access() })
				}).Else(func() {
					transpose(func(valid ptx.Bool, access func()) { k.If(valid, access) })
				})
			}
		})
	})
}

// pass moves a tile through the stage. Guard builds an access to global memory.
func pass(data elem.Array, stage elem.Shared, reads, writes []item, zero elem.Words, guard func(ptx.Bool, func())) {
	k, held := zero[0].Builder(), make([]elem.Var, len(reads))
	for i, it := range reads {
		held[i] = elem.NewVar(zero)
		guard(it.valid, func() { held[i].Set(data.At(it.position)) })
	}
	for i, it := range reads {
		stage.Set(it.cell, held[i].Get())
	}
	k.Barrier()
	for _, it := range writes {
		x := stage.At(it.cell)
		guard(it.valid, func() { data.Set(it.position, x) })
	}
	k.Barrier()
}

// origin returns the coordinates at which a tile starts.
func (b box) origin(index ptx.Int, extent [axes]ptx.Int) (origin [axes]ptx.Int) {
	for axis := range batch {
		tiles := extent[axis].SubC(1).ShrC(b[axis]).AddC(1)
		rest := index.Div(tiles)
		origin[axis], index = index.Sub(rest.Mul(tiles)).ShlC(b[axis]), rest
	}
	origin[batch] = index.ShlC(b[batch])
	return origin
}

// item is a part that a thread moves between global and shared memory.
type item struct {
	position, cell ptx.Int
	valid          ptx.Bool
}

// items returns the thread's items of a tile, where global memory is in the given order.
func (b box) items(o order, origin, extent [axes]ptx.Int) (items []item) {
	k := extent[part].Builder()
	var stride, left [axes]ptx.Int
	step, position, cell := k.Int(1), k.Int(0), k.Int(0)
	for _, axis := range o {
		own := k.ThreadIdx().X.ShrC(b.shifts(o)[axis]).AndC(1<<b[axis] - 1)
		at := origin[axis].Add(own)
		stride[axis], left[axis] = step, extent[axis].Sub(at)
		position = position.Add(at.Mul(step)) // it may wrap, but only for an item that is not valid
		cell, step = cell.Or(own.ShlC(b.shifts(srcOrder)[axis])), step.Mul(extent[axis])
	}
	shift, mask := b.swizzle()
	cell = cell.Xor(cell.ShrC(shift).AndC(mask))
	own := 0 // every bit that the thread's own cell can have
	for bit := 1; bit < threads; bit *= 2 {
		own |= b.cell(b.coordinates(o, bit))
	}
	for place := 0; place < b.size(); place += threads {
		c := b.coordinates(o, place)
		// What can be added, rather than xored, becomes an offset in the instruction.
		it := item{position, cell.XorC(b.cell(c) & own).AddC(b.cell(c) &^ own), ptx.Const(k, true)}
		for axis, n := range c {
			it.position, it.valid = it.position.Add(stride[axis].MulC(n)), it.valid.And(left[axis].GtC(n))
		}
		items = append(items, it)
	}
	return items
}
