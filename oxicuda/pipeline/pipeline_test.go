package pipeline_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/pipeline"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

const width = 4

type tensors = []*tensor.Tensor

func engineOn(t *testing.T, s *driver.Stream) *tensor.Engine {
	e := tensor.NewEngine(s)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return e
}

// engines returns n engines, each with a context of its own.
func engines(t *testing.T, n int) (all []*tensor.Engine) {
	for range n {
		all = append(all, engineOn(t, gputest.Open(t).Stream()))
	}
	return all
}

func random(e *tensor.Engine, seed int, shape ...int) *tensor.Tensor {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return tensor.From(e, gputest.Random[float32](uint64(seed), n), shape...)
}

func values(t *testing.T, x *tensor.Tensor) []float64 {
	t.Helper()
	v, err := tensor.ToHost[float64](x)
	require.NoError(t, err)
	return v
}

func squares(y, target *tensor.Tensor) *tensor.Tensor { return y.MSELoss(target, dnn.MeanLoss) }

// network has stage i on engine i%len(on). It takes x and a mask, which each stage passes
// on, as it does a skip connection from the first stage to the last.
func network(on []*tensor.Engine, n int) (stages []pipeline.Stage, weights tensors) {
	for i := range n {
		e := on[i%len(on)]
		w := random(e, i, width, width).RequireGrad()
		weights = append(weights, w)
		stages = append(stages, pipeline.Stage{Engine: e, Forward: func(in tensors) tensors {
			y := in[0].Linear(w, nil).Tanh().Mul(in[1]).Add(in[0])
			switch i {
			case 0:
				return tensors{y, in[1], y, nil}
			case n - 1:
				return tensors{y.Add(in[2])}
			}
			return tensors{y, in[1], in[2], in[3]}
		}})
	}
	return stages, weights
}

// agrees compares a pipeline of four stages with the same model on one engine.
func agrees(t *testing.T, on []*tensor.Engine, schedule pipeline.Schedule, rows int) {
	const tolerance = 1e-5
	e := on[0]
	x, mask, target := random(e, 10, rows, width), random(e, 11, rows, width), random(e, 12, rows, width)
	whole, want := network(on[:1], 4)
	stages, got := network(on, 4)
	want, got = append(want, x.Clone().RequireGrad()), append(got, x.Clone().RequireGrad())
	y := tensors{want[4], mask}
	for _, s := range whole {
		y = s.Forward(y)
	}
	wantLoss := squares(y[0], target)
	require.NoError(t, wantLoss.Backward())

	p, err := pipeline.New(schedule, stages...)
	require.NoError(t, err)
	defer func() { assert.NoError(t, p.Close()) }()
	loss, err := p.ForwardBackward(squares, target, got[4], mask)
	require.NoError(t, err)
	assert.InDeltaSlice(t, values(t, wantLoss), values(t, loss), tolerance)
	for i := range want {
		assert.InDeltaSlice(t, values(t, want[i].Grad()), values(t, got[i].Grad()), tolerance, "gradient %d", i)
	}
	out, err := p.Forward(x, mask)
	require.NoError(t, err)
	assert.InDeltaSlice(t, values(t, y[0]), values(t, out[0]), tolerance)
	assert.False(t, out[0].RequiresGrad())
}

