package nn

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Conv is a convolution in one to three dimensions, of [batch, channels, ...].
type Conv struct {
	_      struct{}
	Weight *tensor.Tensor // [filters, channels/groups, ...]
	Bias   *tensor.Tensor // [filters], or nil
	Config dnn.ConvConfig
}

// NewConv returns a layer whose window has a size for each spatial dimension. Its
// parameters are uniform within 1/√n of zero, where n is the weights in one filter.
func NewConv(e *tensor.Engine, channels, filters int, window []int, config dnn.ConvConfig, options ...Option) *Conv {
	weight, bias := newMaker("NewConv", e, options).filters(filters, channels, filters, window, config)
	return &Conv{Weight: weight, Bias: bias, Config: config}
}

// Forward applies the layer.
func (l *Conv) Forward(x *tensor.Tensor) *tensor.Tensor { return x.Conv(l.Weight, l.Bias, l.Config) }

// ConvTranspose is a transposed convolution, as [tensor.Tensor.ConvTranspose] describes it.
type ConvTranspose struct {
	_             struct{}
	Weight        *tensor.Tensor // [channels, filters/groups, ...]
	Bias          *tensor.Tensor // [filters], or nil
	Config        dnn.ConvConfig
	OutputPadding []int
}

// NewConvTranspose is [NewConv] for the transposed convolution.
func NewConvTranspose(e *tensor.Engine, channels, filters int, window []int, config dnn.ConvConfig, options ...Option) *ConvTranspose {
	weight, bias := newMaker("NewConvTranspose", e, options).filters(channels, filters, filters, window, config)
	return &ConvTranspose{Weight: weight, Bias: bias, Config: config}
}

// Forward applies the layer.
func (l *ConvTranspose) Forward(x *tensor.Tensor) *tensor.Tensor {
	return x.ConvTranspose(l.Weight, l.Bias, l.Config, l.OutputPadding...)
}

// filters makes a weight of [outer, inner/groups, window...], and its bias.
func (m *maker) filters(outer, inner, biases int, window []int, config dnn.ConvConfig) (weight, bias *tensor.Tensor) {
	groups := cmp.Or(config.Groups, 1)
	m.require(len(window) >= 1 && len(window) <= 3 && slices.Min(window) > 0, "the window is %v; give a positive size for each of one to three dimensions", window)
	m.require(groups > 0 && outer%groups == 0 && inner%groups == 0, "%d groups must divide both %d and %d channels", groups, outer, inner)
	shape := append([]int{outer, inner / groups}, window...)
	fill := uniform(float64(nd.Count(shape[1:])))
	return m.parameter(fill, shape...), m.bias(fill, biases)
}
