package kernel

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// Divisor divides numbers from 0 to 2³¹-1 by a multiplication.
type Divisor struct {
	By     ptx.Int
	shift  ptx.Int
	factor ptx.Val[uint32]
}

// NewDivisor declares a parameter, whose argument comes from [Call.AddDivisors].
func NewDivisor(k *ptx.Builder) Divisor {
	return Divisor{Int(k), Int(k), ptx.Param[ptx.Val[uint32]](k)}
}

// NewDivisors declares n of them.
func NewDivisors(k *ptx.Builder, n int) []Divisor {
	divisors := make([]Divisor, n)
	for i := range divisors {
		divisors[i] = NewDivisor(k)
	}
	return divisors
}

// AddDivisors adds numbers below 2³¹. Zero, the size of an empty dimension, is taken as one.
func (c Call) AddDivisors(divisors ...int) {
	for _, by := range divisors {
		by = max(by, 1)
		shift := bits.Len(uint(by - 1))
		c.AddInts(by, shift, (1<<shift-by)<<32/by+1)
	}
}

// Floor returns n/d, rounded down.
func (d Divisor) Floor(n ptx.Int) ptx.Int {
	word := ptx.Convert[uint32](n)
	return ptx.Convert[int](ptx.MulHi(word, d.factor).Add(word).Shr(d.shift))
}

// Ceil returns n/d, rounded up.
func (d Divisor) Ceil(n ptx.Int) ptx.Int { return d.Floor(n.Add(d.By).SubC(1)) }

// Split returns the quotient and the remainder.
func (d Divisor) Split(n ptx.Int) (quotient, remainder ptx.Int) {
	quotient = d.Floor(n)
	return quotient, n.Sub(quotient.Mul(d.By))
}
