package kerneltest_test

import (
	"fmt"
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// device is a test and the stream that it launches on.
type device struct {
	*testing.T
	stream *driver.Stream
	adjust func(*ir.Kernel) // changes each kernel before its launch; may be nil
}

func onDevice(t *testing.T) device { return device{T: t, stream: gputest.Stream(t)} }

// bothWidths runs a test with 32-bit and with 64-bit indices.
func bothWidths(t *testing.T, name string, test func(device)) {
	t.Run(name+"/narrow", func(t *testing.T) { test(onDevice(t)) })
	t.Run(name+"/wide", func(t *testing.T) {
		test(device{t, gputest.Stream(t), func(k *ir.Kernel) {
			k.Wide = true
			k.Needs |= ir.FeatInt64
		}})
	})
}

// bothCaps runs a test with the device's own instructions, and with only the portable ones.
func bothCaps(t *testing.T, name string, test func(device)) {
	t.Run(name+"/native", func(t *testing.T) { test(onDevice(t)) })
	t.Run(name+"/portable", func(t *testing.T) { test(device{T: t, stream: gputest.Capped(t, "portable")}) })
}

// sub runs a subtest, which may be skipped on its own.
func (d device) sub(name string, test func(device)) {
	d.Run(name, func(t *testing.T) { test(device{t, d.stream, d.adjust}) })
}

// launch runs body, or skips the test if the device lacks a feature that it needs.
func (d device) launch(body any, c launch.Config, args ...any) {
	d.Helper()
	kernel := ptx.Define(d.Name(), body)
	built, err := bridge.KernelIR(kernel)
	require.NoError(d, err)
	if d.adjust != nil {
		d.adjust(built)
	}
	gputest.Require(d.T, d.stream, ptx.Feature(built.Needs))
	require.NoError(d, launch.Run(d.stream, kernel, c, args...))
}

// size returns small on a slow device, and large on a GPU.
func (d device) size(small, large int) int {
	if gputest.Small(d.stream) {
		return small
	}
	return large
}

func oneBlock(threads int) launch.Config { return launch.Grid(1).Block(threads) }

func input[T dtype.Number](d device, data []T, opts ...gputest.Option) memory.Buffer[T] {
	return gputest.Input(d.T, d.stream, data, opts...)
}

func output[T dtype.Number](d device, n int, opts ...gputest.Option) memory.Buffer[T] {
	return gputest.Output[T](d.T, d.stream, n, opts...)
}

func inOut[T dtype.Number](d device, data []T) memory.Buffer[T] {
	return gputest.InOut(d.T, d.stream, data)
}

func download[T dtype.Number](d device, b memory.Buffer[T]) []T {
	d.Helper()
	return gputest.Read(d.T, d.stream, b)
}

// expect fails unless each element i of b has the bits of want(i).
func expect[T dtype.Number](d device, b memory.Buffer[T], want func(i int) T) {
	d.Helper()
	wrong := 0
	for i, got := range download(d, b) {
		if w := want(i); rawBits(got) != rawBits(w) {
			if wrong++; wrong > 5 {
				d.FailNow()
			}
			d.Errorf("element %d is %v, want %v", i, got, w)
		}
	}
}

func tabulate[T any](n int, f func(i int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = f(i)
	}
	return out
}

func nameOf[T any]() string { return fmt.Sprintf("%T", *new(T)) }

func bytesIn[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func floating[T dtype.Number]() bool { return dtype.ToFloat64(dtype.From[T](0.5)) == 0.5 }

func notANumber[T dtype.Number](x T) bool { return math.IsNaN(dtype.ToFloat64(x)) }

// rawBits returns x's bits, extended with zeros. Every supported host is little-endian.
func rawBits[T dtype.Number](x T) (bits uint64) {
	*(*T)(unsafe.Pointer(&bits)) = x
	return bits
}

func withBits[T dtype.Number](bits uint64) T { return *(*T)(unsafe.Pointer(&bits)) }

// number returns the T nearest n.
func number[T dtype.Number](n int) T { return dtype.From[T](float64(n)) }

// smallNumbers returns n whole numbers of at most 3 in size, which every type holds exactly.
func smallNumbers[T dtype.Number](seed uint64, n int) []T {
	random := gputest.Random[uint16](seed, n)
	return tabulate(n, func(i int) T {
		if dtype.ToFloat64(number[T](-1)) == 0 {
			return number[T](int(random[i] % 4))
		}
		return number[T](int(random[i]%7) - 3)
	})
}

func b2i(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func asInt32(k *ptx.Builder, b ptx.Bool) ptx.Val[int32] {
	return ptx.Select(b, ptx.Const[int32](k, 1), ptx.Const[int32](k, 0))
}

// toShared returns a shared copy of the first n elements of src, ready for any reader.
func toShared[T dtype.Number](k *ptx.Builder, src ptx.In[T], n int) ptx.Shared[T] {
	shared := ptx.NewShared[T](k, n)
	for i := range k.Stride(k.ThreadIdx().X, k.Int(n), k.BlockDim().X) {
		shared.Set(i, src.At(i))
	}
	return shared
}

// fromShared has a block copy src to dst, from index at.
func fromShared[T dtype.Number](k *ptx.Builder, dst ptx.Out[T], at ptx.Int, src ptx.Shared[T]) {
	for i := range k.Stride(k.ThreadIdx().X, src.Len(), k.BlockDim().X) {
		dst.Set(at.Add(i), src.At(i))
	}
}
