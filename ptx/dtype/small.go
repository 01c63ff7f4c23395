package dtype

import (
	"strconv"

	"github.com/oxicuda-go/oxicuda/internal/minifloat"
)

// Float16 is an IEEE 754 half-precision number: 5 exponent bits and 10 fraction
// bits. Its largest finite value is 65504.
type Float16 struct{ bits uint16 }

// NewFloat16 rounds x to the nearest Float16, ties to even. What is too large
// becomes an infinity.
func NewFloat16(x float64) Float16 { return Float16{minifloat.F16.FromFloat64(x)} }

// Float16FromBits returns the Float16 with the given encoding.
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// Bits returns the encoding of x.
func (x Float16) Bits() uint16 { return x.bits }

// Float32 returns x exactly.
func (x Float16) Float32() float32 { return minifloat.F16.Float32(x.bits) }

// Float64 returns x exactly.
func (x Float16) Float64() float64 { return minifloat.F16.Float64(x.bits) }

// IsNaN reports whether x is not a number.
func (x Float16) IsNaN() bool { return minifloat.F16.IsNaN(x.bits) }

// String formats x as %v formats the float32 of the same value.
func (x Float16) String() string { return format(x.Float32()) }

// BFloat16 is the upper half of a float32: 8 exponent bits and 7 fraction bits.
type BFloat16 struct{ bits uint16 }

// NewBFloat16 rounds x to the nearest BFloat16, ties to even. What is too large
// becomes an infinity.
func NewBFloat16(x float64) BFloat16 { return BFloat16{minifloat.BF16.FromFloat64(x)} }

// BFloat16FromBits returns the BFloat16 with the given encoding.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Bits returns the encoding of x.
func (x BFloat16) Bits() uint16 { return x.bits }

// Float32 returns x exactly.
func (x BFloat16) Float32() float32 { return minifloat.BF16.Float32(x.bits) }

// Float64 returns x exactly.
func (x BFloat16) Float64() float64 { return minifloat.BF16.Float64(x.bits) }

// IsNaN reports whether x is not a number.
func (x BFloat16) IsNaN() bool { return minifloat.BF16.IsNaN(x.bits) }

// String formats x as %v formats the float32 of the same value.
func (x BFloat16) String() string { return format(x.Float32()) }

// E4M3 is an 8-bit number with 4 exponent bits and 3 fraction bits, elsewhere
// called float8_e4m3fn. It has no infinity, and its largest value is 448.
type E4M3 struct{ bits uint8 }

// NewE4M3 rounds x to the nearest E4M3, ties to even. What is too large,
// infinities included, becomes the largest finite value of its sign.
func NewE4M3(x float64) E4M3 { return E4M3{uint8(minifloat.E4M3.Saturate(x))} }

// E4M3FromBits returns the E4M3 with the given encoding.
func E4M3FromBits(bits uint8) E4M3 { return E4M3{bits} }

// Bits returns the encoding of x.
func (x E4M3) Bits() uint8 { return x.bits }

// Float32 returns x exactly.
func (x E4M3) Float32() float32 { return minifloat.E4M3.Float32(uint16(x.bits)) }

// Float64 returns x exactly.
func (x E4M3) Float64() float64 { return minifloat.E4M3.Float64(uint16(x.bits)) }

// IsNaN reports whether x is not a number.
func (x E4M3) IsNaN() bool { return minifloat.E4M3.IsNaN(uint16(x.bits)) }

// String formats x as %v formats the float32 of the same value.
func (x E4M3) String() string { return format(x.Float32()) }

// E5M2 is an 8-bit number with 5 exponent bits and 2 fraction bits. Its largest
// finite value is 57344.
type E5M2 struct{ bits uint8 }

// NewE5M2 rounds x to the nearest E5M2, ties to even. What is too large,
// infinities included, becomes the largest finite value of its sign.
func NewE5M2(x float64) E5M2 { return E5M2{uint8(minifloat.E5M2.Saturate(x))} }

// E5M2FromBits returns the E5M2 with the given encoding.
func E5M2FromBits(bits uint8) E5M2 { return E5M2{bits} }

// Bits returns the encoding of x.
func (x E5M2) Bits() uint8 { return x.bits }

// Float32 returns x exactly.
func (x E5M2) Float32() float32 { return minifloat.E5M2.Float32(uint16(x.bits)) }

// Float64 returns x exactly.
func (x E5M2) Float64() float64 { return minifloat.E5M2.Float64(uint16(x.bits)) }

// IsNaN reports whether x is not a number.
func (x E5M2) IsNaN() bool { return minifloat.E5M2.IsNaN(uint16(x.bits)) }

// String formats x as %v formats the float32 of the same value.
func (x E5M2) String() string { return format(x.Float32()) }

func format(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }
