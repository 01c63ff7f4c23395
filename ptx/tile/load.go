package tile

import "github.com/oxicuda-go/oxicuda/ptx"

// Extent is the size of a matrix in a buffer, and the distance between the
// starts of its rows, or of its columns if it is column-major.
type Extent struct{ Rows, Cols, Stride ptx.Int }

// Load starts to fill t from the matrix src at (row, col), with zeros past its
// edges. Src is stored as t is, so a column-major matrix is passed as its
// transpose. One thread calls it, and done expects all of t's bytes.
func (t Shared[T]) Load(src ptx.TensorIn[T], row, col ptx.Int, done ptx.MBarrier) {
	t.Multicast(src, row, col, done, 1)
}

// Multicast is Load for a tile that every block of a cluster of the given size
// wants. Each block fetches its share for all of them, which divides the
// traffic from L2.
func (t Shared[T]) Multicast(src ptx.TensorIn[T], row, col ptx.Int, done ptx.MBarrier, cluster int) {
	var ranks uint16
	if cluster > 1 {
		ranks = 1<<cluster - 1
		if t.shape.ColMajor {
			t, row, col = t.T(), col, row
		}
		// Whole panels make fewer and larger boxes than groups of rows do.
		if rank := t.k.ClusterRank(); t.shape.Cols%(cluster*t.width) == 0 {
			t = t.Cols(rank, t.shape.Cols/cluster)
			col = col.Add(rank.MulC(t.shape.Cols))
		} else {
			t = t.Rows(rank, t.shape.Rows/cluster)
			row = row.Add(rank.MulC(t.shape.Rows))
		}
	}
	t.eachPanel(row, col, func(at ptx.Int, box ptx.Box, line, pos ptx.Int) {
		src.Multicast(ranks, t.mem, at, done, box, line, pos)
	})
}

// Store starts to copy t into the matrix dst at (row, col), dropping what is
// past its edges. The rules of [ptx.TensorOut.Store] apply.
func (t Shared[T]) Store(dst ptx.TensorOut[T], row, col ptx.Int) {
	t.eachPanel(row, col, func(at ptx.Int, box ptx.Box, line, pos ptx.Int) {
		dst.Store(t.mem, at, box, line, pos)
	})
}

func (t Shared[T]) eachPanel(row, col ptx.Int, move func(at ptx.Int, box ptx.Box, line, pos ptx.Int)) {
	lines, length := stored(t.shape, t.shape.Rows, t.shape.Cols)
	line, pos := stored(t.shape, row, col)
	for skip := 0; skip < length; skip += t.width {
		move(t.corner(0, skip), ptx.Box{Dims: []int{lines, t.width}, Swizzle: t.swizzle()}, line, pos.AddC(skip))
	}
}

// CopyAsync has all the block's threads start to fill t from the matrix in src
// at (row, col), with zeros past its edges. The matrix is stored as t is; its
// stride, and the tile's place along a line, are multiples of 16 bytes. The
// rules of [ptx.CopyAsync] apply.
func (t Shared[T]) CopyAsync(src ptx.In[T], e Extent, row, col ptx.Int, threads int) {
	k, piece := t.k, pieceBytes/sizeOf[T]()
	lines, length := stored(t.shape, t.shape.Rows, t.shape.Cols)
	perLine := length / piece
	if threads < perLine || threads%perLine != 0 || lines%(threads/perLine) != 0 {
		k.Fail("%d threads cannot share a tile of %+v evenly", threads, t.shape)
	}
	line, pos := k.ThreadIdx().X.DivC(perLine), k.ThreadIdx().X.RemC(perLine).MulC(piece)
	srcLines, srcLength := stored(t.shape, e.Rows, e.Cols)
	srcLine, srcPos := stored(t.shape, row, col)
	srcLine, srcPos = srcLine.Add(line), srcPos.Add(pos)

	inLine, linesLeft := srcLength.Sub(srcPos).MaxC(0).MinC(piece), srcLines.Sub(srcLine)
	from := srcLine.Mul(e.Stride).Add(srcPos)
	for down := 0; down < lines; down += threads / perLine {
		valid := ptx.Select(linesLeft.GtC(down), inLine, k.Int(0))
		ptx.CopyAsync(t.mem, t.index(line, pos, down, 0), src, from.Add(e.Stride.MulC(down)), piece, valid)
	}
}
