package kernel

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Divisor is a [kit.Divisor] that also rounds.
type Divisor struct{ kit.Divisor }

// NewDivisor declares one, whose arguments come from [Call.AddDivisors].
func NewDivisor(k *ptx.Builder) Divisor { return Divisor{kit.NewDivisor(k)} }

// NewDivisors declares n of them.
func NewDivisors(k *ptx.Builder, n int) []Divisor {
	divisors := make([]Divisor, n)
	for i := range divisors {
		divisors[i] = NewDivisor(k)
	}
	return divisors
}

// AddDivisors is [kit.AddDivisors].
func (c Call) AddDivisors(divisors ...int) { kit.AddDivisors(c.Args, divisors...) }

// Floor returns n/d, rounded down.
func (d Divisor) Floor(n ptx.Int) ptx.Int {
	quotient, _ := d.Split(n)
	return quotient
}

// Ceil returns n/d, rounded up.
func (d Divisor) Ceil(n ptx.Int) ptx.Int { return d.Floor(n.Add(d.By).SubC(1)) }
