package ptx

import (
	"math"
	"reflect"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Scalar is every type that a [Val] can have.
type Scalar interface{ dtype.Number | bool }

func typeOf[T Scalar]() ir.Type {
	var zero T
	switch any(zero).(type) {
	case bool:
		return ir.Bool
	case int:
		return ir.Index
	case int8:
		return ir.I8
	case int16:
		return ir.I16
	case int32:
		return ir.I32
	case int64:
		return ir.I64
	case uint8:
		return ir.U8
	case uint16:
		return ir.U16
	case uint32:
		return ir.U32
	case uint64:
		return ir.U64
	case dtype.E4M3:
		return ir.E4M3
	case dtype.E5M2:
		return ir.E5M2
	case dtype.Float16:
		return ir.F16
	case dtype.BFloat16:
		return ir.BF16
	case float32:
		return ir.F32
	}
	return ir.F64
}

// bitsOf returns x in the form of [ir.Bits].
func bitsOf[T Scalar](x T) uint64 {
	switch x := any(x).(type) {
	case bool:
		if x {
			return 1
		}
		return 0
	case float32:
		return uint64(math.Float32bits(x))
	case float64:
		return math.Float64bits(x)
	case interface{ Bits() uint8 }:
		return uint64(x.Bits())
	case interface{ Bits() uint16 }:
		return uint64(x.Bits())
	}
	v := reflect.ValueOf(x)
	if v.CanInt() {
		return uint64(v.Int())
	}
	return v.Uint()
}
