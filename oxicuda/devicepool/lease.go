package devicepool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/driver"
)

// Lease is a turn on one of a pool's devices, with a stream that no other lease has.
type Lease struct {
	pool     *Pool
	index    int
	stream   *driver.Stream
	released atomic.Bool
}

// grant is what a wait ends with.
type grant struct {
	lease *Lease
	err   error
}

// Acquire waits for a lease, behind those who asked earlier. If ctx ends first, the error
// matches ctx.Err(). Once every device has left the pool, it matches [driver.ErrNoDevice]
// and the reason for each.
func (p *Pool) Acquire(ctx context.Context) (*Lease, error) {
	l, err := p.acquire(ctx)
	return l, fail("Pool.Acquire", err)
}

func (p *Pool) acquire(ctx context.Context) (*Lease, error) {
	if p == nil || len(p.members) == 0 {
		return nil, fmt.Errorf("%w: the pool is nil, or is not from Open", driver.ErrInvalid)
	} else if err := ctx.Err(); err != nil {
		return nil, err
	}
	turn := make(chan grant, 1)
	p.mu.Lock()
	p.waiting = append(p.waiting, turn)
	p.dispatch()
	p.mu.Unlock()
	select {
	case g := <-turn:
		return g.lease, g.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.waiting, turn); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
		return nil, fmt.Errorf("every device is busy: %w", ctx.Err())
	}
	g := <-turn // which came just in time
	return g.lease, g.err
}

// dispatch answers as many of those who wait as it can. The caller holds the mutex.
func (p *Pool) dispatch() {
	for len(p.waiting) > 0 {
		l, err := p.lease()
		if l == nil && err == nil {
			return
		}
		p.waiting[0] <- grant{l, err}
		p.waiting = p.waiting[1:]
	}
}

// lease returns neither a lease nor an error if the devices are only busy.
func (p *Pool) lease() (*Lease, error) {
	if p.closed {
		return nil, fmt.Errorf("%w: the pool", driver.ErrClosed)
	}
	for i := p.choose(); i >= 0; i = p.choose() {
		m := p.members[i]
		if s, err := m.stream(); err == nil {
			m.leases++
			m.served++
			return &Lease{pool: p, index: i, stream: s}, nil
		} else if m.gpu.Err() == nil {
			return nil, err
		}
	}
	var reasons []error
	for _, m := range p.members {
		err := m.gpu.Err()
		if err == nil {
			return nil, nil
		}
		reasons = append(reasons, fmt.Errorf("%s: %w", m.gpu.Device().Name, err))
	}
	return nil, fmt.Errorf("%w: every device has left the pool: %w", driver.ErrNoDevice, errors.Join(reasons...))
}

// stream returns the latest idle stream that is still usable, or a new one.
func (m *member) stream() (*driver.Stream, error) {
	for len(m.idle) > 0 {
		s := m.idle[len(m.idle)-1]
		if m.idle = m.idle[:len(m.idle)-1]; s.Err() == nil {
			return s, nil
		}
	}
	return m.gpu.NewStream()
}

// Do calls f with a lease, and releases that even if f panics. It returns f's error, or
// else that of the work which f enqueued. It never tries again on another device.
func (p *Pool) Do(ctx context.Context, f func(*Lease) error) (err error) {
	if f == nil {
		return fail("Pool.Do", fmt.Errorf("%w: the function is nil", driver.ErrInvalid))
	}
	l, err := p.acquire(ctx)
	if err != nil {
		return fail("Pool.Do", err)
	}
	defer func() { err = cmp.Or(err, l.Release(ctx)) }()
	return f(l)
}

// Stream returns the lease's stream, or nil after [Lease.Release], when it passes to another lease.
func (l *Lease) Stream() *driver.Stream {
	if l == nil || l.released.Load() {
		return nil
	}
	return l.stream
}

// Index returns the device's place in [Pool.Status], by which to find what is kept on it.
// It is -1 for a nil lease.
func (l *Lease) Index() int {
	if l == nil {
		return -1
	}
	return l.index
}

// Release waits for the stream's work, returns any fault in that, and ends the lease. If ctx
// ends first, the error matches ctx.Err(), and the lease ends by itself when the work is done.
// A second Release does nothing.
func (l *Lease) Release(ctx context.Context) error {
	if l == nil || l.pool == nil || l.released.Swap(true) {
		return nil
	}
	err := l.stream.Wait(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		go func() {
			_ = l.stream.Wait(context.WithoutCancel(ctx)) // a fault shows in the device's status
			l.end()
		}()
	} else {
		l.end()
	}
	return fail("Lease.Release", err)
}

func (l *Lease) end() {
	p, m := l.pool, l.pool.members[l.index]
	p.mu.Lock()
	defer p.mu.Unlock()
	m.leases--
	m.idle = append(m.idle, l.stream)
	p.dispatch()
}
