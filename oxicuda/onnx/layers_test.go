package onnx_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// layerCase is a model of one node, from testdata/layers.py.
type layerCase struct {
	Name            string
	Model           pb
	Inputs, Outputs map[string][]byte
	Slack           float64 // for a reference that rounds more than we do
}

// layerSample is the cases for devices that compile slowly: those with kernels of their own.
var layerSample = []string{"grid linear zeros 0", "roi avg", "suppress to a limit", "integer product", "attention to only padding"}

func eachLayerCase(t *testing.T, test func(t *testing.T, c layerCase, model *onnx.Model)) {
	file, err := os.Open("testdata/layers.json.gz")
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	var cases []layerCase
	require.NoError(t, json.NewDecoder(text).Decode(&cases))
	quick := gputest.Stream(t).Context().Device().Features.Has(ptx.FeatureInlinePTX)
	for _, c := range cases {
		if quick || slices.Contains(layerSample, c.Name) {
			t.Run(c.Name, func(t *testing.T) { test(t, c, c.Model.load(t)) })
		}
	}
}

func tensorsOf(t *testing.T, encoded map[string][]byte) named {
	values := named{}
	for name, data := range encoded {
		tensors, _, err := graph.ReadTensors(data, graph.Info{})
		require.NoError(t, err)
		values[name], err = onnx.TensorOfBytes(onnx.Type(tensors[0].Type), tensors[0].Data, tensors[0].Shape...)
		require.NoError(t, err)
	}
	return values
}

func TestLayers(t *testing.T) {
	eachLayerCase(t, func(t *testing.T, c layerCase, model *onnx.Model) {
		got, err := model.Run(t.Context(), tensorsOf(t, c.Inputs))
		require.NoError(t, err)
		for name, want := range tensorsOf(t, c.Outputs) {
			var tolerance gputest.Tolerance
			if nd.Type(want.Type()).IsFloat() {
				tolerance = gputest.Tolerance{Abs: 1e-5 + c.Slack, Rel: 1e-5}
			}
			require.Equal(t, want.String(), got[name].String())
			require.NoError(t, gputest.Compare(floats(got[name]), floats(want), tolerance), name)
		}
	})
}

// TestLayersRefuseShapes gives each input in turn another dimension.
func TestLayersRefuseShapes(t *testing.T) {
	eachLayerCase(t, func(t *testing.T, c layerCase, model *onnx.Model) {
		inputs := tensorsOf(t, c.Inputs)
		for name, v := range inputs {
			if name == "x0" {
				continue // it sets the shapes that the others must fit
			}
			var err error
			wrong := maps.Clone(inputs)
			wrong[name], err = onnx.TensorOfBytes(v.Type(), slices.Repeat(v.Bytes(), 7), append(v.Shape(), 7)...)
			require.NoError(t, err)
			_, err = model.Run(t.Context(), wrong)
			require.True(t, errors.Is(err, driver.ErrInvalid) || errors.Is(err, driver.ErrUnsupported), "%s: %v", name, err)
			require.NotContains(t, err.Error(), "runtime error")
		}
	})
}
