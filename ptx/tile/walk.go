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
	// take tiles one below the other, some of which may lie past the last row.
	Cluster int
	// Band is how many rows of tiles, or of clusters, are walked together. Blocks
	// that run at one time then cover a compact patch, and share operands in L2.
	Band ptx.Int
}

// Walk is a device loop over the tiles that fall to this block, which yields
// the first row and column of each. A grid of any size covers the matrix; one
// just large enough to fill the device makes a persistent kernel.
func Walk(k *ptx.Builder, p Plan) iter.Seq2[ptx.Int, ptx.Int] {
	return func(yield func(row, col ptx.Int) bool) {
		cluster, block := max(p.Cluster, 1), k.BlockIdx().X
		down, across := Count(p.Rows, p.TileRows*cluster), Count(p.Cols, p.TileCols)
		perBand := p.Band.Min(down).Mul(across)
		k.Stride(block.DivC(cluster), down.Mul(across), k.GridDim().X.DivC(cluster))(func(n ptx.Int) bool {
			band := n.Div(perBand)
			top, within := band.Mul(p.Band), n.Sub(band.Mul(perBand))
			height := down.Sub(top).Min(p.Band)
			col := within.Div(height)
			row := top.Add(within.Sub(col.Mul(height)))
			// Odd bands go right to left, starting where the last one's columns are still cached.
			col = ptx.Select(band.AndC(1).EqC(0), col, across.Sub(col).SubC(1))
			return yield(row.MulC(cluster).Add(block.RemC(cluster)).MulC(p.TileRows), col.MulC(p.TileCols))
		})
	}
}

// Count returns how many tiles of the given size cover n elements.
func Count(n ptx.Int, size int) ptx.Int { return n.MaxC(0).AddC(size - 1).DivC(size) }
