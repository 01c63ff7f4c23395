package collective_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
)

func must[T any](x T, err error) T {
	check(err)
	return x
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// onTwoRanks runs f for two emulated devices, each on a goroutine.
func onTwoRanks(f func(*driver.Stream, collective.Communicator)) {
	gpus := []*driver.Context{must(driver.Open("emu:0")), must(driver.Open("emu:1"))}
	var running sync.WaitGroup
	for rank, c := range must(collective.InProcess(gpus, collective.Config{})) {
		defer gpus[rank].Close()
		defer c.Close()
		running.Go(func() { f(gpus[rank].Stream(), c) })
	}
	running.Wait()
}

func ExampleAllReduce() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		x := must(memory.From(s, []float32{10, float32(c.Rank())}))
		check(collective.AllReduce(s, c, x, x, collective.Mean))
		fmt.Println(must(x.ToHost(s)))
	})
	// Output:
	// [10 0.5]
	// [10 0.5]
}

func ExampleReduce() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		x := must(memory.From(s, []int32{int32(c.Rank()), int32(-c.Rank())}))
		check(collective.Reduce(s, c, x, x, collective.Max, 0))
		if c.Rank() == 0 {
			fmt.Println(must(x.ToHost(s)))
		}
	})
	// Output: [1 0]
}

func ExampleReduceScatter() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		x, mine := must(memory.From(s, []int32{1, 2, 3, 4})), must(memory.Alloc[int32](s, 2))
		check(collective.ReduceScatter(s, c, mine, x, collective.Sum))
		fmt.Println(c.Rank(), must(mine.ToHost(s)))
	})
	// Unordered output:
	// 0 [2 4]
	// 1 [6 8]
}

func ExampleAllGather() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		mine, all := must(memory.From(s, []int32{int32(7 + c.Rank())})), must(memory.Alloc[int32](s, 2))
		check(collective.AllGather(s, c, all, mine))
		fmt.Println(must(all.ToHost(s)))
	})
	// Output:
	// [7 8]
	// [7 8]
}

func ExampleBroadcast() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		x := must(memory.From(s, fmt.Append(nil, "from rank ", c.Rank())))
		check(collective.Broadcast(s, c, x, 1))
		check(collective.Barrier(s, c))
		fmt.Printf("%s\n", must(x.ToHost(s)))
	})
	// Output:
	// from rank 1
	// from rank 1
}

func ExampleAllToAll() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		src, dst := must(memory.From(s, []byte([]string{"ab", "cd"}[c.Rank()]))), must(memory.Alloc[byte](s, 2))
		check(collective.AllToAll(s, c, dst, src))
		fmt.Printf("%d %s\n", c.Rank(), must(dst.ToHost(s)))
	})
	// Unordered output:
	// 0 ac
	// 1 bd
}

// Both ranks send before they receive, so the two calls go in a batch.
func ExampleSend() {
	onTwoRanks(func(s *driver.Stream, c collective.Communicator) {
		mine, theirs := must(memory.From(s, []int32{int32(100 + c.Rank())})), must(memory.Alloc[int32](s, 1))
		var b collective.Batch
		check(collective.Send(s, b.On(c), mine, 1-c.Rank()))
		check(collective.Receive(s, b.On(c), theirs, 1-c.Rank()))
		check(b.Run())
		fmt.Println(c.Rank(), must(theirs.ToHost(s)))
	})
	// Unordered output:
	// 0 [101]
	// 1 [100]
}

// One goroutine drives every rank.
func ExampleBatch() {
	gpus := []*driver.Context{must(driver.Open("emu:0")), must(driver.Open("emu:1"))}
	var (
		b collective.Batch
		x [2]memory.Buffer[float32]
	)
	for rank, c := range must(collective.InProcess(gpus, collective.Config{})) {
		defer gpus[rank].Close()
		defer c.Close()
		s := gpus[rank].Stream()
		x[rank] = must(memory.From(s, []float32{1, 2}))
		check(collective.AllReduce(s, b.On(c), x[rank], x[rank], collective.Sum))
	}
	check(b.Run())
	fmt.Println(must(x[1].ToHost(gpus[1].Stream())))
	// Output: [2 4]
}

// Under mpirun, MPI carries the ID, and NCCL the data.
func ExampleNCCL() { //nolint:testableexamples // it needs a launcher and GPUs
	ctx, gpu := context.Background(), must(driver.Open("")) // OXICUDA_DEVICE gives each process its GPU
	defer gpu.Close()
	world := must(collective.MPI(ctx, gpu, collective.Config{}))
	defer world.Close()
	c := must(collective.NCCL(ctx, gpu, must(collective.ShareID(world)), world.Rank(), world.Size(), collective.Config{}))
	defer c.Close()

	s := gpu.Stream()
	x := must(memory.From(s, []float32{1}))
	check(collective.AllReduce(s, c, x, x, collective.Sum))
	check(c.Wait(ctx, s))
	fmt.Println(must(x.ToHost(s)))
}
