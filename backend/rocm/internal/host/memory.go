package host

import (
	"fmt"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var (
	_ hal.Pinner  = (*device)(nil)
	_ hal.Wrapper = (*device)(nil)
)

// memory is an allocation on the GPU, which HIP aligns to at least 256 bytes.
type memory struct {
	dev  *device
	base uintptr
}

func (d *device) Alloc(size int) (hal.Memory, error) {
	m := &memory{dev: d}
	if err := d.do(&d.api.Malloc, dynlib.Ptr(&m.base), dynlib.Int(size)); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *memory) Address() uint64 { return uint64(m.base) }
func (m *memory) Close() error    { return m.dev.release(&m.dev.api.Free, m.base) }

// address returns where the GPU finds a span, which has memory.
func address(s hal.Span) uint64 { return s.Memory.(hal.Addressed).Address() + uint64(s.Offset) }

// pinned is page-locked memory of the host's. Its bytes start at an offset from an aligned base.
type pinned struct {
	memory
	bytes  []byte
	offset int
	free   *hip.Func
}

func (m *pinned) Bytes(offset, size int) []byte { return m.bytes[offset-m.offset:][:size:size] }
func (m *pinned) Close() error                  { return m.dev.release(m.free, uintptr(unsafe.Pointer(&m.bytes[0]))) }

func (d *device) AllocPinned(size int) (hal.HostMemory, int, error) {
	var start uintptr
	if err := d.do(&d.api.HostMalloc, dynlib.Ptr(&start), dynlib.Int(size), dynlib.Int(hip.HostMallocPortable|hip.HostMallocMapped)); err != nil {
		return nil, 0, err
	}
	return d.mapHost(unsafe.Slice(dynlib.At[byte](start), size), &d.api.HostFree)
}

func (d *device) Register(host []byte) (hal.HostMemory, int, error) {
	if err := d.do(&d.api.HostRegister, dynlib.Ptr(&host[0]), dynlib.Int(len(host)), dynlib.Int(hip.HostRegisterPortable|hip.HostRegisterMapped)); err != nil {
		return nil, 0, err
	}
	return d.mapHost(host, &d.api.HostUnregister)
}

// mapHost finds the GPU's address for page-locked bytes, which for registered
// ones is not the host's. If it fails it frees them.
func (d *device) mapHost(bytes []byte, free *hip.Func) (hal.HostMemory, int, error) {
	m := &pinned{memory: memory{dev: d}, bytes: bytes, free: free}
	if err := d.do(&d.api.HostGetDevicePointer, dynlib.Ptr(&m.base), dynlib.Ptr(&bytes[0]), dynlib.Int(0)); err != nil {
		_ = m.Close() // the first error says more
		return nil, 0, err
	}
	m.offset = int(m.base % hal.Alignment)
	m.base -= uintptr(m.offset)
	return m, m.offset, nil
}

// borrowed is the aligned address of memory that is another's to free.
type borrowed uint64

func (m borrowed) Address() uint64 { return uint64(m) }
func (borrowed) Close() error      { return nil }

// Wrap asks about both ends, because HIP does not say where registered memory starts.
func (d *device) Wrap(at uint64, size int) (hal.Memory, int, error) {
	var ends [2]struct{ base, size uintptr }
	for i, end := range [...]uint64{at, at + uint64(size) - 1} {
		found, err := d.unless(hip.ErrorNotFound, &d.api.MemGetAddressRange, dynlib.Ptr(&ends[i].base), dynlib.Ptr(&ends[i].size), dynlib.Int(end))
		if err != nil {
			return nil, 0, err
		}
		if !found || ends[i] != ends[0] || uintptr(size) > ends[i].size {
			return nil, 0, &hal.Error{
				Kind: hal.ErrInvalid, Cause: fmt.Sprintf("no allocation holds %d bytes at %#x", size, at),
				Cure: "pass an address and a length within one allocation that HIP made or registered",
			}
		}
	}
	offset := at % hal.Alignment
	return borrowed(at - offset), int(offset), nil
}
