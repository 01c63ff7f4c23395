package rand

import (
	"bytes"
	"math"
	stdrand "math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/rand/internal/engine"
	"github.com/oxicuda-go/oxicuda/rand/internal/fill"
	"github.com/oxicuda-go/oxicuda/rand/internal/sample"
)

var generators = map[string]func(seed uint64) Generator{
	"philox":   func(seed uint64) Generator { return NewPhilox(seed) },
	"xorwow":   func(seed uint64) Generator { return NewXORWOW(seed) },
	"mrg32k3a": func(seed uint64) Generator { return NewMRG32k3a(seed) },
}

const wideTypes = ptx.FeatureFloat64 | ptx.FeatureInt64

// filled returns what write puts in a poisoned buffer of n elements.
func filled[T dtype.Number](t *testing.T, s *driver.Stream, n int, write func(memory.Buffer[T]) error) []T {
	t.Helper()
	dst := gputest.Output[T](t, s, n)
	require.NoError(t, write(dst))
	return gputest.Read(t, s, dst)
}

func bitsOf(t *testing.T, s *driver.Stream, g Generator, n int) []uint32 {
	t.Helper()
	return filled(t, s, n, func(dst memory.Buffer[uint32]) error { return Bits(s, g, dst) })
}

func TestBitsEqualCuRANDRecording(t *testing.T) {
	s := gputest.Stream(t)
	data, err := os.ReadFile("testdata/curand.txt")
	require.NoError(t, err)
	version, rest, _ := strings.Cut(string(data), "\n")
	require.Equal(t, "version 1", strings.TrimSpace(version))
	number := func(text string, base int) uint64 {
		x, err := strconv.ParseUint(text, base, 64)
		require.NoError(t, err)
		return x
	}
	seen := make(map[string]bool)
	for line := range strings.Lines(rest) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		var want []uint32
		for _, field := range fields[3:] {
			want = append(want, uint32(number(field, 16)))
		}
		g := generators[fields[0]](number(fields[1], 10))
		require.NoError(t, g.Skip(number(fields[2], 10)))
		assert.Equal(t, want, bitsOf(t, s, g, len(want)), line)
		seen[fields[0]] = true
	}
	assert.Len(t, seen, len(generators))
}

func TestSplittingChangesNothing(t *testing.T) {
	s := gputest.Stream(t)
	const n = 4301
	for name, newGenerator := range generators {
		for _, offset := range []uint64{0, 1<<29 - 4099} {
			whole, parts := newGenerator(3), newGenerator(3)
			whole.SetOffset(offset)
			parts.SetOffset(offset)
			want, dst := bitsOf(t, s, whole, n), gputest.Output[float32](t, s, n, gputest.Offset(1))
			for cuts := []int{0, 1, 1, 3, 8, 4200, n}; len(cuts) > 1; cuts = cuts[1:] {
				require.NoError(t, Uniform(s, parts, dst.Slice(cuts[0], cuts[1])))
			}
			for i, got := range gputest.Read(t, s, dst) {
				if got != float32(want[i]>>8)/(1<<24) {
					t.Fatalf("%s from %d: element %d is %v, of the word %08x", name, offset, i, got, want[i])
				}
			}
			assert.Equal(t, offset+n, whole.Offset())
			assert.Equal(t, offset+n, parts.Offset())
		}
	}
}

func uniformIsRoundedDown[T dtype.Float](t *testing.T) {
	s, f, words := gputest.Stream(t), sample.FormatOf[T](), sample.Words[T]()
	if words == 2 {
		gputest.Require(t, s, wideTypes)
	}
	const n = 2001
	g, dst := NewPhilox(5), gputest.Output[T](t, s, n)
	require.NoError(t, Uniform(s, g, dst.Slice(0, 8)))
	require.NoError(t, Uniform(s, g, dst.Slice(8, 11)))
	require.NoError(t, Uniform(s, g, dst.Slice(11, n)))
	bits, want := bitsOf(t, s, NewPhilox(5), n*words), make([]float64, n)
	for i := range want {
		if want[i] = f.Floor(float64(bits[i]>>8) / (1 << 24)); words == 2 {
			want[i] = float64((uint64(bits[2*i+1])<<32|uint64(bits[2*i]))>>11) / (1 << 53)
		}
	}
	gputest.Check(t, s, dst, want, gputest.Tolerance{})
}

