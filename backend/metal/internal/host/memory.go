package host

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// memory is a buffer, from its first aligned byte.
type memory struct {
	buffer  mtl.Buffer
	skip    int    // the bytes before that one
	address uint64 // of that one
	host    []byte // likewise, if the buffer is shared
}

func (d *device) Alloc(size int) (hal.Memory, error) {
	m, err := d.alloc(size, mtl.ResourceStorageModePrivate)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// AllocPinned serves package staging.
func (d *device) AllocPinned(size int) (hal.HostMemory, int, error) {
	m, err := d.alloc(size, mtl.ResourceStorageModeShared)
	if err != nil {
		return nil, 0, err
	}
	return m, 0, nil
}

func (d *device) alloc(size int, storage mtl.Storage) (m *memory, err error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	mtl.Pool(func() {
		// Metal would grant more than the GPU can hold, and then fail the work that uses it.
		// Staging is small, and is let through so that a full GPU can still be read.
		if storage == mtl.ResourceStorageModeShared || int64(size) <= min(d.info.MaxBuffer, d.info.Memory-d.gpu.Allocated()) {
			m = newMemory(d.gpu, size, storage)
		}
	})
	if m == nil {
		return nil, noRoom(fmt.Sprintf("%d bytes", size))
	}
	return m, nil
}

// newMemory asks for spare bytes only if it must, since they may cost a whole page.
func newMemory(gpu mtl.Device, size int, storage mtl.Storage) *memory {
	for spare := 0; ; spare = hal.Alignment {
		buffer := gpu.NewBuffer(size+spare, storage)
		if buffer.IsNil() {
			return nil
		}
		start := buffer.Address()
		if skip := int(-start % hal.Alignment); skip <= spare {
			m := &memory{buffer: buffer, skip: skip, address: start + uint64(skip)}
			if storage == mtl.ResourceStorageModeShared {
				m.host = buffer.Contents(skip + size)[skip:]
			}
			return m
		}
		buffer.Release()
	}
}

func (m *memory) Bytes(offset, size int) []byte { return m.host[offset : offset+size : offset+size] }

func (m *memory) Close() error {
	mtl.Pool(m.buffer.Release)
	return nil
}

func address(s hal.Span) uint64 { return s.Memory.(*memory).address + uint64(s.Offset) }

// place is a byte in a buffer.
type place struct {
	buffer mtl.Buffer
	offset int
}

func locate(s hal.Span) place {
	if m, ok := s.Memory.(*memory); ok {
		return place{m.buffer, m.skip + s.Offset}
	}
	return place{}
}
