package tile

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// Plan divides a matrix into tiles for the blocks of a one-dimensional grid.
type Plan struct {
	Rows, Cols         ptx.Int // of the matrix
	TileRows, TileCols int
	// Cluster is the size of the kernel's clusters, if it has any. Their blocks
	// take tiles one below the other, some of which may lie past the last row,
	// and such a stack counts as one place in the plan.
	Cluster int
	// Band is how many rows of places are walked together. Blocks that run at one
	// time then cover a compact patch, and share operands in L2.
	Band ptx.Int
}

func (p Plan) cluster() int { return max(p.Cluster, 1) }

func (p Plan) size() (down, across ptx.Int) {
	return Count(p.Rows, p.TileRows*p.cluster()), Count(p.Cols, p.TileCols)
}

// Places returns the number of places that cover the matrix.
func (p Plan) Places() ptx.Int {
	down, across := p.size()
	return down.Mul(across)
}

// Workers returns the index of this block, or of its cluster, and how many the grid has.
func (p Plan) Workers(k *ptx.Builder) (index, count ptx.Int) {
	return k.BlockIdx().X.DivC(p.cluster()), k.GridDim().X.DivC(p.cluster())
}

// Corner returns the first row and column of this block's tile at place n.
func (p Plan) Corner(k *ptx.Builder, n ptx.Int) (row, col ptx.Int) {
	down, across := p.size()
	perBand := p.Band.Min(down).Mul(across)
	band := n.Div(perBand)
	top, within := band.Mul(p.Band), n.Sub(band.Mul(perBand))
	height := down.Sub(top).Min(p.Band)
	col = within.Div(height)
	row = top.Add(within.Sub(col.Mul(height)))
	return row.MulC(p.cluster()).Add(k.BlockIdx().X.RemC(p.cluster())).MulC(p.TileRows), col.MulC(p.TileCols)
}

// Walk is a device loop that deals the places out in turn, and yields the corner
// of each that falls to this block. A grid of any size covers the matrix; one
// just large enough to fill the device makes a persistent kernel.
func Walk(k *ptx.Builder, p Plan) iter.Seq2[ptx.Int, ptx.Int] {
	return func(yield func(row, col ptx.Int) bool) {
		index, count := p.Workers(k)
		k.Stride(index, p.Places(), count)(func(n ptx.Int) bool { return yield(p.Corner(k, n)) })
	}
}

// Count returns how many tiles of the given size cover n elements.
func Count(n ptx.Int, size int) ptx.Int { return n.MaxC(0).AddC(size - 1).DivC(size) }