func TestUniformIsRoundedDown(t *testing.T) {
	t.Run("float64", uniformIsRoundedDown[float64])
	t.Run("float16", uniformIsRoundedDown[dtype.Float16])
	t.Run("bfloat16", uniformIsRoundedDown[dtype.BFloat16])
	t.Run("e4m3", uniformIsRoundedDown[dtype.E4M3])
	t.Run("e5m2", uniformIsRoundedDown[dtype.E5M2])
}

func TestOddCountsOfNormalsShareNoWord(t *testing.T) {
	s := gputest.Stream(t)
	normals := func(g Generator, n int) []float32 {
		return filled(t, s, n, func(dst memory.Buffer[float32]) error { return Normal(s, g, dst, 0, 1) })
	}
	all, g := normals(NewPhilox(1), 1040), NewPhilox(1)
	assert.Equal(t, all[:1], normals(g, 1))
	assert.Equal(t, all[2:1027], normals(g, 1025))
	bitsOf(t, s, g, 1)
	assert.Equal(t, all[1030:1037], normals(g, 7))
}

func TestHostPhiloxHasTheSameBits(t *testing.T) {
	s := gputest.Stream(t)
	for _, offset := range []uint64{0, 3, 1<<50 - 9} {
		device, host := NewPhilox(77), NewPhilox(77)
		device.SetOffset(offset)
		host.SetOffset(offset)
		source := stdrand.New(host)
		for _, want := range filled(t, s, 21, func(dst memory.Buffer[uint64]) error { return Bits(s, device, dst) }) {
			require.Equal(t, want, source.Uint64())
		}
		assert.Equal(t, device.Offset(), host.Offset())
	}
}

func TestMoreThan2To31Elements(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	const n = 1<<31 + 5
	dst, err := memory.Scratch[uint8](s, n)
	require.NoError(t, err)
	defer dst.Close()
	for name, newGenerator := range generators {
		require.NoError(t, dst.Fill(s, 9))
		require.NoError(t, Bernoulli(s, newGenerator(1), dst, 0.5))
		for _, at := range []int{0, 1<<29 - 32, 3<<28 + 12345, n - 64} {
			g, got := newGenerator(1), gputest.Read(t, s, dst.Slice(at, at+64))
			g.SetOffset(uint64(at))
			var want []uint8
			for _, w := range bitsOf(t, s, g, len(got)) {
				want = append(want, uint8(^w>>31))
			}
			assert.Equal(t, want, got, "%s at %d", name, at)
		}
	}
}

func TestGoroutinesGetSeparateWords(t *testing.T) {
	s, g := gputest.Stream(t), NewPhilox(2)
	const workers, each = 16, 5
	dst := gputest.Output[uint32](t, s, workers*each)
	var wg sync.WaitGroup
	for i := range workers {
		wg.Go(func() { assert.NoError(t, Bits(s, g, dst.Slice(i*each, (i+1)*each))) })
	}
	wg.Wait()
	assert.ElementsMatch(t, bitsOf(t, s, NewPhilox(2), dst.Len()), gputest.Read(t, s, dst))
}

func TestGraphRepeatsUntilUpdated(t *testing.T) {
	s := gputest.Stream(t)
	for name, newGenerator := range generators {
		g, dst, want := newGenerator(4), gputest.Output[uint32](t, s, 8), bitsOf(t, s, newGenerator(4), 16)
		record := func(s *driver.Stream) error { return Bits(s, g, dst) }
		graph, err := s.Context().Capture(record)
		require.NoError(t, err)
		for _, first := range []int{0, 0, 8} {
			if first > 0 {
				require.NoError(t, graph.Update(record))
			}
			require.NoError(t, dst.Clear(s))
			require.NoError(t, graph.Replay(s))
			assert.Equal(t, want[first:][:8], gputest.Read(t, s, dst), name)
		}
		require.NoError(t, graph.Close())
	}
}

