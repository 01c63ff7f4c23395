package gemm

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// The portable kernel keeps within what every device has: 256 threads, as a
// square, and 16 KiB of shared memory.
const (
	side            = 16
	portableThreads = side * side
)

// portable defines the kernel for every device and type. Each thread sums a few
// rows by a few columns of the tile in registers, from panels in shared memory.
// The next panels' loads are in flight meanwhile.
func portable[A, B, C dtype.Float, S sum](v variant) *ptx.Kernel {
	return ptx.Define(v.name(), func(k *ptx.Builder, a ptx.In[A], b ptx.In[B], c ptx.InOut[C], m, n, depth, lda, ldb, ldc ptx.Int, alpha, beta ptx.Val[S], band ptx.Int) {
		k.SetBlock(portableThreads)
		thread := k.ThreadIdx().X
		left := newPanel[A, S](k, a, tile.Extent{Rows: m, Cols: depth, Stride: lda}, v.TileM, v.TileK, v.form.TransA, thread.DivC(side))
		right := newPanel[B, S](k, b, tile.Extent{Rows: n, Cols: depth, Stride: ldb}, v.TileN, v.TileK, !v.form.TransB, thread.RemC(side))
		finish := epilogue(v, alpha, beta, c, ldc)

		for row, col := range tile.Walk(k, v.plan(m, n, band)) {
			sums := make([][]ptx.Var[S], v.TileM/side)
			for i := range sums {
				sums[i] = zeros[S](k, v.TileN/side)
			}
			left.fetch(row, k.Int(0))
			right.fetch(col, k.Int(0))
			for at := range k.Stride(k.Int(0), depth, k.Int(left.depth)) {
				left.publish()
				right.publish()
				k.Barrier()
				left.fetch(row, at.AddC(left.depth))
				right.fetch(col, at.AddC(left.depth))
				for d := range left.depth {
					ys := right.read(d)
					for i, x := range left.read(d) {
						for j, y := range ys {
							sums[i][j].Set(ptx.FMA(x, y, sums[i][j].Get()))
						}
					}
				}
				k.Barrier()
			}
			for i := range sums {
				for j, sum := range sums[i] {
					r, s := row.Add(left.place(i)), col.Add(right.place(j))
					k.If(r.Lt(m).And(s.Lt(n)), func() { c.Set(r.Mul(ldc).Add(s), finish(r, s, sum.Get())) })
				}
			}
		}
	})
}

// panel moves a few columns of a tile's rows of A, or of Bᵀ, into shared memory.
// There each column is contiguous, so a thread reads its rows as vectors.
type panel[T dtype.Float, S sum] struct {
	k        *ptx.Builder
	src      ptx.In[T]
	extent   tile.Extent
	colMajor bool

	rows, depth int
	vector      int     // elements in one read
	owner       ptx.Int // which of the side shares of the rows this thread multiplies
	shared      ptx.Shared[S]
	fetched     []ptx.Var[S]
}

func newPanel[T dtype.Float, S sum](k *ptx.Builder, src ptx.In[T], e tile.Extent, rows, depth int, colMajor bool, owner ptx.Int) panel[T, S] {
	size := int(unsafe.Sizeof(S(0)))
	p := panel[T, S]{k: k, src: src, extent: e, colMajor: colMajor, rows: rows, depth: depth * 4 / size, vector: 16 / size, owner: owner}
	p.shared = ptx.NewShared[S](k, p.depth*p.pitch())
	p.fetched = zeros[S](k, rows*p.depth/portableThreads)
	return p
}

// pitch is padded by one vector, which spreads a row's elements over the banks.
func (p panel[T, S]) pitch() int { return p.rows + p.vector }

// element returns the i-th place that this thread fetches. Neighbouring threads
// get neighbours in memory.
func (p panel[T, S]) element(i int) (row, col ptx.Int) {
	thread := p.k.ThreadIdx().X
	if p.colMajor {
		return thread.RemC(p.rows), thread.DivC(p.rows).AddC(i * portableThreads / p.rows)
	}
	return thread.DivC(p.depth).AddC(i * portableThreads / p.depth), thread.RemC(p.depth)
}

// fetch loads the panel at (top, at) into registers. Places past an edge are
// moved onto it rather than branched around. Past the last row the sums are
// never stored, and past the last column the value is replaced by zero.
func (p panel[T, S]) fetch(top, at ptx.Int) {
	for i, fetched := range p.fetched {
		row, col := p.element(i)
		col = col.Add(at)
		line, pos := row.Add(top).Min(p.extent.Rows.SubC(1)), col.Min(p.extent.Cols.SubC(1))
		if p.colMajor {
			line, pos = pos, line
		}
		x := ptx.Convert[S](p.src.At(line.Mul(p.extent.Stride).Add(pos)))
		fetched.Set(ptx.Select(col.Lt(p.extent.Cols), x, ptx.Const[S](p.k, 0)))
	}
}

// publish moves what was fetched to shared memory.
func (p panel[T, S]) publish() {
	for i, fetched := range p.fetched {
		row, col := p.element(i)
		p.shared.Set(col.MulC(p.pitch()).Add(row), fetched.Get())
	}
}

// place returns the i-th row that this thread multiplies.
func (p panel[T, S]) place(i int) ptx.Int {
	return p.owner.MulC(p.vector).AddC(i/p.vector*p.vector*side + i%p.vector)
}

// read returns this thread's rows of one column.
func (p panel[T, S]) read(col int) (values []ptx.Val[S]) {
	for i := 0; i < p.rows/side; i += p.vector {
		values = append(values, p.shared.Load(p.place(i).AddC(col*p.pitch()), p.vector)...)
	}
	return values
}

func zeros[S sum](k *ptx.Builder, n int) []ptx.Var[S] {
	vars := make([]ptx.Var[S], n)
	for i := range vars {
		vars[i] = ptx.NewVar(ptx.Const[S](k, 0))
	}
	return vars
}
