package kerneltest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// perThread checks a function of the thread's index, in blocks of 64.
func perThread(d device, device func(k *ptx.Builder, i ptx.Int) ptx.Int, want func(i int) int) {
	d.Helper()
	got := output[int32](d, 128)
	d.launch(func(k *ptx.Builder, out ptx.Out[int32]) {
		i := k.GlobalIdx().X
		out.Set(i, ptx.Convert[int32](device(k, i)))
	}, launch.Grid(2).Block(64), got)
	expect(d, got, func(i int) int32 { return int32(want(i)) })
}

func TestControlFlow(t *testing.T) {
	bothWidths(t, "While", func(d device) {
		perThread(d, func(k *ptx.Builder, i ptx.Int) ptx.Int {
			n, steps := ptx.NewVar(i), ptx.NewVar(k.Int(0))
			for range k.While(func() ptx.Bool { return n.Get().GtC(1) }) {
				k.If(n.Get().RemC(2).EqC(0), func() { n.Set(n.Get().DivC(2)) }).Else(func() { n.Set(n.Get().MulC(3).AddC(1)) })
				steps.Set(steps.Get().AddC(1))
			}
			return steps.Get()
		}, func(n int) (steps int) {
			for ; n > 1; steps++ {
				n = either(n%2 == 0, n/2, 3*n+1)
			}
			return steps
		})
	})
	bothWidths(t, "Break leaves the inner loop", func(d device) {
		perThread(d, func(k *ptx.Builder, i ptx.Int) ptx.Int {
			sum := ptx.NewVar(k.Int(0))
			for a := range k.Range(i.RemC(5)) {
				for b := range k.Stride(k.Int(-7), i, k.Int(3)) {
					k.If(b.Gt(a), k.Break)
					sum.Set(sum.Get().Add(b.DivC(2)))
				}
			}
			return sum.Get()
		}, func(i int) (sum int) {
			for a := range i % 5 {
				for b := -7; b < i && b <= a; b += 3 {
					sum += b / 2
				}
			}
			return sum
		})
	})
	bothWidths(t, "a value keeps what its Var held", func(d device) {
		perThread(d, func(k *ptx.Builder, i ptx.Int) ptx.Int {
			a, b := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(1))
			for range k.Range(i.RemC(30)) {
				oldA, oldB := a.Get(), b.Get()
				a.Set(oldB)
				b.Set(oldA.Add(oldB))
			}
			return a.Get()
		}, func(i int) (a int) {
			for n, b := i%30, 1; n > 0; n-- {
				a, b = b, a+b
			}
			return a
		})
	})
	bothWidths(t, "Return", func(d device) {
		got := output[int32](d, 64)
		d.launch(func(k *ptx.Builder, out ptx.Out[int32]) {
			i := k.ThreadIdx().X
			for j := range k.Range(k.Int(10)) {
				out.Set(i, ptx.Convert[int32](j))
				k.If(j.Eq(i), k.Return)
			}
			out.Set(i, ptx.Const[int32](k, -1))
		}, oneBlock(64), got)
		expect(d, got, func(i int) int32 { return int32(either(i < 10, i, -1)) })
	})
	bothWidths(t, "GridStride", func(d device) {
		visits := inOut(d, make([]int32, 1001))
		d.launch(func(k *ptx.Builder, x ptx.InOut[int32]) {
			for i := range k.GridStride(x.Len()) {
				x.Set(i, x.At(i).AddC(1))
			}
		}, launch.Grid(3).Block(50), visits)
		expect(d, visits, func(int) int32 { return 1 })
	})
}

func TestCoordinates(t *testing.T) {
	for name, block := range map[string][3]int{"launched": {4, 3, 2}, "declared": {5, 1, 3}} {
		bothWidths(t, name, func(d device) {
			grid := [3]int{2, 3, 4}
			width, height, depth := grid[0]*block[0], grid[1]*block[1], grid[2]*block[2]
			got := output[int32](d, 12*width*height*depth)
			d.launch(func(k *ptx.Builder, out ptx.Out[int32]) {
				if name == "declared" {
					k.SetBlock(block[:]...)
				}
				at := k.GlobalIdx()
				first := at.Z.MulC(height).Add(at.Y).MulC(width).Add(at.X).MulC(12)
				for i, v := range []ptx.Dim3{k.ThreadIdx(), k.BlockIdx(), k.BlockDim(), k.GridDim()} {
					for axis, x := range []ptx.Int{v.X, v.Y, v.Z} {
						out.Set(first.AddC(3*i+axis), ptx.Convert[int32](x))
					}
				}
			}, launch.Grid(grid[0], grid[1:]...).Block(block[0], block[1:]...), got)
			expect(d, got, func(i int) int32 {
				thread, axis := i/12, i%3
				at := [3]int{thread % width, thread / width % height, thread / width / height}[axis]
				return int32([4]int{at % block[axis], at / block[axis], block[axis], grid[axis]}[i%12/3])
			})
		})
	}
}

