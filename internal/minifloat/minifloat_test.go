package minifloat_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/minifloat"
)

// spec restates a format from its definition, sharing nothing with the package.
type spec struct {
	name               string
	format             minifloat.Format
	exponent, fraction int
	largest            float64
}

var specs = []spec{
	{"F16", minifloat.F16, 5, 10, 65504},
	{"BF16", minifloat.BF16, 8, 7, 0x1.fep127},
	{"E4M3", minifloat.E4M3, 4, 3, 448},
	{"E5M2", minifloat.E5M2, 5, 2, 57344},
}

func (s spec) sign() uint16 { return 1 << (s.exponent + s.fraction) }

// unbounded is the value of a magnitude if no pattern were special.
func (s spec) unbounded(bits uint16) float64 {
	e, m := int(bits>>s.fraction), float64(bits&(1<<s.fraction-1))
	if e > 0 {
		m += float64(int(1) << s.fraction)
	}
	return math.Ldexp(m, max(e, 1)-(1<<(s.exponent-1)-1)-s.fraction)
}

func (s spec) value(bits uint16) float64 {
	v := s.unbounded(bits &^ s.sign())
	switch {
	case v <= s.largest:
	case s.format != minifloat.E4M3 && bits&(1<<s.fraction-1) == 0:
		v = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits&s.sign() != 0 {
		return -v
	}
	return v
}

func eachSpec(t *testing.T, test func(*testing.T, spec)) {
	t.Helper()
	for _, s := range specs {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func TestEveryPatternWidensExactly(t *testing.T) {
	same := func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	}
	eachSpec(t, func(t *testing.T, s spec) {
		for i := range 2 * int(s.sign()) {
			bits := uint16(i)
			want, f := s.value(bits), s.format
			if !same(f.Float64(bits), want) || !same(float64(f.Float32(bits)), want) || f.IsNaN(bits) != math.IsNaN(want) {
				t.Fatalf("%#x is %v, %v, NaN %v; want %v", bits, f.Float64(bits), f.Float32(bits), f.IsNaN(bits), want)
			}
		}
	})
}

// Rounding is monotonic, so the values, the midpoints and their float64
// neighbours decide it everywhere. The neighbours also expose double rounding.
func TestEveryBoundaryRoundsToNearestEven(t *testing.T) {
	eachSpec(t, func(t *testing.T, s spec) {
		f := s.format
		check := func(x float64, want uint16) {
			for sign, x := range map[uint16]float64{0: x, s.sign(): -x} {
				if got := f.FromFloat64(x); got != want|sign {
					t.Fatalf("FromFloat64(%x) = %#x, want %#x", x, got, want|sign)
				}
				if got, want := f.Saturate(x), min(want, f.Largest())|sign; got != want {
					t.Fatalf("Saturate(%x) = %#x, want %#x", x, got, want)
				}
				if got := f.FromFloat32(float32(x)); float64(float32(x)) == x && got != want|sign {
					t.Fatalf("FromFloat32(%x) = %#x, want %#x", x, got, want|sign)
				}
			}
		}
		for low := range f.Largest() + 1 {
			mid := (s.unbounded(low) + s.unbounded(low+1)) / 2
			check(s.unbounded(low), low)
			check(math.Nextafter(mid, 0), low)
			check(mid, low+low&1)
			check(math.Nextafter(mid, math.Inf(1)), low+1)
		}
		check(math.SmallestNonzeroFloat64, 0)
		check(math.MaxFloat64, f.Largest()+1)
		check(math.Inf(1), f.Largest()+1)
	})
}

func TestLimitsAndNaN(t *testing.T) {
	eachSpec(t, func(t *testing.T, s spec) {
		f := s.format
		assert.Zero(t, s.largest-f.Float64(f.Largest()))
		assert.Equal(t, s.sign()-1, f.NaN())
		for _, nan := range []float64{math.NaN(), math.Float64frombits(0xfff0000000000001)} {
			assert.Equal(t, f.NaN(), f.FromFloat64(nan))
			assert.Equal(t, f.NaN(), f.Saturate(nan))
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, s := range specs {
		b.Run(s.name, func(b *testing.B) {
			var bits uint16
			for b.Loop() {
				bits = s.format.FromFloat32(s.format.Float32(bits)) + 1
			}
		})
	}
}
