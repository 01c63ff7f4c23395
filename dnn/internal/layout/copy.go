package layout

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{kernel.Of(copier{to: view.BFloat16, from: view.Float32, rank: 3, vector: 1, transposes: true})}
	})
}

// Collapse puts the dimensions of checked tensors of one shape in the first one's
// order, and merges those that all of them can. At least one dimension is left.
// Absent ones, other than the first, stay absent.
func Collapse(tensors ...*view.Tensor) {
	first := *tensors[0]
	order, rank := first.Order(), 0
	var shape, inner [view.MaxRank]int // of each new dimension: its size, and its innermost old one
	for _, dim := range order[:first.Rank] {
		merges := rank > 0
		for _, t := range tensors {
			merges = merges && (shape[rank-1] == 1 || t.Strides[inner[rank-1]] == t.Strides[dim]*first.Shape[dim])
		}
		if !merges {
			shape[rank] = 1
			rank++
		}
		shape[rank-1] *= first.Shape[dim]
		inner[rank-1] = dim
	}
	shape[0] = max(shape[0], min(first.Len(), 1))
	for _, t := range tensors {
		if old := t.Strides; !t.Absent() {
			t.Rank, t.Shape, t.Strides = max(rank, 1), shape, [view.MaxRank]int{}
			for i, dim := range inner[:rank] {
				t.Strides[i] = old[dim]
			}
		}
	}
}

const (
	threads  = 256
	tileSize = 2048 // elements that a block transposes at once
)

// Copy enqueues a copy between checked tensors of one shape, which do not overlap.
func Copy(s *driver.Stream, dst, src view.Tensor) error {
	if dst.Len() == 0 {
		return nil
	}
	Collapse(&dst, &src)
	last, order := dst.Rank-1, src.Order()
	c := copier{to: dst.Data.Type, from: src.Data.Type, rank: dst.Rank, vector: 1}
	if inner := order[last]; inner != last && src.Strides[inner] == 1 {
		// Put the source's innermost dimension next to last.
		c.transposes, order = true, [view.MaxRank]int{0, 1, 2, 3, 4, 5}
		order[inner], order[last-1] = last-1, inner
		dst, src = dst.Permute(order[:c.rank]...), src.Permute(order[:c.rank]...)
	} else if n := 16 / min(c.to.Size(), c.from.Size()); dst.Shape[last]%n == 0 && dst.Aligned(last, 16) && src.Aligned(last, 16) {
		c.vector = n
	}

	call, steps := kernel.NewCall(), kit.CeilDiv(dst.Len()/c.vector, threads)
	dst.Data.Pass(call.Args)
	src.Data.Pass(call.Args)
	call.AddInts(dst.Dims()...)
	call.AddInts(dst.Strides[:c.rank]...)
	call.AddInts(src.Strides[:c.rank]...)
	if c.transposes {
		// A tile is 64 by 32, unless one of the two dimensions is shorter than that.
		rows, cols := dst.Shape[last-1], dst.Shape[last]
		log := func(n int) int { return bits.Len(uint(n - 1)) }
		shift := min(log(cols), max(6, log(tileSize)-log(rows)))
		steps = dst.Len() / (rows * cols) * kit.CeilDiv(rows, tileSize>>shift) * kit.CeilDiv(cols, 1<<shift)
		call.AddInts(shift, steps)
	} else {
		call.AddInts(dst.Len() / c.vector)
	}
	return call.Run(s, kernel.Of(c), kit.Grid(s, steps))
}

type copier struct {
	to, from     view.Type
	rank, vector int
	transposes   bool // the source is contiguous along the dimension before the last
}

func (c copier) Name() string {
	if c.transposes {
		return fmt.Sprintf("transpose_%v_%v_%dd", c.from, c.to, c.rank)
	}
	return fmt.Sprintf("copy_%v_%v_%dd_v%d", c.from, c.to, c.rank, c.vector)
}

func (c copier) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	dst, src := kernel.InOut(k, c.to), kernel.In(k, c.from)
	shape, to, from := kernel.Ints(k, c.rank), kernel.Ints(k, c.rank), kernel.Ints(k, c.rank)
	if c.transposes {
		transpose(k, dst, src, shape, to, from)
		return
	}
	count := kernel.Int(k)
	k.EndPrologue()
	for n := range k.GridStride(count) {
		index := kernel.Unravel(n.MulC(c.vector), shape[1:]...)
		dst.Store(kernel.Offset(index, to), src.Load(kernel.Offset(index, from), c.vector)...)
	}
}

// transpose moves tiles of the last two dimensions through shared memory.
func transpose(k *ptx.Builder, dst, src kernel.Buffer, shape, to, from []ptx.Int) {
	colShift, tiles, last := kernel.Int(k), kernel.Int(k), len(shape)-1
	tall, wide := k.Int(tileSize).Shr(colShift), k.Int(1).Shl(colShift)
	rowShift := k.Int(bits.Len(tileSize - 1)).Sub(colShift)
	counts := slices.Concat(shape[:last-1], []ptx.Int{shape[last-1].Add(tall).SubC(1).Shr(rowShift), shape[last].Add(wide).SubC(1).Shr(colShift)})
	staged := ptx.NewShared[float32](k, tileSize+tileSize/32)
	k.EndPrologue()
	for n := range kit.Blocks(k, tiles) {
		corner := kernel.Unravel(n, counts[1:]...)
		corner[last-1], corner[last] = corner[last-1].Mul(tall), corner[last].Mul(wide)
		rows, cols := shape[last-1].Sub(corner[last-1]), shape[last].Sub(corner[last])
		place := func(strides []ptx.Int, row, col ptx.Int) ptx.Int {
			return kernel.Offset(corner, strides).Add(row.Mul(strides[last-1])).Add(col.Mul(strides[last]))
		}
		cell := func(row, col ptx.Int) ptx.Int {
			at := row.Shl(colShift).Add(col)
			return at.Add(at.ShrC(5)) // spreads a column over the banks
		}
		for i := 0; i < tileSize; i += threads {
			e := k.ThreadIdx().X.AddC(i)
			row, col := e.And(tall.SubC(1)), e.Shr(rowShift)
			staged.Set(cell(row, col), src.At(place(from, row.Min(rows.SubC(1)), col.Min(cols.SubC(1)))))
		}
		k.Barrier()
		for i := 0; i < tileSize; i += threads {
			e := k.ThreadIdx().X.AddC(i)
			row, col := e.Shr(colShift), e.And(wide.SubC(1))
			k.If(row.Lt(rows).And(col.Lt(cols)), func() { dst.Store(place(to, row, col), staged.At(cell(row, col))) })
		}
		k.Barrier()
	}
}
