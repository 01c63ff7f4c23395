package onnx_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/engine"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/fuse"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// nodeCase is one node with its operands, of which one that is left out is nil.
type nodeCase struct {
	graph.Node
	in, want []*nd.Host
}

// edgeCases returns what testdata/operators.py wrote.
func edgeCases(t *testing.T) (all []nodeCase) {
	data, err := os.ReadFile("testdata/operators.tar.gz")
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	for archive := tar.NewReader(unzipped); ; {
		file, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		m, err := graph.Read(data, nil)
		require.NoError(t, err)
		c := nodeCase{Node: *m.Graph.Nodes[0]}
		c.Name = file.Name
		for _, name := range c.Inputs {
			c.in = append(c.in, m.Graph.Constants[name])
		}
		for _, info := range m.Graph.Outputs[len(c.Outputs):] {
			c.want = append(c.want, m.Graph.Constants[info.Name])
		}
		all = append(all, c)
	}
}

// operandForm is how a node gets its operands.
type operandForm string

const (
	asConstants operandForm = "constants"
	asInputs    operandForm = "inputs"
	asViews     operandForm = "views" // of inputs whose dimensions are reversed
)

func reversedDims(h *nd.Host) *nd.Host {
	shape := slices.Clone(h.Shape)
	slices.Reverse(shape)
	r, size := nd.NewHost(h.Type, shape...), h.Type.Size()
	for i := range h.Len() {
		to, rest := 0, i
		for _, n := range shape {
			to, rest = to*n+rest%n, rest/n
		}
		copy(r.Data[to*size:][:size], h.Data[i*size:])
	}
	return &r
}

func (c nodeCase) run(t *testing.T, gpu *driver.Context, form operandForm) (results []*nd.Host, err error) {
	g := &graph.Graph{Constants: map[string]*nd.Host{}}
	var inputs []*engine.Value
	c.Inputs = make([]string, len(c.in))
	for i, h := range c.in {
		if h == nil {
			continue
		}
		name := "x" + string(rune('A'+i))
		switch c.Inputs[i] = name; form {
		case asConstants:
			g.Constants[name] = h
			continue
		case asViews:
			g.Nodes = append(g.Nodes, &graph.Node{Op: "Transpose", Opset: c.Opset, Inputs: []string{name + "T"}, Outputs: []string{name}})
			name, h = name+"T", reversedDims(h)
		}
		g.Inputs, inputs = append(g.Inputs, graph.Info{Name: name}), append(inputs, &engine.Value{Host: h})
	}
	g.Nodes = append(g.Nodes, &c.Node)
	for _, name := range c.Outputs {
		g.Outputs = append(g.Outputs, graph.Info{Name: name})
	}
	if err := op.Check(&c.Node); err != nil {
		return nil, err
	}
	e, err := engine.New(gpu, g, engine.Config{Plans: 8, Concurrency: 1, Passes: fuse.Passes})
	require.NoError(t, err)
	defer e.Close()
	err = e.Run(t.Context(), nil, inputs, func(s *driver.Stream, outputs []*engine.Value) error {
		for _, v := range outputs {
			h, err := v.Fetch(t.Context(), s)
			if err != nil {
				return err
			}
			results = append(results, h)
		}
		return nil
	})
	return results, err
}

func TestOperatorsAtTheirEdges(t *testing.T) {
	s := gputest.Stream(t)
	features, every := s.Context().Device().Features, 1
	if os.Getenv("OXICUDA_ONNX_CASES") == "" { // only the emulator compiles so many kernels quickly
		if !features.Has(ptx.FeatureInlinePTX) {
			every = 37
		} else if !gputest.Small(s) {
			every = 13
		}
	}
	for cases := range slices.Chunk(edgeCases(t), every) {
		c := cases[0]
		for _, form := range []operandForm{asConstants, asInputs, asViews} {
			t.Run(c.Name+"/"+string(form), func(t *testing.T) {
				got, err := c.run(t, s.Context(), form)
				everywhere := slices.Contains(strings.Fields("Add Sub Mul Min Max Equal Greater Where Cast Range Gather"), c.Op)
				if errors.Is(err, driver.ErrUnsupported) && !everywhere && !features.Has(ptx.FeatureInt64|ptx.FeatureFloat64) {
					t.Skip(err)
				}
				require.NoError(t, err)
				for i, want := range c.want {
					require.Equal(t, want.String(), got[i].String())
					if want.Type.IsFloat() {
						require.NoError(t, gputest.Compare(got[i].Floats(), want.Floats(), gputest.Tolerance{Abs: 4e-6, Rel: 4e-6}))
					} else {
						require.True(t, bytes.Equal(want.Data, got[i].Data), "output %d is %v, want %v", i, got[i].Floats(), want.Floats())
					}
				}
			})
		}
	}
}