func TestStateRestores(t *testing.T) {
	for name, newGenerator := range generators {
		g, restored := newGenerator(1<<63+5), newGenerator(0)
		g.SetOffset(1<<40 + 3)
		data, err := g.MarshalBinary()
		require.NoError(t, err)
		for i := range data {
			damaged := slices.Clone(data)
			damaged[i] ^= 0x10
			require.ErrorIs(t, restored.UnmarshalBinary(damaged), driver.ErrInvalid)
			require.ErrorIs(t, restored.UnmarshalBinary(data[:i]), driver.ErrInvalid)
		}
		require.Zero(t, restored.Offset())
		require.NoError(t, restored.UnmarshalBinary(data))
		assert.Equal(t, g, restored, name)
		assert.ErrorContains(t, new(QuasiSequence).UnmarshalBinary(data), "not QuasiSequence")
	}

	const released = "oxrand\x01\x02\x07\x00\x00\x00\x00\x00\x00\x00\x09\x00\x00\x00\x00\x00\x00\x00\x4a\x25\x7f\xca"
	var g XORWOW
	require.NoError(t, g.UnmarshalBinary([]byte(released)))
	assert.Equal(t, [2]uint64{7, 9}, [2]uint64{g.Seed(), g.Offset()})
	assert.ErrorContains(t, g.UnmarshalBinary([]byte("oxrand\x02")), "version 2")
}

func FuzzUnmarshalBinary(f *testing.F) {
	sobol, err := NewSobol(2)
	require.NoError(f, err)
	saved, err := sobol.MarshalBinary()
	require.NoError(f, err)
	f.Add(saved)
	f.Add(saved[stateHeader : len(saved)-4])
	f.Add([]byte{2, 0, 0, 0, 9, 0, 0, 0})
	f.Add(kindPhilox.encode(state{seed: 1}))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The second form has a right checksum, so that it reaches the rest.
		for _, data := range [][]byte{data, kindSequence.encode(state{extra: data}), kindPhilox.encode(state{extra: data})} {
			for _, g := range []interface {
				MarshalBinary() ([]byte, error)
				UnmarshalBinary([]byte) error
			}{new(Philox), new(XORWOW), new(MRG32k3a), new(QuasiSequence)} {
				if err := g.UnmarshalBinary(data); err != nil {
					require.ErrorIs(t, err, driver.ErrInvalid)
					continue
				}
				again, err := g.MarshalBinary()
				require.NoError(t, err)
				require.True(t, bytes.Equal(data, again))
			}
		}
	})
}

