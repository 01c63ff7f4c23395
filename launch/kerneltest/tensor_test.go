package kerneltest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

var swizzles = []ptx.Swizzle{ptx.NoSwizzle, ptx.Swizzle32, ptx.Swizzle64, ptx.Swizzle128}

// swizzled returns where a byte offset moves to: the number of its 16-byte
// piece within a row is xored with the number of its 128-byte line.
func swizzled(offset int, s ptx.Swizzle) int {
	return offset ^ offset/128%max(int(s)/16, 1)*16
}

func TestTensorCopies(t *testing.T) {
	for rank := 1; rank <= 5; rank++ {
		for i, swizzle := range swizzles {
			[]func(*testing.T, int, ptx.Swizzle){
				testTensorCopies[uint8], testTensorCopies[dtype.BFloat16], testTensorCopies[float32], testTensorCopies[float64],
			}[(rank+i)%4](t, rank, swizzle)
		}
	}
}

// tensorCase is a tensor with padded rows, and boxes that cover it and overhang each edge.
type tensorCase struct {
	dims, strides []int
	box           ptx.Box
	corners       [][]int
	elem, length  int // the bytes in an element, and the elements in the buffer
}

// newTensorCase follows the hardware's rules. A box starts at a multiple of 16
// bytes along a row. A store does not start before the tensor, and writes whole
// 16-byte pieces.
func newTensorCase(elem, rank int, swizzle ptx.Swizzle, store bool) tensorCase {
	piece := 16 / elem
	row := either(swizzle == ptx.NoSwizzle, 48, int(swizzle)) / elem
	c := tensorCase{
		dims:    append([]int{3, 2, 4, 13}[5-rank:], row+either(store, piece, piece-1)),
		box:     ptx.Box{Dims: append([]int{2, 1, 3, 9}[5-rank:], row), Swizzle: swizzle},
		strides: make([]int, rank), corners: [][]int{nil}, elem: elem, length: 1,
	}
	for axis := rank - 1; axis >= 0; axis-- {
		c.strides[axis] = c.length
		c.length *= either(axis == rank-1, row+2*piece, c.dims[axis])
	}
	for axis, step := range c.box.Dims {
		var longer [][]int
		for _, corner := range c.corners {
			longer = append(longer, append(slices.Clone(corner), 0), append(slices.Clone(corner), step))
		}
		if c.corners = longer; !store && axis == rank-1 {
			c.corners = append(c.corners, append(slices.Repeat([]int{-1}, axis), -piece), slices.Repeat([]int{1024}, rank))
		}
	}
	return c
}

func (c tensorCase) boxLen() int {
	n := 1
	for _, d := range c.box.Dims {
		n *= d
	}
	return n
}

// each visits every element of every box that lies in the tensor, with its
// place among the boxes' images in shared memory and its place in the buffer.
func (c tensorCase) each(visit func(shared, global int)) {
	for b, corner := range c.corners {
		for i := range c.boxLen() {
			global, inside := 0, true
			for axis, rest := len(corner)-1, i; axis >= 0; axis-- {
				x := corner[axis] + rest%c.box.Dims[axis]
				rest /= c.box.Dims[axis]
				global, inside = global+x*c.strides[axis], inside && 0 <= x && x < c.dims[axis]
			}
			if inside {
				visit(b*c.boxLen()+swizzled(i*c.elem, c.box.Swizzle)/c.elem, global)
			}
		}
	}
}

// corner returns the coordinates of the running block's box.
func (c tensorCase) corner(k *ptx.Builder) []ptx.Int {
	table, rank := ptx.NewTable(k, slices.Concat(c.corners...)), len(c.dims)
	return tabulate(rank, func(axis int) ptx.Int { return table.At(k.BlockIdx().X.MulC(rank).AddC(axis)) })
}

