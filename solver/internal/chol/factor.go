// Package chol is the Cholesky factorisation, and what follows from it.
//
// It works on lower triangles. An upper one is the transpose of a lower.
package chol

import (
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Plan is the sizes of a factorisation's steps.
type Plan struct {
	Leaf
	Panel int  // columns for each update of the rest, in whole leaves
	Ahead bool // factor each panel on a second stream, while the one before updates the rest
}

// PlanFor returns the plan for a matrix of order n.
func PlanFor(d driver.Device, t dense.Type, n int) Plan {
	p := Plan{Leaf: Leaf{Width: 32, Rows: 32}, Panel: 256}
	if !d.Features.Has(kernel.Warps) {
		return p
	}
	if p.Leaf = (Leaf{Width: 64, Rows: 64}); t == dense.Float32 {
		p.Width = 128 // which in float64 is slower, and if complex is more than the registers hold
	}
	if p.Ahead = n >= 2048; n >= 6144 {
		p.Panel = 512
	}
	return p
}

// Factor replaces the lower triangle of a Hermitian matrix by l, where it is l·lᴴ, and waits.
// What is above the diagonal may hold anything, and is overwritten.
//
// It fails at the first pivot that is not positive and finite, and the columns before that
// are then l's. A NaN or an infinity anywhere in the triangle leads to such a pivot.
func Factor(s *driver.Stream, a dense.Matrix) error {
	return PlanFor(s.Context().Device(), a.Type, a.Rows).Factor(s, a)
}

// Factor is the package's [Factor], by this plan.
func (p Plan) Factor(s *driver.Stream, a dense.Matrix) error {
	if a.Empty() {
		return s.Err()
	}
	a.Conjugated = false // the conjugate's factor is the factor's conjugate
	job := dense.Job{Stream: s}
	defer job.Close()
	f := factoring{Plan: p, a: a, squares: job.Matrix(a.Type, p.Width, a.Cols), failed: job.Ints(1)}
	if p.Ahead {
		job.Do(func() error { return f.overlapped(s) })
	} else {
		job.Do(func() error { return f.inTurn(s) })
	}
	job.Do(func() error { return f.placeSquares(s) })
	var failed [1]int32
	job.Do(func() error { return f.failed.CopyTo(s, failed[:]) })
	if job.Err == nil && failed[0] > 0 {
		return dense.Fail(dense.ErrNotPositiveDefinite, a.Rows-int(failed[0]))
	}
	return job.Err
}

type factoring struct {
	Plan
	a dense.Matrix
	// Every block of a leaf reads its square on the diagonal, so none may write there.
	// The squares' factors wait here, side by side, as no later step needs them.
	squares dense.Matrix
	failed  memory.Buffer[int32] // the rows from the first bad pivot on
}

func (f factoring) inTurn(s *driver.Stream) error {
	for from, n := 0, f.a.Cols; from < n; from += f.Panel {
		to := min(from+f.Panel, n)
		if err := f.panel(s, from, to); err != nil {
			return err
		}
		if err := f.updateRest(s, from, to, to); err != nil {
			return err
		}
	}
	return nil
}

// overlapped gives the panels, which are bound by latency, a stream whose blocks go first.
func (f factoring) overlapped(s *driver.Stream) error {
	f.a.Bytes = f.a.Bytes.Unordered() // the runtime would merge so many ranges, and wait too often
	return dense.LookAhead(s, func(job *dense.Ahead) {
		for from, n := 0, f.a.Cols; from < n; from += f.Panel {
			to, next := min(from+f.Panel, n), min(from+2*f.Panel, n)
			job.Do(func() error { return f.panel(job.Front, from, to) })
			job.Follow(job.Front, s)
			job.Follow(s, job.Front)
			job.Do(func() error { return f.update(job.Front, from, to, next) })
			job.Do(func() error { return f.updateRest(s, from, to, next) })
		}
	})
}

// panel factors the columns from one to another, which all before them have updated.
func (f factoring) panel(s *driver.Stream, from, to int) error {
	if to-from <= f.Width {
		return f.leaf(s, from, to)
	}
	middle := from + kit.CeilDiv(to-from, 2*f.Width)*f.Width
	if err := f.panel(s, from, middle); err != nil {
		return err
	}
	if err := f.update(s, from, middle, to); err != nil {
		return err
	}
	return f.panel(s, middle, to)
}

// update applies some factored columns to those that follow, up to an end. One product
// that strays above the diagonal is sooner done than two that do not.
func (f factoring) update(s *driver.Stream, from, to, end int) error {
	n := f.a.Rows
	return dense.Gemm(s, -1, f.a.Slice(to, n, from, to), f.a.Slice(to, end, from, to).H(), 1, f.a.Slice(to, n, to, end))
}

// updateRest applies them to all columns from a first one on.
func (f factoring) updateRest(s *driver.Stream, from, to, first int) error {
	n := f.a.Rows
	return dense.Herk(s, -1, f.a.Slice(first, n, from, to), 1, f.a.Slice(first, n, first, n), blas.Lower)
}
