package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type convolutions interface {
	conv(y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error
	convTranspose(y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error
	convBackwardData(dx, dy, w nd.Array, config dnn.ConvConfig) error
	convBackwardWeights(dw, dbias, dy, x nd.Array, config dnn.ConvConfig) error
	maxPool(y, indices, x nd.Array, config dnn.PoolConfig) error
	maxPoolBackward(dx, dy, indices nd.Array, config dnn.PoolConfig) error
	avgPool(y, x nd.Array, config dnn.PoolConfig) error
	avgPoolBackward(dx, dy nd.Array, config dnn.PoolConfig) error
	resize(y, x nd.Array, config dnn.ResizeConfig) error
	resizeBackward(dx, dy nd.Array, config dnn.ResizeConfig) error
}

// Conv is [dnn.Conv].
func Conv(s *driver.Stream, y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error {
	return begin(s, x, bias).conv(y, x, w, bias, residual, config)
}

func (c typed[T, P]) conv(y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error {
	st := c.st
	return st.end(dnn.Conv(st.s, out[T](st, y), in[T](st, x), in[T](st, w), in[P](st, bias), in[T](st, residual), config))
}

// ConvTranspose is [dnn.ConvTranspose].
func ConvTranspose(s *driver.Stream, y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error {
	return begin(s, x, bias).convTranspose(y, x, w, bias, residual, config)
}

func (c typed[T, P]) convTranspose(y, x, w, bias, residual nd.Array, config dnn.ConvConfig) error {
	st := c.st
	return st.end(dnn.ConvTranspose(st.s, out[T](st, y), in[T](st, x), in[T](st, w), in[P](st, bias), in[T](st, residual), config))
}

// ConvBackwardData is [dnn.ConvBackwardData].
func ConvBackwardData(s *driver.Stream, dx, dy, w nd.Array, config dnn.ConvConfig) error {
	return begin(s, dy).convBackwardData(dx, dy, w, config)
}

func (c typed[T, P]) convBackwardData(dx, dy, w nd.Array, config dnn.ConvConfig) error {
	st := c.st
	return st.end(dnn.ConvBackwardData(st.s, out[T](st, dx), in[T](st, dy), in[T](st, w), config))
}

// ConvBackwardWeights is [dnn.ConvBackwardWeights].
func ConvBackwardWeights(s *driver.Stream, dw, dbias, dy, x nd.Array, config dnn.ConvConfig) error {
	return begin(s, dy, dw, dbias).convBackwardWeights(dw, dbias, dy, x, config)
}

func (c typed[T, P]) convBackwardWeights(dw, dbias, dy, x nd.Array, config dnn.ConvConfig) error {
	st := c.st
	return st.end(dnn.ConvBackwardWeights(st.s, out[P](st, dw), out[P](st, dbias), in[T](st, dy), in[T](st, x), config))
}

// MaxPool is [dnn.MaxPool].
func MaxPool(s *driver.Stream, y, indices, x nd.Array, config dnn.PoolConfig) error {
	return begin(s, x).maxPool(y, indices, x, config)
}

func (c typed[T, P]) maxPool(y, indices, x nd.Array, config dnn.PoolConfig) error {
	st := c.st
	if st.long(indices) {
		return st.end(dnn.MaxPool(st.s, out[T](st, y), out[int64](st, indices), in[T](st, x), config))
	}
	return st.end(dnn.MaxPool(st.s, out[T](st, y), out[int32](st, indices), in[T](st, x), config))
}

// MaxPoolBackward is [dnn.MaxPoolBackward].
func MaxPoolBackward(s *driver.Stream, dx, dy, indices nd.Array, config dnn.PoolConfig) error {
	return begin(s, dy).maxPoolBackward(dx, dy, indices, config)
}

func (c typed[T, P]) maxPoolBackward(dx, dy, indices nd.Array, config dnn.PoolConfig) error {
	st := c.st
	if st.long(indices) {
		return st.end(dnn.MaxPoolBackward(st.s, out[T](st, dx), in[T](st, dy), in[int64](st, indices), config))
	}
	return st.end(dnn.MaxPoolBackward(st.s, out[T](st, dx), in[T](st, dy), in[int32](st, indices), config))
}

// AvgPool is [dnn.AvgPool].
func AvgPool(s *driver.Stream, y, x nd.Array, config dnn.PoolConfig) error {
	return begin(s, x).avgPool(y, x, config)
}

func (c typed[T, P]) avgPool(y, x nd.Array, config dnn.PoolConfig) error {
	st := c.st
	return st.end(dnn.AvgPool(st.s, out[T](st, y), in[T](st, x), config))
}

// AvgPoolBackward is [dnn.AvgPoolBackward].
func AvgPoolBackward(s *driver.Stream, dx, dy nd.Array, config dnn.PoolConfig) error {
	return begin(s, dy).avgPoolBackward(dx, dy, config)
}

func (c typed[T, P]) avgPoolBackward(dx, dy nd.Array, config dnn.PoolConfig) error {
	st := c.st
	return st.end(dnn.AvgPoolBackward(st.s, out[T](st, dx), in[T](st, dy), config))
}

// Resize is [dnn.Resize].
func Resize(s *driver.Stream, y, x nd.Array, config dnn.ResizeConfig) error {
	return begin(s, x).resize(y, x, config)
}

func (c typed[T, P]) resize(y, x nd.Array, config dnn.ResizeConfig) error {
	st := c.st
	return st.end(dnn.Resize(st.s, out[T](st, y), in[T](st, x), config))
}

// ResizeBackward is [dnn.ResizeBackward].
func ResizeBackward(s *driver.Stream, dx, dy nd.Array, config dnn.ResizeConfig) error {
	return begin(s, dy).resizeBackward(dx, dy, config)
}

func (c typed[T, P]) resizeBackward(dx, dy nd.Array, config dnn.ResizeConfig) error {
	st := c.st
	return st.end(dnn.ResizeBackward(st.s, out[T](st, dx), in[T](st, dy), config))
}
