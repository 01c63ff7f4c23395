package algebra

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Sum is the analysis of a sum of multiples of a and b. It reads their values, which must outlive it.
//
// The result is the entries of a, merged with the fresh entries of b: those that a lacks. So an
// entry's place is the number of a's entries before it, plus the number of fresh ones. Each
// finds those numbers for itself, and the length of its row does not matter.
type Sum struct {
	operands
	inA, inB array.Array // where each entry of the result is in either operand, or -1
}

// Add returns alpha·a + beta·b, which is the caller's to close, and its analysis. It waits for the stream.
func Add(s *driver.Stream, alpha complex128, a csr.Matrix, beta complex128, b csr.Matrix) (*Sum, csr.Matrix, error) {
	p, c := &Sum{operands: operands{a, b}}, csr.Matrix{Rows: a.Rows, Cols: a.Cols}
	job := array.Arena{Err: p.check(a.Rows == b.Rows && a.Cols == b.Cols, "they must have the same shape")}
	job.Do(func() error { return p.merge(s, &c) })
	job.Do(func() error { return p.Update(s, alpha, beta, c) })
	if job.Err != nil {
		p.Close()
		c.Close()
		return nil, csr.Matrix{}, job.Err
	}
	return p, c, nil
}

// merge gives c its pattern, and room for its values.
func (p *Sum) merge(s *driver.Stream, c *csr.Matrix) error {
	t, a, b := p.index(), p.a, p.b
	job := array.Arena{Stream: s}
	defer job.Close()
	// For each entry of b: how many fresh ones come before it, and how many of a's.
	var fresh, ofA array.Array
	job.Do(func() error { return array.Joint(s, fresh.Of(t, b.Entries()+1), ofA.Of(t, b.Entries())) })
	defer fresh.Close()
	job.Do(func() error { return fresh.Slice(b.Entries(), fresh.Len()).Bytes.Clear(s) })
	job.Do(func() error {
		return seek(b, a).Arrays(fresh, ofA).Run(s, kernel.Of(freshMarker{t}), seekGrid(s, b))
	})
	job.Do(func() error { return index.Scan(s, fresh) })
	entries := 0
	job.Do(func() (err error) { entries, err = index.Last(s, fresh); return err })
	entries += a.Entries()
	job.Do(func() error { return p.allocate(s, c, entries) })
	job.Do(func() error { return array.Joint(s, p.inA.Of(t, entries), p.inB.Of(t, entries)) })
	job.Do(func() (err error) { c.Offsets, err = array.Scratch(s, t, c.Rows+1); return err })
	job.Do(func() error {
		return seek(a, b).Arrays(fresh, c.Columns, p.inA, p.inB).Run(s, kernel.Of(firstPlacer{t}), seekGrid(s, a))
	})
	job.Do(func() error {
		return kernel.With(a.Offsets, b.Offsets, b.Columns, fresh, ofA, c.Offsets, c.Columns, p.inA, p.inB).Ints(c.Cols).
			Run(s, kernel.Of(freshPlacer{t}), kit.For(max(b.Entries(), c.Rows+1)))
	})
	return job.Err
}

// Update enqueues the values of c, which [Add] returned, from those that a and b now have.
func (p *Sum) Update(s *driver.Stream, alpha, beta complex128, c csr.Matrix) error {
	return kernel.With(p.inA, p.inB, p.a.Values, p.b.Values, c.Values).Scalars(p.value(), alpha, beta).
		Run(s, kernel.Of(combiner{p.index(), p.value()}), kit.For(c.Entries()))
}

// Close frees the analysis.
func (p *Sum) Close() { p.inA.Close() }

// A block seeks a tile of entries, whose rows it first narrows to a range.
const (
	seekThreads = 128
	seekTile    = 8 * seekThreads
)

// seek starts the call of a kernel that starts with [newSeeker].
func seek(own, other csr.Matrix) kernel.Call {
	return kernel.With(own.Offsets, own.Columns, other.Offsets, other.Columns).Ints(own.Cols)
}

func seekGrid(s *driver.Stream, own csr.Matrix) launch.Config {
	return kit.Grid(s, kit.CeilDiv(own.Entries(), seekTile))
}

// seeker looks for one matrix's entries in another.
type seeker struct {
	k          *ptx.Builder
	own, other pattern
	cols       ptx.Int
}

func newSeeker(k *ptx.Builder, t array.Type) seeker {
	k.SetBlock(seekThreads)
	return seeker{k, patternIn(k, t), patternIn(k, t), kernel.Int(k)}
}

