package tensor_test

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

func TestScopes(t *testing.T) {
	e := newEngine(t)
	var dropped, kept, promoted, view T
	require.NoError(t, e.Scope(func() error {
		require.NoError(t, e.Scope(func() error {
			dropped = floats(e, 1, 2)
			kept, promoted, view = floats(e, 3).Keep(), floats(e, 4).Promote(), dropped.At(1).Keep()
			return nil
		}))
		equal(t, promoted, 4)
		equal(t, e.Tidy(func() T { return floats(e, 5) }), 5)
		equal(t, e.Tidy(func() T { return promoted }), 4)
		return nil
	}))
	equal(t, kept, 3)
	equal(t, view, 2)
	refused(t, dropped.Neg().Err(), driver.ErrClosed, "tensor.Neg")
	refused(t, promoted.Err(), driver.ErrClosed, "Keep")

	before := pool(t, e).InUse
	assert.PanicsWithValue(t, "mine", func() {
		_ = e.Scope(func() error {
			e.NoGrad(func() { floats(e, 1); panic("mine") })
			return nil
		})
	})
	assert.Equal(t, before, pool(t, e).InUse)
	assert.True(t, e.Recording())

	require.NoError(t, e.Close())
	assert.ErrorIs(t, kept.Err(), driver.ErrClosed)
	assert.ErrorIs(t, floats(e, 1).Err(), driver.ErrClosed)
	assert.ErrorIs(t, e.Scope(nil), driver.ErrClosed)
}

func TestDroppedTensorsAreFreed(t *testing.T) {
	e := newEngine(t)
	x, before := floats(e, 1), pool(t, e).InUse
	floats(e, 2)
	lent, err := tensor.Buffer[float32](floats(e, 3))
	require.NoError(t, err)
	each := (pool(t, e).InUse - before) / 2
	runtime.GC()
	for range 1000 {
		x.Detach()
	}
	assert.Equal(t, before+each, pool(t, e).InUse)
	assert.Equal(t, []float32{3}, gputest.Read(t, e.Stream(), lent))
	equal(t, x, 1)
}

func TestAGradientKeepsItsDroppedLeaf(t *testing.T) {
	e := newEngine(t)
	x := floats(e, 3, 4)
	gradient := func() T {
		w := floats(e, 1, 2).RequireGrad()
		require.NoError(t, e.Scope(func() error { return w.BackwardWith(tensor.BackwardConfig{Gradient: x}) }))
		grad := w.Grad()
		assert.Same(t, grad, w.Grad())
		return grad
	}
	collect := func() int {
		runtime.GC()
		for range 1000 {
			x.Detach().Close()
		}
		return pool(t, e).InUse
	}

	before := collect()
	grad := gradient()
	collect()
	equal(t, grad, 3, 4)
	assert.Equal(t, before, collect(), "both are freed once the gradient is dropped too")

	lent, err := tensor.Buffer[float32](gradient())
	require.NoError(t, err)
	collect()
	assert.Equal(t, []float32{3, 4}, gputest.Read(t, e.Stream(), lent))
}

func TestAFailedStepChangesNothing(t *testing.T) {
	e := briskEngine(t)
	w := floats(e, 1, 2).RequireGrad()
	var first error
	err := e.Scope(func() error {
		loss, bad := w.Sum(), w.Add(floats(e, 1, 2, 3))
		first = bad.Err()
		assert.Same(t, first, bad.Exp().Split(0, 1, 2)[1].Sum().Err())
		assert.Same(t, first, e.Tidy(func() T { return bad }).Err())
		assert.Same(t, first, loss.Backward())
		e.NoGrad(func() { assert.Same(t, first, w.Fill(0)) })
		return errors.New("a later error")
	})
	assert.Same(t, first, err)
	refused(t, err, driver.ErrInvalid, "tensor.Add: the shapes [[2] [3]] do not broadcast")
	assert.Nil(t, w.Grad())
	equal(t, w, 1, 2)
	assert.NoError(t, e.Err())
}

