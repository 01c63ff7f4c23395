package kernel

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// Divisor divides numbers below 2³¹ by a multiplication and a shift.
type Divisor struct{ By, shift, factor ptx.Int }

// NewDivisors declares n parameters, whose arguments come from [Call.AddDivisors].
func NewDivisors(k *ptx.Builder, n int) []Divisor {
	divisors := make([]Divisor, n)
	for i := range divisors {
		divisors[i] = Divisor{Int(k), Int(k), ptx.Convert[int](ptx.Param[ptx.Val[int32]](k))}
	}
	return divisors
}

// AddDivisors adds numbers from 1 to 2³¹-1.
func (c Call) AddDivisors(divisors ...int) {
	for _, by := range divisors {
		shift := bits.Len(uint(by - 1))
		c.AddInts(by, shift, int(int32(uint64(1)<<(32+shift)/uint64(by)+1))) // the factor's bit 32 is always set
	}
}

// Split returns the quotient and the remainder.
func (d Divisor) Split(n ptx.Int) (quotient, remainder ptx.Int) {
	word := ptx.Convert[uint32](n)
	quotient = ptx.Convert[int](ptx.MulHi(word, ptx.Convert[uint32](d.factor)).Add(word).Shr(d.shift))
	return quotient, n.Sub(quotient.Mul(d.By))
}
