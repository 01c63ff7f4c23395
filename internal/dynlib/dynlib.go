// Package dynlib calls C functions in shared libraries, without cgo.
//
// Every driver is loaded through it. Only blas/cublas and oxicuda/collective, which may not
// import this module, use purego besides. Under the build tag nodynlib, and on
// platforms where no GPU driver could be loaded, it links nothing foreign and
// [Open] fails with the reason.
package dynlib

import (
	"sync"
	"unsafe"
)

// Library is a loaded shared library. It stays loaded for the life of the
// process, because GPU drivers start threads that outlive any unloading.
type Library struct{ handle uintptr }

// Open loads a library, given its path or a name for the system to search for.
// The error does not repeat the name.
func Open(name string) (*Library, error) {
	handle, err := open(name)
	if err != nil {
		return nil, err
	}
	return &Library{handle}, nil
}

// Func returns the function of that name, or zero if the library has none.
func (l *Library) Func(name string) Func { return Func(lookup(l.handle, name)) }

// Func is the address of a C function whose parameters and result are integers
// and pointers.
type Func uintptr

// MaxArgs is the most arguments that a call may have.
const MaxArgs = 24

// Arg is one argument of a call.
type Arg struct {
	word uintptr
	ptr  unsafe.Pointer
}

// Integer is any type that C passes in an integer register.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Int passes an integer, a handle, or an address outside Go's memory.
func Int[T Integer](v T) Arg { return Arg{word: uintptr(v)} }

// Ptr passes a pointer, which is valid until the call returns. What it points
// to escapes to the heap, so a call that must not allocate reuses that memory.
func Ptr[T any](p *T) Arg { return Arg{ptr: unsafe.Pointer(p)} }

// Pointer is [Ptr] for a void*.
func Pointer(p unsafe.Pointer) Arg { return Arg{ptr: p} }

// String passes a NUL-terminated copy of s.
func String(s string) Arg { return Ptr(&append([]byte(s), 0)[0]) }

// frame holds a call's arguments. Storing the pointers here is what moves
// their targets off the stack, which may move, and keeps them alive.
type frame struct {
	words [MaxArgs]uintptr
	keep  [MaxArgs]unsafe.Pointer
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// Call calls f, which must not be zero, and allocates nothing. Only as many
// low bits of the result as its C type has are meaningful.
func (f Func) Call(args ...Arg) uintptr {
	fr := frames.Get().(*frame)
	for i, a := range args {
		fr.words[i] = a.word
		if a.ptr != nil {
			fr.words[i], fr.keep[i] = uintptr(a.ptr), a.ptr
		}
	}
	result := call(uintptr(f), fr.words[:len(args)])
	clear(fr.keep[:len(args)])
	frames.Put(fr)
	return result
}

// Prepared is a call of a function that returns a C int, for the path that launches
// kernels. Its caller keeps it on the heap, with whatever the arguments point to.
type Prepared struct {
	Func Func
	Args [11]uintptr // a function may take fewer
}

// NewCallback returns a C function of one pointer-sized argument that calls f,
// on any thread. A process can make only about 2,000, and none is ever freed.
func NewCallback(f func(arg uintptr)) Func {
	// Windows insists on a result.
	return Func(newCallback(func(arg uintptr) uintptr { f(arg); return 0 }))
}
