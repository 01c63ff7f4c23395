package lu

import (
	"errors"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
)

// lookAhead factors each block of columns on a second, urgent stream, while the first applies the
// block before it to the rest of the matrix. It waits for the second stream.
func (e elimination) lookAhead() error {
	// The streams meet once for each block, and between meetings touch different columns.
	e.a.Bytes, e.pivots = e.a.Bytes.Unordered(), e.pivots.Unordered()
	return dense.LookAhead(e.s, func(job *dense.Ahead) {
		front := e
		front.s = job.Front
		// Work between two products keeps the second from starting early, to wait on the free multiprocessors.
		spaced := func(s *driver.Stream, alpha float64, a, b dense.Matrix, beta float64, c dense.Matrix) error {
			return errors.Join(dense.Gemm(s, alpha, a, b, beta, c), s.Record(job.Event))
		}
		pieces := inPieces(spaced, e.Piece)
		n := min(e.a.Rows, e.a.Cols)
		for j := 0; j < n; j += e.Ahead {
			block := span{j, min(j+e.Ahead, n)}
			next := span{block.to, min(block.to+e.Ahead, n)}
			job.Do(func() error { return front.factor(block) })
			job.Follow(front.s, e.s)
			job.Do(func() error { return front.update(block, next, dense.Gemm) })
			job.Follow(e.s, front.s)
			job.Do(func() error { return e.update(block, span{next.to, e.a.Cols}, pieces) })
			job.Do(func() error { return e.swap(block, span{0, j}) })
		}
	})
}

// tile is the side of the part of a large product that one multiprocessor takes at a time.
const tile = 128

// inPieces returns a product whose launches have at most so many tiles, and so leave room for a leaf.
// A whole product would hold every multiprocessor until it ended, however urgent the other stream.
func inPieces(gemm product, tiles int) product {
	return func(s *driver.Stream, alpha float64, a, b dense.Matrix, beta float64, c dense.Matrix) error {
		rows, cols := pieceOf(kit.CeilDiv(c.Rows, tile), kit.CeilDiv(c.Cols, tile), tiles)
		for j := 0; j < c.Cols; j += cols * tile {
			for i := 0; i < c.Rows; i += rows * tile {
				k, l := min(i+rows*tile, c.Rows), min(j+cols*tile, c.Cols)
				if err := gemm(s, alpha, a.Slice(i, k, 0, a.Cols), b.Slice(0, b.Rows, j, l), beta, c.Slice(i, k, j, l)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// pieceOf returns the shape of at most so many tiles that covers a grid of them in the fewest pieces.
func pieceOf(down, across, tiles int) (rows, cols int) {
	fewest := math.MaxInt
	for r := min(down, tiles); r > 0; r-- {
		if pieces := kit.CeilDiv(down, r) * kit.CeilDiv(across, tiles/r); pieces < fewest {
			fewest, rows, cols = pieces, r, tiles/r
		}
	}
	return rows, cols
}
