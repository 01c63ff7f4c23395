package launch

import (
	"math"
	"math/bits"
	"reflect"
	"strconv"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/minifloat"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// number is a scalar argument, held exactly.
type number struct {
	bits  uint64 // of an int64, a uint64 or a float64, by class; 0 or 1 for a boolean
	class class
	small ir.Type // the type it came as, if that is of package dtype
}

type class uint8

const (
	notNumber class = iota
	boolean
	signed
	unsigned
	floating
)

func fromFloat(x float64, small ir.Type) number { return number{math.Float64bits(x), floating, small} }

func numberOf(arg any) number {
	switch x := arg.(type) {
	case int:
		return number{bits: uint64(x), class: signed}
	case float32:
		return fromFloat(float64(x), ir.Invalid)
	case float64:
		return fromFloat(x, ir.Invalid)
	case dtype.Float16:
		return fromFloat(x.Float64(), ir.F16)
	case dtype.BFloat16:
		return fromFloat(x.Float64(), ir.BF16)
	case dtype.E4M3:
		return fromFloat(x.Float64(), ir.E4M3)
	case dtype.E5M2:
		return fromFloat(x.Float64(), ir.E5M2)
	}
	// The other sizes, and named types. These calls only read the interface's words.
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return number{bits: uint64(v.Int()), class: signed}
	case v.CanUint():
		return number{bits: v.Uint(), class: unsigned}
	case v.CanFloat():
		return fromFloat(v.Float(), ir.Invalid)
	case v.Kind() != reflect.Bool:
		return number{}
	case v.Bool():
		return number{bits: 1, class: boolean}
	default:
		return number{class: boolean}
	}
}

// String prints the value.
func (n number) String() string {
	switch n.class {
	case floating:
		return strconv.FormatFloat(math.Float64frombits(n.bits), 'g', -1, 64)
	case signed:
		return strconv.FormatInt(int64(n.bits), 10)
	default:
		return strconv.FormatUint(n.bits, 10)
	}
}

// as returns the bits of n in type t, in the form that hal.Arg has.
func (n number) as(t ir.Type) (uint64, error) {
	if t.IsFloat() {
		if bits, ok := n.round(t); ok {
			return bits, nil
		}
		return 0, invalid("%v overflows %v; scale it, or give the parameter a wider type", n, t)
	}
	if bits, ok := n.exactly(t); ok {
		return bits, nil
	}
	return 0, invalid("%v does not fit %v exactly; pass a whole number in its range", n, t)
}

func (n number) exactly(t ir.Type) (uint64, bool) {
	value, negative := n.bits, n.class == signed && int64(n.bits) < 0
	if n.class == floating {
		x := math.Float64frombits(n.bits)
		if x != math.Trunc(x) || x < -0x1p63 || x >= 0x1p64 {
			return 0, false
		}
		if negative = x < 0; negative {
			value = uint64(int64(x))
		} else {
			value = uint64(x)
		}
	}
	return value, t.Wrap(value) == value && negative == (t.IsSigned() && int64(value) < 0)
}

var smallFormats = [...]minifloat.Format{
	ir.E4M3: minifloat.E4M3, ir.E5M2: minifloat.E5M2, ir.F16: minifloat.F16, ir.BF16: minifloat.BF16,
}

// round reports false if rounding made a number into an infinity or a NaN.
func (n number) round(t ir.Type) (uint64, bool) {
	x := n.float(t != ir.F64)
	var bits uint64
	var rounded float64
	switch t {
	case ir.F64:
		return math.Float64bits(x), true
	case ir.F32:
		bits, rounded = uint64(math.Float32bits(float32(x))), float64(float32(x))
	default:
		small := smallFormats[t].FromFloat64(x)
		bits, rounded = uint64(small), smallFormats[t].Float64(small)
	}
	return bits, math.Abs(rounded) <= math.MaxFloat64 || rounded == x || math.IsNaN(x)
}

// float returns n as a float64. If that will be rounded again, an integer that
// does not fit is rounded to odd, so that the two roundings act as one.
func (n number) float(roundAgain bool) float64 {
	if n.class == floating {
		return math.Float64frombits(n.bits)
	}
	size, sign := n.bits, 1.0
	if n.class == signed && int64(size) < 0 {
		size, sign = -size, -1
	}
	if extra := bits.Len64(size) - 53; roundAgain && extra > 0 {
		if low := uint64(1)<<extra - 1; size&low != 0 {
			size = size&^low | 1<<extra
		}
	}
	return sign * float64(size)
}
