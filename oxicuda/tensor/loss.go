package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// CrossEntropyConfig is the settings of [Tensor.CrossEntropyWith].
type CrossEntropyConfig struct {
	_         struct{}
	Reduction dnn.LossReduction
	// Smoothing is the share of each target's probability that is spread over all classes.
	Smoothing float64
	// Weight is [classes], and scales each class's part of a loss. It gets no gradient.
	Weight *Tensor
	// Ignore makes targets of IgnoreIndex count for nothing, as negative ones always do.
	Ignore      bool
	IgnoreIndex int
}

// CrossEntropy returns the mean loss, in float32, of the logits in t, which is [classes] or
// [batch, classes, ...]. The targets are the right classes' indices, in t's shape without
// the classes, or else floats in t's shape: each class's probability.
//
// A negative index, such as -100, counts for nothing. One past the last class makes the loss NaN.
func (t *Tensor) CrossEntropy(targets *Tensor) *Tensor {
	return t.CrossEntropyWith(targets, CrossEntropyConfig{})
}

// CrossEntropyWith is [Tensor.CrossEntropy] with settings.
func (t *Tensor) CrossEntropyWith(targets *Tensor, config CrossEntropyConfig) *Tensor {
	if targets.Type().IsFloat() {
		return compose("CrossEntropy", config.ofProbabilities, t, targets, config.Weight)
	}
	settings := layer.CrossEntropyConfig{Reduction: config.Reduction, Smoothing: config.Smoothing, Ignore: config.Ignore, IgnoreIndex: config.IgnoreIndex}
	with := func(weight, logSumExp value) layer.CrossEntropyConfig {
		settings := settings
		settings.Weight, settings.LogSumExp = weight.Array, logSumExp.Array
		return settings
	}
	return run("CrossEntropy", func(c *call) value {
		logits, targets, weight := c.floats(0), c.indices(1), c.in[2]
		c.constant(2, "Weight")
		var shape []int
		if config.Reduction == dnn.EachLoss {
			shape = targets.Shape
		}
		var logSumExp value
		if c.tracks {
			logSumExp = c.new(nd.Float32, targets.Shape...)
		}
		if weight.Absent() && config.Smoothing == 0 {
			logits, targets = c.wholeLines(logits, targets, config.IgnoreIndex)
		}
		loss := c.new(nd.Float32, shape...)
		check(layer.CrossEntropy(c.s, loss.Array, logits.Array, targets.Array, with(weight, logSumExp)))
		c.record(func(b *step) {
			logits, last := b.saved[0], b.saved[0].Rank()-1
			grad := logits // a language model's largest array, and now spent
			if !logits.exclusive() {
				grad = b.like(logits.Type, logits.Array)
			}
			check(layer.CrossEntropyBackward(b.s, grad.Array, b.dy.Array, logits.Array, b.saved[1].Array, with(b.saved[2], b.saved[3])))
			b.give(0, grad.with(grad.Slice(last, 0, b.operand(0).Shape[last], 1)))
		}, logits, targets, weight, logSumExp)
		return loss
	}, t, targets, config.Weight)
}

// pastClasses makes int32s of targets, such that one past the last class is past any padding too.
var pastClasses = each.Where(first.Ge(scalar), each.Const(math.MaxInt32), first.MaxC(-1))

// wholeLines makes impossible classes of the padding after each row of logits, if they have
// any. The loss and its gradient then move 16 bytes at a time, and the gradient is padded too.
func (c *call) wholeLines(logits, targets value, ignored int) (_, _ value) {
	wide, ok := withPadding(logits)
	needs := ptx.FeatureNonFinite | targets.Type.Needs()
	if !ok || ignored >= logits.Shape[1] || targets.Type != nd.Int32 && targets.Type != nd.Int64 || !c.s.Context().Device().Features.Has(needs) {
		return logits, targets
	}
	c.fill(wide.with(wide.Slice(1, logits.Shape[1], wide.Shape[1], 1)), math.Inf(-1))
	within := c.like(nd.Int32, targets.Array)
	c.set(within, pastClasses, []float64{float64(logits.Shape[1])}, targets)
	return wide, within
}

