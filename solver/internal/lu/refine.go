package lu

import (
	"errors"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/estimate"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
	"github.com/oxicuda-go/oxicuda/solver/internal/move"
)

// Refinement is how a solve in mixed precision went.
type Refinement struct {
	Steps    int
	FellBack bool
}

// SolveSystem sets dst, which may overlap the others, to a⁻¹·b. It checks its arguments.
// Given somewhere to report, it first tries single precision and refinement.
func SolveSystem(s *driver.Stream, dst, a, b dense.Matrix, mixed *Refinement) error {
	var job dense.Job
	job.Do(func() error { return a.Check(s, "a", a.Rows, a.Rows) })
	job.Do(func() error { return dense.CheckSystem(s, a.Rows, a.Cols, &dst, &b) })
	job.Do(func() error { return dense.Blame("b", estimate.Finite(s, b, estimate.General)) })
	if job.Err == nil && mixed != nil && !b.Empty() {
		err := mixed.solve(s, dst, a, b)
		if _, mixed.FellBack = errors.AsType[*dense.Failure](err); !mixed.FellBack {
			return err
		}
	}
	var f Factors
	defer f.Close()
	job.Do(func() error { return f.Factorize(s, a) })
	job.Do(func() error { return f.SolveTo(s, Plain, dst, b) })
	return job.Err
}

// maxSteps is LAPACK's limit.
const maxSteps = 30

// solve ends in a [dense.Failure], with nothing written, if single precision will not do.
// It scales a and each residual by a power of two, so that their range is no obstacle.
func (r *Refinement) solve(s *driver.Stream, dst, a, b dense.Matrix) error {
	norm, err := estimate.Norm(s, a, estimate.Inf, estimate.General)
	if err != nil {
		return err
	}
	var f Factors
	defer f.Close()
	job := dense.Job{Stream: s, Err: f.factorize(s, a, a.Type.Single(), unit(norm))}
	defer job.Close()
	x, residual, correction := job.Matrix(b.Type, b.Rows, b.Cols), job.Matrix(b.Type, b.Rows, b.Cols), job.Matrix(f.lu.Type, b.Rows, b.Cols)
	var misses, sizes []float64 // of each column of the residual, and of x
	job.Do(func() error { return move.Fill(s, x, 0) })
	job.Do(func() (err error) { misses, err = estimate.ColumnPeaks(s, b); return err })

	for from, last := b, math.Inf(1); job.Err == nil; from = residual {
		scale := unit(slices.Max(misses))
		job.Do(func() error { return move.Scale(s, correction, from, move.All, scale) })
		job.Do(func() error { return Solve(s, f.lu, f.pivots, Plain, correction) })
		job.Do(func() error { return correct(s, x, correction, unit(norm)/scale) })
		job.Do(func() error { return move.Copy(s, residual, b, move.All) })
		job.Do(func() error { return dense.Gemm(s, -1, a, x, 1, residual) })
		job.Do(func() (err error) { misses, err = estimate.ColumnPeaks(s, residual); return err })
		job.Do(func() (err error) { sizes, err = estimate.ColumnPeaks(s, x); return err })
		if job.Err != nil {
			break
		}
		switch worst := backwardError(norm, misses, sizes); {
		case worst <= math.Sqrt(float64(a.Rows))*a.Type.Rounding():
			return move.Copy(s, dst, x, move.All)
		case worst < last/2 && r.Steps < maxSteps:
			last = worst
			r.Steps++
		default:
			return dense.Fail(dense.ErrNoConvergence, r.Steps)
		}
	}
	return job.Err
}

// unit returns a power of two that brings a size close to 1.
func unit(size float64) float64 {
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, -max(-1000, min(exponent, 1000)))
}

// backwardError returns the greatest ‖b - a·x‖ / (‖a‖·‖x‖) of any column, or NaN if one cannot be told.
func backwardError(norm float64, misses, sizes []float64) (worst float64) {
	for j, miss := range misses {
		if !dense.Finite(norm) || !dense.Finite(sizes[j]) {
			return math.NaN()
		}
		if miss != 0 {
			worst = max(worst, miss/norm/sizes[j])
		}
	}
	return worst
}

// correct adds a multiple of a matrix in single precision to x, which is in double.
func correct(s *driver.Stream, x, correction dense.Matrix, factor float64) error {
	return kernel.With(x, correction).Reals(factor).Run(s, corrector{x.Type}, kit.Grid(s, kit.CeilDiv(x.Rows*x.Cols, correctorThreads)))
}

const correctorThreads = 256

type corrector struct{ t dense.Type }

func (v corrector) Name() (string, dense.Type)  { return "lu_correct", v.t }
func (corrector) Single(f field.Field[float32]) { addSingle(f) }
func (corrector) Double(f field.Field[float64]) { addSingle(f) }

func addSingle[F field.Real](f field.Field[F]) {
	f.K.SetBlock(correctorThreads)
	x, correction, factor := kernel.InOut(f), kernel.In(field.Field[float32]{K: f.K, Complex: f.Complex}), kernel.Real(f)
	for n := range f.K.GridStride(x.Rows.Mul(x.Cols)) {
		i, j, wide := n.Rem(x.Rows), n.Div(x.Rows), f.Const(0)
		d := correction.At(i, j)
		if wide.Re = ptx.Convert[F](d.Re); f.Complex {
			wide.Im = ptx.Convert[F](d.Im)
		}
		x.Set(i, j, x.At(i, j).Add(wide.Scale(factor)))
	}
}
