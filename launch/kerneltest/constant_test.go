package kerneltest_test

import (
	"math"
	"testing"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestDivisionByConstants(t *testing.T) {
	d := onDevice(t)
	d.sub("int8", func(d device) { divideBy[int8](d, 2, 7, 127, -3) })
	d.sub("int32", func(d device) { divideBy[int32](d, 2, 3, 7, 16, 641, 1<<30+1, math.MaxInt32, -7) })
	d.sub("uint32", func(d device) { divideBy[uint32](d, 3, 7, 641, 1<<31+1, math.MaxUint32) })
	d.sub("int64", func(d device) { divideBy[int64](d, 2, 7, 1000, 1<<40, 1<<62+1, math.MaxInt64) })
	d.sub("uint64", func(d device) { divideBy[uint64](d, 3, 7, 1<<32+1, math.MaxInt64, math.MaxUint64-1) })
}

func divideBy[T dtype.Integer](d device, divisors ...T) {
	xs := append(gputest.Random[T](1, 200), 0, dtype.From[T](math.Inf(-1)), dtype.From[T](math.Inf(1)))
	for _, c := range divisors {
		last := dtype.From[T](math.Inf(1)) / c * c // where the reciprocal's error is greatest
		xs = append(xs, c-1, c, -c, 1-c, last, last-1, -last, 1-last)
	}
	n := 2 * len(divisors)
	got := output[T](d, n*len(xs))
	d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[T]) {
		for i := range k.GridStride(in.Len()) {
			for j, c := range divisors {
				out.Store(i.MulC(n).AddC(2*j), in.At(i).DivC(c), in.At(i).RemC(c))
			}
		}
	}, launch.For(len(xs)), input(d, xs), got)
	expect(d, got, func(i int) T {
		x, c := xs[i/n], divisors[i%n/2]
		return []T{x / c, x % c}[i%2]
	})
}

// NVIDIA's assembler loses the sign here if it is told that the values are floats.
func TestSelectKeepsNegativeZero(t *testing.T) {
	d, choices := onDevice(t), []float32{-1, float32(math.Copysign(0, -1))}
	gputest.Require(t, d.stream, ptx.FeatureNonFinite)
	got := output[float32](d, 2)
	d.launch(func(k *ptx.Builder, out ptx.Out[float32]) {
		i := k.ThreadIdx().X
		out.Set(i, ptx.Select(i.EqC(0), ptx.Const(k, choices[0]), ptx.Const(k, choices[1])))
	}, oneBlock(2), got)
	expect(d, got, func(i int) float32 { return choices[i] })
}

func TestLoopToALargeConstant(t *testing.T) {
	d := onDevice(t)
	got := inOut(d, []int32{0})
	d.launch(func(k *ptx.Builder, count ptx.InOut[int32]) {
		for range k.Stride(k.Int(0), k.Int(2_000_000_000), k.Int(900_000_000)) {
			count.Set(k.Int(0), count.At(k.Int(0)).AddC(1))
		}
	}, oneBlock(1), got)
	expect(d, got, func(int) int32 { return 3 })
}
