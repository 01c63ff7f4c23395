package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type recurrences interface {
	lstm(y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error
	lstmBackward(dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
		dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
	) error
	gru(y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error
	gruBackward(dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
		dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
	) error
}

// RecurrentState is [dnn.RecurrentState].
type RecurrentState struct {
	Hidden, Cell nd.Array
}

func recurrentState[T dnn.Float](st *stage, c RecurrentState, r role) dnn.RecurrentState[T] {
	return dnn.RecurrentState[T]{
		Hidden: tensor[T](st, c.Hidden, r), Cell: tensor[T](st, c.Cell, r),
	}
}

// RecurrentWeights is [dnn.RecurrentWeights].
type RecurrentWeights struct {
	Input, Hidden         nd.Array
	InputBias, HiddenBias nd.Array
}

func recurrentWeights[T dnn.Float](st *stage, c RecurrentWeights, r role) dnn.RecurrentWeights[T] {
	return dnn.RecurrentWeights[T]{
		Input: tensor[T](st, c.Input, r), Hidden: tensor[T](st, c.Hidden, r),
		InputBias: tensor[T](st, c.InputBias, r), HiddenBias: tensor[T](st, c.HiddenBias, r),
	}
}

// RecurrentConfig is [dnn.RecurrentConfig].
type RecurrentConfig struct {
	Reverse bool
	Lengths nd.Array
	Saved   nd.Array
}

func recurrentConfig(st *stage, c RecurrentConfig, r role) dnn.RecurrentConfig {
	return dnn.RecurrentConfig{
		Reverse: c.Reverse,
		Lengths: in[int32](st, c.Lengths),
		Saved:   tensor[float32](st, c.Saved, r),
	}
}

// LSTM is [dnn.LSTM].
func LSTM(s *driver.Stream, y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error {
	return begin(s, x).lstm(y, last, x, first, w, config)
}

func (c typed[T, P]) lstm(y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error {
	st := c.st
	return st.end(dnn.LSTM(st.s, out[T](st, y), recurrentState[T](st, last, written),
		in[T](st, x), recurrentState[T](st, first, read), recurrentWeights[T](st, w, read), recurrentConfig(st, config, written)))
}

// LSTMBackward is [dnn.LSTMBackward].
func LSTMBackward(s *driver.Stream, dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
	dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
) error {
	return begin(s, x).lstmBackward(dx, dfirst, dw, dy, dlast, x, w, config)
}

func (c typed[T, P]) lstmBackward(dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
	dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
) error {
	st := c.st
	return st.end(dnn.LSTMBackward(st.s, out[T](st, dx), recurrentState[T](st, dfirst, written), recurrentWeights[T](st, dw, written),
		in[T](st, dy), recurrentState[T](st, dlast, read), in[T](st, x), recurrentWeights[T](st, w, read), recurrentConfig(st, config, read)))
}

// GRU is [dnn.GRU].
func GRU(s *driver.Stream, y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error {
	return begin(s, x).gru(y, last, x, first, w, config)
}

func (c typed[T, P]) gru(y nd.Array, last RecurrentState, x nd.Array, first RecurrentState, w RecurrentWeights, config RecurrentConfig) error {
	st := c.st
	return st.end(dnn.GRU(st.s, out[T](st, y), recurrentState[T](st, last, written),
		in[T](st, x), recurrentState[T](st, first, read), recurrentWeights[T](st, w, read), recurrentConfig(st, config, written)))
}

// GRUBackward is [dnn.GRUBackward].
func GRUBackward(s *driver.Stream, dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
	dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
) error {
	return begin(s, x).gruBackward(dx, dfirst, dw, dy, dlast, x, w, config)
}

func (c typed[T, P]) gruBackward(dx nd.Array, dfirst RecurrentState, dw RecurrentWeights,
	dy nd.Array, dlast RecurrentState, x nd.Array, w RecurrentWeights, config RecurrentConfig,
) error {
	st := c.st
	return st.end(dnn.GRUBackward(st.s, out[T](st, dx), recurrentState[T](st, dfirst, written), recurrentWeights[T](st, dw, written),
		in[T](st, dy), recurrentState[T](st, dlast, read), in[T](st, x), recurrentWeights[T](st, w, read), recurrentConfig(st, config, read)))
}
