package model

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// recorded is what testdata/logits.py got from transformers, by position.
type recorded struct {
	Config json.RawMessage
	Logits map[int][]float64
}

func recordings(t *testing.T) (all map[string]recorded) {
	data, err := os.ReadFile("testdata/logits.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &all))
	return all
}

func TestReferenceMatchesTransformers(t *testing.T) {
	for name, want := range recordings(t) {
		f := newFolder(t, string(want.Config), nd.Float32, false)
		got := f.logits(text(0, 44, f.Vocabulary))
		require.Len(t, want.Logits, 6)
		for position, row := range want.Logits {
			require.InDeltaSlice(t, row, got[position], 3e-5, "%s at %d", name, position)
		}
	}
}

func TestFamiliesMatchTransformers(t *testing.T) {
	const everywhere, emulator, gpu = 0, 1, 2 // the least device that runs a case
	all := recordings(t)
	for _, c := range []struct {
		name  string
		typ   nd.Type
		where int
	}{
		{"llama2", nd.Float32, gpu}, {"llama3", nd.Float32, emulator}, {"llama3", nd.BFloat16, gpu}, {"linear", nd.Float16, gpu},
		{"odd", nd.Float32, emulator}, {"odd", nd.Float16, gpu}, {"mistral", nd.Float32, emulator}, {"mistral", nd.Float16, gpu},
		{"qwen2", nd.Float32, everywhere}, {"qwen3", nd.Float32, gpu}, {"qwen3", nd.Float16, everywhere},
	} {
		t.Run(fmt.Sprint(c.name, "_", c.typ), func(t *testing.T) {
			s, want := gputest.Stream(t), all[c.name].Logits
			if c.where == gpu {
				gputest.RequireLarge(t, s)
			} else if c.where == emulator && slowToCompile(s) {
				t.Skip("the device compiles slowly")
			}
			r := newFolder(t, string(all[c.name].Config), nd.BFloat16, false).load(t, s, Options{Type: c.typ}, 4)
			tokens, pages := text(0, 44, r.Vocabulary), backwards(3, 3)
			r.check(r.step(run(tokens, pages, 0, 1, 1)), [][]float64{want[0]})
			parts := [][2]int{{1, 19}, {19, 31}, {31, 34}, {34, 39}, {39, 44}}
			if gputest.Small(s) { // two chunks, and one short run
				parts = parts[:3]
			}
			for _, part := range parts {
				r.check(r.step(run(tokens, pages, part[0], part[1], 1)), [][]float64{want[part[1]-1]})
			}
		})
	}
}

// sized returns the config.json of a model with two layers.
func sized(hidden, intermediate, heads, kvHeads, headSize int, more string) string {
	return fmt.Sprintf(`{"model_type": "mistral", "vocab_size": 101, "num_hidden_layers": 2, "hidden_size": %d, "intermediate_size": %d,
		"num_attention_heads": %d, "num_key_value_heads": %d, "head_dim": %d %s}`, hidden, intermediate, heads, kvHeads, headSize, more)
}

var small = sized(64, 128, 4, 2, 16, "")

// shallow takes away a model's second layer, which only repeats the first one's kernels, where the device is small.
func shallow(s *driver.Stream, config string) string {
	if gputest.Small(s) {
		return strings.Replace(config, `"num_hidden_layers": 2`, `"num_hidden_layers": 1`, 1)
	}
	return config
}

func TestRaggedBatch(t *testing.T) {
	for _, typ := range []nd.Type{nd.Float32, nd.Float16} {
		s := gputest.Stream(t)
		if slowToCompile(s) && typ != nd.Float32 {
			continue
		}
		f := newFolder(t, map[nd.Type]string{nd.Float32: small, nd.Float16: shallow(s, small)}[typ], typ, false)
		r := f.load(t, s, Options{}, 6)
		// B shares a's first page, in the step that writes it.
		a, c, d := text(1, 30, 101), text(2, 21, 101), text(3, 3, 101)
		b := slices.Concat(a[:PageSize], text(4, 12, 101))
		wantA, wantB, wantC, wantD := f.logits(a), f.logits(b), f.logits(c), f.logits(d)
		pagesA, pagesB, pagesC, pagesD := []int32{4, 1}, []int32{4, 0}, []int32{2, 5}, []int32{3}

		r.check(r.step(run(d, pagesD, 0, 1, 1), run(a, pagesA, 0, 20, 2), run(b, pagesB, 16, 18, 2), run(c, pagesC, 0, ShortRun+1, 0)),
			slices.Concat(wantD[:1], wantA[18:20], wantB[16:18]))
		r.step(run(text(5, 30, 101), pagesA, 20, 28, 0)) // a guess, which is taken back
		r.check(r.step(run(a, pagesA, 20, 20+ShortRun, 3), run(c, pagesC, 9, 21, 1), run(b, pagesB, 18, 28, 1), run(d, pagesD, 1, 2, 0)),
			slices.Concat(wantA[25:28], wantC[20:], wantB[27:]))
		r.check(r.step(run(a, pagesA, 28, 30, 2), run(d, pagesD, 2, 3, 1)), slices.Concat(wantA[28:], wantD[2:]))
	}
}

func TestPagesOutOfReachAreNotRead(t *testing.T) {
	s, typ := gputest.Stream(t), nd.Float16
	if slowToCompile(s) {
		typ = nd.Float32
	}
	f := newFolder(t, sized(64, 128, 4, 2, 16, `, "sliding_window": 4`), typ, false)
	r, tokens := f.load(t, s, Options{}, 2), text(1, 37, 101)
	want := f.logits(tokens)
	r.step(run(tokens, []int32{0, 1}, 0, 19, 0))
	r.check(r.step(run(tokens, []int32{-1, 1, 0}, 19, 35, 1)), want[34:35])
	r.check(r.step(run(tokens, []int32{-1, -1, 0}, 35, 37, 2)), want[35:])
}

// TestGraphFeedsTokens replays one graph with new plans, and tokens that are only on the device.
func TestGraphFeedsTokens(t *testing.T) {
	s := gputest.Stream(t)
	f := newFolder(t, small, nd.Float32, false)
	r, tokens := f.load(t, s, Options{}, 1), []int32{7, 100, 0, 0, 0}
	fed, logits := gputest.Input(t, s, []int32{100, 7, 101, -1}), gputest.Output[float32](t, s, 101)
	var plan memory.Buffer[int32]
	var graph *driver.Graph
	var got [][]float64
	for position, i := range []int{1, 0, 2, 3, 4} {
		shape, numbers, err := r.cache.Plan(nil, []Sequence{{Tokens: []int32{Fed(i)}, Start: position, Pages: []int32{0}, Logits: 1}})
		require.NoError(t, err)
		if graph == nil {
			plan = gputest.InOut(t, s, make([]int32, shape.Len()))
			graph, err = s.Context().Capture(func(s *driver.Stream) error { return r.Forward(s, logits, r.cache, shape, plan, fed) })
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, graph.Close()) })
		}
		require.NoError(t, plan.CopyFrom(s, numbers))
		require.NoError(t, graph.Replay(s))
		got = append(got, gputest.Float64s(gputest.Read(t, s, logits)))
	}
	r.check(got, f.logits(tokens))
}

