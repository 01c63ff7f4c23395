package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// inLayoutOf is new, with the channels last if any of the operands has them so.
func (c *call) inLayoutOf(t nd.Type, shape []int, operands ...value) value {
	for _, x := range operands {
		if order := nd.ChannelsLast(len(shape)); x.Rank() == len(shape) && !x.Packed() && x.PackedIn(order) {
			return c.adopt(nd.NewIn(c.s, t, shape, order))
		}
	}
	return c.new(t, shape...)
}

// detach gives lists that a rule will read later arrays of their own.
func detach(lists ...*[]int) {
	for _, list := range lists {
		*list = slices.Clone(*list)
	}
}

// Conv returns the convolution in one to three dimensions, as [dnn.Conv] describes it. T is
// [batch, channels, ...], the weight is [filters, channels/groups, ...], and the bias may be nil.
func (t *Tensor) Conv(weight, bias *Tensor, config dnn.ConvConfig) *Tensor {
	return run("Conv", func(c *call) value {
		shape := must(dnn.ConvShape(c.floats(0).Shape, c.arg(1).Shape, config))
		return c.convolve(layer.Conv, shape, config, func(b *step, dy, x, w value, config dnn.ConvConfig) {
			if b.wants(0) {
				check(layer.ConvBackwardData(b.s, b.out(0).Array, dy.Array, w.Array, config))
			}
			if b.wants(1) || b.wants(2) {
				check(layer.ConvBackwardWeights(b.s, b.out(1).Array, b.out(2).Array, dy.Array, x.Array, config))
			}
		})
	}, t, weight, bias)
}

// ConvTranspose returns the transposed convolution, as [dnn.ConvTranspose] describes it. The
// weight is [channels, filters/groups, ...]. Any output padding lengthens the result, and
// is one number for all the spatial dimensions, or one for each.
func (t *Tensor) ConvTranspose(weight, bias *Tensor, config dnn.ConvConfig, outputPadding ...int) *Tensor {
	return run("ConvTranspose", func(c *call) value {
		shape := must(dnn.ConvTransposeShape(c.floats(0).Shape, c.arg(1).Shape, config))
		if len(outputPadding) > 0 {
			for i, extra := range perDimension("output paddings", outputPadding, c.in[0]) {
				shape[2+i] += extra
			}
		}
		return c.convolve(layer.ConvTranspose, shape, config, func(b *step, dy, x, w value, config dnn.ConvConfig) {
			var none nd.Array
			if b.wants(0) {
				check(layer.Conv(b.s, b.out(0).Array, dy.Array, w.Array, none, none, config))
			}
			if b.wants(1) {
				check(layer.ConvBackwardWeights(b.s, b.out(1).Array, none, x.Array, dy.Array, config))
			}
			if b.wants(2) {
				check(layer.ConvBackwardWeights(b.s, none, b.out(2).Array, dy.Array, none, config))
			}
		})
	}, t, weight, bias)
}

