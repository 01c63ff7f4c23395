package autotune

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
)

// Problem is a representative use of an operation, with data of its own.
type Problem struct {
	// Name says what is tuned, most general part first: "gemm/bf16/4096x4096x4096".
	Name string
	// Tune makes the data, passes ctx and opts on to [Op.Tune], and frees the data.
	Tune func(ctx context.Context, s *driver.Stream, opts ...Option) (*Report, error)
}

var registry struct {
	sync.Mutex
	lists []func(*driver.Context) []Problem
}

// Register adds to what [Problems] returns, usually from an init function. Only
// Problems calls list, which should leave out what the device cannot run, and
// keep to small sizes on a software device.
func Register(list func(gpu *driver.Context) []Problem) {
	registry.Lock()
	defer registry.Unlock()
	registry.lists = append(registry.lists, list)
}

// Problems returns the registered problems for a device, sorted by name.
func Problems(gpu *driver.Context) []Problem {
	registry.Lock()
	lists := slices.Clone(registry.lists)
	registry.Unlock()

	var all []Problem
	for _, list := range lists {
		all = append(all, list(gpu)...)
	}
	slices.SortStableFunc(all, func(a, b Problem) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
