//go:build !libraries_only

package soak_test

import (
	"archive/zip"
	"cmp"
	"context"
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
	"github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/solver"
	"github.com/oxicuda-go/oxicuda/sparse"
)

// An attempt makes a call that allocates, and ends the trial unless that succeeds in the end.
type attempt func(call func() error)

// TestOutOfMemoryPartway has each of a call's own allocations be the first to fail. The call must say
// so, leave nothing open, and then give the bits that it gives with room to spare.
func TestOutOfMemoryPartway(t *testing.T) {
	device := fake.NewRationed(t)
	gpu, err := driver.Open(device.Name())
	require.NoError(t, err)
	defer gpu.Close()
	r := &rig{t: t, gpu: gpu}
	for range streams {
		r.streams = append(r.streams, gpu.Stream())
	}
	for _, c := range []struct {
		name string
		job  func(*trial, attempt) []float32
	}{
		{"sort", starvedSort},
		{"product", starvedProduct},
		{"fft", starvedTransform},
		{"sparse", starvedSparse},
		{"LU", starvedLU},
		{"attention", starvedAttention},
		{"onnx", starvedInference},
		{"tensor", starvedStep},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the collector would free what was left open
			run := func(try attempt) (result []float32) {
				require.NoError(t, r.newTrial(0, plain).run(func(trial *trial) { result = c.job(trial, try) }))
				require.Zero(t, r.pool().InUse, "bytes left open")
				return result
			}
			failures := 0
			got := run(func(call func() error) {
				defer device.Allow(math.MaxInt)
				for n := 0; ; n++ {
					require.Less(t, n, 100, "the call no longer works")
					require.NoError(t, memory.Trim(gpu))
					device.Allow(n)
					err := call()
					if err == nil {
						return
					}
					require.ErrorIs(t, err, driver.ErrOutOfMemory, "after %d allocations", n)
					failures++
				}
			})
			t.Logf("%d failures", failures)
			require.Greater(t, failures, 1, "nothing failed partway")
			require.Equal(t, run(func(call func() error) { require.NoError(t, call()) }), got)
		})
	}
}

func filled[T dtype.Number](t *trial, n int) memory.Buffer[T] {
	return upload(t, gputest.Random[T](t.random.Uint64(), n))
}

// starvedSort has too many keys for one block.
func starvedSort(t *trial, try attempt) []float32 {
	keys, sorted := filled[float32](t, 4097), scratch[float32](t, 4097)
	try(func() error { return primitives.Sort(t.s, sorted, keys) })
	return download(t, sorted)
}

// starvedProduct has operands that are copied, as their rows are not aligned. Then it adds a product whose sum is split.
func starvedProduct(t *trial, try attempt) []float32 {
	const n, k = 16, 1025
	sums := scratch[float32](t, n*n)
	a, b, c := blas.NewMatrix(n, k, filled[dtype.BFloat16](t, n*k)), blas.NewMatrix(n, k, filled[float32](t, n*k)), blas.NewMatrix(n, n, sums)
	try(func() error { return blas.MatMul(t.s, a, a.T(), c) })
	try(func() error { return blas.Gemm(t.s, 1, b, b.T(), 1, c) })
	return download(t, sums)
}

// starvedTransform has a prime length, whose plan has several tables.
func starvedTransform(t *trial, try attempt) []float32 {
	const n = 47
	var plan *fft.Plan[complex64]
	try(func() (err error) {
		plan, err = fft.NewPlan[complex64](t.gpu, []int{n})
		return err
	})
	t.own(plan, nil)
	parts := filled[float32](t, 2*n)
	x, err := memory.Reinterpret[complex64](parts)
	t.must(err)
	t.must(plan.Forward(t.s, x, x))
	return download(t, parts)
}

