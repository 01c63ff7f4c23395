package model

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
)

func TestLoadRefuses(t *testing.T) {
	const up = "model.layers.1.mlp.up_proj"
	s := gputest.Stream(t)
	set := func(name string, h nd.Host) func(folder) { return func(f folder) { f.stored[name] = h } }
	write := func(name, data string) func(string) {
		return func(dir string) { writeFile(t, dir, name, []byte(data)) }
	}
	remove := func(name string) func(string) {
		return func(dir string) { require.NoError(t, os.Remove(filepath.Join(dir, name))) }
	}
	for _, c := range []struct {
		cause   string
		kind    error
		tensors func(folder)
		files   func(dir string)
		options Options
	}{
		{cause: headName, kind: driver.ErrInvalid, tensors: func(f folder) { delete(f.stored, headName) }},
		{cause: "shape [64 128]", kind: driver.ErrInvalid, tensors: set(up+".weight", nd.NewHost(nd.Float32, 64, 128))},
		{cause: "unquantised", kind: driver.ErrUnsupported, tensors: set(up+".weight", nd.NewHost(nd.Int8, 128, 64))},
		{cause: "quantised matrix", kind: driver.ErrUnsupported, tensors: set(up+".qweight", nd.NewHost(nd.Int8, 1))},
		{cause: up + ".bias", kind: driver.ErrUnsupported, tensors: set(up+".bias", nd.NewHost(nd.Float32, 128))},
		{cause: "config.json", kind: fs.ErrNotExist, files: remove("config.json")},
		{cause: "config.json: it is not a JSON", kind: driver.ErrInvalid, files: write("config.json", "version https")},
		{cause: "has neither", kind: fs.ErrNotExist, files: remove(indexFile)},
		{cause: "b.safetensors", kind: fs.ErrNotExist, files: remove("b.safetensors")},
		{cause: "b.safetensors", kind: safetensors.ErrFormat, files: write("b.safetensors", "short")},
		{cause: "weight_map", kind: driver.ErrInvalid, files: write(indexFile, "{}")},
		{cause: "outside", kind: driver.ErrInvalid, files: write(indexFile, `{"weight_map": {"x": "../a.safetensors"}}`)},
		{cause: "earlier shard", kind: driver.ErrInvalid, files: write(indexFile, `{"weight_map": {"x": "a.safetensors", "y": "./a.safetensors"}}`)},
		{cause: "3 bits", kind: driver.ErrInvalid, options: Options{Bits: 3}},
		{cause: "float64", kind: driver.ErrInvalid, options: Options{Type: nd.Float64}},
		{cause: "even sizes", kind: driver.ErrUnsupported, options: Options{Bits: 4}, files: write("config.json", sized(64, 21, 4, 2, 16, ""))},
	} {
		f := newFolder(t, small, nd.Float32, false)
		if c.tensors != nil {
			c.tensors(f)
		}
		dir := f.write(t, true)
		if c.files != nil {
			c.files(dir)
		}
		_, err := Load(t.Context(), s, dir, c.options)
		require.ErrorIs(t, err, c.kind, c.cause)
		require.ErrorContains(t, err, c.cause)
	}
}

// Training may have parted two tensors that config.json still calls tied.
func TestLoadKeepsAHeadThatDiffers(t *testing.T) {
	s := gputest.Stream(t)
	f := newFolder(t, sized(64, 128, 4, 2, 16, `, "tie_word_embeddings": true`), nd.Float16, false)
	head := slices.Clone(f.tensors[embeddingName])
	head[len(head)-1] = 3
	for _, typ := range []nd.Type{nd.Float16, nd.Float32} {
		f.stored[headName] = ndtest.Host(typ, head, 101, 64)
		m, err := Load(t.Context(), s, f.write(t, true), Options{})
		require.NoError(t, err)
		assert.Equal(t, head, ndtest.Read(t, s, m.head.Weights))
		assert.Equal(t, f.tensors[embeddingName], ndtest.Read(t, s, m.embedding))
		m.Close()
	}
}

func TestLongTensorsAreComparedToTheirEnds(t *testing.T) {
	const n = safetensors.PieceSize + 1
	a, b := nd.NewHost(nd.Int8, n), nd.NewHost(nd.Int8, n)
	b.Data[n-1] = 1
	data := folder{stored: map[string]nd.Host{"a": a, "b": b, "c": b}}.file(t, []string{"a", "b", "c"})
	f, err := safetensors.Read(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	for name, want := range map[string]bool{"a": false, "c": true} {
		same, err := f.Same(name, f, "b")
		require.NoError(t, err)
		assert.Equal(t, want, same, name)
	}
}

func TestLoadTakesEitherTiedTensor(t *testing.T) {
	s := gputest.Stream(t)
	f := newFolder(t, sized(64, 128, 4, 2, 16, `, "tie_word_embeddings": true`), nd.Float16, false)
	f.stored[headName], f.stored["model.layers.0.self_attn.rotary_emb.inv_freq"] = f.stored[embeddingName], nd.NewHost(nd.Float32, 8)
	for range 2 {
		m, err := Load(t.Context(), s, f.write(t, false), Options{})
		require.NoError(t, err)
		assert.Equal(t, nd.Float16, m.Type)
		assert.True(t, m.Tied)
		assert.Equal(t, f.tensors[embeddingName], ndtest.Read(t, s, m.head.Weights))
		m.Close()
		delete(f.stored, embeddingName)
	}
}

func TestLoadReportsProgressAndLeaksNothing(t *testing.T) {
	gpu, f := gputest.Open(t), newFolder(t, small, nd.Float32, false)
	var size int64
	for _, h := range f.stored {
		size += int64(len(h.Data))
	}
	for _, stop := range []int64{size / 2, size + 1} {
		ctx, cancel := context.WithCancel(t.Context())
		var last int64
		m, err := Load(ctx, gpu.Stream(), f.write(t, true), Options{Progress: func(done, total int64) {
			assert.Greater(t, done, last)
			assert.Equal(t, size, total)
			if last = done; done >= stop {
				cancel()
			}
		}})
		if cancel(); stop < size {
			require.ErrorIs(t, err, context.Canceled)
			assert.Less(t, last, size)
		} else {
			require.NoError(t, err)
			assert.Equal(t, size, last)
			m.Close()
		}
		stats, err := memory.ReadPoolStats(gpu)
		require.NoError(t, err)
		assert.Zero(t, stats.InUse)
	}
}
