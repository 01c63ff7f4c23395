package host

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	poolSize   = 64
	stampBytes = 64 // a cache line each, so that the host reads none that the device is writing
)

// signal is one of the driver's events, with a place for the device's clock.
type signal struct {
	event ze.Event
	stamp ze.Address
	users int // the marks that signal or await it
}

func (s *signal) ticks() uint64 { return *dynlib.At[uint64](uintptr(s.stamp)) }

// signalPool is room for poolSize signals.
type signalPool struct {
	handle ze.EventPool
	stamps ze.Address
	events []ze.Event
}

func (d *device) newSignalPool() (*signalPool, error) {
	x := d.context.handle
	stamps, err := d.api.AllocHost(x, poolSize*stampBytes, hal.Alignment)
	if err != nil {
		return nil, err
	}
	handle, err := d.api.CreateEventPool(x, d.desc.Handle, poolSize)
	if err != nil {
		_ = d.api.Free(x, stamps) // the first error says more
		return nil, err
	}
	return &signalPool{handle: handle, stamps: stamps}, nil
}

func (p *signalPool) destroy(d *device) error {
	var errs []error
	for _, e := range p.events {
		errs = append(errs, d.api.DestroyEvent(e))
	}
	return errors.Join(append(errs, d.api.DestroyEventPool(p.handle), d.api.Free(d.context.handle, p.stamps))...)
}

// takeSignal returns one that is not signalled, and has one user.
func (d *device) takeSignal() (*signal, error) {
	if last := len(d.spare) - 1; last >= 0 {
		s := d.spare[last]
		d.spare, s.users = d.spare[:last], 1
		return s, nil
	}
	if len(d.pools) == 0 || len(d.pools[len(d.pools)-1].events) == poolSize {
		p, err := d.newSignalPool()
		if err != nil {
			return nil, err
		}
		d.pools = append(d.pools, p)
	}
	p := d.pools[len(d.pools)-1]
	index := len(p.events)
	event, err := d.api.CreateEvent(p.handle, index)
	if err != nil {
		return nil, err
	}
	p.events = append(p.events, event)
	return &signal{event, p.stamps + ze.Address(index*stampBytes), 1}, nil
}

// drop takes a user from each signal that is not nil, and recycles those left with none.
func (d *device) drop(signals ...*signal) error {
	for _, s := range signals {
		if s == nil {
			continue
		}
		if s.users--; s.users == 0 {
			if err := d.api.ResetEvent(s.event); err != nil {
				return err
			}
			d.spare = append(d.spare, s)
		}
	}
	return nil
}
