// Package minifloat converts between Go's floats and the bits of the 16-bit and
// 8-bit formats that GPUs compute with. It uses no look-up tables and allocates nothing.
//
// Narrowing rounds to nearest, ties to even, in one step: going through float32
// would round twice. Every NaN narrows to the GPU's canonical one, with all bits
// but the sign set. Widening is exact.
package minifloat

import "math"

// Format is a small floating-point format. Its values travel as a uint16, of
// which the 8-bit formats use the low byte.
type Format uint8

// The formats.
const (
	F16  Format = iota // IEEE 754 binary16
	BF16               // the upper half of a float32
	E4M3               // the "fn" kind: no infinity, and one NaN of each sign
	E5M2               // the upper half of an F16
)

type layout struct {
	fraction  uint8   // bits after the point
	bias      uint16  // of the exponent
	sign      uint16  // the sign bit
	largest   uint16  // the largest finite magnitude
	lastValue uint16  // the largest magnitude that is not a NaN
	tiny      float64 // the smallest subnormal
}

var layouts = [4]layout{
	F16:  {fraction: 10, bias: 15, sign: 0x8000, largest: 0x7bff, lastValue: 0x7c00, tiny: 0x1p-24},
	BF16: {fraction: 7, bias: 127, sign: 0x8000, largest: 0x7f7f, lastValue: 0x7f80, tiny: 0x1p-133},
	E4M3: {fraction: 3, bias: 7, sign: 0x80, largest: 0x7e, lastValue: 0x7e, tiny: 0x1p-9},
	E5M2: {fraction: 2, bias: 15, sign: 0x80, largest: 0x7b, lastValue: 0x7c, tiny: 0x1p-16},
}

// The layout of a float64.
const (
	wideFraction = 52
	wideBias     = 1023
	wideSign     = 1 << 63
	wideInf      = 0x7ff << wideFraction
)

func (f Format) layout() *layout { return &layouts[f&3] }

// Largest returns the bits of the largest finite value.
func (f Format) Largest() uint16 { return f.layout().largest }

// NaN returns the bits of the canonical NaN.
func (f Format) NaN() uint16 { return f.layout().sign - 1 }

// IsNaN reports whether bits is a NaN.
func (f Format) IsNaN(bits uint16) bool {
	l := f.layout()
	return bits&(l.sign-1) > l.lastValue
}

// Float32 returns the value of bits.
func (f Format) Float32(bits uint16) float32 {
	if f == BF16 {
		return math.Float32frombits(uint32(bits) << 16)
	}
	return float32(f.Float64(bits))
}

// Float64 returns the value of bits.
func (f Format) Float64(bits uint16) float64 {
	l := f.layout()
	magnitude := bits & (l.sign - 1)
	var wide uint64
	switch {
	case magnitude>>(l.fraction&15) == 0:
		wide = math.Float64bits(float64(magnitude) * l.tiny)
	case magnitude <= l.largest:
		wide = uint64(magnitude)<<((wideFraction-l.fraction)&63) + uint64(wideBias-l.bias)<<wideFraction
	case magnitude == l.lastValue:
		wide = wideInf
	default:
		wide = wideInf | 1<<(wideFraction-1)
	}
	if bits&l.sign != 0 {
		wide |= wideSign
	}
	return math.Float64frombits(wide)
}

// FromFloat64 rounds x. What is too large becomes an infinity, or a NaN in
// E4M3, which has none.
func (f Format) FromFloat64(x float64) uint16 {
	l := f.layout()
	return l.round(x, l.largest+1)
}

// FromFloat32 is [Format.FromFloat64] for a float32.
func (f Format) FromFloat32(x float32) uint16 { return f.FromFloat64(float64(x)) }

// Saturate rounds x as PTX's cvt.satfinite does: what is too large, infinities
// included, becomes the largest finite value of its sign.
func (f Format) Saturate(x float64) uint16 {
	l := f.layout()
	return l.round(x, l.largest)
}

// round narrows x to a magnitude of at most limit.
func (l *layout) round(x float64, limit uint16) uint16 {
	wide := math.Float64bits(x)
	abs := wide &^ wideSign
	if abs > wideInf {
		return l.sign - 1
	}
	var magnitude uint64
	if rebias := uint64(wideBias-l.bias) << wideFraction; abs < rebias+1<<wideFraction {
		// A subnormal. Beside a float64 whose last place is worth tiny, the
		// hardware's addition does the rounding.
		anchor := l.tiny * (1 << wideFraction)
		magnitude = math.Float64bits(math.Abs(x)+anchor) - math.Float64bits(anchor)
	} else {
		// A carry out of the fraction lands in the exponent, where it belongs.
		drop := (wideFraction - l.fraction) & 63
		v := abs - rebias
		magnitude = (v + (1<<drop-1)>>1 + v>>drop&1) >> drop
	}
	return uint16(min(magnitude, uint64(limit))) | uint16(int64(wide)>>63)&l.sign
}
