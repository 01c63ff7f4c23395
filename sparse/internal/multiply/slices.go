package multiply

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// sliceRows is the height of a slice. A row's place in it is its lane.
const sliceRows = wordBits

// coding is how a slice stores columns. Its value is the bytes that each entry takes for that.
type coding int

const (
	diagonals   coding = 0 // the column is the slot's base plus the lane
	shortDeltas coding = 2 // it is that plus a uint16
	fullColumns coding = 4 // it is an int32
)

func (c coding) String() string {
	return [...]string{diagonals: "shared diagonals", shortDeltas: "16-bit columns", fullColumns: "32-bit columns"}[c]
}

// sliced is a matrix in sliced ELL. A slice is a list of slots, and a slot has at most
// one entry from each of the slice's rows.
type sliced struct {
	sliceShape
	columns array.Array // for each lane of each slot, as the coding says
	values  array.Array // likewise
}

// sliceShape is the part of a sliced matrix that does not grow with the height of a slot.
type sliceShape struct {
	coding coding
	width  int         // the slots in every slice, or zero if they differ
	starts array.Array // otherwise each slice's first slot, and then the number of slots
	slots  array.Array // of int32: each slot's base, and a mask of the lanes that have an entry
}

func (z sliceShape) fill(work *array.Arena, m csr.Matrix) *sliced {
	places := z.slots.Len() / 2 * sliceRows
	full := &sliced{z, work.Alloc(array.Int32, places*int(z.coding)/4), work.Alloc(m.Values.Type, places)}
	if z.coding != diagonals {
		work.Do(func() error {
			call := full.passColumns(z.pass(kernel.With(m.Offsets, m.Columns).Ints(m.Cols)))
			return call.Run(work.Stream, kernel.Of(columnPacker{m.Columns.Type, z.coding}), kit.For(m.Rows))
		})
	}
	return full
}

// pack copies m's values.
func (z *sliced) pack(s *driver.Stream, m csr.Matrix) error {
	call := z.pass(kernel.With(m.Offsets, m.Values, z.values))
	return call.Run(s, kernel.Of(valuePacker{m.Values.Type, m.Offsets.Type}), kit.For(m.Rows))
}

func (z *sliced) mul(s *driver.Stream, x array.Array, out result) error {
	// Equal batches cover a slice of the usual width.
	width, most := max(kit.CeilDiv(z.slots.Len()/2, kit.CeilDiv(out.Rows, sliceRows)), 1), 9
	if x.Type == array.Complex128 {
		most = 5
	}
	v := sliceWalker{x.Type, z.starts.Type, z.coding, kit.CeilDiv(width, kit.CeilDiv(width, most))}
	return z.passColumns(z.pass(out.call().Arrays(z.values, x).Ints(out.Rows))).Run(s, kernel.Of(v), kit.For(out.Rows))
}

// pass adds the arguments of [newSlotList].
func (z sliceShape) pass(call kernel.Call) kernel.Call {
	return call.Arrays(z.starts, z.slots).Ints(z.width)
}

func (z *sliced) passColumns(call kernel.Call) kernel.Call {
	switch z.coding {
	case shortDeltas:
		deltas, _ := memory.Reinterpret[uint16](z.columns.Bytes) // they began as words
		launch.AddBuffer(call.Args, deltas)
	case fullColumns:
		call.Arrays(z.columns)
	}
	return call
}

// slotList is a sliceShape in a kernel.
type slotList struct {
	starts, slots kernel.Indices
	width         ptx.Int
}

// newSlotList declares the slots with kernel.In or kernel.InOut.
func newSlotList(k *ptx.Builder, index array.Type, declare func(*ptx.Builder, array.Type) kernel.Indices) slotList {
	return slotList{kernel.In(k, index), declare(k, array.Int32), kernel.Int(k)}
}

// of returns where a slice's slots start and end. Equal widths save a wait for memory.
func (l slotList) of(slice ptx.Int) (from, to ptx.Int) {
	bounds := []ptx.Var[int]{ptx.NewVar(slice.Mul(l.width)), ptx.NewVar(slice.AddC(1).Mul(l.width))}
	slice.Builder().If(l.width.EqC(0), func() {
		from, to := l.starts.Span(slice)
		setAll(bounds, []ptx.Int{from, to})
	})
	return bounds[0].Get(), bounds[1].Get()
}

// at returns a lane's diagonal in a slot, which is the base plus the lane; where its
// entry is stored; and whether it has one.
func (l slotList) at(slot, lane ptx.Int) (diagonal, place ptx.Int, present ptx.Bool) {
	pair := l.slots.Load(slot.MulC(2), 2)
	return pair[0].Add(lane), slot.MulC(sliceRows).Add(lane), asMask(pair[1]).And(bit(lane)).NeC(0)
}

