package tile

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Epilogue turns the sum for a row and column of the output into the element to store.
type Epilogue[S ptx.Sum, T dtype.Number] func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[T]

// storeBatch is how many elements a lane finishes before it stores any. A load
// cannot pass an earlier store, so this is how many of the epilogue's loads overlap.
const storeBatch = 16

// Store writes c from registers into the row-major matrix in dst at (row, col),
// dropping what is past its edges. It takes any stride and alignment. Finish
// sees only places inside the matrix, so it may read dst or a bias there.
func Store[S ptx.Sum, T dtype.Number](c *Accumulator[S], dst ptx.InOut[T], e Extent, row, col ptx.Int, finish Epilogue[S, T]) {
	if c.cooperative != nil {
		storeCooperative(c.k, c.cooperative, dst, e, row, col, finish)
		return
	}
	k := c.k
	type element struct {
		row, col ptx.Int
		value    ptx.Val[T]
	}
	batches := func(finish Epilogue[S, T], store func([]element)) {
		for i, strip := range c.strips {
			var batch []element
			for j, sum := range strip {
				down, right := c.place(i, j)
				x := element{row: row.Add(down), col: col.Add(right)}
				x.value = finish(x.row, x.col, sum.Get())
				if batch = append(batch, x); len(batch) == storeBatch || j == len(strip)-1 {
					store(batch)
					batch = nil
				}
			}
		}
	}
	index := func(x element) ptx.Int { return x.row.Mul(e.Stride).Add(x.col) }

	k.If(e.holds(row, col, c.rows, c.cols).And(e.Stride.Or(col).AndC(1).EqC(0)), func() {
		batches(finish, func(batch []element) {
			for j := 0; j < len(batch); j += 2 {
				dst.Store(index(batch[j]), batch[j].value, batch[j+1].value)
			}
		})
	}).Else(func() {
		k.If(row.Lt(e.Rows).And(col.Lt(e.Cols)), func() {
			clamped := func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[T] {
				return finish(row.Min(e.Rows.SubC(1)), col.Min(e.Cols.SubC(1)), sum)
			}
			batches(clamped, func(batch []element) {
				for _, x := range batch {
					at := index(x)
					k.If(x.row.Lt(e.Rows).And(x.col.Lt(e.Cols)), func() { dst.Set(at, x.value) })
				}
			})
		})
	})
}
