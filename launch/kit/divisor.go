package kit

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Divisor is a number that a kernel is given, and divides by with a multiplication and a shift.
type Divisor struct {
	_ struct{}
	// By is the number itself.
	By ptx.Int

	shift  ptx.Int
	factor ptx.Val[uint32] // without its bit 32, which is always set
}

// NewDivisor declares a divisor, as three parameters whose arguments come from [AddDivisors].
func NewDivisor(k *ptx.Builder) Divisor {
	return Divisor{By: ptx.Param[ptx.Int](k), shift: ptx.Param[ptx.Int](k), factor: ptx.Param[ptx.Val[uint32]](k)}
}

// AddDivisors appends the arguments of a [Divisor] for each number. Zero, the size of an
// empty dimension, is taken as one. A negative number makes the launch fail.
func AddDivisors(args *launch.Args, divisors ...int) {
	for _, by := range divisors {
		if by < 0 {
			args.AddInts(by, 0, by) // which no uint32 holds
			continue
		}
		by = max(by, 1)
		d := min(uint64(by), 1<<31) // from there on, every quotient is zero
		shift := bits.Len64(d - 1)
		args.AddInts(by, shift, int((1<<shift-d)<<32/d+1))
	}
}

// Split returns the quotient and the remainder of n, which must be from 0 to 2³¹-1.
// A result that is not used costs nothing.
func (d Divisor) Split(n ptx.Int) (quotient, remainder ptx.Int) {
	word := ptx.Convert[uint32](n)
	quotient = ptx.Convert[int](ptx.MulHi(word, d.factor).Add(word).Shr(d.shift))
	return quotient, n.Sub(quotient.Mul(d.By))
}
