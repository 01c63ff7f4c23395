package tensor_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

func TestBackwardRefuses(t *testing.T) {
	e := briskEngine(t)
	w, x := floats(e, 1, 2).RequireGrad(), floats(e, 3, 4)
	refused(t, x.Sum().Backward(), driver.ErrInvalid, "requires no gradient")
	refused(t, w.Backward(), driver.ErrInvalid, "more than one element")
	refused(t, w.BackwardWith(tensor.BackwardConfig{Gradient: x.At(0)}), driver.ErrInvalid, "must have the shape")
	refused(t, w.Fill(0), driver.ErrInvalid, "NoGrad")
	refused(t, x.CopyFrom(w), driver.ErrInvalid, "NoGrad")
	e.NoGrad(func() { assert.False(t, w.Neg().RequiresGrad()) })

	loss := w.Mul(x).Add(w).Sum()
	require.NoError(t, x.At(1).Fill(0))
	refused(t, loss.Backward(), driver.ErrInvalid, "the gradient of Mul needs a float32[2] that has since been changed")
	assert.Nil(t, w.Grad())

	// What no gradient needs may change.
	loss = w.Mul(x).Sum()
	e.NoGrad(func() { require.NoError(t, w.Fill(0)) })
	require.NoError(t, loss.Backward())
	refused(t, loss.Backward(), driver.ErrInvalid, "has freed what Mul saved")
	equal(t, w.Grad(), 3, 0)

	assert.False(t, w.Freeze().Neg().RequiresGrad())
	assert.Nil(t, w.Grad())
}

func TestGradientsAtCorners(t *testing.T) {
	e := briskEngine(t)
	x := floats(e, 0, 2, 2).RequireGrad()
	gradient := func(y T) T { return y.Sum().Gradients(tensor.BackwardConfig{}, x)[0] }
	equal(t, gradient(x.Max()), 0, 0.5, 0.5)
	equal(t, gradient(x.Maximum(floats(e, 0))), 0.5, 1, 1)
	equal(t, gradient(x.ReLU()), 0, 1, 1)
	equal(t, gradient(x.Abs()), 0, 1, 1)
	equal(t, gradient(x.Clamp(0, 2)), 1, 1, 1)
	equal(t, gradient(x.PowC(0)), 0, 0, 0)
	equal(t, gradient(x.At(0).Norm()), 0, 0, 0)
	equal(t, gradient(floats(e, 1).RequireGrad()), 0, 0, 0)

	h := x.MulC(3)
	both := h.Square().Sum().Gradients(tensor.BackwardConfig{}, h, x)
	equal(t, both[0], 0, 12, 12)
	equal(t, both[1], 0, 36, 36)
	assert.Nil(t, x.Grad())
}

func TestBackwardFromALeafsOwnGradient(t *testing.T) {
	w := floats(briskEngine(t), 5).RequireGrad()
	require.NoError(t, w.Backward())
	require.NoError(t, w.Add(w).BackwardWith(tensor.BackwardConfig{Gradient: w.Grad()}))
	equal(t, w.Grad(), 3)
}

func TestHooksAndBuckets(t *testing.T) {
	e := briskEngine(t)
	early, late, bucket := floats(e, 1, 2).RequireGrad(), floats(e, 3).RequireGrad(), floats(e, 9, 9, 9)
	var seen [][]float64
	var removers []func()
	for i, w := range (v{early, late}) {
		require.NoError(t, w.SetGrad(bucket.Split(0, 2, 1)[i]))
		remove, err := w.OnGrad(func() error {
			seen = append(seen, read(t, bucket))
			return nil
		})
		require.NoError(t, err)
		removers = append(removers, remove)
		w.ZeroGrad()
	}
	step := func() error { return early.Square().Mul(late).Add(late).Sum().Backward() }
	require.NoError(t, step())
	removers[1]()
	require.NoError(t, step())
	assert.Equal(t, [][]float64{{9, 9, 7}, {6, 12, 7}, {12, 24, 14}}, seen)

	stop := errors.New("stop")
	_, err := late.OnGrad(func() error { return stop })
	require.NoError(t, err)
	assert.ErrorIs(t, step(), stop)
	refused(t, late.SetGrad(bucket), driver.ErrInvalid, "cannot be the gradient")
	refused(t, bucket.SetGrad(nil), driver.ErrInvalid, "not a leaf")
	require.NoError(t, late.SetGrad(nil))
	assert.Nil(t, late.Grad())
}

