package emu

import (
	"math"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

// dataType is a type suffix of an instruction.
type dataType struct {
	name   string
	bits   int // of the whole value
	signed bool
	format *format // of each element; nil unless it is a float
}

// Lists of type names, for decoder.dataType.
const (
	intTypes    = "u16 u32 u64 s16 s32 s64 "
	bitTypes    = "b16 b32 b64 "
	byteTypes   = "b8 u8 s8 "
	floatTypes  = "f32 f64 "
	halfTypes   = "f16 f16x2 bf16 bf16x2 "
	scalarTypes = intTypes + bitTypes + floatTypes
)

var types = func() map[string]dataType {
	byName := map[string]dataType{}
	for _, t := range []dataType{
		{"pred", 1, false, nil},
		{"b8", 8, false, nil}, {"u8", 8, false, nil}, {"s8", 8, true, nil},
		{"b16", 16, false, nil}, {"u16", 16, false, nil}, {"s16", 16, true, nil},
		{"b32", 32, false, nil}, {"u32", 32, false, nil}, {"s32", 32, true, nil},
		{"b64", 64, false, nil}, {"u64", 64, false, nil}, {"s64", 64, true, nil},
		{"f32", 32, false, f32}, {"f64", 64, false, f64}, {"tf32", 32, false, f32},
		{"f16", 16, false, f16}, {"f16x2", 32, false, f16},
		{"bf16", 16, false, bf16}, {"bf16x2", 32, false, bf16},
		{"e4m3", 8, false, e4m3}, {"e4m3x2", 16, false, e4m3},
		{"e5m2", 8, false, e5m2}, {"e5m2x2", 16, false, e5m2},
	} {
		byName[t.name] = t
	}
	return byName
}()

var b16, b32, b64 = types["b16"], types["b32"], types["b64"]

func (t dataType) size() int { return (t.bits + 7) / 8 }

// packed reports whether a value holds two floats.
func (t dataType) packed() bool { return t.format != nil && t.format.bits < t.bits }

// width is how to read an integer from the low bits of a lane.
type width struct {
	unused uint8 // the high bits to ignore
	signed bool
}

func (t dataType) width() width { return width{uint8(64 - t.bits), t.signed} }

// extend returns the integer in x, sign- or zero-extended.
func (w width) extend(x uint64) uint64 {
	n := w.unused & 63
	if w.signed {
		return uint64(int64(x<<n) >> n)
	}
	return x << n >> n
}

// key returns a number that orders, unsigned, as the integer in x does.
func (w width) key(x uint64) uint64 { return x<<(w.unused&63) ^ bit(w.signed)<<63 }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// literal returns the bits of a number as a value of the type.
func (t dataType) literal(o syntax.Operand) (bits uint64, ok bool) {
	switch {
	case o.Kind == syntax.Int:
		return o.Bits, t.format == nil || o.Bits == 0
	case o.Kind == syntax.Float32 && t.bits == 64:
		return math.Float64bits(f32.widen(o.Bits)), true
	case o.Kind == syntax.Float64 && t.bits == 32:
		return f32.nearest(math.Float64frombits(o.Bits)), true
	}
	return o.Bits, (o.Kind == syntax.Float32 || o.Kind == syntax.Float64) && t.bits >= 32
}
