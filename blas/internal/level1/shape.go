package level1

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// shape is how vectors are cut into tiles. A block takes a tile at a time, and each
// of its threads has 16 bytes of each row. Both counts are powers of two.
type shape struct{ threads, rows int }

// inFlight is how many 16-byte loads a thread issues before it uses any.
const inFlight = 4

// warpFeatures tells the devices that have NVIDIA's warps, and so its large blocks.
const warpFeatures = ptx.FeatureInlinePTX | ptx.FeatureSubgroups | ptx.FeatureWarp32

// tiling is a shape for one type of element.
type tiling struct {
	shape
	elem view.Type
}

// width returns the number of elements that a thread has in a row.
func (t tiling) width() int { return view.Alignment / t.elem.Size() }

func (t tiling) rowSize() int { return t.threads * t.width() }

func (t tiling) size() int { return t.rows * t.rowSize() }

func (t tiling) tiles(n int) int { return kit.CeilDiv(n, t.size()) }

// pass adds the arguments for [tiling.declare].
func (t tiling) pass(args *launch.Args, x, y view.Vector) {
	dense := 0
	if x.Inc == 1 && y.Inc == 1 {
		dense = x.Len / t.size()
	}
	args.AddInts(x.Len, dense)
}

// walk is a block's way through n elements. The first tiles are dense: whole, and
// contiguous in every vector. One kernel thus serves every increment, since the code
// for a last, partial tile also does for strided ones.
type walk struct {
	tiling
	k        *ptx.Builder
	n, dense ptx.Int
}

// declare fixes the size of the kernel's blocks, and declares the walk's parameters.
func (t tiling) declare(k *ptx.Builder) walk {
	k.SetBlock(t.threads)
	return walk{t, k, ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)}
}

// each visits the block's tiles in order. For a dense one, it gives tile the index
// of the thread's first element in each row. For any other, it gives row the index at
// which each row starts, of those that start below n.
func (w walk) each(tile func(firsts []ptx.Int), row func(start ptx.Int)) {
	k := w.k
	blocks, mine := k.GridDim().X, k.ThreadIdx().X.MulC(w.width())
	next := ptx.NewVar(k.BlockIdx().X)
	for t := range k.Stride(k.BlockIdx().X, w.dense, blocks) {
		first, firsts := t.MulC(w.size()).Add(mine), make([]ptx.Int, w.rows)
		for r := range firsts {
			firsts[r] = first.AddC(r * w.rowSize())
		}
		tile(firsts)
		next.Set(t.Add(blocks))
	}
	for t := range k.Stride(next.Get(), w.n.AddC(w.size()-1).DivC(w.size()), blocks) {
		from := t.MulC(w.size())
		for start := range k.Stride(from, from.AddC(w.size()).Min(w.n), k.Int(w.rowSize())) {
			row(start)
		}
	}
}
