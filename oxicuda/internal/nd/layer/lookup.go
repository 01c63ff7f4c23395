package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type lookups interface {
	embedding(y, table, indices nd.Array) error
	embeddingBackward(dtable, dy, indices nd.Array, config dnn.EmbeddingConfig) error
	crossEntropy(loss, logits, targets nd.Array, config CrossEntropyConfig) error
	crossEntropyBackward(dlogits, dloss, logits, targets nd.Array, config CrossEntropyConfig) error
}

// CrossEntropyConfig is [dnn.CrossEntropyConfig].
type CrossEntropyConfig struct {
	Reduction   dnn.LossReduction
	Smoothing   float64
	Ignore      bool
	IgnoreIndex int
	Weight      nd.Array
	LogSumExp   nd.Array
}

func crossEntropyConfig(st *stage, c CrossEntropyConfig, r role) dnn.CrossEntropyConfig {
	return dnn.CrossEntropyConfig{
		Reduction:   c.Reduction,
		Smoothing:   c.Smoothing,
		Ignore:      c.Ignore,
		IgnoreIndex: c.IgnoreIndex,
		Weight:      in[float32](st, c.Weight),
		LogSumExp:   tensor[float32](st, c.LogSumExp, r),
	}
}

// Embedding is [dnn.Embedding]. It computes on y's type.
func Embedding(s *driver.Stream, y, table, indices nd.Array) error {
	return begin(s, y, table).embedding(y, table, indices)
}

func (c typed[T, P]) embedding(y, table, indices nd.Array) error {
	st := c.st
	if st.long(indices) {
		return st.end(dnn.Embedding(st.s, out[T](st, y), in[P](st, table), in[int64](st, indices)))
	}
	return st.end(dnn.Embedding(st.s, out[T](st, y), in[P](st, table), in[int32](st, indices)))
}

// EmbeddingBackward is [dnn.EmbeddingBackward].
func EmbeddingBackward(s *driver.Stream, dtable, dy, indices nd.Array, config dnn.EmbeddingConfig) error {
	return begin(s, dy, dtable).embeddingBackward(dtable, dy, indices, config)
}

func (c typed[T, P]) embeddingBackward(dtable, dy, indices nd.Array, config dnn.EmbeddingConfig) error {
	st := c.st
	if st.long(indices) {
		return st.end(dnn.EmbeddingBackward(st.s, out[P](st, dtable), in[T](st, dy), in[int64](st, indices), config))
	}
	return st.end(dnn.EmbeddingBackward(st.s, out[P](st, dtable), in[T](st, dy), in[int32](st, indices), config))
}

// CrossEntropy is [dnn.CrossEntropy].
func CrossEntropy(s *driver.Stream, loss, logits, targets nd.Array, config CrossEntropyConfig) error {
	return begin(s, logits).crossEntropy(loss, logits, targets, config)
}

func (c typed[T, P]) crossEntropy(loss, logits, targets nd.Array, config CrossEntropyConfig) error {
	st := c.st
	if st.long(targets) {
		return st.end(dnn.CrossEntropy(st.s, out[float32](st, loss), in[T](st, logits), in[int64](st, targets), crossEntropyConfig(st, config, written)))
	}
	return st.end(dnn.CrossEntropy(st.s, out[float32](st, loss), in[T](st, logits), in[int32](st, targets), crossEntropyConfig(st, config, written)))
}

// CrossEntropyBackward is [dnn.CrossEntropyBackward].
func CrossEntropyBackward(s *driver.Stream, dlogits, dloss, logits, targets nd.Array, config CrossEntropyConfig) error {
	return begin(s, logits).crossEntropyBackward(dlogits, dloss, logits, targets, config)
}

func (c typed[T, P]) crossEntropyBackward(dlogits, dloss, logits, targets nd.Array, config CrossEntropyConfig) error {
	st := c.st
	if st.long(targets) {
		return st.end(dnn.CrossEntropyBackward(st.s, out[T](st, dlogits), in[float32](st, dloss), in[T](st, logits), in[int64](st, targets), crossEntropyConfig(st, config, read)))
	}
	return st.end(dnn.CrossEntropyBackward(st.s, out[T](st, dlogits), in[float32](st, dloss), in[T](st, logits), in[int32](st, targets), crossEntropyConfig(st, config, read)))
}
