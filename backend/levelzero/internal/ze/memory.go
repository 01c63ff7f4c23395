package ze

import (
	"errors"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

func onDevice() c.Arg { return c.Ptr(&deviceMemAllocDesc{base: tag(structureTypeDeviceMemAllocDesc)}) }
func onHost() c.Arg   { return c.Ptr(&hostMemAllocDesc{base: tag(structureTypeHostMemAllocDesc)}) }

// AllocDevice allocates a device's own memory, and makes it resident. Otherwise the
// driver promises more than there is, and it is some later launch that fails.
func (a *API) AllocDevice(x Context, d Device, size, align int) (Address, error) {
	at, err := create[Address](&a.allocDevice, c.Int(x), onDevice(), c.Int(size), c.Int(align), c.Int(d))
	if err != nil {
		return 0, err
	}
	if err := a.makeResident.call(c.Int(x), c.Int(d), c.Int(at), c.Int(size)); err != nil {
		_ = a.Free(x, at) // the first error says more
		return 0, err
	}
	return at, nil
}

// AllocHost allocates page-locked memory that every device of the context can reach.
func (a *API) AllocHost(x Context, size, align int) (Address, error) {
	return create[Address](&a.allocHost, c.Int(x), onHost(), c.Int(size), c.Int(align))
}

// AllocShared allocates memory that migrates between the host and d.
func (a *API) AllocShared(x Context, d Device, size, align int) (Address, error) {
	return create[Address](&a.allocShared, c.Int(x), onDevice(), onHost(), c.Int(size), c.Int(align), c.Int(d))
}

// Free frees memory of any kind, and waits for nothing.
func (a *API) Free(x Context, at Address) error { return a.free.call(c.Int(x), c.Int(at)) }

// Room returns how many bytes of an allocation there are from an address on. That
// is zero if the context has none there, or if it belongs to a device other than d.
func (a *API) Room(x Context, d Device, at Address) (int, error) {
	if at == 0 {
		return 0, nil
	}
	var owner Device
	p := memoryAllocationProperties{base: tag(structureTypeMemoryAllocationProperties)}
	err := a.allocation.call(c.Int(x), c.Int(at), c.Ptr(&p), c.Ptr(&owner))
	if err != nil || p.Type == memoryTypeUnknown || p.Type == memoryTypeDevice && owner != d {
		return 0, err
	}
	var first Address
	size, err := create[uintptr](&a.extent, c.Int(x), c.Int(at), c.Ptr(&first))
	return int(first + Address(size) - at), err
}

// PageSize returns the unit in which a range of that size is reserved and mapped.
func (a *API) PageSize(x Context, d Device, size int) (int, error) {
	unit, err := create[uintptr](&a.pageSize, c.Int(x), c.Int(d), c.Int(size))
	return int(unit), err
}

// Reserve sets addresses aside.
func (a *API) Reserve(x Context, size int) (Address, error) {
	return create[Address](&a.reserve, c.Int(x), null, c.Int(size))
}

// Unreserve gives back addresses, none of which is mapped.
func (a *API) Unreserve(x Context, at Address, size int) error {
	return a.unreserve.call(c.Int(x), c.Int(at), c.Int(size))
}

// Mapping is a device's memory behind reserved addresses.
type Mapping struct {
	at     Address
	size   int
	memory PhysicalMem
}

// Map backs reserved addresses with new memory of d.
func (a *API) Map(x Context, d Device, at Address, size int) (Mapping, error) {
	desc := &physicalMemDesc{base: tag(structureTypePhysicalMemDesc), size: uintptr(size)}
	memory, err := create[PhysicalMem](&a.physicalCreate, c.Int(x), c.Int(d), c.Ptr(desc))
	if err != nil {
		return Mapping{}, err
	}
	if err = a.mapTo.call(c.Int(x), c.Int(at), c.Int(size), c.Int(memory), none, c.Int(memoryAccessAttributeReadWrite)); err != nil {
		_ = a.physicalDestroy.call(c.Int(x), c.Int(memory)) // the first error says more
	}
	return Mapping{at, size, memory}, err
}

// Unmap undoes Map.
func (a *API) Unmap(x Context, m Mapping) error {
	return errors.Join(a.unmap.call(c.Int(x), c.Int(m.at), c.Int(m.size)), a.physicalDestroy.call(c.Int(x), c.Int(m.memory)))
}
