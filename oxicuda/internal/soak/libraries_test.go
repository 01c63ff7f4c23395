package soak_test

import (
	"context"
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/rand"
	"github.com/oxicuda-go/oxicuda/solver"
	"github.com/oxicuda-go/oxicuda/sparse"
)

var jobs = []job{
	{"graph", tally},
	{"primitives", sortAndScan},
	{"rand", randomBits},
	{"blas", product},
	{"fft", transform},
	{"sparse", sparseProduct},
	{"attention", attention},
	{"LU", denseSolve},
	{"CG", iterativeSolve},
}

// randoms returns the same random values as T and as float64.
func randoms[T dtype.Number](seed uint64, n int) ([]T, []float64) {
	values := gputest.Random[T](seed, n)
	return values, gputest.Float64s(values)
}

// multiply returns a·b, for matrices that share a side of k.
func multiply(a, b []float64, k int) []float64 {
	m, n := len(a)/k, len(b)/k
	c := make([]float64, m*n)
	for i := range m {
		for l := range k {
			for j := range n {
				c[i*n+j] += a[i*k+l] * b[l*n+j]
			}
		}
	}
	return c
}

// softmax works in place.
func softmax(row []float64) {
	sum := 0.0
	for i, v := range row {
		row[i] = math.Exp(v)
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}

var increment = ptx.Define("increment", func(k *ptx.Builder, x ptx.InOut[uint32], step ptx.Val[uint32]) {
	for i := range k.GridStride(x.Len()) {
		x.Set(i, x.At(i).Add(step))
	}
})

// tally has every stream add to one buffer, by one graph or by a launch. Any that overlapped would lose a count.
func tally(r *rig) func(*trial) {
	n := r.size(64, 1<<16)
	counts := shared(r, make([]uint32, n))
	add := func(s *driver.Stream) error { return launch.Run(s, increment, launch.For(n), counts, 1) }
	graph, err := r.gpu.Capture(add)
	r.keep(graph, err)
	var begun, enqueued atomic.Uint32
	return func(t *trial) {
		begun.Add(1)
		t.enqueue([]func(*driver.Stream) error{add, graph.Replay}[t.random.IntN(2)])
		least := enqueued.Add(1)
		got := download(t, counts)
		lo, hi, most := slices.Min(got), slices.Max(got), begun.Load()
		t.expect(lo == hi && least <= lo && hi <= most, "the counts run from %d to %d; want one count from %d to %d", lo, hi, least, most)
	}
}

func sortAndScan(r *rig) func(*trial) {
	most := r.size(64, 1<<18)
	return func(t *trial) {
		want := gputest.Random[uint32](t.random.Uint64(), t.upTo(most))
		keys, sorted, sums := upload(t, want), scratch[uint32](t, len(want)), scratch[uint32](t, len(want))
		t.must(primitives.Sort(t.anyStream(), sorted, keys))
		t.enqueue(func(s *driver.Stream) error {
			return primitives.InclusiveScan(s, sums, sorted, primitives.Sum[uint32]())
		})
		got := download(t, sums)
		slices.Sort(want)
		for i := 1; i < len(want); i++ {
			want[i] += want[i-1]
		}
		t.must(gputest.Compare(got, gputest.Float64s(want), gputest.Tolerance{}))
	}
}

func randomBits(r *rig) func(*trial) {
	most := r.size(64, 1<<17)
	return func(t *trial) {
		seed, words := t.random.Uint64(), scratch[uint32](t, 2*t.upTo(most))
		t.enqueue(func(s *driver.Stream) error { return rand.Bits(s, rand.NewPhilox(seed), words) })
		got := download(t, words)
		host, want := rand.NewPhilox(seed), make([]float64, 0, len(got))
		for len(want) < len(got) {
			pair := host.Uint64()
			want = append(want, float64(uint32(pair)), float64(pair>>32))
		}
		t.must(gputest.Compare(got, want, gputest.Tolerance{}))
	}
}

// product takes any number of rows, and so meets several kernels, and sums that are split.
func product(r *rig) func(*trial) {
	most, n, k := r.size(2, 256), r.size(8, 256), r.size(16, 2048)
	_, a := randoms[dtype.BFloat16](1, most*k)
	weights, b := randoms[dtype.BFloat16](2, k*n)
	w, want := blas.NewMatrix(k, n, shared(r, weights)), multiply(a, b, k)
	return func(t *trial) {
		m := t.upTo(most)
		x, y := upload(t, scaled[dtype.BFloat16](t, a[:m*k])), scratch[float32](t, m*n)
		t.enqueue(func(s *driver.Stream) error {
			return blas.MatMul(s, blas.NewMatrix(m, k, x), w, blas.NewMatrix(m, n, y))
		})
		check(t, download(t, y), want[:m*n], gputest.Tolerance{Abs: 1e-6 * float64(k)})
	}
}

// transform shares a plan, or makes its own. The signal is a few spikes, whose spectrum is quick to sum.
func transform(r *rig) func(*trial) {
	n := r.size(16, 1<<16)
	signal, want := make([]float64, 2*n), make([]float64, 2*n)
	for i, height := range gputest.Random[float32](3, 8) {
		at := (i*i*7919 + i) % n
		signal[2*at] += float64(height)
		for f := range n {
			wave := cmplx.Rect(float64(height), -2*math.Pi*float64(at*f%n)/float64(n))
			want[2*f] += real(wave)
			want[2*f+1] += imag(wave)
		}
	}
	common, err := fft.NewPlan[complex64](r.gpu, []int{n})
	r.keep(common, err)
	return func(t *trial) {
		plan := common
		if t.fate == private || t.fate == cancelled {
			own, err := fft.NewPlan[complex64](t.gpu, []int{n})
			plan = own
			t.own(own, err)
		}
		parts := upload(t, scaled[float32](t, signal))
		x, err := memory.Reinterpret[complex64](parts)
		t.must(err)
		t.enqueue(func(s *driver.Stream) error { return plan.Forward(s, x, x) })
		check(t, download(t, parts), want, gputest.Tolerance{Abs: 2e-5})
	}
}

// stencil returns a plan for a positive definite matrix of order n, and a vector before and after it is applied.
func stencil(r *rig, n int) (a sparse.Matrix[float32], plan *sparse.Plan[float32], x, y []float64) {
	host := sparse.Host[float32]{Rows: n, Cols: n}
	_, x = randoms[float32](4, n)
	y = make([]float64, n)
	for i := range n {
		for j := max(i-1, 0); j <= min(i+1, n-1); j++ {
			value := float32(-1)
			if i == j {
				value = 8
			}
			host.Row, host.Col, host.Values = append(host.Row, i), append(host.Col, j), append(host.Values, value)
			y[i] += float64(value) * x[j]
		}
	}
	a, err := sparse.Upload(r.gpu.Stream(), host)
	r.keep(a, err)
	plan, err = sparse.NewPlan(r.gpu.Stream(), a)
	r.keep(plan, err)
	return a, plan, x, y
}

func sparseProduct(r *rig) func(*trial) {
	a, common, input, want := stencil(r, r.size(16, 1<<16))
	return func(t *trial) {
		plan := common
		if t.fate == private || t.fate == cancelled {
			own, err := sparse.NewPlan(t.s, a)
			plan = own
			t.own(own, err)
		}
		x, y := upload(t, scaled[float32](t, input)), scratch[float32](t, len(want))
		t.enqueue(func(s *driver.Stream) error { return plan.MulVec(s, 1, x, 0, y) })
		check(t, download(t, y), want, gputest.Tolerance{Abs: 1e-5})
	}
}

func attention(r *rig) func(*trial) {
	n, size := r.size(2, 512), r.size(8, 64)
	queries, q := randoms[dtype.BFloat16](5, n*size)
	keys, k := randoms[dtype.BFloat16](6, n*size)
	_, v := randoms[dtype.BFloat16](7, n*size)
	var want []float64
	for query := range slices.Chunk(q, size) {
		scores := multiply(k, query, size)
		for i := range scores {
			scores[i] /= math.Sqrt(float64(size))
		}
		softmax(scores)
		want = append(want, multiply(scores, v, n)...)
	}
	head := func(b memory.Buffer[dtype.BFloat16]) dnn.Tensor[dtype.BFloat16] {
		return dnn.NewTensor(b, 1, 1, n, size)
	}
	sharedQ, sharedK := head(shared(r, queries)), head(shared(r, keys))
	return func(t *trial) {
		values, out := upload(t, scaled[dtype.BFloat16](t, v)), scratch[dtype.BFloat16](t, n*size)
		t.enqueue(func(s *driver.Stream) error {
			return dnn.Attention(s, head(out), sharedQ, sharedK, head(values), dnn.AttentionConfig[dtype.BFloat16]{})
		})
		// The weights and the result are each rounded to eight bits.
		check(t, download(t, out), want, gputest.Tolerance{Abs: 0x1p-8, Rel: 0x1p-8})
	}
}

// denseSolve factors a matrix whose rows dominate their antidiagonal, so that it is well conditioned and needs pivots.
func denseSolve(r *rig) func(*trial) {
	n := r.size(4, 300)
	entries := gputest.Random[float32](8, n*n)
	for i := range n {
		entries[i*n+n-1-i] = float32(2 * n)
	}
	_, want := randoms[float32](9, n)
	a, rhs := blas.NewMatrix(n, n, shared(r, entries)), multiply(gputest.Float64s(entries), want, n)
	return func(t *trial) {
		var lu solver.LU[float32]
		t.own(&lu, nil)
		t.must(lu.Factorize(t.anyStream(), a))
		b, x := upload(t, scaled[float32](t, rhs)), scratch[float32](t, n)
		t.enqueue(func(s *driver.Stream) error { return lu.SolveVecTo(s, x, b) })
		check(t, download(t, x), want, gputest.Tolerance{Abs: 2e-5})
	}
}

// iterativeSolve is interrupted at its first sign of progress, and goes on from there.
func iterativeSolve(r *rig) func(*trial) {
	_, plan, want, rhs := stencil(r, r.size(4, 1<<14))
	return func(t *trial) {
		b, x := upload(t, scaled[float32](t, rhs)), upload(t, make([]float32, len(want)))
		ctx, interrupt := context.WithCancel(t.ctx)
		defer interrupt()
		_, err := solver.CG(ctx, t.s, x, plan, b, solver.Iteration[float32]{Progress: func(int, float64) { interrupt() }})
		if errors.Is(err, context.Canceled) {
			_, err = solver.CG(t.ctx, t.s, x, plan, b, solver.Iteration[float32]{})
		}
		t.must(err)
		// The residual is within 1e-5 of the norm of b, and the condition number is below 2.
		check(t, download(t, x), want, gputest.Tolerance{Abs: 2e-5 * math.Sqrt(float64(len(want)))})
	}
}
