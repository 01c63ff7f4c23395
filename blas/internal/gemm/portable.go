package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// The portable kernel keeps within what every device has: 256 threads, as a
// square, and 16 KiB of shared memory.
const (
	side            = 16
	portableThreads = side * side
)

// portable is the kernel for every device and type. Each thread sums a few rows by
// a few columns of the tile in registers, from panels in shared memory. The next
// panels' loads are in flight meanwhile. TileK counts 32-bit sums.
type portable struct{}

var portableConfigs = []Config{{Portable, 128, 128, 8, 0, 1, 8, 0}, {Portable, 64, 64, 16, 0, 1, 16, 0}}

func (portable) traits() traits { return traits{name: Portable, defaults: portableConfigs} }

// fits refuses a tile of float64 that would spill.
func (portable) fits(p problem, c Config) bool { return p.sum() != view.Float64 || c.TileM <= 64 }

func (portable) pace(p problem, c Config) pace {
	// Shared memory's bandwidth is the limit here.
	return pace{depth: c.TileK * 4 / p.sum().Size(), cycles: c.slower(c.TileK, 96, 2)}
}

func (portable) launch(o order) error { return o.withBuffers(1) }

func (portable) define(k *ptx.Builder, v variant) {
	switch v.form.sum() {
	case view.Float64:
		definePortable[float64](k, v)
	case view.Int32:
		definePortable[int32](k, v)
	default:
		definePortable[float32](k, v)
	}
}

func definePortable[S sum](k *ptx.Builder, v variant) {
	k.SetBlock(portableThreads)
	f, thread := newFrame(k, v), k.ThreadIdx().X
	left := newPanel[S](k, elements[v.form.A].in(k), v.TileM, v.TileK, v.form.TransA, thread.DivC(side))
	right := newPanel[S](k, elements[v.form.B].in(k), v.TileN, v.TileK, !v.form.TransB, thread.RemC(side))
	lda, ldb := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	out := newResult(f)
	k.EndPrologue()

	for t := range f.tiles() {
		sums := make([][]ptx.Var[S], v.TileM/side)
		for i := range sums {
			sums[i] = zeros[S](k, v.TileN/side)
		}
		fetch := func(at ptx.Int) {
			left.fetch(t.a, tile.Extent{Rows: f.m, Cols: t.depth, Stride: lda}, t.row, at)
			right.fetch(t.b, tile.Extent{Rows: f.n, Cols: t.depth, Stride: ldb}, t.col, at)
		}
		fetch(k.Int(0))
		for at := range k.Stride(k.Int(0), t.depth, k.Int(left.depth)) {
			left.publish()
			right.publish()
			k.Barrier()
			fetch(at.AddC(left.depth))
			for d := range left.depth {
				ys := right.read(d)
				for i, x := range left.read(d) {
					for j, y := range ys {
						sums[i][j].Set(convert[S](valueOf(x).mulAdd(valueOf(y), valueOf(sums[i][j].Get()))))
					}
				}
			}
			k.Barrier()
		}
		var runs []run
		for i := range sums {
			for j := 0; j < len(sums[i]); j += right.vector {
				runs = append(runs, run{t.row.Add(left.place(i)), t.col.Add(right.place(j)), valuesOf(sums[i][j : j+right.vector]...)})
			}
		}
		out.writeEach(t, runs)
	}
}

// panel moves a few columns of a tile's rows of A, or of Bᵀ, into shared memory.
// There each column is contiguous, so a thread reads its rows as vectors.
type panel[S sum] struct {
	k        *ptx.Builder
	src      source
	colMajor bool

	rows, depth int
	vector      int     // elements in one read
	owner       ptx.Int // which of the side shares of the rows this thread multiplies
	shared      ptx.Shared[S]
	fetched     []ptx.Var[S]
}

func newPanel[S sum](k *ptx.Builder, src source, rows, depth int, colMajor bool, owner ptx.Int) panel[S] {
	size := view.TypeOf[S]().Size()
	p := panel[S]{k: k, src: src, colMajor: colMajor, rows: rows, depth: depth * 4 / size, vector: 16 / size, owner: owner}
	p.shared = ptx.NewShared[S](k, p.depth*p.pitch())
	p.fetched = zeros[S](k, rows*p.depth/portableThreads)
	return p
}

// pitch is padded by one vector, which spreads a row's elements over the banks.
func (p panel[S]) pitch() int { return p.rows + p.vector }

// element returns the i-th place that this thread fetches. Neighbouring threads
// get neighbours in memory.
func (p panel[S]) element(i int) (row, col ptx.Int) {
	thread := p.k.ThreadIdx().X
	if p.colMajor {
		return thread.RemC(p.rows), thread.DivC(p.rows).AddC(i * portableThreads / p.rows)
	}
	return thread.DivC(p.depth).AddC(i * portableThreads / p.depth), thread.RemC(p.depth)
}

// fetch loads the panel at (top, at) of the matrix at start. Places past an edge are
// moved onto it rather than branched around. Past the last row the sums are
// never stored, and past the last column the value is replaced by zero.
func (p panel[S]) fetch(start ptx.Int, e tile.Extent, top, at ptx.Int) {
	for i, fetched := range p.fetched {
		row, col := p.element(i)
		col = col.Add(at)
		line, pos := row.Add(top).Min(e.Rows.SubC(1)), col.Min(e.Cols.SubC(1))
		if p.colMajor {
			line, pos = pos, line
		}
		x := convert[S](p.src.at(start.Add(line.Mul(e.Stride)).Add(pos)))
		fetched.Set(ptx.Select(col.Lt(e.Cols), x, ptx.Const[S](p.k, 0)))
	}
}

// publish moves what was fetched to shared memory.
func (p panel[S]) publish() {
	for i, fetched := range p.fetched {
		row, col := p.element(i)
		p.shared.Set(col.MulC(p.pitch()).Add(row), fetched.Get())
	}
}

// place returns the i-th row that this thread multiplies.
func (p panel[S]) place(i int) ptx.Int {
	return p.owner.MulC(p.vector).AddC(i/p.vector*p.vector*side + i%p.vector)
}

// read returns this thread's rows of one column.
func (p panel[S]) read(col int) (values []ptx.Val[S]) {
	for i := 0; i < p.rows/side; i += p.vector {
		values = append(values, p.shared.Load(p.place(i).AddC(col*p.pitch()), p.vector)...)
	}
	return values
}