// TestFused holds the kernels for few tokens, and the general ones, to the reference.
func TestFused(t *testing.T) {
	// Rings that wrap within a tile and between tiles, blocks with several tiles, and attention in several rounds.
	tight := fused.Tuning{Tokens: fused.MaxTokens, Warps: 2, Stages: 3, Busy: 2, Ahead: 2, Pages: 32, AttentionWarps: 1, AttentionKeys: 1}
	const biased = `, "attention_bias": true, "mlp_bias": true`
	for _, c := range []struct {
		name, config string
		options      Options
		tuning       fused.Tuning
		tokens       int
		capped       string
	}{
		{"float16", sized(192, 320, 3, 1, 64, ""), Options{Type: nd.Float16}, tight, 12, ""},
		{"sm_80", sized(64, 64, 2, 1, 128, ""), Options{Type: nd.BFloat16}, fused.Usual, 12, "sm_80"},
		{"int8", sized(128, 384, 2, 2, 64, biased), Options{Type: nd.BFloat16, Bits: 8}, tight, 12, ""},
		{"int4", sized(256, 256, 2, 1, 128, ""), Options{Type: nd.Float16, Bits: 4}, tight, 12, ""},
		{"large", sized(2048, 2176, 8, 2, 64, ""), Options{Type: nd.Float16}, fused.Usual, 20, ""},
		{"large_long", sized(128, 128, 4, 2, 64, ""), Options{Type: nd.Float16}, fused.Usual, 64*PageSize + 1, ""},
		{"large_int8", sized(640, 2304, 2, 1, 256, ""), Options{Type: nd.Float16, Bits: 8}, fused.Usual, 20, ""},
		{"large_int4", sized(512, 2304, 4, 2, 128, biased), Options{Type: nd.BFloat16, Bits: 4}, fused.Usual, 20, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := gputest.Stream(t)
			if c.capped != "" {
				s = gputest.Capped(t, c.capped)
			}
			if gputest.Require(t, s, ptx.FeatureMMA|ptx.FeatureInlinePTX); c.tokens > 12 {
				gputest.RequireLarge(t, s)
			}
			f, n := newFolder(t, shallow(s, c.config), nd.BFloat16, c.options.Bits == 4), c.tokens
			r, tokens, pages := f.load(t, s, c.options, n/PageSize+1), text(1, n, 101), backwards(n/PageSize, n/PageSize+1)
			want := f.logits(tokens)
			r.tuning = c.tuning
			w, x := &r.layers[0], nd.Array{Type: r.Type, Shape: []int{fused.MaxTokens, r.Hidden}}
			require.True(t, (&fused.Product{X: x, Matrix: &w.gateUp, Ending: fused.Gated}).Takes(s.Context().Device(), r.tuning))

			r.step(run(tokens, pages, 0, n-9, 0))
			together := r.step(run(tokens, pages, n-9, n-1, 8))
			r.check(together, want[n-9:n-1])
			assert.Equal(t, together[7:], r.step(run(tokens, pages, n-2, n-1, 1)), "a token's logits do not depend on the batch")
			if n > fused.Usual.Pages*PageSize { // the products are fused, and attention is not
				r.check(r.step(run(tokens, pages, n-1, n, 1)), want[n-1:])
			}
			r.tuning = fused.Tuning{}
			r.check(r.step(run(tokens, pages, n-1, n, 1)), want[n-1:])
		})
	}
}

