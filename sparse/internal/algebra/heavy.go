package algebra

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// batch is heavy rows whose terms are sorted together. A term's key is its row's place in
// the batch, times the number of columns, plus its column.
type batch struct {
	rows     array.Array
	before   array.Array // a [tally] of their weights
	terms    int
	heaviest int
}

// batch divides the heavy rows, given every row's weight. It waits for the stream.
func (p *Product) batch(s *driver.Stream, rows, weights array.Array) (err error) {
	n := rows.Len()
	if n == 0 {
		return nil
	}
	if p.beforeHeavy, err = array.Alloc(s, p.index(), n+1); err != nil {
		return err
	}
	if err := index.Gather(s, p.beforeHeavy.Slice(0, n), weights, rows); err != nil {
		return err
	}
	each, err := index.Read(s, p.beforeHeavy)
	if err != nil {
		return err
	}
	for first, end := 0, 0; first < n; first = end {
		var b batch
		for end < n && (end == first || each[end] <= p.batchTerms-b.terms && end-first < p.batchKeys/p.b.Cols) {
			b.terms, b.heaviest = b.terms+each[end], max(b.heaviest, each[end])
			end++
		}
		b.rows, b.before = rows.Slice(first, end), p.beforeHeavy.Slice(first, end+1)
		p.batches = append(p.batches, b)
	}
	return index.Scan(s, p.beforeHeavy)
}

// sorted is a batch's terms in order, in one allocation.
type sorted struct {
	keys, cells array.Array // and where each term is in values
	ranks       array.Array // how many runs of equal keys start before each term, and in all
	values      array.Array
}

func (x sorted) close() { x.keys.Close() }

// sort expands a batch and sorts it. With no type of value, it sorts only the pattern.
func (p *Product) sort(s *driver.Stream, b batch, value array.Type) (x sorted, err error) {
	limit, key := b.rows.Len()*p.b.Cols, array.Int32
	if max(limit, b.terms) >= math.MaxInt32 {
		key = array.Int64
	}
	values := x.values.Of(p.value(), 0)
	if value != 0 {
		values = x.values.Of(value, b.terms)
	}
	if err := array.Joint(s, x.keys.Of(key, b.terms), x.cells.Of(key, b.terms), x.ranks.Of(p.index(), b.terms+1), values); err != nil {
		return x, err
	}
	defer func() {
		if err != nil {
			x.close()
		}
	}()
	call := p.withTerms().Arrays(b.rows, b.before, x.keys, x.cells).Ints(p.b.Cols, limit)
	if value != 0 {
		call.Arrays(p.a.Values, p.b.Values, x.values)
	}
	if err := call.Run(s, kernel.Of(expander{heavy{p.index(), key, value}}), kit.For(b.terms)); err != nil {
		return x, err
	}
	if err := index.Sort(s, x.keys, x.cells, limit); err != nil {
		return x, err
	}
	if err := kernel.With(x.keys, x.ranks).Ints(limit).Run(s, kernel.Of(headMarker{heavy{p.index(), key, 0}}), kit.For(b.terms+1)); err != nil {
		return x, err
	}
	return x, index.Scan(s, x.ranks)
}

func (p *Product) countHeavy(s *driver.Stream, b batch, counts array.Array) error {
	x, err := p.sort(s, b, 0)
	if err != nil {
		return err
	}
	defer x.close()
	return kernel.With(b.rows, b.before, x.ranks, counts).Run(s, kernel.Of(heavyCounter{p.index()}), kit.For(b.rows.Len()))
}

func (p *Product) fillHeavy(s *driver.Stream, b batch, c csr.Matrix) error {
	x, err := p.sort(s, b, p.value())
	if err != nil {
		return err
	}
	defer x.close()
	v, limit := heavy{p.index(), x.keys.Type, p.value()}, b.rows.Len()*c.Cols
	for size := fold; size <= b.heaviest; size *= fold {
		err := kernel.With(x.keys, x.cells, x.values).Ints(size, limit).Run(s, kernel.Of(folder{v}), kit.For(b.terms/size))
		if err != nil {
			return err
		}
	}
	return kernel.With(x.keys, x.cells, x.values, b.rows, b.before, x.ranks, c.Offsets, c.Columns, c.Values).Ints(c.Cols, limit).
		Run(s, kernel.Of(heavyFiller{v}), kit.For(b.terms))
}

// heavy is the types of a kernel on a batch.
type heavy struct{ index, key, value array.Type }

func (v heavy) String() string {
	if v.value == 0 {
		return fmt.Sprintf("%s_%s", v.index, v.key)
	}
	return fmt.Sprintf("%s_%s_%s", v.index, v.key, v.value)
}

// limitKeys declares the bound on a batch's keys, which makes the kernel's integers wide enough for them.
func limitKeys(k *ptx.Builder) ptx.Int { return kernel.Int(k) }

// expander writes each term's key and, if it has a type of value, the term.
type expander struct{ heavy }

func (v expander) Name() string { return "product_expand_" + v.String() }

