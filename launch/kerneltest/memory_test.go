package kerneltest_test

import (
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestVectors(t *testing.T) {
	for _, test := range []func(*testing.T){
		testVectors[int8], testVectors[dtype.E5M2], testVectors[uint16], testVectors[dtype.BFloat16],
		testVectors[int32], testVectors[float32], testVectors[int], testVectors[float64],
	} {
		test(t)
	}
}

// testVectors takes vectors of every length through every kind of memory,
// and rotates each by one place on the way.
func testVectors[T dtype.Number](t *testing.T) {
	const threads = 8
	longest := 16 / bytesIn[T]()
	size := threads * longest
	var lengths []int
	for n := 1; n <= longest; n *= 2 {
		lengths = append(lengths, n)
	}
	data := gputest.Random[T](6, size)
	body := func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
		for pass, n := range lengths {
			shared, local := ptx.NewShared[T](k, size), ptx.NewLocal[T](k, size)
			for i := range k.Stride(k.ThreadIdx().X.MulC(n), k.Int(size), k.Int(threads*n)) {
				shared.Store(i, in.Load(i, n)...)
				v := shared.Load(i, n)
				local.Store(i, append(v[1:], v[0])...)
				out.Store(i.AddC(2*pass*size), local.Load(i, n)...)
				out.Store(i.AddC((2*pass+1)*size), ptx.NewTable(k, data).Load(i, n)...)
			}
		}
	}
	for _, offset := range [][2]int{{0, 0}, {1, 0}, {0, 3}} {
		bothWidths(t, fmt.Sprint(nameOf[T](), offset), func(d device) {
			got := output[T](d, 2*size*len(lengths), gputest.Offset(offset[1]))
			d.launch(body, oneBlock(threads), input(d, data, gputest.Offset(offset[0])), got)
			expect(d, got, func(i int) T {
				n, j := lengths[i/size/2], i%size
				return data[either(i/size%2 == 0, j/n*n+(j+1)%n, j)]
			})
		})
	}
}

func TestSharedMemory(t *testing.T) {
	for _, c := range []struct {
		name                  string
		fixedBytes, tailWords int
	}{{"small", 3, 5}, {"48 KiB and 16 bytes", 16, 12 << 10}, {"large and fixed", 50<<10 + 1, 0}} {
		bothWidths(t, c.name, func(d device) {
			if need := c.fixedBytes + 4*c.tailWords + 32; need > d.stream.Context().Device().MaxShared {
				d.Skipf("the device lacks %d bytes of shared memory", need)
			}
			words := max(c.tailWords, 1)
			got := output[int32](d, 2*words)
			d.launch(func(k *ptx.Builder, out ptx.Out[int32]) {
				bytes := ptx.NewShared[int8](k, c.fixedBytes)
				var tail ptx.Shared[int32]
				if c.tailWords > 0 {
					tail = ptx.DynamicShared[int32](k)
				} else {
					tail = ptx.NewShared[int32](k, 1)
				}
				thread, block, last := k.ThreadIdx().X, k.BlockIdx().X, bytes.Len().SubC(1)
				k.If(thread.EqC(0), func() { bytes.Set(last, ptx.Convert[int8](block.SubC(5))) })
				for i := range k.Stride(thread, tail.Len(), k.BlockDim().X) {
					tail.Set(tail.Len().SubC(1).Sub(i), ptx.Convert[int32](i))
				}
				k.Barrier()
				for i := range k.Stride(thread, tail.Len(), k.BlockDim().X) {
					out.Set(block.MulC(words).Add(i), tail.At(i).Mul(ptx.Convert[int32](bytes.At(last))))
				}
			}, launch.Grid(2).Block(128).Shared(4*c.tailWords), got)
			expect(d, got, func(i int) int32 { return int32((words - 1 - i%words) * (i/words - 5)) })
		})
	}
}

// An offset that is folded into an address may leave a base that is out of range by itself.
func TestOffsetsFromOutsideAnArray(t *testing.T) {
	bothWidths(t, "all spaces", func(d device) {
		data := gputest.Random[int32](7, 32)
		got := output[int32](d, 32)
		d.launch(func(k *ptx.Builder, in ptx.In[int32], out ptx.Out[int32], below, above ptx.Int) {
			up, down := k.ThreadIdx().X.Add(below).AddC(5000), k.ThreadIdx().X.Add(above).SubC(5000)
			shared, local := ptx.NewShared[int32](k, 32), ptx.NewLocal[int32](k, 32)
			shared.Set(up, in.At(down))
			local.Set(down, shared.At(down))
			out.Set(up, local.At(up).Add(ptx.NewTable(k, data).At(up)))
		}, oneBlock(32), input(d, data), got, -5000, 5000)
		expect(d, got, func(i int) int32 { return 2 * data[i] })
	})
}