func sliceAndLane(row ptx.Int) (slice, lane ptx.Int) { return row.ShrC(5), row.AndC(sliceRows - 1) }

// eachEntry has the grid visit the entries of compressed rows, and tells where each belongs.
func (l slotList) eachEntry(offsets kernel.Indices, visit func(entry, diagonal, place ptx.Int)) {
	k := l.width.Builder()
	for row := range k.GridStride(offsets.Len.SubC(1)) {
		slice, lane := sliceAndLane(row)
		from, to := l.of(slice)
		entry := ptx.NewVar(offsets.At(row))
		for slot := range k.Stride(from, to, k.Int(1)) {
			diagonal, place, present := l.at(slot, lane)
			k.If(present, func() {
				visit(entry.Get(), diagonal, place)
				entry.Set(entry.Get().AddC(1))
			})
		}
	}
}

type columnPacker struct {
	index  array.Type
	coding coding
}

func (v columnPacker) Name() string {
	return fmt.Sprintf("pack_columns%d_%v", 8*int(v.coding), v.index)
}

func (v columnPacker) Define(k *ptx.Builder) {
	offsets, columns, _, slots := kernel.In(k, v.index), kernel.In(k, v.index), kernel.Int(k), newSlotList(k, v.index, kernel.In)
	if v.coding == fullColumns {
		packed := kernel.InOut(k, array.Int32)
		slots.eachEntry(offsets, func(entry, _, place ptx.Int) { packed.Set(place, columns.At(entry)) })
		return
	}
	deltas := ptx.Param[ptx.InOut[uint16]](k)
	slots.eachEntry(offsets, func(entry, diagonal, place ptx.Int) {
		deltas.Set(place, ptx.Convert[uint16](columns.At(entry).Sub(diagonal)))
	})
}

type valuePacker struct{ value, index array.Type }

func (v valuePacker) Name() string { return fmt.Sprintf("pack_values_%v_%v", v.value, v.index) }

func (v valuePacker) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { definePack(f, v) }, func(f field.Field[float64]) { definePack(f, v) })
}

func definePack[F field.Real](f field.Field[F], v valuePacker) {
	offsets, values, packed := kernel.In(f.K, v.index), f.In(), f.InOut()
	newSlotList(f.K, v.index, kernel.In).eachEntry(offsets, func(entry, _, place ptx.Int) { packed.Set(place, values.At(entry)) })
}

// sliceWalker multiplies a vector, with a thread for each row.
type sliceWalker struct {
	value, index array.Type
	coding       coding
	batch        int // slots in flight
}

func (v sliceWalker) Name() string {
	return fmt.Sprintf("slices_%v_%v_columns%d_by%d", v.value, v.index, 8*int(v.coding), v.batch)
}

func (v sliceWalker) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { defineSlices(f, v) }, func(f field.Field[float64]) { defineSlices(f, v) })
}

func defineSlices[F field.Real](f field.Field[F], v sliceWalker) {
	k := f.K
	k.SetBlock(threads)
	k.SetMinBlocks(resident(v.value) / threads)
	y, values, x, rows, slots := newTarget(f, true), f.In(), f.In(), kernel.Int(k), newSlotList(k, v.index, kernel.In)
	column := func(diagonal, _ ptx.Int) ptx.Int { return diagonal }
	switch v.coding {
	case shortDeltas:
		deltas := ptx.Param[ptx.In[uint16]](k)
		column = func(diagonal, place ptx.Int) ptx.Int { return diagonal.Add(ptx.Convert[int](deltas.At(place))) }
	case fullColumns:
		columns := kernel.In(k, array.Int32)
		column = func(_, place ptx.Int) ptx.Int { return columns.At(place) }
	}
	k.EndPrologue()
	for row := range k.GridStride(rows) {
		slice, lane := sliceAndLane(row)
		from, to := slots.of(slice)
		sum := field.NewVar(f.Const(0))
		for first := range k.Stride(from, to, k.Int(v.batch)) {
			// No load is under a branch, so all of a kind are in flight together. What has no
			// entry reads something harmless, and its product is dropped, NaN or not.
			columns, factors, present := make([]ptx.Int, v.batch), make([]field.Num[F], v.batch), make([]ptx.Bool, v.batch)
			for j := range v.batch {
				slot := first.AddC(j)
				diagonal, place, has := slots.at(slot.Min(to.SubC(1)), lane)
				columns[j], factors[j], present[j] = column(diagonal, place), values.At(place), has.And(slot.Lt(to))
			}
			for j, value := range factors {
				next := value.MulAdd(x.At(ptx.Select(present[j], columns[j], k.Int(0))), sum.Get())
				sum.Set(field.Select(present[j], next, sum.Get()))
			}
		}
		y.set(row, k.Int(0), sum.Get())
	}
}
