package gputest_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// spy stands in for a test, and keeps what is reported to it.
type spy struct {
	testing.TB
	cleanups          []func()
	failure, skipping string
}

func (s *spy) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }
func (s *spy) Failed() bool                      { return s.failure != "" }
func (s *spy) Error(args ...any)                 { s.failure += fmt.Sprint(args...) }
func (s *spy) Errorf(format string, args ...any) { s.Error(fmt.Sprintf(format, args...)) }
func (s *spy) Fatal(args ...any)                 { s.Error(args...); runtime.Goexit() }
func (s *spy) Fatalf(format string, args ...any) { s.Errorf(format, args...); runtime.Goexit() }
func (s *spy) Skip(args ...any)                  { s.skipping = fmt.Sprint(args...); runtime.Goexit() }
func (s *spy) Skipf(format string, args ...any)  { s.Skip(fmt.Sprintf(format, args...)) }

func watch(t *testing.T, test func(testing.TB)) *spy {
	s := &spy{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { test(s) })
	wg.Wait()
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
	return s
}

// poke zeroes an element that may lie outside b, as a wrong kernel can on a GPU.
func poke(s *driver.Stream, b memory.Buffer[float32], index int) error {
	element := (*rt.View)(unsafe.Pointer(&b)).Slice(4*index, 4)
	return rt.StreamOf(s).Zero(&element)
}

func TestGuards(t *testing.T) {
	s := gputest.Stream(t)
	type maker func(testing.TB, *driver.Stream, []float32, ...gputest.Option) memory.Buffer[float32]
	failure := func(newBuffer maker, index int) string {
		var b memory.Buffer[float32]
		result := watch(t, func(spied testing.TB) {
			b = newBuffer(spied, s, []float32{1, 2, 3}, gputest.Offset(1))
			assert.Equal(t, 4, b.Alignment())
			assert.NoError(t, poke(s, b, index))
		})
		assert.ErrorIs(t, b.Check(s), driver.ErrClosed)
		return result.failure
	}
	for _, index := range []int{-257, -1, 3, 258} {
		assert.Contains(t, failure(gputest.InOut, index), fmt.Sprintf("[%d] became 0", index))
		assert.Contains(t, failure(gputest.Input, index), fmt.Sprintf("[%d] became 0", index))
	}
	for _, index := range []int{0, 2} {
		assert.Empty(t, failure(gputest.InOut, index))
		assert.Contains(t, failure(gputest.Input, index), fmt.Sprintf("[%d] became 0", index))
	}
}

func checkType[T dtype.Number](t *testing.T, isFloat bool) {
	t.Run(fmt.Sprintf("%T", *new(T)), func(t *testing.T) {
		data := gputest.Random[T](1, 500)
		assert.Equal(t, data, gputest.Random[T](1, 500))
		assert.NotEqual(t, data, gputest.Random[T](2, 500))
		wide := gputest.Float64s(data)
		low, high := slices.Min(wide), slices.Max(wide)
		if isFloat {
			assert.InDelta(t, -0.95, low, 0.051)
			assert.InDelta(t, 0.95, high, 0.051)
		} else {
			assert.Greater(t, high-low, 240.0)
		}
		assert.True(t, gputest.IsPoison(gputest.Poison[T]()))
		assert.Equal(t, isFloat, math.IsNaN(dtype.ToFloat64(gputest.Poison[T]())))

		s := gputest.Stream(t)
		out := gputest.Output[T](t, s, 500, gputest.Offset(3))
		require.NoError(t, memory.Copy(s, out.Slice(0, 499), gputest.Input(t, s, data[:499])))
		result := watch(t, func(t testing.TB) { gputest.Check(t, s, out, wide, gputest.Tolerance{}) })
		assert.Contains(t, result.failure, "1 of 500")
		assert.Contains(t, result.failure, "[499] is poison")
	})
}

func TestEveryType(t *testing.T) {
	checkType[int](t, false)
	checkType[int8](t, false)
	checkType[int16](t, false)
	checkType[int32](t, false)
	checkType[int64](t, false)
	checkType[uint8](t, false)
	checkType[uint16](t, false)
	checkType[uint32](t, false)
	checkType[uint64](t, false)
	checkType[float32](t, true)
	checkType[float64](t, true)
	checkType[dtype.Float16](t, true)
	checkType[dtype.BFloat16](t, true)
	checkType[dtype.E4M3](t, true)
	checkType[dtype.E5M2](t, true)
}