func testTensorCopies[T dtype.Number](t *testing.T, rank int, swizzle ptx.Swizzle) {
	name := fmt.Sprintf("rank %d/swizzle %d/%s", rank, swizzle, nameOf[T]())
	bothWidths(t, name+"/load", func(d device) {
		c := newTensorCase(bytesIn[T](), rank, swizzle, false)
		data, want := gputest.Random[T](17, c.length), make([]T, len(c.corners)*c.boxLen())
		c.each(func(shared, global int) { want[shared] = data[global] })
		got := output[T](d, len(want))
		d.launch(func(k *ptx.Builder, in ptx.TensorIn[T], out ptx.Out[T]) {
			done, shared := k.NewMBarriers(1).At(k.Int(0)), ptx.NewShared[T](k, c.boxLen())
			k.If(k.ThreadIdx().X.EqC(0), func() { done.Init(1) })
			k.Barrier()
			k.If(k.ThreadIdx().X.EqC(0), func() {
				in.Prefetch()
				done.Expect(k.Int(c.boxLen() * c.elem))
				in.Load(shared, k.Int(0), done, c.box, c.corner(k)...)
			})
			done.Wait(k.Int(0))
			fromShared(k, out, k.BlockIdx().X.MulC(c.boxLen()), shared)
		}, launch.Grid(len(c.corners)).Block(64), launch.Tensor(input(d, data), c.dims, c.strides), got)
		expect(d, got, func(i int) T { return want[i] })
	})
	bothWidths(t, name+"/store", func(d device) {
		c := newTensorCase(bytesIn[T](), rank, swizzle, true)
		data, want := gputest.Random[T](18, len(c.corners)*c.boxLen()), slices.Repeat([]T{gputest.Poison[T]()}, c.length)
		c.each(func(shared, global int) { want[global] = data[shared] })
		got := output[T](d, c.length)
		d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.TensorOut[T]) {
			skip := 1024 / c.elem // the box need not start its array
			shared := ptx.NewShared[T](k, skip+c.boxLen())
			for i := range k.Stride(k.ThreadIdx().X, k.Int(c.boxLen()), k.BlockDim().X) {
				shared.Set(i.AddC(skip), in.At(k.BlockIdx().X.MulC(c.boxLen()).Add(i)))
			}
			k.FenceAsync()
			k.Barrier()
			k.If(k.ThreadIdx().X.EqC(0), func() {
				out.Store(shared, k.Int(skip), c.box, c.corner(k)...)
				k.CommitStores()
				either(rank%2 == 0, k.WaitStores, k.WaitStoresRead)(0)
			})
		}, launch.Grid(len(c.corners)).Block(64), input(d, data), launch.Tensor(got, c.dims, c.strides))
		expect(d, got, func(i int) T { return want[i] })
	})
}

// TestEdgeBoxes loads a tensor's last box over sevens, which stay where it has no rows.
func TestEdgeBoxes(t *testing.T) {
	const boxRows, cols = 8, 4
	for _, rows := range []int{3, 16, 21} {
		bothWidths(t, fmt.Sprint(rows), func(d device) {
			first := (rows - 1) / boxRows * boxRows
			data, got := gputest.Random[int32](18, rows*cols), output[int32](d, boxRows*cols)
			d.launch(func(k *ptx.Builder, in ptx.TensorIn[int32], out ptx.Out[int32]) {
				shared, done, i := ptx.NewShared[int32](k, boxRows*cols), k.NewMBarriers(1).At(k.Int(0)), k.ThreadIdx().X
				shared.Set(i, ptx.Const[int32](k, 7))
				k.If(i.EqC(0), func() { done.Init(1) })
				k.FenceAsync()
				k.Barrier()
				k.If(i.EqC(0), func() {
					done.Expect(k.Int(4 * cols * (rows - first)))
					in.Load(shared, k.Int(0), done, ptx.Box{Dims: []int{boxRows, cols}}, k.Int(first), k.Int(0))
				})
				done.Wait(k.Int(0))
				out.Set(i, shared.At(i))
			}, launch.Grid(1).Block(boxRows*cols), launch.Tensor(input(d, data), []int{rows, cols}, nil).Edge(), got)
			want := slices.Concat(data[first*cols:], slices.Repeat([]int32{7}, boxRows*cols))
			expect(d, got, func(i int) int32 { return want[i] })
		})
	}
}
