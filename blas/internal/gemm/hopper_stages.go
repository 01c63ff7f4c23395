package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// tmaStages is the Hopper kernel's ring of A and B.
type tmaStages struct {
	// load fills a slot with the step of t that starts at that depth.
	load func(slot ptx.Int, done ptx.MBarrier, t spot, at ptx.Int)
	// multiply starts the product of one warpgroup's rows and one group of so many columns.
	multiply func(c sums, slot, rows ptx.Int, cols, width int, accumulate ptx.Bool)
}

func (x factorOf[T]) byTMA(f frame) tmaStages {
	k, v := f.k, f.v
	a, b := newSupply[T](f, f.m, v.TileM, v.form.TransA), newSupply[T](f, f.n, v.TileN, !v.form.TransB)
	if b.share = v.Cluster; v.across() {
		a.share, b.share = b.share, a.share
	}
	a.trims = a.trims && !v.grouped // whose tiles start at any row
	as, bs := x.rings(k, v)
	return tmaStages{
		load: func(slot ptx.Int, done ptx.MBarrier, t spot, at ptx.Int) {
			left, right := as.At(slot), bs.At(slot).T()
			if v.batched {
				left, right = left.Item(t.a), right.Item(t.b)
			}
			done.Expect(a.loaded(t.row).Add(b.loaded(t.col)).MulC(2 * v.TileK))
			a.load(left, t.row, at, done)
			b.load(right, t.col, at, done)
		},
		multiply: func(c sums, slot, rows ptx.Int, cols, width int, accumulate ptx.Bool) {
			left, right := as.At(slot).Rows(rows, v.groupRows()), bs.At(slot).Cols(k.Int(cols), width)
			if c.whole != nil {
				tile.MulAddAsync(c.whole, left, right, accumulate)
			} else {
				tile.MulAddAsync(c.single, left, right, accumulate)
			}
		},
	}
}

// supply loads tiles of A, or of B's transpose.
//
// TMA takes about five cycles to fill a line past the edge with zeros, and under one to load a line,
// so a block at the edge would hold up all the others. Those rows only make sums that are never
// stored, so they are not loaded, and keep whatever they held.
type supply[T ptx.Factor] struct {
	k          *ptx.Builder
	main, edge ptx.TensorIn[T] // the same matrix; edge has boxes of its own
	all        ptx.Int         // the matrix's rows
	rows       int             // a tile's
	colMajor   bool
	share      int // blocks that load each tile together
	trims      bool
}

// panelRows is the rows in a box of a column-major tile.
const panelRows = 64

func newSupply[T ptx.Factor](f frame, all ptx.Int, rows int, colMajor bool) supply[T] {
	k := f.k
	s := supply[T]{k: k, main: ptx.Param[ptx.TensorIn[T]](k), edge: ptx.Param[ptx.TensorIn[T]](k), all: all, rows: rows, colMajor: colMajor, share: 1}
	s.trims = f.v.fused.user == nil // which sees sums past the edge, and may make an index of one
	for _, t := range []ptx.TensorIn[T]{s.main, s.edge} {
		if f.v.form.A == view.Float32 {
			t.RoundToTF32()
		}
		k.If(k.ThreadIdx().X.EqC(0), t.Prefetch)
	}
	return s
}

// loaded returns how many rows the cluster brings of the tile that starts at first.
func (s supply[T]) loaded(first ptx.Int) ptx.Int {
	if !s.trims {
		return s.k.Int(s.rows)
	}
	inside := s.all.Sub(first).MaxC(0).MinC(s.rows)
	if s.colMajor {
		return tile.Count(inside, panelRows).MulC(panelRows)
	}
	return inside
}

// load starts on this block's share of that tile.
func (s supply[T]) load(t tile.Shared[T], first, at ptx.Int, done ptx.MBarrier) {
	k := s.k
	from := func(src ptx.TensorIn[T]) func() { return func() { t.Multicast(src, first, at, done, s.share) } }
	switch {
	case !s.trims:
		from(s.main)()
		k.If(ptx.Const(k, false), from(s.edge)) // every tensor needs a box
	case s.colMajor:
		k.If(s.loaded(first).EqC(s.rows), from(s.main)).Else(func() {
			for panel := range k.Range(s.loaded(first).DivC(panelRows)) {
				t.Rows(panel, panelRows).Multicast(s.edge, first.Add(panel.MulC(panelRows)), at, done, s.share)
			}
		})
	default:
		each, left := s.rows/s.share, s.all.Sub(first)
		if s.share > 1 {
			left = left.Sub(k.ClusterRank().MulC(each))
		}
		k.If(left.GeC(each), from(s.main)).Else(func() { k.If(left.GtC(0), from(s.edge)) })
	}
}
