package launch_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// conversions is what a parameter makes of arguments, and those that it refuses.
type conversions struct {
	bits    map[any]uint64
	refused []any
}

func (c conversions) check(t *testing.T, d *fake.Device, run func(arg any) error) {
	t.Helper()
	for arg, want := range c.bits {
		if assert.NoError(t, run(arg), "%T %[1]v", arg) {
			assert.Equal(t, want, d.LastLaunch().Args[0].Bits, "%T %[1]v", arg)
		}
	}
	for _, arg := range c.refused {
		assertRefused(t, run(arg), driver.ErrInvalid, "argument 1")
	}
}

func checkScalar[T ptx.Scalar](t *testing.T, bits map[any]uint64, refused ...any) {
	t.Helper()
	s, d := onFake(t)
	k := ptx.Define("scalar", func(*ptx.Builder, ptx.Val[T]) {})
	conversions{bits, refused}.check(t, d, func(arg any) error { return launch.Run(s, k, launch.For(1), arg) })
}

func negative(n uint64) uint64 { return -n }

var inf, nan = math.Inf(1), math.NaN()

func TestIntegersFitExactly(t *testing.T) {
	type flag bool
	checkScalar[bool](t, map[any]uint64{true: 1, false: 0, flag(true): 1}, 1, 0.0)
	checkScalar[int8](t,
		map[any]uint64{127: 127, -128: negative(128), uint64(5): 5, 5.0: 5, float32(-3): negative(3), dtype.NewFloat16(7): 7},
		128, -129, uint8(200), uint64(math.MaxUint64), 5.5, nan, inf, true, "5", nil, 1i, new(int))
	checkScalar[uint16](t, map[any]uint64{65535: 65535, math.Copysign(0, -1): 0, uintptr(9): 9}, 65536, -1, -1.0, 0.5)
	checkScalar[int32](t, map[any]uint64{math.MinInt32: negative(1 << 31), time.Second: 1e9}, 1<<31, uint32(1<<31), 0x1p31)
	checkScalar[int](t,
		map[any]uint64{math.MinInt: 1 << 63, -0x1p63: 1 << 63, uint(math.MaxInt): math.MaxInt},
		uint64(1<<63), 0x1p63, -0x1.1p63, -inf)
	checkScalar[uint64](t, map[any]uint64{uint64(math.MaxUint64): math.MaxUint64, 0x1p63: 1 << 63}, -1, int8(-1), 0x1p64)
}

func TestFloatsRoundAndOnlyOverflowFails(t *testing.T) {
	checkScalar[float32](t, map[any]uint64{
		5: 0x40a00000, 5.0: 0x40a00000, int8(-5): 0xc0a00000, 0.1: 0x3dcccccd, 1e-60: 0, -inf: 0xff800000,
		dtype.NewBFloat16(1.5): 0x3fc00000, dtype.NewE4M3(-2): 0xc0000000, dtype.NewE5M2(0.5): 0x3f000000,
		0x1.fffffefp127: 0x7f7fffff,
		// Just over a tie, which going through float64 would round down.
		1<<62 + 1<<38 + 1: 0x5e800001,
	}, 0x1.ffffffp127, -1e39, true, "5")
	checkScalar[float64](t, map[any]uint64{
		float32(0.5): 0x3fe << 52, 1<<53 + 1: 0x434 << 52, math.MinInt: 0xc3e << 52, uint64(math.MaxUint64): 0x43f << 52,
	})
	checkScalar[dtype.Float16](t, map[any]uint64{1: 0x3c00, 65519.0: 0x7bff, inf: 0x7c00, nan: 0x7fff, dtype.Float16FromBits(1): 1}, 65520, -1e5)
	checkScalar[dtype.BFloat16](t, map[any]uint64{-2: 0xc000, 257: 0x4380, 1<<62 + 1<<54 + 1: 0x5e81}, 1e39)
	checkScalar[dtype.E4M3](t, map[any]uint64{448: 0x7e, nan: 0x7f}, 465, inf)
	checkScalar[dtype.E5M2](t, map[any]uint64{57344: 0x7b, -inf: 0xfc}, 61440)
}

func TestForeignScalars(t *testing.T) {
	s, d := onFake(t)
	buffer := scratch[byte](s, 1)
	for param, c := range map[hal.ForeignParam]conversions{
		{Size: 4, Type: ir.U32}: {map[any]uint64{-1: negative(1), 1<<32 - 1: 1<<32 - 1, 2.0: 2}, []any{1 << 32, -1<<31 - 1, 2.5, buffer}},
		{Size: 1, Type: ir.U8}:  {map[any]uint64{true: 1}, []any{256}},
		{Size: 4, Type: ir.F32}: {map[any]uint64{5: 0x40a00000}, []any{1e39, true}},
		{Size: 8, Type: ir.F64}: {map[any]uint64{2: 0x400 << 52}, []any{buffer}},
		{Size: 2}:               {map[any]uint64{dtype.NewBFloat16(-2): 0xc000, 7: 7}, []any{1.0, dtype.NewE4M3(1)}},
		{Size: 4}:               {map[any]uint64{5: 5, 5.0: 0x40a00000}, nil},
		{Size: 8}:               {map[any]uint64{float32(2): 0x400 << 52}, []any{nil, &buffer, []byte{1}, struct{ x, y int }{}}},
	} {
		f := must(must(s.Context().Load(fake.Image(param))).Function("f"))
		c.check(t, d, func(arg any) error { return launch.Call(s, f, launch.For(1), arg) })
	}
}
