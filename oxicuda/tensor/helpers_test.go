package tensor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// newEngine returns an engine whose Close must give back all the memory that the test took.
func newEngine(t *testing.T) *tensor.Engine { return engineOn(t, gputest.Stream(t)) }

func engineOn(t *testing.T, s *driver.Stream) *tensor.Engine {
	e := tensor.NewEngine(s)
	before := pool(t, e).InUse
	t.Cleanup(func() {
		require.NoError(t, e.Close())
		assert.Equal(t, before, pool(t, e).InUse, "bytes in use")
	})
	return e
}

func pool(t *testing.T, e *tensor.Engine) memory.PoolStats {
	stats, err := memory.ReadPoolStats(e.Stream().Context())
	require.NoError(t, err)
	return stats
}

// brisk reports whether a kernel costs little to compile, as it does not on software Vulkan and WebGPU.
func brisk(e *tensor.Engine) bool {
	d := e.Stream().Context().Device()
	return !d.Software || d.Features.Has(ptx.FeatureInlinePTX)
}

// briskEngine is newEngine for a test of many kernels, or of nothing that differs between devices.
func briskEngine(t *testing.T) *tensor.Engine {
	e := newEngine(t)
	if !brisk(e) {
		t.Skip("not in the sample for devices that compile slowly")
	}
	return e
}

func floats(e *tensor.Engine, values ...float32) T { return tensor.From(e, values) }

func read(t *testing.T, x T) []float64 {
	t.Helper()
	values, err := tensor.ToHost[float64](x)
	require.NoError(t, err)
	return values
}

func equal(t *testing.T, x T, want ...float64) {
	t.Helper()
	assert.Equal(t, want, read(t, x))
}

func near(t *testing.T, x T, want []float64, tolerance float64, what ...any) {
	t.Helper()
	assert.NoError(t, gputest.Compare(read(t, x), want, gputest.Tolerance{Rel: tolerance, Abs: tolerance}), what...)
}

func refused(t *testing.T, err, kind error, text string) {
	t.Helper()
	assert.ErrorIs(t, err, kind)
	assert.ErrorContains(t, err, text)
}
