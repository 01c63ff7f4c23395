package gemm

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// frame is a kernel's view of the product's sizes. It deals out the tiles.
type frame struct {
	k                 *ptx.Builder
	v                 variant
	m, n, depth, band ptx.Int

	// Those of a batch, of groups or of layers.
	items, stepA, stepB ptx.Int
	layer, layerDepth   ptx.Int // how far along K each item starts, and the most that it takes
	table               ptx.In[int32]

	// In a triangle, col>>shift - row is from least to most.
	shift, least, most ptx.Int
}

// newFrame declares a kernel's first parameters.
func newFrame(k *ptx.Builder, v variant) frame {
	next := func() ptx.Int { return ptx.Param[ptx.Int](k) }
	f := frame{k: k, v: v, m: next(), n: next(), depth: next(), band: next()}
	if v.batched {
		f.items, f.stepA, f.stepB, f.layer, f.layerDepth = next(), next(), next(), next(), next()
		next() // the count of all C's elements, which asks for wide indices if the tiles need them
	}
	if v.grouped {
		f.table = ptx.Param[ptx.In[int32]](k)
	}
	if v.part {
		f.shift, f.least, f.most = next(), next(), next()
	}
	return f
}

func (p Product) passFrame(args *launch.Args, band int, table memory.Buffer[int32]) {
	args.AddInts(p.C.Rows, p.C.Cols, p.A.Cols, band)
	if p.batched() {
		depth := p.A.Cols
		if p.layer > 0 {
			depth = p.layer
		}
		args.AddInts(p.items(), p.Batch.A, p.Batch.B, p.layer, depth, p.C.Data.Len())
	}
	if p.grouped() {
		launch.AddBuffer(args, table)
	}
	shift := 0
	if p.paired {
		shift = 1
	}
	switch p.Part {
	case view.Upper:
		args.AddInts(shift, 0, p.C.Cols)
	case view.Lower:
		args.AddInts(shift, -p.C.Rows, 0)
	}
}

func (p Product) batched() bool { return p.Batch.Count > 1 || p.grouped() || p.layer > 0 }

// spot is one tile of one product.
type spot struct {
	item     ptx.Int // which product of a batch, group or layer
	row, col ptx.Int // its corner
	rows     ptx.Int // where the rows that it may write end: m, or the end of its group
	// It sums depth terms, which start at first. That is zero except in a layer.
	first, depth ptx.Int
	// The indices of A's element (0, first) and B's (first, 0), in this item.
	a, b ptx.Int
}

// plan covers C, or its transpose if the clusters lie across.
func (f frame) plan() tile.Plan {
	p := tile.Plan{Rows: f.m, Cols: f.n, TileRows: f.v.TileM, TileCols: f.v.TileN, Cluster: f.v.Cluster, Band: f.band}
	if f.v.grouped {
		p.Rows = ptx.Convert[int](f.table.At(f.k.Int(0))).MulC(f.v.stackRows())
	}
	if f.v.across() {
		p.Rows, p.Cols, p.TileRows, p.TileCols = p.Cols, p.Rows, p.TileCols, p.TileRows
	}
	return p
}

// corner returns that of this block's tile at place n of one product.
func (f frame) corner(n ptx.Int) (row, col ptx.Int) {
	if row, col = f.plan().Corner(f.k, n); f.v.across() {
		return col, row
	}
	return row, col
}

// places returns the number of tiles, or of clusters of them, in all the products.
func (f frame) places() ptx.Int {
	if f.v.batched && !f.v.grouped {
		return f.plan().Places().Mul(f.items)
	}
	return f.plan().Places()
}

// spot returns this block's tile at place n.
func (f frame) spot(n ptx.Int) spot {
	k, plan := f.k, f.plan()
	t := spot{item: k.Int(0), rows: f.m}
	switch {
	case f.v.grouped:
		t.row, t.col = f.corner(n)
		stack := f.v.stackRows()
		entry := f.table.Load(t.row.DivC(stack).AddC(1).MulC(groupEntry), groupEntry)
		t.item, t.row, t.rows = ptx.Convert[int](entry[0]), ptx.Convert[int](entry[1]).Add(t.row.RemC(stack)), ptx.Convert[int](entry[2])
	case f.v.batched:
		t.item = n.Div(plan.Places())
		t.row, t.col = f.corner(n.Sub(t.item.Mul(plan.Places())))
	default:
		t.row, t.col = f.corner(n)
	}
	return f.within(t)
}

// within fills in what follows from a spot's item.
func (f frame) within(t spot) spot {
	t.first, t.depth, t.a, t.b = f.k.Int(0), f.depth, f.k.Int(0), f.k.Int(0)
	if f.v.batched {
		t.first, t.a, t.b = t.item.Mul(f.layer), t.item.Mul(f.stepA), t.item.Mul(f.stepB)
		t.depth = f.depth.Sub(t.first).Min(f.layerDepth)
	}
	return t
}

// tiles is a device loop over this block's tiles. It leaves out those that have
// nothing of a triangle. It reads memory, so it follows any EndPrologue.
func (f frame) tiles() iter.Seq[spot] {
	return func(yield func(spot) bool) {
		index, count := f.plan().Workers(f.k)
		f.k.Stride(index, f.places(), count)(func(n ptx.Int) (more bool) {
			t := f.spot(n)
			if !f.v.part {
				return yield(t)
			}
			lowest, highest := f.diagonals(t.row, t.col, f.v.TileM, f.v.TileN)
			f.k.If(highest.Ge(f.least).And(lowest.Le(f.most)), func() { more = yield(t) })
			return more
		})
	}
}

// diagonals returns the range of those that cross a block of C.
func (f frame) diagonals(row, col ptx.Int, rows, cols int) (lowest, highest ptx.Int) {
	return col.Shr(f.shift).Sub(row.AddC(rows - 1)), col.AddC(cols - 1).Shr(f.shift).Sub(row)
}

// holds reports whether t may write all of the block of that size at (row, col).
func (f frame) holds(t spot, row, col ptx.Int, rows, cols int) ptx.Bool {
	inside := row.AddC(rows).Le(t.rows).And(col.AddC(cols).Le(f.n))
	if f.v.part {
		lowest, highest := f.diagonals(row, col, rows, cols)
		inside = inside.And(lowest.Ge(f.least)).And(highest.Le(f.most))
	}
	return inside
}