func TestBackwardFreesAsItGoes(t *testing.T) {
	e := briskEngine(t)
	const size, layers = 1024, 8
	x, w := tensor.Ones(e, tensor.Float32, size/4).RequireGrad(), floats(e, 1).RequireGrad()
	before, held := pool(t, e).InUse, 0
	_, err := w.OnGrad(func() error {
		held = pool(t, e).InUse - before
		return nil
	})
	require.NoError(t, err)
	loss := e.Tidy(func() T {
		y := x.Neg().Add(w)
		for range layers {
			y = y.Neg().Tanh()
		}
		return y.Sum()
	})
	assert.Equal(t, layers, (pool(t, e).InUse-before)/size, "only each Tanh's result is saved")
	require.NoError(t, loss.Backward())
	assert.Less(t, held, 3*size)
}

func TestCheckpoint(t *testing.T) {
	e := briskEngine(t)
	x, w := tensor.RandN(e, tensor.Float32, 64, 4).RequireGrad(), tensor.RandN(e, tensor.Float32, 4, 4).RequireGrad()
	bias, mean, calls := floats(e, 1, 2, 3, 4), tensor.Zeros(e, tensor.Float32, 4), 0
	variance := mean.Clone()
	inner := func(in ...T) T { return in[0].Dropout(0.5).Tanh() }
	direct := func(f func(...T) T, in ...T) T { return f(in...) }
	model := func(apply func(func(...T) T, ...T) T) (loss T) {
		e.Seed(3)
		block := func(in ...T) T {
			calls++
			y := apply(inner, in[0].Linear(w, bias)).To(tensor.Float32)
			return y.BatchNorm(nil, nil, tensor.BatchNormConfig{Training: true, RunningMean: mean, RunningVariance: variance}).Tanh()
		}
		e.Autocast(tensor.BFloat16, func() { loss = e.Tidy(func() T { return apply(block, apply(block, x)).Square().Sum() }) })
		return loss
	}
	measure := func(apply func(func(...T) T, ...T) T) (held int, results []float64) {
		require.NoError(t, e.Scope(func() error {
			_ = mean.Fill(0) // the scope reports it
			before := pool(t, e).InUse
			loss := model(apply)
			held = pool(t, e).InUse - before
			grads := loss.Gradients(tensor.BackwardConfig{Retain: true}, w)
			require.NoError(t, loss.Backward())
			results = read(t, flat(loss, grads[0], x.Grad(), w.Grad(), mean, tensor.Rand(e, tensor.Float32, 1)))
			x.ZeroGrad()
			w.ZeroGrad()
			return nil
		}))
		return held, results
	}
	all, want := measure(direct)
	calls = 0
	some, got := measure(tensor.Checkpoint)
	assert.Equal(t, want, got)
	assert.Less(t, some, all/2)
	assert.Equal(t, 2*3, calls, "each block runs once, and once for each pass")

	loss := model(tensor.Checkpoint)
	require.NoError(t, bias.Fill(0))
	refused(t, loss.Backward(), driver.ErrInvalid, "Checkpoint reads has since been changed")

	fickle := tensor.Checkpoint(func(in ...T) T {
		if calls++; calls%2 == 0 {
			return in[0].Tanh()
		}
		return in[0].Square()
	}, x)
	refused(t, fickle.Sum().Backward(), driver.ErrInvalid, "other operations")
}

func TestOperationFails(t *testing.T) {
	e := briskEngine(t)
	x, mine := floats(e, 1, 2).RequireGrad(), errors.New("mine")
	op := product
	op.Backward = func(dy T, _ v, _ []bool) (v, error) { return v{dy.At(0), nil}, nil }
	refused(t, op.Apply(x, x).Sum().Backward(), driver.ErrInvalid, "Backward of product: the gradient of input 0")
	op.Backward = func(T, v, []bool) (v, error) { return nil, mine }
	assert.ErrorIs(t, op.Apply(x, x).Sum().Backward(), mine)
	op.Backward = func(T, v, []bool) (v, error) { return v{nil, nil}, nil }
	require.NoError(t, op.Apply(x.Exp(), x).Sum().Backward())
	assert.Nil(t, x.Grad())
	op.Forward = func(v) (T, v, error) { return nil, nil, mine }
	refused(t, op.Apply(x).Err(), mine, "tensor.product")
}

func TestBatchNormMovesItsStatistics(t *testing.T) {
	e := briskEngine(t)
	config := tensor.BatchNormConfig{Training: true, RunningMean: floats(e, 0), RunningVariance: floats(e, 1), Momentum: 0.5}
	require.NoError(t, floats(e, 1, 5).Reshape(2, 1).BatchNorm(nil, nil, config).Err())
	near(t, flat(config.RunningMean, config.RunningVariance), []float64{1.5, 4.5}, 1e-6)
}
