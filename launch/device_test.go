package launch_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

var exact gputest.Tolerance

func TestSaxpy(t *testing.T) {
	s := gputest.Stream(t)
	for _, n := range []int{0, 1, 255, 1024, 1025} {
		xs, ys := gputest.Random[float32](1, n), gputest.Random[float32](2, n)
		x, y := gputest.Input(t, s, xs, gputest.Offset(3)), gputest.InOut(t, s, ys, gputest.Offset(1))
		require.NoError(t, launch.Run(s, saxpy, launch.For(n), 2, x, y))
		want := make([]float64, n)
		for i := range want {
			want[i] = 2*float64(xs[i]) + float64(ys[i])
		}
		gputest.Check(t, s, y, want, gputest.Tolerance{Rel: 0x1p-24})
	}
}

func TestVectorAccessAtAnyOffset(t *testing.T) {
	s := gputest.Stream(t)
	xs := gputest.Random[float32](1, 1024)
	for _, offsets := range [][2]int{{0, 0}, {1, 0}, {0, 2}, {3, 1}, {4, 4}} {
		x, y := gputest.Input(t, s, xs, gputest.Offset(offsets[0])), gputest.Output[float32](t, s, 1024, gputest.Offset(offsets[1]))
		require.NoError(t, launch.Run(s, copy4, launch.For(256), x, y))
		gputest.Check(t, s, y, gputest.Float64s(xs), exact)
	}
}

func checkArrives[T dtype.Number](t *testing.T, needs ptx.Feature, arg any, want float64) {
	t.Run(fmt.Sprintf("%T", *new(T)), func(t *testing.T) {
		s := gputest.Stream(t)
		gputest.Require(t, s, needs)
		k := ptx.Define("store", func(k *ptx.Builder, skip ptx.Bool, x ptx.Val[T], out ptx.Out[T]) {
			k.If(skip.Not(), func() { out.Set(k.Int(0), x) })
		})
		out := gputest.Output[T](t, s, 1, gputest.Offset(1))
		require.NoError(t, launch.Run(s, k, one.Block(1), false, arg, out))
		require.NoError(t, launch.Run(s, k, one.Block(1), true, 0, out))
		gputest.Check(t, s, out, []float64{want}, exact)
	})
}

func TestScalarsArrive(t *testing.T) {
	checkArrives[int8](t, 0, -128.0, -128)
	checkArrives[int16](t, 0, -300, -300)
	checkArrives[int32](t, 0, math.MinInt32, math.MinInt32)
	checkArrives[int64](t, ptx.FeatureInt64, -1<<40, -1<<40)
	checkArrives[int](t, ptx.FeatureInt64, -7, -7)
	checkArrives[int](t, ptx.FeatureInt64, 1<<40, 1<<40)
	checkArrives[uint8](t, 0, 255, 255)
	checkArrives[uint16](t, 0, 65535, 65535)
	checkArrives[uint32](t, 0, math.MaxUint32, math.MaxUint32)
	checkArrives[uint64](t, ptx.FeatureInt64, uint64(1<<63), 1<<63)
	checkArrives[float32](t, 0, 5, 5)
	checkArrives[float64](t, ptx.FeatureFloat64, 0.1, 0.1)
	checkArrives[dtype.Float16](t, 0, 2049, 2048)
	checkArrives[dtype.BFloat16](t, 0, -1.5, -1.5)
	checkArrives[dtype.E4M3](t, 0, 450, 448)
	checkArrives[dtype.E5M2](t, 0, 0.25, 0.25)
}

func TestLongGrids(t *testing.T) {
	s := gputest.Stream(t)
	k := ptx.Define("blocks", func(k *ptx.Builder, out ptx.Out[int32]) {
		i := k.BlockIdx().X.Add(k.BlockIdx().Y).Add(k.BlockIdx().Z)
		out.Set(i, ptx.Convert[int32](i))
	})
	limits := s.Context().Device().MaxGrid
	for _, n := range []int{65535, 65536, 70000} {
		want := make([]float64, n)
		for i := range want {
			want[i] = float64(i)
		}
		for axis, grid := range []launch.Config{launch.Grid(n), launch.Grid(1, n), launch.Grid(1, 1, n)} {
			out := gputest.Output[int32](t, s, n)
			err := launch.Run(s, k, grid.Block(1), out)
			if n > limits[axis] {
				assert.ErrorIs(t, err, driver.ErrLimit)
				continue
			}
			require.NoError(t, err)
			gputest.Check(t, s, out, want, exact)
		}
	}
}

