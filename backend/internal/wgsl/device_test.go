package wgsl_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// These tests run what is hard in WGSL alone. Every operation is tested on every
// device in package launch/kerneltest.

// mirror reverses x into y through shared memory, n elements at a time.
func mirror[T dtype.Number](n int) any {
	return func(k *ptx.Builder, y ptx.Out[T], x ptx.In[T]) {
		i, shared := k.ThreadIdx().X.MulC(n), ptx.DynamicShared[T](k)
		shared.Store(i, x.Load(i, n)...)
		k.Barrier()
		y.Store(i, shared.Load(shared.Len().SubC(n).Sub(i), n)...)
	}
}

func TestNarrowViewsOfOneAllocation(t *testing.T) {
	const threads = 13
	p := openPair(t)
	for _, c := range []struct {
		size   int
		mirror func(int) any
	}{{1, mirror[int8]}, {2, mirror[dtype.Float16]}, {4, mirror[float32]}} {
		for n := 1; n*c.size <= ir.MaxVectorBytes; n *= 2 {
			for _, offset := range []int{3 * c.size, 3 * n * c.size} {
				t.Run(fmt.Sprintf("%dx%d at %d", n, c.size, offset), func(t *testing.T) {
					size := threads * n * c.size // the views meet, often inside a word
					p.agree(t, run{
						body: c.mirror(n), grid: row(1), block: row(threads), shared: size,
						memory: [][]uint32{haltest.Count(0x31323334, 128)}, views: []view{{0, offset, size}, {0, offset + size, size}},
					})
				})
			}
		}
	}
}

func TestMixedTypesInOneBinding(t *testing.T) {
	openPair(t).agree(t, run{
		body: func(k *ptx.Builder, ints ptx.InOut[int32], floats ptx.InOut[float32], bytes ptx.Out[uint8], halves ptx.In[int16]) {
			i := k.GlobalIdx().X
			x := ptx.Convert[int32](halves.At(i))
			ints.AtomicMin(k.Int(0), x)
			ints.AtomicMax(k.Int(1), x)
			ints.AtomicAdd(k.Int(2), x)
			ints.AtomicCompareAndSwap(k.Int(3), ptx.Const[int32](k, 0), ptx.Const[int32](k, -7))
			floats.AtomicAdd(k.Int(0), ptx.Convert[float32](x.ShrC(4)))
			bytes.Set(i, ptx.Convert[uint8](x))
		},
		grid: row(4), block: row(32),
		memory: [][]uint32{append(make([]uint32, 5), noise(128)...)},
		views:  []view{{0, 0, 16}, {0, 16, 4}, {0, 21, 128}, {0, 150, 256}},
	})
}

func TestEmptyBuffers(t *testing.T) {
	openPair(t).agree(t, run{
		body: func(k *ptx.Builder, out ptx.Out[int32], a, b ptx.InOut[uint8], c ptx.InOut[float32]) {
			for i := range k.GridStride(a.Len()) {
				a.Set(i, b.At(i))
				c.Set(i, c.AtomicAdd(i, c.At(i)).DivC(0))
			}
			out.Set(k.Int(0), ptx.Convert[int32](c.Len().AddC(5)))
		},
		grid: row(1), block: row(1), memory: [][]uint32{{0}}, views: []view{{0, 0, 4}, {}, {}, {}},
	})
}

