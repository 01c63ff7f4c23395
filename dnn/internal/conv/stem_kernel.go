package conv

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// stemBlock is a block of the [stem] kernel. Shared memory holds cells: the four
// channels of a pixel or of a tap, in two words.
type stemBlock struct {
	*geometry
	k             *ptx.Builder
	v             stem
	epilogue      epilogue
	halo, weights ptx.Shared[uint32]
	first         ptx.Int // of the block's filters
}

func defineStem[T tile.Half](k *ptx.Builder, v stem) {
	b := stemBlock{geometry: newGeometry(k), k: k, v: v, first: k.BlockIdx().Y.MulC(v.filters)}
	down, across, tiles := kernel.NewDivisor(k), kernel.NewDivisor(k), kernel.Int(k)
	b.epilogue = v.fusion.declare(k, kernel.InOut(k, v.operands))
	x, w := ptx.Param[ptx.In[T]](k), ptx.Param[ptx.In[T]](k)
	rows, cols := v.halo()
	pixels, taps := v.taps[0]*rows*cols, v.steps()*stemStep*v.filters
	b.halo, b.weights = ptx.NewShared[uint32](k, 2*pixels), ptx.NewShared[uint32](k, 2*taps)
	k.EndPrologue()

	gatherCells(b, taps, w, b.w[channel], b.weight, func(cell ptx.Int, low, high ptx.Val[uint32]) {
		at := cell.MulC(2).Sub(cell.RemC(2)) // a left factor interleaves two cells
		b.weights.Set(at, low)
		b.weights.Set(at.AddC(2), high)
	})
	for n := range kit.Blocks(k, tiles) {
		at := unravel(n, b.out[0], down, across)
		at[2], at[3] = at[2].MulC(v.rows()), at[3].MulC(v.cols)
		gatherCells(b, pixels, x, b.x[channel],
			func(cell ptx.Int) (ptx.Int, ptx.Bool) { return b.input(at, cell) },
			func(cell ptx.Int, low, high ptx.Val[uint32]) { b.halo.Store(cell.MulC(2), low, high) })
		k.Barrier()
		sums := stemSums[T](b)
		k.Barrier()
		b.write(at, sums)
	}
}

// gatherCells has the block fill n cells, from the offsets that locate gives or with zeros.
func gatherCells[T tile.Half](b stemBlock, n int, src ptx.In[T], stride ptx.Int,
	locate func(cell ptx.Int) (ptx.Int, ptx.Bool), put func(cell ptx.Int, low, high ptx.Val[uint32]),
) {
	const together = 12 // cells whose loads a thread has in flight
	k, threads, zero := b.k, b.v.threads(), ptx.Const(b.k, *new(T))
	batch := kit.CeilDiv(n, kit.CeilDiv(n, together*threads)*threads)
	for start := range k.Stride(k.ThreadIdx().X, k.Int(n), k.Int(batch*threads)) {
		cells, there := make([][stemChannels]ptx.Val[T], batch), make([]ptx.Bool, batch)
		for i := range cells {
			var at ptx.Int
			at, there[i] = locate(start.AddC(i * threads).MinC(n - 1))
			at, cells[i] = ptx.Select(there[i], at, k.Int(0)), [...]ptx.Val[T]{zero, zero, zero, zero}
			for c := range b.v.channels {
				cells[i][c] = src.At(at.Add(stride.MulC(c)))
			}
		}
		for i, c := range cells {
			cell, none := start.AddC(i*threads), ptx.Const[uint32](k, 0)
			low, high := ptx.Select(there[i], ptx.Pack(c[:2]...).Bits, none), ptx.Select(there[i], ptx.Pack(c[2:]...).Bits, none)
			k.If(cell.LtC(n), func() { put(cell, low, high) })
		}
	}
}

// splitTap returns a tap's coordinates.
func (v stem) splitTap(tap ptx.Int) []ptx.Int {
	return []ptx.Int{tap.DivC(v.taps[1] * v.taps[2]), tap.DivC(v.taps[2]).RemC(v.taps[1]), tap.RemC(v.taps[2])}
}

// weight locates a cell of the weights. They lie as the lanes read them, and the
// filters are dealt so that a lane's sums for a pixel lie side by side.
func (b stemBlock) weight(cell ptx.Int) (ptx.Int, ptx.Bool) {
	lane, pair := cell.DivC(2).RemC(warpLanes), cell.DivC(2*warpLanes)
	tap := pair.DivC(b.v.filters / 16).MulC(stemStep).Add(lane.RemC(4))
	filter := b.first.Add(lane.DivC(4).MulC(b.v.filters / 8)).Add(pair.RemC(b.v.filters / 16).MulC(2)).Add(cell.RemC(2))
	return filter.Mul(b.w[outer]).Add(kernel.Offset(b.v.splitTap(tap), b.w[space:])), tap.LtC(b.v.volume()).And(filter.Lt(b.filters))
}

