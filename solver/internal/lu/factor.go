// Package lu is Gaussian elimination with partial pivoting, and what its factors give.
//
// Pivots are LAPACK's, counted from zero: step i swapped rows i and pivots[i].
package lu

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Tuning is how a factorisation is cut up.
type Tuning struct {
	Leaf    int // columns for each launch of a leaf kernel: a power of two from 4 to 32
	Threads int // in a block of the resident kernel, a power of two from 32. With none the portable kernel runs.
	Cluster int // the most blocks in a cluster: zero, or a power of two from 2. A taller leaf takes a cooperative grid.
	Panel   int // columns at which the recursion ends
	Ahead   int // columns that a second stream factors during each update, or zero
	Piece   int // tiles in each product of such an update
}

// TuningFor returns the default for a matrix.
func TuningFor(d driver.Device, a dense.Matrix) Tuning {
	if !d.Features.Has(kernel.Warps | ptx.FeatureGridBarrier) {
		return Tuning{Leaf: 8, Panel: 64}
	}
	t := Tuning{Leaf: min(kernel.WarpSize, rowBytes/a.Type.Size()), Threads: 256, Panel: 256}
	if d.Features.Has(kernel.Clusters) {
		t.Cluster = largeCluster
	}
	if min(a.Rows, a.Cols) >= 2048 && d.Processors >= 4*largeCluster {
		t.Ahead, t.Piece = t.Panel, d.Processors-largeCluster
	}
	return t
}

// Factor replaces a checked matrix with L, whose unit diagonal is not stored, and U. There is a pivot
// for each element of the diagonal. As in LAPACK, a singular matrix is factored too, and leaves a zero on U's diagonal.
func Factor(s *driver.Stream, a dense.Matrix, pivots memory.Buffer[int32]) error {
	return TuningFor(s.Context().Device(), a).Factor(s, a, pivots)
}

// Factor is the function [Factor], cut up this way.
func (t Tuning) Factor(s *driver.Stream, a dense.Matrix, pivots memory.Buffer[int32]) error {
	n := min(a.Rows, a.Cols)
	switch {
	case pivots.Len() != n:
		return dense.Invalid("there are %d pivots; a %d×%d matrix has %d", pivots.Len(), a.Rows, a.Cols, n)
	case a.Rows > math.MaxInt32/2:
		return fmt.Errorf("%w: a has %d rows, and pivots count up to 2³⁰", driver.ErrLimit, a.Rows)
	case n == 0:
		return nil
	}
	e := elimination{Tuning: t, s: s, a: a, pivots: pivots}
	e.limitCluster()
	if t.Ahead > 0 {
		return e.lookAhead()
	}
	if err := e.factor(span{0, n}); err != nil {
		return err
	}
	return e.update(span{0, n}, span{n, a.Cols}, dense.Gemm)
}

// elimination is a factorisation's work on one stream.
type elimination struct {
	Tuning
	s      *driver.Stream
	a      dense.Matrix
	pivots memory.Buffer[int32]
}

// span is a range of rows or columns.
type span struct{ from, to int }

func (r span) len() int { return r.to - r.from }

func (e elimination) block(rows, cols span) dense.Matrix {
	return e.a.Slice(rows.from, rows.to, cols.from, cols.to)
}

// below returns the rows from one on.
func (e elimination) below(row int) span { return span{row, e.a.Rows} }

// factor eliminates some columns, which are up to date, and touches no others.
func (e elimination) factor(cols span) error {
	if cols.len() <= e.Panel {
		return e.panel(cols)
	}
	middle := cols.from + kit.CeilDiv(cols.len(), 2*e.Panel)*e.Panel
	left, right := span{cols.from, middle}, span{middle, cols.to}
	if err := e.factor(left); err != nil {
		return err
	}
	if err := e.update(left, right, dense.Gemm); err != nil {
		return err
	}
	if err := e.factor(right); err != nil {
		return err
	}
	return e.swap(right, left)
}

// panel is factor in two launches for each leaf.
func (e elimination) panel(cols span) error {
	for j := cols.from; j < cols.to; j += e.Leaf {
		leaf := span{j, min(j+e.Leaf, cols.to)}
		if err := e.leaf(leaf, cols); err != nil {
			return err
		}
		if err := e.subtract(leaf, span{leaf.to, cols.to}, dense.Gemm); err != nil {
			return err
		}
	}
	return nil
}

// product is [dense.Gemm], or its like.
type product func(s *driver.Stream, alpha float64, a, b dense.Matrix, beta float64, c dense.Matrix) error

// update applies the elimination of some columns to others, on their right.
func (e elimination) update(done, cols span, gemm product) error {
	if cols.len() == 0 {
		return nil
	}
	if err := e.swap(done, cols); err != nil {
		return err
	}
	if err := dense.Trsm(e.s, blas.Left, lower(e.block(done, done)), e.block(done, cols)); err != nil {
		return err
	}
	return e.subtract(done, cols, gemm)
}

// subtract is the last step of an update, which leaves the Schur complement.
func (e elimination) subtract(done, cols span, gemm product) error {
	rest := e.below(done.to)
	if rest.len() == 0 || cols.len() == 0 {
		return nil
	}
	return gemm(e.s, -1, e.block(rest, done), e.block(done, cols), 1, e.block(rest, cols))
}

// swap applies the pivots of some columns to others.
func (e elimination) swap(done, cols span) error {
	return SwapRows(e.s, e.block(e.below(0), cols), e.pivots.Slice(done.from, done.to), done.from, false)
}

func lower(a dense.Matrix) dense.Triangle {
	return dense.Triangle{Matrix: a, Uplo: blas.Lower, Diag: blas.Unit}
}

func upper(a dense.Matrix) dense.Triangle {
	return dense.Triangle{Matrix: a, Uplo: blas.Upper, Diag: blas.NonUnit}
}
