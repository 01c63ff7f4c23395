package kerneltest_test

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestClusters(t *testing.T) {
	testRemoteAccess[uint8](t, 1)
	testRemoteAccess[dtype.Float16](t, 2)
	testRemoteAccess[float32](t, 4)
	testRemoteAccess[int64](t, 8)
}

// testRemoteAccess has each block write to the next in its cluster, and read
// from the one after. So it gets what the next block wrote.
func testRemoteAccess[T dtype.Number](t *testing.T, size int) {
	bothWidths(t, fmt.Sprint(nameOf[T](), "/", size), func(d device) {
		const threads = 64
		n := 3 * size * threads
		data, got := gputest.Random[T](15, n), output[T](d, n)
		d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
			k.SetCluster(size)
			shared, i := ptx.NewShared[T](k, threads+1), k.ThreadIdx().X.AddC(1)
			k.ClusterBarrier()
			shared.RemoteSet(k.ClusterRank().AddC(1).RemC(size), i, in.At(k.GlobalIdx().X))
			k.ClusterBarrier()
			out.Set(k.GlobalIdx().X, shared.RemoteAt(k.ClusterRank().AddC(2).RemC(size), i))
			k.ClusterBarrier()
		}, launch.For(n).Block(threads), input(d, data), got)
		expect(d, got, func(i int) T { return data[i-i%(size*threads)+(i+threads)%(size*threads)] })
	})
}

// Block 0 sends a box to blocks 1 and 3, once they have told it that they are ready.
func TestMulticast(t *testing.T) {
	bothWidths(t, "to two of four", func(d device) {
		const size = 4 * 32
		data, got := gputest.Random[int32](16, 2*size), inOut(d, make([]int32, 8*size))
		d.launch(func(k *ptx.Builder, in ptx.TensorIn[int32], out ptx.Out[int32]) {
			k.SetCluster(4)
			shared, barriers := ptx.NewShared[int32](k, size), k.NewMBarriers(2)
			ready, full := barriers.At(k.Int(0)), barriers.At(k.Int(1))
			leader, block := k.ThreadIdx().X.EqC(0), k.BlockIdx().X
			k.If(leader, func() {
				ready.Init(2)
				full.Init(1)
			})
			k.PublishMBarriers()
			k.If(leader.And(k.ClusterRank().EqC(0)), func() {
				ready.Wait(k.Int(0))
				in.Multicast(0b1010, shared, k.Int(0), full, ptx.Box{Dims: []int{4, 32}}, block, k.Int(0))
			})
			k.If(k.ClusterRank().RemC(2).EqC(1), func() {
				k.If(leader, func() {
					full.Expect(k.Int(4 * size))
					ready.ArriveAt(k.Int(0))
				})
				full.Wait(k.Int(0))
				fromShared(k, out, block.MulC(size), shared)
			})
			k.ClusterBarrier()
		}, launch.Grid(8).Block(64), launch.Tensor(input(d, data), []int{8, 32}, nil), got)
		expect(d, got, func(i int) int32 { return either(i/size%2 == 1, data[i/size/4*size+i%size], 0) })
	})
}

func TestSend(t *testing.T) {
	testSend[float32](t, 1)
	testSend[int32](t, 4)
	testSend[float64](t, 2)
}

// testSend has each block send vectors of n to the next in its cluster.
func testSend[T dtype.Number](t *testing.T, n int) {
	bothWidths(t, fmt.Sprint(nameOf[T](), "/", n), func(d device) {
		const threads, size = 64, 4
		each := threads * n
		data, got := gputest.Random[T](17, 2*size*each), output[T](d, 2*size*each)
		d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
			k.SetCluster(size)
			shared, done, leader := ptx.NewShared[T](k, each+n), k.NewMBarriers(1).At(k.Int(0)), k.ThreadIdx().X.EqC(0)
			mine, at := k.GlobalIdx().X.MulC(n), k.ThreadIdx().X.MulC(n).AddC(n)
			k.If(leader, func() { done.Init(1) })
			k.PublishMBarriers()
			shared.Send(k.ClusterRank().AddC(1).RemC(size), at, done, in.Load(mine, n)...)
			k.If(leader, func() { done.Expect(k.Int(each * int(unsafe.Sizeof(data[0])))) })
			done.Wait(k.Int(0))
			out.Store(mine, shared.Load(at, n)...)
		}, launch.Grid(2*size).Block(threads), input(d, data), got)
		expect(d, got, func(i int) T { return data[i-i%(size*each)+(i+(size-1)*each)%(size*each)] })
	})
}
