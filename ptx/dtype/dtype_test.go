package dtype_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func Example() {
	fmt.Println(dtype.NewBFloat16(math.Pi), dtype.NewFloat16(1e5), dtype.NewE4M3(1e5))
	fmt.Printf("%#x\n", dtype.NewFloat16(1).Bits())
	// Output:
	// 3.140625 +Inf 448
	// 0x3c00
}

func ExampleFrom() {
	fmt.Println(dtype.From[dtype.E5M2](5.5), dtype.From[uint8](300))
	// Output: 6 255
}

type small[B uint8 | uint16] interface {
	dtype.Float
	Bits() B
	Float32() float32
	Float64() float64
	IsNaN() bool
	String() string
}

// checkPatterns takes every encoding through every method and back.
func checkPatterns[B uint8 | uint16, T small[B]](t *testing.T, fromBits func(B) T, one B, nans int, overflow float64) {
	t.Helper()
	assert.Equal(t, unsafe.Sizeof(one), unsafe.Sizeof(fromBits(0)))
	assert.Equal(t, one, dtype.From[T](1).Bits())
	assert.Equal(t, fmt.Sprint(-overflow), fmt.Sprint(dtype.From[T](-1e300).Float64()))
	assert.True(t, dtype.From[T](math.NaN()).IsNaN())
	for i := range int(^B(0)) + 1 {
		x := fromBits(B(i))
		v := x.Float64()
		if x.Bits() != B(i) || x.IsNaN() != math.IsNaN(v) {
			t.Fatalf("%#x: bits %#x, value %v, IsNaN %v", i, x.Bits(), v, x.IsNaN())
		}
		if x.IsNaN() {
			nans--
			continue
		}
		parsed, err := strconv.ParseFloat(x.String(), 32)
		if err != nil || parsed != v || float64(x.Float32()) != v || dtype.ToFloat64(x) != v {
			t.Fatalf("%#x is %v, but reads as %q, %v and %v", i, v, x.String(), x.Float32(), dtype.ToFloat64(x))
		}
		if back := dtype.From[T](v); back != x && math.Abs(v) <= overflow {
			t.Fatalf("%#x came back as %#x", i, back.Bits())
		}
	}
	assert.Zero(t, nans, "NaN encodings unaccounted for")
}

func TestEveryPattern(t *testing.T) {
	checkPatterns(t, dtype.Float16FromBits, 0x3c00, 2*1023, math.Inf(1))
	checkPatterns(t, dtype.BFloat16FromBits, 0x3f80, 2*127, math.Inf(1))
	checkPatterns(t, dtype.E4M3FromBits, 0x38, 2, 448)
	checkPatterns(t, dtype.E5M2FromBits, 0x3c, 2*3, 57344)
}

func checkInteger[T dtype.Integer](t *testing.T, lowest, highest T) {
	t.Helper()
	for x, want := range map[float64]T{7.9: 7, -0.9: 0, math.NaN(): 0, -1e30: lowest, math.Inf(1): highest, float64(highest): highest} {
		assert.Equal(t, want, dtype.From[T](x), "from %v", x)
		assert.Zero(t, float64(want)-dtype.ToFloat64(want))
	}
}

func TestIntegersClamp(t *testing.T) {
	checkInteger[int](t, math.MinInt, math.MaxInt)
	checkInteger[int8](t, math.MinInt8, math.MaxInt8)
	checkInteger[int16](t, math.MinInt16, math.MaxInt16)
	checkInteger[int32](t, math.MinInt32, math.MaxInt32)
	checkInteger[int64](t, math.MinInt64, math.MaxInt64)
	checkInteger[uint8](t, 0, math.MaxUint8)
	checkInteger[uint16](t, 0, math.MaxUint16)
	checkInteger[uint32](t, 0, math.MaxUint32)
	checkInteger[uint64](t, 0, math.MaxUint64)
}

func TestConversionsAllocateNothing(t *testing.T) {
	x := 1000.25
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		x = dtype.ToFloat64(dtype.From[float64](x))
		x = dtype.ToFloat64(dtype.From[float32](x))
		x = dtype.ToFloat64(dtype.From[dtype.BFloat16](x))
		x = dtype.ToFloat64(dtype.From[int64](x))
	}))
	assert.Zero(t, x-1000)
}
