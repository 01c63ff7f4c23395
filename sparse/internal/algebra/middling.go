package algebra

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/block"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// tier is the middling rows that blocks of one size take, one row at a time.
// Their columns fit an int32, and are below [noColumn].
type tier struct {
	threads int // a power of two
	rows    array.Array
}

const (
	termsPerThread = 7 // odd, so that threads meet different banks
	noColumn       = math.MaxInt32
)

func (t tier) capacity() int { return t.threads * termsPerThread }

// shared returns a bound on the bytes of shared memory that either of the tier's kernels takes.
func (t tier) shared(value array.Type) int {
	const edges, scan = 8, 8
	return t.threads * (termsPerThread*(value.Size()+4) + edges + scan)
}

// middling is what the two kernels of a tier share.
type middling struct {
	index    array.Type
	threads  int
	features ptx.Feature
}

func (v middling) String() string { return fmt.Sprintf("%d_%s", v.threads, v.index) }

// listed returns a block's row i. Lavapipe does a block's common loads even on the pass that
// leaves a loop, and would take what follows the list for a row.
func listed(rows kernel.Indices, i ptx.Int) ptx.Int { return rows.At(i.Min(rows.Len.SubC(1))) }

func (p *Product) countMiddling(s *driver.Stream, t tier, counts array.Array) error {
	v := middlingCounter{middling{p.index(), t.threads, p.features}}
	return p.withTerms().Arrays(t.rows, counts).Run(s, kernel.Of(v), kit.Grid(s, t.rows.Len()))
}

// middlingCounter counts a row's columns as it puts them in a hash table, which stays under half full.
type middlingCounter struct{ middling }

func (v middlingCounter) Name() string { return "product_count_middling" + v.String() }

func (v middlingCounter) Define(k *ptx.Builder) {
	const golden = 0x9E3779B9 // 2³² over the golden ratio
	team, thread := block.New(k, v.threads, v.features), k.ThreadIdx().X
	t, rows, counts := termsIn(k, v.index), kernel.In(k, v.index), kernel.InOut(k, v.index)
	width := bits.Len(uint(2 * termsPerThread * v.threads))
	table, free := ptx.NewShared[uint32](k, 1<<width), ptx.Const[uint32](k, noColumn)

	for i := range kit.Blocks(k, rows.Len) {
		for slot := range k.Stride(thread, table.Len(), k.Int(v.threads)) {
			table.Set(slot, free)
		}
		k.Barrier()
		row := listed(rows, i)
		first, end, weight := t.row(row)
		count := ptx.NewVar(k.Int(0))
		for n := range k.Stride(thread, weight, k.Int(v.threads)) {
			_, inB := t.factors(first, end, n)
			column := ptx.Convert[uint32](t.columns.At(inB))
			slot, taken := ptx.NewVar(ptx.Convert[int](column.MulC(golden).ShrC(32-width))), ptx.NewVar(ptx.Const(k, true))
			for range k.While(taken.Get) {
				was := table.AtomicCompareAndSwap(slot.Get(), free, column)
				count.Set(count.Get().Add(oneIf(was.Eq(free))))
				taken.Set(was.Ne(free).And(was.Ne(column)))
				slot.Set(slot.Get().AddC(1).AndC(1<<width - 1))
			}
		}
		total := block.Reduce(team, ptx.Convert[int32](count.Get()), ptx.Val[int32].Add)
		k.If(thread.EqC(0), func() { counts.Set(row, ptx.Convert[int](total)) })
	}
}

func (p *Product) fillMiddling(s *driver.Stream, t tier, c csr.Matrix) error {
	v := middlingFiller{middling{p.index(), t.threads, p.features}, p.value()}
	return p.withTerms().Arrays(t.rows, p.a.Values, p.b.Values, c.Offsets, c.Columns, c.Values).
		Run(s, kernel.Of(v), kit.Grid(s, t.rows.Len()))
}

// middlingFiller sorts a row's terms by column, and sums each run.
type middlingFiller struct {
	middling
	value array.Type
}

func (v middlingFiller) Name() string {
	return fmt.Sprintf("product_fill_middling%s_%s", v.middling, v.value)
}

func (v middlingFiller) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { fillMiddling(f, v) }, func(f field.Field[float64]) { fillMiddling(f, v) })
}

