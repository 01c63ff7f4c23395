package fft_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func randomReal(seed uint64, n int) []float64 {
	return gputest.Float64s(gputest.Random[float32](seed, n))
}

func widened(x []float64) []complex128 {
	z := make([]complex128, len(x))
	for i := range x {
		z[i] = complex(x[i], 0)
	}
	return z
}

func spectrumShape(shape []int) []int {
	last := len(shape) - 1
	return append(slices.Clone(shape[:last]), shape[last]/2+1)
}

// realReference returns the first half of each row of the complex transform.
func realReference(x []float64, shape []int) (half []complex128) {
	for row := range slices.Chunk(reference(widened(x), shape), shape[len(shape)-1]) {
		half = append(half, row[:len(row)/2+1]...)
	}
	return half
}

// realsAt returns n numbers, of which those at the places are x, and the rest poison.
func realsAt[F fft.Real](n int, x []float64, places []int) []F {
	host := slices.Repeat([]F{gputest.Poison[F]()}, n)
	for i, at := range places {
		host[at] = F(x[i])
	}
	return host
}

// expectReals checks the numbers at the places, and returns whether all the others are poison.
func expectReals[F fft.Real](t *testing.T, host []F, places []int, want []float64, limit float64) (untouched bool) {
	t.Helper()
	got := make([]float64, len(places))
	for i, at := range places {
		got[i], host[at] = float64(host[at]), gputest.Poison[F]()
	}
	wrong := relativeError(widened(got), widened(want))
	t.Logf("relative error %.2g", wrong)
	require.LessOrEqual(t, wrong, limit)
	return !slices.ContainsFunc(host, func(x F) bool { return !gputest.IsPoison(x) })
}