func TestAtomics(t *testing.T) {
	testAtomics(t, integerAtomics[int32](), gputest.Random[int32])
	testAtomics(t, integerAtomics[uint32](), gputest.Random[uint32])
	testAtomics(t, integerAtomics[int64](), gputest.Random[int64])
	testAtomics(t, integerAtomics[uint64](), gputest.Random[uint64])
	testAtomics(t, integerAtomics[int](), gputest.Random[int])
	testAtomics(t, numberAtomics[float32](), smallNumbers[float32])
	testAtomics(t, numberAtomics[float64](), smallNumbers[float64])
}

// These stand apart because they need FeatureOrdering.
func TestAtomicsThatLoadAndStore(t *testing.T) {
	testAtomics(t, orderedAtomics[int32](), gputest.Random[int32])
	testAtomics(t, orderedAtomics[uint32](), gputest.Random[uint32])
	testAtomics(t, orderedAtomics[int64](), gputest.Random[int64])
	testAtomics(t, orderedAtomics[uint64](), gputest.Random[uint64])
	testAtomics(t, orderedAtomics[int](), gputest.Random[int])
	testAtomics(t, orderedAtomics[float32](), smallNumbers[float32])
	testAtomics(t, orderedAtomics[float64](), smallNumbers[float64])
}

