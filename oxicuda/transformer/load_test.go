package transformer_test

import (
	"bytes"
	"context"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// edited returns a copy of the reciter in which one file is changed, or is gone if edit gives nil.
func edited(t *testing.T, name string, edit func([]byte) []byte) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(reciter)))
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.Remove(path))
	if data = edit(data); data != nil {
		require.NoError(t, os.WriteFile(path, data, 0o666))
	}
	return dir
}

func to(text string) func([]byte) []byte { return func([]byte) []byte { return []byte(text) } }

func TestBadLoads(t *testing.T) {
	gpu := gputest.Stream(t).Context()
	otherTokens := edited(t, "tokenizer.json", func(b []byte) []byte { return bytes.Replace(b, []byte(`",":`), []byte(`";":`), 1) })
	for word, o := range map[string]transformer.Option{
		"Precision": transformer.Precision(99), "Quantize": transformer.Quantize(3), "CacheTokens": transformer.CacheTokens(-1),
		"MaxBatch": transformer.MaxBatch(0), "PrefillChunk": transformer.PrefillChunk(0), "Draft": transformer.Draft(draft, 8),
		"same tokenizer": transformer.Draft(otherTokens, 2),
	} {
		_, err := transformer.Load(t.Context(), gpu, reciter, o)
		assert.ErrorIs(t, err, driver.ErrInvalid, word)
		assert.ErrorContains(t, err, word)
	}
	for _, name := range []string{"tokenizer.json", "generation_config.json"} {
		_, err := transformer.Load(t.Context(), gpu, edited(t, name, to("{")))
		assert.ErrorIs(t, err, driver.ErrInvalid)
		assert.ErrorContains(t, err, name)
	}
	_, err := transformer.Load(t.Context(), gpu, reciter, transformer.Draft("nowhere", 2))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = transformer.Load(t.Context(), nil, reciter)
	assert.ErrorIs(t, err, driver.ErrInvalid)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = transformer.Load(ctx, gpu, reciter, transformer.Progress(func(int64, int64) { cancel() }))
	cancel()
	assert.ErrorIs(t, err, context.Canceled)
}

func TestBadRequests(t *testing.T) {
	m := load(t, reciter, transformer.CacheTokens(20))
	require.Equal(t, 32, m.MaxLength())
	for word, r := range map[string]transformer.Request{
		"both": {Prompt: "a", IDs: []int32{1}}, "token -1": {IDs: []int32{-1}}, "token 500": {StopIDs: []int32{500}}, "UTF-8": {Prompt: "\xff"},
		"MaxTokens": {MaxTokens: -1}, "TopK": {TopK: -1}, "TopP": {TopP: 1.5}, "Temperature": {Temperature: math.NaN()},
		"RepetitionPenalty": {RepetitionPenalty: -1}, "Stop": {Stop: []string{""}},
	} {
		_, err := m.Complete(t.Context(), r)
		assert.ErrorIs(t, err, driver.ErrInvalid, word)
		assert.ErrorContains(t, err, word)
	}
	_, err := m.Complete(t.Context(), transformer.Request{IDs: make([]int32, 32)})
	assert.ErrorIs(t, err, driver.ErrLimit, "a request that can never fit")
	assert.ErrorContains(t, err, "CacheTokens")
	_, err = new(transformer.Model).Complete(t.Context(), transformer.Request{})
	assert.ErrorIs(t, err, driver.ErrInvalid)
}

func TestWithoutATokenizer(t *testing.T) {
	m := load(t, edited(t, "tokenizer.json", func([]byte) []byte { return nil }))
	require.Nil(t, m.Tokenizer())
	_, err := m.Complete(t.Context(), transformer.Request{Prompt: "In"})
	require.ErrorContains(t, err, "tokenizer.json")
	c := complete(t, m, transformer.Request{IDs: []int32{1, 53, 110}, MaxTokens: 2})
	require.Equal(t, []int32{41, 84}, c.IDs)
	require.Empty(t, c.Text)
	require.Equal(t, 1, complete(t, m, transformer.Request{MaxTokens: 1}).Counts.Prompt)
}

func TestGenerationConfig(t *testing.T) {
	for text, want := range map[string]transformer.Request{
		`{"temperature": 0.6, "top_p": 0.9, "num_beams": 1, "eos_token_id": null}`:                 {},
		"\ufeff" + `{"do_sample": true, "top_p": 0}`:                                               {Temperature: 1, TopK: 1},
		`{"do_sample": true, "min_p": null, "stop_strings": "x"}`:                                  {Temperature: 1, TopK: 50, Stop: []string{"x"}},
		`{"do_sample": true, "temperature": 0.7, "top_k": 20, "top_p": 0.8, "max_new_tokens": 99}`: {Temperature: 0.7, TopK: 20, TopP: 0.8, MaxTokens: 99},
	} {
		got, err := load(t, edited(t, "generation_config.json", to(text))).Suggested()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	m := load(t, edited(t, "generation_config.json", to(`{"eos_token_id": [7, 84], "min_p": 0.1, "repetition_penalty": 1.1}`)))
	got, err := m.Suggested()
	require.ErrorIs(t, err, driver.ErrUnsupported)
	require.ErrorContains(t, err, "min_p")
	require.Equal(t, transformer.Request{RepetitionPenalty: 1.1}, got)
	require.Equal(t, " a", complete(t, m, transformer.Request{Prompt: "In Japan"}).Text)
	require.Equal(t, " a cat is", complete(t, m, transformer.Request{Prompt: "In Japan", IgnoreEnd: true, MaxTokens: 3}).Text)
}

func TestLogitsThatAreNotFiniteAreAnError(t *testing.T) {
	gputest.Require(t, gputest.Stream(t), ptx.FeatureNonFinite)
	m := load(t, edited(t, "model.safetensors", func(b []byte) []byte { return append(b[:len(b)-4], 0xff, 0xff, 0xff, 0x7f) }))
	_, err := m.Complete(t.Context(), transformer.Request{Prompt: "In"})
	require.ErrorIs(t, err, driver.ErrInvalid)
	require.ErrorContains(t, err, "not finite")
}

func TestCloseFreesAllMemory(t *testing.T) {
	gpu := gputest.Stream(t).Context()
	inUse := func() int {
		stats, err := memory.ReadPoolStats(gpu)
		require.NoError(t, err)
		return stats.InUse
	}
	before := inUse()
	var done, total int64
	m := load(t, reciter, transformer.Draft(draft, 3), transformer.Progress(func(d, t int64) { done, total = d, t }))
	require.True(t, done > 0 && done == total, "%d of %d", done, total)
	complete(t, m, transformer.Request{Prompt: "The cat sat on the mat, and then it"})
	require.Greater(t, inUse(), before)
	require.NoError(t, m.Close())
	require.Equal(t, before, inUse())
}
