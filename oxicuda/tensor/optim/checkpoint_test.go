package optim_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

func (r *training) saved(t *testing.T) (path string, contents []byte) {
	path = filepath.Join(t.TempDir(), "run.safetensors")
	require.NoError(t, r.Save(path))
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, contents
}

func TestCheckpointResumesToTheSameBits(t *testing.T) {
	e := engine(t)
	first := newTraining(t, e, 8)
	first.Notes = map[string]string{"epoch": "二"}
	first.step(t)
	require.NoError(t, first.Optimizers[0].SetLearningRate(0.03))
	first.step(t)
	path, early := first.saved(t)

	other := tensor.NewEngine(e.Stream())
	defer other.Close()
	other.Seed(7)
	second := newTraining(t, other, 8)
	require.NoError(t, second.Load(path))
	assert.Equal(t, 2, second.Step)
	assert.Equal(t, first.Notes, second.Notes)
	for range 2 {
		first.step(t)
		second.step(t)
	}
	_, want := first.saved(t)
	_, got := second.saved(t)
	assert.Equal(t, want, got)
	assert.NotEqual(t, early, got)
	assert.NoError(t, nn.Load(path, second.model), "a checkpoint is a file of weights too")
}

func TestAWrongCheckpointChangesNothing(t *testing.T) {
	e := engine(t)
	r, other := newTraining(t, e, 8), newTraining(t, e, 8)
	path, before := r.saved(t)
	edited := func(old, replacement string) string {
		path, contents := other.saved(t)
		require.NoError(t, os.WriteFile(path, bytes.Replace(contents, []byte(old), []byte(replacement), 1), 0o666))
		return path
	}
	weights := filepath.Join(t.TempDir(), "weights.safetensors")
	require.NoError(t, nn.Save(weights, other.model))
	require.ErrorIs(t, r.Load(path+".missing"), fs.ErrNotExist)
	require.ErrorContains(t, r.Load(weights), "not a checkpoint")
	require.ErrorIs(t, r.Load(edited(`version":"1"`, `version":"2"`)), driver.ErrUnsupported)
	require.ErrorIs(t, r.Load(edited(`step":"0"`, `step":"x"`)), safetensors.ErrFormat)
	require.ErrorContains(t, r.Load(edited(`"AdamW"`, `"Adam" `)), `is "Adam", not AdamW`)
	require.ErrorContains(t, r.Load(edited(`[8,4]`, `[4,8]`)), "float32[4 8]")
	require.ErrorContains(t, (&optim.Checkpoint{Engine: e, Model: r.Model}).Load(path), "no place")
	require.Error(t, e.Scope(func() error {
		tensor.Zeros(e, tensor.Float32, -1)
		assert.Error(t, other.Save(path))
		return nil
	}))
	onDisk, err := os.ReadFile(path)
	require.NoError(t, err)
	_, after := r.saved(t)
	assert.Equal(t, before, onDisk)
	assert.Equal(t, before, after)
}