func TestBadArguments(t *testing.T) {
	s, g, nan, inf := gputest.Stream(t), NewPhilox(1), math.NaN(), math.Inf(1)
	reals, counts := gputest.Output[float32](t, s, 6), gputest.Output[int32](t, s, 6)
	closed, err := memory.Alloc[uint32](s, 4)
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	foreign, err := memory.Alloc[float32](gputest.Open(t).Stream(), 6)
	require.NoError(t, err)
	halton, err := NewHalton(4)
	require.NoError(t, err)
	second := func(_ *QuasiSequence, err error) error { return err }

	for i, c := range []struct {
		err  error
		says string
	}{
		{Uniform(s, nil, reals), "rand.Uniform"},
		{Uniform(s, (*XORWOW)(nil), reals), "generator is nil"},
		{Uniform(nil, g, reals), "stream"},
		{Poisson(nil, g, counts, 1e6), "stream"},
		{Uniform(s, g, foreign), "context"},
		{Normal(s, g, reals, nan, 1), "mean is NaN"},
		{Normal(s, g, reals, 0, -1), "stddev is -1"},
		{Normal(s, g, reals, 0, 1e38), "stddev"},
		{LogNormal(s, g, reals, inf, 1), "mean"},
		{TruncatedNormal(s, g, reals, 0, 0, -1, 1), "stddev"},
		{TruncatedNormal(s, g, reals, 0, 1, 2, 1), "lower first"},
		{TruncatedNormal(s, g, reals, 0, 1, nan, 1), "bounds"},
		{TruncatedNormal(s, g, reals, 0, 1, inf, inf), "no float32"},
		{TruncatedNormal(s, g, reals, 0, 1, 0.1, 0.1), "no float32"},
		{TruncatedNormal(s, g, reals, 0, 1e-30, 1e30, inf), "too far"},
		{Exponential(s, g, reals, 0), "rate"},
		{Gamma(s, g, reals, 0, 1), "shape"},
		{Gamma(s, g, reals, 1, nan), "scale"},
		{Integers(s, g, counts, 1, 0), "empty"},
		{Bernoulli(s, g, counts, 1.5), "p is 1.5"},
		{Geometric(s, g, counts, 0), "p is 0"},
		{Poisson(s, g, counts, -1), "mean"},
		{Poisson(s, g, counts, 2e9), "mean"},
		{Binomial(s, g, counts, -1, 0.5), "trials"},
		{Binomial(s, g, counts, 1, nan), "p is NaN"},
		{Categorical(s, g, counts, reals.Slice(0, 0)), "number of weights"},
		{Categorical(s, g, counts, foreign), "context"},
		{Multinomial(s, g, counts, reals.Slice(0, 5), 1), "a count for each"},
		{Multinomial(s, g, counts, reals, -1), "trials"},
		{QuasiUniform(s, nil, reals), "sequence is nil"},
		{QuasiUniform(s, new(QuasiSequence), reals), "sequence is nil"},
		{QuasiNormal(s, halton, reals), "multiple"},
		{second(halton.Scrambled(1)), "Halton"},
		{second(NewSobol(0)), "dimensions"},
		{second(NewSobol(1025)), "1024"},
		{second(NewHalton(6543)), "6542"},
		{second(ReadSobol(nil, 2)), "reader"},
		{(*Philox)(nil).UnmarshalBinary(nil), "nil"},
	} {
		assert.ErrorIs(t, c.err, driver.ErrInvalid, "case %d", i)
		assert.ErrorContains(t, c.err, c.says, "case %d", i)
	}
	require.ErrorIs(t, Bits(s, g, closed), driver.ErrClosed)
	require.NoError(t, Normal(s, g, memory.Buffer[float32]{}, 0, 1))
	require.NoError(t, Categorical(s, g, counts.Slice(0, 0), reals.Slice(0, 0)))
	require.Zero(t, g.Offset())

	g.SetOffset(math.MaxUint64 - 5)
	require.ErrorIs(t, Uniform(s, g, reals), driver.ErrLimit)
	require.ErrorIs(t, g.Skip(6), driver.ErrLimit)
	require.Equal(t, engine.PhiloxGroup(1, 1<<62-1)[2], bitsOf(t, s, g, 5)[4])
	assert.True(t, gputest.IsPoison(gputest.Read(t, s, reals)[0]))
}

func TestNilAndZeroGenerators(t *testing.T) {
	for _, g := range []Generator{(*Philox)(nil), (*XORWOW)(nil), (*MRG32k3a)(nil)} {
		g.SetOffset(1)
		assert.Zero(t, g.Seed()|g.Offset())
		assert.ErrorIs(t, g.Skip(1), driver.ErrInvalid)
		_, err := g.MarshalBinary()
		assert.ErrorIs(t, err, driver.ErrInvalid)
	}
	var q *QuasiSequence
	q.SetOffset(1)
	assert.Zero(t, q.Offset())
	assert.Zero(t, q.Dimensions())

	s := gputest.Stream(t)
	for name, g := range map[string]Generator{"philox": new(Philox), "xorwow": new(XORWOW), "mrg32k3a": new(MRG32k3a)} {
		assert.Equal(t, bitsOf(t, s, generators[name](0), 3), bitsOf(t, s, g, 3))
	}
}

func TestUnsupportedTypesTakeNoWords(t *testing.T) {
	s, g := gputest.Stream(t), NewPhilox(1)
	if s.Context().Device().Features&wideTypes != 0 {
		t.Skip("needs a device without 64-bit types")
	}
	g.SetOffset(1)
	assert.ErrorIs(t, Normal(s, g, gputest.Output[float64](t, s, 3), 0, 1), driver.ErrUnsupported)
	assert.ErrorIs(t, Permutation(s, g, gputest.Output[int64](t, s, 3)), driver.ErrUnsupported)
	assert.EqualValues(t, 1, g.Offset())
}

func TestFailedLaunchTakesNoWords(t *testing.T) {
	g := NewPhilox(1)
	g.SetOffset(1)
	require.ErrorIs(t, draw(g, 8, 4, func(fill.Source) error { return driver.ErrUnsupported }), driver.ErrUnsupported)
	assert.EqualValues(t, 1, g.Offset())
}
