package onnx_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/npy"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

// addingChain is y = x + steps·2w for a vector x, by one Add for each step, where w is a weight of 1.
func addingChain(steps int) pb {
	fields := []pb{pbInput("t0", pbFloat, -1), pbUntyped("", "y"), pbWeights("w", 1), pbNode("two = Add w w")}
	for i := range steps {
		fields = append(fields, pbNode(fmt.Sprintf("t%d = Add t%d two", i+1, i)))
	}
	return pbModel(append(fields, pbNode(fmt.Sprintf("y = Identity t%d", steps)))...)
}

func repeated(x float32, n int) onnx.Value { return vectorOf(slices.Repeat([]float32{x}, n)...) }

func TestRunRefusesBadInputs(t *testing.T) {
	model := addingChain(1).load(t)
	for says, inputs := range map[string]named{
		"an input is missing: t0 float32[n]":              nil,
		`no input "x"; its inputs are ["t0 float32[n]"]`:  {"x": vectorOf(1)},
		"is int32[1], but the model takes t0 float32[n]":  {"t0": onnx.Tensor([]int32{1}, 1)},
		"is float32[], but the model takes t0 float32[n]": {"t0": onnx.Tensor([]float32{1})},
		"has 3 elements, but there are 1":                 {"t0": onnx.Tensor([]float32{1}, 3)},
		"is a sequence":                                   {"t0": onnx.Sequence()},
		"item 0 is not a tensor":                          {"t0": onnx.Sequence(onnx.Sequence())},
	} {
		_, err := model.Run(t.Context(), inputs)
		assert.ErrorIs(t, err, driver.ErrInvalid, says)
		assert.ErrorContains(t, err, says)
	}
	good := named{"t0": vectorOf(1)}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := model.Run(ended, good)
	assert.ErrorIs(t, err, context.Canceled)
	_, err = new(onnx.Model).Run(t.Context(), good)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = onnx.Elements[int32](vectorOf(1))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = onnx.TensorOfBytes(onnx.Float32, make([]byte, 5), 1)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	require.NoError(t, model.Close())
	_, err = model.Run(t.Context(), good)
	assert.ErrorIs(t, err, driver.ErrClosed)
}

func TestRunRefusesWhatItCannotPlan(t *testing.T) {
	chain := []pb{pbUntyped("x", "y"), pbNode("y = Transpose t0"), pbNode("t65537 = Identity x")}
	for i := 1 << 16; i >= 0; i-- {
		chain = append(chain, pbNode(fmt.Sprintf("t%d = Transpose t%d", i, i+1)))
	}
	for says, c := range map[string]struct {
		model pb
		kind  error
	}{
		"too large for a shape": {pbModel(pbUntyped("x", "y"), pbShape("one", 1), pbShape("many", 1<<25), pbNode("sizes = Expand one many"), pbNode("y = Reshape x sizes")), driver.ErrLimit},
		"a chain of more":       {pbModel(chain...), driver.ErrLimit},
		"softmax_precision":     {pbModelOf(23, pbUntyped("x", "y"), pbNode("y = Attention x x x", pbIntAttr("softmax_precision", pbDouble))), driver.ErrUnsupported},
		"stash_type":            {pbModelOf(23, pbUntyped("x", "y"), pbNode("y = RMSNormalization x x", pbIntAttr("stash_type", pbDouble))), driver.ErrUnsupported},
	} {
		_, err := c.model.load(t).Run(t.Context(), named{"x": onnx.Tensor([]float32{1}, 1, 1, 1, 1)})
		assert.ErrorIs(t, err, c.kind, says)
		assert.ErrorContains(t, err, says)
	}
}

func TestOutputsShareNothing(t *testing.T) {
	model := pbModel(pbUntyped("x", "x w a b"), pbWeights("w", 5), pbNode("a = Add x w"), pbNode("b = Identity a")).load(t)
	inputs, want := named{"x": vectorOf(1)}, named{"x": vectorOf(1), "w": vectorOf(5), "a": vectorOf(6), "b": vectorOf(6)}
	for range 2 {
		got, err := model.Run(t.Context(), inputs)
		require.NoError(t, err)
		for name, v := range want {
			require.NoError(t, compare(got[name], v), name)
			clear(got[name].Bytes())
		}
	}
}

func TestManyGoroutinesAndShapes(t *testing.T) {
	model := addingChain(4).load(t, onnx.MaxPlans(3), onnx.Concurrency(3), onnx.NoFusion())
	var all sync.WaitGroup
	for id := range 8 {
		all.Go(func() {
			for i := range 12 {
				n, x := (id+i/3)%5*7, float32(100*id+i)
				got, err := model.Run(t.Context(), named{"t0": repeated(x, n)})
				if !assert.NoError(t, err) || !assert.NoError(t, compare(got["y"], repeated(x+8, n))) {
					return
				}
			}
		})
	}
	all.Wait()
}

