package onnx_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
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
			if errors.Is(err, errDiffers) && strings.HasPrefix(c.Name(), "test_bernoulli") {
				t.Skip("its output is another generator's draws")
			}
			if errors.Is(err, errDiffers) && strings.HasPrefix(c.Name(), "test_dft_inverse") {
				t.Skip("its zeros have NumPy's rounding, which exceeds the tolerance; TestOperatorsAtTheirEdges checks the inverse")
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

var errDiffers = errors.New("the elements differ")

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
	if err := gputest.Compare(floats(got), floats(want), tolerance); err != nil {
		return fmt.Errorf("%w: %w", errDiffers, err)
	}
	return nil
}
