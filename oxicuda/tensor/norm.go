package tensor

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// Softmax returns eᵗ/Σeᵗ along a dimension. A row that is all -Inf gives zeros.
func (t *Tensor) Softmax(dim int) *Tensor {
	return t.softmax("Softmax", dim, layer.Softmax, layer.SoftmaxBackward)
}

// LogSoftmax returns the logarithm of [Tensor.Softmax].
func (t *Tensor) LogSoftmax(dim int) *Tensor {
	return t.softmax("LogSoftmax", dim, layer.LogSoftmax, layer.LogSoftmaxBackward)
}

func (t *Tensor) softmax(name string, dim int, forward func(s *driver.Stream, y, x nd.Array, dim int) error, backward func(s *driver.Stream, dx, dy, y nd.Array, dim int) error) *Tensor {
	return run(name, func(c *call) value {
		x := c.floats(0)
		y := c.like(x.Type, x.Array)
		check(forward(c.s, y.Array, x.Array, axis(x, dim)))
		c.record(func(b *step) { check(backward(b.s, b.out(0).Array, b.dy.Array, b.saved[0].Array, dim)) }, y)
		return y
	}, t)
}

// norm is one of the normalisations that take a layer.NormConfig.
type norm struct {
	name     string
	centred  bool
	groups   func(channels int) int // in each item; nil for a norm of the last dimensions
	forward  func(s *driver.Stream, y, x, weight, bias nd.Array, config layer.NormConfig) error
	backward func(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, config layer.NormConfig) error
}

func (n norm) of(t, weight, bias *Tensor, epsilon float64) *Tensor {
	return run(n.name, func(c *call) value {
		x, weight, bias := c.floats(0), c.in[1], c.in[2]
		config := layer.NormConfig{Epsilon: epsilon}
		var sets int
		if n.groups == nil {
			config.Dims = max(weight.Rank(), bias.Rank(), 1)
			sets = nd.Count(x.Shape[:axis(x, -config.Dims)])
		} else {
			sets = n.groups(x.Shape[axis(x, 1)]) * x.Shape[0]
		}
		var mean, invStd value
		if c.tracks {
			if invStd = c.new(nd.Float32, sets); n.centred {
				mean = c.new(nd.Float32, sets)
			}
		}
		y, statistics := c.like(x.Type, x.Array), config
		statistics.Mean, statistics.InvStd = mean.Array, invStd.Array
		check(n.forward(c.s, y.Array, x.Array, weight.Array, bias.Array, statistics))
		c.record(func(b *step) {
			config := config
			dx, old := b.update(0)
			config.Mean, config.InvStd, config.SumGradient = b.saved[2].Array, b.saved[3].Array, old.Array
			check(n.backward(b.s, dx.Array, b.out(1).Array, b.out(2).Array, b.dy.Array, b.saved[0].Array, b.saved[1].Array, config))
		}, x, weight, mean, invStd)
		return y
	}, t, weight, bias)
}

// LayerNorm returns (t - mean)/√(variance + epsilon)·weight + bias, over the last dimensions,
// which the weight and bias have. Either may be nil; with neither, it covers one dimension.
//
// In every norm an epsilon of zero means 10⁻⁵, the statistics are float32, and the
// weight and bias may be float32 beside 16-bit data.
func (t *Tensor) LayerNorm(weight, bias *Tensor, epsilon float64) *Tensor {
	return norm{"LayerNorm", true, nil, layer.LayerNorm, layer.LayerNormBackward}.of(t, weight, bias, epsilon)
}

// RMSNorm is [Tensor.LayerNorm] with the mean taken as zero, and no bias.
func (t *Tensor) RMSNorm(weight *Tensor, epsilon float64) *Tensor {
	return norm{"RMSNorm", false, nil, layer.RMSNorm, layer.RMSNormBackward}.of(t, weight, nil, epsilon)
}

