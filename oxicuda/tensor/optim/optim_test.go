package optim_test

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	format "github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
	"github.com/oxicuda-go/oxicuda/ptx"
)

type named = map[string]*tensor.Tensor

func engine(t *testing.T) *tensor.Engine {
	e := tensor.NewEngine(gputest.Stream(t))
	t.Cleanup(func() { e.Close() })
	return e
}

func has(e *tensor.Engine, f ptx.Feature) bool { return e.Stream().Context().Device().Features.Has(f) }

func read(t *testing.T, x *tensor.Tensor) []float64 {
	t.Helper()
	values, err := tensor.ToHost[float64](x)
	require.NoError(t, err)
	return values
}

func filled(t *testing.T, e *tensor.Engine, of tensor.Type, values []float64, shape ...int) *tensor.Tensor {
	t.Helper()
	x := tensor.Empty(e, of, shape...)
	require.NoError(t, tensor.CopyFrom(x, values))
	return x
}

// recorded returns one of PyTorch's results.
func recorded(t *testing.T, name string) []float64 {
	f, err := format.Open("testdata/steps.safetensors")
	require.NoError(t, err)
	defer f.Close()
	h, err := f.Host(name)
	require.NoError(t, err)
	return h.Floats()
}

type builder func(a, b *tensor.Tensor) (*optim.Optimizer, error)

func with(algorithm func(named, float64, ...optim.Option) (*optim.Optimizer, error), rate float64, options ...optim.Option) builder {
	return func(a, b *tensor.Tensor) (*optim.Optimizer, error) {
		return algorithm(named{"a": a, "b": b}, rate, options...)
	}
}

var decay = optim.WeightDecay(0.05)

// cases are those of testdata/make.py.
var cases = map[string]builder{
	"sgd":      with(optim.SGD, 0.1),
	"momentum": with(optim.SGD, 0.1, optim.Momentum(0.9), optim.Dampening(0.3), decay),
	"nesterov": with(optim.SGD, 0.1, optim.Momentum(0.8), optim.Nesterov()),
	"adam":     with(optim.Adam, 0.1),
	"amsgrad":  with(optim.Adam, 0.1, optim.Betas(0, 0.5), optim.Epsilon(1e-3), decay, optim.AMSGrad()),
	"adamw":    with(optim.AdamW, 0.1),
	"rmsprop":  with(optim.RMSProp, 0.01),
	"centered": with(optim.RMSProp, 0.01, optim.Alpha(0.9), optim.Momentum(0.5), optim.Centered(), decay),
	"adagrad":  with(optim.Adagrad, 0.1),
	"decaying": with(optim.Adagrad, 0.1, optim.RateDecay(0.2), decay, optim.InitialSum(0.5)),
	"norm":     with(optim.SGD, 0.1, optim.ClipNorm(2.5)),
	"value":    with(optim.SGD, 0.1, optim.ClipValue(0.5)),
	"groups": func(a, b *tensor.Tensor) (*optim.Optimizer, error) {
		o, err := optim.AdamW(named{"a": a}, 0.1, optim.Betas(0.8, 0.9), optim.WeightDecay(0.2))
		if err == nil {
			_, err = o.AddGroup(named{"b": b}, 0.3, optim.WeightDecay(0))
		}
		return o, err
	},
}

// follow takes a case's steps. With a scaler, each comes after one that overflows.
func follow(t *testing.T, e *tensor.Engine, name string, of tensor.Type, tolerance float64, scaler *optim.Scaler) {
	start, gradients, want := recorded(t, "start"), recorded(t, "gradients"), recorded(t, name)
	a, b := tensor.Empty(e, of, 3, 2).T(), filled(t, e, of, start[6:], 3) // a's layout is not its gradient's
	require.NoError(t, tensor.CopyFrom(a, start[:6]))
	o, err := cases[name](a.RequireGrad(), b.RequireGrad())
	require.NoError(t, err)
	defer o.Close()
	for step := range 8 {
		g := gradients[9*step:][:9]
		require.NoError(t, e.Scope(func() error {
			if step == 5 {
				require.NoError(t, o.SetLearningRate(0.02))
			}
			if scaler != nil {
				require.NoError(t, b.SetGrad(filled(t, e, of, []float64{1, []float64{math.Inf(-1), math.NaN()}[step%2], 1}, 3)))
				require.NoError(t, scaler.Step(o))
			}
			o.ZeroGrad()
			if step != 0 && step != 3 {
				require.NoError(t, a.SetGrad(scaler.Scale(filled(t, e, of, g[:6], 2, 3))))
			}
			require.NoError(t, b.SetGrad(scaler.Scale(filled(t, e, of, g[6:], 3))))
			return scaler.Step(o)
		}))
		require.NoError(t, gputest.Compare(append(read(t, a), read(t, b)...), want[9*step:][:9], gputest.Tolerance{Abs: tolerance}), "%s, step %d", name, step)
	}
}

