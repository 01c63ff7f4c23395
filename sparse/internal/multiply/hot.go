package multiply

import (
	"math"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// hotThreads is the size of a block that keeps hot columns. It has a multiprocessor to itself.
const hotThreads = 1024

// hotColumns is a matrix's most popular columns, whose elements of x each block keeps
// in shared memory. In a power-law graph a few hold half the entries, each of which
// would otherwise take a whole sector from the L2 cache.
type hotColumns struct {
	columns array.Array // as many as there is room for, with zeros after any last
	codes   array.Array // for each entry, its column, or else the complement of that column's place among these
	entries int         // how many are in them
}

// findHot returns nil if no columns are popular enough.
func findHot(work *array.Arena, m csr.Matrix, c settings) *hotColumns {
	if c.hotBytes == 0 || m.Entries() < c.hotLeast || max(m.Rows, m.Cols) >= math.MaxInt32 {
		return nil
	}
	job, end := scoped(work)
	defer end()
	s, room := work.Stream, c.hotBytes/m.Values.Type.Size()
	h, cold := new(hotColumns), max(0, m.Cols-room)
	counts, order := job.Alloc(array.Int32, m.Cols), job.Scratch(array.Int32, m.Cols)
	job.Do(func() error {
		return kernel.With(counts, m.Columns).Run(s, kernel.Of(columnCounter{m.Columns.Type}), kit.For(m.Entries()))
	})
	job.Do(func() error { return index.Sequence(s, order) })
	job.Do(func() error { return index.Sort(s, counts, order, m.Rows+1) })
	job.Do(func() error {
		greatest, err := index.Read(s, counts.Slice(cold, m.Cols))
		for _, n := range greatest {
			h.entries += n
		}
		return err
	})
	if job.Err != nil || h.entries < c.hotLeast {
		return nil
	}
	h.columns, h.codes = work.Alloc(array.Int32, room), work.Alloc(array.Int32, m.Entries())
	job.Do(func() error { return work.Err })
	codes := counts // which have served
	job.Do(func() error {
		return kernel.With(codes, h.columns, order).Ints(cold).Run(s, kernel.Of(hotCoder{}), kit.For(m.Cols))
	})
	job.Do(func() error { return index.Gather(s, h.codes, codes, m.Columns) })
	return h
}

type columnCounter struct{ index array.Type }

func (v columnCounter) Name() string { return "count_columns_" + v.index.String() }

func (v columnCounter) Define(k *ptx.Builder) {
	counts, columns := ptx.Param[ptx.InOut[int32]](k), kernel.In(k, v.index)
	for i := range k.GridStride(columns.Len) {
		counts.AtomicAdd(columns.At(i), ptx.Const[int32](k, 1))
	}
}

// hotCoder lists the hot columns, and gives each column its code. Order has the cold ones first.
type hotCoder struct{}

func (hotCoder) Name() string { return "code_hot_columns" }

func (hotCoder) Define(k *ptx.Builder) {
	codes, hot, order, cold := kernel.InOut(k, array.Int32), kernel.InOut(k, array.Int32), kernel.In(k, array.Int32), kernel.Int(k)
	for i := range k.GridStride(order.Len) {
		column, place := order.At(i), i.Sub(cold)
		codes.Set(column, ptx.Select(place.GeC(0), place.Not(), column))
		k.If(place.GeC(0), func() { hot.Set(place, column) })
	}
}

// keepHot has the block copy n hot elements to shared memory, and returns what reads x by codes.
func keepHot[F field.Real](f field.Field[F], t array.Type, n int, hot, x field.Array[F]) func(codes []ptx.Int) []field.Num[F] {
	k, shared, run := f.K, f.Shared(n), accessBytes/t.Size()
	for i := range k.Stride(k.ThreadIdx().X.MulC(run), k.Int(n), k.Int(hotThreads*run)) {
		shared.Set(i, hot.Load(i, run)...)
	}
	k.Barrier()
	return func(codes []ptx.Int) []field.Num[F] {
		cold, factors := f.Zeros(len(codes)), make([]field.Num[F], len(codes))
		for j, code := range codes { // all of these start before any is awaited
			k.If(code.GeC(0), func() { cold[j].Set(x.At(code)) })
		}
		k.SubgroupBarrier() // which the compiler moves no load across
		// A choice between the two would give both loads one register, and make each wait for the other.
		for j, code := range codes {
			factors[j] = cold[j].Get().Add(field.Select(code.GeC(0), f.Const(0), shared.At(code.Not().MaxC(0))))
		}
		return factors
	}
}
