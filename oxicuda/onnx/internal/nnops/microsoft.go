package nnops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// microsoft is the domain of the fused operators that ONNX Runtime's optimiser and quantiser put in models.
const microsoft = "com.microsoft."

func init() {
	op.Register(
		op.Spec{Name: microsoft + "Gelu", MinIn: 1, Plan: gelu("none")},
		op.Spec{Name: microsoft + "BiasGelu", MinIn: 2, Plan: gelu("none")},
		op.Spec{Name: microsoft + "FastGelu", MinIn: 1, MaxIn: 2, Plan: gelu("tanh")},
		op.Spec{Name: microsoft + "QuickGelu", MinIn: 1, Attrs: "alpha", Plan: quickGelu},
		op.Spec{Name: microsoft + "FusedMatMul", MinIn: 2, Attrs: "alpha transA transB transBatchA transBatchB", Plan: fusedMatMul},
		op.Spec{
			Name: microsoft + "FusedGemm", MinIn: 2, MaxIn: 3, Attrs: "alpha beta transA transB activation activation_alpha activation_beta",
			Check: func(n *op.Node) { fusedActivation(n) }, Plan: fusedGemm,
		},
		op.Spec{
			Name: microsoft + "FusedConv", MinIn: 2, MaxIn: 4, Attrs: convAttrs + " activation activation_params", Note: convNote,
			Check: func(n *op.Node) { checkWindow(n); fusedActivation(n) }, Plan: fusedConv,
		},
		op.Spec{Name: microsoft + "SkipLayerNormalization", MinIn: 3, MaxIn: 5, Attrs: "epsilon", Plan: func(n *op.Node) { skipNorm(n, false, n.In[3], n.In[4]) }},
		op.Spec{Name: microsoft + "SkipSimplifiedLayerNormalization", MinIn: 3, MaxIn: 4, Attrs: "epsilon", Plan: func(n *op.Node) { skipNorm(n, true, nil, n.In[3]) }},
		op.Spec{Name: microsoft + "EmbedLayerNormalization", MinIn: 1, MaxIn: 9, Attrs: "epsilon mask_index_type", Plan: embedNorm},
		op.Spec{Name: microsoft + "MatMulIntegerToFloat", MinIn: 4, MaxIn: 7, Plan: func(n *op.Node) {
			n.Set(0, dequantizedProduct(n.Program, coded{n.In[0], n.In[2], n.In[4]}, coded{n.In[1], n.In[3], n.In[5]}, n.In[6]))
		}},
		op.Spec{Name: microsoft + "DynamicQuantizeMatMul", MinIn: 3, MaxIn: 5, Plan: func(n *op.Node) {
			a := n.EmitAll("DynamicQuantizeLinear", nil, 3, n.In[0])
			n.Set(0, dequantizedProduct(n.Program, coded{a[0], a[1], a[2]}, coded{n.In[1], n.In[2], n.In[3]}, n.In[4]))
		}},
		op.Spec{
			Name: microsoft + "DynamicQuantizeLSTM", MinIn: 3, MaxIn: 12, Attrs: recurrentAttrs + " input_forget",
			Note: "only the weights are rounded to bytes", Check: func(n *op.Node) { lstm.recurrence(n) }, Plan: quantizedLSTM,
		},
	)
}

func gelu(approximate string) func(*op.Node) {
	return func(n *op.Node) {
		n.SameType()
		x := n.In[0]
		if len(n.In) > 1 {
			requireFits("the bias", n.In[1], x.Shape...)
			x = added(n.Program, x, n.In[1])
		}
		n.Set(0, n.Emit("Gelu", op.Attrs{"approximate": approximate}, x))
	}
}

func quickGelu(n *op.Node) {
	requireFloat(n.In[0])
	alpha := n.Float("alpha", 1.702)
	n.Map(n.In[0].Type, func(in []each.Expr) each.Expr { return in[0].Mul(in[0].MulC(alpha).Sigmoid()) })
}

func fusedMatMul(n *op.Node) {
	n.SameType()
	requireFloat(n.In[0])
	factor := func(x *op.Value, name string) *op.Value {
		if n.Bool("transBatch"+name, false) { // the rows come before the batch
			requireRank(name, x, 3, nd.MaxRank)
			x = n.Permuted(x, slices.Insert(axesFrom(1, x), x.Rank()-2, 0)...)
		}
		return transposed(n.Program, x, n.Bool("trans"+name, false))
	}
	n.Set(0, Product{}.scaled(n.Program, n.Float("alpha", 1), factor(n.In[0], "A"), factor(n.In[1], "B"), nil))
}

