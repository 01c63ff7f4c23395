package layer

import (
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type attentions interface {
	attention(y, q, k, v nd.Array, config AttentionConfig) error
	attentionBackward(dq, dk, dv, dy, y, q, k, v nd.Array, config AttentionConfig) error
	rotary(y, x nd.Array, config RotaryConfig) error
	rotaryBackward(dx, dy nd.Array, config RotaryConfig) error
	decode(y, q nd.Array, cache KVCache, config dnn.DecodeConfig) error
}

// AttentionConfig is [dnn.AttentionConfig].
type AttentionConfig struct {
	Scale                     float64
	Causal, TopLeft           bool
	WindowBefore, WindowAfter int
	Mask                      nd.Array
	QueryLengths, KeyLengths  nd.Array
	QueryOffsets, KeyOffsets  nd.Array
	LogSumExp                 nd.Array
}

func attentionConfig[T dnn.Float](st *stage, c AttentionConfig, r role) dnn.AttentionConfig[T] {
	return dnn.AttentionConfig[T]{
		Scale:  c.Scale,
		Causal: c.Causal, TopLeft: c.TopLeft,
		WindowBefore: c.WindowBefore, WindowAfter: c.WindowAfter,
		Mask:         in[T](st, c.Mask),
		QueryLengths: in[int32](st, c.QueryLengths), KeyLengths: in[int32](st, c.KeyLengths),
		QueryOffsets: in[int32](st, c.QueryOffsets), KeyOffsets: in[int32](st, c.KeyOffsets),
		LogSumExp: tensor[float32](st, c.LogSumExp, r),
	}
}

// RotaryConfig is [dnn.RotaryConfig].
type RotaryConfig struct {
	Width, Offset      int
	Interleaved        bool
	Base, Scale        float64
	Frequencies        nd.Array
	Positions, Lengths nd.Array
}

func rotaryConfig(st *stage, c RotaryConfig) dnn.RotaryConfig {
	return dnn.RotaryConfig{
		Width: c.Width, Offset: c.Offset,
		Interleaved: c.Interleaved,
		Base:        c.Base, Scale: c.Scale,
		Frequencies: in[float32](st, c.Frequencies),
		Positions:   in[int32](st, c.Positions), Lengths: in[int32](st, c.Lengths),
	}
}

// KVCache is [dnn.KVCache].
type KVCache struct {
	Keys, Values   nd.Array
	Table, Lengths nd.Array
}

// Attention is [dnn.Attention].
func Attention(s *driver.Stream, y, q, k, v nd.Array, config AttentionConfig) error {
	return begin(s, q).attention(y, q, k, v, config)
}

func (c typed[T, P]) attention(y, q, k, v nd.Array, config AttentionConfig) error {
	st := c.st
	return st.end(dnn.Attention(st.s, out[T](st, y), in[T](st, q), in[T](st, k), in[T](st, v), attentionConfig[T](st, config, written)))
}

// AttentionBackward is [dnn.AttentionBackward].
func AttentionBackward(s *driver.Stream, dq, dk, dv, dy, y, q, k, v nd.Array, config AttentionConfig) error {
	return begin(s, q).attentionBackward(dq, dk, dv, dy, y, q, k, v, config)
}

func (c typed[T, P]) attentionBackward(dq, dk, dv, dy, y, q, k, v nd.Array, config AttentionConfig) error {
	st := c.st
	return st.end(dnn.AttentionBackward(st.s, out[T](st, dq), out[T](st, dk), out[T](st, dv), in[T](st, dy), in[T](st, y), in[T](st, q), in[T](st, k), in[T](st, v), attentionConfig[T](st, config, read)))
}

// Rotary is [dnn.Rotary].
func Rotary(s *driver.Stream, y, x nd.Array, config RotaryConfig) error {
	return begin(s, x).rotary(y, x, config)
}

func (c typed[T, P]) rotary(y, x nd.Array, config RotaryConfig) error {
	st := c.st
	return st.end(dnn.Rotary(st.s, out[T](st, y), in[T](st, x), rotaryConfig(st, config)))
}

// RotaryBackward is [dnn.RotaryBackward].
func RotaryBackward(s *driver.Stream, dx, dy nd.Array, config RotaryConfig) error {
	return begin(s, dy).rotaryBackward(dx, dy, config)
}

func (c typed[T, P]) rotaryBackward(dx, dy nd.Array, config RotaryConfig) error {
	st := c.st
	return st.end(dnn.RotaryBackward(st.s, out[T](st, dx), in[T](st, dy), rotaryConfig(st, config)))
}

// Decode is [dnn.Decode]. It computes on the cache's type.
func Decode(s *driver.Stream, y, q nd.Array, cache KVCache, config dnn.DecodeConfig) error {
	return begin(s, cache.Keys).decode(y, q, cache, config)
}

func (c typed[T, P]) decode(y, q nd.Array, cache KVCache, config dnn.DecodeConfig) error {
	st := c.st
	return st.end(dnn.Decode(st.s, out[T](st, y), in[T](st, q), dnn.KVCache[T]{
		Keys: in[T](st, cache.Keys), Values: in[T](st, cache.Values),
		Table: in[int32](st, cache.Table), Lengths: in[int32](st, cache.Lengths),
	}, config))
}
