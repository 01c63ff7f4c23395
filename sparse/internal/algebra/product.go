package algebra

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Product is the analysis of a·b. It reads the arrays of a and b, which must outlive it.
type Product struct {
	operands
	tuning

	// These are only for rows that are not light.
	before      array.Array // a [tally] of the terms of each entry of a
	from        array.Array // where in b each entry's terms start
	beforeHeavy array.Array // what the batches' tallies are parts of
	batches     []batch
}

// tuning is how a product's rows are shared among its kernels.
type tuning struct {
	features ptx.Feature
	light    light
	stage    stage
	tiers    []tier // from the smallest

	// Bounds on a batch of more than one row.
	batchTerms, batchKeys int
}

var defaultStage = stage{threads: 64, depth: 16}

func tune(s *driver.Stream, o operands) tuning {
	const staticShared = 48 << 10
	device := s.Context().Device()
	t := tuning{
		features: device.Features & kernel.Warps,
		light:    light{o.index(), 8}, stage: defaultStage,
		batchTerms: 1 << 22, batchKeys: 1<<30 - 1,
	}
	// More cursors slow every light row, so they are for matrices with many rows that need them.
	if mean := float64(o.a.Entries()) / float64(o.a.Rows); 7 < mean && mean <= 16 && o.value() != array.Complex128 {
		t.light.ways = 16
	}
	if o.index() == array.Int64 || o.value() == array.Complex128 {
		t.stage.depth /= 2 // to stay within the 16 KiB that every device has
	}
	if device.Features.Has(ptx.FeatureInt64) {
		t.batchKeys = math.MaxInt
	}
	if o.b.Cols > noColumn {
		return t
	}
	for _, threads := range [mostTiers]int{32, 128, 512} {
		next := tier{threads: threads}
		for next.threads > device.MaxThreads || next.shared(o.value()) > min(device.MaxShared, staticShared) {
			next.threads /= 2
		}
		t.tiers = append(t.tiers, next)
	}
	return t
}

// Multiply returns a·b, which is the caller's to close, and its analysis. It waits for the stream.
func Multiply(s *driver.Stream, a, b csr.Matrix) (*Product, csr.Matrix, error) {
	return multiply(s, a, b, func(*tuning) {})
}

func multiply(s *driver.Stream, a, b csr.Matrix, adjust func(*tuning)) (*Product, csr.Matrix, error) {
	p, c := &Product{operands: operands{a, b}}, csr.Matrix{Rows: a.Rows, Cols: b.Cols}
	p.tuning = tune(s, p.operands)
	adjust(&p.tuning)
	job := array.Arena{Err: p.check(a.Cols == b.Rows, "b must have as many rows as a has columns")}
	job.Do(func() error { return p.count(s, &c) })
	job.Do(func() error { return p.fill(s, c) })
	if job.Err != nil {
		p.Close()
		c.Close()
		return nil, csr.Matrix{}, job.Err
	}
	return p, c, nil
}

// count gives c its offsets, and room for its entries. It first supposes that every row is
// light: if so, it waits for the stream only once.
func (p *Product) count(s *driver.Stream, c *csr.Matrix) error {
	job := array.Arena{Stream: s}
	defer job.Close()
	counts := job.Scratch(p.index(), c.Rows+reportLen)
	var found report
	job.Do(func() error { return counts.Slice(c.Rows, counts.Len()).Bytes.Clear(s) })
	job.Do(func() error {
		return p.countLight(s, counts.Slice(0, c.Rows), counts.Slice(c.Rows+reportOthers, counts.Len()))
	})
	job.Do(func() (err error) { c.Offsets, err = array.Scratch(s, p.index(), counts.Len()); return err })
	job.Do(func() error { return found.accumulate(s, c.Offsets, counts) })
	if found[reportOthers] != 0 {
		job.Do(func() error { return p.bin(s) })
		for _, t := range p.tiers {
			if t.rows.Len() > 0 {
				job.Do(func() error { return p.countMiddling(s, t, counts) })
			}
		}
		for _, b := range p.batches {
			job.Do(func() error { return p.countHeavy(s, b, counts) })
		}
		job.Do(func() error { return found.accumulate(s, c.Offsets, counts) })
	}
	if job.Err != nil {
		return job.Err
	}
	c.Offsets = c.Offsets.Slice(0, c.Rows+1)
	return p.allocate(s, c, found[reportEntries])
}

func (p *Product) fill(s *driver.Stream, c csr.Matrix) error {
	if err := p.fillLight(s, c); err != nil {
		return err
	}
	for _, t := range p.tiers {
		if t.rows.Len() == 0 {
			continue
		}
		if err := p.fillMiddling(s, t, c); err != nil {
			return err
		}
	}
	for _, b := range p.batches {
		if err := p.fillHeavy(s, b, c); err != nil {
			return err
		}
	}
	return nil
}

// Update enqueues the values of c, which [Multiply] returned, from those that a and b now have.
func (p *Product) Update(s *driver.Stream, c csr.Matrix) error {
	c.Columns = c.Columns.Slice(0, 0)
	return p.fill(s, c)
}

// Close frees the analysis.
func (p *Product) Close() {
	p.before.Close()
	p.beforeHeavy.Close()
}

// report follows the rows' counts, and then their offsets, so that the host reads it in one go.
type report [reportLen]int

const (
	reportEntries = iota
	reportOthers  // some row is not light
	reportWrapped // the offsets have overflowed
	reportLen
)

// accumulate turns counts into offsets, waits for the stream, and reads the report.
func (r *report) accumulate(s *driver.Stream, offsets, counts array.Array) error {
	rows := counts.Len() - reportLen
	if err := memory.Copy(s, offsets.Bytes, counts.Bytes); err != nil {
		return err
	}
	if err := index.Scan(s, offsets.Slice(0, rows+1)); err != nil {
		return err
	}
	if offsets.Type == array.Int32 {
		if err := kernel.With(offsets).Run(s, kernel.Of(wrapFinder{}), kit.For(rows+1)); err != nil {
			return err
		}
	}
	got, err := index.Read(s, offsets.Slice(rows, offsets.Len()))
	if copy(r[:], got); r[reportWrapped] != 0 {
		return errTooMany
	}
	return err
}

// wrapFinder reports a negative offset. No count reaches 2³¹, so the first sum that does is one.
type wrapFinder struct{}

func (wrapFinder) Name() string { return "product_find_wrap" }

func (wrapFinder) Define(k *ptx.Builder) {
	offsets := kernel.InOut(k, array.Int32)
	rows := offsets.Len.SubC(reportLen)
	for i := range k.GridStride(rows.AddC(1)) {
		k.If(offsets.At(i).LtC(0), func() { offsets.Set(rows.AddC(reportWrapped), k.Int(1)) })
	}
}
