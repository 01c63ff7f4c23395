// Package hal is the one seam between OxiCUDA and hardware. Each back end
// implements it and calls [Register] from an init function.
//
// The seam is what Vulkan and WebGPU can offer as well as CUDA. Memory is a
// handle and an offset, never an address. Kernels arrive as IR, and arguments
// as a list that each back end binds in its own way. A back end checks no
// arguments, tracks no hazards and pools no device memory: the layer above does
// all that once, for every device.
//
// Every method may be called from any goroutine, at the same time as any other,
// except that nothing is used during or after its own Close.
package hal

import (
	"context"
	"time"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Backend is one way to reach devices, such as CUDA.
type Backend interface {
	// Name is the first part of its devices' names: "cuda".
	Name() string
	// Adapters lists the devices, loading the vendor's driver on first use.
	// If there are none it returns an *UnavailableError.
	Adapters() ([]Adapter, error)
}

// Adapter is a device that has not been opened.
type Adapter interface {
	Info() Info
	// Open opens the device. A non-empty limit, "portable" or an architecture
	// such as "sm_80", caps its features; an unknown one is ErrInvalid, and one
	// that the device cannot stand in for is ErrUnsupported.
	Open(limit string) (Device, error)
}

// Info describes a device.
type Info struct {
	Model    string // "NVIDIA H100 80GB HBM3"
	Driver   string // the version of whatever compiles its kernels
	Arch     string // what kernels are compiled for: "sm_90a"
	Software bool   // it computes on the CPU
	Features ir.Feature
	// Matrices lists the products that FeatCooperative allows, the device's favourite first.
	Matrices []ir.MatrixShape

	Processors   int // multiprocessors, or their like
	SubgroupSize int
	MaxThreads   int // in one block
	MaxBlock     [3]int
	MaxGrid      [3]int
	MaxShared    int   // bytes for one block
	Memory       int64 // bytes
	MaxBuffer    int64 // bytes in one allocation
}

// Device is an open device. After a kernel faults, every call on the device
// and on what it made returns an error that matches ErrFault, and the Close
// methods still return.
type Device interface {
	// Info reflects the limit that the device was opened with.
	Info() Info
	// Alloc returns size > 0 uninitialised bytes, aligned to Alignment.
	Alloc(size int) (Memory, error)
	NewQueue() (Queue, error)
	// NewEvent makes an event. Only timed events can be given to Event.Since.
	NewEvent(timed bool) (Event, error)
	// Compile builds a variant of an analysed kernel whose needs the device meets.
	Compile(k *ir.Kernel, v ir.Variant) (Program, error)
	// Load compiles code in the device's own language, such as PTX text.
	Load(image []byte) (Module, error)
	// Close frees compiled programs and the device. The caller has first closed
	// its queues, events, modules and memory.
	Close() error
}

// Alignment is the least alignment of an allocation, in bytes.
const Alignment = 256

// Memory is one allocation on a device.
type Memory interface {
	// Close frees it at once: no enqueued work may still use it.
	Close() error
}

// Span is a range of bytes in an allocation. Memory may be nil if Size is zero.
type Span struct {
	Memory       Memory
	Offset, Size int
}

// Queue runs work in the order given, without waiting for the host to ask.
// Its methods keep none of the slices and pointers that they are passed.
type Queue interface {
	// Launch enqueues a kernel, and allocates nothing on a real GPU. One queue is
	// given one launch at a time, so that launching need take no lock.
	Launch(p Program, l *Launch) error
	// Upload enqueues a copy of src, which may be reused when it returns.
	Upload(dst Span, src []byte) error
	// Download waits for earlier work, without spinning for long, and then fills dst.
	Download(dst []byte, src Span) error
	// Copy enqueues a copy between spans of one size that do not overlap.
	Copy(dst, src Span) error
	// Zero enqueues the clearing of a span.
	Zero(dst Span) error
	// Record makes e stand for the work enqueued so far.
	Record(e Event) error
	// Await holds later work until the work that e stands for now has finished.
	// The event may be recorded again or closed as soon as Await returns.
	Await(e Event) error
	// Call runs f, once, after earlier work, and holds later work until f returns.
	// If the device faults first, f may never run. f must not use the device.
	Call(f func()) error
	// Close releases the queue, whose work has finished or faulted.
	Close() error
}

// Event is a point in a queue. One that was never recorded is done.
type Event interface {
	Done() (bool, error)
	// Wait blocks until the event is done or ctx ends. A short wait returns
	// within microseconds of the work, and a long one leaves the CPU idle.
	Wait(ctx context.Context) error
	// Since returns the device time from start to this event. Both are done.
	Since(start Event) (time.Duration, error)
	Close() error
}

// Program is a kernel compiled for one device, and only that device reads it.
type Program interface {
	// Name is the kernel's name, for messages.
	Name() string
}

// Module is loaded foreign code.
type Module interface {
	// Function finds an entry point, or returns ErrNotFound. Its program takes
	// one Arg for each parameter: a buffer's address if Span.Memory is set, and
	// otherwise Bits. For a parameter of more than WordSize bytes, Bits is where
	// they start in Launch.Data.
	Function(name string) (Program, []ForeignParam, error)
	// Close unloads the module, none of whose functions is still running.
	Close() error
}

// ForeignParam is what a foreign kernel declares of one parameter.
type ForeignParam struct {
	Size int
	Type ir.Type // ir.Invalid for untyped bits and for structs
}

// Launch is one run of a program. It has been checked against the kernel and
// the device's limits, and the grid is not empty.
type Launch struct {
	Grid, Block [3]int
	Shared      int   // bytes for the dynamic shared array
	Args        []Arg // one for each parameter

	// Only a program that is an [Inspector] is given the rest, apart from the
	// hints in Mode, which any device may ignore.
	Mode
	Data  []byte  // the arguments that are wider than WordSize
	Reach []Reach // what the kernel may touch beside the spans of Args
}

// WordSize is the most bytes that Arg.Bits holds.
const WordSize = 8

// Mode is how a launch's blocks are scheduled. Its zero value is the ordinary way.
type Mode struct {
	Cluster     Cluster // zeros if the kernel declares its own, or has none
	Cooperative bool    // all the blocks run at once
	Unconfined  bool    // the kernel may touch any of the device's memory
	Dependent   bool    // a hint: it may start before the previous kernel has ended
	Priority    int8    // a hint, on CUDA's scale, where less is more urgent; zero for the queue's
}

// Cluster is the extent of a cluster, in blocks.
type Cluster [3]uint8

// Blocks returns the number of blocks in the cluster.
func (c Cluster) Blocks() int { return int(c[0]) * int(c[1]) * int(c[2]) }

// Reach is memory that a kernel finds through a struct, a tensor map or a stored pointer.
type Reach struct {
	Span     Span
	ReadOnly bool
	At       int        // where in Launch.Data the span's address goes, or Nowhere
	Map      *TensorMap // if set, this goes there in place of the address
}

// Nowhere is the Reach.At of memory whose address the kernel already has.
const Nowhere = -1

// TensorMap describes a foreign kernel's tensor. It never changes.
type TensorMap struct {
	Param ir.Param // its Type, Box and Swizzle
	Shape Shape
}

// TensorMapSize is the bytes in an encoded tensor map.
const TensorMapSize = 128

// Arg is one argument.
type Arg struct {
	Bits  uint64 // a scalar in its parameter's type, extended as ir.Type.Wrap does; a buffer's length in elements
	Span  Span   // a buffer's or tensor's bytes
	Shape Shape  // a tensor's

	ReadOnly bool // a foreign kernel does not write Span
}

// MaxRank is the most dimensions that a tensor argument has.
const MaxRank = 5

// Shape lays a tensor over a span, outermost dimension first. Strides are in
// elements, and the innermost is one.
type Shape struct {
	Rank          int
	Dims, Strides [MaxRank]int
	Edge          bool // a box has only as many rows as the tensor has after its whole boxes, if it has any
}
