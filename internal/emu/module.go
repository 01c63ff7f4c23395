package emu

import (
	"context"
	"errors"
)

// Module is decoded PTX. It is safe for concurrent use.
type Module struct{ kernels []*Kernel }

// Load decodes PTX text for a GPU of compute capability sm/10. Its errors are
// *syntax.Error, which gives the line.
func Load(text string, sm int) (*Module, error) { return nil, errors.New("unfinished") }

// Kernels returns the entries, in the order of the text.
func (m *Module) Kernels() []*Kernel { return m.kernels }

// Kernel returns the entry of that name, or nil.
func (m *Module) Kernel(name string) *Kernel { return nil }

// Kernel is an entry of a module. Its fields must not be changed.
type Kernel struct {
	Name         string
	Params       []Param
	StaticShared int    // bytes
	MaxThreads   int    // in a block, from .maxntid or else 1024
	Block        [3]int // from .reqntid, or zeros
	Cluster      [3]int // from .reqnctapercluster, or ones
}

// Param is a parameter of a kernel.
type Param struct {
	Name  string
	Type  string // as declared, without the dot: "u64", "f32", "b8"
	Size  int    // in bytes
	Array bool   // it is declared as an array, as structs and tensor maps are
}

// Launch is one run of a kernel.
type Launch struct {
	Grid, Block [3]int
	Shared      int      // bytes of dynamic shared memory
	Params      [][]byte // little-endian, each of its parameter's size
	// Views, unless nil, are the only global memory that the kernel may touch,
	// apart from its module's variables. They may overlap.
	Views []View
	// Checks turns on the checks for races, missing waits and missing fences.
	Checks bool
}

// View is a range of global memory that a launch may read.
type View struct {
	Addr     uint64
	Size     int
	Writable bool
}

// Run runs the kernel to its end, on all cores. It returns a *Fault for an error
// in the kernel, ErrInvalid for one in the launch, or the context's error.
func (k *Kernel) Run(ctx context.Context, mem *Memory, l Launch) error {
	return errors.New("unfinished")
}
