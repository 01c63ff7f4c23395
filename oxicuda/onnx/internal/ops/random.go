package ops

import (
	"math"
	chance "math/rand/v2"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/random"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/rand"
)

func init() {
	const note = "with a seed, every run draws the same numbers, which are not NumPy's"
	check := checkType("dtype")
	op.Register(
		op.Spec{Name: "RandomUniform", Attrs: "dtype high low seed shape", Note: note, Check: check, Plan: randomUniform},
		op.Spec{Name: "RandomUniformLike", MinIn: 1, Attrs: "dtype high low seed", Note: note, Check: check, Plan: randomUniform},
		op.Spec{Name: "RandomNormal", Attrs: "dtype mean scale seed shape", Note: note, Check: check, Plan: randomNormal},
		op.Spec{Name: "RandomNormalLike", MinIn: 1, Attrs: "dtype mean scale seed", Note: note, Check: check, Plan: randomNormal},
		op.Spec{Name: "Bernoulli", MinIn: 1, Attrs: "dtype seed", Note: note, Check: check, Plan: bernoulli},
		op.Spec{Name: "Multinomial", MinIn: 1, Attrs: "dtype sample_size seed", Note: note, Check: check, Plan: multinomial},
		op.Spec{Name: "Dropout", Since: 7, MinIn: 1, MaxIn: 3, Attrs: "ratio seed", Note: "not in training mode, unless the ratio is zero", Plan: dropout},
	)
}

// draw plans a fill with one of package each's distributions, which takes two parameters.
func draw(n *op.Node, fill func(*driver.Stream, rand.Generator, nd.Array, float64, float64) error, a, b float64) {
	t, shape := nd.Float32, n.Ints("shape")
	if len(n.In) > 0 {
		t, shape = n.In[0].Type, n.In[0].Shape
	} else {
		n.Needs("shape")
	}
	n.In, n.Varies = nil, true
	n.Output(0, floats.check(n.Type("dtype", t)), shape...)
	seed := chance.Uint64
	if given := n.Float("seed", 0); n.Has("seed") {
		seed = func() uint64 { return math.Float64bits(given) }
	}
	n.Run = func(s *driver.Stream, out, _ []nd.Array) error { return fill(s, rand.NewPhilox(seed()), out[0], a, b) }
}

func randomUniform(n *op.Node) { draw(n, random.Uniform, n.Float("low", 0), n.Float("high", 1)) }

func randomNormal(n *op.Node) { draw(n, random.Normal, n.Float("mean", 0), n.Float("scale", 1)) }

// fractions emits numbers from 0 up to 1, drawn with n's seed.
func fractions(n *op.Node, t nd.Type, shape ...int) *op.Value {
	attrs := op.Attrs{"shape": append([]int{}, shape...), "dtype": graph.CodeOf(each.Computed(floats.check(t)))}
	if n.Has("seed") {
		attrs["seed"] = n.Float("seed", 0)
	}
	return n.Emit("RandomUniform", attrs)
}

func bernoulli(n *op.Node) {
	p := n.In[0]
	hits := n.Mapped(nd.Bool, func(in []each.Expr) each.Expr { return in[0].Lt(in[1]) }, fractions(n, p.Type, p.Shape...), p)
	n.Set(0, n.Converted(hits, n.Type("dtype", p.Type)))
}

// multinomial counts the classes whose running total of probability is within a random fraction of the whole.
func multinomial(n *op.Node) {
	x := n.In[0]
	op.Require(x.Rank() == 2 && x.Shape[1] > 0, "%v should have a row of classes for each item", x)
	batch, classes := x.Shape[0], x.Shape[1]
	x = n.Reshaped(n.Converted(x, each.Computed(floats.check(x.Type))), batch, 1, classes)
	weights := n.Emit("Exp", nil, n.Emit("Sub", nil, x, n.Emit("ReduceMax", nil, x, op.Ints(2))))
	totals := n.Emit("CumSum", nil, weights, op.Ints(2))
	drawn := n.Emit("Mul", nil, fractions(n, x.Type, batch, n.Int("sample_size", 1), 1), n.Sliced(totals, span(2, classes, -1, classes, 1)))
	n.Set(0, n.Define("Choose", func(count *op.Node) {
		count.Output(0, integers.check(n.Type("dtype", nd.Int32)), drawn.Shape[:2]...)
		count.Run = func(s *driver.Stream, out, in []nd.Array) error {
			return reduce.RunWith(s, out[0].Unsqueeze(2), reduce.Formula{Op: reduce.Sum, Before: each.X.Le(each.Y)}, in...)
		}
	}, n.Sliced(totals, span(2, classes, 0, -1, 1)), drawn).Out[0])
}

func dropout(n *op.Node) {
	x := n.In[0]
	if n.In[2].Int(0) != 0 && n.In[1].Float(0.5) != 0 {
		op.Unsupported("training mode is not supported; export the model for inference")
	}
	if n.Set(0, x); n.Wants(1) {
		t := nd.Bool
		if n.Opset < 10 {
			t = x.Type
		}
		n.Set(1, n.Expanded(op.Scalar(t, 1), x.Shape...))
	}
}
