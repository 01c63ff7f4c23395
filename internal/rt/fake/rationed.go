package fake

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Rationed is the emulator, on which a test decides which allocation is the first to fail.
type Rationed struct {
	hal.Adapter
	index int
	left  atomic.Int64
}

// NewRationed adds such a device, with no limit at first. The test must import package driver.
func NewRationed(t testing.TB) *Rationed {
	backends := hal.Backends()
	emulators, err := backends[slices.IndexFunc(backends, func(b hal.Registration) bool { return b.Name() == "emu" })].Adapters()
	if err != nil {
		t.Fatal(err)
	}
	r := &Rationed{Adapter: emulators[0]}
	r.Allow(math.MaxInt)
	r.index = backend.add(r)
	return r
}

// Name returns what driver.Open takes.
func (r *Rationed) Name() string { return fmt.Sprintf("fake:%d", r.index) }

// Allow lets n more allocations succeed, and no others. Those that the pool serves do not count.
func (r *Rationed) Allow(n int) { r.left.Store(int64(n)) }

// Open implements hal.Adapter.
func (r *Rationed) Open(limit string) (hal.Device, error) {
	d, err := r.Adapter.Open(limit)
	if err != nil {
		return nil, err
	}
	return rationedDevice{d, d.(hal.Forgetter), &r.left}, nil
}

type rationedDevice struct {
	hal.Device
	hal.Forgetter
	left *atomic.Int64
}

func (d rationedDevice) Alloc(size int) (hal.Memory, error) {
	if d.left.Add(-1) < 0 {
		return nil, &hal.Error{Kind: hal.ErrOutOfMemory, Cause: "the ration is used up"}
	}
	return d.Device.Alloc(size)
}
