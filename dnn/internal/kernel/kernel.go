// Package kernel has what the kernels of package dnn share: their cache, their
// launches, and buffers whose type is settled as a kernel is built.
package kernel

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Variant is everything that is compiled into a kernel. Equal ones share one.
type Variant interface {
	comparable
	Name() string
	// Define builds the kernel, and declares its parameters with [ptx.Param].
	Define(k *ptx.Builder)
}

// Of returns a variant's kernel.
func Of[V Variant](v V) *ptx.Kernel {
	return kit.Cached(v, func() *ptx.Kernel {
		kept := v // so that only a miss moves it to the heap
		return ptx.Define("dnn_"+kept.Name(), kept.Define)
	})
}

// Call is a launch's arguments, as they are gathered.
type Call struct{ *launch.Args }

// NewCall returns a call with no arguments yet. It is used once.
func NewCall() Call { return Call{kit.Args()} }

// Run enqueues a kernel with the call's arguments.
func (c Call) Run(s *driver.Stream, k *ptx.Kernel, config launch.Config) error {
	return kit.Run(s, k, config, c.Args)
}

// Int declares a parameter.
func Int(k *ptx.Builder) ptx.Int { return ptx.Param[ptx.Int](k) }

// Ints declares n of them.
func Ints(k *ptx.Builder, n int) []ptx.Int {
	ints := make([]ptx.Int, n)
	for i := range ints {
		ints[i] = Int(k)
	}
	return ints
}

// Scalar declares a parameter.
func Scalar(k *ptx.Builder) Float { return ptx.Param[Float](k) }

// Unravel splits a row-major index. The first size is not needed, and so not given.
func Unravel(n ptx.Int, inner ...ptx.Int) []ptx.Int {
	index := make([]ptx.Int, len(inner)+1)
	for i := len(inner); i > 0; i-- {
		outer := n.Div(inner[i-1])
		index[i], n = n.Sub(outer.Mul(inner[i-1])), outer
	}
	index[0] = n
	return index
}

// Offset returns where an index is, at those strides.
func Offset(index, strides []ptx.Int) ptx.Int {
	at := index[0].Mul(strides[0])
	for i := 1; i < len(index); i++ {
		at = at.Add(index[i].Mul(strides[i]))
	}
	return at
}
