package kerneltest_test

import (
	"math"
	"math/big"
	"sync"
)

// mathBig is an immutable number with far more bits than float64. The functions
// on it are the references for float64, where package math is not accurate enough.
// They take finite arguments within their domains.
type mathBig struct{ *big.Float }

const mathBits = 192

func mathOf(x float64) mathBig { return mathBig{big.NewFloat(x).SetPrec(mathBits)} }

func (x mathBig) add(y mathBig) mathBig  { return mathBig{new(big.Float).Add(x.Float, y.Float)} }
func (x mathBig) sub(y mathBig) mathBig  { return mathBig{new(big.Float).Sub(x.Float, y.Float)} }
func (x mathBig) mul(y mathBig) mathBig  { return mathBig{new(big.Float).Mul(x.Float, y.Float)} }
func (x mathBig) div(y mathBig) mathBig  { return mathBig{new(big.Float).Quo(x.Float, y.Float)} }
func (x mathBig) plus(c float64) mathBig { return x.add(mathOf(c)) }
func (x mathBig) over(n int) mathBig     { return x.div(mathBig{big.NewFloat(float64(n))}) }
func (x mathBig) scale(n int) mathBig    { return mathBig{new(big.Float).SetMantExp(x.Float, n)} }
func (x mathBig) neg() mathBig           { return mathBig{new(big.Float).Neg(x.Float)} }
func (x mathBig) abs() mathBig           { return mathBig{new(big.Float).Abs(x.Float)} }
func (x mathBig) sqrt() mathBig          { return mathBig{new(big.Float).Sqrt(x.Float)} }
func (x mathBig) inverse() mathBig       { return mathOf(1).div(x) }
func (x mathBig) bits(n uint) mathBig    { return mathBig{new(big.Float).SetPrec(n).Set(x.Float)} }

func (x mathBig) float() float64 {
	f, _ := x.Float64()
	return f
}

func (x mathBig) signed(like mathBig) mathBig {
	if like.Signbit() {
		return x.neg()
	}
	return x
}

// nearest returns the integer nearest x, and that modulo 4.
func (x mathBig) nearest() (mathBig, int) {
	n, _ := x.add(mathOf(0.5).signed(x)).Int(nil)
	return mathBig{new(big.Float).SetInt(n)}, int(n.Bit(0) + 2*n.Bit(1))
}

// mathSeries sums first and the terms that next makes, each from the one before.
func mathSeries(first mathBig, next func(term mathBig, i int) mathBig) mathBig {
	sum, term := first, first
	for i := 1; term.Sign() != 0 && sum.MantExp(nil)-term.MantExp(nil) < int(first.Prec())-48; i++ {
		term = next(term, i)
		sum = sum.add(term)
	}
	return sum
}

// mathArcSeries sums x + x·z/3 + x·z²/5 + ..., which is atan for z = -x² and atanh for z = x².
func mathArcSeries(x, z mathBig) mathBig {
	power := x
	return mathSeries(x, func(_ mathBig, i int) mathBig {
		power = power.mul(z)
		return power.over(2*i + 1)
	})
}

var (
	// mathLongPi, from Machin's formula, has the bits to reduce any float64.
	mathLongPi = func() mathBig {
		acot := func(n int) mathBig {
			x := mathOf(1).bits(1400).over(n)
			return mathArcSeries(x, x.mul(x).neg())
		}
		return acot(5).scale(4).sub(acot(239).scale(2))
	}()
	mathPi   = mathLongPi.bits(mathBits)
	mathLn2  = mathArcSeries(mathOf(1).over(3), mathOf(1).over(9)).scale(1)
	mathLn10 = mathOf(10).log()
)

func (x mathBig) expm1() mathBig {
	if math.Abs(x.float()) > 0.5 {
		return x.exp().plus(-1)
	}
	return mathSeries(x, func(t mathBig, i int) mathBig { return t.mul(x).over(i + 1) })
}

func (x mathBig) exp() mathBig {
	if math.Abs(x.float()) > 2000 { // far beyond float64's range either way
		x = mathOf(2000).signed(x)
	}
	n, _ := x.div(mathLn2).nearest()
	return x.sub(n.mul(mathLn2)).expm1().plus(1).scale(int(n.float()))
}

func (x mathBig) log1p() mathBig {
	if math.Abs(x.float()) > 0.45 {
		return x.plus(1).log()
	}
	s := x.div(x.plus(2))
	return mathArcSeries(s, s.mul(s)).scale(1)
}

func (x mathBig) log() mathBig {
	if x.Sign() == 0 {
		return mathOf(math.Inf(-1))
	}
	e := x.mul(mathOf(0.7)).MantExp(nil)
	return x.scale(-e).plus(-1).log1p().add(mathLn2.mul(mathOf(float64(e))))
}