func newRealPlan[R fft.Real, C fft.Complex](t *testing.T, s *driver.Stream, shape []int, opts ...fft.Option) *fft.RealPlan[R, C] {
	t.Helper()
	if _, ok := any(R(0)).(float64); ok {
		gputest.Require(t, s, ptx.FeatureFloat64)
	}
	p, err := fft.NewRealPlan[R, C](s.Context(), shape, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

// realTrip checks each direction out of place, and then in place if the signal is padded.
func realTrip[R fft.Real, C fft.Complex](t *testing.T, s *driver.Stream, c trial) {
	t.Helper()
	p := newRealPlan[R, C](t, s, c.shape, fft.Batch(c.batch), fft.SignalLayout(c.signal), fft.SpectrumLayout(c.spectrum))
	n, limit := elements(c.shape), tolerance[R](elements(c.shape))
	in, out := c.places(c.signal), trial{shape: spectrumShape(c.shape), batch: c.batch}.places(c.spectrum)
	x, reals, parts := randomReal(uint64(n), len(in)), slices.Max(in)+1, 2*slices.Max(out)+2
	want := realReference(x, c.shape)

	spectrum := gputest.Output[R](t, s, parts)
	require.NoError(t, p.Forward(s, asComplex[C](t, spectrum), gputest.Input(t, s, realsAt[R](reals, x, in), gputest.Offset(c.offset))))
	expect(t, s, spectrum, out, want, limit)

	// The inverse ignores imaginary parts that no real signal has. In one dimension they can be anything.
	noisy, length := slices.Clone(want), c.shape[len(c.shape)-1]
	for i, y := range noisy {
		if k := i % (length/2 + 1); k == 0 || 2*k == length {
			if noisy[i] += 0.25i; len(c.shape) == 1 && s.Context().Device().Features.Has(ptx.FeatureNonFinite) {
				noisy[i] = complex(real(y), math.NaN())
			}
		}
	}
	signal := gputest.Output[R](t, s, reals, gputest.Offset(c.offset))
	require.NoError(t, p.Inverse(s, signal, asComplex[C](t, gputest.Input(t, s, laidOut[R](noisy, out)))))
	require.True(t, expectReals(t, gputest.Read(t, s, signal), in, x, limit), "padding was written")

	if c.spectrum.Strides == nil && slices.Equal(in, c.places(fft.PaddedLayout(c.shape))) {
		both := gputest.InOut(t, s, realsAt[R](parts, x, in))
		require.NoError(t, p.Forward(s, asComplex[C](t, both), both))
		expect(t, s, both, out, want, limit)
		require.NoError(t, p.Inverse(s, both, asComplex[C](t, both)))
		expectReals(t, gputest.Read(t, s, both), in, x, 1.5*limit)
	}
}

// eachReal is [each] for real plans.
func eachReal(t *testing.T, every int, trials ...trial) {
	t.Helper()
	for i, c := range trials {
		name, check := "f32", realTrip[float32, complex64]
		if i%every == every-1 {
			name, check = "f64", realTrip[float64, complex128]
		}
		t.Run(fmt.Sprint(name, c.shape, c.batch), func(t *testing.T) {
			t.Parallel()
			check(t, gputest.Stream(t), c)
		})
	}
}

// quick reports whether kernels compile fast enough to try many on a software device.
func quick(s *driver.Stream) bool { return strings.HasPrefix(s.Context().Device().Name, "emu") }

func padded(batch int, shape ...int) trial {
	return trial{shape: shape, batch: batch, signal: fft.PaddedLayout(shape)}
}

var everyLength = flag.Bool("every-length", false, "test real plans, DCTs and DSTs at every length to 128, and at more long ones")

func TestRealLengths(t *testing.T) {
	t.Parallel()
	s, r := gputest.Stream(t), rand.New(rand.NewPCG(7, 2))
	lengths := []int{1, 2, 3, 4, 16, 37, 74, 94, 127, 128, 501, 1009, 2018, 4096, 32768, 65536, 65537, 1 << 20, 2 * 20011}
	switch {
	case *everyLength:
		lengths = append(upTo(128), lengths[10:]...)
		for range 100 {
			lengths = append(lengths, 1+r.IntN(100000))
		}
	case quick(s):
		lengths = []int{1, 2, 15, 74, 2 * 94, 501, 4096, 37}
	case gputest.Small(s):
		lengths = []int{74, 15}
	}
	var trials []trial
	for i, n := range lengths {
		c := trial{shape: []int{n}, batch: 1 + min(2000/n, 130), offset: i % 5 / 4}
		if i%3 == 0 {
			c.signal = fft.PaddedLayout(c.shape)
		}
		trials = append(trials, c)
	}
	eachReal(t, 5, trials...)
}

// TestRealRowsAcrossCacheLines has long rows of a spectrum start at every place in a cache line.
func TestRealRowsAcrossCacheLines(t *testing.T) {
	t.Parallel()
	trials := []trial{padded(17, 4096)}
	if s := gputest.Stream(t); quick(s) || !gputest.Small(s) {
		trials = append(trials, padded(9, 2560))
	}
	eachReal(t, 2, trials...)
}

func TestRealShapesAndLayouts(t *testing.T) {
	t.Parallel()
	layout := func(distance int, strides ...int) fft.Layout { return fft.Layout{Strides: strides, Distance: distance} }
	trials := []trial{
		padded(2, 5, 1, 12),
		{shape: []int{2 * 4200}, batch: 2, signal: layout(1, 3), spectrum: layout(1, 2)}, // too long for one pass, when strided
	}
	if s := gputest.Stream(t); quick(s) {
		trials = append(trials, padded(2, 5, 3, 7), padded(1, 65536))
	} else if !gputest.Small(s) {
		trials = append(trials, padded(1, 1208, 1208), padded(2, 3, 40000), padded(1, 9001, 5), padded(3, 37, 1, 1), padded(70000, 16),
			trial{shape: []int{64, 100, 47}, batch: 1},
			trial{shape: []int{20}, batch: 9, signal: layout(21, 1), spectrum: layout(1, 9)},
			trial{shape: []int{6, 10}, batch: 2, signal: layout(80, 1, 7), spectrum: layout(80, 1, 7)})
	}
	eachReal(t, 4, trials...)
}
