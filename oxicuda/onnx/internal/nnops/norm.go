package nnops

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const attrs = "axis epsilon stash_type"
	op.Register(
		op.Spec{Name: "LayerNormalization", MinIn: 2, MaxIn: 3, Attrs: attrs, Plan: layerNorm},
		op.Spec{Name: "RMSNormalization", MinIn: 2, Attrs: attrs, Plan: rmsNorm},
		op.Spec{Name: "SimplifiedLayerNormalization", MinIn: 2, Attrs: attrs, Note: "ONNX Runtime's name for RMSNormalization", Plan: rmsNorm},
		op.Spec{Name: "InstanceNormalization", Since: 6, MinIn: 3, Attrs: "epsilon", Note: layerTypes, Plan: groupNorm},
		op.Spec{Name: "GroupNormalization", MinIn: 3, Attrs: "epsilon num_groups stash_type", Note: layerTypes, Plan: groupNorm},
		op.Spec{
			Name: "BatchNormalization", Since: 7, MinIn: 5, Attrs: "epsilon momentum spatial training_mode",
			Note: "training from opset 14", Check: checkBatchNorm, Plan: batchNorm,
		},
		op.Spec{Name: "LpNormalization", MinIn: 1, Attrs: "axis p", Plan: lpNormalize},
		op.Spec{Name: "MeanVarianceNormalization", Since: 9, MinIn: 1, Attrs: "axes", Plan: meanVariance},
	)
}

// Norm is the Info of a LayerNormalization or RMSNormalization node. Its inputs are x, weight, bias and
// residual, of which all but x may be nil. The residual has x's type and shape, and is added first.
// Its outputs are the result and, where they are asked for, the sum, the mean and the inverse deviation.
type Norm struct {
	RMS        bool
	Epsilon    float64
	Dims       int  // how many of the last dimensions it covers
	Sum        bool // asks for x + residual
	Statistics bool // asks for the last two outputs. An RMS norm has no mean
}

// Emit plans such a node, and returns its four outputs. What no layer computes becomes several simpler nodes.
func (c Norm) Emit(p *op.Program, x, weight, bias, residual *op.Value) []*op.Value {
	requireFloat(x)
	requireFits("the scale", weight, x.Shape...)
	requireFits("the bias", bias, x.Shape...)
	requireShape("the residual", residual, x.Shape...)
	axes := axesFrom(x.Rank()-c.Dims, x)
	covered := x.Shape[axes[0]:]
	if !Layered(x.Type) || x.Rank() > maxLayerRank || x.Len() == 0 || !fits(weight, covered) || !fits(bias, covered) {
		return c.inSteps(p, added(p, x, residual), weight, bias, axes)
	}
	name, run := "LayerNormalization", layer.LayerNorm
	if c.RMS {
		name, run = "RMSNormalization", layer.RMSNorm
	}
	full := func(v *op.Value) *op.Value {
		if v == nil || slices.Equal(v.Shape, covered) {
			return v
		}
		return p.Expanded(v, covered...)
	}
	out := p.Define(name, func(n *op.Node) {
		n.Info, n.Out = c, make([]*op.Value, 4)
		n.Output(0, x.Type, x.Shape...)
		if c.Sum && residual != nil {
			n.Output(1, x.Type, x.Shape...)
		}
		if rows := op.Must(reduce.Shape(x.Shape, true, axes...)); c.Statistics {
			if n.Output(3, nd.Float32, rows...); !c.RMS {
				n.Output(2, nd.Float32, rows...)
			}
		}
		config := layer.NormConfig{Epsilon: neverZero(c.Epsilon), Dims: c.Dims}
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			config := config
			config.Residual, config.Sum, config.Mean, config.InvStd = in[3], out[1], out[2], out[3]
			return run(s, out[0], in[0], in[1], in[2], config)
		}
	}, x, full(weight), full(bias), residual).Out
	if c.Sum && residual == nil {
		return []*op.Value{out[0], x, out[2], out[3]}
	}
	return out
}

func (c Norm) inSteps(p *op.Program, x, weight, bias *op.Value, axes []int) []*op.Value {
	wide := each.Computed(x.Type)
	mean := op.Scalar(wide, 0)
	if !c.RMS {
		mean = meanOf(p, x, axes)
	}
	inverse := mapped(p, wide, func(v each.Expr) each.Expr { return v.AddC(c.Epsilon).Rsqrt() }, varianceOf(p, x, mean, axes))
	y := p.Mapped(x.Type, func(in []each.Expr) each.Expr {
		return in[0].Sub(in[1]).Mul(in[2]).FMA(in[3], in[4])
	}, x, mean, inverse, cmp.Or(weight, op.Scalar(wide, 1)), cmp.Or(bias, op.Scalar(wide, 0)))
	return []*op.Value{y, x, mean, inverse}
}

func meanOf(p *op.Program, x *op.Value, axes []int) *op.Value {
	return reduced(p, each.Computed(x.Type), reduce.Formula{Op: reduce.Mean}, axes, x)
}

func varianceOf(p *op.Program, x, mean *op.Value, axes []int) *op.Value {
	return reduced(p, mean.Type, reduce.Formula{Op: reduce.Mean, Before: each.X.Sub(each.Y).Square()}, axes, x, mean)
}

// neverZero returns an epsilon that package layer does not take for its default.
func neverZero(epsilon float64) float64 { return cmp.Or(epsilon, math.SmallestNonzeroFloat32) }

func epsilonOf(n *op.Node, otherwise float64) float64 {
	epsilon := n.Float("epsilon", otherwise)
	op.Require(0 <= epsilon && epsilon <= math.MaxFloat32, "epsilon is %v, and should be finite and not negative", epsilon)
	return epsilon
}

