package multiply

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// tailsAtOnce is how many a thread has in flight.
const tailsAtOnce = 4

// mend finishes a product whose tiles have been walked. Tails has a row for each tile.
func (p *analysis) mend(s *driver.Stream, out result, tails array.Array, l layout) error {
	t, rows := p.tiles, p.tiles.unfinished.Len()
	if out.beta == 1 {
		rows = t.split
	}
	if rows == 0 {
		return nil
	}
	panels := l.panels(out.Cols)
	steps := panels * (t.long + kit.CeilDiv(rows-t.long, threads/l.lanes))
	return out.call().Arrays(tails, t.unfinished, p.matrix.Offsets).
		Ints(out.Cols, l.shift(), panels, steps, t.long, t.split, rows, t.shift(), p.matrix.Entries()).
		Run(s, kernel.Of(mender{l.form}), kit.Grid(s, steps))
}

// mender gives a block to each panel of a long row, and a group of lanes to that of any other.
type mender struct{ form }

func (v mender) Name() string { return "mend_" + v.name() }

func (v mender) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { defineMend(f, v) }, func(f field.Field[float64]) { defineMend(f, v) })
}

func defineMend[F field.Real](f field.Field[F], v mender) {
	k := f.K
	k.SetBlock(threads)
	k.SetMinBlocks(resident(v.value) / threads)
	c, tails, unfinished, offsets := newTarget(f, v.packed), f.In(), kernel.In(k, v.index), kernel.In(k, v.index)
	g, panels, steps := newGroups(k, v.run), kernel.Int(k), kernel.Int(k)
	long, split, rows, shift, _ := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	shared, thread := f.Shared(threads*v.run), k.ThreadIdx().X
	k.EndPrologue()

	// gather adds up every so many of a row's tails.
	gather := func(sums []field.Var[F], row, col, first, every ptx.Int) {
		from, to := offsets.Span(row)
		last := to.SubC(1).Shr(shift) // which has the row's end
		for start := range k.Stride(from.Shr(shift).Add(first), last, every.MulC(tailsAtOnce)) {
			var batch [tailsAtOnce][]field.Var[F]
			for j := range batch {
				tile := start.Add(every.MulC(j))
				batch[j] = f.Zeros(v.run)
				k.If(tile.Lt(last), func() { setAll(batch[j], tails.Load(tile.Mul(g.width).Add(col), v.run)) })
			}
			for _, tail := range batch {
				addAll(sums, getAll(tail))
			}
		}
	}
	for step := range kit.Blocks(k, steps) {
		item, col, sums := step.Div(panels), g.column(step.Rem(panels)), f.Zeros(v.run)
		inside := col.Lt(g.width)
		k.If(item.Lt(long), func() {
			row := unfinished.At(item)
			k.If(inside, func() { gather(sums, row, col, g.group, g.groups) })
			half := ptx.NewVar(k.Int(threads / 2))
			for range k.While(func() ptx.Bool { return half.Get().Ge(g.lanes) }) {
				shared.Set(thread.MulC(v.run), getAll(sums)...)
				k.Barrier()
				k.If(thread.Lt(half.Get()), func() { addAll(sums, shared.Load(thread.Add(half.Get()).MulC(v.run), v.run)) })
				k.Barrier()
				half.Set(half.Get().ShrC(1))
			}
			k.If(inside.And(g.group.EqC(0)), func() { c.add(row, col, getAll(sums)...) })
		}).Else(func() {
			item := long.Add(item.Sub(long).Mul(g.groups)).Add(g.group)
			k.If(inside.And(item.Lt(rows)), func() {
				row := unfinished.At(item)
				k.If(item.Lt(split), func() {
					gather(sums, row, col, k.Int(0), k.Int(1))
					c.add(row, col, getAll(sums)...)
				}).Else(func() { c.scale(row, col, v.run) })
			})
		})
	}
}

func addAll[F field.Real](sums []field.Var[F], terms []field.Num[F]) {
	for i, x := range terms {
		sums[i].Set(sums[i].Get().Add(x))
	}
}
