package ir

// Type is the type of a value or of an array's elements. Every type is a
// scalar: a vector is an instruction with several results.
type Type uint8

// The scalar types.
const (
	Invalid Type = iota
	Bool
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	// Index is Go's int: signed, and 32 or 64 bits wide as the launch needs.
	// A pass replaces it, so no printer sees it.
	Index
	E4M3
	E5M2
	F16
	BF16
	F32
	F64
)

var types = [...]struct {
	name string
	size int
}{
	Invalid: {"invalid", 0}, Bool: {"bool", 1}, Index: {"int", 8},
	I8: {"int8", 1}, I16: {"int16", 2}, I32: {"int32", 4}, I64: {"int64", 8},
	U8: {"uint8", 1}, U16: {"uint16", 2}, U32: {"uint32", 4}, U64: {"uint64", 8},
	E4M3: {"E4M3", 1}, E5M2: {"E5M2", 1}, F16: {"Float16", 2}, BF16: {"BFloat16", 2},
	F32: {"float32", 4}, F64: {"float64", 8},
}

// String returns the name of the matching Go type.
func (t Type) String() string { return types[t].name }

// Size returns the bytes that one element takes in memory.
func (t Type) Size() int { return types[t].size }

// Bits returns the type's width.
func (t Type) Bits() int { return 8 * t.Size() }

// IsInt reports whether t is an integer type.
func (t Type) IsInt() bool { return I8 <= t && t <= Index }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return I8 <= t && t <= I64 || t == Index }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= E4M3 }

// IsSmallFloat reports whether t is a floating-point type narrower than F32.
func (t Type) IsSmallFloat() bool { return E4M3 <= t && t <= BF16 }

// Unsigned returns the unsigned integer type as wide as t.
func (t Type) Unsigned() Type {
	return [...]Type{1: U8, 2: U16, 4: U32, 8: U64}[t.Size()]
}

// Wrap puts the low bits of an integer in the form that constants have:
// sign-extended for a signed type, and zero-extended for any other.
func (t Type) Wrap(bits uint64) uint64 {
	spare := 64 - t.Bits()
	if t.IsSigned() {
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}
