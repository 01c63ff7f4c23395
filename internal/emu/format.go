package emu

import (
	"cmp"
	"math"
	"sync"

	"github.com/oxicuda-go/oxicuda/internal/minifloat"
)

// format is a floating-point format. Arithmetic is done in float64, and then rounded to it.
type format struct {
	bits      int
	minNormal float64
	small     minifloat.Format // if it has at most 16 bits
	values    func() []float32 // of each pattern of bits, likewise
}

var (
	f64  = &format{bits: 64, minNormal: 0x1p-1022}
	f32  = &format{bits: 32, minNormal: 0x1p-126}
	f16  = smallFormat(minifloat.F16, 16, 0x1p-14)
	bf16 = smallFormat(minifloat.BF16, 16, 0x1p-126)
	e4m3 = smallFormat(minifloat.E4M3, 8, 0x1p-6)
	e5m2 = smallFormat(minifloat.E5M2, 8, 0x1p-14)
)

func smallFormat(small minifloat.Format, bits int, minNormal float64) *format {
	return &format{bits, minNormal, small, sync.OnceValue(func() []float32 {
		values := make([]float32, 1<<bits)
		for i := range values {
			values[i] = small.Float32(uint16(i))
		}
		return values
	})}
}

func (f *format) signBit() uint64 { return 1 << (f.bits - 1) }

func (f *format) widen(x uint64) float64 {
	switch f.bits {
	case 64:
		return math.Float64frombits(x)
	case 32:
		return float64(asFloat32(x))
	}
	return f.small.Float64(uint16(x & (1<<f.bits - 1)))
}

func asFloat32(x uint64) float32 { return math.Float32frombits(uint32(x)) }

// float32Bits gives every NaN the bits that hardware does.
func float32Bits(x float32) uint64 {
	if x != x {
		return 0x7FFFFFFF
	}
	return uint64(math.Float32bits(x))
}

func (f *format) nearest(x float64) uint64 {
	switch f.bits {
	case 64:
		return math.Float64bits(x)
	case 32:
		return float32Bits(float32(x))
	}
	return uint64(f.small.FromFloat64(x))
}

// rounding is a direction to round in.
type rounding uint8

const (
	toNearest rounding = iota
	toZero
	down
	up
)

const roundingNames = "rn rz rm rp"

var roundings = map[string]rounding{"rz": toZero, "rm": down, "rp": up, "rzi": toZero, "rmi": down, "rpi": up}

// round rounds a number of which x is the nearest float64. Only the sign of
// excess, the number minus x, matters.
func (f *format) round(x, excess float64, dir rounding) uint64 {
	if f.bits < 64 {
		x = roundToOdd(x, excess)
	}
	r := f.nearest(x)
	if dir == toNearest || math.IsNaN(x) {
		return r
	}
	side := cmp.Compare(x, f.widen(r))
	if f.bits == 64 && !math.IsNaN(excess) {
		side = cmp.Compare(excess, 0)
	}
	negative := math.Signbit(x)
	beyond := (side < 0) == negative // the number is further from zero than r
	outwards := dir == up && !negative || dir == down && negative
	switch {
	case side != 0 && beyond && outwards:
		r++
	case side != 0 && !beyond && !outwards:
		r--
	}
	return r
}

// roundToOdd makes the last bit of x record that it is inexact, after which
// rounding to a narrower format is as good as rounding once.
func roundToOdd(x, excess float64) float64 {
	if math.Abs(excess) > 0 && math.Float64bits(x)&1 == 0 {
		return math.Nextafter(x, math.Copysign(math.Inf(1), excess))
	}
	return x
}

// twoSum returns the rounded sum, and what rounding left out.
func twoSum(a, b float64) (sum, excess float64) {
	sum = a + b
	b1 := sum - a
	return sum, (a - (sum - b1)) + (b - b1)
}

// floatMode is the suffixes that say how an instruction reads and writes floats.
type floatMode struct {
	*format
	dir                           rounding
	flush, saturate, relu, finite bool
}

func (m floatMode) read(x uint64) float64 {
	v := m.widen(x)
	if m.flush && math.Abs(v) < m.minNormal {
		return math.Copysign(0, v)
	}
	return v
}

func (m floatMode) write(x, excess float64) uint64 {
	switch {
	case m.saturate && !(x > 0), m.relu && x <= 0:
		return 0
	case m.saturate && x > 1:
		x, excess = 1, 0
	case m.finite && m.bits <= 16:
		if largest := m.small.Float64(m.small.Largest()); math.Abs(x) > largest {
			x, excess = math.Copysign(largest, x), 0
		}
	}
	r := m.round(x, excess, m.dir)
	switch {
	case m.flush && math.Abs(m.widen(r)) < m.minNormal:
		return r & m.signBit()
	case m.saturate && m.widen(r) > 1:
		return m.nearest(1)
	}
	return r
}