func (x mathBig) sinh() mathBig { return x.expm1().sub(x.neg().expm1()).scale(-1) }
func (x mathBig) cosh() mathBig { return x.exp().add(x.neg().exp()).scale(-1) }

func (x mathBig) asinh() mathBig {
	z := x.mul(x)
	return x.abs().add(z.div(z.plus(1).sqrt().plus(1))).log1p().signed(x)
}

func (x mathBig) pow(y mathBig) mathBig {
	out := x.abs().log().mul(y).exp()
	if _, n := y.nearest(); n%2 == 1 {
		return out.signed(x)
	}
	return out
}

// sinQuarters returns the sine of x + shift quarter turns.
func (x mathBig) sinQuarters(shift int) mathBig {
	whole, n := x.nearest()
	r := x.sub(whole).bits(mathBits).mul(mathPi).scale(-1)
	n += shift
	first, odd, z := r, n%2, r.mul(r).neg()
	if odd == 1 {
		first = mathOf(1)
	}
	sum := mathSeries(first, func(t mathBig, i int) mathBig { return t.mul(z).over((2*i - odd) * (2*i + 1 - odd)) })
	return sum.mul(mathOf(float64(1 - n&2)))
}

func (x mathBig) sin() mathBig   { return x.div(mathLongPi).scale(1).sinQuarters(0) }
func (x mathBig) cos() mathBig   { return x.div(mathLongPi).scale(1).sinQuarters(1) }
func (x mathBig) sinPi() mathBig { return x.scale(1).sinQuarters(0) }
func (x mathBig) cosPi() mathBig { return x.scale(1).sinQuarters(1) }

// atan2 returns the angle of the point (run, x).
func (x mathBig) atan2(run mathBig) mathBig {
	if run.Sign() < 0 {
		return mathPi.signed(x).sub(x.atan2(run.neg()))
	}
	for range 3 { // halve the angle
		run = run.add(x.hypot(run))
	}
	t := x.div(run)
	return mathArcSeries(t, t.mul(t).neg()).scale(3)
}

func (x mathBig) hypot(y mathBig) mathBig { return x.mul(x).add(y.mul(y)).sqrt() }

// leg returns √(1-x²).
func (x mathBig) leg() mathBig { return x.mul(x).neg().plus(1).sqrt() }

// erfSlope returns the derivative of erf.
func (x mathBig) erfSlope() mathBig { return x.mul(x).neg().exp().div(mathPi.sqrt()).scale(1) }

func (x mathBig) erf() mathBig {
	if math.Abs(x.float()) > 6 {
		return x.abs().erfc().neg().plus(1).signed(x)
	}
	z := x.mul(x).scale(1)
	return mathSeries(x, func(t mathBig, i int) mathBig { return t.mul(z).over(2*i + 1) }).mul(x.erfSlope())
}

func (x mathBig) erfc() mathBig {
	if x.float() <= 6 {
		return x.erf().neg().plus(1)
	}
	fraction := x // Laplace's continued fraction
	for i := 50.0; i > 0; i-- {
		fraction = x.add(mathOf(i / 2).div(fraction))
	}
	return x.erfSlope().div(fraction).scale(-1)
}

func (x mathBig) erfinv() mathBig {
	y := mathOf(math.Erfinv(x.float()))
	if y.IsInf() {
		return y
	}
	for range 2 { // Newton's method
		y = y.sub(y.erf().sub(x).div(y.erfSlope()))
	}
	return y
}

// mathBernoulli returns the first Bernoulli numbers, by Akiyama and Tanigawa's method.
var mathBernoulli = sync.OnceValue(func() (out []mathBig) {
	var row []*big.Rat
	for m := range int64(25) {
		row = append(row, big.NewRat(1, m+1))
		for j := m; j > 0; j-- {
			row[j-1].Mul(row[j-1].Sub(row[j-1], row[j]), big.NewRat(j, 1))
		}
		out = append(out, mathBig{mathOf(0).SetRat(row[0])})
	}
	return out
})

func (x mathBig) lgamma() mathBig {
	switch f := x.float(); {
	case f < 0:
		return mathPi.log().sub(x.sinPi().abs().log()).sub(x.neg().plus(1).lgamma())
	case f == 1 || f == 2:
		return mathOf(0)
	}
	product := mathOf(1)
	for ; x.float() < 50; x = x.plus(1) {
		product = product.mul(x)
	}
	sum := x.plus(-0.5).mul(x.log()).sub(x).add(mathPi.scale(1).sqrt().div(product).log())
	for n, power := 2, x; n < len(mathBernoulli()); n, power = n+2, power.mul(x).mul(x) {
		sum = sum.add(mathBernoulli()[n].over(n * (n - 1)).div(power))
	}
	return sum
}
