package eigen

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// divide returns t's eigenvalues in ascending order, and writes its eigenvectors unless those are empty.
//
// The matrix is torn into blocks of order 1. Each level merges every pair of neighbours, of
// order half, in the same launches; the last pair may be short, or lack its second block. The blocks'
// eigenvectors are stacked in a matrix q of half columns. A merge's own are stacked in u, with its
// deflation multiplied in, so the shapes of the products q·u are known without waiting for the device.
func (c settings) divide(job *dense.Job, vectors dense.Matrix, t tridiagonal) dense.Matrix {
	s, n, e := job.Stream, t.d.Rows, t.d.Type
	top := 1 // the last level's half
	for 2*top < n {
		top *= 2
	}
	reals, ints := job.Matrix(e, n, realColumns), job.Ints(n*intColumns)
	us, spare := job.Matrix(e, n, n), job.Matrix(e, n, top+top/2)
	if job.Err != nil {
		return dense.Matrix{}
	}
	// stacked returns the place of blocks of an order. The levels alternate between two.
	stacked := func(order int) dense.Matrix {
		for level := top; level > 0; level /= 4 {
			if level == order {
				return spare.Slice(0, n, 0, order)
			}
		}
		return spare.Slice(0, n, top, top+order)
	}
	for half := 1; half <= top; half *= 2 {
		order := min(2*half, n)
		q, u, merged, each := stacked(half), us.Slice(0, n, 0, order), vectors, c.teamFor(s, order)
		if half < top {
			merged = stacked(order)
		}
		run := func(which step, by team, items int) {
			job.Do(func() error {
				return kernel.With().Numbers(t.d, t.e, reals, q, u).Words(ints).Ints(n, reals.Stride, half).Run(s, merger{e, which, by}, by.grid(s, items))
			})
		}
		if half == 1 {
			run(tearStep, 1, n)
		}
		run(sortStep, each, n)
		run(deflateStep, 1, kit.CeilDiv(n, 2*half))
		run(rootStep, each, n)
		run(weightStep, each, n)
		run(normStep, each, n)
		if half == top {
			run(finishStep, each, n)
		}
		if merged.Empty() {
			break
		}
		run(vectorStep, 1, n*kit.CeilDiv(order, vectorColumns))
		c.multiply(job, merged, q, u)
	}
	return reals.Slice(0, n, sortedColumn, sortedColumn+1)
}

// multiply sets each block's rows of dst to the product of its rows of q and of u.
func (c settings) multiply(job *dense.Job, dst, q, u dense.Matrix) {
	s, n, half := job.Stream, q.Rows, q.Cols
	if half < c.product {
		job.Do(func() error {
			return kernel.With(dst, q, u).Run(s, multiplier{dst.Type}, team(1).grid(s, n*dst.Cols))
		})
		return
	}
	even := n / half * half
	job.Do(func() error {
		return dense.MulStacked(s, n/half, q.Slice(0, even, 0, half), u.Slice(0, even, 0, u.Cols), dst.Slice(0, even, 0, u.Cols))
	})
	if even < n {
		job.Do(func() error {
			return dense.Gemm(s, 1, q.Slice(even, n, 0, n-even), u.Slice(even, n, 0, u.Cols), 0, dst.Slice(even, n, 0, u.Cols))
		})
	}
}

// multiplier is [settings.multiply] for blocks too small to fill a tile of Gemm.
type multiplier struct{ t dense.Type }

func (v multiplier) Name() (string, dense.Type)  { return "eigen_multiply", v.t }
func (multiplier) Single(f field.Field[float32]) { multiplyBlocks(f) }
func (multiplier) Double(f field.Field[float64]) { multiplyBlocks(f) }

func multiplyBlocks[F field.Real](f field.Field[F]) {
	k, dst, q, u := f.K, kernel.InOut(f), kernel.In(f), kernel.In(f)
	for at := range team(1).items(k, dst.Rows.Mul(dst.Cols)) {
		i, j, sum := at.Rem(dst.Rows), at.Div(dst.Rows), zero[F](k)
		first := i.Sub(i.Rem(q.Cols))
		for l := range k.Range(q.Cols.Min(q.Rows.Sub(first))) {
			addProduct(sum, q.At(i, l).Re, u.At(first.Add(l), j).Re)
		}
		dst.Set(i, j, field.Num[F]{Re: sum.Get()})
	}
}