func TestBadArguments(t *testing.T) {
	e := briskEngine(t)
	x, ids := tensor.Ones(e, tensor.Float32, 2, 3), tensor.Indices(e, []int{0, 1})
	heads, stranger := x.Reshape(1, 1, 2, 3), tensor.NewEngine(e.Stream())
	defer stranger.Close()
	for text, y := range map[string]T{
		"tensor.From: the shape [3] cannot have 2": tensor.From(e, []float32{1, 2}, 3),
		"tensor.Zeros: the shape [-1]":             tensor.Zeros(e, tensor.Float32, -1),
		"tensor.Ones: 99 is not":                   tensor.Ones(e, 99, 1),
		"tensor.To: 0 is not":                      x.To(0),
		"tensor.Full: the engine is nil":           tensor.Full(nil, tensor.Float32, 1),
		"stream is nil":                            tensor.Eye(tensor.NewEngine(nil), tensor.Float32, 1, 1),
		"tensor.On: the engine":                    x.On(nil),
		"tensor.Arange: steps of 0":                tensor.Arange(e, tensor.Int32, 0, 1, 0),
		"tensor.RandInt: there is no":              tensor.RandInt(e, 1, 1),
		"tensor.Add: a tensor is nil":              x.Add(nil),
		"tensor.Exp: a tensor is nil":              x.Grad().Exp(),
		"tensor.Sub: a tensor is nil":              x.Sub(new(tensor.Tensor)),
		"tensor.Concat: a tensor is nil":           tensor.Concat(0),
		"different engines":                        x.Add(floats(stranger, 1)),
		"tensor.RequireGrad: int":                  ids.RequireGrad(),
		"tensor.Reshape":                           x.Reshape(4, -1),
		"tensor.Flatten":                           x.Flatten(1, 0),
		"tensor.Permute":                           x.Permute(0, 0),
		"tensor.Expand":                            x.Expand(2, 4),
		"tensor.SliceStep":                         x.SliceStep(0, 0, 1, -1),
		"tensor.At: there is no index 3":           x.At(0, 3),
		"tensor.Diagonal":                          ids.Diagonal(0),
		"tensor.Split":                             x.Split(1, 4, -1)[1],
		"tensor.Chunk":                             x.Chunk(1, 0)[0],
		"tensor.Concat: float32[2 3] and":          tensor.Concat(0, x, x.T()),
		"tensor.Stack":                             tensor.Stack(0, x, ids),
		"tensor.Repeat":                            x.Repeat(2),
		"tensor.Pad":                               x.Pad(tensor.PadConfig{Before: []int{1, 1, 1}}),
		"tensor.Sum: there is no dimension 2":      x.Sum(2),
		"tensor.Max":                               x.Slice(0, 0, 0).Max(0),
		"tensor.Mean: int":                         ids.Mean(),
		"tensor.And":                               x.And(x),
		"tensor.Where":                             tensor.Where(x, x, x),
		"tensor.Activate":                          x.Activate(99),
		"tensor.Gather: the indices":               x.Gather(0, x),
		"tensor.Index: the mask":                   x.Index(x.T().GtC(0)),
		"tensor.TopK":                              one(x.TopK(0, 3)),
		"tensor.MatMul":                            x.MatMul(x),
		"tensor.Linear: the input":                 x.Linear(x, x),
		"tensor.Linear: the Residual":              x.LinearWith(x, nil, tensor.LinearConfig{Residual: x}),
		"tensor.Conv":                              x.Conv(x, nil, dnn.ConvConfig{}),
		"tensor.Resize":                            heads.Resize(dnn.ResizeConfig{}),
		"tensor.AdaptiveAvgPool":                   ids.To(tensor.Float32).AdaptiveAvgPool(1),
		"tensor.LayerNorm":                         x.LayerNorm(heads, nil, 0),
		"tensor.GroupNorm":                         x.GroupNorm(2, nil, nil, 0),
		"tensor.BatchNorm":                         x.BatchNorm(nil, nil, tensor.BatchNormConfig{}),
		"tensor.Dropout":                           x.Dropout(2),
		"tensor.Embedding":                         heads.Embedding(ids),
		"tensor.Attention: the queries":            x.Attention(x, x, tensor.AttentionConfig{Dropout: 0.5}),
		"tensor.Attention: the Mask":               heads.Attention(heads, heads, tensor.AttentionConfig{Mask: ids}),
		"tensor.GRU":                               one(x.GRU(tensor.RecurrentWeights{}, tensor.RecurrentConfig{})),
		"tensor.CrossEntropy":                      x.T().CrossEntropy(ids),
		"tensor.MSELoss: the targets":              x.MSELoss(x.At(0), dnn.MeanLoss),
		"tensor.L1Loss: there is no reduction":     x.L1Loss(x, 7),
		"tensor.Full: int8 cannot hold 128":        tensor.Full(e, tensor.Int8, 128),
		"tensor.Pad: uint8 cannot hold -1":         x.To(tensor.Uint8).Pad(tensor.PadConfig{Before: []int{1}, Value: -1}),
		"tensor.Pad: it cannot add":                x.Pad(tensor.PadConfig{Before: []int{math.MaxInt}}),
		"tensor.Chunk: there cannot":               x.Chunk(1, math.MaxInt)[0],
		"tensor.Neg: bools":                        x.GtC(0).Neg(),
		"tensor.Sub: bools":                        x.GtC(0).Sub(x.GtC(0)),
		"tensor.Checkpoint":                        tensor.Checkpoint(nil, x),
		"tensor.Operation":                         tensor.Operation{}.Apply(x),
	} {
		refused(t, y.Err(), driver.ErrInvalid, text)
	}
	e.Autocast(tensor.Int8, func() { refused(t, x.Linear(x, nil).Err(), driver.ErrInvalid, "Autocast was given int8") })
	refused(t, x.Expand(2, 2, 3).Fill(0), driver.ErrInvalid, "repeats")
	refused(t, ids.Fill(math.NaN()), driver.ErrInvalid, "cannot hold NaN")
	refused(t, ids.AddScaled(1, x.At(0, 0)), driver.ErrInvalid, "cannot hold")
	refused(t, tensor.CopyFrom(x, []float32{1}), driver.ErrInvalid, "tensor.CopyFrom")
	_, err := x.Item()
	refused(t, err, driver.ErrInvalid, "tensor.Item")
	refused(t, e.Scope(func() error { x.Size(2); return nil }), driver.ErrInvalid, "tensor.Size")
	equal(t, x, 1, 1, 1, 1, 1, 1)
}

