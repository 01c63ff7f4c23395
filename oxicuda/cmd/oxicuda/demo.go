package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Generate a kernel, then tune, run and check a matrix product, and print its rate",
		Args:  withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return onDevice(cmd, func(s *driver.Stream) error {
				if err := demoKernel(cmd, s); err != nil {
					return err
				}
				return demoProduct(cmd, s)
			})
		},
	}
}

func demoKernel(cmd *cobra.Command, s *driver.Stream) error {
	if err := checkSaxpy(s); err != nil {
		return err
	}
	arch := s.Context().Device().Arch
	if text, err := saxpy.PTX(arch); err == nil {
		arch += fmt.Sprintf(" (%d lines of PTX; `oxicuda ptx saxpy` prints them)", strings.Count(text, "\n"))
	}
	return printf(cmd, "kernel   generated and ran saxpy for %s\n", arch)
}

func demoProduct(cmd *cobra.Command, s *driver.Stream) error {
	n, runs, note := 4096, 100, ""
	if s.Context().Device().Software {
		n, runs, note = 256, 1, ", on the CPU"
	}
	// One allocation holds a, b and c, and c starts as NaN so that a gap in it shows.
	host := make([]dtype.BFloat16, 3*n*n)
	hostA, hostB, hostC := host[:n*n], host[n*n:2*n*n], host[2*n*n:]
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n * n {
		hostA[i], hostB[i] = dtype.NewBFloat16(random.NormFloat64()), dtype.NewBFloat16(random.NormFloat64())
		hostC[i] = dtype.NewBFloat16(math.NaN())
	}
	data, err := memory.From(s, host)
	if err != nil {
		return err
	}
	result := data.Slice(2*n*n, 3*n*n)
	a, b, c := blas.NewMatrix(n, n, data.Slice(0, n*n)), blas.NewMatrix(n, n, data.Slice(n*n, 2*n*n)).T(), blas.NewMatrix(n, n, result)

	progress, done := showProgress(cmd, "tuning")
	report, err := blas.Tune(cmd.Context(), s, a, b, c, progress)
	done()
	if err != nil {
		return err
	}
	if report.SaveErr != nil {
		cmd.PrintErrln("warning:", report.SaveErr)
	}
	if err := printf(cmd, "tuned    %s\n", summarize(report)); err != nil {
		return err
	}

	each, err := timeRuns(s, runs, func() error { return blas.MatMul(s, a, b, c) })
	if err != nil {
		return err
	}
	if err := result.CopyTo(s, hostC); err != nil {
		return err
	}
	checked, err := checkProduct(n, hostA, hostB, hostC)
	if err != nil {
		return err
	}
	return printf(cmd, "checked  %d of %d entries against float64 on the host: ok\nrate     bf16 %d×%d×%d in %v: %s%s\n",
		checked, n*n, n, n, n, each, rate(2*math.Pow(float64(n), 3)/each.Seconds()), note)
}

// timeRuns returns the mean device time of f, after one call to warm up.
func timeRuns(s *driver.Stream, runs int, f func() error) (time.Duration, error) {
	var marks [2]*driver.Event
	for i, calls := range []int{1, runs} {
		var err error
		if marks[i], err = s.Context().NewTimedEvent(); err != nil {
			return 0, err
		}
		for range calls {
			if err := f(); err != nil {
				return 0, err
			}
		}
		if err := s.Record(marks[i]); err != nil {
			return 0, err
		}
	}
	total, err := marks[1].Since(marks[0])
	return total / time.Duration(runs), err
}

// checkProduct compares c with a·bᵀ along evenly spaced diagonals, so in every
// row and column, and returns how many entries that is.
func checkProduct(n int, a, b, c []dtype.BFloat16) (int, error) {
	const budget = 1 << 26 // multiplications
	diagonals := min(n, max(1, budget/(n*n)))
	for d := range diagonals {
		for i := range n {
			j := (i + d*n/diagonals) % n
			var want, magnitude float64
			for k := range n {
				term := float64(a[i*n+k].Float32() * b[j*n+k].Float32())
				want, magnitude = want+term, magnitude+math.Abs(term)
			}
			// One rounding to bf16, after sums in float32 whose errors add up as a random walk's steps.
			tolerance := 0x1p-8*math.Abs(want) + 0x1p-22*math.Sqrt(float64(n))*magnitude
			if got := c[i*n+j].Float64(); math.IsNaN(got) || math.Abs(got-want) > tolerance {
				return 0, fmt.Errorf("the product is wrong: entry (%d, %d) is %v, not %v", i, j, got, want)
			}
		}
	}
	return diagonals * n, nil
}

func rate(flops float64) string {
	if flops >= 1e12 {
		return fmt.Sprintf("%.1f TFLOP/s", flops/1e12)
	}
	return fmt.Sprintf("%.2f GFLOP/s", flops/1e9)
}