func (v expander) Define(k *ptx.Builder) {
	t, rows, before := termsIn(k, v.index), kernel.In(k, v.index), tallyIn(k, v.index)
	keys, cells, cols := kernel.InOut(k, v.key), kernel.InOut(k, v.key), kernel.Int(k)
	limitKeys(k)
	multiply := func(_, _, _ ptx.Int) {}
	if v.value != 0 {
		kernel.InField(k, v.value, func(f field.Field[float32]) { multiply = multiplier(f) }, func(f field.Field[float64]) { multiply = multiplier(f) })
	}
	for i := range k.GridStride(keys.Len) {
		place, n := before.find(k.Int(0), rows.Len, i)
		first, end, _ := t.row(rows.At(place))
		inA, inB := t.factors(first, end, n)
		keys.Set(i, place.Mul(cols).Add(t.columns.At(inB)))
		cells.Set(i, i)
		multiply(i, inA, inB)
	}
}

func multiplier[F field.Real](f field.Field[F]) func(to, inA, inB ptx.Int) {
	a, b, products := f.In(), f.In(), f.InOut()
	return func(to, inA, inB ptx.Int) { products.Set(to, a.At(inA).Mul(b.At(inB))) }
}

// headMarker writes 1 where a run starts, and 0 elsewhere.
type headMarker struct{ heavy }

func (v headMarker) Name() string { return "product_heads_" + v.String() }

func (v headMarker) Define(k *ptx.Builder) {
	keys, marks, limit := kernel.In(k, v.key), kernel.InOut(k, v.index), limitKeys(k)
	for i := range k.GridStride(marks.Len) {
		previous := indexIf(i.GtC(0), keys, i.SubC(1), limit)
		marks.Set(i, oneIf(indexIf(i.Lt(keys.Len), keys, i, previous).Ne(previous)))
	}
}

// heavyCounter counts each row's runs. Sorting has moved no term out of its row.
type heavyCounter struct{ index array.Type }

func (v heavyCounter) Name() string { return "product_count_heavy_" + v.index.String() }

func (v heavyCounter) Define(k *ptx.Builder) {
	rows, before, ranks, counts := kernel.In(k, v.index), tallyIn(k, v.index), tallyIn(k, v.index), kernel.InOut(k, v.index)
	for i := range k.GridStride(rows.Len) {
		counts.Set(rows.At(i), ranks.between(before.between(k.Int(0), i), before.between(k.Int(0), i.AddC(1))))
	}
}

// A long run is folded before it is summed. For each power of fold in turn, every aligned group
// of that size within one run leaves its sum in its first term.
const fold = 32

// sortedIn is a [sorted] in a kernel, without its ranks.
type sortedIn[F field.Real] struct {
	keys, cells kernel.Indices
	values      field.Array[F]
}

func (x sortedIn[F]) at(i ptx.Int) field.Num[F] { return x.values.At(x.cells.At(i)) }

// has reports whether there is a term i, and it has that key.
func (x sortedIn[F]) has(i, key ptx.Int) ptx.Bool {
	return i.Lt(x.keys.Len).And(x.keys.At(i.Min(x.keys.Len.SubC(1))).Eq(key))
}

type folder struct{ heavy }

func (v folder) Name() string { return "product_fold_" + v.String() }

func (v folder) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { foldRuns(f, v.key) }, func(f field.Field[float64]) { foldRuns(f, v.key) })
}

func foldRuns[F field.Real](f field.Field[F], key array.Type) {
	k := f.K
	x, size := sortedIn[F]{kernel.In(k, key), kernel.In(k, key), f.InOut()}, kernel.Int(k)
	limitKeys(k)
	for group := range k.GridStride(x.keys.Len.Div(size)) {
		first, step := group.Mul(size), size.DivC(fold)
		k.If(x.has(first.Add(size).SubC(1), x.keys.At(first)), func() {
			sum := field.NewVar(x.at(first))
			for i := range k.Stride(first.Add(step), first.Add(size), step) {
				sum.Set(sum.Get().Add(x.at(i)))
			}
			x.values.Set(x.cells.At(first), sum.Get())
		})
	}
}

// heavyFiller sums each folded run into its entry.
type heavyFiller struct{ heavy }

func (v heavyFiller) Name() string { return "product_fill_heavy_" + v.String() }

func (v heavyFiller) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { fillHeavy(f, v) }, func(f field.Field[float64]) { fillHeavy(f, v) })
}

func fillHeavy[F field.Real](f field.Field[F], v heavyFiller) {
	k := f.K
	x := sortedIn[F]{kernel.In(k, v.key), kernel.In(k, v.key), f.In()}
	rows, before, ranks := kernel.In(k, v.index), tallyIn(k, v.index), tallyIn(k, v.index)
	c, cols := resultOut(f, v.index), kernel.Int(k)
	limitKeys(k)
	for i := range k.GridStride(x.keys.Len) {
		k.If(ranks.between(i, i.AddC(1)).GtC(0), func() {
			key, sum, at := x.keys.At(i), field.NewVar(f.Const(0)), ptx.NewVar(i)
			for range k.While(func() ptx.Bool { return x.has(at.Get(), key) }) {
				sum.Set(sum.Get().Add(x.at(at.Get())))
				size := ptx.NewVar(k.Int(fold)) // of the smallest group that was not folded into this term
				for range k.While(func() ptx.Bool {
					rest := size.Get().SubC(1)
					return at.Get().And(rest).EqC(0).And(x.has(at.Get().Add(rest), key))
				}) {
					size.Set(size.Get().MulC(fold))
				}
				at.Set(at.Get().Add(size.Get().DivC(fold)))
			}
			place := key.Div(cols)
			rank := ranks.between(before.between(k.Int(0), place), i)
			c.set(c.offsets.At(rows.At(place)).Add(rank), key.Sub(place.Mul(cols)), sum.Get())
		})
	}
}
