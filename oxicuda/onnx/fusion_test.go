package onnx_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/engine"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/fuse"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// The beginnings of several patterns. See sketch for the notation.
const (
	convolved  = "x [2,4,3,3]; W [6,4,3,3]; B [6]; c = Conv x W B pads=[1,1,1,1]; "
	multiplied = "x [2,3,8]; W [8,8]; B [8]; m = MatMul x W; p = Add B m; "
	scored     = "q [2,2,3,4]; k [2,2,4,5]; v [2,2,5,4]; s = MatMul q k; "
	hiding     = "u [2,1,3,1]; w [2,1,1,5]; uw = Add u w; seen = Greater uw 0; " // some queries see no key
	centring   = "x [2,3,8]; G [8]; B [8]; m = ReduceMean x [-1]; d = Sub x m; "
	deviating  = "s = Pow d 2; v = ReduceMean s [-1]; e = Add v 0.001; r = Sqrt e; "
)

var fusions = []struct {
	name   string
	steps  int // that are left
	sketch string
}{
	{"conv norm residual relu", 1, convolved + "S [6]; M [6]; V = Abs M; r [2,6,3,3]; n = BatchNormalization c S B M V epsilon=0.5; a = Add r n; y = Relu a"},
	{"conv affine", 1, convolved + "S [6,1,1]; T [1,6,1,1]; a = Mul S c; b = Sub a T; d = Div b -3; y = Add d 1"},
	{"conv silu", 1, convolved + "s = Sigmoid c; y = Mul s c"},
	{"conv mish", 1, convolved + "s = Softplus c; t = Tanh s; y = Mul c t"},
	{"conv hardswish", 1, convolved + "a = Add c 3; b = Clip a 0 6; m = Mul c b; y = Div m 6"},
	{"conv almost hardswish", 2, convolved + "a = Add c 2; b = Clip a 0 6; m = Mul c b; y = Div m 6"},
	{"conv subtracted", 2, convolved + "T [6,1,1]; y = Sub T c"},
	{"conv plus a row", 2, convolved + "T [3]; y = Add c T"},
	{"conv doubled", 2, convolved + "y = Add c c"},
	{"conv scaled after its residual", 2, convolved + "r [2,6,3,3]; a = Add c r; y = Mul a 2"},
	{"conv shifted after its activation", 2, convolved + "a = Relu c; y = Add a 1"},
	{"conv of computed weights", 2, "x [1,2,3]; w [2,2,2]; c = Conv x w; y = Mul c 2"},
	{"transposed conv", 1, "x [1,4,2,2]; W [4,3,2,2]; T [6,1,1]; c = ConvTranspose x W group=2; a = Add c T; y = Relu a"},
	{"product gelu", 1, multiplied + "d = Div p 1.4142135; e = Erf d; a = Add e 1; h = Mul p 0.5; y = Mul h a"},
	{"product gelu by tanh", 1, multiplied + "c = Pow p 3; d = Mul c 0.044715; e = Add p d; f = Mul e 0.7978846; g = Tanh f; a = Add 1 g; h = Mul p a; y = Mul 0.5 h"},
	{"product almost gelu", 2, multiplied + "d = Div p 1.5; e = Erf d; a = Add e 1; h = Mul p 0.5; y = Mul h a"},
	{"product scaled residual", 1, multiplied + "s = Mul p 0.25; y = Add s x"},
	{"product widened", 2, multiplied + "T [1,1,1,8]; y = Add p T"},
	{"product by a vector", 2, "x [3,3]; W [3]; B [3]; m = MatMul x W; y = Mul m B"},
	{"gemm norm", 1, "x [3,4]; W [5,4]; B [5]; S [5]; V = Abs S; g = Gemm x W B transB=1 alpha=0.5 beta=2.0; y = BatchNormalization g S B B V epsilon=0.5"},
	{"gemm with a column", 2, "x [3,4]; W [4,3]; C [3,1]; g = Gemm x W C; y = Add g 1"},
	{"merged products", 2, multiplied + "U [8,8]; V [8,16]; k = MatMul x U; v = MatMul x V; y = Concat k p v axis=2"},
	{"products with different ends", 3, multiplied + "U [8,8]; r = Relu p; k = MatMul x U; y = Concat k r axis=2"},
	{"attention", 1, scored + "t = Div s 2; p = Softmax t; y = MatMul p v"},
	{"attention with the lowest mask", 2, hiding + scored + "b = Where seen 0 lowest; t = Add b s; p = Softmax t; y = MatMul p v"},
	{"attention guarded", 2, hiding + scored + "b = Where seen 0 -inf; t = Add s b; p = Softmax t; n = IsNaN p; g = Where n 0 p; y = MatMul g v"},
	{"attention filled", 2, hiding + scored + "t = Where seen s lowest; p = Softmax t; y = MatMul p v"},
	{"attention twice under one mask", 3, hiding + scored + "b = Where seen 0 lowest; t = Add s b; p = Softmax t; o = MatMul p v; " +
		"z = MatMul o k; c = Where seen 0 lowest; a = Add z c; e = Softmax a; y = MatMul e v"},
	{"attention in three dimensions", 1, "q [2,3,4]; k [2,4,5]; v [2,5,6]; B [3,5]; h = Mul q 0.5; s = MatMul h k; t = Add s B; p = Softmax t; y = MatMul p v"},
	{"attention between casts", 1, scored + "w = Cast s to=1; p = Softmax w; h = CastLike p v; y = MatMul h v"},
	{"attention along the queries", 3, scored + "p = Softmax s axis=2; y = MatMul p v"},
	{"attention scaled after its mask", 4, scored + "B [5]; t = Add s B; h = Mul t 2; p = Softmax h; y = MatMul p v"},
	{"attention filled with a score", 5, hiding + scored + "t = Where seen s -1; p = Softmax t; y = MatMul p v"},
	{"layer norm", 1, centring + deviating + "n = Div d r; g = Mul n G; y = Add g B"},
	{"layer norm centred twice", 1, centring + deviating + "c = Sub x m; y = Div c r"},
	{"layer norm of a sum", 1, "x [3,8]; r [3,8]; G [8]; B [8]; s = Add x r; y = LayerNormalization s G B"},
	{"rms norm", 1, "d [3,8]; G [8]; " + deviating + "i = Reciprocal r; n = Mul d i; y = Mul G n"},
	{"rms norm between casts", 3, "x [3,8]; h = Cast x to=10; d = Cast h to=1; s = Mul d d; v = ReduceMean s [-1]; E [1]; a = Abs E; c = Cast a to=1; " +
		"e = Add v c; r = Sqrt e; n = Div d r; b = Cast n to=10; y = Neg b"},
	{"norm of columns", 6, "x [4,4]; m = ReduceMean x [0]; d = Sub x m; s = Mul d d; v = ReduceMean s [0]; e = Add v 0.001; r = Sqrt e; y = Div d r"},
	{"repeats", 1, "x [4]; z [4]; a = Sub x z; b = Sub z x; c = Sub x z; d = Mul c 2; e = Mul c 3; y = Sum a b b d e"},
	{"chain", 1, "x [3,5]; z [5]; a = Mul x z; b = Exp a; c = Sub a b; d = Mul c 40; i = Cast d to=3; j = Add i i; f = Cast j to=1; y = Cast f to=10"},
	{"chain after a broadcast", 2, "x [3,5]; z [5]; a = Exp z; b = Add x a; y = Neg b"},
	{"chain of many arrays", 2, "a [4]; b [4]; c [4]; d [4]; e [4]; f [4]; g [4]; h [4]; i [4]; s = Sum a b c d e f g h; y = Mul s i"},
}

