package tile

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// NewBufferWriter makes a [Writer] whose threads store, for a row-major matrix
// that TMA cannot: one of any stride and alignment, or whose size only the device
// knows. Unlike [Store] it writes whole lines, and it overlaps the next product.
//
// Locate turns the outer coordinates of a write, which mean whatever the caller
// likes, into the index in dst at which the matrix starts, and its extent.
func NewBufferWriter[S ptx.Sum, T dtype.Number](c *Accumulator[S], dst ptx.InOut[T], config WriterConfig,
	locate func(outer []ptx.Int) (start ptx.Int, e Extent),
) *Writer[S, T] {
	config.Lean = true // a chunk has left before the next comes
	w := NewWriterWith(c, ptx.TensorOut[T]{}, config)
	w.copyOut = toBuffer(c.k, dst, locate)
	return w
}

// Sibling returns a writer of another accumulator, of the same size, that takes no shared
// memory of its own. W comes from [NewBufferWriter], as do the other arguments, and is Immediate.
func (w *Writer[S, T]) Sibling(c *Accumulator[S], dst ptx.InOut[T], locate func(outer []ptx.Int) (start ptx.Int, e Extent)) *Writer[S, T] {
	if w.copyOut == nil || w.held != nil || c.rows != w.c.rows || c.cols != w.c.cols || c.warps != w.c.warps {
		c.k.Fail("only an immediate buffer writer has siblings, and their accumulators are like its own")
	}
	sibling := *w
	sibling.c, sibling.copyOut = c, toBuffer(c.k, dst, locate)
	return &sibling
}

func toBuffer[T dtype.Number](k *ptx.Builder, dst ptx.InOut[T], locate func([]ptx.Int) (ptx.Int, Extent)) func(Shared[T], []ptx.Int, ptx.Int, ptx.Int) {
	return func(chunk Shared[T], outer []ptx.Int, row, col ptx.Int) {
		start, e := locate(outer)
		corner, lines, length := start.Add(row.Mul(e.Stride)).Add(col), e.Rows.Sub(row).MinC(fragmentRows), e.Cols.Sub(col)
		aligned := corner.Or(e.Stride).AndC(pieceBytes/sizeOf[T]() - 1).EqC(0)
		k.If(aligned.And(length.GeC(chunk.width)), func() {
			copyPieces(chunk, dst, corner, e.Stride, lines)
		}).Else(func() {
			copyElements(chunk, dst, corner, e.Stride, lines, length)
		})
	}
}

// copyPieces has a warp store the first lines of a chunk, 16 bytes to a lane.
func copyPieces[T dtype.Number](t Shared[T], dst ptx.InOut[T], corner, stride, lines ptx.Int) {
	piece, lane := pieceBytes/sizeOf[T](), laneOf(t.k)
	perLine := t.width / piece
	pos := lane.RemC(perLine).MulC(piece)
	for line := range t.k.Stride(lane.DivC(perLine), lines, t.k.Int(warpSize/perLine)) {
		dst.Store(corner.Add(line.Mul(stride)).Add(pos), t.mem.Load(t.index(line, pos, 0, 0), piece)...)
	}
}

// copyElements is copyPieces for the start of each line, an element to a lane.
func copyElements[T dtype.Number](t Shared[T], dst ptx.InOut[T], corner, stride, lines, length ptx.Int) {
	const together = 4 // lines whose reads overlap
	k, lane := t.k, laneOf(t.k)
	for top := range k.Stride(k.Int(0), lines, k.Int(together)) {
		values := make([]ptx.Val[T], together*t.width/warpSize)
		place := func(i int) (line, pos ptx.Int) {
			return top.AddC(i * warpSize / t.width), lane.AddC(i * warpSize % t.width)
		}
		for i := range values {
			line, pos := place(i)
			values[i] = t.mem.At(t.index(line, pos, 0, 0))
		}
		for i, x := range values {
			line, pos := place(i)
			at := corner.Add(line.Mul(stride)).Add(pos)
			k.If(line.Lt(lines).And(pos.Lt(length)), func() { dst.Set(at, x) })
		}
	}
}
