package conv

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// frame is the device's side of a product.
type frame struct {
	*geometry
	k            *ptx.Builder
	v            product
	grain        int              // rows or columns that a factor is read by at once
	counts       []kernel.Divisor // of groups, and of a group's tiles down and across
	jobs, share  ptx.Int          // share is the length of a part of a sum
	filtersInner ptx.Bool         // in Y
	rows, length ptx.Int
	out          epilogue
}

func newFrame(k *ptx.Builder, v product, grain int) *frame {
	f := &frame{
		geometry: newGeometry(k), k: k, v: v, grain: grain, counts: kernel.NewDivisors(k, 3),
		jobs: kernel.Int(k), share: kernel.Int(k), filtersInner: kernel.Int(k).NeC(0),
	}
	if v.gradient {
		f.rows, f.length, f.out = f.depth, f.pixels, fusion{}.declare(k, kernel.InOut(k, view.Float32))
	} else {
		f.rows, f.length, f.out = f.pixels, f.depth, v.fusion.declare(k, kernel.InOut(k, v.operands))
	}
	return f
}

// job is a tile of one group's result, and the part of its sums from start to end.
type job struct {
	*frame
	part, group, row, col ptx.Int
	start, end, steps     ptx.Int
}

// each is a device loop over this block's jobs.
func (f *frame) each() iter.Seq[job] {
	return func(yield func(job) bool) {
		kit.Blocks(f.k, f.jobs)(func(n ptx.Int) bool {
			index := unravel(n, f.counts...)
			j := job{frame: f, part: index[0], group: index[1], row: index[2].MulC(f.v.rows), col: index[3].MulC(f.v.cols), start: f.k.Int(0), end: f.length}
			if f.v.gradient {
				j.start = j.part.Mul(f.share)
				j.end = j.start.Add(f.share).Min(f.length)
			}
			j.steps = tile.Count(j.end.Sub(j.start), f.v.step)
			return yield(j)
		})
	}
}

// left returns a row of the tile's first factor. Rows past the last repeat it.
func (j job) left(row ptx.Int) site {
	side := j.pixel
	if j.v.gradient {
		side = j.tap
	}
	x, _ := side(j.row.Add(row).Min(j.rows.SubC(j.grain)))
	x.offset = x.offset.Add(j.group.Mul(j.channels).Mul(j.x[channel]))
	return x
}

// filter returns the channel of Y for the first of n columns of the tile. Those past the last n repeat them.
func (j job) filter(col ptx.Int, n int) ptx.Int {
	return j.group.Mul(j.filters).Add(j.col.Add(col).Min(j.filters.SubC(n)))
}

// right returns a column of the tile's second factor.
func (j job) right(col ptx.Int) site {
	if j.v.gradient {
		return site{offset: j.filter(col, j.grain).Mul(j.y[channel])}
	}
	return site{offset: j.filter(col, j.grain).Mul(j.w[outer])}
}

// term returns the sites in both factors of a term of one step, and whether the sum has it.
func (j job) term(step, i ptx.Int) (left, right site, there ptx.Bool) {
	side, n := j.tap, j.start.Add(step.MulC(j.v.step)).Add(i)
	if j.v.gradient {
		side = j.pixel
	}
	left, right = side(n)
	return left, right, n.Lt(j.end)
}

// rowOffset returns where a row of the tile goes in the output, which for a gradient is [inParts]'s.
func (j job) rowOffset(row ptx.Int) ptx.Int {
	if j.v.gradient {
		return j.part.Mul(j.counts[0].By.Mul(j.filters)).Mul(j.depth).Add(j.row).Add(row)
	}
	_, y := j.pixel(j.row.Add(row))
	return y.offset
}

// colOffset is rowOffset for a column.
func (j job) colOffset(col ptx.Int) ptx.Int {
	if j.v.gradient {
		return j.filter(col, 1).Mul(j.depth)
	}
	return j.filter(col, 1).Mul(j.y[channel])
}

// write finishes and stores a thread's sums. Each of cols starts a run of them that
// lie side by side in the output.
func (j job) write(rows, cols []ptx.Int, run int, sum func(row, col int) kernel.Float) {
	starts := make([]ptx.Int, len(rows))
	for r, row := range rows {
		starts[r] = j.rowOffset(row)
	}
	for c, col := range cols {
		sums, biases := make([]kernel.Float, run), make([]kernel.Float, run)
		for i := range biases {
			biases[i] = j.out.biasOf(j.filter(col, run).AddC(i))
		}
		offset, inside := j.colOffset(col), j.col.Add(col).Lt(j.filters)
		for r, row := range rows {
			for i := range sums {
				sums[i] = sum(r, c*run+i)
			}
			j.k.If(inside.And(j.row.Add(row).Lt(j.rows)), func() { j.out.store(starts[r].Add(offset), sums, biases) })
		}
	}
}
