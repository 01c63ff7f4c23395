//go:build js

package main

import (
	"context"
	"math"
	"time"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// matrix is a row-major matrix on the host.
type matrix struct {
	rows, cols int
	data       []float32
}

func (m matrix) at(i, j int) float64 { return float64(m.data[i*m.cols+j]) }

// newMatrix samples f over the unit square.
func newMatrix(rows, cols int, f func(y, x float64) float64) matrix {
	m := matrix{rows, cols, make([]float32, rows*cols)}
	for i := range m.data {
		m.data[i] = float32(f((float64(i/cols)+0.5)/float64(rows), (float64(i%cols)+0.5)/float64(cols)))
	}
	return m
}

// inputs returns two sets of waves. Their product is large where a row of one
// is in tune with a column of the other.
func inputs(m, k, n int) (a, b matrix) {
	a = newMatrix(m, k, func(y, x float64) float64 { return math.Cos(2 * math.Pi * (1 + 6*y) * (x - 0.5)) })
	b = newMatrix(k, n, func(y, x float64) float64 {
		return math.Cos(2*math.Pi*(4+2.5*math.Sin(2*math.Pi*x))*(y-0.5)) * math.Cos(3*math.Pi*x)
	})
	return a, b
}

// multiply returns a·b, and the time that the GPU took.
func multiply(gpu *driver.Context, a, b matrix) (matrix, time.Duration, error) {
	s := gpu.Stream()
	x, err := memory.From(s, a.data)
	if err != nil {
		return matrix{}, 0, err
	}
	defer x.Close()
	y, err := memory.From(s, b.data)
	if err != nil {
		return matrix{}, 0, err
	}
	defer y.Close()
	z, err := memory.Alloc[float32](s, a.rows*b.cols)
	if err != nil {
		return matrix{}, 0, err
	}
	defer z.Close()

	elapsed, err := timeWarm(s, func() error {
		return blas.Gemm(s, 1, blas.NewMatrix(a.rows, a.cols, x), blas.NewMatrix(b.rows, b.cols, y), 0, blas.NewMatrix(a.rows, b.cols, z))
	})
	if err != nil {
		return matrix{}, 0, err
	}
	data, err := z.ToHost(s)
	return matrix{a.rows, b.cols, data}, elapsed, err
}

// timeWarm returns the mean time of enqueue's work. The first run compiles the
// kernel, and is left out. Short work is repeated, because a browser's clocks
// are coarse and hearing from its GPU takes a while.
func timeWarm(s *driver.Stream, enqueue func() error) (time.Duration, error) {
	run := func(times int) (time.Duration, error) {
		start := time.Now()
		for range times {
			if err := enqueue(); err != nil {
				return 0, err
			}
		}
		err := s.Wait(context.Background())
		return time.Since(start), err
	}
	if _, err := run(1); err != nil {
		return 0, err
	}
	for times := 1; ; times *= 4 {
		if total, err := run(times); err != nil || total >= 50*time.Millisecond {
			return total / time.Duration(times), err
		}
	}
}

// checkBudget is how many multiplications the check may take. Beyond it, the
// check samples the product, so that the page stays responsive.
const checkBudget = 1 << 25

// verdict compares a product with the same sums in float64. Errors are relative
// to the sum of the terms' magnitudes.
type verdict struct {
	checked      int // elements
	worst, bound float64
}

func (v verdict) passed() bool { return v.worst <= v.bound }

func check(a, b, c matrix) verdict {
	// Each of the k steps may be off by one unit in float32's last place.
	v := verdict{bound: float64(a.cols+1) * 0x1p-23}
	for at := 0; at < len(c.data); at += len(c.data)*a.cols/checkBudget | 1 {
		i, j := at/c.cols, at%c.cols
		var sum, magnitude float64
		for k := range a.cols {
			term := a.at(i, k) * b.at(k, j)
			sum, magnitude = sum+term, magnitude+math.Abs(term)
		}
		v.worst = max(v.worst, math.Abs(c.at(i, j)-sum)/max(magnitude, 0x1p-100))
		v.checked++
	}
	return v
}
