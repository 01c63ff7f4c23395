// Package npy reads and writes NumPy's .npy files.
//
// It reads versions 1 to 3, of booleans, integers, floats and complex numbers,
// in either byte order and either element order. An array has at most [MaxRank]
// dimensions and [MaxBytes] of data, and a header at most [MaxHeader] bytes.
package npy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// The limits.
const (
	MaxRank   = 64
	MaxHeader = 1 << 16
	MaxBytes  = min(1<<36, math.MaxInt)
)

// Type is an element type as NumPy abbreviates it: a kind and a size in bytes.
type Type string

// The types that are not integers. Those are "i1" to "i8", and "u1" to "u8".
const (
	Bool       Type = "b1"
	Float16    Type = "f2"
	Float32    Type = "f4"
	Float64    Type = "f8"
	Complex64  Type = "c8"
	Complex128 Type = "c16"
)

var sizes = map[Type]int{
	Bool: 1, Float16: 2, Float32: 4, Float64: 8, Complex64: 8, Complex128: 16,
	"i1": 1, "i2": 2, "i4": 4, "i8": 8, "u1": 1, "u2": 2, "u4": 4, "u8": 8,
}

// Size returns the bytes in one element, or zero if the type is unknown.
func (t Type) Size() int { return sizes[t] }

// IsFloat reports whether t is a real floating-point type.
func (t Type) IsFloat() bool { return strings.HasPrefix(string(t), "f") }

// IsComplex reports whether t is a complex type.
func (t Type) IsComplex() bool { return strings.HasPrefix(string(t), "c") }

// Shape is an array's dimensions, outermost first. A scalar has none.
type Shape []int

// String writes the shape as a Python tuple.
func (s Shape) String() string {
	dims := make([]string, len(s))
	for i, d := range s {
		dims[i] = strconv.Itoa(d)
	}
	if len(s) == 1 {
		return "(" + dims[0] + ",)"
	}
	return "(" + strings.Join(dims, ", ") + ")"
}

// Bytes returns the size of an array of this shape, or an error if it is beyond the limits.
func (s Shape) Bytes(t Type) (int, error) {
	switch {
	case len(s) > MaxRank:
		return 0, fmt.Errorf("the array has more than %d dimensions", MaxRank)
	case slices.Contains(s, 0):
		return 0, nil
	}
	size := t.Size()
	for _, d := range s {
		if size > MaxBytes/d {
			return 0, fmt.Errorf("%s of shape %v is over the limit of %d GiB", t, s, MaxBytes>>30)
		}
		size *= d
	}
	return size, nil
}

// Array is the content of a file.
type Array struct {
	Type    Type
	Shape   Shape
	Fortran bool   // the first index varies fastest, not the last
	Data    []byte // in this machine's byte order
}

// Float is the floating-point types that NumPy has.
type Float interface {
	dtype.Float16 | float32 | float64
}

// Of returns an array in C order that shares its data with values.
func Of[T Float](shape Shape, values []T) Array {
	size := unsafe.Sizeof(values[0])
	return Array{Type: Type(fmt.Sprint("f", size)), Shape: shape, Data: cast[byte](values)}
}

// Values returns a real array's elements, in their stored order, converted by
// [dtype.From]. It also counts those that were finite and no longer are. If no
// conversion is needed, the result shares the array's data.
func Values[T dtype.Float](a Array) (values []T, overflowed int, err error) {
	read := map[Type]func([]byte) ([]T, int){
		Bool: convertBools[T], Float16: convert[T, dtype.Float16], Float32: convert[T, float32], Float64: convert[T, float64],
		"i1": convert[T, int8], "i2": convert[T, int16], "i4": convert[T, int32], "i8": convert[T, int64],
		"u1": convert[T, uint8], "u2": convert[T, uint16], "u4": convert[T, uint32], "u8": convert[T, uint64],
	}[a.Type]
	if read == nil {
		return nil, 0, fmt.Errorf("its type is %s, which is not real", a.Type)
	}
	values, overflowed = read(a.Data)
	return values, overflowed, nil
}

func convert[To, From dtype.Number](data []byte) (to []To, overflowed int) {
	from := cast[From](data)
	if same, ok := any(from).([]To); ok {
		return same, 0
	}
	to = make([]To, len(from))
	for i, v := range from {
		x := dtype.ToFloat64(v)
		to[i] = dtype.From[To](x)
		// No type with an infinity overflows below 2¹⁵.
		if math.Abs(x) > 1<<15 && !math.IsInf(x, 0) && math.IsInf(dtype.ToFloat64(to[i]), 0) {
			overflowed++
		}
	}
	return to, overflowed
}

func convertBools[To dtype.Number](data []byte) ([]To, int) {
	to := make([]To, len(data))
	for i, b := range data {
		to[i] = dtype.From[To](float64(min(b, 1)))
	}
	return to, 0
}

// cast views the same memory as another type. Go aligns an allocation for any
// element size that divides it.
func cast[To, From any](from []From) []To {
	var to To
	n := uintptr(len(from)) * unsafe.Sizeof(from[0]) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&from[0])), n)
}
