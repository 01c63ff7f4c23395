package tile

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// cooperativeSums is an accumulator made of a device's own matrices.
type cooperativeSums[S ptx.Sum] struct {
	shape     ptx.MatrixShape
	subgroups int // in the block
	blocks    [][]ptx.Cooperative[S]
}

// NewCooperativeAccumulator makes a matrix of zeros for [MulAdd], in each of a
// block's subgroups, out of cooperative matrices of a shape that the device has.
// [Store] takes the shared memory of one such matrix for each subgroup.
func NewCooperativeAccumulator[S ptx.Sum](k *ptx.Builder, rows, cols int, shape ptx.MatrixShape, subgroups int) *Accumulator[S] {
	if min(rows, cols, shape.M, shape.N, shape.K) <= 0 || rows%shape.M != 0 || cols%shape.N != 0 {
		k.Fail("an accumulator of %d×%d cannot be made of matrices of %+v", rows, cols, shape)
	}
	sums := &cooperativeSums[S]{shape, subgroups, make([][]ptx.Cooperative[S], rows/shape.M)}
	for i := range sums.blocks {
		for range cols / shape.N {
			sums.blocks[i] = append(sums.blocks[i], ptx.NewCooperativeSum[S](k, shape))
		}
	}
	return &Accumulator[S]{k: k, rows: rows, cols: cols, cooperative: sums}
}

func mulAddCooperative[T ptx.Factor, S ptx.Sum](c *cooperativeSums[S], a, b Shared[T]) {
	if !a.shape.Padded || !b.shape.Padded {
		a.k.Fail("cooperative matrices are read from padded tiles")
	}
	start := func(t Shared[T], row, col int) ptx.Int {
		lines, skip := stored(t.shape, row, col)
		if skip*sizeOf[T]()%pieceBytes != 0 {
			t.k.Fail("matrices of %+v do not all start on 16-byte boundaries in a tile of %+v", c.shape, t.shape)
		}
		return t.index(t.k.Int(0), t.k.Int(0), lines, skip)
	}
	for at := 0; at < a.shape.Cols; at += c.shape.K {
		right := make([]ptx.Cooperative[T], len(c.blocks[0]))
		for j := range right {
			right[j] = ptx.LoadCooperativeB(c.shape, b.mem, start(b, at, j*c.shape.N), b.width, b.shape.ColMajor)
		}
		for i, sums := range c.blocks {
			left := ptx.LoadCooperativeA(c.shape, a.mem, start(a, i*c.shape.M, at), a.width, a.shape.ColMajor)
			for j, sum := range sums {
				ptx.CooperativeMulAdd(sum, left, right[j])
			}
		}
	}
}

// storeCooperative passes each matrix through shared memory, which is the only
// way to learn which element is which.
func storeCooperative[S ptx.Sum, T dtype.Number](k *ptx.Builder, c *cooperativeSums[S], dst ptx.InOut[T], e Extent, row, col ptx.Int, finish Epilogue[S, T]) {
	const run = 4 // sums in one read
	size := c.shape.M * c.shape.N
	staging, mine := ptx.NewShared[S](k, c.subgroups*size), k.SubgroupIdx().MulC(size)
	all, across := slices.Concat(c.blocks...), len(c.blocks[0])
	// A device loop, since drivers take seconds to compile a copy of this for each matrix.
	for block := range k.Range(k.Int(len(all))) {
		for i, sum := range all {
			k.If(block.EqC(i), func() { sum.Store(staging, mine, c.shape.N, false) })
		}
		k.SubgroupBarrier()
		top, left := row.Add(block.DivC(across).MulC(c.shape.M)), col.Add(block.RemC(across).MulC(c.shape.N))
		for n := range k.Stride(k.Lane().MulC(run), k.Int(size), k.SubgroupSize().MulC(run)) {
			storeRun(k, staging.Load(mine.Add(n), run), dst, e, top.Add(n.DivC(c.shape.N)), left.Add(n.RemC(c.shape.N)), finish)
		}
		k.SubgroupBarrier()
	}
}

// storeRun finishes and writes neighbours in a row, as one vector if it can.
func storeRun[S ptx.Sum, T dtype.Number](k *ptx.Builder, sums []ptx.Val[S], dst ptx.InOut[T], e Extent, row, col ptx.Int, finish Epilogue[S, T]) {
	at := row.Mul(e.Stride).Add(col)
	k.If(e.holds(row, col, 1, len(sums)).And(at.AndC(len(sums)-1).EqC(0)), func() {
		values := make([]ptx.Val[T], len(sums))
		for i, sum := range sums {
			values[i] = finish(row, col.AddC(i), sum)
		}
		dst.Store(at, values...)
	}).Else(func() {
		for i, sum := range sums {
			k.If(e.holds(row, col.AddC(i), 1, 1), func() { dst.Set(at.AddC(i), finish(row, col.AddC(i), sum)) })
		}
	})
}