// TestShapeArithmeticIsFolded plans without a device: what exporters do to a shape must launch nothing, and wait for nothing.
func TestShapeArithmeticIsFolded(t *testing.T) {
	p := new(op.Program)
	cast := func(v *op.Value, to nd.Type) *op.Value { return p.Emit("Cast", op.Attrs{"to": graph.CodeOf(to)}, v) }
	shape := p.Emit("Shape", nil, &op.Value{Type: nd.Float32, Shape: []int{2, 64, 7, 9}})
	size := func(dim int) *op.Value { return p.Emit("Gather", nil, shape, p.Reshaped(op.Ints(dim))) }
	asked := op.Ints(-1, 5, -1, 9)
	pairs := p.Emit("Reshape", nil, p.Emit("Concat", op.Attrs{"axis": 0}, op.Ints(1, 2), p.Emit("ConstantOfShape", op.Attrs{"value": op.Ints(0).Host}, op.Ints(2))), op.Ints(-1, 2))
	for name, c := range map[string]struct {
		got  *op.Value
		want []float64
	}{
		"heads":     {p.Emit("Concat", op.Attrs{"axis": 0}, p.Emit("Unsqueeze", nil, p.Emit("Div", nil, size(1), size(0)), op.Ints(0)), op.Ints(-1)), []float64{32, -1}},
		"flatten":   {p.Emit("ReduceProd", nil, p.Emit("Slice", nil, shape, op.Ints(2), op.Ints(math.MaxInt))), []float64{63}},
		"expand":    {p.Emit("Where", nil, p.Emit("Equal", nil, asked, op.Ints(-1)), shape, asked), []float64{2, 5, 7, 9}},
		"pads":      {p.Emit("Transpose", nil, p.Emit("Slice", nil, pairs, op.Ints(-1), op.Ints(math.MinInt), op.Ints(0), op.Ints(-1))), []float64{0, 1, 0, 2}},
		"resize":    {cast(p.Emit("Floor", nil, p.Emit("Mul", nil, cast(shape, nd.Float32), op.Scalar(nd.Float32, 1.5))), nd.Int64), []float64{3, 96, 10, 13}},
		"scale":     {p.Emit("Reciprocal", nil, p.Emit("Sqrt", nil, cast(size(1), nd.Float32))), []float64{0.125}},
		"windows":   {p.Emit("Mod", nil, p.Emit("Neg", nil, shape), op.Ints(4)), []float64{2, 0, 1, 3}},
		"positions": {p.Emit("Range", nil, size(0), size(3), size(0)), []float64{2, 4, 6, 8}},
		"swap":      {p.Emit("Gather", nil, shape, op.Ints(3, 2, 3)), []float64{9, 7, 9}},
	} {
		require.NotNil(t, c.got.Host, name)
		require.Equal(t, c.want, c.got.Host.Floats(), name)
	}
}