func TestGradientsEqualUnpipelinedOnes(t *testing.T) {
	// The stages share two contexts, since each compiles every kernel.
	two := engines(t, 2)
	second, err := two[1].Stream().Context().NewStream()
	require.NoError(t, err)
	t.Run("two streams of a context", func(t *testing.T) {
		agrees(t, []*tensor.Engine{two[0], two[1], engineOn(t, second)}, pipeline.OneFOneB(4, 6), 12)
	})
	t.Run("GPipe", func(t *testing.T) { agrees(t, two, pipeline.GPipe(4, 3), 6) })
	t.Run("OneFOneB, uneven", func(t *testing.T) { agrees(t, two, pipeline.OneFOneB(4, 5), 12) })
	t.Run("Interleaved", func(t *testing.T) { agrees(t, two, pipeline.Interleaved(2, 2, 3), 6) })
	t.Run("too few rows", func(t *testing.T) { agrees(t, two, pipeline.Interleaved(2, 2, 4), 2) })
	t.Run("one engine", func(t *testing.T) { agrees(t, two[:1], pipeline.Interleaved(1, 4, 2), 4) })
	t.Run("written out", func(t *testing.T) {
		for r, found := rand.New(rand.NewPCG(3, 4)), 0; found < 2; {
			if schedule := shuffled(r, 2, 2, 3); accepts(two[0], schedule, 4) == nil {
				agrees(t, two, schedule, 6)
				found++
			}
		}
	})
}

func TestAutocastAndCheckpointsInStages(t *testing.T) {
	e := engineOn(t, gputest.Stream(t))
	// Small integers, so that every product is exact.
	x := tensor.From(e, []float32{1, 2}, 2, 1)
	a, b := tensor.From(e, []float32{2}, 1, 1).RequireGrad(), tensor.From(e, []float32{3}, 1, 1).RequireGrad()
	p, err := pipeline.New(pipeline.OneFOneB(2, 2),
		pipeline.Layer(e, func(x *tensor.Tensor) *tensor.Tensor { return x.MatMul(a) }),
		pipeline.Layer(e, func(x *tensor.Tensor) *tensor.Tensor {
			assert.Equal(t, tensor.BFloat16, x.Type())
			return tensor.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].MatMul(b) }, x)
		}))
	require.NoError(t, err)
	e.Autocast(tensor.BFloat16, func() {
		_, err = p.ForwardBackward(func(y, _ *tensor.Tensor) *tensor.Tensor { return y }, nil, x)
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{4.5, 3}, append(values(t, a.Grad()), values(t, b.Grad())...))
}

func inUse(t *testing.T, e *tensor.Engine) int {
	stats, err := memory.ReadPoolStats(e.Stream().Context())
	require.NoError(t, err)
	return stats.InUse
}

func TestMemoryIsAsTheSchedulePromises(t *testing.T) {
	const batches, activation = 8, 1 << 20
	on := engines(t, 2)
	// A stage that saves a block far larger than all else, which no kernel need touch.
	var peaks [2]int
	stage := func(d int) pipeline.Stage {
		w := random(on[d], d, 1).RequireGrad()
		return pipeline.Layer(on[d], func(x *tensor.Tensor) *tensor.Tensor {
			defer func() { peaks[d] = max(peaks[d], inUse(t, on[d])/activation) }()
			return tensor.Operation{
				Forward: func(in tensors) (*tensor.Tensor, tensors, error) {
					return in[0], tensors{tensor.Empty(on[d], tensor.Float32, activation/4)}, nil
				},
				Backward: func(dy *tensor.Tensor, _ tensors, _ []bool) (tensors, error) { return tensors{dy}, nil },
			}.Apply(x.Add(w))
		})
	}
	x := random(on[0], 0, batches, 1)
	for _, c := range []struct {
		schedule pipeline.Schedule
		stages   []pipeline.Stage
		want     [2]int
	}{
		{pipeline.GPipe(2, batches), []pipeline.Stage{stage(0), stage(1)}, [2]int{batches, batches}},
		{pipeline.OneFOneB(2, batches), []pipeline.Stage{stage(0), stage(1)}, [2]int{2, 1}},
		{pipeline.Interleaved(2, 2, batches), []pipeline.Stage{stage(0), stage(1), stage(0), stage(1)}, [2]int{5, 3}},
	} {
		p, err := pipeline.New(c.schedule, c.stages...)
		require.NoError(t, err)
		var after [2][2]int
		for i := range after {
			peaks = [2]int{}
			loss, err := p.ForwardBackward(squares, x, x)
			require.NoError(t, errors.Join(err, loss.Close()))
			assert.Equal(t, c.want, peaks)
			after[i] = [2]int{inUse(t, on[0]), inUse(t, on[1])}
		}
		assert.Equal(t, after[0], after[1], "a step leaves nothing but the gradients")
		require.NoError(t, p.Close())
	}
}