func normOf(n *op.Node) Norm {
	x := n.In[0]
	n.Precision("stash_type", x.Type)
	return Norm{Epsilon: epsilonOf(n, 1e-5), Dims: x.Rank() - x.Axis(n.Int("axis", -1)), Statistics: n.Wants(1) || n.Wants(2)}
}

func layerNorm(n *op.Node) {
	p, stash := n.Program, n.Type("stash_type", nd.Float32)
	out := normOf(n).Emit(p, n.In[0], n.In[1], n.In[2], nil)
	setWanted(n, out[0], p.Converted(out[2], stash), p.Converted(out[3], stash))
}

func rmsNorm(n *op.Node) {
	p, c, scale := n.Program, normOf(n), n.In[1]
	requireFloat(scale)
	c.RMS = true
	out := c.Emit(p, n.In[0], scale, nil, nil)
	setWanted(n, p.Converted(out[0], scale.Type), p.Converted(out[3], n.Type("stash_type", nd.Float32)))
}

func groupNorm(n *op.Node) {
	p, x := n.Program, n.In[0]
	requireLayered(x)
	n.Precision("stash_type", x.Type)
	requireRank("the input", x, 2, nd.MaxRank)
	channels, groups := x.Shape[1], max(x.Shape[1], 1)
	if n.Op == "GroupNormalization" {
		groups = n.Int("num_groups", 0)
		op.Require(groups > 0 && channels%groups == 0, "num_groups is %d, and should divide the channels of %v", groups, x)
	}
	for i, what := range []string{"the scale", "the bias"} {
		if v := n.In[1+i]; n.Op == "GroupNormalization" && n.Opset < 21 && v.Len() == groups { // one for each group
			n.In[1+i] = p.Reshaped(p.Expanded(p.Reshaped(v, groups, 1), groups, channels/groups), channels)
		}
		requireShape(what, n.In[1+i], channels)
	}
	config := layer.NormConfig{Epsilon: neverZero(epsilonOf(n, 1e-5))}
	n.Follows = true
	n.Output(0, x.Type, x.Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		return layer.GroupNorm(s, out[0], in[0], in[1], in[2], groups, config)
	}
}

func checkBatchNorm(n *op.Node) {
	for i := 1; i < len(n.Out); i++ {
		if n.Wants(i) && !n.Bool("training_mode", false) {
			op.Unsupported("statistics as outputs are not supported without training_mode")
		}
	}
}

// batchNorm becomes a map, x·scale + shift, whose inputs are those three. The last two
// broadcast along the channels, and are not 16-bit floats.
func batchNorm(n *op.Node) {
	p, x := n.Program, n.In[0]
	requireFloat(x)
	requireRank("the input", x, 1, nd.MaxRank)
	shape, lined := []int{1}, []int{1}
	switch {
	case !n.Bool("spatial", true):
		shape, lined = x.Shape[1:], x.Shape[1:]
	case x.Rank() > 1:
		shape, lined = x.Shape[1:2], op.With(ones(x.Rank()-1), 0, x.Shape[1])
	}
	var in [4]*op.Value
	for i, what := range []string{"the scale", "the bias", "the mean", "the variance"} {
		requireFloat(n.In[1+i])
		requireShape(what, n.In[1+i], shape...)
		in[i] = p.Reshaped(n.In[1+i], lined...)
	}
	mean, variance := in[2], in[3]
	if n.Bool("training_mode", false) {
		axes, momentum := slices.DeleteFunc(nd.RowMajor(x.Rank()), func(dim int) bool { return dim == 1 }), n.Float("momentum", 0.9)
		mean = p.Reshaped(meanOf(p, x, axes), lined...)
		variance = p.Reshaped(varianceOf(p, x, mean, axes), lined...)
		moved := func(old, now *op.Value) *op.Value {
			return p.Mapped(old.Type, func(in []each.Expr) each.Expr {
				return in[0].MulC(momentum).Add(in[1].MulC(1 - momentum))
			}, old, p.Reshaped(now, shape...))
		}
		setWanted(n, nil, moved(n.In[3], mean), moved(n.In[4], variance))
	}
	wide, epsilon := each.Computed(x.Type), epsilonOf(n, 1e-5)
	scale := p.Mapped(wide, func(in []each.Expr) each.Expr { return in[0].Div(in[1].AddC(epsilon).Sqrt()) }, in[0], variance)
	shift := p.Mapped(wide, func(in []each.Expr) each.Expr { return in[0].Neg().FMA(in[1], in[2]) }, mean, scale, in[1])
	n.Set(0, p.Define(n.Op, func(n *op.Node) {
		n.Map(x.Type, func(in []each.Expr) each.Expr { return in[0].FMA(in[1], in[2]) })
	}, x, scale, shift).Out[0])
}

func lpNormalize(n *op.Node) {
	x := n.In[0]
	requireFloat(x)
	norm := reduced(n.Program, each.Computed(x.Type), lpNorm(n), []int{n.Int("axis", -1)}, x)
	n.Set(0, n.Mapped(x.Type, func(in []each.Expr) each.Expr { return each.Where(in[1].EqC(0), in[1], in[0].Div(in[1])) }, x, norm))
}

func meanVariance(n *op.Node) {
	x, axes := n.In[0], n.Ints("axes", 0, 2, 3)
	requireFloat(x)
	if len(axes) == 0 {
		axes = axesFrom(0, x)
	}
	mean := meanOf(n.Program, x, axes)
	n.Set(0, n.Mapped(x.Type, func(in []each.Expr) each.Expr {
		return in[0].Sub(in[1]).Div(in[2].Sqrt().AddC(1e-9))
	}, x, mean, varianceOf(n.Program, x, mean, axes)))
}
