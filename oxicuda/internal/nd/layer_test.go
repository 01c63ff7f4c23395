package nd_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
)

func TestLayerMatMul(t *testing.T) {
	type shape = []int
	type view = func(nd.Array) nd.Array
	swap := func(i, j int) view { return func(a nd.Array) nd.Array { return a.Swap(i, j) } }
	everyOther := func(a nd.Array) nd.Array { return a.Slice(a.Rank()-1, 0, a.Shape[a.Rank()-1], 2) }
	for name, c := range map[string]struct {
		of, result          nd.Type
		a, b, c             shape
		viewA, viewB, viewC view
		bias, residual      shape
		config              layer.MatMulConfig
		inPlace, always     bool
	}{
		"linear": {
			of: nd.BFloat16, result: nd.Float32, a: shape{2, 3, 8}, b: shape{5, 8}, viewB: swap(0, 1), c: shape{2, 3, 5},
			bias: shape{5}, residual: shape{2, 3, 5}, config: layer.MatMulConfig{Activation: dnn.ReLU}, always: true,
		},
		"accumulate":      {a: shape{4, 3}, viewA: swap(0, 1), b: shape{4, 5}, c: shape{3, 5}, config: layer.MatMulConfig{Alpha: 2, Beta: -1}},
		"broadcast":       {a: shape{2, 1, 3, 4}, b: shape{3, 4, 5}, c: shape{2, 3, 3, 5}, residual: shape{2, 3, 3, 5}, always: true},
		"heads":           {of: nd.Float16, a: shape{2, 3, 2, 4}, viewA: swap(1, 2), b: shape{2, 2, 4, 5}, c: shape{2, 3, 2, 5}, viewC: swap(1, 2)},
		"shared b":        {a: shape{2, 4, 3}, viewA: swap(1, 2), b: shape{4, 5}, c: shape{2, 3, 5}, residual: shape{3, 5}},
		"transposed c":    {a: shape{3, 4}, b: shape{4, 5}, c: shape{5, 3}, viewC: swap(0, 1), bias: shape{5}, config: layer.MatMulConfig{Activation: dnn.ReLU6}},
		"gaps":            {a: shape{3, 8}, viewA: everyOther, b: shape{4, 10}, viewB: everyOther, c: shape{3, 10}, viewC: everyOther, bias: shape{3, 1}},
		"dot":             {a: shape{7}, b: shape{14}, viewB: everyOther, c: shape{}},
		"row":             {a: shape{4}, b: shape{2, 4, 5}, c: shape{2, 5}, bias: shape{5}},
		"column":          {a: shape{2, 3, 4}, b: shape{4}, c: shape{2, 3}, bias: shape{3}},
		"no depth":        {a: shape{2, 16, 0}, b: shape{2, 0, 16}, c: shape{2, 16, 16}},
		"empty":           {a: shape{0, 3, 4}, b: shape{4, 2}, c: shape{0, 3, 2}, always: true},
		"c is an operand": {a: shape{4, 4}, b: shape{4, 4}, c: shape{4, 4}, inPlace: true},
		"float64":         {of: nd.Float64, a: shape{3, 4}, b: shape{4, 5}, c: shape{3, 5}, bias: shape{5}},
		"float8":          {of: nd.E4M3, result: nd.Float16, a: shape{3, 4}, b: shape{4, 5}, c: shape{3, 5}},
		"int8":            {of: nd.Int8, result: nd.Int32, a: shape{3, 4}, b: shape{4, 5}, c: shape{3, 5}},
		"int32":           {of: nd.Int32, a: shape{2, 17, 35}, b: shape{2, 18, 35}, viewB: swap(1, 2), c: shape{2, 17, 18}, always: true},
		"int64":           {of: nd.Int64, a: shape{3, 4}, b: shape{4, 5}, c: shape{3, 5}, bias: shape{5}, config: layer.MatMulConfig{Beta: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s, of := gputest.Stream(t), cmp.Or(c.of, nd.Float32)
			if slowToCompile(s) && !c.always {
				t.Skip("not in the sample for devices that compile slowly")
			}
			seed, result := uint64(0), cmp.Or(c.result, of)
			array := func(of nd.Type, shape []int, v view) (a nd.Array) { // whole numbers, so that every type is exact
				if seed++; shape != nil {
					a = ndtest.InOut(t, s, ndtest.Host(of, ndtest.Random(seed, nd.Int8, shape...).Floats(), shape...))
				}
				if v != nil {
					a = v(a)
				}
				return a
			}
			a, b, out, config := array(of, c.a, c.viewA), array(of, c.b, c.viewB), array(result, c.c, c.viewC), c.config
			config.Bias, config.Residual = array(result, c.bias, nil), array(result, c.residual, nil)
			if c.inPlace {
				out, config.Residual = a, a
			}
			want := productOf(t, s, out, a, b, config)
			require.NoError(t, layer.MatMul(s, out, a, b, config))
			ndtest.Check(t, s, out, want, gputest.Tolerance{})
		})
	}
}

