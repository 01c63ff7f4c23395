package rows

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// TestNetworksRun runs each network in a tiny size, which PyTorch exports and judges on the CPU.
func TestNetworksRun(t *testing.T) {
	python := pythonWithTorch(t)
	e := &env{gpu: gputest.Open(t), Options: Options{Log: t.Output()}}
	torch, err := peer.StartNetwork(python, "cpu")
	require.NoError(t, err)
	defer torch.Close()
	for _, name := range []string{"resnet50/f16/b2", "bert-base/f16/b2s8", "bert-base/f16/b3s8-whole"} {
		n, ok := parseNetwork(name)
		require.True(t, ok, name)
		n.Tiny = true
		assert.NoError(t, n.checked(e, torch, func(op measure.Op, _ string) error { return op.Enqueue() }), name)
	}
}
