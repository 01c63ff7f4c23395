package store

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// pack returns a matrix of zeros with a pattern, whose arrays it may take over, and each entry's place in it.
func (j *job) pack(p csr.Matrix, f Format, value array.Type) *Matrix {
	t, size := p.Columns.Type, p.Entries()
	m := &Matrix{stored: Layout{Format: f, Rows: p.Rows, Cols: p.Cols}, entries: size}
	l := &m.stored
	switch f.Kind {
	case CSR:
		l.Offsets, l.Col = p.Offsets, p.Columns
	case COO:
		l.Row, l.Col = j.expand(j.zeros(t, size), p.Offsets), p.Columns
	case BSR:
		m.places, size = j.packBlocks(l, p, value)
	default:
		m.places, size = j.packSlices(l, p, value)
	}
	l.Values = j.zeros(value, size)
	return m
}

func (j *job) packBlocks(l *Layout, p csr.Matrix, value array.Type) (places array.Array, size int) {
	t, f, n := p.Columns.Type, l.Format, p.Entries()
	row := j.expand(j.Scratch(t, n), p.Offsets)
	blocks, _ := j.compress(points{
		rows: kit.CeilDiv(p.Rows, f.Height), row: j.rescale(j.Scratch(t, n), row, 1, f.Height, p.Rows),
		cols: kit.CeilDiv(p.Cols, f.Width), col: j.rescale(j.Scratch(t, n), p.Columns, 1, f.Width, p.Cols),
	})
	l.Offsets, l.Col = blocks.Offsets, blocks.Columns
	size = j.room(f, t, value, blocks.Entries(), f.Height*f.Width, 0)
	places = j.zeros(t, n)
	down, across := f.steps()
	run(j, blockPlacer{t}, n, arrays{places, row, p.Columns, l.Offsets, l.Col}, max(p.Rows, p.Cols, size), f.Height, f.Width, down, across)
	return places, size
}

func (j *job) packSlices(l *Layout, p csr.Matrix, value array.Type) (places array.Array, size int) {
	t, f, n, height := p.Columns.Type, l.Format, p.Entries(), l.Format.sliceHeight(p.Rows)
	lengths := j.Scratch(t, p.Rows+1) // of what each row has past a hybrid's width
	run(j, measurer{t}, p.Rows+1, arrays{lengths, p.Offsets}, f.Width, n)
	starts := lengths
	if f.Kind == Hybrid {
		listed := j.total(starts)
		size = j.room(f, t, value, p.Rows, f.Width, listed)
		l.Row = j.expand(j.zeros(t, listed), starts)
	} else {
		widths := j.widest(lengths, kit.CeilDiv(p.Rows, height), min(height, p.Rows), n)
		size = j.room(f, t, value, j.total(widths), height, 0)
		if starts = j.rescale(j.zeros(t, widths.Len()), widths, height, 1, size); f.Kind == SlicedELL {
			l.Offsets = starts
		}
	}
	places, l.Col = j.zeros(t, n), j.zeros(t, size)
	row := j.expand(j.Scratch(t, n), p.Offsets)
	run(j, slicePlacer{t, f.Kind == Hybrid}, n, arrays{places, row, p.Offsets, starts}, size, height, f.Width)
	j.Do(func() error { return array.Typed[int32](l.Col).Fill(j.Stream, -1) }) // in either type
	j.Do(func() error { return index.Scatter(j.Stream, l.Col, p.Columns, places) })
	return places, size
}

// room returns count·each + more, a number of places, and fails the job if the indices or the device cannot hold them.
func (j *job) room(f Format, t, value array.Type, count, each, more int) int {
	if j.Err != nil {
		return 0
	}
	bytes := value.Size()
	if f.sliced() {
		bytes += t.Size()
	}
	places := float64(count)*float64(each) + float64(more)
	var limit string
	switch {
	case places*float64(bytes) > float64(j.Stream.Context().Device().Memory):
		limit = "the device's memory"
	case !fits(t, count, each, more):
		limit = fmt.Sprintf("int%d indices", 8*t.Size())
	default:
		return count*each + more
	}
	j.Err = fmt.Errorf("%w: with its padding, %s would have %.0f values, which is too many for %s; use CSR, or a Hybrid or SlicedELL of a small size",
		driver.ErrLimit, f, places, limit)
	return 0
}