func TestStagesWithoutGradients(t *testing.T) {
	e := engineOn(t, gputest.Stream(t))
	x := tensor.From(e, []float32{1, 3}, 2, 1)
	frozen, cut, last := tensor.From(e, []float32{2}), tensor.From(e, []float32{1}).RequireGrad(), tensor.From(e, []float32{1}).RequireGrad()
	p, err := pipeline.New(pipeline.GPipe(4, 2), pipeline.Layer(e, frozen.Add), pipeline.Layer(e, cut.Add), pipeline.Layer(e, (*tensor.Tensor).Detach), pipeline.Layer(e, last.Add))
	require.NoError(t, err)
	for _, want := range []float64{8, 16} { // gradients add up
		_, err = p.ForwardBackward(squares, x, x)
		require.NoError(t, err)
		assert.Equal(t, []float64{want}, values(t, last.Grad()))
	}
	assert.Nil(t, cut.Grad())
}

func TestFailures(t *testing.T) {
	on := engines(t, 2)
	w, x, broken := random(on[0], 0, 1).RequireGrad(), random(on[0], 1, 4, 1), errors.New("broken")
	var second func(*tensor.Tensor) *tensor.Tensor
	p, err := pipeline.New(pipeline.GPipe(2, 4), pipeline.Layer(on[0], w.Add), pipeline.Layer(on[1], func(x *tensor.Tensor) *tensor.Tensor { return second(x) }))
	require.NoError(t, err)
	train := func(loss func(y, target *tensor.Tensor) *tensor.Tensor, target *tensor.Tensor, in ...*tensor.Tensor) error {
		_, err := p.ForwardBackward(loss, target, in...)
		return err
	}
	before, calls := inUse(t, on[0])+inUse(t, on[1]), 0
	second = func(x *tensor.Tensor) *tensor.Tensor {
		if calls++; calls == 3 {
			return on[1].Fail(broken)
		} else if calls > 3 {
			panic(broken)
		}
		return x
	}
	err = on[0].Scope(func() error {
		assert.ErrorContains(t, train(squares, x, x), "stage 1, micro-batch 2")
		return nil
	})
	assert.ErrorIs(t, err, broken, "so that no optimiser steps")
	assert.Panics(t, func() { _ = train(squares, x, x) })
	assert.Equal(t, before, inUse(t, on[0])+inUse(t, on[1]))

	second = func(x *tensor.Tensor) *tensor.Tensor { return x }
	refusals := map[string]error{
		"no input":         train(squares, x),
		"function is nil":  train(nil, x, x),
		"tensor is nil":    train(squares, x, nil),
		"number of rows":   train(squares, x.Slice(0, 0, 3), x),
		"have one element": train(func(y, _ *tensor.Tensor) *tensor.Tensor { return y.Expand(1, 2) }, nil, x),
	}
	on[1].NoGrad(func() { refusals["in NoGrad"] = train(squares, x, x) })
	_, refusals["no Forward"] = pipeline.New(pipeline.GPipe(1, 1), pipeline.Layer(on[0], nil))
	_, refusals["engine is nil"] = pipeline.New(pipeline.GPipe(1, 1), pipeline.Layer(nil, second))
	for want, err := range refusals {
		assert.ErrorIs(t, err, driver.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	assert.Nil(t, w.Grad())
	require.NoError(t, errors.Join(train(squares, x, x), p.Close(), p.Close()))
	assert.ErrorIs(t, train(squares, x, x), driver.ErrClosed)
}
