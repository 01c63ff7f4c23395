// Package devicepool shares several devices among goroutines.
//
// A [Pool] opens the devices, and gives out a [Lease] on whichever its [Policy] prefers.
// When all are busy, callers wait their turn. A device that faults leaves the pool.
package devicepool

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/gpus"
)

// Config is the settings of a [Pool].
type Config struct {
	_ struct{}
	// Devices are names that [driver.Open] takes. Without any, the pool has the device that
	// $OXICUDA_DEVICE names, or else every real GPU of the first back end that has one.
	Devices []string
	Policy  Policy
	// Weights are for [Weighted] alone: a positive number for each device.
	Weights []float64
	// Leases is how many each device gives out at a time. Zero means one.
	Leases int
}

// Pool is open devices, and the leases on them. Any goroutine may use it.
type Pool struct {
	policy  Policy
	limit   int
	members []*member

	mu      sync.Mutex
	next    int          // the member after the one that was chosen last
	waiting []chan grant // the earliest first
	closed  bool
}

// member is a device of a pool, whose mutex guards it.
type member struct {
	gpu    *driver.Context
	idle   []*driver.Stream // those of past leases
	leases int
	served int64

	weight, credit float64
}

// Open opens a pool's devices: all of them, or none.
func Open(config Config) (*Pool, error) {
	p, err := open(config)
	return p, fail("Open", err)
}

func open(config Config) (*Pool, error) {
	names := config.Devices
	if len(names) == 0 {
		names = gpus.Names("")
	}
	if err := config.check(len(names)); err != nil {
		return nil, err
	}
	p := &Pool{policy: config.Policy, limit: cmp.Or(config.Leases, 1)}
	for i, name := range names {
		gpu, err := driver.Open(name)
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		m := &member{gpu: gpu, weight: 1}
		if config.Policy == Weighted {
			m.weight = config.Weights[i] / slices.Max(config.Weights) // so that no sum overflows
		}
		p.members = append(p.members, m)
	}
	return p, nil
}

func (c Config) check(devices int) error {
	switch {
	case c.Policy < RoundRobin || c.Policy > Weighted:
		return fmt.Errorf("%w: there is no policy %d", driver.ErrInvalid, c.Policy)
	case c.Leases < 0:
		return fmt.Errorf("%w: Leases is %d, and must not be negative", driver.ErrInvalid, c.Leases)
	case c.Policy != Weighted && len(c.Weights) > 0:
		return fmt.Errorf("%w: the policy takes no Weights; choose Weighted", driver.ErrInvalid)
	case c.Policy == Weighted && len(c.Weights) != devices:
		return fmt.Errorf("%w: there are %d Weights for %d devices", driver.ErrInvalid, len(c.Weights), devices)
	case slices.ContainsFunc(c.Weights, func(w float64) bool { return !(w > 0) || math.IsInf(w, 1) }):
		return fmt.Errorf("%w: the Weights %v must be positive and finite", driver.ErrInvalid, c.Weights)
	}
	return nil
}

// Status is the state of one device of a pool.
type Status struct {
	_       struct{}
	Context *driver.Context // which stays the pool's to close
	Leases  int             // out now
	Served  int64           // given out so far
	Err     error           // why the device has left the pool, if it has
}

// Status describes every device, in the order of [Config.Devices].
func (p *Pool) Status() (all []Status) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		all = append(all, Status{Context: m.gpu, Leases: m.leases, Served: m.served, Err: m.gpu.Err()})
	}
	return all
}

// Close fails those who wait with [driver.ErrClosed], and closes the devices, which waits for
// the work on them. It does not repeat the fault of one that has left. A second Close does nothing.
func (p *Pool) Close() (err error) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	p.closed = true
	p.dispatch()
	p.mu.Unlock()
	for _, m := range p.members {
		left := m.gpu.Err() != nil
		if failure := m.gpu.Close(); !left {
			err = errors.Join(err, failure)
		}
	}
	return fail("Pool.Close", err)
}

// fail names the operation in any error.
func fail(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("devicepool.%s: %w", operation, err)
}