func TestQuantisedFloat32(t *testing.T) {
	for _, bits := range []int{4, 8} {
		s := gputest.Stream(t)
		if slowToCompile(s) && bits == 8 {
			continue
		}
		f := newFolder(t, shallow(s, sized(64, 86, 4, 2, 16, "")), nd.Float16, bits == 4)
		r, tokens := f.load(t, s, Options{Type: nd.Float32, Bits: bits}, 1), text(1, 10, 101)
		assert.Equal(t, 64*86*bits/8, r.layers[0].down.Weights.Data.Len())
		r.check(r.step(run(tokens, []int32{0}, 0, 10, 2)), f.logits(tokens)[8:])
	}
}

func TestLatePositionsKeepTheirAngles(t *testing.T) {
	s := gputest.Stream(t)
	f := newFolder(t, sized(64, 128, 4, 2, 16, `, "sliding_window": 1, "max_position_embeddings": 2000000`), nd.Float32, false)
	r := f.load(t, s, Options{}, 1)
	for _, position := range []int{15962, 1999999} {
		r.step(Sequence{Tokens: []int32{0}, Start: position, Pages: make([]int32, position/PageSize+1)})
		h := f.normalised("model.layers.0.input_layernorm", f.tensors[embeddingName][:64])
		key := r.cache.layers[0].Keys.Pick(0, 0).Pick(0, 0).Pick(0, position%PageSize)
		gputest.Check(t, s, nd.Buffer[float32](key), f.turned("model.layers.0.self_attn.k", h, position)[0], gputest.Tolerance{Abs: 1e-5})
	}
}

func TestBadSteps(t *testing.T) {
	s := gputest.Stream(t)
	r := newFolder(t, small, nd.Float32, false).load(t, s, Options{}, 2)
	one, page := []int32{1}, []int32{0}
	for cause, batch := range map[string][]Sequence{
		"needs a sequence": nil,
		"no tokens":        {{Pages: page}},
		"position -1":      {{Tokens: one, Start: -1, Pages: page}},
		"context":          {{Tokens: one, Start: r.Context, Pages: page}},
		"logits of 2":      {{Tokens: one, Pages: page, Logits: 2}},
		"cannot hold 17":   {{Tokens: one, Start: PageSize, Pages: page}},
		"token 101":        {{Tokens: []int32{101}, Pages: page}},
		"page 2":           {{Tokens: one, Pages: page}, {Tokens: one, Pages: []int32{2}}},
		"page -1":          {{Tokens: one, Start: PageSize, Pages: []int32{-1, 0}}},
	} {
		_, numbers, err := r.cache.Plan(one, batch)
		require.ErrorIs(t, err, driver.ErrInvalid, cause)
		require.ErrorContains(t, err, cause)
		assert.Equal(t, one, numbers)
	}
	shape, numbers, err := r.cache.Plan(nil, []Sequence{{Tokens: one, Pages: page, Logits: 1}})
	require.NoError(t, err)
	plan, logits := gputest.Input(t, s, numbers), gputest.Input(t, s, make([]float32, 101))
	require.ErrorIs(t, r.Forward(s, logits.Slice(0, 100), r.cache, shape, plan, plan), driver.ErrInvalid)
	require.ErrorIs(t, r.Forward(s, logits, r.cache, shape, plan.Slice(0, 4), plan), driver.ErrInvalid)
	require.ErrorIs(t, r.Forward(s, logits, &Cache{}, shape, plan, plan), driver.ErrInvalid)
	_, err = r.NewCache(s, 0)
	require.ErrorIs(t, err, driver.ErrInvalid)
}

func TestPadded(t *testing.T) {
	for n, want := range map[int]int{0: 0, 1: 1, 2: 2, 3: 4, 5: 8, 9: 16, 17: 24, 33: 48, 64: 64, 65: 96} {
		assert.Equal(t, want, Padded(n), n)
		assert.Equal(t, want, Padded(want), n)
	}
}