// starvedSparse multiplies a vector by the square of a matrix.
func starvedSparse(t *trial, try attempt) []float32 {
	a, err := sparse.Upload(t.s, sparse.Host[float32]{Rows: 3, Cols: 3, Row: []int{0, 0, 1, 2}, Col: []int{0, 2, 1, 0}, Values: []float32{1, 2, 3, 4}})
	t.own(a, err)
	var square sparse.Matrix[float32]
	try(func() (err error) {
		square, err = sparse.Mul(t.s, a, a)
		return err
	})
	t.own(square, nil)
	var plan *sparse.Plan[float32]
	try(func() (err error) {
		plan, err = sparse.NewPlan(t.s, square)
		return err
	})
	t.own(plan, nil)
	x, y := filled[float32](t, 3), scratch[float32](t, 3)
	try(func() error { return plan.MulVec(t.s, 1, x, 0, y) })
	return download(t, y)
}

func starvedLU(t *trial, try attempt) []float32 {
	const n = 40
	var lu solver.LU[float32]
	t.own(&lu, nil)
	a, b, x := blas.NewMatrix(n, n, filled[float32](t, n*n)), filled[float32](t, n), scratch[float32](t, n)
	try(func() error { return lu.Factorize(t.s, a) })
	try(func() error { return lu.SolveVecTo(t.s, x, b) })
	return download(t, x)
}

// starvedAttention has heads that are copied, as their rows are not aligned.
func starvedAttention(t *trial, try attempt) []float32 {
	const n, size = 2, 4
	head := func(b memory.Buffer[dtype.BFloat16]) dnn.Tensor[dtype.BFloat16] {
		return dnn.NewTensor(b, 1, 1, n, size)
	}
	x, gradients := head(filled[dtype.BFloat16](t, n*size)), scratch[dtype.BFloat16](t, 3*n*size)
	d := func(i int) dnn.Tensor[dtype.BFloat16] { return head(gradients.Slice(i*n*size, (i+1)*n*size)) }
	config := dnn.AttentionConfig[dtype.BFloat16]{LogSumExp: dnn.NewTensor(filled[float32](t, n), 1, 1, n)}
	try(func() error { return dnn.AttentionBackward(t.s, d(0), d(1), d(2), x, x, x, x, x, config) })
	return scaled[float32](t, gputest.Float64s(download(t, gradients)))
}

// starvedInference plans a small ResNet, records it and replays it.
func starvedInference(t *trial, try attempt) (scores []float32) {
	archive, err := zip.OpenReader("../../onnx/testdata/networks.zip")
	t.own(archive, err)
	model, err := onnx.LoadFS(t.gpu, archive, "resnet/dynamo.onnx")
	t.own(model, err)
	inputs := map[string]onnx.Value{model.Inputs()[0].Name: onnx.Tensor(gputest.Random[float32](1, 3*14*14), 1, 3, 14, 14)}
	for range 3 {
		var outputs map[string]onnx.Value
		try(func() (err error) {
			outputs, err = model.Run(context.Background(), inputs)
			return err
		})
		got, err := onnx.Elements[float32](outputs[model.Outputs()[0].Name])
		t.must(err)
		scores = append(scores, got...)
	}
	return scores
}

// starvedStep returns the weights after one step, which those that failed must not have moved.
func starvedStep(t *trial, try attempt) []float32 {
	e := tensor.NewEngine(t.s)
	t.own(e, nil)
	layer := nn.NewLinear(e, 4, 4)
	opt, err := optim.AdamW(nn.Parameters(layer), 0.1, optim.ClipNorm(1))
	t.own(opt, err)
	try(func() error {
		return e.Scope(func() error {
			opt.ZeroGrad()
			loss := layer.Forward(tensor.From(e, gputest.Random[float32](1, 8), 2, 4)).CrossEntropy(tensor.Indices(e, []int{1, 3}))
			return cmp.Or(loss.Backward(), opt.Step())
		})
	})
	weights, err := tensor.ToHost[float32](layer.Weight)
	t.must(err)
	return weights
}
