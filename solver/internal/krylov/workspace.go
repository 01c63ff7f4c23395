package krylov

import (
	"context"
	"math"
	"runtime"
	"time"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
)

// workspace is a solve's memory, and the launches on it.
type workspace struct {
	dense.Job

	t      dense.Type
	n      int
	blocks int          // in a pass that sums
	sums   dense.Matrix // each block's squared norm, and then each one's inner product
	cells  dense.Matrix // the scalars
	slot   int          // the iteration's place in its batch
	oneWay bool
}

func (w *workspace) open(s *driver.Stream, like dense.Matrix, t tuning) {
	w.Stream, w.t, w.n, w.oneWay = s, like.Type, like.Rows, t.oneWay
	w.blocks = min(t.blocks, kit.CeilDiv(w.n, tileSize(w.t, passDepth)))
	w.sums, w.cells = w.Matrix(w.t, 2*w.blocks, 1), w.Matrix(w.t, int(cellCount), 1)
}

// vectors returns a matrix whose columns start on cache lines.
func (w *workspace) vectors(count int) dense.Matrix {
	m := w.Matrix(w.t, (w.n+31)&^31, count)
	if w.Err != nil {
		return m
	}
	return m.Slice(0, w.n, 0, count)
}

func column(m dense.Matrix, j int) dense.Matrix  { return m.Slice(0, m.Rows, j, j+1) }
func leading(m dense.Matrix, n int) dense.Matrix { return m.Slice(0, m.Rows, 0, n) }

// span returns count cells, as a vector.
func (w *workspace) span(first cell, count int) dense.Matrix {
	return w.cells.Slice(int(first), int(first)+count, 0, 1)
}

func (w *workspace) copy(dst, src dense.Matrix) {
	w.Do(func() error { return memory.Copy(w.Stream, dst.Bytes, src.Bytes) })
}

// wait lets ctx interrupt the wait of the download that follows.
func (w *workspace) wait(ctx context.Context) {
	if ctx.Done() != nil {
		w.Do(ctx.Err)
		w.Do(func() error { return w.Stream.Wait(ctx) })
	}
}

// watch polls around the time that a short batch is expected to end. An ordinary wait would be
// asleep by then, and may wake a millisecond late, for which the device is idle.
func (w *workspace) watch(ctx context.Context, began time.Time, expected time.Duration) {
	if w.Err != nil || expected > patience {
		return
	}
	early, cancel := context.WithDeadline(ctx, began.Add(expected*2/3-time.Millisecond))
	defer cancel()
	_ = w.Stream.Wait(early) // the download that follows reports a fault
	for time.Since(began) < expected*3/2+5*time.Millisecond && ctx.Err() == nil {
		if done, err := w.Stream.Done(); done || err != nil {
			return
		}
		runtime.Gosched()
	}
}

// normOf waits for a vector's norm, which is safe from overflow and underflow.
func (w *workspace) normOf(v dense.Matrix) (norm float64) {
	w.Do(func() (err error) {
		norm, err = precisions[w.t.Real()].norm(w.Stream, v)
		return err
	})
	return norm
}

// tiny is a size whose reciprocal, like itself, is well within the normal numbers.
func (w *workspace) tiny() float64 {
	return [...]float64{dense.Float32: 0x1p-120, dense.Float64: 0x1p-1016}[w.t.Real()]
}

// normalise divides a residual by its norm, and sets the scalars for a cycle.
func (w *workspace) normalise(residual dense.Matrix, norm, goal float64) {
	rounds := 1
	if norm < w.tiny() || norm > 1/w.tiny() {
		norm, rounds = math.Sqrt(norm), 2
	}
	values := [cellCount]float64{one: 1, rho: 1, shrink: 1 / norm, target: goal, pending: unlimited}
	w.Do(func() error { return precisions[w.t.Real()].write(w.Stream, w.cells, values[:]) })
	for range rounds {
		w.pass(pass{dst: residual, terms: []term{{shrink, residual}}})
	}
}

// look waits for a batch of count iterations, and returns the estimates of those that were made.
func (w *workspace) look(count int) (ended status, estimates []float64) {
	w.Do(func() error {
		values, err := precisions[w.t.Real()].read(w.Stream, w.cells)
		if err != nil {
			return err
		}
		if ended = status(values[state]); ended != running {
			count = int(values[stoppedAfter])
		}
		estimates = values[history:][:count]
		return nil
	})
	return ended, estimates
}

// precision moves the real parts of a packed vector to and from the host.
type precision interface {
	norm(s *driver.Stream, v dense.Matrix) (float64, error)
	read(s *driver.Stream, v dense.Matrix) ([]float64, error)
	write(s *driver.Stream, v dense.Matrix, values []float64) error
}

var precisions = [...]precision{dense.Float32: parts[float32]{}, dense.Float64: parts[float64]{}}

type parts[F field.Real] struct{}

func (parts[F]) norm(s *driver.Stream, v dense.Matrix) (float64, error) {
	return blas.Nrm2(s, blas.NewVector(dense.Buffer[F](v)))
}

func (parts[F]) read(s *driver.Stream, v dense.Matrix) ([]float64, error) {
	stored, err := dense.Buffer[F](v).ToHost(s)
	if err != nil {
		return nil, err
	}
	values := make([]float64, v.Rows)
	for i := range values {
		values[i] = float64(stored[i*len(stored)/v.Rows])
	}
	return values, nil
}

func (parts[F]) write(s *driver.Stream, v dense.Matrix, values []float64) error {
	to := dense.Buffer[F](v)
	stored := make([]F, to.Len())
	for i, x := range values {
		stored[i*len(stored)/v.Rows] = F(x)
	}
	return to.CopyFrom(s, stored)
}
