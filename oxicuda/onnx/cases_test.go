package onnx_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// TestNodeCases runs the cases that come with ONNX. Each must give the right answer, or be refused as
// unsupported, which shows as a skip. OXICUDA_ONNX_CASES is their folder, or 1 for the one that `make tools` installs:
//
//	OXICUDA_ONNX_CASES=1 go test ./oxicuda/onnx -run 'NodeCases/^(add|sub)' -v
func TestNodeCases(t *testing.T) {
	folder := os.Getenv("OXICUDA_ONNX_CASES")
	switch folder {
	case "":
		t.Skip("set OXICUDA_ONNX_CASES=1, as scripts/test-devices.sh does")
	case "1":
		folder = testenv.Path(t, "onnx", "lib/python3*/site-packages/onnx/backend/test/data/node")
	}
	cases, err := os.ReadDir(folder)
	require.NoError(t, err)
	var tried, passed, refused int
	for _, c := range cases {
		if !c.IsDir() {
			continue
		}
		t.Run(c.Name()[len("test_"):], func(t *testing.T) {
			tried++
			err := runCase(t, filepath.Join(folder, c.Name()))
			if errors.Is(err, driver.ErrUnsupported) {
				refused++
				t.Skip("refused:", err)
			}
			require.NoError(t, err)
			passed++
		})
	}
	t.Logf("of %d cases, %d passed and %d were refused", tried, passed, refused)
	if tried > 1700 && gputest.Stream(t).Context().Device().Features.Has(ptx.FeatureInt64|ptx.FeatureFloat64) {
		require.GreaterOrEqual(t, passed, 1000)
	}
}

func runCase(t *testing.T, folder string) error {
	file := filepath.Join(folder, "model.onnx")
	model, err := onnx.Load(gputest.Stream(t).Context(), file)
	if err != nil {
		return err
	}
	defer model.Close()
	read := func(role string, infos []onnx.Info) map[string]onnx.Value {
		values := map[string]onnx.Value{}
		for i, info := range infos {
			values[info.Name] = readValue(t, filepath.Join(folder, "test_data_set_0", fmt.Sprintf("%s_%d.pb", role, i)), info)
		}
		return values
	}
	inputs, outputs := read("input", model.Inputs()), read("output", model.Outputs())
	switch name := filepath.Base(folder); {
	case strings.HasPrefix(name, "test_bernoulli"):
		inputs["x"], outputs["y"] = certainDraws(t, inputs["x"], outputs["y"], strings.HasSuffix(name, "_expanded"))
	case name == "test_dft_inverse" || name == "test_dft_inverse_opset19":
		outputs["y"] = exactInverse(t, inputs["x"], outputs["y"])
	}
	for _, run := range []string{"first", "recorded"} {
		got, err := model.Run(t.Context(), inputs)
		if err != nil {
			return err
		}
		for name, want := range outputs {
			if err := compare(got[name], want); err != nil {
				return fmt.Errorf("output %s of the %s run: %w", name, run, err)
			}
		}
	}
	return nil
}

// certainDraws stands in for a case of Bernoulli, whose output is another generator's draws. Chances of 0 and 1
// have one answer, and TestRandomOperators checks those between. ONNX expands the operator to its opposite.
func certainDraws(t *testing.T, x, y onnx.Value, opposite bool) (chances, draws onnx.Value) {
	p, hits := floats(y), floats(y)
	for i := 0; opposite && i < len(hits); i++ {
		hits[i] = 1 - hits[i]
	}
	return tensorLike(t, x, p), tensorLike(t, y, hits)
}

// exactInverse stands in for the published inverse transform of x, which is [1, n, m, 2], along its second dimension.
// That was computed in float32, and where the answer is zero its own rounding exceeds the tolerance.
func exactInverse(t *testing.T, x, published onnx.Value) onnx.Value {
	in, n, m := floats(x), x.Shape()[1], x.Shape()[2]
	var out []float64
	for i := range n * m {
		var sum complex128
		for j := range n {
			at := 2 * (j*m + i%m)
			sum += complex(in[at], in[at+1]) * cmplx.Rect(1/float64(n), 2*math.Pi*float64(i/m*j)/float64(n))
		}
		out = append(out, real(sum), imag(sum))
	}
	require.NoError(t, gputest.Compare(floats(published), out, gputest.Tolerance{Abs: 0x1p-23 * slices.Max(in)}))
	return tensorLike(t, published, out)
}

func tensorLike(t *testing.T, v onnx.Value, elements []float64) onnx.Value {
	like, err := onnx.TensorOfBytes(v.Type(), ndtest.Host(nd.Type(v.Type()), elements, v.Shape()...).Data, v.Shape()...)
	require.NoError(t, err)
	return like
}

func readValue(t *testing.T, file string, info onnx.Info) onnx.Value {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	tensors, present, err := graph.ReadTensors(data, graph.Info{Sequence: info.Sequence, Optional: info.Optional})
	require.NoError(t, err)
	var values []onnx.Value
	for _, h := range tensors {
		v, err := onnx.TensorOfBytes(onnx.Type(h.Type), h.Data, h.Shape...)
		require.NoError(t, err)
		values = append(values, v)
	}
	switch {
	case !present:
		return onnx.Value{}
	case info.Sequence:
		return onnx.Sequence(values...)
	}
	return values[0]
}

func floats(v onnx.Value) []float64 {
	return nd.Host{Data: v.Bytes(), Type: nd.Type(v.Type()), Shape: v.Shape()}.Floats()
}

// compare allows floats what ONNX's own runner does.
func compare(got, want onnx.Value) error {
	if got.String() != want.String() {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	for i, item := range want.Items() {
		if err := compare(got.Items()[i], item); err != nil {
			return err
		}
	}
	var tolerance gputest.Tolerance
	switch want.Type() {
	case onnx.Float16, onnx.Float32, onnx.Float64:
		tolerance = gputest.Tolerance{Abs: 1e-7, Rel: 1e-3}
	case onnx.BFloat16:
		tolerance = gputest.Tolerance{Abs: 1e-7, Rel: 1.0 / 64}
	case onnx.Int64, onnx.Uint64:
		if string(got.Bytes()) != string(want.Bytes()) {
			return fmt.Errorf("got %v, want %v", floats(got), floats(want))
		}
	}
	return gputest.Compare(floats(got), floats(want), tolerance)
}