func (config CrossEntropyConfig) ofProbabilities(c *call, in []*Tensor) *Tensor {
	c.matched()
	logits, targets, weight := in[0], in[1], in[2]
	dim := min(logits.Rank()-1, 1)
	classes := c.in[0].Shape[axis(c.in[0], dim)]
	switch {
	case config.Ignore || !(config.Smoothing >= 0 && config.Smoothing <= 1):
		refuse("targets that are probabilities take no Ignore, and a Smoothing from 0 to 1")
	case weight != nil && !slices.Equal(weight.Shape(), []int{classes}):
		refuse("the Weight is %v, and there are %d classes", weight, classes)
	case config.Smoothing > 0:
		targets = targets.MulC(1 - config.Smoothing).AddC(config.Smoothing / float64(classes))
	}
	if weight != nil {
		targets = targets.Mul(weight.Reshape(resized(slices.Repeat([]int{1}, logits.Rank()), dim, classes)...))
	}
	return reduceLoss(logits.To(Float32).LogSoftmax(dim).Mul(targets).Sum(dim).Neg(), config.Reduction)
}

// matched refuses targets of another shape than the input, which are nearly always a mistake.
func (c *call) matched() {
	if x, targets := c.floats(0), c.arg(1); !slices.Equal(x.Shape, targets.Shape) {
		refuse("the targets are %v, and must have the shape of %v", targets.Array, x.Array)
	}
}

func reduceLoss(losses *Tensor, r dnn.LossReduction) *Tensor {
	switch r {
	case dnn.MeanLoss:
		return losses.Mean()
	case dnn.SumLoss:
		return losses.Sum()
	case dnn.EachLoss:
	default:
		refuse("there is no reduction %d; use one of package dnn's", int(r))
	}
	return losses
}

// loss is a formula of each element and its target, reduced.
func (f *formula) loss(t, targets *Tensor, r dnn.LossReduction, scalars ...float64) *Tensor {
	return compose(f.name, func(c *call, in []*Tensor) *Tensor {
		c.matched()
		if len(scalars) > 0 && !(scalars[0] > 0) {
			refuse("delta is %v, and must be positive", scalars[0])
		}
		return reduceLoss(f.with(scalars, in[0].To(Type(c.sumType(c.in[0].Type))), in[1]), r)
	}, t, targets)
}

// distance is a loss that depends only on the difference from the target.
func distance(name string, value, slope each.Expr) *formula {
	return elementwise(name, floated, value, upstream.Mul(slope), upstream.Mul(slope).Neg())
}

var (
	miss    = first.Sub(second)
	clipped = miss.Clamp(scalar.Neg(), scalar)

	mseLoss   = distance("MSELoss", miss.Square(), miss.MulC(2))
	l1Loss    = distance("L1Loss", miss.Abs(), miss.Sign())
	huberLoss = distance("HuberLoss", clipped.Mul(miss.Sub(clipped.MulC(0.5))), clipped)

	binaryLoss = elementwise("BinaryCrossEntropy", floated, first.MaxC(0).Sub(first.Mul(second)).Add(first.Abs().Neg().Exp().Log1p()),
		upstream.Mul(first.Sigmoid().Sub(second)), upstream.Mul(first).Neg())
)

// MSELoss returns the squares of t's differences from targets of the same shape, reduced.
func (t *Tensor) MSELoss(targets *Tensor, r dnn.LossReduction) *Tensor {
	return mseLoss.loss(t, targets, r)
}

// L1Loss is [Tensor.MSELoss] for absolute differences.
func (t *Tensor) L1Loss(targets *Tensor, r dnn.LossReduction) *Tensor {
	return l1Loss.loss(t, targets, r)
}

// HuberLoss is half of [Tensor.MSELoss] for differences of up to delta, and goes on from there in a straight line.
func (t *Tensor) HuberLoss(targets *Tensor, delta float64, r dnn.LossReduction) *Tensor {
	return huberLoss.loss(t, targets, r, delta)
}

// BinaryCrossEntropy returns the loss of the logits in t against probabilities of the same shape, reduced.
// It applies the sigmoid itself, as PyTorch's binary_cross_entropy_with_logits does.
func (t *Tensor) BinaryCrossEntropy(targets *Tensor, r dnn.LossReduction) *Tensor {
	return binaryLoss.loss(t, targets, r)
}
