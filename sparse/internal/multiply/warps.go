package multiply

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// A warp takes a tile in steps, in which each lane has a few neighbouring entries.
const (
	warpSize = kernel.WarpSize
	perLane  = 4
	warpStep = warpSize * perLane
)

// mulWarps multiplies a vector, with a warp for each tile.
func (p *analysis) mulWarps(s *driver.Stream, x array.Array, out result) error {
	m, t := p.matrix, p.tiles
	v := warpWalker{value: x.Type, index: m.Columns.Type, span: t.span, hints: p.hints}
	columns, blocks := m.Columns, kit.CeilDiv(t.count, threads/warpSize)
	if p.hot != nil {
		columns, v.hot = p.hot.codes, p.hot.columns.Len()
		blocks = min(kit.CeilDiv(t.count, hotThreads/warpSize), s.Context().Device().Processors)
	}
	scratch, err := array.Scratch(s, x.Type, v.hot+t.count)
	if err != nil {
		return err
	}
	defer scratch.Close()
	hot, tails := scratch.Slice(0, v.hot), scratch.Slice(v.hot, scratch.Len())
	if p.hot != nil {
		if err := index.Gather(s, hot, x, p.hot.columns); err != nil {
			return err
		}
	}
	err = out.call().Arrays(columns, m.Values, t.marks, t.ending, x, hot, tails).Ints(t.count).Run(s, kernel.Of(v), kit.Grid(s, blocks))
	if err != nil {
		return err
	}
	return p.mend(s, out, tails, layout{form{v.value, v.index, 1, true}, 1})
}

type warpWalker struct {
	value, index array.Type
	span         int
	hot          int // elements of x in shared memory
	hints        bool
}

func (v warpWalker) Name() string {
	return fmt.Sprintf("warps_%v_%v_span%d_hot%d%s", v.value, v.index, v.span, v.hot, suffix(v.hints, "hinted"))
}

func (v warpWalker) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { defineWarps(f, v) }, func(f field.Field[float64]) { defineWarps(f, v) })
}

func defineWarps[F field.Real](f field.Field[F], v warpWalker) {
	k, block, coded := f.K, threads, v.index
	if v.hot > 0 {
		block, coded = hotThreads, array.Int32
	}
	k.SetBlock(block)
	k.SetMinBlocks(max(1, resident(v.value)/block))
	y, a, ends := newTarget(f, true), newEntries(f, coded, v.hints), newRowEnds(k, v.index)
	x, hot, tails, tiles := f.In(), f.In(), f.InOut(), kernel.Int(k)
	k.EndPrologue()
	gather := func(columns []ptx.Int) (factors []field.Num[F]) {
		for _, j := range columns {
			factors = append(factors, x.At(j))
		}
		return factors
	}
	if v.hot > 0 {
		gather = keepHot(f, v.value, v.hot, hot, x)
	}

	lane, steps := k.Lane(), v.span/warpStep
	for tile := range k.Stride(k.GlobalIdx().X.ShrC(5), tiles, k.GridDim().X.MulC(block/warpSize)) {
		from := tile.MulC(v.span)
		first := func(step int) ptx.Int { return from.Add(lane.MulC(perLane)).AddC(step * warpStep) }
		masks, before, rows := make([]ptx.Val[uint32], steps), make([]ptx.Int, steps), make([]ptx.Int, steps)
		for step := range steps {
			masks[step], before[step] = ends.from(first(step))
		}
		columns, values := intVars(k, steps*perLane), f.Zeros(steps*perLane)
		load := func(j int, i ptx.Int, n int) {
			setAll(columns[j:], a.columns(i, n))
			setAll(values[j:], a.values(i, n))
		}
		k.If(from.AddC(v.span).Le(a.count), func() {
			for step := range steps {
				load(step*perLane, first(step), perLane)
			}
		}).Else(func() { // what is repeated follows the last end, in a tail that no row has
			for j := range columns {
				load(j, first(j/perLane).AddC(j%perLane).Min(a.count.SubC(1)), 1)
			}
		})
		for step := range steps {
			rows[step] = ends.row(before[step])
		}
		factors, carried := gather(getAll(columns)), f.Const(0)
		for step := range steps {
			mine, mask := step*perLane, masks[step].AndC(1<<perLane-1)
			sums, open := sumRuns(f, carried, getAll(values[mine:mine+perLane]), factors[mine:], mask)
			// Lane 0 gets the last lane's sum, to carry into the next step.
			earlier := shuffled(scanOpen(open, mask.NeC(0)), ptx.Shuffle, lane.SubC(1).AndC(warpSize-1))
			carried = field.Select(lane.EqC(0), earlier, f.Const(0))
			storeEnds(y, ends, mask, before[step], rows[step], field.Select(lane.EqC(0), f.Const(0), earlier), sums)
		}
		k.If(lane.EqC(0), func() { tails.Set(tile, carried) })
	}
}

// sumRuns returns a lane's running sums of products, which start again after each end
// in mask, and the sum that is open after the last of them.
func sumRuns[F field.Real](f field.Field[F], first field.Num[F], values, factors []field.Num[F], mask ptx.Val[uint32]) (sums []field.Num[F], open field.Num[F]) {
	open = first
	for j, value := range values {
		sums = append(sums, value.MulAdd(factors[j], open))
		open = field.Select(mask.AndC(1<<j).NeC(0), f.Const(0), sums[j])
	}
	return sums, open
}

// scanOpen adds to each lane's open sum those of the earlier lanes in the same row.
func scanOpen[F field.Real](open field.Num[F], ended ptx.Bool) field.Num[F] {
	k := ended.Builder()
	lane := k.Lane()
	// The distance back to the nearest lane that has an end, or to lane 0.
	reach := ptx.LeadingZeros(ptx.Ballot(ended).OrC(1).Shl(k.Int(warpSize - 1).Sub(lane)))
	for distance := 1; distance < warpSize; distance *= 2 {
		open = field.Select(reach.GeC(distance), shuffled(open, ptx.ShuffleUp, k.Int(distance)).Add(open), open)
	}
	return open
}

func shuffled[F field.Real](x field.Num[F], shuffle func(ptx.Val[F], ptx.Int) ptx.Val[F], by ptx.Int) field.Num[F] {
	return x.Map(func(part ptx.Val[F]) ptx.Val[F] { return shuffle(part, by) })
}

// storeEnds stores the sums at a lane's ends. The first is in the given row, and also has the earlier lanes' part.
func storeEnds[F field.Real](y target[F], ends rowEnds, mask ptx.Val[uint32], first, firstRow ptx.Int, earlier field.Num[F], sums []field.Num[F]) {
	k := y.K
	left, end, row, extra := ptx.NewVar(mask), ptx.NewVar(first), ptx.NewVar(firstRow), field.NewVar(earlier)
	for range k.While(func() ptx.Bool { return left.Get().NeC(0) }) {
		sum := sums[len(sums)-1]
		for j := len(sums) - 2; j >= 0; j-- {
			sum = field.Select(left.Get().AndC(1<<j).NeC(0), sums[j], sum)
		}
		y.set(row.Get(), k.Int(0), extra.Get().Add(sum))
		extra.Set(y.Const(0))
		left.Set(left.Get().And(left.Get().SubC(1)))
		end.Set(end.Get().AddC(1))
		k.If(left.Get().NeC(0), func() { row.Set(ends.row(end.Get())) })
	}
}
