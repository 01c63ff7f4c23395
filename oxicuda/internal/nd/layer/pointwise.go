package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type pointwise interface {
	gate(y, a, b nd.Array, f dnn.Activation) error
	prelu(y, x, weight nd.Array) error
	preluBackward(dx, dweight, dy, x, weight nd.Array) error
	dropout(y, x nd.Array, config dnn.DropoutConfig) error
	dropoutBackward(dx, dy nd.Array, config dnn.DropoutConfig) error
	softmax(y, x nd.Array, dim int) error
	softmaxBackward(dx, dy, y nd.Array, dim int) error
	logSoftmax(y, x nd.Array, dim int) error
	logSoftmaxBackward(dx, dy, y nd.Array, dim int) error
}

// Gate is [dnn.Gate].
func Gate(s *driver.Stream, y, a, b nd.Array, f dnn.Activation) error {
	return begin(s, a).gate(y, a, b, f)
}

func (c typed[T, P]) gate(y, a, b nd.Array, f dnn.Activation) error {
	st := c.st
	return st.end(dnn.Gate(st.s, out[T](st, y), in[T](st, a), in[T](st, b), f))
}

// PReLU is [dnn.PReLU].
func PReLU(s *driver.Stream, y, x, weight nd.Array) error {
	return begin(s, x).prelu(y, x, weight)
}

func (c typed[T, P]) prelu(y, x, weight nd.Array) error {
	st := c.st
	return st.end(dnn.PReLU(st.s, out[T](st, y), in[T](st, x), in[T](st, weight)))
}

// PReLUBackward is [dnn.PReLUBackward].
func PReLUBackward(s *driver.Stream, dx, dweight, dy, x, weight nd.Array) error {
	return begin(s, x).preluBackward(dx, dweight, dy, x, weight)
}

func (c typed[T, P]) preluBackward(dx, dweight, dy, x, weight nd.Array) error {
	st := c.st
	return st.end(dnn.PReLUBackward(st.s, out[T](st, dx), out[T](st, dweight), in[T](st, dy), in[T](st, x), in[T](st, weight)))
}

// Dropout is [dnn.Dropout].
func Dropout(s *driver.Stream, y, x nd.Array, config dnn.DropoutConfig) error {
	return begin(s, x).dropout(y, x, config)
}

func (c typed[T, P]) dropout(y, x nd.Array, config dnn.DropoutConfig) error {
	st := c.st
	return st.end(dnn.Dropout(st.s, out[T](st, y), in[T](st, x), config))
}

// DropoutBackward is [dnn.DropoutBackward].
func DropoutBackward(s *driver.Stream, dx, dy nd.Array, config dnn.DropoutConfig) error {
	return begin(s, dy).dropoutBackward(dx, dy, config)
}

func (c typed[T, P]) dropoutBackward(dx, dy nd.Array, config dnn.DropoutConfig) error {
	st := c.st
	return st.end(dnn.DropoutBackward(st.s, out[T](st, dx), in[T](st, dy), config))
}

// Softmax is [dnn.Softmax].
func Softmax(s *driver.Stream, y, x nd.Array, dim int) error {
	return begin(s, x).softmax(y, x, dim)
}

func (c typed[T, P]) softmax(y, x nd.Array, dim int) error {
	st := c.st
	return st.end(dnn.Softmax(st.s, out[T](st, y), in[T](st, x), dim))
}

// SoftmaxBackward is [dnn.SoftmaxBackward].
func SoftmaxBackward(s *driver.Stream, dx, dy, y nd.Array, dim int) error {
	return begin(s, y).softmaxBackward(dx, dy, y, dim)
}

func (c typed[T, P]) softmaxBackward(dx, dy, y nd.Array, dim int) error {
	st := c.st
	return st.end(dnn.SoftmaxBackward(st.s, out[T](st, dx), in[T](st, dy), in[T](st, y), dim))
}

// LogSoftmax is [dnn.LogSoftmax].
func LogSoftmax(s *driver.Stream, y, x nd.Array, dim int) error {
	return begin(s, x).logSoftmax(y, x, dim)
}

func (c typed[T, P]) logSoftmax(y, x nd.Array, dim int) error {
	st := c.st
	return st.end(dnn.LogSoftmax(st.s, out[T](st, y), in[T](st, x), dim))
}

// LogSoftmaxBackward is [dnn.LogSoftmaxBackward].
func LogSoftmaxBackward(s *driver.Stream, dx, dy, y nd.Array, dim int) error {
	return begin(s, y).logSoftmaxBackward(dx, dy, y, dim)
}

func (c typed[T, P]) logSoftmaxBackward(dx, dy, y nd.Array, dim int) error {
	st := c.st
	return st.end(dnn.LogSoftmaxBackward(st.s, out[T](st, dx), in[T](st, dy), in[T](st, y), dim))
}
