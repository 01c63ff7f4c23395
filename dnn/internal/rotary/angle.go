package rotary

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// fraction is a number from 0 to 1, in units of 2⁻⁶⁴.
//
// Frequencies are such fractions of a turn. A product with a position then drops its whole
// turns by wrapping round, and needs neither float64 nor IEEE rounding. In float32, an
// angle at position 2²⁰ would be off by up to a sixteenth of a radian.
type fraction struct{ kernel.Wide }

// radian returns 1/2π.
func radian(k *ptx.Builder) fraction {
	return fraction{kernel.Wide{Lo: ptx.Const[uint32](k, 0x9391054A), Hi: ptx.Const[uint32](k, 0x28BE60DB)}}
}

// mul returns f·g, less up to three units.
func (f fraction) mul(g fraction) fraction {
	zero := ptx.Const[uint32](f.Hi.Builder(), 0)
	product := kernel.Wide{Lo: f.Hi.Mul(g.Hi), Hi: ptx.MulHi(f.Hi, g.Hi)}
	return fraction{product.Add(kernel.Wide{Lo: ptx.MulHi(f.Hi, g.Lo), Hi: zero}).Add(kernel.Wide{Lo: ptx.MulHi(f.Lo, g.Hi), Hi: zero})}
}

// times returns the fractional part of n·f.
func (f fraction) times(n kernel.Word) fraction {
	return fraction{kernel.Wide{Lo: f.Lo.Mul(n), Hi: f.Hi.Mul(n).Add(ptx.MulHi(f.Lo, n))}}
}

// timesPower returns f·gⁿ.
func (f fraction) timesPower(g fraction, n ptx.Int) fraction {
	k, left := n.Builder(), ptx.NewVar(n)
	lo, hi, squareLo, squareHi := ptx.NewVar(f.Lo), ptx.NewVar(f.Hi), ptx.NewVar(g.Lo), ptx.NewVar(g.Hi)
	for range k.While(func() ptx.Bool { return left.Get().GtC(0) }) {
		old, square := fraction{kernel.Wide{Lo: lo.Get(), Hi: hi.Get()}}, fraction{kernel.Wide{Lo: squareLo.Get(), Hi: squareHi.Get()}}
		product, next, odd := old.mul(square), square.mul(square), left.Get().AndC(1).EqC(1)
		lo.Set(ptx.Select(odd, product.Lo, old.Lo))
		hi.Set(ptx.Select(odd, product.Hi, old.Hi))
		squareLo.Set(next.Lo)
		squareHi.Set(next.Hi)
		left.Set(left.Get().ShrC(1))
	}
	return fraction{kernel.Wide{Lo: lo.Get(), Hi: hi.Get()}}
}

// sincos returns the sine and the cosine of n·f turns.
func (f fraction) sincos(n ptx.Val[int32]) (sin, cos kernel.Float) {
	// As a word, a negative n is 2³² too great.
	phase := f.times(ptx.Bitcast[uint32](n)).Hi.Sub(f.Lo.And(ptx.Bitcast[uint32](n.ShrC(31))))
	return ptx.SincosPi(ptx.Convert[float32](ptx.Bitcast[int32](phase)).MulC(0x1p-31))
}

// turns converts an angle of fewer than 2³² radians. Each operation on floats is exact.
func turns(radians kernel.Float) fraction {
	var digits [3]kernel.Word // in base 2³²: the whole part, and two places
	rest := radians.Abs()
	for i := range digits {
		whole := ptx.Trunc(rest)
		digits[i], rest = ptx.Convert[uint32](whole), rest.Sub(whole).MulC(0x1p32)
	}
	one, negative := radian(radians.Builder()), ptx.Bitcast[uint32](ptx.Bitcast[int32](radians).ShrC(31))
	sum := one.times(digits[0]).Add(one.mul(fraction{kernel.Wide{Lo: digits[2], Hi: digits[1]}}).Wide)
	return fraction{kernel.Wide{Lo: sum.Lo.Xor(negative), Hi: sum.Hi.Xor(negative)}}
}

// passFrequencies adds the arguments of declareFrequencies.
func (p *problem) passFrequencies(call kernel.Call) {
	if !p.Frequencies.Absent() {
		call.AddStrided(p.Frequencies)
		return
	}
	// The ratio of neighbours is near 1, so a float64 has more digits of what it lacks.
	lack := -math.Expm1(-2 * math.Log(cmp.Or(p.Base, usualBase)) / float64(p.Width))
	call.AddWides(^uint64(min(lack, 1-0x1p-53) * 0x1p64))
}

// declareFrequencies returns what gives those of n pairs, from the first on.
func declareFrequencies(k *ptx.Builder, listed bool) func(first ptx.Int, n int) []fraction {
	if listed {
		list := kernel.Slot{Type: view.Float32, Rank: 1}.In(k)
		return func(first ptx.Int, n int) (all []fraction) {
			for i := range n {
				all = append(all, turns(list.At(first.AddC(i))))
			}
			return all
		}
	}
	ratio := fraction{kernel.NewWide(k)}
	return func(first ptx.Int, n int) []fraction {
		all := []fraction{radian(k).timesPower(ratio, first)}
		for i := range n - 1 {
			all = append(all, all[i].mul(ratio))
		}
		return all
	}
}
