package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// factor is the parts of the tensor-core kernels that depend on the type of A and
// B. Each method declares the parameters for those two, and their stages in shared memory.
type factor interface {
	byTMA(f frame) tmaStages
	byThreads(k *ptx.Builder, v variant, threads int) func(f frame, t spot, c sums, down, across ptx.Int)
}

var factors = map[view.Type]factor{
	view.Float16: factorOf[dtype.Float16]{}, view.BFloat16: factorOf[dtype.BFloat16]{},
	view.E4M3: factorOf[dtype.E4M3]{}, view.E5M2: factorOf[dtype.E5M2]{},
	view.Float32: factorOf[float32]{}, view.Int8: factorOf[int8]{},
}

// sums is where tensor cores add: in single, or for integers in whole.
type sums struct {
	single accumulator
	whole  *tile.Accumulator[int32]
}

// settle leaves finished sums in single, which costs no instruction.
func (c sums) settle() {
	if c.whole != nil {
		to := c.single.Vars()
		for i, sum := range c.whole.Vars() {
			to[i].Set(valueOf(sum.Get()).bits())
		}
	}
}

type factorOf[T ptx.Factor] struct{}

// rings makes the stages, stored as the matrices are.
func (factorOf[T]) rings(k *ptx.Builder, v variant) (a, b tile.Ring[T]) {
	padded, depth := v.Family == Cooperative, v.depth(v.form.A)
	return tile.NewRing[T](k, v.Stages, tile.Shape{Rows: v.TileM, Cols: depth, ColMajor: v.form.TransA, Padded: padded}),
		tile.NewRing[T](k, v.Stages, tile.Shape{Rows: depth, Cols: v.TileN, ColMajor: v.form.TransB, Padded: padded})
}

// byThreads returns the main loop of a kernel whose warps both copy and multiply.
func (f factorOf[T]) byThreads(k *ptx.Builder, v variant, threads int) func(frame, spot, sums, ptx.Int, ptx.Int) {
	a, b := ptx.Param[ptx.In[T]](k), ptx.Param[ptx.In[T]](k)
	lda, ldb := ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	as, bs := f.rings(k, v)
	warpM, warpN := v.warpTile()
	depth := v.depth(v.form.A)
	return func(f frame, t spot, c sums, down, across ptx.Int) {
		left, right := offset(t.a, v.form.TransA, f.m, t.depth, lda), offset(t.b, v.form.TransB, t.depth, f.n, ldb)
		row, col := left.row.Add(t.row), right.col.Add(t.col)
		multiply := func(slot ptx.Int) {
			x, y := as.At(slot).Rows(down, warpM), bs.At(slot).Cols(across, warpN)
			if c.whole != nil {
				tile.MulAdd(c.whole, x, y)
			} else {
				tile.MulAdd(c.single, x, y)
			}
		}
		if v.Family == Ampere {
			tile.Multistage(k, v.Stages, tile.Count(t.depth, depth), func(slot, step ptx.Int) {
				as.At(slot).CopyAsync(a, left.Extent, row, left.col.Add(step.MulC(depth)), threads)
				bs.At(slot).CopyAsync(b, right.Extent, right.row.Add(step.MulC(depth)), col, threads)
			}, multiply)
			return
		}
		x, y := tile.NewFetcher(as, a, left.Extent, threads), tile.NewFetcher(bs, b, right.Extent, threads)
		tile.Prefetching(k, v.Stages, tile.Count(t.depth, depth), func(step ptx.Int) {
			x.Fetch(row, left.col.Add(step.MulC(depth)))
			y.Fetch(right.row.Add(step.MulC(depth)), col)
		}, func(slot ptx.Int) {
			x.Publish(as.At(slot))
			y.Publish(bs.At(slot))
		}, multiply)
	}
}

// window is a matrix that starts inside its buffer, as the far end of one with
// longer lines that starts with the buffer.
type window struct {
	tile.Extent
	row, col ptx.Int // of its first element
}

func offset(start ptx.Int, colMajor bool, rows, cols, stride ptx.Int) window {
	w := window{row: start.Builder().Int(0), col: start}
	if colMajor {
		w.row, w.col = w.col, w.row
	}
	w.Extent = tile.Extent{Rows: rows.Add(w.row), Cols: cols.Add(w.col), Stride: stride}
	return w
}
