package mtl

import "github.com/oxicuda-go/oxicuda/internal/dynlib"

var (
	deviceName       = declare("MTL::Device", "name")
	deviceSupports   = declare("MTL::Device", "supportsFamily:")
	deviceUnified    = declare("MTL::Device", "hasUnifiedMemory")
	deviceWorkingSet = declare("MTL::Device", "recommendedMaxWorkingSetSize")
	deviceAllocated  = declare("MTL::Device", "currentAllocatedSize")
	deviceMaxBuffer  = declare("MTL::Device", "maxBufferLength")
	deviceMaxShared  = declare("MTL::Device", "maxThreadgroupMemoryLength")
	deviceNewBuffer  = declare("MTL::Device", "newBufferWithLength:options:")
	deviceNewQueue   = declare("MTL::Device", "newCommandQueue")
	deviceNewFence   = declare("MTL::Device", "newFence")
	bufferContents   = declare("MTL::Buffer", "contents")
	bufferAddress    = declare("MTL::Buffer", "gpuAddress")
)

// Device is an MTLDevice.
type Device struct{ Object }

// Devices lists the GPUs, which last as long as the process.
func Devices() []Device {
	array := Object{lib.copyAllDevices.Call()}
	defer array.Release()
	devices := make([]Device, array.send(arrayCount))
	for i := range devices {
		devices[i].Object = array.get(arrayAt, dynlib.Int(i)).get(objectRetain)
	}
	return devices
}

// Description is what never changes about a GPU.
type Description struct {
	Name    string
	Unified bool // it has no memory of its own
	// The bytes that it can use without slowing, that one buffer may have, and that one block may share.
	WorkingSet, MaxBuffer, MaxShared int64
}

// Describe asks a GPU about itself.
func (d Device) Describe() Description {
	return Description{
		Name: d.get(deviceName).text(), Unified: d.ask(deviceUnified),
		WorkingSet: int64(d.send(deviceWorkingSet)), MaxBuffer: int64(d.send(deviceMaxBuffer)), MaxShared: int64(d.send(deviceMaxShared)),
	}
}

// Supports reports whether the GPU has a family's features.
func (d Device) Supports(f Family) bool { return d.ask(deviceSupports, dynlib.Int(f)) }

// Allocated returns the bytes that this process has on the GPU.
func (d Device) Allocated() int64 { return int64(d.send(deviceAllocated)) }

// NewQueue makes a command queue.
func (d Device) NewQueue() Queue { return Queue{d.get(deviceNewQueue)} }

// Fence is an MTLFence, which orders the encoders of one queue.
type Fence struct{ Object }

// NewFence makes a fence.
func (d Device) NewFence() Fence { return Fence{d.get(deviceNewFence)} }

// Buffer is an MTLBuffer.
type Buffer struct{ Object }

// NewBuffer allocates at least one byte, and no more than a buffer may have.
func (d Device) NewBuffer(size int, s Storage) Buffer {
	return Buffer{d.get(deviceNewBuffer, dynlib.Int(size), dynlib.Int(s))}
}

// Address returns where kernels find the buffer.
func (b Buffer) Address() uint64 { return uint64(b.send(bufferAddress)) }

// Contents returns the first size bytes of a shared buffer.
func (b Buffer) Contents(size int) []byte { return bytesAt(b.send(bufferContents), size) }