func TestCreation(t *testing.T) {
	e := briskEngine(t)
	equal(t, tensor.Full(e, tensor.Float16, 2.5, 2), 2.5, 2.5)
	equal(t, tensor.Eye(e, tensor.Bool, 2, 3), 1, 0, 0, 0, 1, 0)
	equal(t, tensor.Arange(e, tensor.Int32, 5, -1, -2), 5, 3, 1)
	equal(t, tensor.Arange(e, tensor.BFloat16, 0, 1, 0.25), 0, 0.25, 0.5, 0.75)
	equal(t, tensor.Linspace(e, tensor.Float32, -1, 0.5, 4), -1, -0.5, 0, 0.5)
	equal(t, tensor.Linspace(e, tensor.Float32, 3, 4, 1), 3)
	equal(t, tensor.ZerosLike(floats(e, 1, 2)), 0, 0)
	equal(t, one(tensor.RandPerm(e, 4).Sort(0, false)), 0, 1, 2, 3)

	dice := tensor.RandInt(e, 1, 7, 200)
	equal(t, tensor.Stack(0, dice.Min(), dice.Max()), 1, 6)
	e.Seed(7)
	uniform, normal := tensor.Rand(e, tensor.Float32, 1000), tensor.RandN(e, tensor.Float32, 1000)
	near(t, tensor.Stack(0, uniform.Mean(), normal.Mean(), normal.Std()), []float64{0.5, 0, 1}, 0.1)
	e.Seed(7)
	require.NoError(t, normal.FillUniform(0, 1))
	equal(t, normal, read(t, uniform)...)
	require.NoError(t, normal.FillNormal(5, 0.1))
	near(t, normal.Mean(), []float64{5}, 0.01)
}

func TestChangesInPlace(t *testing.T) {
	e := briskEngine(t)
	x := tensor.Zeros(e, tensor.Float32, 2, 3)
	require.NoError(t, tensor.CopyFrom(x.T(), []int32{1, 2, 3, 4, 5, 6}))
	require.NoError(t, x.At(0).Scale(10))
	require.NoError(t, x.Select(1, 0).Fill(7))
	require.NoError(t, x.AddScaled(2, floats(e, 0, 1, 2)))
	equal(t, x, 7, 32, 54, 7, 6, 10)
	require.NoError(t, x.Slice(1, 1, 3).CopyFrom(x.Slice(1, 0, 2)))
	equal(t, x, 7, 7, 32, 7, 7, 6)
}

