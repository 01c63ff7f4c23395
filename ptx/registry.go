package ptx

import (
	"slices"
	"strings"
	"sync"
)

var registry struct {
	sync.Mutex
	lists []func() []*Kernel
}

// Register adds a library's representative kernels to those that tools list,
// print and assemble. Call it from an init function: list runs only if
// [Registered] does, and then once.
func Register(list func() []*Kernel) {
	registry.Lock()
	defer registry.Unlock()
	registry.lists = append(registry.lists, sync.OnceValue(list))
}

// Registered returns the registered kernels, sorted by name.
func Registered() []*Kernel {
	registry.Lock()
	lists := slices.Clone(registry.lists)
	registry.Unlock()

	var all []*Kernel
	for _, list := range lists {
		all = append(all, list()...)
	}
	slices.SortStableFunc(all, func(a, b *Kernel) int { return strings.Compare(a.name, b.name) })
	return all
}
