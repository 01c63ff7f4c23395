// Package kernarg names the numbers that a host passes to a kernel, and finds them in a launch.
package kernarg

import (
	"encoding/binary"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Part is a kind of number.
type Part uint8

// The parts. Each target takes only some.
const (
	Spill   Part = iota // the address of the arguments that did not fit
	Base                // the first block of a dispatch, along a dimension
	Grid                // the blocks of the launch, likewise
	Block               // the threads of a block, likewise
	Shared              // the bytes of the dynamic shared array
	Local               // that array itself, where it is a parameter
	Address             // of a buffer
	Bits                // a scalar, or a buffer's length
)

// Source names a number.
type Source struct {
	Part  Part
	Index int // of the dimension or the parameter
}

// Of returns the part of a dimension or a parameter.
func (p Part) Of(index int) Source { return Source{p, index} }

// Field is where a number is passed.
type Field struct {
	Source
	Offset, Size int // in bytes; the size is 4 or 8
}

// Dispatch is one call that starts blocks of a launch.
type Dispatch struct {
	Launch *hal.Launch
	// Base is the index of the first block. A grid that is too large for one
	// call is cut into boxes, which differ in nothing else and share one spill.
	Base [3]int
	// Address returns the device address of a span that is not empty.
	Address func(hal.Span) uint64
	// Empty is the address that an empty buffer is given.
	Empty uint64
	// Spill is the device address of the spilled arguments, if there are any.
	Spill uint64
}

// Put writes a field of dst. It allocates nothing.
func (d *Dispatch) Put(dst []byte, f Field) {
	if bits := d.Value(f.Source); f.Size == 8 {
		binary.LittleEndian.PutUint64(dst[f.Offset:], bits)
	} else {
		binary.LittleEndian.PutUint32(dst[f.Offset:], uint32(bits))
	}
}

// Value returns a number. Of a [Local] it returns the size.
func (d *Dispatch) Value(s Source) uint64 {
	switch s.Part {
	case Spill:
		return d.Spill
	case Base:
		return uint64(d.Base[s.Index])
	case Grid:
		return uint64(d.Launch.Grid[s.Index])
	case Block:
		return uint64(d.Launch.Block[s.Index])
	case Shared, Local:
		return uint64(d.Launch.Shared)
	case Address:
		if span := d.Launch.Args[s.Index].Span; span.Size > 0 {
			return d.Address(span)
		}
		return d.Empty
	default:
		return d.Launch.Args[s.Index].Bits
	}
}
