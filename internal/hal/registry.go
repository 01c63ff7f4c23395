package hal

import (
	"cmp"
	"slices"
	"sync"
)

// Rank orders back ends when the user names no device.
type Rank int

// The ranks, most preferred first.
const (
	Native   Rank = iota // the vendor's own compute API
	Generic              // a graphics API that serves every vendor
	Untried              // one that has never run on its hardware, and so is a last resort
	Emulated             // never chosen unless asked for
)

// Registration is a back end and its rank.
type Registration struct {
	Backend
	Rank Rank
}

// Lazy returns the back end of that name whose adapters discover finds, once,
// when they are first asked for.
func Lazy(name string, discover func() ([]Adapter, error)) Backend {
	return lazy{name, sync.OnceValues(discover)}
}

type lazy struct {
	name     string
	adapters func() ([]Adapter, error)
}

func (b lazy) Name() string                 { return b.name }
func (b lazy) Adapters() ([]Adapter, error) { return b.adapters() }

var registry struct {
	sync.Mutex
	all []Registration
}

// Register adds a back end. It must load nothing: importing a package has no
// effect until a device is asked for.
func Register(b Backend, rank Rank) {
	registry.Lock()
	defer registry.Unlock()
	registry.all = append(registry.all, Registration{b, rank})
	// Names settle ties, since the order of init functions depends on what else is linked.
	slices.SortStableFunc(registry.all, func(a, b Registration) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Name(), b.Name()))
	})
}

// Backends returns the registered back ends, most preferred first.
func Backends() []Registration {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.all)
}
