package kerneltest_test

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

const subgroupThreads = 256 // whole subgroups of any size

func (d device) lanes() int {
	gputest.Require(d.T, d.stream, ptx.FeatureSubgroups)
	return d.stream.Context().Device().SubgroupSize
}

// A run that is meant to try one size must not quietly try another.
func TestSubgroupSizeIsTheOneAskedFor(t *testing.T) {
	d := onDevice(t)
	lanes, got := d.lanes(), output[int32](d, subgroupThreads)
	if want := os.Getenv("OXICUDA_TEST_LANES"); want != "" {
		require.Equal(t, want, strconv.Itoa(lanes))
	}
	d.launch(func(k *ptx.Builder, out ptx.Out[int32]) {
		out.Set(k.ThreadIdx().X, ptx.SubgroupSum(ptx.Const[int32](k, 1)))
	}, oneBlock(subgroupThreads), got)
	expect(d, got, func(int) int32 { return int32(lanes) })
}

// exchange is a subgroup operation, and its result for one lane given every lane's operand.
type exchange[T dtype.Number] struct {
	device func(k *ptx.Builder, x ptx.Val[T]) ptx.Val[T]
	want   func(x []T, lane int) T
}

// checkExchanges places threads by their subgroup and lane, so those must name each exactly once.
func checkExchanges[T dtype.Number](d device, data []T, ops []exchange[T]) {
	d.Helper()
	lanes, got := d.lanes(), output[T](d, subgroupThreads*len(ops))
	d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
		i := k.SubgroupIdx().Mul(k.SubgroupSize()).Add(k.Lane())
		for j, op := range ops {
			out.Set(i.AddC(j*subgroupThreads), op.device(k, in.At(i)))
		}
	}, launch.Grid(1).Block(subgroupThreads/16, 8, 2), input(d, data), got)
	expect(d, got, func(i int) T {
		first := i % subgroupThreads / lanes * lanes
		return ops[i/subgroupThreads].want(data[first:first+lanes], i%lanes)
	})
}

func TestSubgroups(t *testing.T) {
	for _, test := range []func(*testing.T){
		testSubgroups[int8], testSubgroups[uint16], testSubgroups[int32], testSubgroups[uint32], testSubgroups[int64], testSubgroups[int],
		testSubgroups[dtype.E4M3], testSubgroups[dtype.Float16], testSubgroups[dtype.BFloat16], testSubgroups[float32], testSubgroups[float64],
	} {
		test(t)
	}
}

func testSubgroups[T dtype.Number](t *testing.T) {
	type val = ptx.Val[T]
	onDevice(t).sub(nameOf[T]()+"/shuffles", func(d device) {
		checkExchanges(d, gputest.Random[T](11, subgroupThreads), []exchange[T]{
			{func(k *ptx.Builder, x val) val { return ptx.Shuffle(x, k.Int(3)) }, func(x []T, _ int) T { return x[3] }},
			{func(k *ptx.Builder, x val) val { return ptx.Shuffle(x, k.Lane().MulC(3).Rem(k.SubgroupSize())) },
				func(x []T, lane int) T { return x[3*lane%len(x)] }},
			{func(k *ptx.Builder, x val) val { return ptx.ShuffleXor(x, k.Int(3)) }, func(x []T, lane int) T { return x[lane^3] }},
			{func(k *ptx.Builder, x val) val { return ptx.ShuffleUp(x, k.Int(3)) },
				func(x []T, lane int) T { return x[either(lane >= 3, lane-3, lane)] }},
			{func(k *ptx.Builder, x val) val { return ptx.ShuffleDown(x, k.Int(2)) },
				func(x []T, lane int) T { return x[either(lane+2 < len(x), lane+2, lane)] }},
		})
	})
	onDevice(t).sub(nameOf[T]()+"/reductions", func(d device) {
		reduction := func(device func(val) val, fold func([]float64) float64) exchange[T] {
			return exchange[T]{func(_ *ptx.Builder, x val) val { return device(x) },
				func(x []T, _ int) T { return dtype.From[T](fold(gputest.Float64s(x))) }}
		}
		total := func(x []float64) (sum float64) {
			for _, v := range x {
				sum += v
			}
			return sum
		}
		checkExchanges(d, smallNumbers[T](12, subgroupThreads), []exchange[T]{reduction(ptx.SubgroupSum[T], total)})
		spread := gputest.Random[int8](13, subgroupThreads)
		checkExchanges(d, tabulate(subgroupThreads, func(i int) T { return number[T](int(spread[i])) }),
			[]exchange[T]{reduction(ptx.SubgroupMin[T], slices.Min), reduction(ptx.SubgroupMax[T], slices.Max)})
	})
}

