package memory_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/oxicuda-go/oxicuda/backend/all" // so that OXICUDA_DEVICE may name any device
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/memory"
)

// open opens the named device, or for "" the one under test.
func open(t testing.TB, name string) *driver.Stream {
	t.Helper()
	c := must(driver.Open(cmp.Or(name, os.Getenv("OXICUDA_DEVICE"), "emu")))
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c.Stream()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func second[T any](_ T, err error) error { return err }

func count(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i + 1)
	}
	return values
}

type particle struct {
	position [3]float32
	charge   int8
	alive    bool
	phase    complex128
}

func TestRoundTrip(t *testing.T) {
	s := open(t, "")
	for _, n := range []int{0, 1, 1000, 3<<20 + 1} {
		host := count(n)
		b := must(memory.From(s, host))
		clear(host) // it may be reused at once
		require.Equal(t, n, b.Len())
		require.NoError(t, b.CopyTo(s, host))
		require.True(t, slices.Equal(count(n), host))
	}
	particles := []particle{{[3]float32{1, 2, 3}, -1, true, 1i}, {charge: 2}}
	assert.Equal(t, particles, must(must(memory.From(s, particles)).ToHost(s)))
}

func TestAllocZeroesReusedMemory(t *testing.T) {
	s := open(t, "")
	require.NoError(t, must(memory.From(s, count(1000))).Close())
	assert.Equal(t, make([]int32, 1000), must(must(memory.Alloc[int32](s, 1000)).ToHost(s)))
}

func TestOddOffsetsLeaveNeighboursAlone(t *testing.T) {
	s := open(t, "")
	want := make([]byte, 1026)
	for i := range want {
		want[i] = byte(i) | 1
	}
	b := must(memory.From(s, want))

	require.NoError(t, b.Slice(1, 1025).Slice(2, 9).Clear(s))
	clear(want[3:10])
	require.NoError(t, b.Slice(21, 24).CopyFrom(s, []byte{2, 4, 6}))
	copy(want[21:], []byte{2, 4, 6})
	require.NoError(t, memory.Copy(s, b.Slice(514, 1025), b.Slice(3, 514)))
	copy(want[514:1025], want[3:514])

	assert.Equal(t, want, must(b.ToHost(s)))
	assert.Equal(t, want[1:1025], must(b.Slice(1, 1025).ToHost(s)))
}

func TestBadSlicePanics(t *testing.T) {
	b := must(memory.Alloc[int32](open(t, ""), 10)).Slice(0, 4)
	for _, r := range [][2]int{{-1, 2}, {3, 2}, {0, 5}, {5, 5}} {
		assert.Panics(t, func() { b.Slice(r[0], r[1]) }, "%v", r)
	}
	assert.Zero(t, b.Slice(4, 4).Len())
}

func TestBadArguments(t *testing.T) {
	s := open(t, "")
	b := must(memory.Alloc[int32](s, 4))
	for i, err := range []error{
		b.CopyFrom(s, count(3)),
		b.CopyTo(s, count(5)),
		memory.Copy(s, b.Slice(0, 1), b.Slice(1, 3)),
		memory.Copy(s, b.Slice(0, 2), b.Slice(1, 3)),
		b.Clear(nil),
		memory.Trim(nil),
		second(memory.Alloc[int32](nil, 1)),
		second(memory.Alloc[int32](s, -1)),
		second(memory.Alloc[*int](s, 1)),
		second(memory.Alloc[string](s, 0)),
		second(memory.Alloc[unsafe.Pointer](s, 1)),
		second(memory.Alloc[struct{}](s, 1)),
		second(memory.From(s, []struct{ x [2][]int }{{}})),
		second(memory.Scratch[any](s, 1)),
		second(memory.Reinterpret[*int](b)),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, "call %d", i)
	}
}

// useAll calls everything that takes a buffer and a stream.
func useAll(s *driver.Stream, b memory.Buffer[int32]) []error {
	host := make([]int32, b.Len())
	other, _ := memory.Scratch[int32](s, b.Len())
	return []error{
		b.Check(s), b.Clear(s), b.CopyFrom(s, host), b.CopyTo(s, host), second(b.ToHost(s)),
		memory.Copy(s, b, other), memory.Copy(s, other, b),
	}
}

