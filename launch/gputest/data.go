package gputest

import (
	"math/rand/v2"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Random returns n values that depend only on the seed. Floats are uniform from
// -1 to 1, rounded to T. Integers are uniform over T's whole range.
func Random[T dtype.Number](seed uint64, n int) []T {
	source := rand.NewPCG(seed, 0)
	values := make([]T, n)
	if isFloat[T]() {
		for i := range values {
			values[i] = dtype.From[T](float64(int64(source.Uint64())>>11) * 0x1p-52)
		}
		return values
	}
	raw := bytesOf(values)
	for i := range raw {
		raw[i] = byte(source.Uint64())
	}
	return values
}

// Float64s converts values for a reference computation.
func Float64s[T dtype.Number](values []T) []float64 {
	wide := make([]float64, len(values))
	for i, x := range values {
		wide[i] = dtype.ToFloat64(x)
	}
	return wide
}

// Poison returns the value that [Output] fills a buffer with, and that guard
// zones hold. For a float it is a NaN that arithmetic does not produce; for an
// integer, a pattern that is unlikely as a result. Put it in the padding of an
// input, to catch a kernel that reads there.
func Poison[T dtype.Number]() T {
	fill := byte(0xA5)
	if isFloat[T]() {
		fill = 0xFF
	}
	var poison [1]T
	for i, raw := 0, bytesOf(poison[:]); i < len(raw); i++ {
		raw[i] = fill
	}
	return poison[0]
}

// IsPoison reports whether x has the very bits of [Poison].
func IsPoison[T dtype.Number](x T) bool { return sameBits(x, Poison[T]()) }

func sameBits[T any](a, b T) bool { return string(bytesOf([]T{a})) == string(bytesOf([]T{b})) }

func isFloat[T dtype.Number]() bool { return dtype.ToFloat64(dtype.From[T](0.5)) == 0.5 }

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
