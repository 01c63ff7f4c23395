package algebra

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/block"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// light says which rows one thread merges: those that draw on at most ways rows of b, for
// which it keeps a cursor each, and weigh at most [termsPerWay] times that.
type light struct {
	index array.Type
	ways  int
}

const termsPerWay = 16

func (l light) String() string { return fmt.Sprintf("%d_%s", l.ways, l.index) }

func (l light) takes(entries, weight ptx.Int) ptx.Bool {
	return entries.LeC(l.ways).And(weight.LeC(l.ways * termsPerWay))
}

// cursor walks a row of b.
type cursor struct {
	at, column ptx.Var[int]
	end        ptx.Int
}

// merger yields the columns of a row of the product, in order.
type merger struct {
	cursors []cursor
	columns kernel.Indices // of b
	cols    ptx.Int        // stands for the column of a cursor that has ended

	first, entries ptx.Int  // of the row of a
	taken          ptx.Bool // the row is light; if not, it yields nothing
}

// open starts on a row. One past the last is empty.
func (l light) open(a, b pattern, cols, row ptx.Int) merger {
	k := row.Builder()
	m := merger{columns: b.columns, cols: cols, first: a.offsets.At(row.Min(a.rows()))}
	m.entries = a.offsets.At(row.AddC(1).Min(a.rows())).Sub(m.first)
	var sources []ptx.Int
	for way := range l.ways {
		sources = append(sources, indexIf(m.entries.GtC(way), a.columns, m.first.AddC(way), k.Int(0)))
	}
	weight := k.Int(0)
	for way, source := range sources {
		at, end := b.offsets.At(source), b.offsets.At(source.Add(oneIf(m.entries.GtC(way))))
		m.cursors = append(m.cursors, cursor{ptx.NewVar(at), ptx.NewVar(cols), end})
		weight = weight.Add(end.Sub(at))
	}
	m.taken = l.takes(m.entries, weight)
	for _, c := range m.cursors {
		m.read(c, m.taken)
	}
	return m
}

// read loads the column under a cursor, where cond holds and the cursor has not ended.
func (m merger) read(c cursor, cond ptx.Bool) {
	m.cols.Builder().If(cond.And(c.at.Get().Lt(c.end)), func() { c.column.Set(m.columns.At(c.at.Get())) })
}

// least returns the next column.
func (m merger) least() ptx.Int {
	var columns []ptx.Int
	for _, c := range m.cursors {
		columns = append(columns, c.column.Get())
	}
	for len(columns) > 1 {
		columns = append(columns[2:], columns[0].Min(columns[1]))
	}
	return columns[0]
}

// pass moves on the cursors that are at a column. It returns which those are, and where each was.
func (m merger) pass(column ptx.Int) (hits []ptx.Bool, places []ptx.Int) {
	for _, c := range m.cursors {
		hit, at := c.column.Get().Eq(column), c.at.Get()
		hits, places = append(hits, hit), append(places, at)
		c.at.Set(at.Add(oneIf(hit)))
		c.column.Set(ptx.Select(hit, m.cols, c.column.Get()))
		m.read(c, hit)
	}
	return hits, places
}

// countLight counts the entries of each light row. For any other it gives zero, and sets others[0].
func (p *Product) countLight(s *driver.Stream, counts, others array.Array) error {
	return kernel.With(p.a.Offsets, p.a.Columns, p.b.Offsets, p.b.Columns, counts, others).Ints(p.b.Cols).
		Run(s, kernel.Of(lightCounter{p.light}), kit.For(p.a.Rows))
}

type lightCounter struct{ light }

func (v lightCounter) Name() string { return "product_count_light" + v.String() }

func (v lightCounter) Define(k *ptx.Builder) {
	a, b := patternIn(k, v.index), patternIn(k, v.index)
	counts, others, cols := kernel.InOut(k, v.index), kernel.InOut(k, v.index), kernel.Int(k)
	for row := range k.GridStride(a.rows()) {
		m := v.open(a, b, cols, row)
		count, column := ptx.NewVar(k.Int(0)), ptx.NewVar(m.least())
		for range k.While(func() ptx.Bool { return column.Get().Lt(cols) }) {
			m.pass(column.Get())
			column.Set(m.least())
			count.Set(count.Get().AddC(1))
		}
		counts.Set(row, count.Get())
		k.If(m.taken.Not(), func() { others.Set(k.Int(0), k.Int(1)) })
	}
}

