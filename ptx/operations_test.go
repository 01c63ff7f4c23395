package ptx_test

import (
	"slices"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// everyOperation returns kernels that between them use each operation on each
// type. They are for the assembler, and compute nothing of use.
func everyOperation() []*ptx.Kernel {
	return append(featureKernels(),
		sizedKernel[int8]("int8"), sizedKernel[int16]("int16"), sizedKernel[int32]("int32"), sizedKernel[int64]("int64"),
		sizedKernel[uint8]("uint8"), sizedKernel[uint16]("uint16"), sizedKernel[uint32]("uint32"), sizedKernel[uint64]("uint64"),
		floatKernel[dtype.E4M3]("e4m3"), floatKernel[dtype.E5M2]("e5m2"), floatKernel[dtype.Float16]("f16"),
		floatKernel[dtype.BFloat16]("bf16"), floatKernel[float32]("float32"), floatKernel[float64]("float64"),
		ptx.Define("int", func(k *ptx.Builder, x ptx.Int, in ptx.In[int32], out ptx.Out[int32]) {
			in.Prefetch(x)
			shared := ptx.NewShared[int](k, 64)
			integerOperations(k, x, shared, shared)
			out.Set(x, ptx.Convert[int32](shared.At(x)))
		}),
	)
}

func featureKernels() []*ptx.Kernel {
	return []*ptx.Kernel{
		ptx.Define("threads", threadOperations),
		ptx.Define("ampere", ampereOperations),
		ptx.Define("ada", func(k *ptx.Builder) {
			multiply[dtype.E4M3, float32](k)
			multiply[dtype.E5M2, float32](k)
		}),
		ptx.Define("hopper", hopperOperations),
		ptx.Define("send", func(k *ptx.Builder) {
			send[float32](k)
			send[int](k)
			send[float64](k)
		}),
		ptx.Define("warpgroups", warpgroupOperations),
	}
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// keep stores values, so that no pass drops them.
func keep[T dtype.Number](k *ptx.Builder, values ...ptx.Val[T]) {
	sink := ptx.NewShared[T](k, len(values))
	for i, x := range values {
		sink.Set(k.Int(i), x)
	}
}

// array is what InOut and Shared have in common.
type array[T dtype.Number] interface {
	Load(i ptx.Int, n int) []ptx.Val[T]
	Store(i ptx.Int, values ...ptx.Val[T])
	Address(i ptx.Int) ptx.Val[uint64]
	Len() ptx.Int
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

// registerAndConstant returns both forms that an operand can take.
func registerAndConstant[T dtype.Number](k *ptx.Builder, x ptx.Val[T]) []ptx.Val[T] {
	if _, ok := any(x).(ptx.Int); ok {
		return []ptx.Val[T]{x, ptx.Const(k, dtype.From[T](-7))}
	}
	return []ptx.Val[T]{x, ptx.Const(k, dtype.From[T](0x1p64))}
}

func numberOperations[T dtype.Number](k *ptx.Builder, x ptx.Val[T], arrays ...array[T]) {
	i := k.ThreadIdx().X
	for _, y := range registerAndConstant(k, x) {
		keep(k, y.Add(x), x.Sub(y), y.Sub(x), y.Mul(x), x.Div(y), y.Min(x), x.Max(y), y.Neg(), y.Abs(), ptx.NewVar(y).Get(),
			ptx.Select(y.Eq(x).Or(x.Ne(y)).And(y.Lt(x).Xor(x.Le(y))), x, y),
			ptx.Shuffle(y, i), ptx.ShuffleXor(y, i), ptx.ShuffleUp(y, k.Int(1)), ptx.ShuffleDown(y, i))
		keepConversions(k, y)
		if size := sizeOf[T](); size <= 4 {
			keep(k, ptx.Packed[T]{Bits: ptx.Pack(slices.Repeat([]ptx.Val[T]{y}, 4/size)...).Bits.Not()}.Unpack()...)
		}
	}
	keep(k, ptx.SubgroupSum(x), ptx.SubgroupMin(x), ptx.SubgroupMax(x))
	local, table := ptx.NewLocal[T](k, 32), ptx.NewTable(k, slices.Repeat([]T{dtype.From[T](-1)}, 32))
	for _, a := range arrays {
		for n := 1; n*sizeOf[T]() <= 16; n *= 2 {
			local.Store(i, a.Load(i.SubC(16), n)...)
			a.Store(a.Len(), local.Load(k.Int(0), n)...)
			a.Store(i, table.Load(i, n)...)
		}
		keep(k, a.Address(i), local.Address(i), table.Address(i))
		if sizeOf[T]() >= 4 {
			a.AtomicStore(i, a.AtomicCompareAndSwap(i, a.AtomicAdd(i, x), a.AtomicSwap(i, a.AtomicLoad(i))))
			a.RelaxedStore(i, a.RelaxedLoad(i))
		}
	}
}

func keepConversions[T dtype.Number](k *ptx.Builder, x ptx.Val[T]) {
	for _, convert := range []func(*ptx.Builder, ptx.Val[T]){
		keepAs[int8, T], keepAs[int16, T], keepAs[int32, T], keepAs[int64, T], keepAs[int, T],
		keepAs[uint8, T], keepAs[uint16, T], keepAs[uint32, T], keepAs[uint64, T],
		keepAs[dtype.E4M3, T], keepAs[dtype.E5M2, T], keepAs[dtype.Float16, T], keepAs[dtype.BFloat16, T],
		keepAs[float32, T], keepAs[float64, T],
	} {
		convert(k, x)
	}
}

func keepAs[To, From dtype.Number](k *ptx.Builder, x ptx.Val[From]) { keep(k, ptx.Convert[To](x)) }

func integerOperations[T dtype.Integer](k *ptx.Builder, x ptx.Val[T], arrays ...array[T]) {
	numberOperations(k, x, arrays...)
	i := k.ThreadIdx().X
	for _, y := range registerAndConstant(k, x) {
		keep(k, x.Rem(y), x.And(y), x.Or(y), x.Xor(y), y.Not(), y.Shl(i), y.Shr(i), x.ShlC(70))
	}
	for _, a := range arrays {
		if sizeOf[T]() >= 4 {
			keep(k, a.AtomicMin(i, x), a.AtomicMax(i, x), a.AtomicAnd(i, x), a.AtomicOr(i, x), a.AtomicXor(i, x))
		}
	}
}

func sizedKernel[T dtype.Integer](name string) *ptx.Kernel {
	return ptx.Define(name, func(k *ptx.Builder, x ptx.Val[T], buf ptx.InOut[T]) {
		integerOperations(k, x, buf, ptx.NewShared[T](k, 64))
		for _, y := range registerAndConstant(k, x) {
			keep(k, ptx.MulHi(x, y), ptx.ReverseBits(y))
			keep(k, ptx.OnesCount(y), ptx.LeadingZeros(y))
		}
	})
}

func floatKernel[T dtype.Float](name string) *ptx.Kernel {
	return ptx.Define(name, func(k *ptx.Builder, x ptx.Val[T], buf ptx.InOut[T]) {
		numberOperations(k, x, buf, ptx.DynamicShared[T](k))
		for _, y := range registerAndConstant(k, x) {
			keep(k, ptx.Const(k, dtype.From[T](1)).Div(y), ptx.FMA(y, x, y), ptx.Sqrt(y), ptx.Floor(y), ptx.Ceil(y), ptx.Trunc(y), ptx.RoundToEven(y))
		}
	})
}

func threadOperations(k *ptx.Builder, x ptx.Val[float32], yes ptx.Bool, n ptx.Int) {
	k.Comment("a comment")
	k.EndPrologue()
	for _, y := range registerAndConstant(k, x) {
		keep(k, ptx.FastExp2(y), ptx.FastLog2(y), ptx.FastSin(y), ptx.FastCos(y), ptx.FastTanh(y), ptx.FastRecip(y), ptx.FastRsqrt(y))
		keep(k, ptx.Rsqrt(y)) // which asks whether the device has FeatureIEEE
		keep(k, ptx.Bitcast[int32](y))
	}
	at, grid := k.GlobalIdx(), k.GridDim()
	keep(k, at.X, at.Y, at.Z, grid.X, grid.Y, grid.Z, k.Lane(), k.SubgroupIdx(), k.SubgroupSize())
	flag, barriers := ptx.NewVar(ptx.Const(k, true)), k.NewNamedBarriers(15, 64)
	for i := range k.GridStride(n) {
		flag.Set(ptx.Select(yes, ptx.SubgroupAny(flag.Get().Not()), ptx.SubgroupAll(yes)))
		k.InlinePTX("again: not.pred $0, $1;", flag, yes)
		k.If(flag.Get(), k.Return).Else(k.Fence)
		keep(k, ptx.Ballot(yes))
		barriers.Arrive(i)
		barriers.Sync(k.Int(14))
		k.SubgroupBarrier()
		k.Barrier()
		k.GridBarrier()
		k.Printf("%d %t %v %t\n", i, flag, x, ptx.Const(k, false))
		k.Assert(yes, "no")
	}
	k.Printf("%x %g", ptx.Convert[int8](n), ptx.Convert[dtype.BFloat16](x))
	k.Printf("")
}

func multiply[T ptx.Factor, S ptx.Sum](k *ptx.Builder) {
	a := [4]ptx.Packed[T](ptx.LoadMatrices(ptx.NewShared[T](k, 512), k.Lane(), 4, false))
	zero := ptx.Const[S](k, 0)
	sums := ptx.MMA(a, [2]ptx.Packed[T](a[:2]), [4]ptx.Val[S]{zero, zero, zero, zero})
	keep(k, sums[:]...)
}

func multiplyFloat64(k *ptx.Builder) {
	x := slices.Repeat([]ptx.Val[float64]{ptx.Convert[float64](k.Lane())}, 8)
	for _, n := range []int{1, 2, 4} {
		sums := ptx.MMAFloat64(x[:2*n], x[:n], [4]ptx.Val[float64](x))
		keep(k, sums[:]...)
	}
}

func ampereOperations(k *ptx.Builder, in ptx.In[dtype.Float16], i ptx.Int) {
	multiplyFloat64(k)
	shared := ptx.NewShared[dtype.Float16](k, 30<<10) // more than PTX may declare
	for _, n := range []int{1, 2, 4} {
		ptx.CopyAsync(shared, i, in, i.AddC(8), 2*n, i)
		ptx.CopyAsync(shared, i, in, i, 2*n, k.Int(2*n))
		k.CommitCopies()
		k.WaitCopies(63)
		keep(k, ptx.LoadMatrices(shared, i, n, true)[0].Bits)
	}
	multiply[dtype.Float16, float32](k)
	multiply[dtype.BFloat16, float32](k)
	multiply[float32, float32](k)
	multiply[int8, int32](k)
	multiply[uint8, int32](k)
}

func remote[T dtype.Number](k *ptx.Builder) {
	shared := ptx.NewShared[T](k, 8)
	shared.RemoteSet(k.Int(1), k.Lane(), shared.RemoteAt(k.ClusterRank(), k.Int(3)))
}

func send[T dtype.Number](k *ptx.Builder) {
	shared, done := ptx.NewShared[T](k, 8), k.NewMBarriers(1).At(k.Int(0))
	for _, n := range []int{1, 2} {
		shared.Send(k.Int(1), k.Lane().AddC(n), done, shared.Load(k.Int(2), n)...)
	}
}

func hopperOperations(k *ptx.Builder, in1, in3, in5 ptx.TensorIn[uint16], out2, out4 ptx.TensorOut[uint16], i ptx.Int) {
	k.SetCluster(2)
	shared, done := ptx.NewShared[uint16](k, 4096), k.NewMBarriers(4).At(i.AddC(1))
	done.Init(1<<20 - 1)
	k.PublishMBarriers()
	k.ClusterBarrier()
	for _, n := range registerAndConstant(k, i) {
		done.Arrive()
		done.ArriveAt(n.Abs())
		done.Expect(n.Abs())
		done.Wait(n.AndC(1))
	}
	box := func(rank int) ptx.Box { return ptx.Box{Dims: []int{1, 1, 2, 2, 8}[5-rank:]} }
	coords := []ptx.Int{i, k.Int(-1), i, i, i}
	for j, in := range []ptx.TensorIn[uint16]{in1, in3, in5} {
		in.Prefetch()
		in.Load(shared, i, done, box(2*j+1), coords[:2*j+1]...)
		in.Multicast(3, shared, k.Int(64), done, box(2*j+1), coords[:2*j+1]...)
	}
	for j, out := range []ptx.TensorOut[uint16]{out2, out4} {
		k.FenceAsync()
		out.Store(shared, i, box(2*j+2), coords[:2*j+2]...)
		k.CommitStores()
		k.WaitStoresRead(j)
		k.WaitStores(j)
	}
	for _, n := range []int{1, 2, 4} {
		ptx.StoreMatrices(shared, i, ptx.LoadMatrices(shared, i, n, false), n == 2)
	}
	for _, access := range []func(*ptx.Builder){remote[int8], remote[dtype.Float16], remote[float32], remote[int], remote[float64]} {
		access(k)
	}
}

func warpgroupProduct[T ptx.Factor, S ptx.Sum](k *ptx.Builder, columns int) {
	shared, sums := ptx.NewShared[T](k, 1024), make([]ptx.Var[S], columns/2)
	for i := range sums {
		sums[i] = ptx.NewVar(ptx.Const[S](k, 0))
	}
	words := [4]ptx.Packed[T](ptx.LoadMatrices(shared, k.Lane(), 4, false))
	k.WarpgroupFence()
	for _, layout := range []ptx.Layout{{Leading: 128, Stride: 256}, {Stride: 1024, Swizzle: ptx.Swizzle128, Transposed: sizeOf[T]() == 2}} {
		matrix := ptx.Describe(shared, k.BlockIdx().X.AddC(16), layout)
		ptx.WarpgroupMMA(sums, ptx.Describe(shared, k.Int(0), layout), matrix, ptx.Const(k, true))
		ptx.WarpgroupMMAPacked(sums, words, matrix, k.BlockIdx().X.GtC(0))
	}
	k.WarpgroupCommit()
	k.WarpgroupWait(0)
	keep(k, sums[0].Get())
}

func warpgroupOperations(k *ptx.Builder) {
	k.SetBlock(384)
	k.SetMinBlocks(1)
	k.If(k.SubgroupIdx().LtC(4), func() {
		k.ShrinkRegisters(24)
		k.Return()
	})
	k.GrowRegisters(240)
	warpgroupProduct[dtype.Float16, float32](k, 256)
	warpgroupProduct[dtype.BFloat16, float32](k, 8)
	warpgroupProduct[dtype.E4M3, float32](k, 40)
	warpgroupProduct[dtype.E5M2, float32](k, 8)
	warpgroupProduct[float32, float32](k, 8)
	warpgroupProduct[int8, int32](k, 24)
	warpgroupProduct[uint8, int32](k, 240)
}