func TestUsability(t *testing.T) {
	s, other := open(t, ""), open(t, "")
	expect := func(kind error, s *driver.Stream, b memory.Buffer[int32]) {
		t.Helper()
		for i, err := range useAll(s, b) {
			assert.ErrorIs(t, err, kind, "call %d", i)
		}
	}
	b := must(memory.Alloc[int32](s, 4))
	expect(nil, s, b)
	expect(nil, s, memory.Buffer[int32]{})
	expect(driver.ErrInvalid, other, b)

	require.NoError(t, b.Slice(1, 2).Close())
	next := must(memory.Alloc[int32](s, 4))
	require.NoError(t, b.Close(), "a second Close is harmless")
	expect(driver.ErrClosed, s, b)
	expect(driver.ErrClosed, s, b.Slice(2, 2))
	expect(nil, s, next)

	require.NoError(t, s.Context().Close())
	expect(driver.ErrClosed, other, next)
	assert.ErrorIs(t, second(memory.Alloc[int32](s, 4)), driver.ErrClosed)
	assert.NoError(t, next.Close())
}

func TestRelationsBetweenViews(t *testing.T) {
	s := open(t, "")
	b, other := must(memory.Alloc[int32](s, 200)), must(memory.Alloc[int32](s, 200))
	raw := must(memory.Reinterpret[byte](b))

	assert.True(t, memory.Overlap(b.Slice(1, 2), raw.Slice(7, 9)))
	assert.True(t, memory.Overlap(raw.Slice(7, 9), b))
	assert.False(t, memory.Overlap(b.Slice(1, 2), raw.Slice(8, 9)))
	assert.False(t, memory.Overlap(b.Slice(1, 2), raw.Slice(0, 4)))
	assert.False(t, memory.Overlap(b, b.Slice(5, 5)))
	assert.False(t, memory.Overlap(b, other))

	bytes, shared := memory.Distance(b.Slice(3, 4), raw.Slice(5, 6))
	assert.True(t, shared)
	assert.Equal(t, -7, bytes)
	_, shared = memory.Distance(b, other)
	assert.False(t, shared)
	_, shared = memory.Distance(memory.Buffer[byte]{}, memory.Buffer[byte]{})
	assert.False(t, shared)

	for offset, want := range map[int]int{0: 256, 1: 1, 6: 2, 48: 16, 512: 256, 800: 256} {
		assert.Equal(t, want, raw.Slice(offset, 800).Alignment(), offset)
	}
	assert.Equal(t, "memory.Buffer[int32] of 200", fmt.Sprint(b))
}

func TestReinterpret(t *testing.T) {
	s := open(t, "")
	b := must(memory.From(s, []float32{0, 1, -2, 0}))
	assert.Equal(t, []uint32{math.Float32bits(1)}, must(must(memory.Reinterpret[uint32](b.Slice(1, 2))).ToHost(s)))
	assert.Equal(t, []complex64{1 - 2i}, must(must(memory.Reinterpret[complex64](b.Slice(1, 3))).ToHost(s)))
	assert.ErrorIs(t, second(memory.Reinterpret[float64](b.Slice(0, 3))), driver.ErrInvalid, "half an element")
	assert.ErrorIs(t, second(memory.Reinterpret[float64](b.Slice(1, 3))), driver.ErrInvalid, "misaligned")
}

func TestPastTheDevicesLimit(t *testing.T) {
	s := open(t, "")
	limit := int(s.Context().Device().MaxBuffer)
	assert.ErrorIs(t, second(memory.Alloc[byte](s, limit+1)), driver.ErrLimit)
	assert.ErrorIs(t, second(memory.Alloc[float64](s, 1<<61)), driver.ErrLimit, "the size overflows")
}

func TestOutOfMemoryIsNotFatal(t *testing.T) {
	s := open(t, "")
	device := s.Context().Device()
	if device.MaxBuffer < device.Memory {
		t.Skip("one buffer cannot fill this device")
	}
	held := must(memory.From(s, count(1000)))
	assert.ErrorIs(t, second(memory.Scratch[byte](s, int(device.Memory))), driver.ErrOutOfMemory)
	next := must(memory.Alloc[int32](s, 1000))
	require.NoError(t, memory.Copy(s, next, held))
	assert.Equal(t, count(1000), must(next.ToHost(s)))
}

func TestWarmScratchAllocatesNothing(t *testing.T) {
	s := open(t, fake.New(t).Name())
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		must(memory.Scratch[float32](s, 1000)).Close()
		must(memory.Scratch[particle](s, 1000)).Close()
	}))
}

func BenchmarkScratch(b *testing.B) {
	s := open(b, fake.New(b).Name())
	b.ReportAllocs()
	for b.Loop() {
		must(memory.Scratch[float32](s, 1000)).Close()
	}
}