// atomicArray is what InOut and Shared have in common.
type atomicArray[T dtype.Number] interface {
	At(i ptx.Int) ptx.Val[T]
	AtomicAdd(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicMin(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicMax(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicAnd(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicOr(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicXor(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicSwap(i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	AtomicCompareAndSwap(i ptx.Int, expected, x ptx.Val[T]) ptx.Val[T]
	AtomicLoad(i ptx.Int) ptx.Val[T]
	AtomicStore(i ptx.Int, x ptx.Val[T])
	RelaxedLoad(i ptx.Int) ptx.Val[T]
	RelaxedStore(i ptx.Int, x ptx.Val[T])
}

type atomicOp[T dtype.Number] struct {
	device   func(a atomicArray[T], i ptx.Int, x ptx.Val[T]) ptx.Val[T]
	want     func(old, x T) T
	commutes bool
}

func numberAtomics[T dtype.Integer | float32 | float64]() []atomicOp[T] {
	type val = ptx.Val[T]
	return []atomicOp[T]{
		{func(a atomicArray[T], i ptx.Int, x ptx.Val[T]) ptx.Val[T] {
			old := a.RelaxedLoad(i)
			a.RelaxedStore(i, x)
			return old
		}, func(_, x T) T { return x }, false},
		{atomicArray[T].AtomicAdd, func(old, x T) T { return old + x }, true},
		{atomicArray[T].AtomicSwap, func(_, x T) T { return x }, false},
		{func(a atomicArray[T], i ptx.Int, x val) val { return a.AtomicCompareAndSwap(i, a.At(i).Min(x), x) },
			func(old, x T) T { return max(old, x) }, false},
	}
}

func orderedAtomics[T dtype.Number]() []atomicOp[T] {
	return []atomicOp[T]{{func(a atomicArray[T], i ptx.Int, x ptx.Val[T]) ptx.Val[T] {
		old := a.AtomicLoad(i)
		a.AtomicStore(i, x)
		return old
	}, func(_, x T) T { return x }, false}}
}

func integerAtomics[T dtype.Integer]() []atomicOp[T] {
	return append(numberAtomics[T](), []atomicOp[T]{
		{atomicArray[T].AtomicMin, func(old, x T) T { return min(old, x) }, true},
		{atomicArray[T].AtomicMax, func(old, x T) T { return max(old, x) }, true},
		{atomicArray[T].AtomicAnd, func(old, x T) T { return old & x }, true},
		{atomicArray[T].AtomicOr, func(old, x T) T { return old | x }, true},
		{atomicArray[T].AtomicXor, func(old, x T) T { return old ^ x }, true},
	}...)
}

// testAtomics gives each operation a row of cells: one for each thread, whose
// old values are known, and a last one that all threads contend for.
func testAtomics[T dtype.Number](t *testing.T, ops []atomicOp[T], values func(seed uint64, n int) []T) {
	const threads, row = 96, 97
	first, operands := values(8, row*len(ops)), values(9, threads)
	for _, space := range []string{"global", "shared"} {
		bothWidths(t, nameOf[T]()+"/"+space, func(d device) {
			if unsafe.Sizeof(first[0]) == 8 { // analysis cannot tell this of an int
				gputest.Require(d.T, d.stream, ptx.FeatureAtomics64)
			}
			cells, olds := inOut(d, first), output[T](d, threads*len(ops))
			d.launch(func(k *ptx.Builder, first, in ptx.In[T], global ptx.InOut[T], olds ptx.Out[T]) {
				i, shared := k.ThreadIdx().X, toShared(k, first, row*len(ops))
				a := either[atomicArray[T]](space == "shared", shared, global)
				k.Barrier()
				for j, op := range ops {
					olds.Set(i.AddC(j*threads), op.device(a, i.AddC(j*row), in.At(i)))
					if op.commutes {
						op.device(a, k.Int(j*row+threads), in.At(i))
					}
				}
				k.Barrier()
				for j := range k.Stride(i, global.Len(), k.Int(threads)) {
					global.Set(j, a.At(j))
				}
			}, oneBlock(threads), input(d, first), input(d, operands), cells, olds)
			expect(d, olds, func(i int) T { return first[i/threads*row+i%threads] })
			expect(d, cells, func(i int) T {
				op, cell := ops[i/row], first[i]
				for thread, x := range operands {
					if i%row == thread || i%row == threads && op.commutes {
						cell = op.want(cell, x)
					}
				}
				return cell
			})
		})
	}
}

// The last block to take a ticket sums what all wrote. No block waits for another.
func TestFence(t *testing.T) {
	d := onDevice(t)
	blocks := d.size(20, 2000)
	tickets, total := output[int32](d, blocks), output[int32](d, 1)
	d.launch(func(k *ptx.Builder, counter, parts ptx.InOut[int32], tickets, total ptx.Out[int32]) {
		block := k.BlockIdx().X
		parts.Set(block, ptx.Convert[int32](block))
		k.Fence()
		ticket := counter.AtomicAdd(k.Int(0), ptx.Const[int32](k, 1))
		tickets.Set(block, ticket)
		k.If(ticket.EqC(int32(blocks-1)), func() {
			k.Fence()
			sum := ptx.NewVar(ptx.Const[int32](k, 0))
			for i := range k.Range(parts.Len()) {
				sum.Set(sum.Get().Add(parts.At(i)))
			}
			total.Set(k.Int(0), sum.Get())
		})
	}, launch.Grid(blocks).Block(1), inOut(d, []int32{0}), output[int32](d, blocks), tickets, total)
	expect(d, total, func(int) int32 { return int32(blocks * (blocks - 1) / 2) })
	require.Equal(t, tabulate(blocks, func(i int) int32 { return int32(i) }), slices.Sorted(slices.Values(download(d, tickets))))
}

func TestCopyAsync(t *testing.T) {
	for _, bytes := range []int{4, 8, 16} {
		testCopyAsync[uint8](t, bytes)
		testCopyAsync[float32](t, bytes)
	}
}

// testCopyAsync copies two groups, and reads the first while the second may be pending.
func testCopyAsync[T dtype.Number](t *testing.T, bytes int) {
	bothWidths(t, fmt.Sprint(nameOf[T](), "/", bytes), func(d device) {
		const threads = 64
		n := bytes / bytesIn[T]()
		size := threads * n
		data, got := gputest.Random[T](10, 2*size), output[T](d, 2*size)
		d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
			i := k.ThreadIdx().X
			whole, ragged := ptx.NewShared[T](k, size), toShared(k, in, size)
			k.Barrier()
			ptx.CopyAsync(whole, i.MulC(n), in, i.MulC(n), n, k.Int(n))
			k.CommitCopies()
			ptx.CopyAsync(ragged, i.MulC(n), in, i.MulC(n).AddC(size), n, i.RemC(n+1))
			k.CommitCopies()
			for group, shared := range []ptx.Shared[T]{whole, ragged} {
				k.WaitCopies(1 - group)
				k.Barrier()
				fromShared(k, out, k.Int(group*size), shared)
			}
		}, oneBlock(threads), input(d, data), got)
		expect(d, got, func(i int) T { return either(i < size || i%n < (i-size)/n%(n+1), data[i], number[T](0)) })
	})
}