// Runs that are cancelled at any point, or meet Close, spoil no other and leave no memory behind.
func TestCancellingAndClosing(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	gpu := gputest.Open(t)
	before := poolInUse(t, gpu)
	model, err := onnx.LoadBytes(gpu, summingLoop(), onnx.MaxPlans(2), onnx.Concurrency(3))
	require.NoError(t, err)
	var all sync.WaitGroup
	for id := range 6 {
		all.Go(func() {
			shape := slices.Repeat([]int{1}, 1+id%3)
			for i := range 12 {
				patience := time.Duration(i*i) * 20 * time.Microsecond
				if id%2 == 0 {
					patience = time.Hour
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				got, err := model.Run(ctx, named{"count": onnx.Tensor([]int64{int64(i)}), "x": onnx.Tensor([]float32{1}, shape...), "step": vectorOf(2), "limit": vectorOf(100)})
				cancel()
				if err == nil {
					err = compare(got["y"], onnx.Tensor([]float32{float32(1 + 2*i)}, shape...))
				}
				assert.True(t, err == nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, driver.ErrClosed), err)
			}
			if id == 0 {
				assert.NoError(t, model.Close())
			}
		})
	}
	all.Wait()
	assert.Equal(t, before, poolInUse(t, gpu))
}

func poolInUse(t *testing.T, gpu *driver.Context) int {
	stats, err := memory.ReadPoolStats(gpu)
	require.NoError(t, err)
	return stats.InUse
}

// A constant that is made from a shape belongs to one plan, though its own shape is the same in all.
func TestPlansKeepTheirOwnConstants(t *testing.T) {
	model := pbModel(pbUntyped("x", "y"), pbWeights("w", make([]float32, 20)...), pbNode("size = Size x"),
		pbNode("n = Cast size", pbIntAttr("to", pbFloat)), pbNode("y = Add w n")).load(t)
	for n := range 3 {
		expectRuns(t, model, named{"x": repeated(0, n)}, named{"y": repeated(float32(n), 20)})
	}
}

func TestAxesAreAnAttributeAndThenAnInput(t *testing.T) {
	for _, model := range []pb{
		pbModelOf(11, pbUntyped("x", "y"), pbNode("y = Unsqueeze x", pbIntsAttr("axes", -1, 0))),
		pbModelOf(13, pbUntyped("x", "y"), pbShape("axes", -1, 0), pbNode("y = Unsqueeze x axes")),
	} {
		expectRuns(t, model.load(t), named{"x": vectorOf(1, 2)}, named{"y": onnx.Tensor([]float32{1, 2}, 1, 2, 1)})
	}
}

// Softmax does not fold on the host, so the device gives the shape its 1. No run waits for that, so one can be recorded.
func TestShapesFromComputedConstants(t *testing.T) {
	s := gputest.Stream(t)
	model := pbModel(pbUntyped("x", "y"), pbWeights("w", 5), pbShape("rest", -1), pbNode("one = Softmax w"),
		pbNode("narrow = Cast one", pbIntAttr("to", pbInt32)), pbNode("first = Cast narrow", pbIntAttr("to", pbInt64)),
		pbNode("sizes = Concat first rest", pbIntAttr("axis", 0)), pbNode("turned = Transpose x"), pbNode("y = Reshape turned sizes")).load(t)
	x := onnx.Wrap(gputest.Input(t, s, []float32{1, 2, 3, 4}), 2, 2)
	var outputs map[string]onnx.DeviceTensor
	step, err := s.Context().Capture(func(s *driver.Stream) (err error) {
		outputs, err = model.RunOn(t.Context(), s, map[string]onnx.DeviceTensor{"x": x})
		return err
	})
	require.NoError(t, err)
	defer step.Close()
	require.NoError(t, step.Replay(s))
	y, err := onnx.Buffer[float32](outputs["y"])
	require.NoError(t, err)
	defer y.Close()
	assert.Equal(t, []int{1, 4}, outputs["y"].Shape())
	gputest.Check(t, s, y, []float64{1, 3, 2, 4}, gputest.Tolerance{})
}

