package transformer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer"
)

const reciter, draft = "testdata/reciter", "testdata/draft"

// load also checks, when the test ends, that no request or page is left.
func load(t *testing.T, dir string, options ...transformer.Option) *transformer.Model {
	t.Helper()
	m, err := transformer.Load(t.Context(), gputest.Stream(t).Context(), dir, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		s := m.Stats()
		assert.Zero(t, s.Running+s.Waiting+s.UsedTokens, "%+v", s)
		assert.NoError(t, m.Close())
	})
	return m
}

func complete(t *testing.T, m *transformer.Model, r transformer.Request) transformer.Completion {
	t.Helper()
	c, err := m.Complete(t.Context(), r)
	require.NoError(t, err)
	return c
}

func small(t *testing.T) bool { return gputest.Small(gputest.Stream(t)) }

// requireExpected compares with what transformers generated.
func requireExpected(t *testing.T, m *transformer.Model, dir string) {
	t.Helper()
	var cases []struct {
		Prompt, Text string
		Penalty      float64
		PromptIDs    []int32 `json:"prompt_ids"`
		GreedyIDs    []int32 `json:"greedy_ids"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	for _, want := range cases {
		got := complete(t, m, transformer.Request{Prompt: want.Prompt, MaxTokens: len(want.GreedyIDs), RepetitionPenalty: want.Penalty})
		require.Equal(t, want.GreedyIDs, got.IDs)
		require.Equal(t, want.Text, want.Prompt+got.Text)
		require.Equal(t, len(want.PromptIDs), got.Counts.Prompt)
	}
}

func TestMatchesTransformers(t *testing.T) { requireExpected(t, load(t, reciter), reciter) }

func TestStories260K(t *testing.T) {
	dir := os.Getenv("OXICUDA_STORIES")
	if dir == "" {
		t.Skip("OXICUDA_STORIES names no folder with the model stories260K and its expected.json")
	}
	requireExpected(t, load(t, dir), dir)
	if !small(t) {
		t.Run("concurrent", func(t *testing.T) { requireBatchesChangeNothing(t, dir, 64, 200) })
		t.Run("draft", func(t *testing.T) { requireExpected(t, load(t, dir, transformer.Draft(dir, 4)), dir) })
	}
}

func TestConcurrentRequests(t *testing.T) {
	if small(t) {
		requireBatchesChangeNothing(t, reciter, 8, 10)
	} else {
		requireBatchesChangeNothing(t, reciter, 64, 40)
	}
}

// requireBatchesChangeNothing runs requests together, some of them cancelled, in a cache that cannot hold them all.
func requireBatchesChangeNothing(t *testing.T, dir string, n, tokens int) {
	alone := load(t, dir, transformer.NoPrefixSharing())
	together := load(t, dir, transformer.CacheTokens(n*tokens/2), transformer.MaxBatch(n*3/4), transformer.PrefillChunk(12))
	common, err := alone.Tokenizer().Encode("One two three four five six seven eight nine ten, and then ten nine eight")
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	requests, want := make([]transformer.Request, n), make([][]int32, n)
	for i := range requests {
		prompt := append(slices.Clone(common[:[]int{2, 13, 17}[i%3]]), 3+random.Int32N(100))
		requests[i] = transformer.Request{IDs: prompt, MaxTokens: tokens - random.IntN(tokens/2), IgnoreEnd: true}
		want[i] = complete(t, alone, requests[i]).IDs
	}
	var clients sync.WaitGroup
	for i, r := range requests {
		clients.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var got []int32
			var failure error
			for token, err := range together.Generate(ctx, r) {
				if failure = err; err != nil {
					continue
				}
				if got = append(got, token.ID); len(got) == 3 && i%8 == 1 {
					cancel()
				} else if len(got) == 3 && i%8 == 5 {
					break
				}
			}
			if i%4 == 1 {
				want[i] = want[i][:3]
			}
			if assert.Equal(t, want[i], got, "request %d", i); i%8 == 1 {
				assert.ErrorIs(t, failure, context.Canceled)
			} else {
				assert.NoError(t, failure)
			}
		})
	}
	clients.Wait()
}

func TestAPreemptedRequestResumes(t *testing.T) {
	m := load(t, reciter, transformer.CacheTokens(48), transformer.NoPrefixSharing())
	r := transformer.Request{Prompt: "The cat sat on the mat, and then it", MaxTokens: 12, IgnoreEnd: true, Temperature: 5, RepetitionPenalty: 3}
	want := complete(t, m, r)
	for try := 0; m.Stats().Preempted == 0; try++ { // each comes to need two of the three pages, but they must overlap
		require.Less(t, try, 100)
		var clients sync.WaitGroup
		for range 2 {
			clients.Go(func() {
				got, err := m.Complete(t.Context(), r)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			})
		}
		clients.Wait()
	}
}

// A request gives up pages as it goes. With what it generated as a prompt, another has them all.
func TestASlidingWindow(t *testing.T) {
	m := load(t, edited(t, "config.json", func(b []byte) []byte {
		return []byte(strings.NewReplacer(`"llama"`, `"mistral", "sliding_window": 5`, "Llama", "Mistral").Replace(string(b)))
	}), transformer.NoPrefixSharing())
	r := transformer.Request{IDs: slices.Repeat([]int32{80, 84}, 8), MaxTokens: 10, IgnoreEnd: true, Temperature: 2}
	want := complete(t, m, r).IDs
	r.IDs, r.MaxTokens = append(r.IDs, want[:7]...), 3
	require.Equal(t, want[7:], complete(t, m, r).IDs)
}

func TestADraftChangesNothing(t *testing.T) {
	plain, drafted := load(t, reciter), load(t, reciter, transformer.Draft(draft, 3))
	requireExpected(t, drafted, reciter)
	s := drafted.Stats()
	require.True(t, s.Accepted >= 9 && s.Accepted < s.Drafted, "%+v", s)

	seeds, texts := uint64(32), map[string]bool{}
	if small(t) {
		seeds = 2
	}
	for seed := range seeds {
		r := transformer.Request{Prompt: "The dog", MaxTokens: 6, IgnoreEnd: true, Temperature: 3, TopK: 20, TopP: 0.95, RepetitionPenalty: 1.2, Seed: seed}
		want := complete(t, plain, r)
		require.Equal(t, want, complete(t, drafted, r))
		texts[want.Text] = true
	}
	require.Greater(t, len(texts), int(seeds/2))
}

func TestWhyGenerationEnds(t *testing.T) {
	m := load(t, reciter, transformer.CacheTokens(16))
	const cat = "In Japan a cat is"
	comma, _ := m.Tokenizer().ID(",")
	for _, c := range []struct {
		transformer.Request
		pieces string
		reason transformer.Reason
	}{
		{transformer.Request{Prompt: "The cat sat on the mat, and then it"}, " slept|.|", transformer.EndToken},
		{transformer.Request{Prompt: cat, StopIDs: []int32{comma}}, " |||猫|", transformer.EndToken},
		{transformer.Request{Prompt: cat, MaxTokens: 2}, " |\uFFFD", transformer.TokenLimit},
		{transformer.Request{Prompt: "One", Stop: []string{"wo x", "ree f"}}, " t|wo th|", transformer.StopString},
		{transformer.Request{Prompt: "One", Stop: []string{"three!"}, MaxTokens: 2}, " two| three", transformer.TokenLimit},
		{transformer.Request{Prompt: "One two three four five six seven eight nine ten, and then", MaxTokens: 9}, " ten| nine", transformer.LengthLimit},
	} {
		var pieces []string
		var last transformer.Token
		for token, err := range m.Generate(t.Context(), c.Request) {
			require.NoError(t, err)
			require.Zero(t, last.Reason)
			pieces, last = append(pieces, token.Text), token
		}
		assert.Equal(t, c.pieces, strings.Join(pieces, "|"))
		assert.Equal(t, c.reason, last.Reason, c.pieces)
		assert.Len(t, pieces, last.Counts.Generated)
	}
}

func TestPrefixesAreReused(t *testing.T) {
	r := transformer.Request{Prompt: "One two three four five six seven eight nine ten, and then ten nine eight", MaxTokens: 1}
	for want, m := range map[int]*transformer.Model{16: load(t, reciter), 0: load(t, reciter, transformer.NoPrefixSharing())} {
		first, second := complete(t, m, r), complete(t, m, r)
		require.Equal(t, fmt.Sprint(0, want, " seven", " seven"), fmt.Sprint(first.Counts.Reused, second.Counts.Reused, first.Text, second.Text))
	}
}

func TestCloseWithRequestsInFlight(t *testing.T) {
	m := load(t, reciter, transformer.MaxBatch(1))
	r := transformer.Request{Prompt: "One", IgnoreEnd: true}
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			var last error
			for last == nil { // on a fast device, one request may finish before its first token is read
				for _, last = range m.Generate(t.Context(), r) {
					assert.NoError(t, m.Close())
				}
			}
			assert.ErrorIs(t, last, driver.ErrClosed)
		})
	}
	clients.Wait()
}
