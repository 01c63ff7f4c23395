// Package staging copies between Go's memory and a device's through page-locked
// chunks, so that the device never holds a pointer into the Go heap.
//
// It gives a back end's queues their Upload and Download, and asks of them only
// Copy, which must take page-locked memory at either end, and Record.
package staging

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Device is what a [Pool] needs of a device.
type Device interface {
	AllocPinned(size int) (m hal.HostMemory, offset int, err error)
	NewEvent(timed bool) (hal.Event, error)
}

// classes are the sizes of chunk, with how many of each a queue may have in flight
// before an upload waits. Locking pages is slow, so a program that copies little locks little.
var classes = [...]struct{ size, depth int }{{16 << 10, 256}, {256 << 10, 32}, {2 << 20, 8}}

// readAhead is how many chunks the device may fill before the host has emptied the first.
const readAhead = 3

// Pool is one device's chunks. Set Device before using it.
type Pool struct {
	Device Device

	mu     sync.Mutex
	chunks [len(classes)][]*chunk // that no copy holds, least recently used first
}

type chunk struct {
	class  int
	memory hal.HostMemory
	offset int
	idle   hal.Event // done when the device has finished with the memory
	user   hal.Queue // that it was last given to
}

func (c *chunk) span(n int) hal.Span { return hal.Span{Memory: c.memory, Offset: c.offset, Size: n} }
func (c *chunk) bytes() []byte       { return c.memory.Bytes(c.offset, classes[c.class].size) }

// transfer enqueues a copy that has c at one end, and marks its end.
func (c *chunk) transfer(dst, src hal.Span) error {
	if err := c.user.Copy(dst, src); err != nil {
		return err
	}
	return c.user.Record(c.idle)
}

func part(s hal.Span, offset, size int) hal.Span {
	return hal.Span{Memory: s.Memory, Offset: s.Offset + offset, Size: size}
}

// Upload is [hal.Queue.Upload]. It fills one chunk while the device reads those before.
func (p *Pool) Upload(q hal.Queue, dst hal.Span, src []byte) error {
	if len(src) == 0 {
		return q.Copy(hal.Span{}, hal.Span{}) // which reports a fault
	}
	for sent := 0; sent < len(src); {
		c, err := p.get(q, len(src)-sent)
		if err != nil {
			return err
		}
		n := copy(c.bytes(), src[sent:])
		err = c.transfer(part(dst, sent, n), c.span(n))
		p.put(c)
		if err != nil {
			return err
		}
		sent += n
	}
	return nil
}

// Download is [hal.Queue.Download]. It empties one chunk while the device fills those after.
func (p *Pool) Download(q hal.Queue, dst []byte, src hal.Span) error {
	held := make([]*chunk, 0, readAhead)
	defer func() { p.put(held...) }()
	for asked, got := 0, 0; ; {
		// Even an empty download takes a chunk, whose event follows earlier work.
		if len(held) == 0 || asked < len(dst) && len(held) < readAhead {
			c, err := p.get(q, len(dst)-asked)
			if err != nil {
				return err
			}
			held = append(held, c)
			n := min(classes[c.class].size, len(dst)-asked)
			if err := c.transfer(c.span(n), part(src, asked, n)); err != nil {
				return err
			}
			asked += n
			continue
		}
		if err := held[0].idle.Wait(context.Background()); err != nil {
			return err
		}
		if got += copy(dst[got:], held[0].bytes()); got == len(dst) {
			return nil
		}
		p.put(held[0])
		held = slices.Delete(held, 0, 1)
	}
}

// get returns an idle chunk that holds size bytes, or else one of the largest.
func (p *Pool) get(q hal.Queue, size int) (*chunk, error) {
	class := 0
	for class < len(classes)-1 && classes[class].size < size {
		class++
	}
	c, err := p.reuse(q, class)
	switch {
	case err != nil:
		return nil, err
	case c == nil:
		return p.grow(q, class)
	}
	if err := c.idle.Wait(context.Background()); err != nil {
		p.put(c)
		return nil, err
	}
	c.user = q
	return c, nil
}

// reuse takes out a chunk that is idle. Failing that, if q has its share in flight,
// it takes q's oldest: another queue's may be waiting for q. Otherwise it returns nil.
func (p *Pool) reuse(q hal.Queue, class int) (*chunk, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	chunks := p.chunks[class]
	found, own := -1, 0
	for i, c := range chunks {
		if c.user == q {
			own++
		}
		if i > 0 && c.user == chunks[i-1].user {
			continue // a queue finishes in order
		}
		if done, err := c.idle.Done(); err != nil {
			return nil, err
		} else if done {
			found = i
			break
		}
	}
	if found < 0 {
		if own < classes[class].depth {
			return nil, nil
		}
		found = slices.IndexFunc(chunks, func(c *chunk) bool { return c.user == q })
	}
	c := chunks[found]
	p.chunks[class] = slices.Delete(chunks, found, found+1)
	return c, nil
}

func (p *Pool) grow(q hal.Queue, class int) (*chunk, error) {
	memory, offset, err := p.Device.AllocPinned(classes[class].size)
	if err != nil {
		return nil, err
	}
	idle, err := p.Device.NewEvent(false)
	if err != nil {
		_ = memory.Close() // the first error says more
		return nil, err
	}
	return &chunk{class, memory, offset, idle, q}, nil
}

func (p *Pool) put(chunks ...*chunk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range chunks {
		p.chunks[c.class] = append(p.chunks[c.class], c)
	}
}

// Close frees the chunks. The device's queues have finished.
func (p *Pool) Close() error {
	var errs []error
	for _, c := range slices.Concat(p.chunks[:]...) {
		errs = append(errs, c.idle.Close(), c.memory.Close())
	}
	return errors.Join(errs...)
}
