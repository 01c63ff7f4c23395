// Package qr factors a matrix by Householder reflections, and solves least squares problems.
//
// A kernel factors a narrow panel, and products apply that to the rest of a block of columns.
// Larger products then apply the whole block to the rest of the matrix.
package qr

import (
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/householder"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
	"github.com/oxicuda-go/oxicuda/solver/internal/move"
)

// Factor overwrites a with R and the reflectors of Q, as LAPACK's geqrf does. tau is a
// vector of min(m, n) elements. It only enqueues work.
func Factor(s *driver.Stream, a, tau dense.Matrix) error {
	return planFor(s.Context().Device(), a.Type).factor(s, a, tau)
}

func (p plan) factor(s *driver.Stream, a, tau dense.Matrix) error {
	if a.Empty() {
		return nil
	}
	w := work{Job: dense.Job{Stream: s}, plan: p}
	defer w.Close()
	if a.ColMajor && !a.Conjugated {
		w.factorAll(a, tau)
		return w.Err
	}
	packed := w.Matrix(a.Type, a.Rows, a.Cols)
	w.Do(func() error { return move.Copy(s, packed, a, move.All) })
	w.factorAll(packed, tau)
	w.Do(func() error { return move.Copy(s, a, packed, move.All) })
	return w.Err
}

// work is a factorisation in progress.
type work struct {
	dense.Job
	plan

	sums  dense.Matrix // an exchange, with exps
	exps  memory.Buffer[int32]
	panel householder.Block // room for a panel's
}

func (w *work) factorAll(a, tau dense.Matrix) {
	steps, lines := tau.Rows, exchangeLines(w.streamedBlocks())
	w.sums, w.exps = w.Matrix(a.Type, side, lines), w.Ints(lines)
	w.panel = householder.NewBlock(&w.Job, a.Type, a.Rows, min(side, steps))
	var room householder.Block
	if a.Cols > min(w.block, steps) {
		room = householder.NewBlock(&w.Job, a.Type, a.Rows, min(w.block, steps))
	}

	for j := 0; j < steps && w.Err == nil; j += w.block {
		end := min(j+w.block, steps)
		columns, scalars := a.Slice(j, a.Rows, j, end), tau.Slice(j, end, 0, 1)
		if w.factorBlock(columns, scalars); end == a.Cols {
			return
		}
		b := room.Corner(columns.Rows, columns.Cols)
		w.Do(func() error { return b.Set(w.Stream, columns, scalars) })
		w.Do(func() error { return b.Apply(w.Stream, blas.Left, true, a.Slice(j, a.Rows, end, a.Cols)) })
	}
}

// factorBlock factors a matrix that is not wide, a panel at a time.
func (w *work) factorBlock(a, tau dense.Matrix) {
	for j := 0; j < a.Cols && w.Err == nil; {
		variant, blocks, fits := w.residence(a.Rows - j)
		end := min(j+side, a.Cols)
		if !fits {
			end = min(j+streamed{a.Type}.width(), a.Cols)
		}
		panel, scalars, rest := a.Slice(j, a.Rows, j, end), tau.Slice(j, end, 0, 1), a.Slice(j, a.Rows, end, a.Cols)
		b := w.panel.Corner(panel.Rows, panel.Cols)
		if fits {
			call := kernel.With(panel, scalars, b.V, b.T)
			if variant.scope == wholeGrid {
				call.Numbers(w.sums).Words(w.exps)
			}
			w.Err = call.Run(w.Stream, variant, launch.Grid(blocks))
		} else if w.stream(panel, scalars); !rest.Empty() {
			w.Do(func() error { return b.Set(w.Stream, panel, scalars) })
		}
		w.Do(func() error { return b.Apply(w.Stream, blas.Left, true, rest) })
		j = end
	}
}

// stream factors a panel with the [streamed] kernel.
func (w *work) stream(panel, tau dense.Matrix) {
	grid := launch.Grid(min(kit.CeilDiv(panel.Rows, streamedThreads), w.streamedBlocks()))
	for next := 0; next <= panel.Cols && w.Err == nil; next++ {
		w.Err = kernel.With(panel, tau).Numbers(w.sums).Words(w.exps).Ints(next).Run(w.Stream, streamed{panel.Type}, grid)
	}
}
