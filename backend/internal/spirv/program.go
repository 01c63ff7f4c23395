// Package spirv writes kernels as SPIR-V, in either flavour.
//
// [WriteKernel] makes SPIR-V 1.2 of the Kernel flavour, for Level Zero. Buffers
// and scalars are the entry point's parameters, which [Kernel.Args] lists.
//
// [Write] makes SPIR-V 1.5 compute shaders, for Vulkan 1.2 and later.
// A shader binds no descriptors. Buffers are device addresses, which travel with
// the other arguments in push constants; [Program.PutArgs] lays those out. What a
// launch decides and a pipeline must know is in [Program.Constants].
package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Entry is the name of every shader's entry point.
const Entry = "main"

// Granule is what a host rounds its allocations up to, in bytes. A shader may
// reach the whole word that a buffer's last element lies in.
const Granule = 4

// Program is a written kernel, and what it takes to launch it.
type Program struct {
	Code []uint32

	// PushBytes is the size of the push constants, a multiple of four. It may be zero.
	PushBytes int
	// SpillBytes, unless it is zero, is the size of the arguments that did not fit.
	// They go in device memory aligned to 16 bytes, and stay until the launch has run.
	SpillBytes int

	// Subgroups is set if the kernel depends on subgroups. Its workgroup is then one
	// row of all the block's threads. Its pipelines should require Target.SubgroupSize,
	// and full subgroups whenever that divides the number of threads.
	Subgroups bool

	fields []field
	block  [3]int // zeros unless the kernel fixes it
	// The bytes in an element of the dynamic shared array, and in a unit of its storage.
	sharedElem, sharedUnit int
}

// Constants holds the specialization constants of a pipeline: the one whose id
// is i at index i. A module need not declare them all. What it ignores is zero,
// so launches with equal Constants can share a pipeline.
type Constants [numConstants]uint32

// The ids of the specialization constants.
const (
	constBlock       = 0 // x, y and z
	constThreads     = 3
	constSharedLen   = 4 // elements in the dynamic shared array
	constSharedUnits = 5 // the length that it is declared with
	numConstants     = 6
)

// Constants returns what the pipeline for l must be specialized with.
func (p *Program) Constants(l *hal.Launch) Constants {
	var c Constants
	if p.block[0] == 0 {
		x, y, z := uint32(l.Block[0]), uint32(l.Block[1]), uint32(l.Block[2])
		c[constBlock], c[constBlock+1], c[constBlock+2], c[constThreads] = x, y, z, x*y*z
	}
	if p.sharedElem > 0 {
		c[constSharedLen] = uint32(l.Shared / p.sharedElem)
		c[constSharedUnits] = uint32(max(1, (l.Shared+p.sharedUnit-1)/p.sharedUnit))
	}
	return c
}

// PutArgs fills push[:p.PushBytes] and spill[:p.SpillBytes]. It allocates nothing.
func (p *Program) PutArgs(push, spill []byte, d kernarg.Dispatch) {
	for _, f := range p.fields {
		dst := push
		if f.spilled {
			dst = spill
		}
		d.Put(dst, f.Field)
	}
}