// TestFusions compares each pattern with itself unfused. On the emulator it does so again with each value
// on the way as an output, and with another user. Elsewhere each kernel takes long to compile, so it takes a sample.
func TestFusions(t *testing.T) {
	gpu := gputest.Open(t)
	emulated := strings.HasPrefix(gpu.Device().Name, "emu")
	for i, c := range fusions {
		if !emulated && c.name != "attention guarded" && (compilesSlowly(gpu) || i%6 != 0) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			check := func(typ nd.Type, text string, tolerance float64, outputs ...string) []string {
				g, inputs := sketch(t, typ, text, outputs)
				var got [][]float64
				steps := stepsOf(t, gpu, func() { got = runSketch(t, gpu, g, inputs, fuse.Passes) })
				for i, want := range runSketch(t, gpu, g, inputs, nil) {
					require.NoError(t, gputest.Compare(got[i], want, gputest.Tolerance{Abs: tolerance, Rel: tolerance}), "%s of %q in %v", outputs[i], outputs, typ)
				}
				return steps
			}
			steps := check(nd.Float32, c.sketch, 1e-5, "y")
			assert.Len(t, steps, c.steps)
			if !emulated {
				return
			}
			if strings.Contains(c.sketch, "lowest") { // the manual says how float16 differs there
				check(nd.BFloat16, strings.ReplaceAll(c.sketch, "lowest", "-3.3895314e38"), 1.0/32, "y")
			} else {
				assert.LessOrEqual(t, len(check(nd.Float16, c.sketch, 1.0/128, "y")), c.steps)
			}
			g, _ := sketch(t, nd.Float32, c.sketch, nil)
			for _, n := range g.Nodes[:len(g.Nodes)-1] {
				check(nd.Float32, c.sketch, 1e-5, "y", n.Outputs[0])
				check(nd.Float32, c.sketch+"; copy = Concat "+n.Outputs[0]+" "+n.Outputs[0]+" axis=0", 1e-5, "copy", "y")
			}
		})
	}
}

