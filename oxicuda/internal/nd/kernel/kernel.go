// Package kernel has what the kernels on nd's arrays share: their cache, and their launches.
package kernel

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Variant is everything that is compiled into a kernel. It is comparable, and equal ones share a kernel.
type Variant interface {
	Name() string
	// Define builds the kernel, and declares its parameters with [ptx.Param].
	Define(k *ptx.Builder)
}

// Of returns a variant's kernel.
func Of(v Variant) *ptx.Kernel {
	return kit.Cached(v, func() *ptx.Kernel { return ptx.Define("nd_"+v.Name(), v.Define) })
}

// Call is a launch's arguments, as they are gathered.
type Call struct{ *launch.Args }

// NewCall returns a call with no arguments yet. It is used once.
func NewCall() Call { return Call{kit.Args()} }

// Run enqueues a variant's kernel with the call's arguments.
func (c Call) Run(s *driver.Stream, v Variant, config launch.Config) error {
	return kit.Run(s, Of(v), config, c.Args)
}

// Int declares a parameter.
func Int(k *ptx.Builder) ptx.Int { return ptx.Param[ptx.Int](k) }

// NewDivisors declares n divisors, whose arguments come from [kit.AddDivisors].
func NewDivisors(k *ptx.Builder, n int) []kit.Divisor {
	divisors := make([]kit.Divisor, n)
	for i := range divisors {
		divisors[i] = kit.NewDivisor(k)
	}
	return divisors
}
