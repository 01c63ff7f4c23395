// Package ir is the one form in which kernels pass from the builder to the
// back ends.
//
// Control flow is structured: blocks nest, and there are no jumps. A [Value]
// is assigned once and is visible from there to the end of its block; a [Var]
// carries state across blocks. Memory is a typed [Array] and an index, so a
// target without pointers can print it as a subscript.
//
// A kernel goes through [Verify] and [Analyze] once. Then, for each target and
// [Variant] that launches ask for, package pass rewrites a copy and a printer
// turns that into text.
package ir

// Kernel is a device function that the host launches. Once analysed it is
// shared between goroutines, and never changed.
type Kernel struct {
	Name   string // as its author wrote it: any text
	Params []*Param
	Arrays []*Array // the shared, local and constant arrays
	Body   *Block

	Block     [3]int // the block size that it must be launched with; zeros if any will do
	Cluster   int    // blocks in a cluster, along x; zero without clusters
	MinBlocks int    // blocks that should fit on one processor; zero leaves it to the compiler

	// Retrace builds the kernel again, with a position for each instruction. It
	// runs its author's code, which may now build something else. It may be nil.
	Retrace func() (*Kernel, error)

	// Set by Analyze.
	Needs Feature
	Wide  bool // it holds or stores an int that may not fit 32 bits, so only wide variants are right

	Index Type // set by lowering: what Index became
}

// ParamKind says how an argument reaches a kernel.
type ParamKind uint8

// The kinds of parameter.
const (
	ScalarParam ParamKind = iota
	BufferParam
	TensorParam // a buffer with a shape, moved in boxes by the tensor memory accelerator
)

// Access says what a kernel may do to a buffer.
type Access uint8

// The kinds of access.
const (
	Read Access = 1 << iota
	Write
	ReadWrite = Read | Write
)

// Param is one parameter of a kernel.
type Param struct {
	Kind   ParamKind
	Type   Type   // of the scalar, or of the elements
	Access Access // of a buffer or tensor

	Value *Value // stands for a scalar in the body
	Array *Array // stands for a buffer or tensor in the body

	Streaming bool // a buffer's loads and stores are the first that caches evict

	// A tensor is moved in boxes of this shape, outermost dimension first, that
	// lie in shared memory with this swizzle. Box is nil if the body never moves one.
	Box     []int
	Swizzle Swizzle
	TF32    bool // its float32 elements are rounded to TF32 as they are loaded

	// Set by Analyze: alignments of a buffer's first element, in bytes. Below
	// MinAlign the launch is refused; below VectorAlign it needs Variant.Unaligned.
	MinAlign, VectorAlign int
}

// Swizzle is the width in bytes (32, 64 or 128) of the rows whose 16-byte
// pieces are permuted in shared memory to avoid bank conflicts, or zero.
type Swizzle int

// Space says where an array lives.
type Space uint8

// The memory spaces.
const (
	Global   Space = iota // a buffer parameter
	Shared                // one for each block
	Local                 // one for each thread
	Constant              // read-only, filled by the kernel's author
)

// Array is typed memory that instructions reach by index.
type Array struct {
	Space Space
	Elem  Type
	Len   int      // zero if the launch sets it: a buffer, or the dynamic shared array
	Align int      // in bytes; not used for buffers
	Data  []uint64 // the elements of a constant array
	Param *Param   // of a buffer
}

// Variant is what a launch's arguments decide about the code that runs.
type Variant struct {
	// Wide makes Index 64 bits. Launches set it when a buffer's length, an int
	// argument, the grid's thread count or the count given to it reaches NarrowLimit.
	Wide bool
	// Unaligned splits vector accesses to buffers into scalar ones.
	Unaligned bool
	// Inexact makes OpIEEE false. A printer sets it if its devices lack FeatIEEE.
	Inexact bool
}

// NarrowLimit bounds the magnitudes that a launch with 32-bit indices starts
// from. It leaves room to add two of them, as a grid-stride loop does.
const NarrowLimit = 1 << 30

// SharedBytes returns the shared memory that the kernel's fixed-size arrays
// take, laid out in order. A dynamic array follows them.
func (k *Kernel) SharedBytes() int {
	_, size := k.SharedLayout()
	return size
}

// SharedLayout returns the byte offset of each shared array, and the size of
// the fixed part, which is also the offset of the dynamic array.
func (k *Kernel) SharedLayout() (offsets map[*Array]int, size int) {
	offsets = make(map[*Array]int)
	place := func(a *Array) {
		size = (size + a.Align - 1) / a.Align * a.Align
		offsets[a] = size
		size += a.Len * a.Elem.Size()
	}
	for _, a := range k.Arrays {
		if a.Space == Shared && a.Len > 0 {
			place(a)
		}
	}
	if a := k.DynamicShared(); a != nil {
		place(a)
	}
	return offsets, size
}

// DynamicShared returns the shared array whose size the launch sets, or nil.
func (k *Kernel) DynamicShared() *Array {
	for _, a := range k.Arrays {
		if a.Space == Shared && a.Len == 0 {
			return a
		}
	}
	return nil
}
