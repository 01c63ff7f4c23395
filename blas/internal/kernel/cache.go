// Package kernel keeps the kernels that package blas defines on demand, and passes them their operands.
package kernel

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// Cache keeps one kernel for each key, since devices cache compiled code by kernel. Unlike
// kit.Cached, each has keys of its own, so that many kernels can be keyed by one type.
type Cache[K comparable] struct {
	mu      sync.RWMutex
	kernels map[K]*ptx.Kernel
}

// Get returns what define made of the first equal key.
func (c *Cache[K]) Get(key K, define func(K) *ptx.Kernel) *ptx.Kernel {
	c.mu.RLock()
	kernel := c.kernels[key]
	c.mu.RUnlock()
	if kernel != nil {
		return kernel
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kernels == nil {
		c.kernels = make(map[K]*ptx.Kernel)
	}
	if c.kernels[key] == nil {
		c.kernels[key] = define(key)
	}
	return c.kernels[key]
}