func TestSharedMemoryPast48KiB(t *testing.T) {
	s := gputest.Stream(t)
	limit := s.Context().Device().MaxShared
	for _, bytes := range []int{16, min(49152, limit-16), limit - 16} {
		out := gputest.Output[int32](t, s, 4)
		require.NoError(t, launch.Run(s, sharedEnds, one.Shared(bytes), out))
		n := float64(bytes / 4)
		gputest.Check(t, s, out, []float64{n + 3, n + 2, n + 1, n}, exact)
	}
	assert.ErrorIs(t, launch.Run(s, sharedEnds, one.Shared(limit-15), memory.Buffer[int32]{}), driver.ErrLimit)
}

func TestForRoundsUpToClusters(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureClusters)
	k := ptx.Define("ranks", func(k *ptx.Builder, out ptx.Out[int32]) {
		k.SetBlock(1)
		k.SetCluster(2)
		out.Set(k.BlockIdx().X, ptx.Convert[int32](k.ClusterRank()))
	})
	out := gputest.Output[int32](t, s, 4)
	require.NoError(t, launch.Run(s, k, launch.For(3), out))
	gputest.Check(t, s, out, []float64{0, 1, 0, 1}, exact)
}

func TestTensorsKeepToTheirShape(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureTMA)
	const rows, cols, stride = 11, 20, 24
	xs := gputest.Random[float32](1, rows*cols)
	x, y := gputest.Input(t, s, xs, gputest.Offset(4)), gputest.InOut(t, s, slices.Repeat([]float32{9}, rows*stride))
	dims := []int{rows, cols}
	require.NoError(t, launch.Run(s, copyBoxes, launch.Grid(2, 2), launch.Tensor(x, dims, nil), launch.Tensor(y, dims, []int{stride, 1})))
	want := slices.Repeat([]float64{9}, rows*stride)
	for i, v := range xs {
		want[i/cols*stride+i%cols] = float64(v)
	}
	gputest.Check(t, s, y, want, exact)
}

func TestCapHidesFeatures(t *testing.T) {
	s := gputest.Capped(t, "portable")
	assertRefused(t, launch.Run(s, clustered, one), driver.ErrUnsupported, "clusters")
}

func TestMoreThan2To31Elements(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	gputest.Require(t, s, ptx.FeatureInt64)
	const n = 1<<31 + 5
	if s.Context().Device().MaxBuffer < n {
		t.Skip("the device has no buffer that large")
	}
	find := ptx.Define("find", func(k *ptx.Builder, x ptx.In[uint8], at ptx.Out[int64]) {
		for i := range k.GridStride(x.Len()) {
			k.If(x.At(i).NeC(0), func() { at.Set(k.Int(0), ptx.Convert[int64](i)) })
		}
	})
	x := must(memory.Alloc[uint8](s, n))
	defer x.Close()
	require.NoError(t, x.Slice(n-1, n).CopyFrom(s, []uint8{1}))
	for _, threads := range []int{n, 1 << 20} {
		at := gputest.Output[int64](t, s, 1)
		require.NoError(t, launch.Run(s, find, launch.For(threads), x, at))
		gputest.Check(t, s, at, []float64{n - 1}, exact)
	}
}

// scalePTX sets out[i] = step + scale·i, as a C compiler would declare it.
const scalePTX = `.version 7.0
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 out, .param .u32 step, .param .f32 factor) {
	.reg .b32 %r<2>;
	.reg .f32 %f<3>;
	.reg .b64 %rd<2>;
	ld.param.u64 %rd0, [out];
	ld.param.u32 %r0, [step];
	ld.param.f32 %f0, [factor];
	cvta.to.global.u64 %rd0, %rd0;
	mov.u32 %r1, %tid.x;
	mul.wide.u32 %rd1, %r1, 4;
	add.s64 %rd0, %rd0, %rd1;
	cvt.rn.f32.s32 %f1, %r0;
	cvt.rn.f32.u32 %f2, %r1;
	fma.rn.f32 %f0, %f0, %f2, %f1;
	st.global.f32 [%rd0], %f0;
	ret;
}
`

func TestForeignKernel(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureInlinePTX)
	m := must(s.Context().Load([]byte(scalePTX)))
	out := gputest.Output[float32](t, s, 4, gputest.Offset(1))
	require.NoError(t, launch.Call(s, must(m.Function("scale")), launch.Grid(1).Block(4), out, -1, 5))
	require.NoError(t, m.Close())
	gputest.Check(t, s, out, []float64{-1, 4, 9, 14}, exact)
}
