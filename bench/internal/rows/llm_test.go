package rows

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// TestGenerationRuns runs our side of each kind of row on a tiny model, which PyTorch makes and judges on the CPU.
func TestGenerationRuns(t *testing.T) {
	python := pythonWithTorch(t)
	e := &env{gpu: gputest.Open(t), Options: Options{Log: t.Output()}}
	torch, err := peer.StartLlama(python, "cpu")
	require.NoError(t, err)
	defer torch.Close()
	for _, name := range []string{"llama-tiny/bf16/decode-b1", "llama-tiny/f32/decode-b3", "llama-tiny/bf16/prefill-40"} {
		g, ok := parseGeneration(name)
		require.True(t, ok, name)
		r, err := g.check(e, torch)
		require.NoError(t, err, name)
		if g.steps > 0 {
			f, err := r.decode(1)
			require.NoError(t, err)
			assert.Positive(t, f.peer)
		}
		require.NoError(t, r.Close())
	}
}

func TestTokensAreHeldToThePeer(t *testing.T) {
	usual := peer.LayerError{Mean: 0.02, Worst: 0.1}
	require.NoError(t, acceptTokens(peer.LayerError{Worst: 0.15}, usual))
	require.Error(t, acceptTokens(peer.LayerError{Worst: 0.25}, usual))
	assert.Error(t, acceptTokens(peer.LayerError{Worst: 4}, peer.LayerError{Mean: 1, Worst: 5}), "the peer must be right too")
}
