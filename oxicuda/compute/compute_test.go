package compute_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/backendtest"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/compute"
)

func TestConformance(t *testing.T) {
	s := gputest.Stream(t)
	open := func() (backend.Backend, error) { return compute.Open(s.Context().Device().Name) }
	backendtest.Run(t, open, backendtest.Config{Small: gputest.Small(s)})
}

func TestTheHostIsChosenOnlyByName(t *testing.T) {
	for _, c := range []struct{ name, variable, want string }{
		{"host", "emu", "host"}, {"", "host", "host"}, {"auto", "host", "host"}, {"emu", "host", "emu"}, {"auto", "emu", "emu"},
	} {
		t.Setenv("OXICUDA_DEVICE", c.variable)
		b, err := compute.Open(c.name)
		require.NoError(t, err)
		assert.Equal(t, c.want, b.Info().Name, "%+v", c)
		require.NoError(t, b.Close())
	}
	b, err := compute.Open("abacus")
	assert.ErrorIs(t, err, backend.ErrNoDevice)
	assert.Nil(t, b)
}

func TestALargeHeadIsBeyondTheLimit(t *testing.T) {
	b, err := compute.Open("emu")
	require.NoError(t, err)
	defer b.Close()
	both, err := b.Alloc(backend.Float32, 2, 1, 1, 257)
	require.NoError(t, err)
	x := both.Slice(0, 1)
	assert.ErrorIs(t, b.Attention(both.Slice(1, 2), x, x, x, backend.AttentionConfig{}), backend.ErrLimit)
}
