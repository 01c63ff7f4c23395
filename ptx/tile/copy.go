package tile

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// share divides a tile's 16-byte pieces among a block's threads. Each thread has
// one place along the lines, in every step-th line.
type share struct {
	line, pos   ptx.Int // of this thread's first piece
	lines, step int
	piece       int // elements in each
}

func shareOf[T dtype.Number](t Shared[T], threads int) share {
	piece, thread := pieceBytes/sizeOf[T](), t.k.ThreadIdx().X
	lines, length := stored(t.shape, t.shape.Rows, t.shape.Cols)
	perLine := length / piece
	if threads < perLine || threads%perLine != 0 || lines%(threads/perLine) != 0 {
		t.k.Fail("%d threads cannot share a tile of %+v evenly", threads, t.shape)
	}
	return share{thread.DivC(perLine), thread.RemC(perLine).MulC(piece), lines, threads / perLine, piece}
}

// source is where a thread's first piece of a tile lies in a matrix.
type source struct {
	index  ptx.Int
	inLine ptx.Int // how many of its elements are inside the matrix
	lines  ptx.Int // how many lines the matrix has from there on
}

func (s share) source(shape Shape, e Extent, row, col ptx.Int) source {
	lines, length := stored(shape, e.Rows, e.Cols)
	line, pos := stored(shape, row, col)
	line, pos = line.Add(s.line), pos.Add(s.pos)
	return source{line.Mul(e.Stride).Add(pos), length.Sub(pos).MaxC(0).MinC(s.piece), lines.Sub(line)}
}

// CopyAsync has all the block's threads start to fill t from the matrix in src
// at (row, col), with zeros past its edges. The matrix is stored as t is; its
// stride, and the tile's place along a line, are multiples of 16 bytes. The
// rules of [ptx.CopyAsync] apply.
func (t Shared[T]) CopyAsync(src ptx.In[T], e Extent, row, col ptx.Int, threads int) {
	s := shareOf(t, threads)
	from := s.source(t.shape, e, row, col)
	for down := 0; down < s.lines; down += s.step {
		valid := ptx.Select(from.lines.GtC(down), from.inLine, t.k.Int(0))
		ptx.CopyAsync(t.mem, t.index(s.line, s.pos, down, 0), src, from.index.Add(e.Stride.MulC(down)), s.piece, valid)
	}
}

// Fetcher does what [Shared.CopyAsync] does, on any device, by way of registers.
type Fetcher[T dtype.Number] struct {
	k      *ptx.Builder
	shape  Shape
	src    ptx.In[T]
	extent Extent
	share

	row, col ptx.Var[int]      // of the tile that was last fetched
	words    []ptx.Var[uint32] // this thread's pieces of it, unless it crosses an edge
}

const pieceWords = pieceBytes / 4

// NewFetcher makes a fetcher of the ring's tiles from the matrix in src, for a
// block of that many threads. T is at most 32 bits wide.
func NewFetcher[T dtype.Number](r Ring[T], src ptx.In[T], e Extent, threads int) *Fetcher[T] {
	k := r.first.k
	f := &Fetcher[T]{k: k, shape: r.first.shape, src: src, extent: e, share: shareOf(r.first, threads), row: ptx.NewVar(k.Int(0)), col: ptx.NewVar(k.Int(0))}
	for range f.lines / f.step * pieceWords {
		f.words = append(f.words, ptx.NewVar(ptx.Const[uint32](k, 0)))
	}
	return f
}

// Fetch starts to read the tile at (row, col).
func (f *Fetcher[T]) Fetch(row, col ptx.Int) {
	f.row.Set(row)
	f.col.Set(col)
	f.k.If(f.inside(row, col), func() {
		from, perWord := f.source(f.shape, f.extent, row, col), f.piece/pieceWords
		for n := range f.lines / f.step {
			values := f.src.Load(from.index.Add(f.extent.Stride.MulC(n*f.step)), f.piece)
			for i := range pieceWords {
				f.words[n*pieceWords+i].Set(ptx.Pack(values[i*perWord:][:perWord]...).Bits)
			}
		}
	})
}

// Publish writes the tile that was last fetched to t. Other threads see it after a barrier.
func (f *Fetcher[T]) Publish(t Shared[T]) {
	k, row, col := f.k, f.row.Get(), f.col.Get()
	k.If(f.inside(row, col), func() {
		for n := range f.lines / f.step {
			var values []ptx.Val[T]
			for _, word := range f.words[n*pieceWords:][:pieceWords] {
				values = append(values, ptx.Packed[T]{Bits: word.Get()}.Unpack()...)
			}
			t.mem.Store(t.index(f.line, f.pos, n*f.step, 0), values...)
		}
	}).Else(func() { // few tiles cross an edge, so these are read late, an element at a time
		from, values := f.source(f.shape, f.extent, row, col), make([]ptx.Val[T], f.piece)
		for down := range k.Stride(k.Int(0), k.Int(f.lines), k.Int(f.step)) {
			for i := range values {
				valid := down.Lt(from.lines).And(from.inLine.GtC(i))
				at := ptx.Select(valid, from.index.Add(f.extent.Stride.Mul(down)).AddC(i), k.Int(0))
				values[i] = ptx.Select(valid, f.src.At(at), ptx.Const(k, *new(T)))
			}
			t.mem.Store(t.index(f.line.Add(down), f.pos, 0, 0), values...)
		}
	})
}

func (f *Fetcher[T]) inside(row, col ptx.Int) ptx.Bool {
	return f.extent.holds(row, col, f.shape.Rows, f.shape.Cols)
}