func TestVotes(t *testing.T) {
	type val = ptx.Val[int32]
	// The first subgroup votes no, the last yes, and those between differ.
	votes := tabulate(subgroupThreads, func(i int) int32 { return b2i(i >= 192 || i >= 64 && i%5 == 0) })
	bothWidths(t, "Any, All and SubgroupBarrier", func(d device) {
		checkExchanges(d, votes, []exchange[int32]{
			{func(k *ptx.Builder, x val) val { return asInt32(k, ptx.SubgroupAny(x.NeC(0))) }, func(x []int32, _ int) int32 { return slices.Max(x) }},
			{func(k *ptx.Builder, x val) val { return asInt32(k, ptx.SubgroupAll(x.EqC(0).Not())) }, func(x []int32, _ int) int32 { return slices.Min(x) }},
			{func(k *ptx.Builder, x val) val {
				shared, i := ptx.NewShared[int32](k, subgroupThreads), k.SubgroupIdx().Mul(k.SubgroupSize()).Add(k.Lane())
				shared.Set(i, x)
				k.SubgroupBarrier()
				return shared.At(i.XorC(1))
			}, func(x []int32, lane int) int32 { return x[lane^1] }},
		})
	})
	onDevice(t).sub("Ballot", func(d device) {
		checkExchanges(d, votes, []exchange[int32]{{
			func(_ *ptx.Builder, x val) val { return ptx.Bitcast[int32](ptx.Ballot(x.NeC(0))) },
			func(x []int32, _ int) (ballot int32) {
				for lane, vote := range x {
					ballot |= vote << lane
				}
				return ballot
			},
		}})
	})
}

// handOver checks a ring of two slots, through which the first 32 threads pass
// rows to the next 32. Ring returns the waits and signals around a slot's use.
func handOver(d device, ring func(k *ptx.Builder) (produce, consume func(round ptx.Int, use func()))) {
	const rounds = 7
	data, got := gputest.Random[int32](14, 32*rounds), output[int32](d, 32*rounds)
	d.launch(func(k *ptx.Builder, in ptx.In[int32], out ptx.Out[int32]) {
		slots, thread := ptx.NewShared[int32](k, 64), k.ThreadIdx().X
		produce, consume := ring(k)
		for round := range k.Range(k.Int(rounds)) {
			slot, i := round.RemC(2).MulC(32).Add(thread.RemC(32)), round.MulC(32).Add(thread.RemC(32))
			k.If(thread.LtC(32), func() {
				produce(round, func() { slots.Set(slot, in.At(i)) })
			}).Else(func() {
				consume(round, func() { out.Set(i, slots.At(slot.XorC(5))) })
			})
		}
	}, oneBlock(64), input(d, data), got)
	expect(d, got, func(i int) int32 { return data[i^5] })
}

func TestNamedBarriers(t *testing.T) {
	bothWidths(t, "ring", func(d device) {
		handOver(d, func(k *ptx.Builder) (produce, consume func(ptx.Int, func())) {
			full, empty := k.NewNamedBarriers(2, 64), k.NewNamedBarriers(2, 64)
			return func(round ptx.Int, use func()) {
					k.If(round.GeC(2), func() { empty.Sync(round.RemC(2)) })
					use()
					full.Arrive(round.RemC(2))
				}, func(round ptx.Int, use func()) {
					full.Sync(round.RemC(2))
					use()
					k.If(round.LtC(5), func() { empty.Arrive(round.RemC(2)) })
				}
		})
	})
}

func TestMBarriers(t *testing.T) {
	bothWidths(t, "ring", func(d device) {
		handOver(d, func(k *ptx.Builder) (produce, consume func(ptx.Int, func())) {
			full, empty := k.NewMBarriers(2), k.NewMBarriers(2)
			k.If(k.ThreadIdx().X.LtC(2), func() {
				full.At(k.ThreadIdx().X).Init(32)
				empty.At(k.ThreadIdx().X).Init(32)
			})
			k.Barrier()
			side := func(wait, signal ptx.MBarriers, flip int) func(ptx.Int, func()) {
				return func(round ptx.Int, use func()) {
					wait.At(round.RemC(2)).Wait(round.DivC(2).AddC(flip).RemC(2))
					use()
					signal.At(round.RemC(2)).Arrive()
				}
			}
			return side(empty, full, 1), side(full, empty, 0)
		})
	})
}