// spoil changes one thing about a node.
func (c nodeCase) spoil(r *rand.Rand, attrs []string) nodeCase {
	number := func() int { return []int{-7, -2, -1, 0, 0, 1, 1, 2, 3, 9, math.MaxInt, math.MinInt}[r.IntN(12)] }
	c.in, c.Attrs = slices.Clone(c.in), maps.Collect(maps.All(c.Attrs))
	i := r.IntN(len(c.in))
	c.in[i] = cmp.Or(c.in[i], c.in[0])
	switch r.IntN(8) {
	case 0:
		c.in[i] = nil
	case 1:
		c.Outputs = []string{"a", "b", "c", "d", "e"}[:r.IntN(6)]
	case 2, 3:
		if len(attrs) > 0 {
			c.Attrs[attrs[r.IntN(len(attrs))]] = []any{number(), number(), []int{number(), number()}, []int{}, "i,->i"}[r.IntN(5)]
		}
	case 4:
		c.in[i] = new(ndtest.Random(r.Uint64(), nd.Type(1+r.IntN(int(nd.E5M2))), c.in[i].Shape...))
	case 5:
		c.in[i] = new(ndtest.Random(r.Uint64(), c.in[i].Type, [][]int{{}, {0}, {1}, {3}, {2, 0}, {1, 2}, {2, 1, 1, 2, 2}}[r.IntN(7)]...))
	default:
		h := nd.NewHost(c.in[i].Type, c.in[i].Shape...)
		for j := range h.Len() {
			h.SetInt(j, int64(number()))
		}
		c.in[i] = &h
	}
	return c
}

func TestMalformedNodesGiveErrors(t *testing.T) {
	s := gputest.Stream(t)
	if !gputest.Small(s) || !s.Context().Device().Features.Has(ptx.FeatureInlinePTX) {
		t.Skip("its checks are the same on every device, and the emulator also checks each access")
	}
	attrs := map[string][]string{}
	for _, spec := range op.All() {
		attrs[spec.Name] = strings.Fields(spec.Attrs)
	}
	r, refused := rand.New(rand.NewPCG(1, 2)), 0
	for _, c := range edgeCases(t) {
		for _, form := range slices.Repeat([]operandForm{asConstants, asInputs}, 2) {
			bad := c.spoil(r, attrs[c.Op])
			if _, err := bad.run(t, s.Context(), form); err != nil {
				refused++
				named := errors.Is(err, driver.ErrInvalid) || errors.Is(err, driver.ErrUnsupported) || errors.Is(err, driver.ErrLimit)
				if !named || strings.Contains(err.Error(), "runtime error") {
					t.Errorf("%s of %v with %v: %v", c.Name, bad.in, bad.Attrs, err)
				}
			}
		}
	}
	require.Greater(t, refused, 300)
}

func TestRandomOperators(t *testing.T) {
	const n = 2000
	gpu := gputest.Stream(t).Context()
	draw := func(name string, attrs op.Attrs, in ...*nd.Host) []float64 {
		got, err := nodeCase{Node: graph.Node{Op: name, Opset: 22, Outputs: []string{"y"}, Attrs: attrs}, in: in}.run(t, gpu, asConstants)
		require.NoError(t, err)
		return got[0].Floats()
	}
	check := func(values []float64, mean, variance float64) {
		t.Helper()
		require.Len(t, values, n)
		var sum, squares float64
		for _, x := range values {
			sum, squares = sum+x, squares+(x-mean)*(x-mean)
		}
		require.InDelta(t, mean, sum/n, 4*math.Sqrt(variance/n))
		require.InEpsilon(t, variance, squares/n, 0.15)
	}
	seeded := op.Attrs{"shape": []int{n}, "low": 2.0, "high": 8.0, "seed": 1.0}
	first := draw("RandomUniform", seeded)
	check(first, 5, 3)
	require.Equal(t, first, draw("RandomUniform", seeded))
	delete(seeded, "seed")
	first = draw("RandomUniform", seeded)
	require.NotEqual(t, first, draw("RandomUniform", seeded))
	if !gpu.Device().Features.Has(ptx.FeatureInlinePTX) {
		return // the rest differ only in planning
	}
	quarters := ndtest.Host(nd.Float32, slices.Repeat([]float64{0.25}, n), n)
	check(draw("RandomNormalLike", op.Attrs{"mean": -1.0, "scale": 2.0, "seed": 2.0}, &quarters), -1, 4)
	check(draw("Bernoulli", op.Attrs{"seed": 3.0}, &quarters), 0.25, 0.1875)
	logits := ndtest.Host(nd.Float32, []float64{100, -100, 100 + math.Log(3), -100}, 1, 4)
	classes := draw("Multinomial", op.Attrs{"sample_size": n, "seed": 4.0}, &logits)
	check(classes, 1.5, 0.75)
	require.Equal(t, []float64{0, 2}, slices.Compact(slices.Sorted(slices.Values(classes))))
}