func fusedActivation(n *op.Node) activation {
	name, both := n.Text("activation", ""), n.Floats("activation_params")
	alphas, betas := both[:min(len(both), 1)], both[min(len(both), 1):]
	if n.Has("activation_alpha") {
		alphas = []float64{n.Float("activation_alpha", 0)}
	}
	if n.Has("activation_beta") {
		betas = []float64{n.Float("activation_beta", 0)}
	}
	switch name {
	case "":
		return func(x each.Expr) each.Expr { return x }
	case "Clip":
		op.Require(len(both) == 2, "activation_params is %v, and should be Clip's two bounds", both)
		return func(x each.Expr) each.Expr { return x.MaxC(both[0]).MinC(both[1]) }
	}
	return activationsOf([]string{name}, alphas, betas)[0]
}

func fusedGemm(n *op.Node) {
	requireFloat(n.In[0])
	gemm(n)
	n.Set(0, mapped(n.Program, n.In[0].Type, fusedActivation(n), n.Out[0]))
}

func fusedConv(n *op.Node) {
	t, x, w := n.SameType(), n.In[0], n.In[1]
	n.Set(0, mapped(n.Program, t, fusedActivation(n), slidingOver(n, x, w).convolution(n).Emit(n.Program, x, w, n.In[2], n.In[3])))
}

func skipNorm(n *op.Node, rms bool, shift, bias *op.Value) {
	p, x, skip := n.Program, n.In[0], n.In[1]
	n.SameType(0, 1)
	requireRank("the input", x, 1, nd.MaxRank)
	requireFits("the skip", skip, x.Shape...)
	requireFits("the bias", bias, x.Shape...)
	c := Norm{RMS: rms, Epsilon: epsilonOf(n, 1e-12), Dims: 1, Sum: n.Wants(3), Statistics: n.Wants(1) || n.Wants(2)}
	if !slices.Equal(skip.Shape, x.Shape) {
		skip = p.Expanded(skip, x.Shape...)
	}
	out := c.Emit(p, added(p, x, bias), n.In[2], shift, skip)
	setWanted(n, out[0], out[2], out[3], out[1])
}

func embedNorm(n *op.Node) {
	p, ids, segments, words, places, kinds, mask, positions := n.Program, n.In[0], n.In[1], n.In[2], n.In[3], n.In[4], n.In[7], n.In[8]
	op.Require(words != nil && places != nil && n.In[5] != nil, "it lacks an embedding or gamma")
	op.Require((segments == nil) == (kinds == nil), "segment_ids and segment_embedding go together")
	n.SameType(2, 3, 4)
	requireRank("input_ids", ids, 2, 2)
	requireRank("word_embedding", words, 2, 2)
	requireIndices("the mask", mask, ids.Shape...)
	sum := gathered(p, words, ids, 0)
	add := func(rows *op.Value) {
		requireFits("an embedding", rows, sum.Shape...)
		sum = added(p, sum, rows)
	}
	if requireRank("position_embedding", places, 2, 2); positions == nil {
		add(part(p, places, 0, 0, ids.Shape[1]))
	} else {
		add(gathered(p, places, positions, 0))
	}
	if kinds != nil {
		add(gathered(p, kinds, segments, 0))
	}
	lengths := p.Expanded(op.Scalar(nd.Int32, 0), ids.Shape[0])
	if mask != nil {
		lengths = p.Reshaped(reduced(p, nd.Int32, reduce.Formula{Op: reduce.Sum, Before: each.X.EqC(1).Cast(nd.Int32)}, []int{1}, mask), ids.Shape[0])
	}
	setWanted(n, Norm{Epsilon: epsilonOf(n, 1e-12), Dims: 1}.Emit(p, sum, n.In[5], n.In[6], nil)[0], lengths, sum)
}

// coded is a quantised operand. Its zero point may be nil.
type coded struct{ codes, scale, zero *op.Value }

func dequantizedProduct(p *op.Program, a, b coded, bias *op.Value) *op.Value {
	sums := integerProduct(p, a.codes, b.codes, a.zero, b.zero)
	scaleA, scaleB := factorScales(p, a.codes, b.codes, a.scale, b.scale)
	requireFits("the bias", bias, sums.Shape...)
	return added(p, p.Mapped(scaleA.Type, func(in []each.Expr) each.Expr { return in[0].Mul(in[1].Mul(in[2])) }, sums, scaleA, scaleB), bias)
}

func quantizedLSTM(n *op.Node) {
	p := n.Program
	for i, at := range []int{inW, inR} {
		w := coded{n.In[at], n.In[recurrentInputs+2*i], n.In[recurrentInputs+2*i+1]}
		op.Require(w.scale != nil && w.zero != nil, "it lacks a scale or a zero point")
		requireBytes(w.codes, w.zero)
		requireRank("a weight", w.codes, 3, 3)
		column := func(v *op.Value) *op.Value { return p.Reshaped(v, w.codes.Shape[0], -1, 1) }
		n.In[at] = p.Mapped(n.In[inX].Type, func(in []each.Expr) each.Expr {
			return in[0].Cast(nd.Int32).Sub(in[1]).Mul(in[2])
		}, transposed(p, w.codes, true), column(w.zero), column(w.scale))
	}
	lstm.recurrence(n).plan(n)
}
