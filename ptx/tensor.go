package ptx

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Swizzle is a way to lay rows out in shared memory so that reading down a
// column causes no bank conflicts. Its value is the width of a row in bytes.
// The 16-byte piece at byte offset a moves to a ^ (a>>3 & (width-16)).
type Swizzle int

// The swizzles.
const (
	NoSwizzle  Swizzle = 0
	Swizzle32  Swizzle = 32
	Swizzle64  Swizzle = 64
	Swizzle128 Swizzle = 128
)

// alignFor places a shared array so that the swizzle's pattern starts with it.
func (x region) alignFor(s Swizzle) ir.Swizzle {
	if s != NoSwizzle && s != Swizzle32 && s != Swizzle64 && s != Swizzle128 {
		x.k.Fail("there is no swizzle of %d bytes", s)
	}
	x.k.check()
	x.a.Align = max(x.a.Align, 128, 8*int(s))
	return ir.Swizzle(s)
}

// Box is the piece of a tensor that one copy moves. In shared memory it is
// dense and row-major, and starts at a multiple of 128 bytes or of eight
// swizzled rows. In the tensor it starts a multiple of 16 bytes along a row.
// All the copies of one tensor have the same box.
type Box struct {
	// Dims has the tensor's rank, outermost first, each at most 256. A row, the
	// innermost, is a multiple of 16 bytes, and as wide as any swizzle.
	Dims    []int
	Swizzle Swizzle
}

// TensorIn is an argument that the tensor memory accelerator reads in boxes.
// The launch supplies a buffer and its shape, and builds the hardware's tensor
// map from those and the kernel's [Box]. It needs [FeatureTMA].
type TensorIn[T dtype.Number] struct{ global array[T] }

// TensorOut is an argument that the tensor memory accelerator writes in boxes.
// It writes whole 16-byte pieces, so a launch refuses rows that end inside one.
type TensorOut[T dtype.Number] struct{ global array[T] }

// tensor is to [TensorIn] and [TensorOut] what untyped is to [Val].
type tensor region

func (t *TensorIn[T]) bind(k *Builder) {
	t.global = array[T](k.arrayParam(ir.TensorParam, typeOf[T](), ir.Read))
}

func (t *TensorOut[T]) bind(k *Builder) {
	t.global = array[T](k.arrayParam(ir.TensorParam, typeOf[T](), ir.Write))
}

// Prefetch starts to fetch the tensor map, so that the first copy starts sooner.
func (t TensorIn[T]) Prefetch() { tensor(t.global).prefetch() }

// Prefetch is as [TensorIn.Prefetch].
func (t TensorOut[T]) Prefetch() { tensor(t.global).prefetch() }

func (t tensor) prefetch() { t.k.do(ir.OpTensorPrefetch, t.attr(0)) }

// RoundToTF32 has every load from a tensor of float32 round its elements to the
// nearest TF32, at no cost. Tensor cores would otherwise drop their last 13 bits,
// which biases a product towards zero.
func (t TensorIn[T]) RoundToTF32() { tensor(t.global).roundToTF32() }

func (t tensor) roundToTF32() {
	p := t.attr(0).Param
	if p.Type != ir.F32 {
		t.k.Fail("only float32 is rounded to TF32, not %v", p.Type)
	}
	p.TF32 = true
}

// Load starts to copy the box whose first element has the given coordinates to
// dst at index to. What lies outside the tensor reads as zero. The box's bytes,
// all of them, count towards those that done expects. One thread calls it.
func (t TensorIn[T]) Load(dst Shared[T], to Int, done MBarrier, box Box, coords ...Int) {
	t.Multicast(0, dst, to, done, box, coords...)
}

// Multicast is Load into each block of the cluster whose rank is a set bit of
// ranks, at the same index and barrier in each. With no ranks it is Load.
func (t TensorIn[T]) Multicast(ranks uint16, dst Shared[T], to Int, done MBarrier, box Box, coords ...Int) {
	tensor(t.global).load(ranks, region(dst.array), to, done, box, coords)
}

func (t tensor) load(ranks uint16, dst region, to Int, done MBarrier, box Box, coords []Int) {
	in := dst.access(ir.OpTensorLoad, t.attr(ranks), to, done.i.use())
	in.Arrays = append(in.Arrays, done.words.a)
	t.copyBox(in, dst, box, coords)
	dst.k.multicast |= ranks
}

// Store starts to copy a box from src at index from into the tensor, dropping
// what lies outside. One thread calls it, after each thread that wrote the box
// has called [Builder.FenceAsync] and met it at a barrier.
//
// No coordinate is negative. The hardware writes whole 16-byte pieces, so a
// launch refuses a tensor whose rows end within one.
func (t TensorOut[T]) Store(src Shared[T], from Int, box Box, coords ...Int) {
	tensor(t.global).store(region(src.array), from, box, coords)
}

func (t tensor) store(src region, from Int, box Box, coords []Int) {
	t.copyBox(src.access(ir.OpTensorStore, t.attr(0), from), src, box, coords)
}

func (t tensor) attr(ranks uint16) ir.Tensor {
	t.k.check()
	return ir.Tensor{Param: t.a.Param, Multicast: ranks}
}

func (t tensor) copyBox(in ir.Instr, shared region, box Box, coords []Int) {
	k, p, swizzle := t.k, t.a.Param, shared.alignFor(box.Swizzle)
	rank := int(k.count("a box's rank", len(box.Dims), 1, hal.MaxRank))
	for _, n := range box.Dims {
		k.count("a box's dimension", n, 1, 256)
	}
	switch row := box.Dims[rank-1] * p.Type.Size(); {
	case len(coords) != rank:
		k.Fail("a box of rank %d has %d coordinates", rank, len(coords))
	case row%16 != 0 || swizzle != 0 && row != int(swizzle):
		k.Fail("a box's row is %d bytes; it must be a multiple of 16, and as wide as any swizzle", row)
	case p.Box != nil && (!slices.Equal(p.Box, box.Dims) || p.Swizzle != swizzle):
		k.Fail("the tensor is already copied in boxes of %v with swizzle %d; pass it again for another box", p.Box, p.Swizzle)
	}
	p.Box, p.Swizzle = slices.Clone(box.Dims), swizzle
	for _, c := range coords {
		in.Args = append(in.Args, word(c))
	}
	k.at().Emit(in)
}

// FenceAsync puts the thread's reads and writes of shared memory ahead of the tensor loads, tensor
// stores, warpgroup products and calls of [Shared.Send] that start after the next barrier.
func (k *Builder) FenceAsync() { k.do(ir.OpFenceAsync, nil) }

// CommitStores closes a group of the thread's tensor stores.
func (k *Builder) CommitStores() { k.do(ir.OpTensorCommit, nil) }

// WaitStoresRead waits until all but the thread's newest pending groups have
// read their shared memory, which may then be reused. A block must not end sooner.
func (k *Builder) WaitStoresRead(pending int) { k.wait(ir.OpTensorWaitRead, pending) }

// WaitStores waits until all but the thread's newest pending groups are written.
func (k *Builder) WaitStores(pending int) { k.wait(ir.OpTensorWait, pending) }
