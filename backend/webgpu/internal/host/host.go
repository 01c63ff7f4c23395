// Package host is the part of WebGPU that the back end uses, which wgpu-native
// and browsers each provide. WebGPU's rules hold here: offsets and sizes are
// multiples of four, and a copy is between two buffers.
//
// Errors are of type *hal.Error. One that matches hal.ErrFault means that the
// device is lost.
package host

import "github.com/oxicuda-go/oxicuda/internal/hal"

// Adapter is a device that has not been opened.
type Adapter interface {
	Info() Info
	// Open asks for all the limits and features in Info.
	Open() (Device, error)
}

// Info describes an adapter.
type Info struct {
	Model, Driver string
	Software      bool
	Naga          bool // shaders are compiled by wgpu
	Timestamps    bool
	// SubgroupSize is zero unless the device has subgroups of one known size.
	// WebGPU cannot ask for a size, so the others are of no use to kernels.
	SubgroupSize int
	Limits
}

// Limits are those of WebGPU's limits that matter to computing.
type Limits struct {
	BufferSize, BindingSize int64
	StorageBuffers          int // in one shader
	SharedBytes             int
	Threads                 int
	Block                   [3]int
	Grid                    int // blocks along each axis of one dispatch
}

// ArgsAlignment is the most that any device asks of a uniform buffer's offset.
const ArgsAlignment = 256

// Device is an open device. One goroutine at a time uses Write, Submit, Read
// and the submissions; the other methods may be called at any time.
type Device interface {
	NewBuffer(size int, usage Usage) (Buffer, error)
	NewPipeline(s Shader) (Pipeline, error)
	// NewGroup binds the pipeline's uniform, which each dispatch places in args,
	// and the whole of each storage buffer.
	NewGroup(p Pipeline, args Buffer, storage []Buffer) (Group, error)
	// Write fills the start of dst, between the last submission and the next.
	Write(dst Buffer, data []byte) error
	Submit(commands []Command) (Submission, error)
	// Read fills parts from the first size bytes of an idle Readback buffer.
	Read(src Buffer, size int, parts []Part) error
	// TickPeriod returns the nanoseconds in one tick of a timestamp.
	TickPeriod() float64
	// Release frees the device, after everything that it made.
	Release()
}

// Usage is a set of WebGPU's buffer usage flags.
type Usage uint64

// The flags, as both the C header and the JavaScript API number them.
const (
	MapRead      Usage = 0x001
	CopySrc      Usage = 0x004
	CopyDst      Usage = 0x008
	Uniform      Usage = 0x040
	Storage      Usage = 0x080
	QueryResolve Usage = 0x200

	// Readback is the usage of a buffer that the host reads.
	Readback = MapRead | CopyDst
)

// The objects that a device makes.
type (
	// Buffer is device memory.
	Buffer interface{ Release() }
	// Pipeline is a compiled shader with its layout.
	Pipeline interface{ Release() }
	// Group is a pipeline's bind group.
	Group interface{ Release() }
)

// Shader is WGSL whose resources are in group 0: a uniform buffer at binding 0,
// and storage buffers after it.
type Shader struct {
	Text, Entry string
	ArgsSize    int
	Writable    []bool // of each storage buffer
}

// Op says what a command does.
type Op uint8

// The commands, and the fields that each uses.
const (
	Dispatch  Op = iota // Group, Grid, and the arguments at SrcOffset
	Copy                // Dst, DstOffset, Src, SrcOffset and Size
	Clear               // Dst, DstOffset and Size
	Timestamp           // the device's clock, as TimestampSize bytes at Dst and DstOffset
)

// TimestampSize is the size of a timestamp, a little-endian count of ticks.
const TimestampSize = 8

// Command is one step of a submission, which sees all that earlier ones wrote.
type Command struct {
	Op                         Op
	Group                      Group
	Grid                       [3]int
	Dst, Src                   Buffer
	DstOffset, SrcOffset, Size int
}

// Submission is work that the device has been given.
type Submission interface {
	// Wait blocks, leaving the CPU idle, until the work has finished.
	Wait() error
}

// Part is where some bytes of a buffer are wanted. Neither its offset nor its
// length need be a multiple of four.
type Part struct {
	Offset int
	Dst    []byte
}

// Lost returns the error for a device that was lost.
func Lost(message string) error {
	return &hal.Error{Kind: hal.ErrFault, Cause: "the WebGPU device was lost: " + message, Cure: "close the device and open it again"}
}

// OutOfMemory returns the error for an allocation that WebGPU refused.
func OutOfMemory(message string) error {
	return &hal.Error{Kind: hal.ErrOutOfMemory, Cause: "WebGPU is out of memory: " + message, Cure: "close some buffers, or use smaller ones"}
}

// Refused returns the error for anything else that WebGPU would not do. Its
// kind is hal.ErrCompile for a shader, and otherwise hal.ErrInvalid.
func Refused(kind error, what, message string) error {
	return &hal.Error{Kind: kind, Cause: "WebGPU refused " + what + ": " + message}
}