// Each of these has one reason, and no other, to need 64-bit indices.
func TestWideIndices(t *testing.T) {
	onDevice(t).sub("argument", func(d device) {
		gputest.Require(d.T, d.stream, ptx.FeatureInt64)
		for _, n := range []int{1<<30 - 1, 1 << 30, 3 << 40, -1<<30 - 8} {
			got := output[int32](d, 1)
			d.launch(func(k *ptx.Builder, n ptx.Int, out ptx.Out[int32]) {
				out.Set(k.Int(0), ptx.Convert[int32](n.Add(n).ShrC(16)))
			}, oneBlock(1), n, got)
			expect(d, got, func(int) int32 { return int32(2 * n >> 16) })
		}
	})
	onDevice(t).sub("constant", func(d device) {
		perThread(d, func(_ *ptx.Builder, i ptx.Int) ptx.Int { return i.MulC(1 << 40).ShrC(38) }, func(i int) int { return 4 * i })
	})
	onDevice(t).sub("table", func(d device) {
		perThread(d, func(k *ptx.Builder, i ptx.Int) ptx.Int {
			return ptx.NewTable(k, []int{1 << 40, 2 << 40}).At(i.RemC(2)).ShrC(40)
		}, func(i int) int { return 1 + i%2 })
	})
	onDevice(t).sub("buffer", func(d device) {
		gputest.RequireLarge(d.T, d.stream)
		gputest.Require(d.T, d.stream, ptx.FeatureInt64)
		const n = 1<<31 + 5
		if limit := d.stream.Context().Device().MaxBuffer; limit < n {
			d.Skipf("the device's buffers end at %d bytes", limit)
		}
		big, err := memory.Alloc[uint8](d.stream, n)
		require.NoError(d, err)
		defer big.Close()
		d.launch(func(k *ptx.Builder, out ptx.Out[uint8]) {
			for i := range k.GridStride(out.Len()) {
				out.Set(i, ptx.Convert[uint8](i.RemC(251)))
			}
		}, launch.For(1<<20), big)
		expect(d, big.Slice(n-16, n), func(i int) uint8 { return uint8((n - 16 + i) % 251) })
	})
}

// Each launch may start before the last has ended, and must still see all that it wrote.
func TestEndPrologue(t *testing.T) {
	d := onDevice(t)
	n, launches := d.size(512, 1<<20), d.size(4, 200)
	from, to := inOut(d, tabulate(n, func(i int) int32 { return int32(i) })), output[int32](d, n)
	reverse := ptx.Define("reverse", func(k *ptx.Builder, from ptx.In[int32], to ptx.Out[int32]) {
		i := k.GlobalIdx().X
		k.EndPrologue()
		to.Set(i, from.At(from.Len().SubC(1).Sub(i)).AddC(1))
	})
	for range launches {
		require.NoError(t, launch.Run(d.stream, reverse, launch.For(n), from, to))
		from, to = to, from
	}
	expect(d, from, func(i int) int32 { return int32(i + launches) })
}

func TestInlinePTX(t *testing.T) {
	bothWidths(t, "registers and labels", func(d device) {
		perThread(d, func(k *ptx.Builder, i ptx.Int) ptx.Int {
			sum := ptx.NewVar(ptx.Const[int32](k, 1))
			for range 2 { // each copy has its own names
				k.InlinePTX(".reg .b32 t;\n@!$2 bra skip;\nmul.lo.s32 t, $0, $3;\nadd.s32 $1, $1, t;\nskip:",
					ptx.Convert[int32](i), sum, i.LtC(50).Not(), ptx.Const[int32](k, -3))
			}
			return ptx.Convert[int](sum.Get()).DivC(4)
		}, func(i int) int { return either(i >= 50, 1-6*i, 1) / 4 })
	})
	bothWidths(t, "addresses", func(d device) {
		x := inOut(d, tabulate(32, func(i int) uint32 { return uint32(i) }))
		d.launch(func(k *ptx.Builder, x ptx.InOut[uint32]) {
			i := k.ThreadIdx().X
			shared, local, table := ptx.NewShared[uint32](k, 32), ptx.NewLocal[uint32](k, 2), ptx.NewTable(k, []uint32{100, 200})
			k.InlinePTX(".reg .b32 t;\nld.global.u32 t, [$0];\nst.shared.u32 [$1], t;\nld.const.u32 t, [$2];\nst.local.u32 [$3], t;",
				x.Address(i), shared.Address(i), table.Address(i.RemC(2)), local.Address(k.Int(1)))
			x.Set(i, shared.At(i).Add(local.At(k.Int(1))))
		}, oneBlock(32), x)
		expect(d, x, func(i int) uint32 { return uint32(i + 100 + i%2*100) })
	})
}
