// Package embedding looks up the rows of a table, and sums their gradients.
package embedding

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const threads = 256

func init() {
	ptx.Register(func() []*ptx.Kernel {
		f := format{table: view.Float32, rows: view.BFloat16, rank: 1, vector: 8}
		return []*ptx.Kernel{kernel.Of(lookup{f, indexing{view.Int64, 1}}), kernel.Of(totals{f})}
	})
}

// Forward is dnn.Embedding.
func Forward(s *driver.Stream, y, table, indices view.Tensor) error {
	err := view.Check(s, view.Operand{Name: "y", Tensor: &y, Role: view.Out},
		view.Operand{Name: "table", Tensor: &table}, view.Operand{Name: "indices", Tensor: &indices})
	if err == nil {
		err = checkShapes("y", y, table, indices)
	}
	if err != nil || y.Len() == 0 {
		return err
	}
	y, indices = flatten(y, indices.Rank), flatten(indices, indices.Rank)
	l, call := lookup{formatOf(table, y), indexing{indices.Data.Type, indices.Rank}}, kernel.NewCall()
	addListed(call, indices)
	addListed(call, y)
	call.AddStrided(table)
	call.AddInts(table.Shape[0])
	return l.run(s, call, kernel.Of(l), indices.Len(), table.Shape[1])
}

func checkShapes(name string, rows, table, indices view.Tensor) error {
	if table.Rank != 2 {
		return view.Invalid("the table has the shape %s; it must be [rows, width]", table.Describe())
	}
	if indices.Rank == view.MaxRank {
		return view.Invalid("the indices have six dimensions, which leaves %s none for the width; merge two", name)
	}
	indices.Shape[indices.Rank] = table.Shape[1]
	return rows.Shaped(name, indices.Shape[:indices.Rank+1]...)
}

// flatten merges the first n dimensions if it can, which saves a kernel its divisions.
func flatten(t view.Tensor, n int) view.Tensor {
	size, stride, ok := t.Merged(0, n)
	if !ok {
		return t
	}
	shape, strides, rank := [2]int{size, t.Shape[n]}, [2]int{stride, t.Strides[n]}, 1+t.Rank-n
	return view.Strided(t.Data, shape[:rank], strides[:rank])
}

// addListed adds a tensor whose leading dimensions a kernel counts through as one.
func addListed(call kernel.Call, t view.Tensor) {
	call.AddStrided(t)
	call.AddInts(t.Dims()...)
}

// indexing is what a kernel compiles in of the indices.
type indexing struct {
	index     view.Type
	indexRank int
}

// declare returns their reader, which gives -1 for an index that is out of range.
func (x indexing) declare(k *ptx.Builder) func(n, limit ptx.Int) ptx.Int {
	read, strides, shape := kernel.Indices(k, x.index), kernel.Ints(k, x.indexRank), kernel.Ints(k, x.indexRank)
	return func(n, limit ptx.Int) ptx.Int {
		return read(kernel.Offset(kernel.Unravel(n, shape[1:]...), strides), limit)
	}
}

// format is what a kernel compiles in of the table, and of the tensor with a row for each index.
type format struct {
	table, rows  view.Type
	rank, vector int // the rank is without the width
}

func formatOf(table, rows view.Tensor) format {
	f := format{table.Data.Type, rows.Data.Type, rows.Rank - 1, 1}
	if n := 16 / min(f.table.Size(), f.rows.Size()); table.Shape[1]%n == 0 && table.Aligned(1, 16) && rows.Aligned(f.rank, 16) {
		f.vector = n
	}
	return f
}

func (f format) String() string {
	return fmt.Sprintf("%v_%v_%dd_v%d", f.table, f.rows, f.rank, f.vector)
}

// places declares what follows the buffer of the rows, and returns where a row's column is.
func (f format) places(k *ptx.Builder) func(row, column ptx.Int) ptx.Int {
	strides, shape := kernel.Ints(k, f.rank+1), kernel.Ints(k, f.rank+1)
	return func(row, column ptx.Int) ptx.Int {
		return kernel.Offset(append(kernel.Unravel(row, shape[1:f.rank]...), column), strides)
	}
}

// run enqueues a kernel that ends in [format.each].
func (f format) run(s *driver.Stream, call kernel.Call, k *ptx.Kernel, rows, width int) error {
	count := rows * (width / f.vector)
	call.AddInts(width/f.vector, count)
	return call.Run(s, k, kit.Grid(s, kit.CeilDiv(count, threads)))
}

// each gives a thread to each vector of a matrix, with sums that start at zero.
func (f format) each(k *ptx.Builder, body func(row, column, width ptx.Int, sums vector)) {
	k.SetBlock(threads)
	vectors, count := kernel.Int(k), kernel.Int(k)
	k.EndPrologue()
	for n := range k.GridStride(count) {
		at := kernel.Unravel(n, vectors)
		body(at[0], at[1].MulC(f.vector), vectors.MulC(f.vector), kernel.Vars(k, f.vector, 0))
	}
}

type vector []ptx.Var[float32]

func (v vector) add(values []kernel.Float) {
	for i, x := range values {
		v[i].Set(v[i].Get().Add(x))
	}
}

func (v vector) get() (values []kernel.Float) {
	for _, x := range v {
		values = append(values, x.Get())
	}
	return values
}

type lookup struct {
	format
	indexing
}

func (l lookup) Name() string { return fmt.Sprintf("embedding_%v_%v", l.format, l.index) }

func (l lookup) Define(k *ptx.Builder) {
	index, y, place := l.declare(k), kernel.InOut(k, l.rows), l.places(k)
	table, strides, limit := kernel.In(k, l.table), kernel.Ints(k, 2), kernel.Int(k)
	l.each(k, func(n, column, _ ptx.Int, found vector) {
		row := index(n, limit)
		k.If(row.GeC(0), func() {
			for i, x := range table.Load(kernel.Offset([]ptx.Int{row, column}, strides), l.vector) {
				found[i].Set(x)
			}
		})
		y.Store(place(n, column), found.get()...)
	})
}