// sketch builds a graph from statements between semicolons. "x [2,3]" is a random input, or a weight if its
// name is a capital. "y = Op x 0.5 [1,2] name=value" is a node, of a value, a scalar and a vector of integers.
func sketch(t *testing.T, typ nd.Type, text string, outputs []string) (g *graph.Graph, inputs []*engine.Value) {
	g = &graph.Graph{Constants: map[string]*nd.Host{}}
	list := func(word string) (all []int) {
		require.NoError(t, json.Unmarshal([]byte(word), &all))
		return all
	}
	for i, statement := range strings.Split(strings.ReplaceAll(text, "lowest", "-3.4028234e38"), ";") {
		words := strings.Fields(statement)
		if name := words[0]; len(words) == 2 {
			if h := ndtest.Random(uint64(i), typ, list(words[1])...); name == strings.ToUpper(name) {
				g.Constants[name] = &h
			} else {
				g.Inputs, inputs = append(g.Inputs, graph.Info{Name: name}), append(inputs, &engine.Value{Host: &h})
			}
			continue
		}
		n := &graph.Node{Op: words[2], Opset: op.LatestOpset, Outputs: words[:1], Attrs: graph.Attrs{}}
		for _, word := range words[3:] {
			name, value, isAttr := strings.Cut(word, "=")
			if !isAttr {
				value, n.Inputs = word, append(n.Inputs, word)
			}
			switch x, err := strconv.ParseFloat(value, 64); {
			case isAttr && err != nil:
				n.Attrs[name] = list(value)
			case isAttr && strings.Contains(value, "."):
				n.Attrs[name] = x
			case isAttr:
				n.Attrs[name] = int(x)
			case err == nil:
				g.Constants[word] = op.Scalar(typ, x).Host
			case word[0] == '[':
				g.Constants[word] = op.Ints(list(word)...).Host
			}
		}
		g.Nodes = append(g.Nodes, n)
	}
	for _, name := range outputs {
		g.Outputs = append(g.Outputs, graph.Info{Name: name})
	}
	return g, inputs
}

func runSketch(t *testing.T, gpu *driver.Context, g *graph.Graph, inputs []*engine.Value, passes []op.Pass) (results [][]float64) {
	e, err := engine.New(gpu, g, engine.Config{Plans: 1, Concurrency: 1, Passes: passes})
	require.NoError(t, err)
	defer e.Close()
	require.NoError(t, e.Run(t.Context(), nil, inputs, func(s *driver.Stream, outputs []*engine.Value) error {
		for _, v := range outputs {
			h, err := v.Fetch(t.Context(), s)
			if err != nil {
				return err
			}
			results = append(results, h.Floats())
		}
		return nil
	}))
	return results
}
