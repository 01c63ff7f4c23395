package multiply

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// longRow is the most tiles that a row can touch and still be mended by one thread.
const longRow = 32

// partition cuts a matrix's entries into tiles of equal size, whatever rows they are in.
//
// A kernel that walks a tile stores each row that ends there. What follows the last end
// is the tile's tail. A second kernel mends the rows that this leaves unfinished: it adds the
// tails to a row that began in earlier tiles, in a fixed order, and scales an empty row.
type partition struct {
	span, count int
	// marks has a pair for each 32 entries: a mask of those that end a row, and the number of ends before them.
	marks array.Array
	// ending is the row of each end, which is to say the rows that are not empty.
	ending array.Array
	// unfinished is the long rows, up to long; the others that touch several tiles, up to split; and the empty ones.
	unfinished  array.Array
	long, split int
}

func cut(work *array.Arena, m csr.Matrix, span int) partition {
	job, end := scoped(work)
	defer end()
	s, t := work.Stream, m.Offsets.Type
	p := partition{span: span, count: kit.CeilDiv(m.Entries(), span)}

	// Each class is the rows that touch from least to most tiles.
	classes := [...]struct {
		least, most int
		places      array.Array
		rows        int
	}{{least: 1, most: p.count}, {least: longRow + 1, most: p.count}, {least: 2, most: longRow}, {}}
	for i := range classes {
		c := &classes[i]
		c.places = job.Scratch(t, m.Rows+1)
		job.Do(func() error {
			return kernel.With(c.places, m.Offsets).Ints(m.Entries(), p.shift(), c.least, c.most).Run(s, kernel.Of(classifier{t}), kit.For(m.Rows+1))
		})
		c.rows = job.Scan(c.places)
	}
	p.long, p.split = classes[1].rows, classes[1].rows+classes[2].rows
	p.ending, p.unfinished = work.Alloc(t, classes[0].rows), work.Alloc(t, p.split+classes[3].rows)
	p.marks = work.Alloc(t, 2*p.count*span/wordBits)
	job.Do(func() error { return work.Err })
	for i, first := range [...]int{0, 0, p.long, p.split} {
		list := p.unfinished
		if i == 0 {
			list = p.ending
		}
		job.Do(func() error {
			return kernel.With(list, classes[i].places).Ints(first).Run(s, kernel.Of(lister{t}), kit.For(m.Rows))
		})
	}
	job.Do(func() error {
		return kernel.With(p.marks, p.ending, m.Offsets).Ints(p.count*span).Run(s, kernel.Of(marker{t}), kit.For(p.marks.Len()/2))
	})
	return p
}

func (p partition) shift() int { return bits.TrailingZeros(uint(p.span)) }

// classifier gives each row a one if it is in a class, and adds a last zero.
type classifier struct{ index array.Type }

func (v classifier) Name() string { return "classify_rows_" + v.index.String() }

func (v classifier) Define(k *ptx.Builder) {
	chosen, offsets := kernel.InOut(k, v.index), kernel.In(k, v.index)
	_, shift, least, most := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	for row := range k.GridStride(chosen.Len) {
		chosen.Set(row, k.Int(0))
		k.If(row.AddC(1).Lt(offsets.Len), func() {
			from, to := offsets.Span(row)
			touched := ptx.Select(to.Gt(from), to.SubC(1).Shr(shift).Sub(from.Shr(shift)).AddC(1), k.Int(0))
			k.If(touched.Ge(least).And(touched.Le(most)), func() { chosen.Set(row, k.Int(1)) })
		})
	}
}

// lister lists a class, from the running count of its rows.
type lister struct{ index array.Type }

func (v lister) Name() string { return "list_rows_" + v.index.String() }

func (v lister) Define(k *ptx.Builder) {
	list, places, first := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.Int(k)
	for row := range k.GridStride(places.Len.SubC(1)) {
		place, next := places.Span(row)
		k.If(next.Gt(place), func() { list.Set(first.Add(place), row) })
	}
}

// marker fills a partition's marks.
type marker struct{ index array.Type }

func (v marker) Name() string { return "mark_ends_" + v.index.String() }

func (v marker) Define(k *ptx.Builder) {
	marks, ending, offsets, padded := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.In(k, v.index), kernel.Int(k)
	last := func(end ptx.Int) ptx.Int { return offsets.At(ending.At(end).AddC(1)).SubC(1) }
	for word := range k.GridStride(padded.DivC(wordBits)) {
		from := word.MulC(wordBits)
		before := kernel.Search(k.Int(0), ending.Len, func(end ptx.Int) ptx.Bool { return last(end).Lt(from) })
		mask := ptx.NewVar(ptx.Const[uint32](k, 0))
		for end := range k.Stride(before, ending.Len, k.Int(1)) {
			at := last(end).Sub(from)
			k.If(at.GeC(wordBits), k.Break)
			mask.Set(mask.Get().Or(bit(at)))
		}
		marks.Set(word.MulC(2), asStored(mask.Get()))
		marks.Set(word.MulC(2).AddC(1), before)
	}
}

// rowEnds is a partition's marks and ending, in a kernel.
type rowEnds struct{ marks, ending kernel.Indices }

func newRowEnds(k *ptx.Builder, t array.Type) rowEnds {
	return rowEnds{kernel.In(k, t), kernel.In(k, t)}
}

// from returns a mask of the ends from entry i to the last of its word, and the number of ends before i.
func (e rowEnds) from(i ptx.Int) (mask ptx.Val[uint32], before ptx.Int) {
	pair, within := e.marks.Load(i.ShrC(5).MulC(2), 2), i.AndC(wordBits-1)
	word := asMask(pair[0])
	return word.Shr(within), pair[1].Add(ptx.OnesCount(word.And(bit(within).SubC(1))))
}

// row returns the row of an end, or any row if that is past the last.
func (e rowEnds) row(end ptx.Int) ptx.Int { return e.ending.At(end.Min(e.ending.Len.SubC(1))) }
