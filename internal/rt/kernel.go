package rt

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Kernel is a kernel in one context: what launches need to know of it, and the
// variants compiled so far.
type Kernel struct {
	*ir.Kernel
	Demands Demands

	ctx      *Context
	variants [4]variant
}

// Demands is what a kernel asks of a launch's grid, block and shared memory.
type Demands struct {
	Block         [3]int // zeros if any will do
	Cluster       int
	Subgroups     bool // blocks are whole subgroups
	FixedShared   int  // bytes
	DynamicShared bool // the launch may add more
}

type variant struct {
	program atomic.Pointer[hal.Program]
	mu      sync.Mutex // held while it compiles
	refusal error      // the compiler's, which would only be repeated
}

// Kernel returns the context's record of an analysed kernel.
func (c *Context) Kernel(k *ir.Kernel) *Kernel {
	if known := (*c.kernels.Load())[k]; known != nil {
		return known
	}
	// Lookups take no lock, at the price of a copy that is small beside a compilation.
	fresh := &Kernel{Kernel: k, ctx: c, Demands: Demands{
		k.Block, k.Cluster, k.Needs.Has(ir.FeatSubgroups), k.SharedBytes(), k.DynamicShared() != nil,
	}}
	for {
		old := c.kernels.Load()
		if known := (*old)[k]; known != nil {
			return known
		}
		grown := maps.Clone(*old)
		grown[k] = fresh
		if c.kernels.CompareAndSwap(old, &grown) {
			return fresh
		}
	}
}

var variantNames = [4]string{"narrow", "wide", "narrow, unaligned", "wide, unaligned"}

func variantIndex(v ir.Variant) (i int) {
	if v.Wide {
		i |= 1
	}
	if v.Unaligned {
		i |= 2
	}
	return i
}

// Compiled returns a variant's program, or nil if it has not been compiled.
func (k *Kernel) Compiled(v ir.Variant) hal.Program {
	if p := k.variants[variantIndex(v)].program.Load(); p != nil {
		return *p
	}
	return nil
}

// Compile compiles a variant, once however many goroutines ask. The device has
// the features that the kernel needs.
func (k *Kernel) Compile(v ir.Variant) error {
	c := k.ctx
	if err := c.enter(); err != nil {
		return err
	}
	defer c.gate.leave()
	slot := &k.variants[variantIndex(v)]
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if slot.program.Load() != nil || slot.refusal != nil {
		return slot.refusal
	}

	start := time.Now()
	program, err := withRoom(c, func() (hal.Program, error) { return c.dev.Compile(k.Kernel, v) })
	if err != nil {
		if errors.Is(err, hal.ErrCompile) {
			slot.refusal = err
		}
		return c.note(err)
	}
	if c.log {
		fmt.Fprintf(os.Stderr, "oxicuda: compiled %q (%s) for %s in %v\n",
			k.Name, variantNames[variantIndex(v)], c.name, time.Since(start).Round(time.Microsecond))
	}
	slot.program.Store(&program)
	return nil
}
