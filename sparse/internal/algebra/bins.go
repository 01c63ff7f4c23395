package algebra

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// bin sorts the rows that are not light into p's tiers and batches. It waits for the stream.
func (p *Product) bin(s *driver.Stream) error {
	t, rows, entries := p.index(), p.a.Rows, p.a.Entries()
	var order array.Array
	if err := array.Joint(s, p.before.Of(t, entries+1), p.from.Of(t, entries), order.Of(t, rows)); err != nil {
		return err
	}
	job := array.Arena{Stream: s}
	defer job.Close()
	v := binner{light: p.light}
	for i, tier := range p.tiers {
		v.most[i] = tier.capacity()
	}
	bins, weights, edges := job.Scratch(t, rows), job.Scratch(t, rows), job.Scratch(t, heavyBin+1)
	job.Do(func() error {
		return kernel.With(p.a.Columns, p.b.Offsets, p.b.Columns, p.before, p.from).Run(s, kernel.Of(spanner{t}), kit.For(entries+1))
	})
	job.Do(func() error { return index.Scan(s, p.before) })
	job.Do(func() error {
		return p.withTerms().Arrays(bins, weights, order).Run(s, kernel.Of(v), kit.For(rows))
	})
	job.Do(func() error { return index.Sort(s, bins, order, heavyBin+1) })
	job.Do(func() error { return index.Compress(s, edges, bins) })
	if job.Err != nil {
		return job.Err
	}
	starts, err := index.Read(s, edges)
	if err != nil {
		return err
	}
	for i := range p.tiers {
		p.tiers[i].rows = order.Slice(starts[i+1], starts[i+2])
	}
	return p.batch(s, order.Slice(starts[heavyBin], rows), weights)
}

// Bin 0 has the rows that are light or empty, and each tier has the next.
const (
	mostTiers = 3
	heavyBin  = mostTiers + 1
)

// spanner gives each entry of a the length and the start of the row of b that it scales.
type spanner struct{ index array.Type }

func (v spanner) Name() string { return "product_spans_" + v.index.String() }

func (v spanner) Define(k *ptx.Builder) {
	columns, b := kernel.In(k, v.index), patternIn(k, v.index)
	lengths, from := kernel.InOut(k, v.index), kernel.InOut(k, v.index)
	for entry := range k.GridStride(lengths.Len) {
		k.If(entry.Lt(from.Len), func() {
			start, end := b.offsets.Span(columns.At(entry))
			from.Set(entry, start)
			lengths.Set(entry, end.Sub(start))
		}).Else(func() { lengths.Set(entry, k.Int(0)) })
	}
}

// terms numbers the terms of each row, so that any thread can find any of them.
type terms struct {
	offsets, from, columns kernel.Indices // of a; as in a [Product]; of b
	before                 tally
}

// withTerms starts the call of a kernel that starts with [termsIn].
func (p *Product) withTerms() kernel.Call {
	return kernel.With(p.a.Offsets, p.from, p.b.Columns, p.before)
}

func termsIn(k *ptx.Builder, t array.Type) terms {
	return terms{kernel.In(k, t), kernel.In(k, t), kernel.In(k, t), tallyIn(k, t)}
}

// row returns a row's entries of a, from first to below end, and its weight.
func (t terms) row(row ptx.Int) (first, end, weight ptx.Int) {
	first, end = t.offsets.Span(row)
	return first, end, t.before.between(first, end)
}

// factors returns the entries of a and b whose product is term n of a row.
func (t terms) factors(first, end, n ptx.Int) (inA, inB ptx.Int) {
	inA, rest := t.before.find(first, end, n)
	return inA, t.from.At(inA).Add(rest)
}

// binner gives each row its bin, its weight and its number.
type binner struct {
	light
	most [mostTiers]int // the capacity of each tier, or zero
}

func (v binner) Name() string { return fmt.Sprintf("product_bins%s_%d", v.light, v.most[mostTiers-1]) }

func (v binner) Define(k *ptx.Builder) {
	t := termsIn(k, v.index)
	bins, weights, order := kernel.InOut(k, v.index), kernel.InOut(k, v.index), kernel.InOut(k, v.index)
	for row := range k.GridStride(bins.Len) {
		first, end, weight := t.row(row)
		bin := k.Int(heavyBin)
		for i, most := range slices.Backward(v.most[:]) {
			bin = ptx.Select(weight.LeC(most), k.Int(i+1), bin)
		}
		bins.Set(row, ptx.Select(weight.EqC(0).Or(v.takes(end.Sub(first), weight)), k.Int(0), bin))
		weights.Set(row, weight)
		order.Set(row, row)
	}
}
