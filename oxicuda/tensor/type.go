package tensor

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Type is the type of a tensor's elements.
type Type uint8

// The types. Arithmetic on floats of fewer than 32 bits is done in float32, and rounded once.
const (
	Bool Type = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	E4M3
	E5M2
)

// Element is the Go types that have a Type.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		dtype.Float16 | dtype.BFloat16 | float32 | float64 | dtype.E4M3 | dtype.E5M2
}

// String returns the type's name in lower case.
func (t Type) String() string { return nd.Type(t).String() }

// Size returns the bytes in one element, or zero if t is not one of the constants.
func (t Type) Size() int {
	if !nd.Type(t).Valid() {
		return 0
	}
	return nd.Type(t).Size()
}

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return nd.Type(t).IsFloat() }

// category ranks absent operands, bools, integers and floats.
func category(t nd.Type) int {
	switch {
	case t.IsFloat():
		return 3
	case t.IsInteger():
		return 2
	}
	return int(t)
}

// promote returns the least type that holds both.
func promote(a, b nd.Type) nd.Type {
	if category(a) < category(b) || category(a) == category(b) && a.Size() < b.Size() {
		a, b = b, a
	}
	switch {
	case a == b || category(a) > category(b):
		return a
	case a.IsFloat() && a.Size() == b.Size():
		return nd.Float32
	case a.IsFloat() || a.IsUnsigned() == b.IsUnsigned() || b.IsUnsigned() && b.Size() < a.Size():
		return a
	case a.Size() == 1:
		return nd.Int16
	case a.Size() == 2:
		return nd.Int32
	}
	return nd.Int64
}

// common returns the type that operands meet in. One with no dimensions counts only if
// it is of a higher category than the rest.
func common(operands ...value) nd.Type {
	var arrays, scalars nd.Type
	for _, x := range operands {
		if x.Rank() > 0 {
			arrays = promote(arrays, x.Type)
		} else {
			scalars = promote(scalars, x.Type)
		}
	}
	if category(scalars) > category(arrays) {
		return scalars
	}
	return arrays
}

// floating returns t if it is a float, and otherwise float32.
func floating(t nd.Type) nd.Type {
	if t.IsFloat() {
		return t
	}
	return nd.Float32
}
