package layer

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

type quantized interface{ coded(use coding) error }

// Quantized is [dnn.Quantized]. Its codes are int8, e4m3 or e5m2, or uint8 for [dnn.Int4x2].
type Quantized struct{ Codes, Scales, Zeros nd.Array }

// coding is either operation: it is a product if y is there.
type coding struct {
	q          Quantized
	y, x, bias nd.Array
	config     dnn.QuantizeConfig
}

// Quantize is [dnn.Quantize].
func Quantize(s *driver.Stream, q Quantized, x nd.Array, config dnn.QuantizeConfig) error {
	return begin(s, x, q.Scales).coded(coding{q: q, x: x, config: config})
}

// QuantizedLinear is [dnn.QuantizedLinear].
func QuantizedLinear(s *driver.Stream, y, x nd.Array, w Quantized, bias nd.Array) error {
	if y.Absent() {
		return nd.Invalid("a quantised product's output is absent")
	}
	return begin(s, x, w.Scales).coded(coding{q: w, y: y, x: x, bias: bias})
}

func (c typed[T, P]) coded(use coding) error {
	switch use.q.Codes.Type {
	case nd.Int8:
		return codedAs[int8, T, P](c.st, use)
	case nd.Uint8:
		return codedAs[dnn.Int4x2, T, P](c.st, use)
	case nd.E4M3:
		return codedAs[dtype.E4M3, T, P](c.st, use)
	case nd.E5M2:
		return codedAs[dtype.E5M2, T, P](c.st, use)
	}
	return cmp.Or(c.st.err, nd.Unsupported("codes are int8, e4m3, e5m2 or pairs in uint8, and not %v", use.q.Codes.Type))
}

func codedAs[Q dnn.Code, T, P dnn.Float](st *stage, use coding) error {
	r := read
	if use.y.Absent() && !use.config.GivenScales {
		r = written
	}
	codes, _ := memory.Reinterpret[Q](use.q.Codes.Data) // each is a byte
	q := dnn.Quantized[Q, P]{
		Codes:  dnn.NewStrided(codes, use.q.Codes.Shape, use.q.Codes.Strides),
		Scales: tensor[P](st, use.q.Scales, r), Zeros: tensor[P](st, use.q.Zeros, r),
	}
	if use.y.Absent() {
		return st.end(dnn.Quantize(st.s, q, in[T](st, use.x), use.config))
	}
	return st.end(dnn.QuantizedLinear(st.s, out[T](st, use.y), in[T](st, use.x), q, in[T](st, use.bias)))
}