func fillMiddling[F field.Real](f field.Field[F], v middlingFiller) {
	k := f.K
	team, thread := block.New(k, v.threads, v.features), k.ThreadIdx().X
	k.SetMinBlocks(1) // or the compiler spills, to fit one more block
	t, rows, aValues, bValues, c := termsIn(k, v.index), kernel.In(k, v.index), f.In(), f.In(), resultOut(f, v.index)
	r := runs[F]{f, team, v.threads, ptx.NewShared[int32](k, 2*v.threads), f.Shared(v.threads * termsPerThread)}

	for i := range kit.Blocks(k, rows.Len) {
		row := listed(rows, i)
		first, end, weight := t.row(row)
		// Padding repeats the last term, under no column. The searches come first, so that the loads overlap.
		var inA, inB [termsPerThread]ptx.Int
		for j := range termsPerThread {
			inA[j], inB[j] = t.factors(first, end, thread.AddC(j*v.threads).Min(weight.SubC(1)))
		}
		var columns, cells []ptx.Val[int32]
		for j := range termsPerThread {
			n := thread.AddC(j * v.threads)
			column := ptx.Select(n.Lt(weight), ptx.Convert[int32](t.columns.At(inB[j])), ptx.Const[int32](k, noColumn))
			columns, cells = append(columns, column), append(cells, ptx.Convert[int32](n))
			r.numbers.Set(n, aValues.At(inA[j]).Mul(bValues.At(inB[j])))
		}
		columns, cells = block.SortPairs(team, columns, cells, ptx.Val[int32].Lt)
		start := c.offsets.At(row)
		r.sum(columns, cells, func(rank, column ptx.Int, sum field.Num[F]) { c.set(start.Add(rank), column, sum) })
	}
}

// runs sums the runs of equal columns among a block's sorted terms.
type runs[F field.Real] struct {
	field.Field[F]
	team    *block.Block
	threads int
	edges   ptx.Shared[int32] // each thread's first and last column
	numbers field.Array[F]    // the terms, and then each thread's share of its first run
}

// sum calls emit for each run, in the thread where it starts. The cells say where in r.numbers the terms are.
func (r runs[F]) sum(columns, cells []ptx.Val[int32], emit func(rank, column ptx.Int, sum field.Num[F])) {
	k, last := r.K, len(columns)-1
	thread := k.ThreadIdx().X
	r.edges.Store(thread.MulC(2), columns[0], columns[last])
	k.Barrier()
	previous := ptx.Select(thread.GtC(0), r.edges.At(thread.MulC(2).SubC(1).MaxC(0)), ptx.Const[int32](k, -1))
	heads, ones, sums := make([]ptx.Bool, last+1), make([]ptx.Val[int32], last+1), make([]field.Num[F], last+1)
	for j, column := range columns {
		heads[j], previous = column.Ne(previous).And(column.NeC(noColumn)), column
		ones[j], sums[j] = ptx.Convert[int32](oneIf(heads[j])), r.numbers.At(ptx.Convert[int](cells[j]))
	}
	for j := last - 1; j >= 0; j-- {
		sums[j] = field.Select(columns[j].Eq(columns[j+1]), sums[j].Add(sums[j+1]), sums[j])
	}
	ranks, _ := block.ExclusiveScanItems(r.team, ones, ptx.Const[int32](k, 0), ptx.Val[int32].Add)
	r.numbers.Set(thread, sums[0])
	k.Barrier()

	// A last run that starts here takes the shares of the threads that it reaches.
	rest, next := field.NewVar(r.Const(0)), ptx.NewVar(thread.AddC(1))
	owned := columns[last].NeC(noColumn).And(heads[0].Or(columns[0].Ne(columns[last])))
	for range k.While(func() ptx.Bool {
		return owned.And(next.Get().LtC(r.threads)).And(r.edges.At(next.Get().MinC(r.threads - 1).MulC(2)).Eq(columns[last]))
	}) {
		rest.Set(rest.Get().Add(r.numbers.At(next.Get())))
		next.Set(next.Get().AddC(1))
	}
	for j, column := range columns {
		k.If(heads[j], func() {
			emit(ptx.Convert[int](ranks[j]), ptx.Convert[int](column), field.Select(column.Eq(columns[last]), sums[j].Add(rest.Get()), sums[j]))
		})
	}
	k.Barrier()
}
