package krylov

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Jacobi is a diagonal preconditioner. The zero Jacobi is an error to use.
type Jacobi struct{ inverse dense.Matrix }

// JacobiOfEntries is [NewJacobi] for a matrix in coordinates, with no repeats.
func JacobiOfEntries(s *driver.Stream, rows, cols int, row, col memory.Buffer[int32], values dense.Matrix) (Jacobi, error) {
	if rows != cols {
		return Jacobi{}, dense.Invalid("the matrix is %d×%d; it must be square", rows, cols)
	}
	job := dense.Job{Stream: s}
	defer job.Close()
	diagonal := job.Matrix(values.Type, rows, 1)
	job.Do(func() error { return diagonal.Bytes.Clear(s) })
	job.Do(func() error {
		grid := kit.Grid(s, kit.CeilDiv(row.Len(), threads))
		return kernel.With().Words(row, col).Numbers(values, diagonal).Run(s, picker{values.Type}, grid)
	})
	if job.Err != nil {
		return Jacobi{}, job.Err
	}
	return NewJacobi(s, diagonal)
}

// NewJacobi returns the preconditioner with a diagonal. A zero there is [dense.ErrSingular].
func NewJacobi(s *driver.Stream, diagonal dense.Matrix) (Jacobi, error) {
	n := diagonal.Rows
	if err := diagonal.Check(s, "the diagonal", n, 1); err != nil {
		return Jacobi{}, err
	}
	if n > math.MaxInt32 {
		return Jacobi{}, dense.Invalid("the diagonal has %d elements; it must have fewer than 2³¹", n)
	}
	inverse, err := dense.Alloc(s, diagonal.Type, n, 1)
	job := dense.Job{Stream: s, Err: err}
	defer job.Close()
	flaws := job.Ints(2)
	job.Do(func() error {
		grid := kit.Grid(s, kit.CeilDiv(n, threads))
		return kernel.With().Numbers(diagonal, inverse).Words(flaws).Ints(n).Run(s, inverter{diagonal.Type}, grid)
	})
	fromEnd := make([]int32, 2)
	job.Do(func() error { return flaws.CopyTo(s, fromEnd) })
	for i, cause := range []error{dense.ErrSingular, dense.ErrNotFinite} {
		if job.Err == nil && fromEnd[i] > 0 {
			job.Err = dense.Fail(cause, n-int(fromEnd[i]))
		}
	}
	if job.Err != nil {
		inverse.Close()
		return Jacobi{}, job.Err
	}
	return Jacobi{inverse}, nil
}

// Close frees the preconditioner.
func (m *Jacobi) Close() { m.inverse.Close() }

func (m *Jacobi) check(s *driver.Stream, n int) error {
	inverse := m.inverse
	if inverse.Cols == 0 {
		return dense.Invalid("the zero Jacobi is used; make one with NewJacobi")
	}
	return inverse.Check(s, "the preconditioner's diagonal", n, 1)
}

// Solve sets x to M⁻¹·b.
func (m *Jacobi) Solve(s *driver.Stream, x, b dense.Matrix) error {
	n := b.Rows
	if err := cmp.Or(m.check(s, n), b.Check(s, "b", n, 1), x.CheckOutput(s, "x", n, 1)); err != nil {
		return err
	}
	if memory.Overlap(x.Bytes, b.Bytes) && !x.Same(b) {
		return dense.Invalid("x overlaps b in part; they must be the same buffer, or share nothing")
	}
	grid := kit.Grid(s, kit.CeilDiv(n, tileSize(b.Type, passDepth)))
	return kernel.With().Numbers(m.inverse, b, x).Ints(n).Run(s, scaler{b.Type}, grid)
}

type picker struct{ t dense.Type }

func (v picker) Name() (string, dense.Type)  { return "jacobi_pick", v.t }
func (picker) Single(f field.Field[float32]) { buildPick(f) }
func (picker) Double(f field.Field[float64]) { buildPick(f) }

func buildPick[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	row, col, values, diagonal := ptx.Param[ptx.In[int32]](k), ptx.Param[ptx.In[int32]](k), f.In(), f.InOut()
	for entry := range k.GridStride(row.Len()) {
		i := row.At(entry)
		k.If(i.Eq(col.At(entry)), func() { diagonal.Set(ptx.Convert[int](i), values.At(entry)) })
	}
}

type inverter struct{ t dense.Type }

func (v inverter) Name() (string, dense.Type)  { return "jacobi_invert", v.t }
func (inverter) Single(f field.Field[float32]) { buildInvert(f) }
func (inverter) Double(f field.Field[float64]) { buildInvert(f) }

// buildInvert also finds how far from the end the first zero is, and the first element that is not finite.
func buildInvert[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	diagonal, inverse, flaws, n := f.In(), f.InOut(), ptx.Param[ptx.InOut[int32]](k), kernel.Int(k)
	for i := range k.GridStride(n) {
		x := diagonal.At(i)
		y := f.Const(1).Div(x)
		inverse.Set(i, y)
		k.If(x.IsZero().Or(isFinite(x).And(isFinite(y)).Not()), func() {
			flaws.AtomicMax(ptx.Select(x.IsZero(), k.Int(0), k.Int(1)), ptx.Convert[int32](n.Sub(i)))
		})
	}
}

type scaler struct{ t dense.Type }

func (v scaler) Name() (string, dense.Type)    { return "jacobi_solve", v.t }
func (v scaler) Single(f field.Field[float32]) { buildScale(f, v.t) }
func (v scaler) Double(f field.Field[float64]) { buildScale(f, v.t) }

func buildScale[F field.Real](f field.Field[F], t dense.Type) {
	f.K.SetBlock(threads)
	f.K.EndPrologue()
	inverse, b, x := f.In(), f.InOut(), f.InOut()
	forward[F](t, passDepth, kernel.Int(f.K)).each(func(p piece[F]) {
		by, y := p.load(inverse), p.load(b)
		for i := range y {
			y[i] = by[i].Mul(y[i])
		}
		p.store(x, y)
	})
}
