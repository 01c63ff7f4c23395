package nn

import "github.com/oxicuda-go/oxicuda/oxicuda/tensor"

// LayerNorm normalises the last dimensions, which its parameters have.
type LayerNorm struct {
	_            struct{}
	Weight, Bias *tensor.Tensor // either may be nil
	Epsilon      float64        // zero means 10⁻⁵
}

// NewLayerNorm returns a norm of one dimension. In every norm, the weight starts as ones and the bias as zeros.
func NewLayerNorm(e *tensor.Engine, width int, options ...Option) *LayerNorm {
	m := newMaker("NewLayerNorm", e, options)
	return &LayerNorm{Weight: m.parameter(ones, width), Bias: m.bias(zeros, width)}
}

// Forward applies the layer.
func (l *LayerNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	return x.LayerNorm(l.Weight, l.Bias, l.Epsilon)
}

// RMSNorm is [LayerNorm] with the mean taken as zero, and no bias.
type RMSNorm struct {
	_       struct{}
	Weight  *tensor.Tensor
	Epsilon float64 // zero means 10⁻⁵
}

// NewRMSNorm returns a norm of one dimension. Its Epsilon is 2⁻²³, as in PyTorch's float32 layer.
func NewRMSNorm(e *tensor.Engine, width int, options ...Option) *RMSNorm {
	return &RMSNorm{Weight: newMaker("NewRMSNorm", e, options).parameter(ones, width), Epsilon: 0x1p-23}
}

// Forward applies the layer.
func (l *RMSNorm) Forward(x *tensor.Tensor) *tensor.Tensor { return x.RMSNorm(l.Weight, l.Epsilon) }

// GroupNorm normalises groups of channels, in each item of [batch, channels, ...].
type GroupNorm struct {
	_            struct{}
	Weight, Bias *tensor.Tensor // [channels], or nil
	Groups       int
	Epsilon      float64 // zero means 10⁻⁵
}

// NewGroupNorm returns a layer. With a group for each channel it is an instance norm.
func NewGroupNorm(e *tensor.Engine, groups, channels int, options ...Option) *GroupNorm {
	m := newMaker("NewGroupNorm", e, options)
	m.require(groups > 0 && channels%groups == 0, "%d groups must divide the %d channels", groups, channels)
	return &GroupNorm{Weight: m.parameter(ones, channels), Bias: m.bias(zeros, channels), Groups: groups}
}

// Forward applies the layer.
func (l *GroupNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	return x.GroupNorm(l.Groups, l.Weight, l.Bias, l.Epsilon)
}

// BatchNorm normalises each channel of [batch, channels, ...]: in training by the batch's
// statistics, which it keeps running averages of, and otherwise by those averages.
type BatchNorm struct {
	_ struct{}
	Mode
	Weight, Bias    *tensor.Tensor // [channels], or nil
	RunningMean     *tensor.Tensor // [channels]
	RunningVariance *tensor.Tensor `nn:"running_var"` // [channels]
	Momentum        float64        // the newest batch's share of the averages; zero means 0.1
	Epsilon         float64        // zero means 10⁻⁵
}

// NewBatchNorm returns a layer for any number of spatial dimensions. Its averages are Float32.
func NewBatchNorm(e *tensor.Engine, channels int, options ...Option) *BatchNorm {
	m := newMaker("NewBatchNorm", e, options)
	return &BatchNorm{
		Weight: m.parameter(ones, channels), Bias: m.bias(zeros, channels),
		RunningMean: tensor.Zeros(e, tensor.Float32, channels), RunningVariance: tensor.Ones(e, tensor.Float32, channels),
	}
}

// Forward applies the layer.
func (l *BatchNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	return x.BatchNorm(l.Weight, l.Bias, tensor.BatchNormConfig{
		Training: l.Training(), RunningMean: l.RunningMean, RunningVariance: l.RunningVariance, Momentum: l.Momentum, Epsilon: l.Epsilon,
	})
}
