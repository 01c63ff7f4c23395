package rows

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

var gemmFamily = family{
	prefix: "gemm/bf16/",
	rows: []string{
		"4096x4096x4096", "8192x8192x8192", "nn4096", "1024x1024x1024",
		"2048x14336x4096", "16x14336x4096", "128x128x65536", "4097x4095x4093",
	},
	parse: func(name string) benchmark {
		if shape, ok := parseGemm[bf16](name); ok {
			return func(e *env) (figures, error) { return shape.run(e, e.gpu) }
		}
		return nil
	},
	method: "`blas.MatMul` on bfloat16 matrices of normal random numbers, summed in float32. `MxNxK` has B stored [N,K]; " +
		"`nnN` is square, with B stored [K,N]. Any such name can be given to the command. The peer is the fastest of " +
		"`cublasGemmEx` and cuBLASLt's first 16 suggestions, with 128 MiB of workspace. Before timing, all of our result is " +
		"compared with the peer's, and a sample with sums in float64. Times are from device events, over 41 batches a side " +
		"of about 5 ms or 100 calls. Under 50 µs, each side's batch is queued behind a host callback, so that launch cost " +
		"is hidden; graphs are not used.",
}

// gemmShape is the size of C = A·B.
type gemmShape[T half] struct {
	m, n, k int
	transB  bool // B is stored [N,K]
}

var gemmName = regexp.MustCompile(`^(?:nn([1-9]\d{0,8})|([1-9]\d{0,8})x([1-9]\d{0,8})x([1-9]\d{0,8}))$`)

func parseGemm[T half](name string) (gemmShape[T], bool) {
	match := gemmName.FindStringSubmatch(name)
	if match == nil {
		return gemmShape[T]{}, false
	}
	size := func(group int) int {
		n, _ := strconv.Atoi(cmp.Or(match[1], match[group])) // at most nine digits
		return n
	}
	return gemmShape[T]{size(2), size(3), size(4), match[1] == ""}, true
}

// contender is one side of a row: its operation, which has run once, and the result.
type contender[T any] struct {
	op     measure.Op
	result []T
}

// run times our product on gpu, and cuBLAS on the CUDA device.
func (g gemmShape[T]) run(e *env, gpu *driver.Context) (figures, error) {
	if need := 2 * 2 * (float64(g.m*g.k) + float64(g.n*g.k) + float64(g.m*g.n)); need > float64(e.gpu.Device().Memory) {
		return figures{}, fmt.Errorf("the two sides' matrices take %.0f GiB, more than the device has", need/(1<<30))
	}
	a, b := normal[T](1, g.m*g.k), normal[T](2, g.n*g.k)
	theirs, detail, err := g.cublas(e, a, b)
	if err != nil {
		return figures{}, err
	}
	ours, err := g.ours(gpu, a, b)
	if err != nil {
		return figures{}, err
	}
	if err := g.check(a, b, ours.result, theirs.result); err != nil {
		return figures{}, err
	}
	times, err := measure.Device(41, ours.op, theirs.op)
	if err != nil {
		return figures{}, err
	}
	return figures{times[0], times[1], "cuBLAS", detail}, nil
}

func (g gemmShape[T]) ours(gpu *driver.Context, hostA, hostB []T) (contender[T], error) {
	s, result := gpu.Stream(), poison[T](g.m*g.n)
	timed, err0 := newTimedStream(gpu)
	bufA, err1 := memory.From(s, hostA)
	bufB, err2 := memory.From(s, hostB)
	bufC, err3 := memory.From(s, result)
	if err := cmp.Or(err0, err1, err2, err3); err != nil {
		return contender[T]{}, err
	}
	a, b, c := blas.NewMatrix(g.m, g.k, bufA), blas.NewMatrix(g.k, g.n, bufB), blas.NewMatrix(g.m, g.n, bufC)
	if g.transB {
		b = blas.NewMatrix(g.n, g.k, bufB).T()
	}
	op := measure.Op{Stream: timed, Enqueue: func() error { return blas.MatMul(s, a, b, c) }}
	if err := op.Enqueue(); err != nil {
		return contender[T]{}, err
	}
	return contender[T]{op, result}, bufC.CopyTo(s, result)
}

func (g gemmShape[T]) cublas(e *env, a, b []T) (_ contender[T], detail string, _ error) {
	gpu, err := e.peerGPU()
	if err != nil {
		return contender[T]{}, "", err
	}
	lib, err := peer.OpenBLAS(gpu, e.peerFolders())
	if err != nil {
		return contender[T]{}, "", err
	}
	result := poison[T](g.m * g.n)
	atA, err1 := peer.From(gpu, a)
	atB, err2 := peer.From(gpu, b)
	atC, err3 := peer.From(gpu, result)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return contender[T]{}, "", err
	}
	candidates, err := lib.Candidates(peer.Gemm{M: g.m, N: g.n, K: g.k, TransB: g.transB, Float16: isFloat16[T](), A: atA, B: atB, C: atC})
	if err != nil {
		return contender[T]{}, "", err
	}
	best, err := fastest(gpu, candidates)
	if err != nil {
		return contender[T]{}, "", err
	}
	// The result must be the winner's own.
	err = cmp.Or(peer.Upload(gpu, atC, result), best.Enqueue(), peer.Download(gpu, result, atC))
	return contender[T]{measure.Op{Stream: gpu, Enqueue: best.Enqueue}, result}, "cuBLAS " + lib.Version + ", " + best.Name, err
}

// fastest races the candidates that the library agrees to run.
func fastest(s measure.Stream, candidates []peer.Candidate) (peer.Candidate, error) {
	var (
		runners  []peer.Candidate
		ops      []measure.Op
		refusals []error
	)
	for _, c := range candidates {
		if err := c.Enqueue(); err != nil {
			refusals = append(refusals, err)
			continue
		}
		runners, ops = append(runners, c), append(ops, measure.Op{Stream: s, Enqueue: c.Enqueue})
	}
	if len(runners) == 0 {
		return peer.Candidate{}, fmt.Errorf("the peer cannot run this row: %w", errors.Join(refusals...))
	}
	// The clock falls as the GPU warms, which can favour a slower candidate in a
	// short race. So the best few of that race again, for longer.
	for _, heat := range []struct{ batches, keep int }{{7, 4}, {31, 1}} {
		times, err := measure.Device(heat.batches, ops...)
		if err != nil {
			return peer.Candidate{}, err
		}
		for len(runners) > heat.keep {
			i := slices.Index(times, slices.Max(times))
			runners, ops, times = slices.Delete(runners, i, i+1), slices.Delete(ops, i, i+1), slices.Delete(times, i, i+1)
		}
	}
	return runners[0], nil
}
