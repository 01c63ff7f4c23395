// Package wgsl prints kernels as WGSL, for wgpu-native and for browsers.
//
// A shader is printed for one [Layout], which holds all that WGSL must know in
// advance and a launch decides. Its resources are in bind group 0: the
// arguments at binding 0, as a uniform buffer that [Program.AppendArgs] fills,
// and Program.Bindings[i] at binding i+1, as a storage buffer.
package wgsl

import (
	"encoding/binary"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Entry is the name of every shader's entry point.
const Entry = "main"

// Granule is what the offset and the size of a bound range must be multiples
// of, in bytes. A host rounds its allocations up to it.
const Granule = 16

// Target describes a device and its compiler.
type Target struct {
	// Subgroups is set if the device was opened with subgroup operations.
	Subgroups bool
	// Naga is set for wgpu-native, which has subgroups without the directive
	// that the standard asks for, and refuses the directive.
	Naga bool
	// MaxBindings is maxStorageBuffersPerShaderStage.
	MaxBindings int
	// MaxShared is maxComputeWorkgroupStorageSize.
	MaxShared int
}

// Features returns all that kernels may use on the target.
func (t Target) Features() ir.Feature {
	if t.Subgroups {
		return ir.FeatSubgroups
	}
	return 0
}

// Program is a printed kernel, and what it takes to launch it.
type Program struct {
	Text     string // ASCII
	Bindings []Binding
	// ArgsSize is the number of bytes that AppendArgs adds, a multiple of 16.
	ArgsSize int

	params []placement
	tables []byte // the end of the arguments
}

// placement says where an argument's elements are.
type placement struct {
	binding  int // an index into Bindings, or -1 if it has none
	elemSize int
}

// Binding is a storage buffer, through which the kernel reaches one or more
// views of one allocation.
type Binding struct {
	Params   []int // the indices of those views among the arguments
	Writable bool  // its type is "storage", not "read-only-storage"
}

// The arguments are 32-bit words: the first block and the grid, each padded to
// four words, and then two for each parameter. Those are a scalar's bits and
// nothing, or a buffer's length and its offset from the bound range, in elements.
// The larger tables follow, each from a multiple of 16 bytes.
const (
	maxArgsSize = 64 << 10 // the least maxUniformBufferBindingSize
	headerBytes = 32
	paramBytes  = 8
)

// AppendArgs appends the contents of the uniform buffer for one dispatch.
// ranges[i] is what is bound for p.Bindings[i]: any range that holds its views.
// A grid that is too large for one dispatch is cut into boxes, and base is the
// index of this box's first block.
func (p *Program) AppendArgs(dst []byte, l *hal.Launch, ranges []hal.Span, base [3]int) []byte {
	end := len(dst) + p.ArgsSize - len(p.tables)
	for _, n := range [...]int{base[0], base[1], base[2], 0, l.Grid[0], l.Grid[1], l.Grid[2], 0} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	for i, arg := range l.Args {
		offset := 0
		if at := p.params[i]; at.binding >= 0 {
			offset = (arg.Span.Offset - ranges[at.binding].Offset) / at.elemSize
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(arg.Bits))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(offset))
	}
	for len(dst) < end {
		dst = append(dst, 0)
	}
	return append(dst, p.tables...)
}

// carry adds a table to the arguments, if there is room.
func (p *Program) carry(words []uint64) bool {
	size := roundUp(4*len(words), 16)
	if p.ArgsSize+size > maxArgsSize {
		return false
	}
	table := make([]byte, size)
	for i, word := range words {
		binary.LittleEndian.PutUint32(table[4*i:], uint32(word))
	}
	p.ArgsSize, p.tables = p.ArgsSize+size, append(p.tables, table...)
	return true
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
