package chol

import (
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/move"
)

// Solve sets b to (l·lᴴ)⁻¹·b.
func Solve(s *driver.Stream, l, b dense.Matrix) error {
	t := dense.Triangle{Matrix: l, Uplo: blas.Lower, Diag: blas.NonUnit}
	if err := dense.Trsm(s, blas.Left, t, b); err != nil {
		return err
	}
	return dense.Trsm(s, blas.Left, t.H(), b)
}

// Multiply sets b to l·lᴴ·b.
func Multiply(s *driver.Stream, l, b dense.Matrix) error {
	t := dense.Triangle{Matrix: l, Uplo: blas.Lower, Diag: blas.NonUnit}
	if err := dense.Trmm(s, blas.Left, 1, t.H(), b); err != nil {
		return err
	}
	return dense.Trmm(s, blas.Left, 1, t, b)
}

// Invert sets all of dst, which may be l, to (l·lᴴ)⁻¹. It is exactly Hermitian.
func Invert(s *driver.Stream, dst, l dense.Matrix) error {
	job := dense.Job{Stream: s}
	defer job.Close()
	w := job.Matrix(l.Type, l.Rows, l.Cols)
	job.Do(func() error { return move.Copy(s, w, l, move.Lower) })
	job.Do(func() error { return invertLower(s, w, blas.NonUnit) })
	job.Do(func() error { return dense.Herk(s, 1, w.H(), 0, dst, blas.Lower) })
	job.Do(func() error { return move.Copy(s, w, dst, move.OnlyLower) })
	job.Do(func() error { return move.Copy(s, dst.H(), w, move.OnlyLower) })
	return job.Err
}

// InvertTriangle inverts t in place, and writes nothing else. A zero on the diagonal gives infinities or NaN.
func InvertTriangle(s *driver.Stream, t dense.Triangle) error {
	if t.Matrix.Conjugated = false; t.Uplo == blas.Upper {
		t.Matrix = t.Matrix.T()
	}
	return invertLower(s, t.Matrix, t.Diag)
}

// directOrder is the largest triangle that is inverted by solving with the identity.
var directOrder = 512

func invertLower(s *driver.Stream, l dense.Matrix, diag blas.Diag) error {
	n, job := l.Rows, dense.Job{Stream: s}
	defer job.Close()
	lower := func(from, to int) dense.Triangle {
		return dense.Triangle{Matrix: l.Slice(from, to, from, to), Uplo: blas.Lower, Diag: diag}
	}
	if n <= directOrder {
		inverse, unit := job.Matrix(l.Type, n, n), 0
		if diag == blas.Unit {
			unit = min(n, 1)
		}
		job.Do(func() error { return move.Fill(s, inverse, 1) })
		job.Do(func() error { return dense.Trsm(s, blas.Left, lower(0, n), inverse) })
		job.Do(func() error {
			return move.Copy(s, l.Slice(unit, n, 0, n-unit), inverse.Slice(unit, n, 0, n-unit), move.OnlyLower)
		})
		return job.Err
	}
	half := kit.CeilDiv(n, 2*directOrder) * directOrder
	first, between, second := lower(0, half), l.Slice(half, n, 0, half), lower(half, n)
	job.Do(func() error { return invertLower(s, first.Matrix, diag) })
	job.Do(func() error { return dense.Trmm(s, blas.Right, -1, first, between) })
	job.Do(func() error { return dense.Trsm(s, blas.Left, second, between) })
	job.Do(func() error { return invertLower(s, second.Matrix, diag) })
	return job.Err
}