type convolution func(s *driver.Stream, y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error

func (c *call) convolve(forward convolution, shape []int, config dnn.ConvConfig, backward func(b *step, dy, x, w value, config dnn.ConvConfig)) value {
	typ, f := c.factorType(c.in[0], c.in[1]), config.Activation
	x, w := c.factor(c.in[0], typ), c.factor(c.in[1], typ)
	y := c.inLayoutOf(typ, shape, x, w)
	y, before := c.activated(y, f, func(f dnn.Activation) {
		config.Activation = f
		check(forward(c.s, y.Array, x.Array, w.Array, c.in[2].Array, nd.Array{}, config))
	})
	config.Activation = dnn.None
	detach(&config.Stride, &config.Padding, &config.PaddingAfter, &config.Dilation)
	c.record(func(b *step) {
		backward(b, b.beforeActivation(f, b.saved[2]), b.saved[0], b.saved[1], config)
	}, only(c.wants(1), x), only(c.wants(0), w), before)
	return y
}

// perDimension returns a number for each of x's spatial dimensions, from one or from all.
func perDimension[T int | float64](what string, list []T, x value) []T {
	n := x.Rank() - 2
	if n < 1 || len(list) != 1 && len(list) != n {
		refuse("there are %d %s for %v; give one, or one for each dimension after the batch and the channels", len(list), what, x.Array)
	}
	return slices.Repeat(list, n/len(list))
}

// MaxPool returns the maximum of each window of t, which is [batch, channels, ...].
func (t *Tensor) MaxPool(config dnn.PoolConfig) *Tensor {
	return run("MaxPool", func(c *call) value { return c.maxPool(must(dnn.PoolShape(c.floats(0).Shape, config)), config) }, t)
}

// AvgPool returns the average of each window of t, which is [batch, channels, ...].
func (t *Tensor) AvgPool(config dnn.PoolConfig) *Tensor {
	return run("AvgPool", func(c *call) value { return c.avgPool(must(dnn.PoolShape(c.floats(0).Shape, config)), config) }, t)
}

// AdaptiveMaxPool is [Tensor.MaxPool] with windows that give those spatial sizes: one for all, or one for each.
func (t *Tensor) AdaptiveMaxPool(sizes ...int) *Tensor {
	return run("AdaptiveMaxPool", func(c *call) value { return c.maxPool(spatial(c.floats(0), sizes), dnn.PoolConfig{Adaptive: true}) }, t)
}

// AdaptiveAvgPool is [Tensor.AdaptiveMaxPool] for the average. A size of 1 pools globally.
func (t *Tensor) AdaptiveAvgPool(sizes ...int) *Tensor {
	return run("AdaptiveAvgPool", func(c *call) value { return c.avgPool(spatial(c.floats(0), sizes), dnn.PoolConfig{Adaptive: true}) }, t)
}

// spatial returns x's shape with new spatial sizes.
func spatial(x value, sizes []int) []int {
	sizes = perDimension("sizes", sizes, x)
	return slices.Concat(x.Shape[:2], sizes)
}

func (c *call) maxPool(shape []int, config dnn.PoolConfig) value {
	x := c.in[0]
	y := c.inLayoutOf(x.Type, shape, x)
	var indices value
	if c.tracks {
		indices = c.like(nd.Int32, y.Array)
	}
	check(layer.MaxPool(c.s, y.Array, indices.Array, x.Array, config))
	detach(&config.Window, &config.Stride, &config.Padding, &config.PaddingAfter, &config.Dilation)
	c.record(func(b *step) { check(layer.MaxPoolBackward(b.s, b.out(0).Array, b.dy.Array, b.saved[0].Array, config)) }, indices)
	return y
}

func (c *call) avgPool(shape []int, config dnn.PoolConfig) value {
	x := c.in[0]
	y := c.inLayoutOf(x.Type, shape, x)
	check(layer.AvgPool(c.s, y.Array, x.Array, config))
	detach(&config.Window, &config.Stride, &config.Padding, &config.PaddingAfter, &config.Dilation)
	c.record(func(b *step) { check(layer.AvgPoolBackward(b.s, b.out(0).Array, b.dy.Array, config)) })
	return y
}

// Resize returns t, which is [batch, channels, ...], interpolated to those spatial sizes:
// one for all, or one for each. With none, they come from the config's Scales.
func (t *Tensor) Resize(config dnn.ResizeConfig, sizes ...int) *Tensor {
	return run("Resize", func(c *call) value {
		x := c.floats(0)
		if config.Scales = slices.Clone(config.Scales); len(sizes) == 0 {
			for i, scale := range perDimension("Scales", config.Scales, x) {
				sizes = append(slices.Clip(sizes), int(min(float64(x.Shape[2+i])*scale, math.MaxInt32)))
			}
		}
		y := c.inLayoutOf(x.Type, spatial(x, sizes), x)
		check(layer.Resize(c.s, y.Array, x.Array, config))
		c.record(func(b *step) { check(layer.ResizeBackward(b.s, b.out(0).Array, b.dy.Array, config)) })
		return y
	}, t)
}
