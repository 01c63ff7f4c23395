package emu

import (
	"fmt"
	"slices"
	"sort"
	"sync"
)

const (
	// Global addresses start far above 32 bits, so that a truncated one faults.
	globalBase = 1 << 44
	// Allocations are aligned to this, and at least this far apart.
	allocationGap = 1 << 20
	// Poison fills fresh memory. It is a NaN in every float format, and -1 as an integer.
	Poison = 0xFF
)

// Memory is a device's global address space. The zero value is empty and has no
// capacity limit. It is safe for concurrent use, and never reuses an address.
type Memory struct {
	// Capacity, if positive, bounds the bytes allocated at one time. Set it before first use.
	Capacity int64

	mu     sync.RWMutex
	allocs []region // by address
	next   uint64   // past globalBase
	used   int64
}

// region is a range of addresses and the bytes behind it.
type region struct {
	addr     uint64
	data     []byte
	readOnly bool

	name   string // of the variable, if it is one
	block  *block // whose shared memory it is, if any
	offset int    // of data in the block's shared memory
	stride int    // between the lanes' copies of local memory, which lie in data's capacity
}

func (r *region) holds(addr uint64, n int) bool {
	off, size := addr-r.addr, uint64(len(r.data))
	return off <= size && uint64(n) <= size-off
}

// Alloc returns the address of size new bytes, filled with Poison.
func (m *Memory) Alloc(size int) (uint64, error) {
	if size <= 0 {
		return 0, invalidf("an allocation of %d bytes; the size must be positive", size)
	}
	addr, err := m.reserve(int64(size))
	if err != nil {
		return 0, err
	}
	data := make([]byte, size)
	poison(data)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.allocs = slices.Insert(m.allocs, m.below(addr)+1, region{addr: addr, data: data})
	return addr, nil
}

func (m *Memory) reserve(size int64) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Capacity > 0 && size > m.Capacity-m.used {
		return 0, fmt.Errorf("%w: %d bytes asked for, %d of %d free", ErrOutOfMemory, size, m.Capacity-m.used, m.Capacity)
	}
	addr := globalBase + m.next
	m.next += (uint64(size)/allocationGap + 2) * allocationGap
	m.used += size
	return addr, nil
}

// Free releases the allocation that starts at addr.
func (m *Memory) Free(addr uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.below(addr)
	if i < 0 || m.allocs[i].addr != addr {
		return invalidf("no allocation starts at %#x", addr)
	}
	m.used -= int64(len(m.allocs[i].data))
	m.allocs = slices.Delete(m.allocs, i, i+1)
	return nil
}

// Bytes returns the n bytes at addr, which must lie in one allocation. They are
// the memory itself, not a copy.
func (m *Memory) Bytes(addr uint64, n int) ([]byte, error) {
	r := m.nearest(addr)
	if n < 0 || r.data == nil || !r.holds(addr, n) {
		return nil, invalidf("no allocation holds %d bytes at %#x", n, addr)
	}
	return r.data[addr-r.addr:][:n:n], nil
}

// nearest returns the last allocation that starts at or below addr, if any.
func (m *Memory) nearest(addr uint64) region {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if i := m.below(addr); i >= 0 {
		return m.allocs[i]
	}
	return region{}
}

func (m *Memory) below(addr uint64) int {
	return sort.Search(len(m.allocs), func(i int) bool { return m.allocs[i].addr > addr }) - 1
}

func poison(b []byte) {
	if len(b) == 0 {
		return
	}
	b[0] = Poison
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