func productOf(t *testing.T, s *driver.Stream, c, a, b nd.Array, config layer.MatMulConfig) []float64 {
	if a.Rank() == 1 {
		a = a.Unsqueeze(0)
	}
	if b.Rank() == 1 {
		b = b.Unsqueeze(1)
	}
	outer, err := nd.Broadcast(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2])
	require.NoError(t, err)
	rows, depth, cols := a.Shape[a.Rank()-2], a.Shape[a.Rank()-1], b.Shape[b.Rank()-1]
	as, bs := broadcastTo(t, s, a, slices.Concat(outer, []int{rows, depth})), broadcastTo(t, s, b, slices.Concat(outer, []int{depth, cols}))
	want := ndtest.Read(t, s, c)
	for i := range want {
		want[i] *= config.Beta
		for k := range depth {
			want[i] += cmp.Or(config.Alpha, 1) * as[i/cols*depth+k] * bs[(i/cols/rows*depth+k)*cols+i%cols]
		}
	}
	for _, term := range []nd.Array{config.Bias, config.Residual} {
		if !term.Absent() {
			for i, x := range broadcastTo(t, s, term, c.Shape) {
				want[i] += x
			}
		}
	}
	for i := range want {
		switch config.Activation {
		case dnn.ReLU:
			want[i] = max(want[i], 0)
		case dnn.ReLU6:
			want[i] = min(max(want[i], 0), 6)
		}
	}
	return want
}

// The layers are package dnn's to test. This shows that operands of other types reach them, and come back.
func TestLayerTypes(t *testing.T) {
	s, none := gputest.Stream(t), nd.Array{}
	shaped := func(of nd.Type, shape []int, values ...float64) nd.Array {
		a, err := nd.Over(gputest.InOut(t, s, ndtest.Host(of, values, shape...).Data), of, shape...)
		require.NoError(t, err)
		return a
	}
	rough := gputest.Tolerance{Abs: 2e-3, Rel: 2e-3}
	x, y := shaped(nd.Float16, []int{2, 2}, 1, 3, 8, 2), ndtest.Output(t, s, nd.Float32, 2, 2)

	rows := ndtest.Output(t, s, nd.Float32, 3, 2)
	require.NoError(t, layer.Embedding(s, rows, x, shaped(nd.Int64, []int{3}, 1, -1, 0)))
	ndtest.Check(t, s, rows, []float64{8, 2, 0, 0, 1, 3}, gputest.Tolerance{})

	weight, config := arrayOf(t, s, nd.Float32, 2, 3), layer.NormConfig{Mean: ndtest.Output(t, s, nd.Float16, 2), InvStd: ndtest.Output(t, s, nd.Float32, 2)}
	require.NoError(t, layer.LayerNorm(s, y, x, weight, arrayOf(t, s, nd.Float16, 10, 20), config))
	ndtest.Check(t, s, y, []float64{8, 23, 12, 17}, rough)
	ndtest.Check(t, s, config.Mean, []float64{2, 5}, rough)
	if slowToCompile(s) {
		return
	}
	dweight := ndtest.Output(t, s, nd.Float32, 2)
	require.NoError(t, layer.LayerNormBackward(s, none, dweight, none, x, x, weight, config))
	ndtest.Check(t, s, dweight, []float64{7, 1}, rough)

	running := layer.BatchNormConfig{Training: true, Momentum: 0.5, RunningMean: arrayOf(t, s, nd.Float16, 1, 2), RunningVariance: arrayOf(t, s, nd.Float16, 1, 1)}
	require.NoError(t, layer.BatchNorm(s, y, x, none, none, running))
	ndtest.Check(t, s, running.RunningMean, []float64{2.75, 2.25}, rough)

	loss := ndtest.Output(t, s, nd.Float16)
	require.NoError(t, layer.CrossEntropy(s, loss, x, arrayOf(t, s, nd.Uint8, 0, 1), layer.CrossEntropyConfig{Reduction: dnn.SumLoss}))
	ndtest.Check(t, s, loss, []float64{math.Log(1+math.Exp(2)) + math.Log(1+math.Exp(6))}, rough)

	q := layer.Quantized{Codes: shaped(nd.Int8, []int{2, 2}, 1, -2, 3, 4), Scales: shaped(nd.Float32, []int{1, 1}, 0.5)}
	require.NoError(t, layer.QuantizedLinear(s, y, x, q, none))
	ndtest.Check(t, s, y, []float64{-2.5, 7.5, 2, 16}, rough)
}

func TestLayerRefusals(t *testing.T) {
	s := gputest.Stream(t)
	input := func(of nd.Type, shape ...int) nd.Array { return ndtest.Input(t, s, ndtest.Random(1, of, shape...)) } // it must stay as it is
	a, b, c := input(nd.Float32, 2, 3), input(nd.Float32, 3, 2), input(nd.Float16, 2, 2)
	for name, err := range map[string]error{
		"depths":        layer.MatMul(s, c, a, a, layer.MatMulConfig{}),
		"result":        layer.MatMul(s, c, b, a, layer.MatMulConfig{}),
		"bias":          layer.MatMul(s, c, a, b, layer.MatMulConfig{Bias: a}),
		"activation":    layer.MatMul(s, c, a, b, layer.MatMulConfig{Activation: 99}),
		"shapes":        layer.Softmax(s, c, a, 0),
		"absent":        layer.Softmax(s, c, nd.Array{}, 0),
		"float indices": layer.Embedding(s, c, b, a.Pick(1, 0)),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, name)
	}
	assert.ErrorIs(t, layer.Softmax(s, c, input(nd.Int32, 2, 2), 0), driver.ErrUnsupported)
}
