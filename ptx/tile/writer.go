package tile

import (
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// A Writer works in chunks of one strip by 128 bytes, or by less if its rows are short.
// Where chunks do not divide a row, its last overlaps the one before.
const (
	chunkBytes   = 128
	chunkBuffers = 2
)

// WriterBytes is the shared memory that a [Writer] takes for each warp. One from
// [NewBufferWriter] takes half, as does one that is [WriterConfig.Lean].
const WriterBytes = chunkBuffers * fragmentRows * chunkBytes

// Writer stores an accumulator into a row-major matrix with TMA, by way of
// shared memory. Each warp has its own buffers, so warps never wait for each other.
//
// A 16-bit result takes half the accumulator's registers, so the Writer keeps it
// in registers of its own, and the next product starts at once. [Writer.Step]
// then moves it out piece by piece, while the tensor cores are busy.
type Writer[S ptx.Sum, T dtype.Number] struct {
	c       *Accumulator[S]
	dst     ptx.TensorOut[T]
	copyOut func(chunk Shared[T], outer []ptx.Int, row, col ptx.Int) // in place of dst, if threads store
	buffers Ring[T]
	first   ptx.Int // this warp's first buffer
	each    int     // buffers that a warp has
	outer   int
	width   int // elements in a row of a chunk

	held  []ptx.Var[uint32] // the result that is waiting; none for 32-bit types
	place []ptx.Var[int]    // where it goes: its outer coordinates, row and column
	next  ptx.Var[int]      // its first chunk that has not left
}

// WriterConfig is a [Writer]'s settings.
type WriterConfig struct {
	_ struct{}

	Warps     int  // the consecutive warps that it serves, which all call its methods
	Outer     int  // the tensor's dimensions before a matrix's own two; see [Writer.WriteItem]
	Immediate bool // no result waits in registers, for a kernel that has none to spare
	Lean      bool // a warp has one buffer, not two, so a piece waits until the one before has left
}

// NewWriter makes a writer for c, whose rows take a multiple of 32 bytes as
// elements of type T, which is 16 or 32 bits wide. It serves so many consecutive warps.
func NewWriter[S ptx.Sum, T dtype.Number](c *Accumulator[S], dst ptx.TensorOut[T], warps int) *Writer[S, T] {
	return NewWriterWith(c, dst, WriterConfig{Warps: warps})
}

// NewWriterWith is [NewWriter] with every setting.
func NewWriterWith[S ptx.Sum, T dtype.Number](c *Accumulator[S], dst ptx.TensorOut[T], config WriterConfig) *Writer[S, T] {
	k, size, warps, buffers := c.k, sizeOf[T](), config.Warps, chunkBuffers
	if config.Lean {
		buffers = 1
	}
	if c.cooperative != nil {
		k.Fail("a Writer cannot store a cooperative accumulator; use Store")
	}
	if size != 2 && size != 4 || c.cols*size%(chunkBytes/4) != 0 {
		k.Fail("a Writer cannot store rows of %d elements of %d bytes", c.cols, size)
	}
	if warps < 1 || config.Outer < 0 {
		k.Fail("a Writer cannot have %d warps and %d outer dimensions", warps, config.Outer)
	}
	width := chunkWidth(c.cols, size)
	w := &Writer[S, T]{
		c: c, dst: dst, each: buffers, outer: config.Outer, width: width,
		buffers: NewRing[T](k, warps*buffers, Shape{Rows: fragmentRows, Cols: width}),
		first:   c.warp.RemC(warps).MulC(buffers),
	}
	if size == 2 && !config.Immediate {
		for range w.outer + 2 {
			w.place = append(w.place, ptx.NewVar(k.Int(0)))
		}
		w.next = ptx.NewVar(k.Int(w.chunks()))
		for range len(c.strips) * w.words(c.cols) {
			w.held = append(w.held, ptx.NewVar(ptx.Const[uint32](k, 0)))
		}
	}
	return w
}

// chunkWidth returns how many elements of a row a chunk has.
func chunkWidth(cols, size int) int {
	widest := min(1<<(bits.Len(uint(cols))-1), chunkBytes/size)
	if exact := cols & -cols; exact*size == chunkBytes/2 && cols/exact <= 3 {
		return exact
	}
	return widest
}

// Write takes the accumulator's finished sums for the matrix at (row, col),
// after which it may be reused. What is past the matrix's edges is dropped,
// though finish sees those places too.
func (w *Writer[S, T]) Write(row, col ptx.Int, finish Epilogue[S, T]) {
	w.WriteItem(nil, row, col, finish)
}

// WriteItem is Write into the matrix that has those outer coordinates.
func (w *Writer[S, T]) WriteItem(outer []ptx.Int, row, col ptx.Int, finish Epilogue[S, T]) {
	if len(outer) != w.outer {
		w.c.k.Fail("the Writer was made for %d outer coordinates, and is given %d", w.outer, len(outer))
	}
	place := slices.Concat(outer, []ptx.Int{row, col})
	var words []ptx.Packed[T]
	if w.held == nil {
		for n := range w.chunks() {
			from, to := w.span(n)
			words = append(words, w.finish(len(words), to, row, col, finish)...)
			w.send(n, place, words[from:to])
		}
		return
	}
	w.sendHeld()
	for i, word := range w.finish(0, len(w.held), row, col, finish) {
		w.held[i].Set(word.Bits)
	}
	for i, x := range place {
		w.place[i].Set(x)
	}
	w.next.Set(w.c.k.Int(0))
}

// Step sends on a little of the last result, if any is waiting. Call it in the
// main loop, just after starting a product.
func (w *Writer[S, T]) Step() {
	if w.held == nil {
		return
	}
	k, next := w.c.k, w.next.Get()
	k.If(next.LtC(w.chunks()), func() {
		for n := range w.chunks() {
			k.If(next.EqC(n), func() {
				from, to := w.span(n)
				words := make([]ptx.Packed[T], to-from)
				for i := range words {
					words[i].Bits = w.held[from+i].Get()
				}
				place := make([]ptx.Int, len(w.place))
				for i, x := range w.place {
					place[i] = x.Get()
				}
				w.send(n, place, words)
			})
		}
		w.next.Set(next.AddC(1))
	})
}

// Flush sends all that is waiting, and waits until the block may end.
func (w *Writer[S, T]) Flush() {
	w.sendHeld()
	if w.copyOut == nil {
		w.lead(func() { w.c.k.WaitStoresRead(0) })
	}
}

func (w *Writer[S, T]) sendHeld() {
	if w.held != nil {
		for range w.c.k.While(func() ptx.Bool { return w.next.Get().LtC(w.chunks()) }) {
			w.Step()
		}
	}
}

func (w *Writer[S, T]) perStrip() int { return (w.c.cols + w.width - 1) / w.width }
func (w *Writer[S, T]) chunks() int   { return len(w.c.strips) * w.perStrip() }

// words returns how many each lane has of so many columns of a strip.
func (w *Writer[S, T]) words(cols int) int { return fragmentRows * cols * sizeOf[T]() / 4 / warpSize }

// corner returns the strip and the first column of chunk n.
func (w *Writer[S, T]) corner(n int) (strip, col int) {
	return n / w.perStrip(), min(n%w.perStrip()*w.width, w.c.cols-w.width)
}

// span returns which of a lane's words chunk n has.
func (w *Writer[S, T]) span(n int) (from, to int) {
	strip, col := w.corner(n)
	from = w.words(strip*w.c.cols + col)
	return from, from + w.words(w.width)
}

// lead runs f in the one lane that issues the warp's stores.
func (w *Writer[S, T]) lead(f func()) { w.c.k.If(laneOf(w.c.k).EqC(0), f) }

// finish returns some of this lane's words.
func (w *Writer[S, T]) finish(from, to int, row, col ptx.Int, finish Epilogue[S, T]) (words []ptx.Packed[T]) {
	for word := from; word < to; word++ {
		values := make([]ptx.Val[T], 4/sizeOf[T]())
		for i := range values {
			sum := word*len(values) + i
			strip, j := sum/(w.c.cols/2), sum%(w.c.cols/2)
			down, right := w.c.place(strip, j)
			values[i] = finish(row.Add(down), col.Add(right), w.c.strips[strip][j].Get())
		}
		words = append(words, ptx.Pack(values...))
	}
	return words
}

// send puts chunk n in a buffer, and starts its store.
func (w *Writer[S, T]) send(n int, place []ptx.Int, words []ptx.Packed[T]) {
	outer, row, col := place[:w.outer], place[w.outer], place[w.outer+1]
	k, buffer := w.c.k, w.buffers.At(w.first.AddC(n%w.each))
	strip, skip := w.corner(n)
	row, col = row.Add(w.c.stripRow(strip)), col.AddC(skip)
	if w.copyOut != nil {
		k.SubgroupBarrier()
		fill(buffer, words)
		k.SubgroupBarrier()
		w.copyOut(buffer, outer, row, col)
		return
	}
	others := w.each - 1 // the stores that may still be reading other buffers
	if n == 0 && w.chunks()%w.each != 0 {
		others = 0 // the last result ended in this buffer
	}
	w.lead(func() { k.WaitStoresRead(others) })
	k.SubgroupBarrier()
	fill(buffer, words)
	k.FenceAsync()
	k.SubgroupBarrier()
	w.lead(func() {
		buffer.Item(outer...).Store(w.dst, row, col)
		k.CommitStores()
	})
}

// fill writes a strip, laid out as an accumulator's is, to a tile of 16 rows.
func fill[T dtype.Number](t Shared[T], words []ptx.Packed[T]) {
	if sizeOf[T]() == 2 {
		for i := 0; i < len(words); i += 4 {
			ptx.StoreMatrices(t.mem, t.fragment(0, i/2*fragmentCols, false), words[i:i+4], false)
		}
		return
	}
	lane := laneOf(t.k)
	for i := 0; i < len(words); i += 2 {
		at := t.index(lane.DivC(4), lane.RemC(4).MulC(2), i/2%2*8, i/4*fragmentCols)
		t.mem.Store(at, words[i].Unpack()[0], words[i+1].Unpack()[0])
	}
}
