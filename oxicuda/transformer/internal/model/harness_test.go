package model

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
)

// folder is a model as it would be downloaded.
type folder struct {
	reference
	config []byte
	stored map[string]nd.Host
}

func newFolder(t *testing.T, text string, stored nd.Type, fourBits bool) folder {
	c, err := config.Parse([]byte(text))
	require.NoError(t, err)
	f := folder{reference{c, map[string][]float64{}}, []byte(text), map[string]nd.Host{}}
	for _, st := range newModel(c).stacks(embeddingName) {
		for _, p := range st.parts {
			f.tensors[p.name] = tensor(p.name, st.shape(p.rows), fourBits)
			f.stored[p.name] = ndtest.Host(stored, f.tensors[p.name], st.shape(p.rows)...)
		}
	}
	return f
}

func writeFile(t *testing.T, dir, name string, data []byte) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
}

func toJSON(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func (f folder) file(t *testing.T, names []string) []byte {
	var data []byte
	header := map[string]any{}
	for _, name := range names {
		h := f.stored[name]
		header[name] = map[string]any{
			"dtype": map[nd.Type]string{nd.Float32: "F32", nd.Float16: "F16", nd.BFloat16: "BF16", nd.Int8: "I8"}[h.Type],
			"shape": h.Shape, "data_offsets": []int{len(data), len(data) + len(h.Data)},
		}
		data = append(data, h.Data...)
	}
	text := toJSON(t, header)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data)
}

// write returns a new directory, with one file of weights or with two shards.
func (f folder) write(t *testing.T, sharded bool) string {
	dir, names := t.TempDir(), slices.Sorted(maps.Keys(f.stored))
	if writeFile(t, dir, "config.json", f.config); !sharded {
		writeFile(t, dir, wholeFile, f.file(t, names))
		return dir
	}
	index := map[string]string{}
	for shard, names := range map[string][]string{"a.safetensors": names[:len(names)/2], "b.safetensors": names[len(names)/2:]} {
		writeFile(t, dir, shard, f.file(t, names))
		for _, name := range names {
			index[name] = shard
		}
	}
	writeFile(t, dir, indexFile, toJSON(t, map[string]any{"weight_map": index}))
	return dir
}

// rig is a loaded model, with a cache full of NaN.
type rig struct {
	*Model
	t     *testing.T
	s     *driver.Stream
	cache *Cache
}

func (f folder) load(t *testing.T, s *driver.Stream, options Options, pages int) rig {
	m, err := Load(t.Context(), s, f.write(t, true), options)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	cache, err := m.NewCache(s, pages)
	require.NoError(t, err)
	t.Cleanup(cache.Close)
	for _, l := range cache.layers {
		require.NoError(t, l.Keys.Data.Fill(s, 0xFF))
		require.NoError(t, l.Values.Data.Fill(s, 0xFF))
	}
	if gputest.Small(s) { // idle threads cost the emulator as much as busy ones
		m.tuning.Warps, m.tuning.AttentionWarps = 2, 2
	}
	return rig{m, t, s, cache}
}

// step returns the rows of logits that a batch asks for.
func (r rig) step(batch ...Sequence) [][]float64 {
	shape, numbers, err := r.cache.Plan(nil, batch)
	require.NoError(r.t, err)
	logits := gputest.Output[float32](r.t, r.s, shape.Logits*r.Vocabulary)
	require.NoError(r.t, r.Forward(r.s, logits, r.cache, shape, gputest.Input(r.t, r.s, numbers), memory.Buffer[int32]{}))
	asked := 0
	for _, q := range batch {
		asked += q.Logits
	}
	return slices.Collect(slices.Chunk(gputest.Float64s(gputest.Read(r.t, r.s, logits)), r.Vocabulary))[:asked]
}

// check allows so many of the type's roundings, relative to the logits' root mean square.
func (r rig) check(got, want [][]float64) {
	r.t.Helper()
	require.Len(r.t, got, len(want))
	allowed := map[nd.Type]float64{nd.Float32: 5e-5, nd.Float16: 32 * 0x1p-11, nd.BFloat16: 32 * 0x1p-8}[r.Type]
	for i, row := range want {
		require.InDeltaSlice(r.t, row, got[i], allowed*math.Sqrt(dot(row, row)/float64(len(row))), "row %d", i)
	}
}

// text returns n tokens.
func text(seed uint32, n, vocabulary int) (tokens []int32) {
	for i := range n {
		tokens = append(tokens, int32(draw(seed, i)%vocabulary))
	}
	return tokens
}

// run returns the part of a step that takes some of a text's tokens, and asks for the last few's logits.
func run(tokens, pages []int32, from, to, logits int) Sequence {
	return Sequence{Tokens: tokens[from:to], Start: from, Pages: pages, Logits: logits}
}

// backwards returns n pages in falling order, from the last.
func backwards(last, n int) (pages []int32) {
	for i := range n {
		pages = append(pages, int32(last-i))
	}
	return pages
}

// slowToCompile reports whether a test should keep to few kernels.
func slowToCompile(s *driver.Stream) bool {
	d := s.Context().Device()
	return d.Software && d.Name[:3] != "emu"
}
