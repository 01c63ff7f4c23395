package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type norms interface {
	layerNorm(y, x, weight, bias nd.Array, config NormConfig) error
	layerNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error
	rmsNorm(y, x, weight, bias nd.Array, config NormConfig) error
	rmsNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error
	groupNorm(y, x, weight, bias nd.Array, groups int, config NormConfig) error
	groupNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, groups int, config NormConfig) error
	instanceNorm(y, x, weight, bias nd.Array, config NormConfig) error
	instanceNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error
	batchNorm(y, x, weight, bias nd.Array, config BatchNormConfig) error
	batchNormBackward(dx, dresidual, dweight, dbias, dy, y, x, weight nd.Array, config BatchNormConfig) error
}

// NormConfig is [dnn.NormConfig].
type NormConfig struct {
	Epsilon               float64
	Dims                  int
	Residual, SumGradient nd.Array
	Sum                   nd.Array
	Mean, InvStd          nd.Array
}

func normConfig[T dnn.Float](st *stage, c NormConfig, r role) dnn.NormConfig[T] {
	return dnn.NormConfig[T]{
		Epsilon:  c.Epsilon,
		Dims:     c.Dims,
		Residual: in[T](st, c.Residual), SumGradient: in[T](st, c.SumGradient),
		Sum:  tensor[T](st, c.Sum, r),
		Mean: tensor[float32](st, c.Mean, r), InvStd: tensor[float32](st, c.InvStd, r),
	}
}

// BatchNormConfig is [dnn.BatchNormConfig].
type BatchNormConfig struct {
	Epsilon, Momentum            float64
	Training                     bool
	RunningMean, RunningVariance nd.Array
	Mean, InvStd                 nd.Array
	Residual                     nd.Array
	Activation                   dnn.Activation
}

func batchNormConfig[T dnn.Float](st *stage, c BatchNormConfig, r role) dnn.BatchNormConfig[T] {
	return dnn.BatchNormConfig[T]{
		Epsilon: c.Epsilon, Momentum: c.Momentum,
		Training:    c.Training,
		RunningMean: tensor[float32](st, c.RunningMean, r), RunningVariance: tensor[float32](st, c.RunningVariance, r),
		Mean: tensor[float32](st, c.Mean, r), InvStd: tensor[float32](st, c.InvStd, r),
		Residual:   in[T](st, c.Residual),
		Activation: c.Activation,
	}
}

// statistics returns what the forward pass does with them.
func (c BatchNormConfig) statistics() role {
	if c.Training {
		return read | written
	}
	return read
}

// LayerNorm is [dnn.LayerNorm].
func LayerNorm(s *driver.Stream, y, x, weight, bias nd.Array, config NormConfig) error {
	return begin(s, x, weight, bias).layerNorm(y, x, weight, bias, config)
}

func (c typed[T, P]) layerNorm(y, x, weight, bias nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.LayerNorm(st.s, out[T](st, y), in[T](st, x), in[P](st, weight), in[P](st, bias), normConfig[T](st, config, written)))
}

// LayerNormBackward is [dnn.LayerNormBackward].
func LayerNormBackward(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	return begin(s, x, weight, dweight, dbias).layerNormBackward(dx, dweight, dbias, dy, x, weight, config)
}

func (c typed[T, P]) layerNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.LayerNormBackward(st.s, out[T](st, dx), out[P](st, dweight), out[P](st, dbias), in[T](st, dy), in[T](st, x), in[P](st, weight), normConfig[T](st, config, read)))
}

// RMSNorm is [dnn.RMSNorm].
func RMSNorm(s *driver.Stream, y, x, weight, bias nd.Array, config NormConfig) error {
	return begin(s, x, weight, bias).rmsNorm(y, x, weight, bias, config)
}

func (c typed[T, P]) rmsNorm(y, x, weight, bias nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.RMSNorm(st.s, out[T](st, y), in[T](st, x), in[P](st, weight), in[P](st, bias), normConfig[T](st, config, written)))
}

// RMSNormBackward is [dnn.RMSNormBackward].
func RMSNormBackward(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	return begin(s, x, weight, dweight, dbias).rmsNormBackward(dx, dweight, dbias, dy, x, weight, config)
}

