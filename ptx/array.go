package ptx

import (
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// In is a buffer argument that the kernel only reads.
//
// Indices into buffers and arrays are checked by the emulator, not by GPUs.
type In[T dtype.Number] struct{ array[T] }

// Out is a buffer argument that the kernel only writes.
type Out[T dtype.Number] struct{ array[T] }

// InOut is a buffer argument that the kernel reads and writes.
type InOut[T dtype.Number] struct{ array[T] }

// Shared is an array that the threads of one block have in common.
type Shared[T dtype.Number] struct{ array[T] }

// Local is an array that belongs to one thread. Unlike a Go slice of [Var], it
// takes indices that are known only on the device, and is slower for it.
type Local[T dtype.Number] struct{ array[T] }

// Table is a constant array that is compiled into the kernel.
type Table[T dtype.Number] struct{ array[T] }

func (x *In[T]) bind(k *Builder)    { x.array = array[T](k.bufferParam(typeOf[T](), ir.Read)) }
func (x *Out[T]) bind(k *Builder)   { x.array = array[T](k.bufferParam(typeOf[T](), ir.Write)) }
func (x *InOut[T]) bind(k *Builder) { x.array = array[T](k.bufferParam(typeOf[T](), ir.ReadWrite)) }

// NewShared makes an uninitialised shared array of n elements, which lasts as
// long as the block.
func NewShared[T dtype.Number](k *Builder, n int) (x Shared[T]) {
	x.array = array[T](k.newShared(typeOf[T](), n))
	return x
}

// DynamicShared returns the kernel's one shared array whose size each launch chooses.
func DynamicShared[T dtype.Number](k *Builder) (x Shared[T]) {
	x.array = array[T](k.dynamicShared(typeOf[T]()))
	return x
}

// NewLocal makes an uninitialised local array of n elements.
func NewLocal[T dtype.Number](k *Builder, n int) (x Local[T]) {
	x.array = array[T](k.newLocal(typeOf[T](), n))
	return x
}

// NewTable makes a constant array of data. A kernel's tables take at most
// 64 KiB in all, and equal ones are stored once.
func NewTable[T dtype.Number](k *Builder, data []T) (x Table[T]) {
	x.array = array[T](k.newTable(typeOf[T](), len(data), func(i int) any { return data[i] }))
	return x
}

// array is what all kinds of memory are. It has no methods, and each kind declares its
// own: Go would compile a promoted method again for each type that it passes through.
type array[T dtype.Number] struct {
	k *Builder
	a *ir.Array
}
