package rows

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	nt "github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

func TestOurTrainingLowersTheLoss(t *testing.T) {
	row, _ := parseTraining("gpt2-tiny/f32/b1s4")
	row.Layers, row.Width = 1, 8
	e := nt.NewEngine(gputest.Stream(t))
	defer e.Close()
	_, err := row.ours(e, t.TempDir())
	require.NoError(t, err)
	assert.InDelta(t, math.Log(float64(row.Vocabulary)), row.Losses[0], 0.2)
	assert.Less(t, row.Losses[1], row.Losses[0])
}

// TestTrainingMatchesPyTorch runs whole rows, with PyTorch on the CPU.
func TestTrainingMatchesPyTorch(t *testing.T) {
	python := pythonWithTorch(t)
	e := &env{Options: Options{Python: python, Quick: true, Log: t.Output()}, gpu: gputest.Open(t)}
	for _, name := range []string{"gpt2-tiny/f32/b2s8", "gpt2-tiny/bf16/b2s8"} {
		row, _ := parseTraining(name)
		f, err := row.beside(e, "cpu")
		require.NoError(t, err, name)
		assert.Positive(t, min(f.ours, f.peer))
	}
}

func TestTrainingIsHeldToThePeer(t *testing.T) {
	judged := func(ours, theirs float64) error {
		return acceptTraining(peer.TrainingVerdict{Ours: map[string]float64{"w": ours}, Theirs: map[string]float64{"w": theirs}}, bf16Element.rounding)
	}
	require.NoError(t, judged(0.015, 0.01))
	require.Error(t, judged(0.025, 0.01))
	assert.Error(t, judged(1, 1), "the peer must be right too")
}
