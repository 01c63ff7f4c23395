package nd

import (
	"reflect"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Type is the type of an element. The zero Type is that of an absent operand.
type Type uint8

// The types. Package tensor exports their numbers, so new ones go last.
const (
	Bool Type = iota + 1 // a byte that is 0 or 1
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

var types = [...]struct {
	name string
	host reflect.Type
}{
	0:        {"none", reflect.TypeFor[byte]()},
	Bool:     {"bool", reflect.TypeFor[bool]()},
	Int8:     {"int8", reflect.TypeFor[int8]()},
	Int16:    {"int16", reflect.TypeFor[int16]()},
	Int32:    {"int32", reflect.TypeFor[int32]()},
	Int64:    {"int64", reflect.TypeFor[int64]()},
	Uint8:    {"uint8", reflect.TypeFor[uint8]()},
	Uint16:   {"uint16", reflect.TypeFor[uint16]()},
	Uint32:   {"uint32", reflect.TypeFor[uint32]()},
	Uint64:   {"uint64", reflect.TypeFor[uint64]()},
	Float16:  {"float16", reflect.TypeFor[dtype.Float16]()},
	BFloat16: {"bfloat16", reflect.TypeFor[dtype.BFloat16]()},
	Float32:  {"float32", reflect.TypeFor[float32]()},
	Float64:  {"float64", reflect.TypeFor[float64]()},
	E4M3:     {"e4m3", reflect.TypeFor[dtype.E4M3]()},
	E5M2:     {"e5m2", reflect.TypeFor[dtype.E5M2]()},
}

// TypeFor returns T's Type.
func TypeFor[T Element]() Type { return typeOf(reflect.TypeFor[T]()) }

func typeOf(host reflect.Type) Type {
	t := Bool
	for types[t].host != host {
		t++
	}
	return t
}

// Valid reports whether t is one of the constants.
func (t Type) Valid() bool { return t != 0 && int(t) < len(types) }

func (t Type) String() string {
	if int(t) >= len(types) {
		return "an unknown type"
	}
	return types[t].name
}

// Size returns the bytes in one element.
func (t Type) Size() int { return int(types[t].host.Size()) }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return Float16 <= t && t <= E5M2 }

// IsInteger reports whether t is an integer type, which Bool is not.
func (t Type) IsInteger() bool { return Int8 <= t && t <= Uint64 }

// IsUnsigned reports whether t is an integer type without negative numbers.
func (t Type) IsUnsigned() bool { return Uint8 <= t && t <= Uint64 }

// Needs returns what a device must have to compute in t.
func (t Type) Needs() ptx.Feature {
	switch t {
	case Int64, Uint64:
		return ptx.FeatureInt64
	case Float64:
		return ptx.FeatureFloat64
	}
	return 0
}
