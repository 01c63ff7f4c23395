package kerneltest_test

import (
	"math"
	"math/rand/v2"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// mathFormat describes a float type.
type mathFormat struct {
	bits           int // of precision
	minExp, maxExp int // of normal numbers, as math.Frexp counts
}

func mathFormatOf[T dtype.Number]() mathFormat {
	switch any(*new(T)).(type) {
	case float64:
		return mathFormat{53, -1021, 1024}
	case dtype.Float16:
		return mathFormat{11, -13, 16}
	case dtype.BFloat16:
		return mathFormat{8, -125, 128}
	}
	return mathFormat{24, -125, 128}
}

// ulp returns the size of the last place at x.
func (f mathFormat) ulp(x float64) float64 {
	_, e := math.Frexp(min(max(math.Abs(x), math.SmallestNonzeroFloat64), math.MaxFloat64))
	return math.Ldexp(1, min(max(e, f.minExp), f.maxExp)-f.bits)
}

// computedIn returns the format of T's arithmetic.
func computedIn[T dtype.Number]() mathFormat {
	return either(bytesIn[T]() == 8, mathFormatOf[float64](), mathFormatOf[float32]())
}

func (f mathFormat) leastNormal() float64 { return math.Ldexp(0.5, f.minExp) }

func (f mathFormat) subnormal(x float64) bool { return x != 0 && math.Abs(x) < f.leastNormal() }

func (f mathFormat) largest() float64 { return math.Ldexp(1-math.Ldexp(1, -f.bits), f.maxExp) }

// mathBothSigns returns each value and its negation.
func mathBothSigns(values ...float64) (out []float64) {
	for _, x := range values {
		out = append(out, x, -x)
	}
	return out
}

// specials returns the values that package math's special cases speak of.
func (f mathFormat) specials() []float64 {
	one := f.ulp(1)
	return append(mathBothSigns(0, f.ulp(0), f.leastNormal(), 0.5, 1-one/2, 1, 1+one, 2, 2.5, 3,
		2/one-1, 2/one, f.largest(), math.Inf(1)), math.NaN())
}

// edges returns the places where a method changes, or a result leaves the range, with their neighbours.
func (f mathFormat) edges() []float64 {
	top, bottom := float64(f.maxExp), float64(f.minExp-f.bits-1)
	out := f.specials()
	for _, x := range []float64{
		0x1p-60, 0.25, 0.41, 0.5, 0.625, 0.7, 0.75, 1.5, 2, 3, 4, 6, 20, 40, 0x1p17, 0x1p30, 0x1p40, math.Sqrt(1 - math.Exp(-5)),
		top, bottom, top * math.Ln2, (top + 1) * math.Ln2, bottom * math.Ln2, math.Pi / 4, math.Pi / 2, math.Pi,
		// The floats that lie closest to a multiple of π/2.
		16367173 * 0x1p72, 6381956970095103 * 0x1p797,
	} {
		out = append(out, mathBothSigns(x-f.ulp(x), x, x+f.ulp(x))...)
	}
	return out
}

// mathSampler draws seeded arguments.
type mathSampler struct {
	*rand.Rand
	mathFormat
}

func mathNewSampler[T dtype.Float]() mathSampler {
	return mathSampler{rand.New(rand.NewPCG(1, 2)), mathFormatOf[T]()}
}

// octaves returns a value of either sign, with an exponent from lo to hi.
func (s mathSampler) octaves(lo, hi int) float64 {
	return math.Copysign(math.Ldexp(1+s.Float64(), lo+s.IntN(hi-lo+1)-1), s.Float64()-0.5)
}

func (s mathSampler) anywhere() float64 { return s.octaves(s.minExp-s.bits, s.maxExp) }

func (s mathSampler) draw(spans []float64) float64 {
	switch s.IntN(10) {
	case 0, 1:
		return s.anywhere()
	case 2:
		return s.octaves(-s.bits, s.bits)
	case 3: // near the zeros and poles at small integers
		return float64(s.IntN(6)-3) + s.octaves(-s.bits, -1)
	case 4: // near a multiple of π/2
		return math.Round(s.octaves(1, s.bits)) * (math.Pi / 2)
	}
	return spans[s.IntN(len(spans))] * math.Ldexp(float64(s.Uint64()), -64) // every bit is random, even near 0
}

// mathSamples returns the edge cases of c, and n random arguments.
func mathSamples[T dtype.Float](c mathCase[T], n int) (xs, ys []T) {
	s := mathNewSampler[T]()
	add := func(x, y float64) { xs, ys = append(xs, dtype.From[T](x)), append(ys, dtype.From[T](y)) }
	if c.binary {
		for _, x := range s.specials() {
			for _, y := range s.specials() {
				add(x, y)
			}
		}
	} else {
		for _, x := range s.edges() {
			add(x, 1)
		}
	}
	for i := range n {
		x, y := s.draw(c.spans), 1.0
		switch {
		case c.name == "Pow" && i%4 == 0: // an integer power, which a negative x allows
			y = math.Round(s.draw(c.spans))
		case c.name == "Pow" && i%4 != 1: // results over the whole range, which magnify the logarithm's error most
			x = math.Abs(x)
			y = (2*s.Float64() - 1) * float64(s.maxExp+s.bits) / math.Log2(x)
		case c.binary && i%2 == 0:
			y = x * s.octaves(-3, 3)
		case c.binary:
			y = s.draw(c.spans)
		}
		add(x, y)
	}
	return xs, ys
}