// Each of these would be an error in a constant expression.
func TestHostileConstants(t *testing.T) {
	openPair(t).agree(t, run{
		body: func(k *ptx.Builder, ints ptx.InOut[int32], floats ptx.Out[float32]) {
			i := func(c int32) ptx.Val[int32] { return ptx.Const(k, c) }
			f := func(c float64) ptx.Val[float32] { return ptx.Const(k, float32(c)) }
			x, least := ints.At(k.Int(0)), i(math.MinInt32)
			for n, v := range []ptx.Val[int32]{
				least.Neg(), least.Abs(), least.DivC(-1), least.RemC(-1), x.ShlC(32), x.ShrC(40), x.Neg().ShrC(32), i(-1).Shl(ints.Len()),
				ptx.MulHi(least, least), ptx.Convert[int32](f(3e9)), ptx.Convert[int32](f(-3e9)), ptx.Bitcast[int32](f(math.Inf(-1))),
				ptx.Convert[int32](ptx.Convert[uint32](f(5e9))), ptx.Bitcast[int32](f(1e-45)), ptx.Bitcast[int32](f(math.MaxFloat32)),
				ptx.Bitcast[int32](ptx.Convert[float32](ptx.Const[uint32](k, 0xf9b448af))),
				ptx.Convert[int32](ptx.Pack(ptx.Const[int16](k, -2), ptx.Const[int16](k, -3)).Unpack()[1]),
			} {
				ints.Set(k.Int(n), v)
			}
			k.If(x.EqC(0), func() {
				local, shared, table := ptx.NewLocal[float32](k, 2), ptx.NewShared[float32](k, 4), ptx.NewTable(k, []float32{1, float32(math.NaN())})
				for n, v := range []ptx.Val[float32]{
					f(math.Inf(1)), f(math.NaN()), f(3e38).MulC(10), f(1).DivC(0), ptx.Sqrt(f(-1)), ptx.FastLog2(f(0)), ptx.FastExp2(f(200)),
					ptx.FastRecip(f(0)), ptx.Bitcast[float32](i(-1)), ptx.Convert[float32](x.DivC(0).Add(x.RemC(0))),
					local.At(k.Int(2)), shared.Load(k.Int(4), 4)[3], table.At(k.Int(-1)), ptx.Convert[float32](ptx.Convert[dtype.Float16](f(1e9))),
				} {
					floats.Set(k.Int(n-1), v)
				}
			})
		},
		grid: row(1), block: row(1), memory: [][]uint32{noise(32), noise(16)},
	})
}

// The small table is printed, and the others travel with the arguments.
func TestTables(t *testing.T) {
	bytes := make([]int8, 60001)
	for i, word := range noise(len(bytes)) {
		bytes[i] = int8(word >> 24)
	}
	openPair(t).agree(t, run{
		body: func(k *ptx.Builder, x ptx.InOut[uint32]) {
			i := k.ThreadIdx().X
			sum := ptx.Convert[uint32](ptx.NewTable(k, bytes).At(k.Int(len(bytes) - 1).Sub(i.MulC(1935))))
			sum = sum.Add(ptx.Convert[uint32](ptx.NewTable(k, []int16{-1, 2, -3}).At(i.RemC(3))))
			for _, n := range []int{1, 2, 4} {
				sum = sum.Add(ptx.NewTable(k, noise(130)).Load(i.MulC(n), n)[n-1])
			}
			x.Set(i, sum)
		},
		grid: row(1), block: row(32), memory: [][]uint32{noise(32)},
	})
}

func TestLongGrid(t *testing.T) {
	const n = 1<<16 + 3
	p := openPair(t)
	for _, grid := range [][3]int{{n, 1, 1}, {1, n, 1}, {1, 1, n}} {
		got := run{
			body: func(k *ptx.Builder, out ptx.Out[uint32]) {
				b, g := k.BlockIdx(), k.GridDim()
				i := b.X.Add(b.Y).Add(b.Z)
				out.Set(i, ptx.Convert[uint32](g.X.Mul(g.Y).Mul(g.Z).Add(i)))
			},
			grid: grid, block: row(1), memory: [][]uint32{make([]uint32, n)},
		}.on(t, p.gpu)
		assert.Equal(t, haltest.Count(n, n), got[0])
	}
}

// Each subgroup takes its own number of turns, and its lanes meet in each.
func TestSubgroupsApart(t *testing.T) {
	const threads = 128
	gpu := openPair(t).gpu
	info := gpu.Device.Info()
	if !info.Features.Has(ir.FeatSubgroups) {
		t.Skip("the device lacks subgroups")
	}
	got := run{
		body: func(k *ptx.Builder, out ptx.Out[uint32]) {
			i, shared := k.ThreadIdx().Y.MulC(2).Add(k.ThreadIdx().X), ptx.NewShared[uint32](k, threads)
			x := ptx.NewVar(ptx.Convert[uint32](k.Lane()))
			for range k.Range(k.SubgroupSize()) { // which is uniform, so this loop is printed as it is
				k.Barrier()
			}
			for range k.Range(k.SubgroupIdx()) {
				shared.Set(i, x.Get())
				k.SubgroupBarrier()
				x.Set(shared.At(i.XorC(1)).Add(ptx.SubgroupMax(ptx.Const[uint32](k, 1000))))
				k.SubgroupBarrier()
			}
			out.Set(i, x.Get())
		},
		grid: row(1), block: [3]int{2, threads / 2, 1}, memory: [][]uint32{make([]uint32, threads)},
	}.on(t, gpu)
	for i, x := range got[0] {
		turns, lane := i/info.SubgroupSize, i%info.SubgroupSize
		assert.EqualValues(t, 1000*turns+(lane^turns&1), x, "thread %d", i)
	}
}