func (c typed[T, P]) rmsNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.RMSNormBackward(st.s, out[T](st, dx), out[P](st, dweight), out[P](st, dbias), in[T](st, dy), in[T](st, x), in[P](st, weight), normConfig[T](st, config, read)))
}

// GroupNorm is [dnn.GroupNorm].
func GroupNorm(s *driver.Stream, y, x, weight, bias nd.Array, groups int, config NormConfig) error {
	return begin(s, x, weight, bias).groupNorm(y, x, weight, bias, groups, config)
}

func (c typed[T, P]) groupNorm(y, x, weight, bias nd.Array, groups int, config NormConfig) error {
	st := c.st
	return st.end(dnn.GroupNorm(st.s, out[T](st, y), in[T](st, x), in[P](st, weight), in[P](st, bias), groups, normConfig[T](st, config, written)))
}

// GroupNormBackward is [dnn.GroupNormBackward].
func GroupNormBackward(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, groups int, config NormConfig) error {
	return begin(s, x, weight, dweight, dbias).groupNormBackward(dx, dweight, dbias, dy, x, weight, groups, config)
}

func (c typed[T, P]) groupNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, groups int, config NormConfig) error {
	st := c.st
	return st.end(dnn.GroupNormBackward(st.s, out[T](st, dx), out[P](st, dweight), out[P](st, dbias), in[T](st, dy), in[T](st, x), in[P](st, weight), groups, normConfig[T](st, config, read)))
}

// InstanceNorm is [dnn.InstanceNorm].
func InstanceNorm(s *driver.Stream, y, x, weight, bias nd.Array, config NormConfig) error {
	return begin(s, x, weight, bias).instanceNorm(y, x, weight, bias, config)
}

func (c typed[T, P]) instanceNorm(y, x, weight, bias nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.InstanceNorm(st.s, out[T](st, y), in[T](st, x), in[P](st, weight), in[P](st, bias), normConfig[T](st, config, written)))
}

// InstanceNormBackward is [dnn.InstanceNormBackward].
func InstanceNormBackward(s *driver.Stream, dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	return begin(s, x, weight, dweight, dbias).instanceNormBackward(dx, dweight, dbias, dy, x, weight, config)
}

func (c typed[T, P]) instanceNormBackward(dx, dweight, dbias, dy, x, weight nd.Array, config NormConfig) error {
	st := c.st
	return st.end(dnn.InstanceNormBackward(st.s, out[T](st, dx), out[P](st, dweight), out[P](st, dbias), in[T](st, dy), in[T](st, x), in[P](st, weight), normConfig[T](st, config, read)))
}

// BatchNorm is [dnn.BatchNorm].
func BatchNorm(s *driver.Stream, y, x, weight, bias nd.Array, config BatchNormConfig) error {
	return begin(s, x, weight, bias).batchNorm(y, x, weight, bias, config)
}

func (c typed[T, P]) batchNorm(y, x, weight, bias nd.Array, config BatchNormConfig) error {
	st := c.st
	return st.end(dnn.BatchNorm(st.s, out[T](st, y), in[T](st, x), in[P](st, weight), in[P](st, bias), batchNormConfig[T](st, config, config.statistics())))
}

// BatchNormBackward is [dnn.BatchNormBackward].
func BatchNormBackward(s *driver.Stream, dx, dresidual, dweight, dbias, dy, y, x, weight nd.Array, config BatchNormConfig) error {
	return begin(s, x, weight, dweight, dbias).batchNormBackward(dx, dresidual, dweight, dbias, dy, y, x, weight, config)
}

func (c typed[T, P]) batchNormBackward(dx, dresidual, dweight, dbias, dy, y, x, weight nd.Array, config BatchNormConfig) error {
	st := c.st
	return st.end(dnn.BatchNormBackward(st.s, out[T](st, dx), out[T](st, dresidual), out[P](st, dweight), out[P](st, dbias), in[T](st, dy), in[T](st, y), in[T](st, x), in[P](st, weight), batchNormConfig[T](st, config, read)))
}
