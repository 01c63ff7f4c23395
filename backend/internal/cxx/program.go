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
	"encoding/binary"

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

	fields      []field
	fixedShared int
}

// SharedBytes returns the shared memory to launch with: a multiple of 16, as Metal
// demands. If it is zero, the kernel takes none.
func (p *Program) SharedBytes(l *hal.Launch) int { return (p.fixedShared + l.Shared + 15) &^ 15 }

// Dispatch is one call that starts blocks of a launch.
type Dispatch struct {
	Launch *hal.Launch
	// Base is the index of the first block. A grid that is too large for one
	// call is cut into boxes, which differ in nothing else.
	Base [3]int
	// Address returns the device address of a span that is not empty.
	Address func(hal.Span) uint64
	// Empty is the address that an empty buffer is given.
	Empty uint64
}

// PutArgs fills dst[:p.ArgBytes]. It allocates nothing.
func (p *Program) PutArgs(dst []byte, d Dispatch) {
	clear(dst[:p.ArgBytes])
	for _, f := range p.fields {
		if bits := d.bits(f.source); f.size == 8 {
			binary.LittleEndian.PutUint64(dst[f.offset:], bits)
		} else {
			binary.LittleEndian.PutUint32(dst[f.offset:], uint32(bits))
		}
	}
}

func (d *Dispatch) bits(s source) uint64 {
	switch s.part {
	case partBase:
		return uint64(d.Base[s.index])
	case partGrid:
		return uint64(d.Launch.Grid[s.index])
	case partShared:
		return uint64(d.Launch.Shared)
	case partAddress:
		if span := d.Launch.Args[s.index].Span; span.Size > 0 {
			return d.Address(span)
		}
		return d.Empty
	default:
		return d.Launch.Args[s.index].Bits
	}
}

// source names a number that the host passes to the kernel.
type source struct {
	part  part
	index int // of the dimension or the parameter
}

type part uint8

const (
	partBase part = iota
	partGrid
	partShared // the bytes of the dynamic array
	partAddress
	partBits // a scalar, or a buffer's length
)

// field is where a number is passed.
type field struct {
	source
	offset, size int // in bytes; the size is 4 or 8
}
