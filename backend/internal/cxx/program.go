// Package cxx prints kernels as C++: HIP for AMD's GPUs, and Metal for Apple's.
//
// In both dialects a kernel has one argument, a struct that [Program.PutArgs] fills,
// and buffers are device addresses within it. HIP takes the struct by value. Metal
// takes it at buffer index 0 (setBytes), with each address a gpuAddress plus an offset,
// so the host must name the buffers to the encoder (useResource).
//
// All shared memory, the fixed arrays included, is one block whose size the launch
// gives: see [Program.SharedBytes]. In Metal it is threadgroup memory 0.
//
// Package shim runs the source on the CPU, for tests.
package cxx

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Entry is the name of every program's kernel function.
const Entry = "oxicuda_kernel"

// MaxArgBytes is the most that Program.ArgBytes can be.
const MaxArgBytes = 4096

// Program is a printed kernel, and what it takes to launch it.
type Program struct {
	Source string
	// ArgBytes is the size of the argument: a multiple of eight, and never zero.
	ArgBytes int

	fields      []kernarg.Field
	fixedShared int
	leastShared int // one if the source declares shared memory, which Metal may then not leave empty
}

// SharedBytes returns the shared memory to launch with: a multiple of 16, as Metal
// demands. If it is zero, the kernel takes none.
func (p *Program) SharedBytes(l *hal.Launch) int {
	return (max(p.fixedShared+l.Shared, p.leastShared) + 15) &^ 15
}

// PutArgs fills dst[:p.ArgBytes]. It allocates nothing.
func (p *Program) PutArgs(dst []byte, d kernarg.Dispatch) {
	clear(dst[:p.ArgBytes])
	for _, f := range p.fields {
		d.Put(dst, f)
	}
}
