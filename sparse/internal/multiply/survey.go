package multiply

import (
	"math"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// census is how many slots a matrix's slices need.
type census struct {
	starts        array.Array
	slots, widest int
}

// shapeSlices finds the coding in which slices move the fewest bytes. It reports false if
// tiles are better, or if a slice would have more than widest slots.
func shapeSlices(work *array.Arena, m csr.Matrix, widest int) (z sliceShape, regular bool) {
	if m.Cols > math.MaxInt32-sliceRows {
		return z, false
	}
	job, end := scoped(work)
	defer end()
	s, t, size, slices := work.Stream, m.Offsets.Type, m.Values.Type.Size(), kit.CeilDiv(m.Rows, sliceRows)
	bytes := func(c census, as coding) int {
		if c.widest > widest {
			return math.MaxInt
		}
		return c.slots * (sliceRows*(size+int(as)) + 8)
	}
	// Slices have less to do for each byte than tiles, so they may move an eighth more.
	allowed := (m.Entries()*(size+t.Size()) + m.Rows*t.Size()) * 9 / 8
	count := func(k *ptx.Kernel) census {
		c := census{starts: job.Alloc(t, slices+1)}
		job.Do(func() error {
			return kernel.With(m.Offsets, m.Columns).Ints(m.Cols, widest).Arrays(c.starts).Run(s, k, kit.For(slices))
		})
		c.widest = job.Greatest(c.starts)
		c.slots = job.Scan(c.starts)
		return c
	}
	// lay makes the slots in an arena, and returns the greatest delta that they need.
	lay := func(in *array.Arena, c census, diagonal bool) (z sliceShape, delta int) {
		if z.starts = c.starts; c.widest*slices <= c.slots+c.slots/50 {
			z.width, c.slots = c.widest, c.widest*slices
		}
		z.slots = in.Alloc(array.Int32, 2*c.slots)
		deltas := job.Scratch(array.Int32, slices)
		job.Do(func() error { return in.Err })
		job.Do(func() error {
			call := z.pass(kernel.With(m.Offsets, m.Columns).Ints(m.Cols, widest)).Arrays(deltas)
			return call.Run(s, kernel.Of(slotLayer{t, diagonal}), kit.For(slices))
		})
		return z, job.Greatest(deltas)
	}

	plain := count(kernel.Of(slotCounter{t, false}))
	if job.Err != nil || bytes(plain, diagonals) > allowed { // no coding has fewer slots
		return z, false
	}
	best, as := count(kernel.Of(slotCounter{t, true})), diagonals
	if bytes(plain, shortDeltas) < min(bytes(best, as), allowed) {
		other := shortDeltas
		if _, delta := lay(&job.Arena, plain, false); delta > math.MaxUint16 {
			other = fullColumns
		}
		if bytes(plain, other) < bytes(best, as) {
			best, as = plain, other
		}
	}
	if job.Err != nil || bytes(best, as) > allowed {
		return z, false
	}
	z, _ = lay(work, best, as == diagonals)
	z.coding, z.starts = as, work.Alloc(t, slices+1)
	job.Do(func() error { return work.Err })
	job.Copy(z.starts, 0, best.starts)
	return z, job.Err == nil
}

// surveyor is a thread's view of one slice of compressed rows.
type surveyor struct {
	offsets, columns kernel.Indices
	cols, widest     ptx.Int
}

func newSurveyor(k *ptx.Builder, t array.Type) surveyor {
	return surveyor{kernel.In(k, t), kernel.In(k, t), kernel.Int(k), kernel.Int(k)}
}

func (v surveyor) eachRow(slice ptx.Int, visit func(lane, from, to ptx.Int)) {
	top := slice.MulC(sliceRows)
	for lane := range slice.Builder().Range(v.offsets.Len.SubC(1).Sub(top).MinC(sliceRows)) {
		from, to := v.offsets.Span(top.Add(lane))
		visit(lane, from, to)
	}
}

// eachSlot visits a slice's slots in order, but no more than one past the widest. Slot j
// has each row's jth entry, or else the entries on the jth diagonal that has any.
func (v surveyor) eachSlot(slice ptx.Int, diagonal bool, visit func(j, base, delta ptx.Int, mask ptx.Val[uint32])) {
	k := slice.Builder()
	none, previous := ptx.Const[uint32](k, 0), ptx.NewVar(k.Int(-sliceRows))
	for j := range k.Range(v.widest.AddC(1)) {
		least, most, mask := ptx.NewVar(v.cols), ptx.NewVar(k.Int(-sliceRows)), ptx.NewVar(none)
		v.eachRow(slice, func(lane, from, to ptx.Int) {
			entry := from.Add(j)
			if diagonal {
				entry = kernel.Search(from, to, func(i ptx.Int) ptx.Bool { return v.columns.At(i).Sub(lane).Le(previous.Get()) })
			}
			k.If(entry.Lt(to), func() {
				base := v.columns.At(entry).Sub(lane)
				with := mask.Get().Or(bit(lane))
				if diagonal {
					with = ptx.Select(base.Lt(least.Get()), bit(lane), ptx.Select(base.Eq(least.Get()), with, mask.Get()))
				}
				mask.Set(with)
				least.Set(least.Get().Min(base))
				most.Set(most.Get().Max(base))
			})
		})
		k.If(mask.Get().EqC(0), k.Break)
		visit(j, least.Get(), most.Get().Sub(least.Get()), mask.Get())
		previous.Set(least.Get())
	}
}

// slotCounter finds the width of each slice.
type slotCounter struct {
	index    array.Type
	diagonal bool
}

func (v slotCounter) Name() string {
	return "count_slots_" + v.index.String() + suffix(v.diagonal, "diagonal")
}

func (v slotCounter) Define(k *ptx.Builder) {
	rows, widths := newSurveyor(k, v.index), kernel.InOut(k, v.index)
	for slice := range k.GridStride(widths.Len.SubC(1)) {
		width := ptx.NewVar(k.Int(0))
		if v.diagonal {
			rows.eachSlot(slice, true, func(j, _, _ ptx.Int, _ ptx.Val[uint32]) { width.Set(j.AddC(1)) })
		} else {
			rows.eachRow(slice, func(_, from, to ptx.Int) { width.Set(width.Get().Max(to.Sub(from))) })
		}
		widths.Set(slice, width.Get())
	}
}

// slotLayer fills the slots, and finds each slice's greatest delta.
type slotLayer slotCounter

func (v slotLayer) Name() string {
	return "lay_slots_" + v.index.String() + suffix(v.diagonal, "diagonal")
}

func (v slotLayer) Define(k *ptx.Builder) {
	rows, list, deltas := newSurveyor(k, v.index), newSlotList(k, v.index, kernel.InOut), kernel.InOut(k, array.Int32)
	for slice := range k.GridStride(deltas.Len) {
		first, _ := list.of(slice)
		greatest := ptx.NewVar(k.Int(0))
		rows.eachSlot(slice, v.diagonal, func(j, base, delta ptx.Int, mask ptx.Val[uint32]) {
			list.slots.Set(first.Add(j).MulC(2), base)
			list.slots.Set(first.Add(j).MulC(2).AddC(1), asStored(mask))
			greatest.Set(greatest.Get().Max(delta))
		})
		deltas.Set(slice, greatest.Get())
	}
}
