// Package ndtest makes and checks arrays in tests.
package ndtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Host returns values as an array of that type.
func Host(t nd.Type, values []float64, shape ...int) nd.Host {
	h := nd.NewHost(t, shape...)
	for i, x := range values {
		h.SetFloat(i, x)
	}
	return h
}

// Random returns seeded floats from -1 to 1, or small integers.
func Random(seed uint64, t nd.Type, shape ...int) nd.Host {
	h, r := nd.NewHost(t, shape...), rand.New(rand.NewPCG(seed, 0))
	for i := range h.Len() {
		x := 2*r.Float64() - 1
		switch {
		case t == nd.Bool:
			x = max(x, 0)
		case t.IsUnsigned():
			x = math.Abs(x) * 10
		case t.IsInteger():
			x *= 10
		}
		h.SetFloat(i, x)
	}
	return h
}

// Input uploads h between guards. It skips the test if the device cannot compute in h's type.
func Input(t testing.TB, s *driver.Stream, h nd.Host) nd.Array {
	t.Helper()
	gputest.Require(t, s, h.Type.Needs())
	a, err := nd.Over(gputest.Input(t, s, h.Data), h.Type, h.Shape...)
	require.NoError(t, err)
	return a
}

// InOut is Input for an array that may be written.
func InOut(t testing.TB, s *driver.Stream, h nd.Host) nd.Array {
	t.Helper()
	gputest.Require(t, s, h.Type.Needs())
	a, err := nd.Over(gputest.InOut(t, s, h.Data), h.Type, h.Shape...)
	require.NoError(t, err)
	return a
}

// Output returns an array between guards, full of what no test expects.
func Output(t testing.TB, s *driver.Stream, of nd.Type, shape ...int) nd.Array {
	t.Helper()
	return InOut(t, s, nd.Host{Data: slices.Repeat([]byte{0x7B}, nd.Count(shape)*of.Size()), Type: of, Shape: shape})
}

// Read returns a's elements in row-major order.
func Read(t testing.TB, s *driver.Stream, a nd.Array) []float64 {
	t.Helper()
	h, err := nd.Download(s, a)
	require.NoError(t, err)
	return h.Floats()
}

// Check fails the test unless a has those elements.
func Check(t testing.TB, s *driver.Stream, a nd.Array, want []float64, tol gputest.Tolerance) {
	t.Helper()
	require.NoError(t, gputest.Compare(Read(t, s, a), want, tol))
}