// each visits every entry, with the number of the other's entries before it, and whether the next of those is at the same place.
func (x seeker) each(visit func(entry, column, before ptx.Int, shared ptx.Bool)) {
	k, entries := x.k, x.own.columns.Len
	rowOf := func(entry, low, high ptx.Int) ptx.Int {
		return kernel.Search(low, high, func(row ptx.Int) ptx.Bool { return x.own.offsets.At(row.AddC(1)).Le(entry) })
	}
	for tile := range kit.Blocks(k, entries.AddC(seekTile-1).DivC(seekTile)) {
		first := tile.MulC(seekTile)
		end := first.AddC(seekTile).Min(entries)
		low := rowOf(first, k.Int(0), x.own.rows())
		high := rowOf(end.SubC(1), low, x.own.rows())
		for entry := range k.Stride(first.Add(k.ThreadIdx().X), end, k.Int(seekThreads)) {
			row, column := rowOf(entry, low, high), x.own.columns.At(entry)
			start, stop := x.other.offsets.Span(row)
			before := x.other.columns.Find(start, stop, column)
			visit(entry, column, before, indexIf(before.Lt(stop), x.other.columns, before, x.cols).Eq(column))
		}
	}
}

// freshMarker seeks b in a.
type freshMarker struct{ index array.Type }

func (v freshMarker) Name() string { return "sum_mark_fresh_" + v.index.String() }

func (v freshMarker) Define(k *ptx.Builder) {
	x, fresh, ofA := newSeeker(k, v.index), kernel.InOut(k, v.index), kernel.InOut(k, v.index)
	x.each(func(entry, _, before ptx.Int, shared ptx.Bool) {
		fresh.Set(entry, oneIf(shared.Not()))
		ofA.Set(entry, before)
	})
}

// placer declares the arrays that describe the result's entries, and returns what writes one.
func placer(k *ptx.Builder, t array.Type) func(at, column, inA, inB ptx.Int) {
	columns, fromA, fromB := kernel.InOut(k, t), kernel.InOut(k, t), kernel.InOut(k, t)
	return func(at, column, inA, inB ptx.Int) {
		columns.Set(at, column)
		fromA.Set(at, inA)
		fromB.Set(at, inB)
	}
}

// firstPlacer seeks a in b, and places its entries.
type firstPlacer struct{ index array.Type }

func (v firstPlacer) Name() string { return "sum_place_first_" + v.index.String() }

func (v firstPlacer) Define(k *ptx.Builder) {
	x, fresh, place := newSeeker(k, v.index), kernel.In(k, v.index), placer(k, v.index)
	x.each(func(entry, column, before ptx.Int, shared ptx.Bool) {
		place(entry.Add(fresh.At(before)), column, entry, ptx.Select(shared, before, k.Int(-1)))
	})
}

// freshPlacer places the fresh entries, and writes the offsets.
type freshPlacer struct{ index array.Type }

func (v freshPlacer) Name() string { return "sum_place_fresh_" + v.index.String() }

func (v freshPlacer) Define(k *ptx.Builder) {
	aOffsets, b, fresh, ofA := kernel.In(k, v.index), patternIn(k, v.index), kernel.In(k, v.index), kernel.In(k, v.index)
	offsets, place := kernel.InOut(k, v.index), placer(k, v.index)
	kernel.Int(k) // the number of columns, which makes the kernel's integers wide enough for them
	for row := range k.GridStride(offsets.Len) {
		offsets.Set(row, aOffsets.At(row).Add(fresh.At(b.offsets.At(row))))
	}
	for entry := range k.GridStride(ofA.Len) {
		before := fresh.At(entry)
		k.If(fresh.At(entry.AddC(1)).Gt(before), func() { place(ofA.At(entry).Add(before), b.columns.At(entry), k.Int(-1), entry) })
	}
}

// combiner computes the values. An entry that an operand lacks has no term, even if its factor is
// infinite. Nor has an operand whose factor is zero, even where it is not finite.
type combiner struct{ index, value array.Type }

func (v combiner) Name() string { return "sum_combine_" + v.index.String() + "_" + v.value.String() }

func (v combiner) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { combine(f, v.index) }, func(f field.Field[float64]) { combine(f, v.index) })
}

func combine[F field.Real](f field.Field[F], t array.Type) {
	inA, inB, a, b, c := kernel.In(f.K, t), kernel.In(f.K, t), f.In(), f.In(), f.InOut()
	alpha, beta := f.Scalar(), f.Scalar()
	for entry := range f.K.GridStride(inA.Len) {
		i, j := inA.At(entry), inB.At(entry)
		hasA, hasB := i.GeC(0).And(alpha.IsZero().Not()), j.GeC(0).And(beta.IsZero().Not())
		x, y := numberIf(f, hasA, a, i), numberIf(f, hasB, b, j)
		x, y = alpha.Mul(x), field.Select(hasB, beta.Mul(y), y)
		c.Set(entry, field.Select(hasA, field.Select(hasB, x.Add(y), x), y))
	}
}