func TestStepsMatchPyTorch(t *testing.T) {
	e := engine(t)
	for name := range cases {
		if has(e, ptx.FeatureInlinePTX) || name == "amsgrad" || name == "norm" { // elsewhere kernels compile slowly
			follow(t, e, name, tensor.Float32, 1e-6, nil)
		}
	}
	if has(e, ptx.FeatureInlinePTX) {
		follow(t, e, "adamw", tensor.Float64, 1e-14, nil)
	}
}

func TestOverflowingStepsAreSkipped(t *testing.T) {
	e := engine(t)
	scaler, err := optim.NewScaler(e, optim.ScalerConfig{})
	if !has(e, ptx.FeatureNonFinite) {
		require.ErrorIs(t, err, driver.ErrUnsupported)
		return
	}
	require.NoError(t, err)
	follow(t, e, "adamw", tensor.Float32, 1e-6, scaler)
	follow(t, e, "norm", tensor.Float32, 1e-6, scaler)
	assert.Equal(t, []float64{65536 >> 16}, read(t, scaler.State()["scale"]))
}

// A capture fails if anything in it waits for the device.
func TestAScaledStepReplaysAsAGraph(t *testing.T) {
	e := engine(t)
	gputest.Require(t, e.Stream(), ptx.FeatureNonFinite)
	p := tensor.Zeros(e, tensor.Float32, 3).RequireGrad()
	o, err := optim.SGD(named{"p": p}, 1, optim.ClipNorm(100))
	require.NoError(t, err)
	scaler, err := optim.NewScaler(e, optim.ScalerConfig{Initial: 16384, Interval: 2})
	require.NoError(t, err)
	graph, err := e.Capture(func() error {
		o.ZeroGrad()
		require.NoError(t, scaler.Scale(p.To(tensor.Float16).To(tensor.Float32).Sum()).Backward())
		return scaler.Step(o)
	})
	require.NoError(t, err)
	defer graph.Close()
	// The gradient is the scale, and 65,536 is too much for a float16.
	for i, want := range [][2]float64{{-1, 16384}, {-3, 32768}, {-6, 32768}, {-10, 65536}, {-10, 32768}, {-16, 32768}} {
		require.NoError(t, o.Groups()[0].SetLearningRate(float64(i+1)))
		require.NoError(t, graph.Replay(e.Stream()))
		assert.Equal(t, want, [2]float64{read(t, p)[2], read(t, scaler.State()["scale"])[0]})
	}
}

