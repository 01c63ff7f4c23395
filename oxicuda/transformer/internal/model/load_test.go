package model

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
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

func TestLoadTakesEitherTiedTensor(t *testing.T) {
	s := gputest.Stream(t)
	f := newFolder(t, sized(64, 128, 4, 2, 16, `, "tie_word_embeddings": true`), nd.Float16, false)
	f.stored[headName], f.stored["model.layers.0.self_attn.rotary_emb.inv_freq"] = f.stored[embeddingName], nd.NewHost(nd.Float32, 8)
	for range 2 {
		m, err := Load(t.Context(), s, f.write(t, false), Options{})
		require.NoError(t, err)
		assert.Equal(t, nd.Float16, m.Type)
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
