package tensor_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

var python = flag.String("python", "", "a Python with PyTorch, which then rewrites testdata/torch.json")

// input is an operand in the table.
type input struct {
	Type   string
	Shape  []int
	Values []float64
	Learnt bool
	offset float64
}

// f is floats between -1 and 1 that require a gradient, and positive is the same moved up.
func f(shape ...int) input { return input{Type: "float32", Shape: shape, Learnt: true} }
func positive(shape ...int) input {
	return input{Type: "float32", Shape: shape, Learnt: true, offset: 1.25}
}

func ints(values ...float64) input {
	return input{Type: "int64", Shape: []int{len(values)}, Values: values}
}
func bools(values ...float64) input {
	return input{Type: "bool", Shape: []int{len(values)}, Values: values}
}

func (x input) shaped(shape ...int) input {
	x.Shape = shape
	return x
}

func (x input) constant() input {
	x.Learnt = false
	return x
}

// draw gives floats values that lie well apart, and so away from the corners of most functions.
func (op operation) draw() {
	for i := range op.inputs {
		if x := &op.inputs[i]; x.Values == nil {
			x.Values = make([]float64, nd.Count(x.Shape))
			for j := range x.Values {
				_, place := math.Modf(float64(j+1)*math.Phi + float64(i+1)*math.Sqrt2)
				x.Values[j] = float64(float32(1.8*place - 0.9 + x.offset))
			}
		}
	}
}

func (x input) on(e *tensor.Engine, values []float64) T {
	if x.Type == "float32" {
		y := tensor.Empty(e, tensor.Float32, x.Shape...)
		_ = tensor.CopyFrom(y, values) // the scope reports it
		if x.Learnt {
			return y.RequireGrad()
		}
		return y
	}
	whole := make([]int, len(values))
	for i, n := range values {
		whole[i] = int(n)
	}
	if x.Type == "bool" {
		return tensor.Indices(e, whole, x.Shape...).To(tensor.Bool)
	}
	return tensor.Indices(e, whole, x.Shape...)
}

// reference is what PyTorch makes of an operation.
type reference struct {
	Type      string
	Shape     []int
	Values    []float64
	Gradients [][]float64
}

func references(t *testing.T, table []operation) (all map[string]reference) {
	const path = "testdata/torch.json"
	if *python != "" {
		var cases []map[string]any
		for _, op := range table {
			if op.torch != "" {
				cases = append(cases, map[string]any{"Name": op.name, "Inputs": op.inputs, "Torch": op.torch})
			}
		}
		question, err := json.Marshal(cases)
		require.NoError(t, err)
		cmd := exec.Command(*python, "testdata/reference.py")
		cmd.Stdin, cmd.Stderr = bytes.NewReader(question), os.Stderr
		answer, err := cmd.Output()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, answer, 0o644))
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &all))
	return all
}

// wave returns sin(k), sin(2k), and so on.
func wave(n int, k float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Sin(float64(i+1) * k)
	}
	return values
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// sample is the operations that run on devices that compile slowly.
var sample = []string{"Mul", "Sum of bools", "Gather", "ArgMax", "Linear"}

// TestOperations holds each operation's result and gradients to PyTorch's, and its gradients to numerical ones.
func TestOperations(t *testing.T) {
	table := operations()
	for _, op := range table {
		op.draw()
	}
	torch, shared := references(t, table), newEngine(t)
	for _, op := range table {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel() // a GPU's driver takes long over so many kernels
			e := shared.Fork(nil)
			defer e.Close()
			if !brisk(e) && !slices.Contains(sample, op.name) {
				t.Skip("not in the sample for devices that compile slowly")
			}
			require.NoError(t, e.Scope(func() error { return op.check(t, e, torch[op.name]) }))
		})
	}
}

// run returns the operation's inputs and result, after a step along a direction of one input.
func (op operation) run(e *tensor.Engine, moved int, direction []float64, step float64) (v, T) {
	x := make(v, len(op.inputs))
	for i, input := range op.inputs {
		values := slices.Clone(input.Values)
		for j := 0; i == moved && j < len(values); j++ {
			values[j] += step * direction[j]
		}
		x[i] = input.on(e, values)
	}
	e.Seed(1)
	return x, op.f(slices.Clone(x))
}

func (op operation) check(t *testing.T, e *tensor.Engine, want reference) error {
	const tolerance = 1e-5
	x, y := op.run(e, -1, nil, 0)
	require.NoError(t, y.Err())
	if op.torch != "" {
		if want.Type == "int64" {
			want.Type = tensor.Indices(e, nil).Type().String()
		}
		require.Equal(t, want.Type+fmt.Sprint(want.Shape), y.String())
		require.Equal(t, want.Gradients != nil, y.RequiresGrad())
		near(t, y, want.Values, tolerance, "the result")
	}
	if !y.RequiresGrad() {
		return nil
	}

	// The gradients are taken three times: apart, into empty leaves, and on top of those.
	dy := wave(y.Len(), 1)
	config := tensor.BackwardConfig{Gradient: f(y.Shape()...).constant().on(e, dy), Retain: true}
	learnt := slices.DeleteFunc(slices.Clone(x), func(x T) bool { return !x.RequiresGrad() })
	grads := y.Gradients(config, learnt...)
	require.NoError(t, y.BackwardWith(config))
	config.Retain = false
	require.NoError(t, y.BackwardWith(config))
	near(t, config.Gradient, dy, 1e-7, "the given gradient, afterwards")

	for k, grad := range grads {
		i, got := slices.Index(x, learnt[k]), read(t, grad)
		require.Equal(t, x[i].String(), grad.String())
		if op.torch != "" {
			near(t, grad, want.Gradients[k], tolerance, "the gradient of input %d", i)
		}
		twice := slices.Clone(got)
		for j := range twice {
			twice[j] *= 2
		}
		near(t, x[i].Grad(), twice, tolerance, "the sum of two gradients of input %d", i)

		// These two stop a gradient on purpose.
		if op.name != "EmbeddingWith" && op.name != "Prod with zeros" {
			const step = 1e-3
			direction := wave(len(got), 2.5)
			_, after := op.run(e, i, direction, step)
			_, before := op.run(e, i, direction, -step)
			slope := (dot(read(t, after), dy) - dot(read(t, before), dy)) / (2 * step)
			assert.InDelta(t, slope, dot(got, direction), 2e-3*(1+math.Abs(slope)), "the slope along input %d", i)
		}
	}
	return nil
}
