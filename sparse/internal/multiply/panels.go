package multiply

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

const (
	round    = 8  // rows of b that a lane has in flight
	slabUnit = 64 // columns; a slab has a multiple
)

// mulPanels is the portable product, of any width.
func (p *analysis) mulPanels(s *driver.Stream, b array.Dense, out result) error {
	if worthCopying(b, p.matrix.Entries()) {
		copied, err := rowMajor(s, b)
		if err != nil {
			return err
		}
		defer copied.Data.Close()
		b = copied
	}
	// Where rows are long, slabs of columns keep the tails smaller than the operands.
	slab := min(out.Cols, max(1, (b.Rows+out.Rows)*out.Cols/p.tiles.count/slabUnit)*slabUnit)
	tails, err := array.Scratch(s, b.Data.Type, p.tiles.count*slab)
	if err != nil {
		return err
	}
	defer tails.Close()
	for from := 0; from < out.Cols && err == nil; from += slab {
		width := min(slab, out.Cols-from)
		err = p.mulSlab(s, columns(b, from, width), result{columns(out.Dense, from, width), out.alpha, out.beta}, tails)
	}
	return err
}

// columns returns n of d's columns.
func columns(d array.Dense, from, n int) array.Dense {
	down, across := d.Steps()
	d.Data, d.Cols = d.Data.Slice(from*across, (d.Rows-1)*down+(from+n-1)*across+1), n
	return d
}

func (p *analysis) mulSlab(s *driver.Stream, b array.Dense, out result, tails array.Array) error {
	m, t, run := p.matrix, p.tiles, longestRun(b)
	l := layout{form{m.Values.Type, m.Columns.Type, run, longestRun(out.Dense) >= run}, 0}
	l.lanes = lanesFor(out.Cols/run, min(32, p.lanes*accessBytes/(run*l.value.Size())))
	perPanel := kit.CeilDiv(t.count, threads/l.lanes)
	steps := perPanel * l.panels(out.Cols)
	err := passOperand(out.call(), b).Arrays(m.Columns, m.Values, t.marks, t.ending, tails).
		Ints(out.Cols, l.shift(), t.span, t.count, perPanel, steps).
		Run(s, kernel.Of(panelWalker{l.form, p.hints}), kit.Grid(s, steps))
	if err != nil {
		return err
	}
	return p.mend(s, out, tails, l)
}

// panelWalker gives a group of lanes one panel of one tile, which it walks in order. All
// the tiles of a panel come before the next, so that the L2 cache holds more rows of b.
type panelWalker struct {
	form
	hints bool
}

func (v panelWalker) Name() string { return "panels_" + v.name() + suffix(v.hints, "hinted") }

func (v panelWalker) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { definePanels(f, v) }, func(f field.Field[float64]) { definePanels(f, v) })
}

func definePanels[F field.Real](f field.Field[F], v panelWalker) {
	k := f.K
	k.SetBlock(threads)
	c, b, a, ends, tails := newTarget(f, v.packed), newOperand(f), newEntries(f, v.index, v.hints), newRowEnds(k, v.index), f.InOut()
	g, span, tiles, perPanel, steps := newGroups(k, v.run), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	k.EndPrologue()

	walk := func(tile, col ptx.Int) {
		from := tile.Mul(span)
		to := from.Add(span).Min(a.count)
		_, before := ends.from(from)
		end, row, sums := ptx.NewVar(before), ptx.NewVar(ends.row(before)), f.Zeros(v.run)
		// fetch starts the loads for some entries from i on, and returns what adds them up.
		fetch := func(i ptx.Int, columns []ptx.Int) (add func()) {
			var runs [][]field.Num[F]
			for _, j := range columns {
				runs = append(runs, b.load(j, col, v.run))
			}
			values := a.values(i, len(columns))
			mask, _ := ends.from(i)
			return func() {
				for j, value := range values {
					for at, x := range runs[j] {
						sums[at].Set(value.MulAdd(x, sums[at].Get()))
					}
					k.If(mask.AndC(1<<j).NeC(0), func() {
						c.set(row.Get(), col, getAll(sums)...)
						setAll(sums, getAll(f.Zeros(v.run)))
						end.Set(end.Get().AddC(1))
						row.Set(ends.row(end.Get()))
					})
				}
			}
		}
		whole := to.AndC(-round)
		k.If(from.Lt(whole), func() {
			// The columns are read a round ahead, so that a round waits for memory once.
			columns := intVars(k, round)
			setAll(columns, a.columns(from, round))
			for i := range k.Stride(from, whole, k.Int(round)) {
				add := fetch(i, getAll(columns))
				setAll(columns, a.columns(i.AddC(round).Min(whole.SubC(round)), round))
				add()
			}
		})
		for i := range k.Stride(whole, to, k.Int(1)) {
			fetch(i, a.columns(i, 1))()
		}
		tails.Set(tile.Mul(g.width).Add(col), getAll(sums)...)
	}
	for step := range kit.Blocks(k, steps) {
		tile, col := step.Rem(perPanel).Mul(g.groups).Add(g.group), g.column(step.Div(perPanel))
		k.If(tile.Lt(tiles).And(col.Lt(g.width)), func() { walk(tile, col) })
	}
}