func (p *Product) fillLight(s *driver.Stream, c csr.Matrix) error {
	v := lightFiller{p.light, p.stage, p.value(), p.features}
	return kernel.With(p.a.Offsets, p.a.Columns, p.b.Offsets, p.b.Columns, p.a.Values, p.b.Values, c.Offsets, c.Columns, c.Values).Ints(c.Cols).
		Run(s, kernel.Of(v), kit.Grid(s, kit.CeilDiv(c.Rows, v.threads)))
}

// stage is the shared memory through which light rows are written. Each thread puts up to depth
// entries there, and then neighbouring threads store neighbouring entries. Both are powers of two.
type stage struct{ threads, depth int }

// pitch is odd, so that threads meet different banks.
func (g stage) pitch() int { return g.depth | 1 }

type lightFiller struct {
	light
	stage
	value    array.Type
	features ptx.Feature
}

func (v lightFiller) Name() string {
	return fmt.Sprintf("product_fill_light%s_%s_%dx%d", v.light, v.value, v.threads, v.depth)
}

func (v lightFiller) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { fillLight(f, v) }, func(f field.Field[float64]) { fillLight(f, v) })
}

func fillLight[F field.Real](f field.Field[F], v lightFiller) {
	k := f.K
	team, thread := block.New(k, v.threads, v.features), k.ThreadIdx().X
	k.SetMinBlocks(1) // or the compiler saves registers by waiting for each load in turn
	a, b, aValues, bValues := patternIn(k, v.index), patternIn(k, v.index), f.In(), f.In()
	c, cols := resultOut(f, v.index), kernel.Int(k)
	starts, lengths := kernel.Shared(k, v.index, v.threads), kernel.Shared(k, array.Int32, v.threads)
	columns, values := kernel.Shared(k, v.index, v.threads*v.pitch()), f.Shared(v.threads*v.pitch())

	for tile := range kit.Blocks(k, a.rows().AddC(v.threads-1).DivC(v.threads)) {
		row := tile.MulC(v.threads).Add(thread).Min(a.rows())
		start, end := c.offsets.At(row), c.offsets.At(row.AddC(1).Min(a.rows()))
		m := v.open(a, b, cols, row)
		var scales []field.Num[F]
		for way := range v.ways {
			scales = append(scales, numberIf(f, m.entries.GtC(way), aValues, m.first.AddC(way)))
		}
		length := ptx.Select(m.taken, end.Sub(start), k.Int(0))
		starts.Set(thread, start)
		lengths.Set(thread, length)
		longest := block.Reduce(team, ptx.Convert[int32](length), ptx.Val[int32].Max)

		for done := range k.Stride(k.Int(0), ptx.Convert[int](longest), k.Int(v.depth)) {
			for i := range k.Range(length.Sub(done).MinC(v.depth)) {
				column, cell := m.least(), thread.MulC(v.pitch()).Add(i)
				hits, places := m.pass(column)
				columns.Set(cell, column)
				values.Set(cell, dot(f, hits, scales, bValues, places))
			}
			k.Barrier()
			i := thread.AndC(v.depth - 1)
			for owner := range k.Stride(thread.DivC(v.depth), k.Int(v.threads), k.Int(v.threads/v.depth)) {
				k.If(done.Add(i).Lt(lengths.At(owner)), func() {
					cell := owner.MulC(v.pitch()).Add(i)
					c.set(starts.At(owner).Add(done).Add(i), columns.At(cell), values.At(cell))
				})
			}
			k.Barrier()
		}
	}
}

// dot returns the sum of scales[i]·x[places[i]], over the i at which hits holds.
func dot[F field.Real](f field.Field[F], hits []ptx.Bool, scales []field.Num[F], x field.Array[F], places []ptx.Int) field.Num[F] {
	factors := slices.Clone(scales)
	for i, hit := range hits {
		factors[i] = numberIf(f, hit, x, places[i])
	}
	sum := f.Const(0)
	for i, hit := range hits {
		sum = field.Select(hit, scales[i].MulAdd(factors[i], sum), sum)
	}
	return sum
}
