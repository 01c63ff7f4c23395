// Package nvptx prints kernels as PTX, for NVIDIA's driver and for the emulator.
package nvptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// Program is a printed kernel, and what it takes to launch it.
type Program struct {
	Text   string // ASCII
	Entry  string
	Params []Param // of the entry, in order
	// DynamicShared is the dynamic shared memory that the kernel's own arrays
	// need, in bytes. A launch asks for this plus the size of its dynamic array.
	DynamicShared int
}

// Param is one parameter of the printed entry. A buffer becomes two.
type Param struct {
	Arg  int // the index of the kernel parameter that it comes from
	Part Part
	Size int // in bytes
}

// Part is the piece of an argument that a PTX parameter carries.
type Part uint8

// The parts.
const (
	Bits      Part = iota // the low Size bytes of a scalar, or of a buffer's length
	Address               // a buffer's global address
	TensorMap             // a 128-byte tensor map; boxes read zeros outside the tensor
)

// Print lowers a variant of an analysed kernel for arch, and prints it.
func Print(k *ir.Kernel, v ir.Variant, arch Arch) (*Program, error) {
	panic("unfinished")
}