// fold is how many lengths one thread of a [folder] compares.
const fold = 32

// widest returns the greatest length in each slice, and one spare element. None is more than bound.
func (j *job) widest(lengths array.Array, slices, height, bound int) array.Array {
	for ; height > 1; height = kit.CeilDiv(height, fold) {
		fewer := j.Scratch(lengths.Type, slices*kit.CeilDiv(height, fold)+1)
		run(j, folder{lengths.Type}, fewer.Len(), arrays{fewer, lengths}, height, bound)
		lengths = fewer
	}
	return lengths
}

// The first int argument of a placer, and the last of a measurer or a folder, bounds
// its indices, so that a [ptx.Int] is wide enough for them.

// measurer writes by how much each row is longer than a width, and then a zero.
type measurer struct{ index array.Type }

func (v measurer) Name() string { return "measure_" + v.index.String() }

func (v measurer) Define(k *ptx.Builder) {
	lengths, offsets, width, _ := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.Int(k), kernel.Int(k)
	for i := range k.GridStride(lengths.Len) {
		end := offsets.At(i.AddC(1).Min(offsets.Len.SubC(1)))
		lengths.Set(i, end.Sub(offsets.At(i)).Sub(width).Max(k.Int(0)))
	}
}

// folder writes the greatest of each [fold] lengths of each slice.
type folder struct{ index array.Type }

func (v folder) Name() string { return "fold_" + v.index.String() }

func (v folder) Define(k *ptx.Builder) {
	dst, src, height, _ := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.Int(k), kernel.Int(k)
	parts := height.AddC(fold - 1).DivC(fold)
	for i := range k.GridStride(dst.Len) {
		start, skipped := i.Div(parts).Mul(height), i.Rem(parts).MulC(fold)
		count := height.Min(src.Len.Sub(start)).Sub(skipped).Min(k.Int(fold))
		greatest := ptx.NewVar(k.Int(0))
		for at := range k.Range(count) {
			greatest.Set(greatest.Get().Max(src.At(start.Add(skipped).Add(at))))
		}
		dst.Set(i, greatest.Get())
	}
}

// slicePlacer takes where each slice starts, or where each row starts in a hybrid's COO part.
type slicePlacer struct {
	index  array.Type
	hybrid bool
}

func (v slicePlacer) Name() string {
	if v.hybrid {
		return "place_hybrid_" + v.index.String()
	}
	return "place_slices_" + v.index.String()
}

func (v slicePlacer) Define(k *ptx.Builder) {
	places, rows, offsets, starts := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.In(k, v.index), kernel.In(k, v.index)
	_, height, width := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	for i := range k.GridStride(places.Len) {
		row := rows.At(i)
		rank := i.Sub(offsets.At(row))
		if v.hybrid {
			places.Set(i, rank.Min(width).Mul(height).Add(ptx.Select(rank.Lt(width), row, starts.At(row).Add(rank.Sub(width)))))
		} else {
			places.Set(i, starts.At(row.Div(height)).Add(rank.Mul(height)).Add(row.Rem(height)))
		}
	}
}

type blockPlacer struct{ index array.Type }

func (v blockPlacer) Name() string { return "place_blocks_" + v.index.String() }

func (v blockPlacer) Define(k *ptx.Builder) {
	places, rows, cols := kernel.InOut(k, v.index), kernel.In(k, v.index), kernel.In(k, v.index)
	offsets, blockCols := kernel.In(k, v.index), kernel.In(k, v.index)
	_, height, width, down, across := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	for i := range k.GridStride(places.Len) {
		row, col := rows.At(i), cols.At(i)
		line, blockCol := row.Div(height), col.Div(width)
		block := kernel.Search(offsets.At(line), offsets.At(line.AddC(1)), func(at ptx.Int) ptx.Bool { return blockCols.At(at).Lt(blockCol) })
		places.Set(i, block.Mul(height.Mul(width)).Add(row.Rem(height).Mul(down)).Add(col.Rem(width).Mul(across)))
	}
}
