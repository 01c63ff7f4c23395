package householder

import (
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
	"github.com/oxicuda-go/oxicuda/solver/internal/move"
)

// Block is a product of reflectors in the form I - V·T·Vᴴ. V is unit lower trapezoidal and
// T is upper triangular. Their ones and zeros are stored, so that plain products apply it.
type Block struct{ V, T dense.Matrix }

// NewBlock returns room for count reflectors of a length.
func NewBlock(job *dense.Job, t dense.Type, length, count int) Block {
	return Block{job.Matrix(t, length, count), job.Matrix(t, count, count)}
}

// Corner returns part of b's room.
func (b Block) Corner(length, count int) Block {
	return Block{b.V.Slice(0, length, 0, count), b.T.Slice(0, count, 0, count)}
}

// Set makes b the product of the reflectors in v, which has the shape of b.V.
//
// With D = diag(τ), and U the part of VᴴV above the diagonal, T solves (I + D·U)·T = D.
// That holds where a τ is zero too.
func (b Block) Set(s *driver.Stream, v, tau dense.Matrix) error {
	job, n := dense.Job{Stream: s}, v.Cols
	defer job.Close()
	gram := job.Matrix(v.Type, n, n)
	job.Do(func() error { return move.Copy(s, b.V, v, move.UnitLower) })
	job.Do(func() error { return dense.Gemm(s, 1, b.V.H(), b.V, 0, gram) })
	job.Do(func() error {
		return kernel.With(gram, b.T, tau).Run(s, weigher{v.Type}, kit.Grid(s, kit.CeilDiv(n*n, threads)))
	})
	job.Do(func() error {
		return dense.Trsm(s, blas.Left, dense.Triangle{Matrix: gram, Uplo: blas.Upper, Diag: blas.Unit}, b.T)
	})
	return job.Err
}

// Apply multiplies c by b, or by its conjugate transpose.
func (b Block) Apply(s *driver.Stream, side blas.Side, adjoint bool, c dense.Matrix) error {
	if c.Empty() {
		return nil
	}
	if adjoint {
		b.T = b.T.H()
	}
	if side == blas.Right {
		b, c = Block{b.V.H().T(), b.T.T()}, c.T()
	}
	job := dense.Job{Stream: s}
	defer job.Close()
	along, weighed := job.Matrix(c.Type, b.V.Cols, c.Cols), job.Matrix(c.Type, b.V.Cols, c.Cols)
	job.Do(func() error { return dense.Gemm(s, 1, b.V.H(), c, 0, along) })
	job.Do(func() error { return dense.Gemm(s, 1, b.T, along, 0, weighed) })
	job.Do(func() error { return dense.Gemm(s, -1, b.V, weighed, 1, c) })
	return job.Err
}

const threads = 256

type weigher struct{ t dense.Type }

func (v weigher) Name() (string, dense.Type)  { return "householder_weigh", v.t }
func (weigher) Single(f field.Field[float32]) { weigh(f) }
func (weigher) Double(f field.Field[float64]) { weigh(f) }

// weigh multiplies gram's rows by τ, and sets t to diag(τ).
func weigh[F field.Real](f field.Field[F]) {
	f.K.SetBlock(threads)
	gram, t, tau := kernel.InOut(f), kernel.InOut(f), kernel.In(f)
	for n := range f.K.GridStride(t.Rows.Mul(t.Cols)) {
		i, j := n.Rem(t.Rows), n.Div(t.Rows)
		weight := tau.At(i, f.K.Int(0))
		gram.Set(i, j, weight.Mul(gram.At(i, j)))
		t.Set(i, j, field.Select(i.Eq(j), weight, f.Const(0)))
	}
}