func TestNarrowAndLargeParameters(t *testing.T) {
	e, n := engine(t), 1<<20+3
	if gputest.Small(e.Stream()) {
		n = 1003
	}
	parameters := named{"narrow": tensor.Ones(e, tensor.BFloat16, n), "wide": tensor.Ones(e, tensor.Float32, n), "empty": tensor.Ones(e, tensor.Float32, 0)}
	for _, p := range parameters {
		require.NoError(t, p.RequireGrad().SetGrad(tensor.Full(e, p.Type(), -2, p.Len())))
	}
	o, err := optim.Adam(parameters, 0.25)
	require.NoError(t, err)
	assert.InEpsilon(t, math.Sqrt(8*float64(n)), read(t, o.GradNorm())[0], 1e-6)
	require.NoError(t, o.Step())
	assert.Equal(t, tensor.Float32, o.State()["narrow.exp_avg"].Type())
	for name, p := range parameters {
		for _, x := range read(t, p) {
			if math.Abs(x-1.25) > 1e-6 {
				t.Fatal(name, x)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	e := engine(t)
	p, q := tensor.Ones(e, tensor.Float32, 4).RequireGrad(), tensor.Ones(e, tensor.Float32, 4).RequireGrad()
	for says, build := range map[string]builder{
		"no option Momentum": with(optim.Adam, 1, optim.Momentum(0.9)),
		"Betas is 1":         with(optim.Adam, 1, optim.Betas(0.9, 1)),
		"needs a Momentum":   with(optim.SGD, 1, optim.Nesterov()),
		"rate is NaN":        with(optim.SGD, math.NaN()),
		"no parameters":      func(_, _ *tensor.Tensor) (*optim.Optimizer, error) { return optim.SGD(nil, 1) },
		"is nil":             func(a, _ *tensor.Tensor) (*optim.Optimizer, error) { return cases["sgd"](a, nil) },
		"give each once":     func(a, _ *tensor.Tensor) (*optim.Optimizer, error) { return cases["groups"](a, a.Slice(0, 1, 2)) },
		"must be floats": func(a, _ *tensor.Tensor) (*optim.Optimizer, error) {
			return cases["sgd"](a, tensor.Zeros(e, tensor.Int32))
		},
		"computed from a leaf": func(a, b *tensor.Tensor) (*optim.Optimizer, error) { return cases["sgd"](a, b.Clone()) },
		"different engines":    func(a, b *tensor.Tensor) (*optim.Optimizer, error) { return cases["sgd"](a, b.On(e.Fork(nil))) },
	} {
		_, err := build(p, q)
		require.ErrorIs(t, err, driver.ErrInvalid, says)
		assert.ErrorContains(t, err, says)
	}
	_, err := optim.NewScaler(e, optim.ScalerConfig{Growth: 0.5})
	require.ErrorIs(t, err, driver.ErrInvalid)

	o, err := optim.SGD(named{"p": p}, 1)
	require.NoError(t, err)
	_, err = o.AddGroup(named{"q": q}, 1, optim.ClipNorm(1))
	require.ErrorContains(t, err, "all the groups")
	require.ErrorContains(t, o.Step(), "call Backward")
	require.NoError(t, p.SetGrad(q.Detach()))
	require.Error(t, e.Scope(func() error {
		p.Reshape(5)
		assert.Error(t, o.Step())
		return nil
	}))
	assert.Equal(t, []float64{1, 1, 1, 1}, read(t, p), "a failed scope changes nothing")
	assert.Equal(t, []float64{0}, read(t, o.State()["p.step"]))

	stale := p.Mul(p)
	require.NoError(t, o.Step())
	require.ErrorContains(t, stale.BackwardWith(tensor.BackwardConfig{Gradient: q.Detach()}), "in place")
	o.Close()
	require.ErrorIs(t, o.Step(), driver.ErrClosed)
	require.ErrorIs(t, o.GradNorm().Err(), driver.ErrClosed)
	require.ErrorIs(t, new(optim.Optimizer).Step(), driver.ErrInvalid)
}

// training is a small run that has every kind of state.
type training struct {
	optim.Checkpoint
	model nn.Sequence
}

func newTraining(t *testing.T, e *tensor.Engine, width int) *training {
	model := nn.Sequence{nn.NewLinear(e, 4, width), nn.NewBatchNorm(e, width), nn.NewDropout(0.25)}
	o, err := optim.AdamW(nn.Parameters(model), 0.1, optim.ClipNorm(1))
	require.NoError(t, err)
	r := &training{optim.Checkpoint{Engine: e, Model: nn.State(model), Optimizers: []*optim.Optimizer{o}}, model}
	if has(e, ptx.FeatureNonFinite) {
		r.Scaler, err = optim.NewScaler(e, optim.ScalerConfig{Interval: 3})
		require.NoError(t, err)
	}
	return r
}

func (r *training) step(t *testing.T) {
	r.Step++
	require.NoError(t, r.Engine.Scope(func() error {
		r.Optimizers[0].ZeroGrad()
		require.NoError(t, r.Scaler.Scale(r.model.Forward(tensor.RandN(r.Engine, tensor.Float32, 4, 4)).Sum()).Backward())
		return r.Scaler.Step(r.Optimizers...)
	}))
}

func TestTrainingHoldsMemoryFlatWithoutTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	e := engine(t)
	gpu := e.Stream().Context()
	stats := func() memory.PoolStats {
		s, err := memory.ReadPoolStats(gpu)
		require.NoError(t, err)
		return s
	}
	before, r := stats(), newTraining(t, e, 8)
	r.step(t)
	r.step(t)
	warm := stats()
	for range 10 {
		r.step(t)
		now := stats()
		now.Hits = warm.Hits
		require.Equal(t, warm, now)
	}
	e.Close()
	assert.Equal(t, before.InUse, stats().InUse)
}
