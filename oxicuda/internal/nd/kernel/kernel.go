// Package kernel has what the kernels on nd's arrays share: their cache, and their launches.
package kernel

import (
	"iter"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Variant is everything that is compiled into a kernel. It is comparable, and equal ones share a kernel.
type Variant interface {
	Name() string
	// Define builds the kernel, and declares its parameters with [ptx.Param].
	Define(k *ptx.Builder)
}

var kernels sync.Map

// Of returns a variant's kernel.
func Of(v Variant) *ptx.Kernel {
	kernel, known := kernels.Load(v)
	if !known {
		kernel, _ = kernels.LoadOrStore(v, ptx.Define("nd_"+v.Name(), v.Define))
	}
	return kernel.(*ptx.Kernel)
}

// Call is a launch's arguments, as they are gathered.
type Call struct{ launch.Args }

var calls = sync.Pool{New: func() any { return new(Call) }}

// NewCall returns a call with no arguments yet. It is used once.
func NewCall() *Call { return calls.Get().(*Call) }

// Run enqueues a variant's kernel with the call's arguments.
func (c *Call) Run(s *driver.Stream, v Variant, config launch.Config) error {
	defer calls.Put(c)
	defer c.Reset()
	return c.Args.Run(s, Of(v), config)
}

// Int declares a parameter.
func Int(k *ptx.Builder) ptx.Int { return ptx.Param[ptx.Int](k) }

// Grid returns a grid of n blocks, or of as many as the device allows. The kernel
// shares the n among them with [Blocks].
func Grid(s *driver.Stream, n int) launch.Config {
	return launch.Grid(min(n, 1<<20, s.Context().Device().MaxGrid[0])) // more could make the thread count need wide indices
}

// Blocks is a device loop over this block's share of the steps below n.
func Blocks(k *ptx.Builder, n ptx.Int) iter.Seq[ptx.Int] {
	return k.Stride(k.BlockIdx().X, n, k.GridDim().X)
}