func TestCompare(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	tol := gputest.Tolerance{Abs: 0.5, Rel: 0.125}
	for _, c := range []struct {
		got, want float64
		ok        bool
	}{
		{0.5, 0, true}, {-0.51, 0, false}, {-9.5, -8, true}, {-9.51, -8, false},
		{nan, nan, true}, {nan, 1, false}, {1, nan, false}, {gputest.Poison[float64](), nan, false},
		{inf, inf, true}, {-inf, inf, false}, {1e300, inf, false}, {inf, 1e300, false}, {nan, inf, false},
	} {
		err := gputest.Compare([]float64{c.got}, []float64{c.want}, tol)
		assert.Equal(t, c.ok, err == nil, "%+v: %v", c, err)
	}
	assert.ErrorContains(t, gputest.Compare([]int{1}, nil, tol), "got 1 elements, want 0")

	text := gputest.Compare(make([]int, 100), slices.Repeat([]float64{7}, 100), tol).Error()
	assert.Contains(t, text, "100 of 100")
	assert.Contains(t, text, "[7] is 0, want 7")
	assert.Equal(t, 8, strings.Count(text, "["))
}

func TestChoiceOfDevice(t *testing.T) {
	on := func(device string, open func(testing.TB) *driver.Stream) (name string, result *spy) {
		t.Setenv("OXICUDA_DEVICE", device)
		result = watch(t, func(t testing.TB) { name = open(t).Context().Device().Name })
		return name, result
	}
	capped := func(limit string) func(testing.TB) *driver.Stream {
		return func(t testing.TB) *driver.Stream { return gputest.Capped(t, limit) }
	}

	name, _ := on("", gputest.Stream)
	assert.Equal(t, "emu", name)
	name, _ = on("emu:sm_80", capped("portable"))
	assert.Equal(t, "emu:portable", name)
	_, result := on("emu:portable", capped("sm_80"))
	assert.Contains(t, result.skipping, "mma")
	_, result = on("emu", capped("sm_120"))
	assert.Contains(t, result.skipping, "sm_120")
	_, result = on("emu", capped("sm_8o"))
	assert.Contains(t, result.failure, "sm_8o")
	_, result = on("nothing", gputest.Stream)
	assert.Contains(t, result.failure, "nothing")

	_, result = on("emu:sm_80", func(t testing.TB) *driver.Stream {
		s := gputest.Stream(t)
		gputest.Require(t, s, ptx.FeatureMMA|ptx.FeatureTMA)
		return s
	})
	assert.Equal(t, "emu:sm_80 lacks tma", result.skipping)
}

func TestSmall(t *testing.T) {
	t.Setenv("OXICUDA_SMALL", "")
	t.Setenv("OXICUDA_DEVICE", "emu")
	assert.NotEmpty(t, watch(t, func(t testing.TB) { gputest.RequireLarge(t, gputest.Stream(t)) }).skipping)

	gpu := fake.New(t)
	gpu.Hardware.Software = false
	t.Setenv("OXICUDA_DEVICE", gpu.Name())
	s := gputest.Open(t).Stream()
	assert.False(t, gputest.Small(s))
	t.Setenv("OXICUDA_SMALL", "1")
	assert.True(t, gputest.Small(s))
}

func TestAFaultFailsOneTest(t *testing.T) {
	t.Setenv("OXICUDA_DEVICE", "emu:sm_75")
	first := gputest.Stream(t)
	assert.Same(t, first.Context(), gputest.Stream(t).Context())
	past := ptx.Define("past", func(k *ptx.Builder, out ptx.Out[int32]) { out.Set(out.Len(), ptx.Const[int32](k, 0)) })
	result := watch(t, func(spied testing.TB) {
		s := gputest.Stream(spied)
		assert.NoError(t, launch.Run(s, past, launch.For(1), gputest.Output[int32](spied, s, 4)))
	})
	assert.Contains(t, result.failure, "past")
	assert.NoError(t, gputest.Stream(t).Err())
}
