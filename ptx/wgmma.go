package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// Layout says how a matrix lies in shared memory, in the terms of PTX's matrix
// descriptor. Package tile works these out.
type Layout struct {
	Leading, Stride int // the leading and stride dimension offsets, in bytes
	Swizzle         Swizzle
	Transposed      bool // M or N is contiguous, not K; for 16-bit elements only
}

// Descriptor is an operand of a warpgroup product that stays in shared memory.
type Descriptor[T Factor] struct {
	bits       Val[uint64]
	transposed bool
}

// Describe returns the matrix that starts at index i of src, on a 16-byte boundary.
func Describe[T Factor](src Shared[T], i Int, l Layout) Descriptor[T] {
	checkTranspose[T](src.k, l.Transposed)
	for _, bytes := range [...]int{l.Leading, l.Stride} {
		if bytes%16 != 0 || bytes < 0 || bytes >= 1<<18 {
			src.k.Fail("a descriptor's offset is %d; it must be a multiple of 16 below 256 KiB", bytes)
		}
	}
	layout := ir.Layout{Leading: l.Leading, Stride: l.Stride, Swizzle: region(src.array).alignFor(l.Swizzle)}
	return Descriptor[T]{computeAll[uint64](src.k, 1, region(src.array).access(ir.OpDescriptor, layout, i))[0], l.Transposed}
}

// WarpgroupMMA starts c = a·b, or c += a·b where accumulate holds. A warpgroup
// calls it together: four warps, the first at a multiple of four. A is 64×K and
// b is K×N, where K elements take 32 bytes, and N is 2·len(c), a multiple of 8
// up to 256. Warp w holds rows 16w to 16w+15, each eight columns of them in four
// variables laid out as for [MMA].
//
// [Builder.WarpgroupFence] comes before a run of products, and
// [Builder.WarpgroupCommit] after. Nothing else may touch c or the operands until
// [Builder.WarpgroupWait] has covered them. It needs [FeatureWGMMA].
func WarpgroupMMA[T Factor, S Sum](c []Var[S], a, b Descriptor[T], accumulate Bool) {
	warpgroupMMA(c, []*ir.Value{a.bits.use()}, a.transposed, b, accumulate)
}

// WarpgroupMMAPacked is [WarpgroupMMA] with a in registers: each warp holds its
// 16 rows as for [MMA].
func WarpgroupMMAPacked[T Factor, S Sum](c []Var[S], a [4]Packed[T], b Descriptor[T], accumulate Bool) {
	warpgroupMMA(c, usePacked(a[:]), false, b, accumulate)
}

func warpgroupMMA[T Factor, S Sum](c []Var[S], a []*ir.Value, transA bool, b Descriptor[T], accumulate Bool) {
	k := b.bits.k
	p := product[T, S](k)
	p.TransA, p.TransB = transA, b.transposed
	step := 8
	if n := 2 * len(c); p.Elem.IsInt() && n > 24 {
		step = 16
	}
	if n := 2 * len(c); n%step != 0 || n == 0 || n > 256 {
		k.Fail("a warpgroup product of %v cannot have %d columns; use a multiple of %d up to 256", p.Elem, n, step)
	}
	in := ir.Instr{Op: ir.OpWGMMA, Attr: p, Args: append([]*ir.Value{accumulate.use(), b.bits.use()}, a...)}
	for _, sum := range c {
		in.Vars = append(in.Vars, sum.use())
	}
	k.at().Emit(in)
}

// WarpgroupFence orders the warpgroup's earlier use of registers before the products that follow.
func (k *Builder) WarpgroupFence() { k.do(ir.OpWGFence, nil) }

// WarpgroupCommit closes a group of products.
func (k *Builder) WarpgroupCommit() { k.do(ir.OpWGCommit, nil) }

// WarpgroupWait waits for all but the newest pending groups of products.
func (k *Builder) WarpgroupWait(pending int) { k.wait(ir.OpWGWait, pending) }

// ShrinkRegisters leaves each thread of the warpgroup n registers, a multiple
// of 8 from 24 to 256, and frees the rest for [Builder.GrowRegisters]. The
// kernel must call SetBlock and SetMinBlocks. It needs [FeatureWGMMA].
func (k *Builder) ShrinkRegisters(n int) { k.setRegisters(ir.OpShrinkRegisters, n) }

// GrowRegisters waits until each thread of the warpgroup can have n registers.
func (k *Builder) GrowRegisters(n int) { k.setRegisters(ir.OpGrowRegisters, n) }

func (k *Builder) setRegisters(op ir.Op, n int) {
	if n%8 != 0 {
		k.Fail("a register count is a multiple of 8, not %d", n)
	}
	k.setsRegisters = true
	k.do(op, k.count("a register count", n, 24, 256))
}
