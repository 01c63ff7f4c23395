package nn_test

import (
	"log"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	format "github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

func engine(t *testing.T) *tensor.Engine {
	e := tensor.NewEngine(gputest.Stream(t))
	t.Cleanup(func() { e.Close() })
	return e
}

func read(t *testing.T, x *tensor.Tensor) []float64 {
	t.Helper()
	values, err := tensor.ToHost[float64](x)
	require.NoError(t, err)
	return values
}

// image and text are the models of testdata/make.py.
func image(e *tensor.Engine) nn.Sequence {
	up := nn.NewConvTranspose(e, 4, 6, []int{2, 2}, dnn.ConvConfig{Stride: []int{2}, Groups: 2})
	up.OutputPadding = []int{1}
	return nn.Sequence{
		nn.NewConv(e, 2, 4, []int{3, 2}, dnn.ConvConfig{Stride: []int{2}, Padding: []int{1}, Groups: 2}, nn.NoBias()),
		nn.NewBatchNorm(e, 4), nn.Activation(dnn.ReLU), up, nn.NewGroupNorm(e, 3, 6),
		nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return x.Flatten(1, -1) }), nn.NewLinear(e, 150, 3),
	}
}

type text struct {
	Tokens          *nn.Embedding
	Norms           []nn.Layer
	SelfAttn, cross *nn.Attention
	LMHead          nn.Linear
}

func newText(e *tensor.Engine) *text {
	m := &text{
		Tokens: nn.NewPaddedEmbedding(e, 7, 8, 2), Norms: []nn.Layer{nn.NewLayerNorm(e, 8), nn.NewRMSNorm(e, 8)},
		SelfAttn: nn.NewAttention(e, 8, 2), cross: nn.NewAttention(e, 8, 2),
	}
	m.SelfAttn.Causal, m.LMHead.Weight = true, m.Tokens.Weight
	return m
}

func (m *text) Forward(ids *tensor.Tensor) *tensor.Tensor {
	tokens := m.Tokens.Forward(ids)
	x := m.cross.Attend(m.SelfAttn.Forward(m.Norms[0].Forward(tokens)), tokens, tokens, ids.NeC(2).Reshape(-1, 1, 1, 4))
	return m.LMHead.Forward(m.Norms[1].Forward(x))
}

func TestPyTorchModelsLoadAndAgree(t *testing.T) {
	e := engine(t)
	results, err := format.Open("testdata/results.safetensors")
	require.NoError(t, err)
	defer results.Close()
	inputs, err := safetensors.Open("testdata/results.safetensors")
	require.NoError(t, err)
	defer inputs.Close()
	for name, model := range map[string]nn.Layer{"image": image(e), "text": newText(e)} {
		check := func(key string, got *tensor.Tensor) {
			want, err := results.Host(name + "/" + key)
			require.NoError(t, err)
			require.Equal(t, want.Shape, got.Shape(), "%s %v", key, got)
			// PyTorch's own float32 results are out by half as much.
			largest := max(slices.Max(want.Floats()), -slices.Min(want.Floats()))
			assert.NoError(t, gputest.Compare(read(t, got), want.Floats(), gputest.Tolerance{Abs: 1e-5 * largest}), key)
		}
		require.NoError(t, nn.Load("testdata/"+name+".safetensors", model))
		// A fork computes, to show that nothing is left with the weights' engine.
		fork := e.Fork(nil)
		x := inputs.Load(fork, name+"/x")
		y := model.Forward(x)
		check("y", y)
		require.NoError(t, y.Square().Mean().Backward())
		assert.Len(t, nn.Parameters(model), map[string]int{"image": 9, "text": 12}[name])
		for key, p := range nn.Parameters(model) {
			check(key, p.Grad())
		}
		require.NoError(t, nn.SetTraining(model, false))
		check("evaluated", model.Forward(x))
		fork.Close()
	}
}

func TestLayersStartAsPyTorchsDo(t *testing.T) {
	e := engine(t)
	linear, attention := nn.NewLinear(e, 4, 400), nn.NewAttention(e, 24, 2)
	for name, c := range map[string]struct {
		values *tensor.Tensor
		bound  float64
	}{
		"linear":     {linear.Weight, 0.5},
		"bias":       {linear.Bias, 0.5},
		"conv":       {nn.NewConv(e, 8, 20, []int{3, 3}, dnn.ConvConfig{Groups: 2}).Weight, 1.0 / 6},
		"transposed": {nn.NewConvTranspose(e, 20, 8, []int{3, 3}, dnn.ConvConfig{Groups: 2}).Weight, 1.0 / 6},
		"xavier":     {attention.InProjWeight, 0.25},
	} {
		values := read(t, c.values)
		assert.InDelta(t, 0.985, slices.Max(values)/c.bound, 0.015, name)
		assert.InDelta(t, -0.985, slices.Min(values)/c.bound, 0.015, name)
	}
	assert.Equal(t, make([]float64, 24), read(t, attention.OutProj.Bias))
	table, squares := read(t, nn.NewPaddedEmbedding(e, 100, 10, -1).Weight), 0.0
	for _, x := range table {
		squares += x * x
	}
	assert.InDelta(t, 1, math.Sqrt(squares/990), 0.1)
	assert.Equal(t, make([]float64, 10), table[990:])
	norm := nn.NewBatchNorm(e, 1, nn.OfType(tensor.BFloat16))
	assert.Equal(t, tensor.BFloat16, norm.Weight.Type())
	assert.Equal(t, []float64{1, 0, 0, 1}, slices.Concat(read(t, norm.Weight), read(t, norm.Bias), read(t, norm.RunningMean), read(t, norm.RunningVariance)))
}