// input locates a cell of the halo of the tile that starts at that pixel.
func (b stemBlock) input(corner []ptx.Int, cell ptx.Int) (ptx.Int, ptx.Bool) {
	rows, cols := b.v.halo()
	index := []ptx.Int{b.k.Int(0), cell.DivC(cols), cell.RemC(cols)}
	if b.v.taps[0] > 1 {
		index[0], index[1] = index[1].DivC(rows).MulC(b.v.dilation[0]), index[1].RemC(rows)
	}
	inside := ptx.Const(b.k, true)
	for i := range index {
		index[i] = corner[1+i].MulC(b.v.stride[i]).Sub(b.pad[i]).Add(index[i])
		inside = inside.And(ptx.Convert[uint32](index[i]).Lt(ptx.Convert[uint32](b.size[i])))
	}
	return corner[0].Mul(b.x[outer]).Add(kernel.Offset(index, b.x[space:])), inside
}

// own returns the place in the tile of a pixel among the warp's first eight.
func (b stemBlock) own(pixel ptx.Int) (row, col ptx.Int) {
	pixel = b.k.ThreadIdx().X.DivC(warpLanes).MulC(b.v.strips * stripPixels).Add(pixel)
	return pixel.DivC(b.v.cols), pixel.RemC(b.v.cols)
}

// stemSums returns the sums of each eight of the warp's pixels by each 16 filters. The
// pixels are the right factor, whose two words in a lane are then one cell.
func stemSums[T tile.Half](b stemBlock) [][][4]kernel.Float {
	k, v, lane := b.k, b.v, b.k.ThreadIdx().X.RemC(warpLanes)
	rows, cols := v.halo()
	zero, sums := ptx.Const[float32](k, 0), make([][][4]kernel.Float, 2*v.strips)
	for i := range sums {
		sums[i] = slices.Repeat([][4]kernel.Float{{zero, zero, zero, zero}}, v.filters/16)
	}
	row, col := b.own(lane.DivC(4))
	corner := row.MulC(v.stride[1] * cols).Add(col.MulC(v.stride[2]))
	for step := range v.steps() {
		left := make([][4]ptx.Packed[T], v.filters/16)
		for i := range left {
			for j, word := range b.weights.Load(lane.AddC((step*len(left)+i)*warpLanes).MulC(4), 4) {
				left[i][j].Bits = word
			}
		}
		tap := lane.RemC(4).AddC(step * stemStep)
		at := v.splitTap(tap.MinC(v.volume() - 1))
		start := at[0].MulC(rows).Add(at[1].MulC(v.dilation[1])).MulC(cols).Add(at[2].MulC(v.dilation[2])).Add(corner).MulC(2)
		for i, products := range sums {
			var right [2]ptx.Packed[T]
			for j, word := range b.halo.Load(start.AddC(2*(8*i/v.cols*v.stride[1]*cols+8*i%v.cols*v.stride[2])), 2) {
				if (step+1)*stemStep > v.volume() { // a zero weight would not cancel an infinity
					word = ptx.Select(tap.LtC(v.volume()), word, ptx.Const[uint32](k, 0))
				}
				right[j].Bits = word
			}
			for j := range products {
				products[j] = ptx.MMA(left[j], right, products[j])
			}
		}
	}
	return sums
}

// write finishes and stores a lane's sums, for the tile that starts at that pixel.
func (b stemBlock) write(corner []ptx.Int, sums [][][4]kernel.Float) {
	k, v, lane := b.k, b.v, b.k.ThreadIdx().X.RemC(warpLanes)
	biases := make([]kernel.Float, v.filters/8)
	filter, run, stride := b.first.Add(lane.DivC(4).MulC(len(biases))), 1, b.y[channel]
	if v.runs {
		run, stride = len(biases), k.Int(1)
	}
	for j := range biases {
		biases[j] = b.epilogue.biasOf(filter.AddC(j).Min(b.filters.SubC(1)))
	}
	row, col := b.own(lane.RemC(4).MulC(2))
	row, col = corner[2].Add(row), corner[3].Add(col)
	start := corner[0].Mul(b.y[outer]).Add(kernel.Offset([]ptx.Int{corner[1], row, col}, b.y[space:])).Add(filter.Mul(stride))
	for i := range 2 * len(sums) {
		var values []kernel.Float
		for _, product := range sums[i/2] {
			values = append(values, product[i%2], product[2+i%2])
		}
		down, right := i/2*8/v.cols, i/2*8%v.cols+i%2
		at := start.Add(b.y[space+1].MulC(down)).Add(b.y[space+2].MulC(right))
		inside := row.AddC(down).Lt(b.out[1].By).And(col.AddC(right).Lt(b.out[2].By))
		for j := 0; j < len(values); j += run {
			k.If(inside.And(filter.AddC(j).Lt(b.filters)), func() { b.epilogue.store(at.Add(stride.MulC(j)), values[j:j+run], biases[j:]) })
		}
	}
}
