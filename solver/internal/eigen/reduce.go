package eigen

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
	"github.com/oxicuda-go/oxicuda/solver/internal/move"
)

// The columns of a reduction's workspace, which has as many rows as the padded matrix.
const (
	tailColumn  = iota // the column being reduced, with zeros down to its subdiagonal element
	headColumn         // each column's subdiagonal element, before its reflection
	dColumn            // the result's diagonal
	eColumn            // and subdiagonal
	tauColumn          // each reflector's factor
	formColumn         // each block's part of tailᵀ·A·tail
	dotColumn          // three columns: the tail's products with itself, and with each column of V and W in turn
	panelColumn = dotColumn + 3
	// Then come V, W and V again, so that [V W] and [W V] are both slices. Last, for each
	// column of tiles, is its part of A·tail.
)

// reduction is Qᵀ·A·Q, with Q's reflectors as a QR factorisation of all rows but the first would leave them.
type reduction struct {
	tridiagonal
	reflectors, tau dense.Matrix
}

// reduce makes a·2**-exponent tridiagonal. Within a panel the matrix is A - V·Wᵀ - W·Vᵀ, and A is only read.
func (c settings) reduce(job *dense.Job, a dense.Matrix, exponent int) reduction {
	s, n := job.Stream, a.Rows
	tiles, width := kit.CeilDiv(n, tile), min(c.width, n)
	full, work := job.Matrix(a.Type, tiles*tile, tiles*tile), job.Matrix(a.Type, tiles*tile, panelColumn+3*width+tiles)
	job.Do(func() error { return work.Bytes.Clear(s) })
	job.Do(func() error {
		return kernel.With(a).Numbers(full, work).Ints(full.Rows, -exponent).Run(s, loader{a.Type}, kit.Grid(s, tiles*tiles))
	})
	for start := 0; start < n-1 && job.Err == nil; start += width {
		end := min(start+width, n-1)
		job.Do(func() error { return c.reducePanel(s, full, work, n, width, start, end) })
		if end < n-1 {
			vw, wv := work.Slice(end, n, panelColumn, panelColumn+2*width), work.Slice(end, n, panelColumn+width, panelColumn+3*width)
			job.Do(func() error { return dense.Gemm(s, -1, vw, wv.T(), 1, full.Slice(end, n, end, n)) })
		}
		job.Do(func() error {
			return move.Copy(s, full.Slice(start+1, n, start, end), work.Slice(start+1, n, panelColumn, panelColumn+end-start), move.OnlyLower)
		})
	}
	if job.Err != nil {
		return reduction{}
	}
	column := func(j, length int) dense.Matrix { return work.Slice(0, length, j, j+1) }
	return reduction{
		tridiagonal{column(dColumn, n), column(eColumn, n), 2 * float64(n), exponent},
		full.Slice(1, n, 0, n-1), column(tauColumn, n-1),
	}
}

// reducePanel finds the reflectors of the columns from start to below end.
func (c settings) reducePanel(s *driver.Stream, full, work dense.Matrix, n, width, start, end int) error {
	device, tiles := s.Context().Device(), full.Rows/tile-start/tile
	blocks := min(tiles*(tiles+1)/2+2*width, c.blocks, full.Rows)
	run := func(p phase, from, to int) error {
		return kernel.With().Numbers(full, work).Ints(n, full.Rows, width, start, from, to).Run(s, reducer{full.Type, p}, launch.Grid(blocks))
	}
	if !c.stepwise && device.Features.Has(kernel.Warps|ptx.FeatureGridBarrier) {
		blocks = min(blocks, device.Processors)
		return run(bothPhases, start, end)
	}
	for j := start; j < end; j++ {
		for _, p := range [...]phase{productPhase, reflectPhase} {
			if err := run(p, j, j+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// loader scales a lower triangle into both of a matrix padded with zeros, and starts its first column.
type loader struct{ t dense.Type }

func (v loader) Name() (string, dense.Type)  { return "eigen_load", v.t }
func (loader) Single(f field.Field[float32]) { load(f) }
func (loader) Double(f field.Field[float64]) { load(f) }

func load[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(groupSize)
	a, full, work, order, exponent := kernel.In(f), whole(k, f.InOut()), whole(k, f.InOut()), kernel.Int(k), kernel.Int(k)
	tiles := order.DivC(tile)
	for t := range kit.Blocks(k, tiles.Mul(tiles)) {
		for at := range k.Stride(k.ThreadIdx().X, k.Int(tile*tile), k.Int(groupSize)) {
			i, j, x := t.Rem(tiles).MulC(tile).Add(at.RemC(tile)), t.Div(tiles).MulC(tile).Add(at.DivC(tile)), zero[F](k)
			k.If(a.Holds(i, j), func() { x.Set(ptx.Ldexp(a.At(i.Max(j), i.Min(j)).Re, exponent)) })
			full.set(j.Mul(order).Add(i), x.Get())
			k.If(j.EqC(0), func() { setNext(work, order, j, i, x.Get()) })
		}
	}
}

// setNext stores element i of column j, which is the next to be reduced. i is at least j.
func setNext[F field.Real](work vector[F], order, j, i ptx.Int, x ptx.Val[F]) {
	k, below := j.Builder(), i.Sub(j)
	work.set(order.MulC(tailColumn).Add(i), keep(below.GtC(1), x))
	k.If(below.LeC(1), func() {
		work.set(order.Mul(ptx.Select(below.EqC(0), k.Int(dColumn), k.Int(headColumn))).Add(j), x)
	})
}
