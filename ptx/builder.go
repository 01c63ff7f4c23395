package ptx

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Builder records one kernel. It is valid only while the kernel's body runs,
// and only on that goroutine.
type Builder struct {
	kernel  *ir.Kernel
	emitter ir.Emitter // its block is the innermost open one, or nil after the trace
	tracing

	hasLoop       bool
	namedBarriers int
	setsRegisters bool
	multicast     uint16 // every rank that a load is sent to
}

// tracing says what a run of the body does besides recording.
type tracing struct {
	twice  bool // each loop's body is traced twice, and the two compared
	locate bool // each instruction gets its position, which takes most of the time
}

func newBuilder(name string, how tracing) *Builder {
	body := new(ir.Block)
	return &Builder{kernel: &ir.Kernel{Name: name, Body: body}, emitter: ir.Emitter{Block: body}, tracing: how}
}

// Fail ends the build with an error at the caller's line. Helpers that build
// part of a kernel use it to refuse their arguments. It does not return.
func (k *Builder) Fail(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// check refuses the builder of a zero value, or of one that has outlived its trace.
func (k *Builder) check() {
	switch {
	case k == nil:
		k.Fail("a zero value is used; values, variables and arrays come from the builder")
	case k.emitter.Block == nil:
		k.Fail("something from another kernel, or from an earlier run of this body, is used")
	}
}

// at returns the emitter, set to the author's current line.
func (k *Builder) at() *ir.Emitter {
	k.check()
	if k.locate {
		k.emitter.Pos = ir.Here()
	}
	return &k.emitter
}

// do records an instruction that has no results.
func (k *Builder) do(op ir.Op, attr ir.Attr, args ...*ir.Value) {
	k.at().Emit(ir.Instr{Op: op, Attr: attr, Args: args})
}

// count checks a number that an instruction holds.
func (k *Builder) count(what string, n, lo, hi int) ir.Count {
	k.check()
	if n < lo || n > hi {
		k.Fail("%s is %d; it must be from %d to %d", what, n, lo, hi)
	}
	return ir.Count(n)
}

// maxThreads is the largest block on any device.
const maxThreads = 1024

// SetBlock fixes the size of a block, in one to three dimensions. Launches then
// use it by default and refuse any other, and [Builder.BlockDim] is a constant.
func (k *Builder) SetBlock(size ...int) {
	k.count("the number of dimensions", len(size), 1, 3)
	block := [3]int{1, 1, 1}
	for i, n := range size {
		block[i] = int(k.count("a block's size", n, 1, maxThreads))
	}
	k.count("a block's thread count", block[0]*block[1]*block[2], 1, maxThreads)
	k.kernel.Block = block
}

// SetMinBlocks asks the compiler to use so few registers that n blocks fit on
// one multiprocessor. It goes with [Builder.SetBlock].
func (k *Builder) SetMinBlocks(n int) {
	k.kernel.MinBlocks = int(k.count("the number of blocks", n, 1, 32))
}

// Comment puts text into the generated code, for its readers.
func (k *Builder) Comment(text string) { k.do(ir.OpComment, ir.Text(text)) }