func TestNames(t *testing.T) {
	e := engine(t)
	x := func() *tensor.Tensor { return tensor.Zeros(e, tensor.Float32) }
	type model struct {
		*nn.RMSNorm
		FC1, QKVProj, Conv2D, absent *tensor.Tensor
		Cache                        *tensor.Tensor `nn:"-"`
		heads                        map[string][1]any
		parent                       *model
		engine                       *tensor.Engine
		log                          *log.Logger
	}
	m := &model{nn.NewRMSNorm(e, 1), x(), x(), x(), nil, x(), map[string][1]any{"cls": {x()}}, nil, e, log.Default()}
	m.parent = m
	assert.Equal(t, []string{"conv2d", "fc1", "heads.cls.0", "qkv_proj", "weight"}, slices.Sorted(maps.Keys(nn.State(m))))
	assert.Equal(t, map[string]*tensor.Tensor{"weight": m.Weight}, nn.Parameters(m))
	assert.Empty(t, nn.State(nil))
	assert.ErrorContains(t, nn.State(struct{ a, A *tensor.Tensor }{x(), x()})["a"].Err(), "two tensors")
}

func TestDropoutFollowsTheMode(t *testing.T) {
	e := engine(t)
	model, x := struct{ drop nn.Dropout }{nn.Dropout{P: 0.5}}, tensor.Ones(e, tensor.Float32, 64)
	for _, training := range []bool{false, true} {
		require.NoError(t, nn.SetTraining(&model, training))
		assert.Equal(t, map[bool][]float64{false: {1}, true: {0, 2}}[training], slices.Compact(slices.Sorted(slices.Values(read(t, model.drop.Forward(x))))))
	}
	assert.ErrorIs(t, nn.SetTraining([1]nn.Dropout{}, false), driver.ErrInvalid)
}

func TestASequenceFreesAsItGoes(t *testing.T) {
	e := engine(t)
	var inUse []int
	var kept *tensor.Tensor
	note := nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
		stats, err := memory.ReadPoolStats(e.Stream().Context())
		require.NoError(t, err)
		if inUse = append(inUse, stats.InUse); len(inUse) == 4 {
			kept = x.Keep()
		}
		return x.AddC(1).AddC(1)
	})
	x := tensor.Zeros(e, tensor.Float32, 1)
	y := nn.Sequence{note, note, note, note}.Forward(x)
	assert.Equal(t, []float64{0, 6, 8}, slices.Concat(read(t, x), read(t, kept), read(t, y)))
	assert.Equal(t, inUse[1], inUse[3])
}

func TestMistakes(t *testing.T) {
	e := engine(t)
	x := tensor.Zeros(e, tensor.Float32, 2, 4)
	for says, l := range map[string]nn.Layer{
		"NewLinear":              nn.NewLinear(e, -4, 2),
		"window is []":           nn.NewConv(e, 4, 4, nil, dnn.ConvConfig{}),
		"3 groups":               nn.NewConvTranspose(e, 4, 3, []int{1}, dnn.ConvConfig{Groups: 3}),
		"0 groups":               nn.NewGroupNorm(e, 0, 4),
		"3 heads":                nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return nn.NewAttention(e, 4, 3).Forward(x.Unsqueeze(0)) }),
		"[batch, length, width]": nn.NewAttention(e, 4, 2),
		"NewPaddedEmbedding":     nn.NewPaddedEmbedding(e, 4, 2, 4),
		"floats":                 nn.NewLayerNorm(e, 4, nn.OfType(tensor.Int32)),
		"layer 0 is nil":         nn.Sequence{nil},
	} {
		err := l.Forward(x).Err()
		require.ErrorIs(t, err, driver.ErrInvalid, says)
		assert.ErrorContains(t, err, says)
		assert.Error(t, l.Forward(nil).Err())
	}
	path := filepath.Join(t.TempDir(), "linear.safetensors")
	require.NoError(t, nn.Save(path, nn.NewLinear(e, 4, 2)))
	assert.ErrorContains(t, nn.Load(path, nn.NewLinear(e, 4, 2, nn.NoBias())), `such as "bias"`)
	assert.ErrorIs(t, nn.Load(path, nn.NewBatchNorm(e, 2)), driver.ErrNotFound)
	assert.ErrorContains(t, nn.Save(path, "a model"), "no tensors")
}