func TestMemoryIsPlanned(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	const n = 1 << 10
	gpu := gputest.Open(t)
	before := poolInUse(t, gpu)
	model, err := onnx.LoadBytes(gpu, pbModel(
		pbUntyped("x", "y"), pbConstant("w", pbFloat, []int{16 * n}, pbMessage(9, repeated(1, 16*n).Bytes())),
		pbShape("from", 0), pbNode("to = Shape x"), pbNode("twice = Add w w"), pbNode("part = Slice twice from to"),
		pbNode("a = Add x part"), pbNode("b = Add a part"), pbNode("c = Add b part"), pbNode("d = Add c part"), pbNode("y = Add d part"),
	), onnx.MaxPlans(4), onnx.NoFusion())
	require.NoError(t, err)
	for size := n - 8; size <= n; size++ {
		expectRuns(t, model, named{"x": repeated(1, size)}, named{"y": repeated(11, size)})
	}
	assert.Equal(t, 4*(16*n+2*n), poolInUse(t, gpu)-before, "one copy of the folded weights, and two activations")
	require.NoError(t, model.Close())
	assert.Equal(t, before, poolInUse(t, gpu))
}

func TestLaterRunsAreReplayed(t *testing.T) {
	gpu := gputest.Open(t)
	nodesTimed := func(options ...onnx.Option) (count int) {
		model, err := onnx.LoadBytes(gpu, addingChain(3), append(options, onnx.NoFusion())...)
		require.NoError(t, err)
		defer model.Close()
		stop, err := gpu.Observe(func(timing driver.Timing) {
			if timing.Name == `the Add node that makes "t2"` {
				count++
			}
		})
		if err != nil {
			require.ErrorIs(t, err, driver.ErrUnsupported)
			t.Skip(err)
		}
		expectRuns(t, model, named{"t0": vectorOf(1)}, named{"y": vectorOf(7)})
		require.NoError(t, stop())
		return count
	}
	assert.Equal(t, 1, nodesTimed())
	assert.Equal(t, 3, nodesTimed(onnx.NoReplay()))
}

func TestRunOn(t *testing.T) {
	s, model := gputest.Stream(t), addingChain(3).load(t, onnx.NoFusion())
	x := gputest.InOut(t, s, []float32{1, 2, 3}, gputest.Offset(1))
	run := func(s *driver.Stream, x onnx.DeviceTensor) (memory.Buffer[float32], error) {
		outputs, err := model.RunOn(t.Context(), s, map[string]onnx.DeviceTensor{"t0": x})
		if err != nil {
			return memory.Buffer[float32]{}, err
		}
		t.Cleanup(func() { assert.NoError(t, outputs["y"].Close()) })
		assert.Equal(t, x.Shape(), outputs["y"].Shape())
		return onnx.Buffer[float32](outputs["y"])
	}
	var recorded memory.Buffer[float32]
	step, err := s.Context().Capture(func(s *driver.Stream) (err error) {
		recorded, err = run(s, onnx.Wrap(x, 3))
		return err
	})
	require.NoError(t, err)
	defer step.Close()

	var results []memory.Buffer[float32]
	for i := range 3 { // each on its own stream, with no wait in between
		require.NoError(t, x.Fill(s, float32(i)))
		y, err := run(gputest.Stream(t), onnx.Wrap(x, 3))
		require.NoError(t, err)
		results = append(results, y)
	}
	_, err = run(s, onnx.Wrap(x, 2))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = run(nil, onnx.Wrap(x, 3))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = run(gputest.Open(t).Stream(), onnx.Wrap(x, 3))
	assert.ErrorContains(t, err, "another context")

	require.NoError(t, model.Close())
	require.NoError(t, step.Replay(s))
	gputest.Check(t, s, recorded, []float64{8, 8, 8}, gputest.Tolerance{})
	for i, y := range results {
		gputest.Check(t, s, y, slices.Repeat([]float64{float64(i + 6)}, 3), gputest.Tolerance{})
	}
}

// TestMNIST runs the model zoo's classifier. OXICUDA_ONNX_MNIST is a folder with model.onnx, and its
// three published cases as input_0.npy, output_0.npy and so on.
func TestMNIST(t *testing.T) {
	folder := os.Getenv("OXICUDA_ONNX_MNIST")
	if folder == "" {
		t.Skip("set OXICUDA_ONNX_MNIST")
	}
	model, err := onnx.Load(gputest.Stream(t).Context(), filepath.Join(folder, "model.onnx"))
	require.NoError(t, err)
	defer model.Close()
	read := func(role string, i int) onnx.Value {
		a, err := npy.ReadFile(filepath.Join(folder, fmt.Sprintf("%s_%d.npy", role, i)))
		require.NoError(t, err)
		values, _, err := npy.Values[float32](a)
		require.NoError(t, err)
		return onnx.Tensor(values, a.Shape...)
	}
	for i := range 3 {
		got, err := model.Run(t.Context(), named{model.Inputs()[0].Name: read("input", i)})
		require.NoError(t, err)
		require.NoError(t, compare(got[model.Outputs()[0].Name], read("output", i)))
	}
}
