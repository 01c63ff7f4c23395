package host

import (
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// largePage is the greatest page of Intel's driver. That picks a page for each mapping
// from the mapping's own size, and only multiples of this suit whichever it picks.
const largePage = 2 << 20

// reservation is a range of addresses, with memory mapped end to end from its start.
type reservation struct {
	memory
	size, page int

	mu       sync.Mutex
	mappings []ze.Mapping
	mapped   int
}

func (d *device) Reserve(size int) (hal.Range, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	size = int(min(int64(size), d.info.Memory)) // no more could ever be mapped
	page, err := d.api.PageSize(d.context.handle, d.desc.Handle, size)
	if err != nil {
		return nil, d.check(err)
	}
	page = max(page, largePage)
	size = roundUp(size, page)
	at, err := d.api.Reserve(d.context.handle, size)
	if err != nil {
		return nil, d.check(err)
	}
	return &reservation{memory: memory{d, at}, size: size, page: page}, nil
}

func (r *reservation) Address() uint64 { return uint64(r.at) }

func (r *reservation) Commit(size int) error {
	d := r.dev
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := d.faulted(); err != nil || size <= r.mapped {
		return err
	}
	if size > r.size {
		return &hal.Error{Kind: hal.ErrOutOfMemory, Cause: fmt.Sprintf("%d bytes are more than the device has", size), Cure: "ask for less"}
	}
	size = roundUp(size, r.page)
	m, err := d.api.Map(d.context.handle, d.desc.Handle, r.at+ze.Address(r.mapped), size-r.mapped)
	if err == nil {
		r.mappings, r.mapped = append(r.mappings, m), size
	}
	return d.check(err)
}

func (r *reservation) Close() error {
	d := r.dev
	var errs []error
	for _, m := range slices.Backward(r.mappings) {
		errs = append(errs, d.api.Unmap(d.context.handle, m))
	}
	return d.closed(append(errs, d.api.Unreserve(d.context.handle, r.at, r.size))...)
}