// InstanceNorm is [Tensor.GroupNorm] with a group for each channel.
func (t *Tensor) InstanceNorm(weight, bias *Tensor, epsilon float64) *Tensor {
	return norm{"InstanceNorm", true, func(channels int) int { return channels }, layer.InstanceNorm, layer.InstanceNormBackward}.of(t, weight, bias, epsilon)
}

// GroupNorm normalises each group of neighbouring channels in each item of t, which is
// [batch, channels, ...]. The weight and bias are [channels], or nil.
func (t *Tensor) GroupNorm(groups int, weight, bias *Tensor, epsilon float64) *Tensor {
	return norm{
		"GroupNorm", true,
		func(channels int) int { return min(max(groups, 0), max(channels, 1)) },
		func(s *driver.Stream, y, x, weight, bias nd.Array, config layer.NormConfig) error {
			return layer.GroupNorm(s, y, x, weight, bias, groups, config)
		},
		func(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, config layer.NormConfig) error {
			return layer.GroupNormBackward(s, dx, dweight, dbias, dy, x, weight, groups, config)
		},
	}.of(t, weight, bias, epsilon)
}

// BatchNormConfig is the settings of [Tensor.BatchNorm].
type BatchNormConfig struct {
	_ struct{}
	// Training normalises by the batch's own statistics, and not by the running ones.
	Training bool
	// RunningMean and RunningVariance are [channels]. Training needs neither. If both
	// are there, it moves them in place towards the batch's mean and unbiased variance.
	RunningMean, RunningVariance *Tensor
	// Momentum is the fraction of the way that they move. Zero means 0.1.
	Momentum float64
	// Epsilon is added to the variance. Zero means 10⁻⁵.
	Epsilon float64
}

// BatchNorm normalises each channel of t, which is [batch, channels, ...]. The weight and bias are [channels], or nil.
func (t *Tensor) BatchNorm(weight, bias *Tensor, config BatchNormConfig) *Tensor {
	settings := layer.BatchNormConfig{Training: config.Training, Momentum: config.Momentum, Epsilon: config.Epsilon}
	// Training does not read the running statistics for its result, so they are not operands.
	in := []*Tensor{t, weight, bias, config.RunningMean, config.RunningVariance}
	if config.Training {
		in = in[:3]
	}
	return run("BatchNorm", func(c *call) value {
		x, weight := c.floats(0), c.in[1]
		mean, spread := c.borrow(config.RunningMean), c.borrow(config.RunningVariance)
		if !config.Training {
			c.constant(3, "RunningMean")
			c.constant(4, "RunningVariance")
		}
		forward := settings
		moves := config.Training && !c.repeated && (!mean.Absent() || !spread.Absent())
		if moves {
			carry(c.e.Err())
		}
		if moves || !config.Training {
			forward.RunningMean, forward.RunningVariance = mean.Array, spread.Array
		}
		running := [...]value{mean, spread}
		if config.Training {
			channels := x.Shape[axis(x, 1)]
			mean, spread = c.new(nd.Float32, channels), c.new(nd.Float32, channels)
			forward.Mean, forward.InvStd = mean.Array, spread.Array
		}
		y := c.like(x.Type, x.Array)
		check(layer.BatchNorm(c.s, y.Array, x.Array, weight.Array, c.in[2].Array, forward))
		for _, v := range running {
			if moves && !v.Absent() {
				v.store.version.Add(1)
			}
		}
		c.record(func(b *step) {
			backward := settings
			if backward.Training {
				backward.Mean, backward.InvStd = b.saved[2].Array, b.saved[3].Array
			} else {
				backward.RunningMean, backward.RunningVariance = b.saved[2].Array, b.saved[3].Array
			}
			var none nd.Array
			check(layer.BatchNormBackward(b.s, b.out(0).Array, none, b.out(1).Array, b.out(2).Array, b.dy.Array, none, b.saved[0].Array, b.saved[1].Array, backward))
		}, x, weight, mean, spread)
		return y
	}, in...)
}