func TestBuffers(t *testing.T) {
	s := gputest.Stream(t)
	mine := gputest.InOut(t, s, []float32{1, 2, 3, 4})
	e := engineOn(t, s)
	x := tensor.Wrap(e, mine.Slice(1, 4), -1, 1)
	b, err := tensor.Buffer[float32](x.At(1))
	require.NoError(t, err)
	require.NoError(t, x.Modify(func() error { return b.Fill(s, 9) }))
	equal(t, x, 2, 9, 4)

	_, err = tensor.Buffer[int32](x)
	refused(t, err, driver.ErrInvalid, "does not hold int32")
	_, err = tensor.Buffer[float32](x.Expand(3, 2))
	refused(t, err, driver.ErrInvalid, "Contiguous")
	span, err := tensor.StridedBuffer[byte](x.SliceStep(0, 0, 3, 2))
	require.NoError(t, err)
	assert.Equal(t, 12, span.Len())

	require.NoError(t, e.Close())
	assert.Equal(t, []float32{1, 2, 9, 4}, gputest.Read(t, s, mine))
}

func TestEmptyTensors(t *testing.T) {
	e := briskEngine(t)
	x, w := tensor.Zeros(e, tensor.Float32, 0, 3).RequireGrad(), tensor.Ones(e, tensor.Float32, 3, 3).RequireGrad()
	y := x.Linear(w, w.At(0)).LayerNorm(w.At(1), nil, 0).Softmax(-1).Mul(w.At(2)).Chunk(0, 2)[1].Sum()
	equal(t, y, 0)
	require.NoError(t, y.Backward())
	equal(t, w.Grad(), make([]float64, 9)...)
	assert.Equal(t, []int{0, 3}, x.Grad().Shape())
}

func TestCapture(t *testing.T) {
	e := briskEngine(t)
	w := floats(e, 4, 8).RequireGrad()
	var loss T
	g, err := e.Capture(func() (err error) {
		loss = w.Square().Sum().Keep()
		_ = loss.Backward() // the scope reports it
		e.NoGrad(func() { err = w.AddScaled(-0.25, w.Grad()) })
		w.ZeroGrad()
		return err
	})
	require.NoError(t, err)
	defer g.Close()
	equal(t, w, 4, 8)
	for range 2 {
		require.NoError(t, g.Replay(e.Stream()))
	}
	equal(t, w, 1, 2)
	equal(t, loss, 20)
}

func TestForksShareWeights(t *testing.T) {
	e := briskEngine(t)
	w := floats(e, 1, 2).RequireGrad()
	var all sync.WaitGroup
	for i := range 4 {
		s, err := e.Stream().Context().NewStream()
		require.NoError(t, err)
		defer s.Close()
		fork := e.Fork(s)
		all.Go(func() {
			defer fork.Close()
			for range 5 {
				assert.NoError(t, fork.Scope(func() error {
					y := w.Mul(floats(fork, float32(i)))
					assert.Same(t, fork, y.Engine())
					return y.Add(w.On(fork).Neg()).Sum().Backward()
				}))
				// The engine itself may be shared too, outside scopes.
				assert.NoError(t, w.MSELoss(w, dnn.SumLoss).Backward())
			}
		})
	}
	all.Wait()
	equal(t, w.Grad(), 10, 10)
}

func TestGradientsCrossDevices(t *testing.T) {
	here, there := briskEngine(t), engineOn(t, gputest.Open(t).Stream())
	require.NotSame(t, here.Stream().Context(), there.Stream().Context())
	w := tensor.From(here, []float32{1, 2, 3, 4}, 2, 2).RequireGrad()
	y := w.T().On(there).Mul(floats(there, 10, 100))
	equal(t, y, 10, 300, 20, 400)
	require.NoError(t, y.Sum().Backward())
	equal(t, w.Grad(), 10, 10, 100, 100)
	refused(t, floats(here.Fork(there.Stream()), 1).Err(), driver.ErrInvalid, "another context")
	require.NoError(t, there.Close()) // whose graph holds on to w
}

func TestTidyLeavesOtherEnginesScopesAlone(t *testing.T) {
	e := newEngine(t)
	fork := e.Fork(nil)
	defer fork.Close()
	var y T
	require.NoError(t, fork.Scope(func() error {
		y = e.Tidy(func() T { return floats(e, 1).On(fork) })
		equal(t, y, 1)
		return nil
	}))
	assert.ErrorIs(t, y.Err(), driver.ErrClosed)
}

func TestComparisonsRoundToTheTensorsType(t *testing.T) {
	e := briskEngine(t)
	x := floats(e, 0.1).To(tensor.BFloat16)
	equal(t, x.EqC(0.1), 1)
	equal(t, x.Gt(tensor.Full(e, tensor.Float32, 0.1)), 0)
	equal(t, x.Gt(floats(e, 0.1)), 1)
}
