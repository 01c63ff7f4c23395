package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
)

const vocabulary = 4

func mix(h, x uint64) uint64 {
	h = (h ^ x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return h ^ h>>29
}

// toy is a model in which, as in a real one, what is cached for a token depends on all
// that is cached in its window. So one wrong slot of a page changes the text.
type toy struct{ reach int }

func (m toy) state(token int32, position int, earlier func(position int) uint64) uint64 {
	h, from := mix(uint64(position), uint64(token)), 0
	if m.reach > 0 {
		from = max(position+1-m.reach, 0)
	}
	for at := from; at < position; at++ {
		h = mix(h, earlier(at))
	}
	return h
}

func (toy) choose(state uint64, s Sampling, history []int32) int32 {
	h := mix(state, s.Seed)
	if s.Penalty != 1 {
		for _, token := range history {
			h = mix(h, uint64(token))
		}
	}
	return int32(h % vocabulary)
}

// alone returns what follows a prompt, without pages or batches.
func (m toy) alone(r Request) []int32 {
	tokens, states := slices.Clone(r.Prompt), []uint64(nil)
	for at := 0; len(tokens) < r.Limit; at++ {
		states = append(states, m.state(tokens[at], at, func(at int) uint64 { return states[at] }))
		if at == len(tokens)-1 {
			if tokens = append(tokens, m.choose(states[at], r.Sampling, tokens)); slices.Contains(r.Ends, tokens[at+1]) {
				break
			}
		}
	}
	return tokens[len(r.Prompt):]
}

// fake is a device with a toy for both models. The draft errs on purpose, one time in four.
type fake struct {
	toy
	Config

	t         *testing.T
	caches    [2][]uint64 // the draft's and the target's
	histories [][]int32
	computed  int // tokens, by the target
}

func newFake(t *testing.T, c Config) *fake {
	f := &fake{toy: toy{c.Reach}, Config: c, t: t}
	f.caches = [2][]uint64{make([]uint64, c.Pages*pages.Size), make([]uint64, c.Pages*pages.Size)}
	for range c.Slots {
		f.histories = append(f.histories, make([]int32, c.Pages*pages.Size))
	}
	return f
}

func (f *fake) run(step *Step) []int32 {
	results := slices.Repeat([]int32{-7}, step.Results())
	for _, h := range step.Histories {
		copy(f.histories[h.Slot], h.Tokens)
	}
	for i, pass := range step.Passes {
		f.pass(pass, i == len(step.Passes)-1, results)
	}
	return results
}

func (f *fake) pass(pass Pass, target bool, results []int32) {
	cache := f.caches[0]
	if target {
		cache = f.caches[1]
	}
	used, prompts := make([]bool, len(cache)), 0
	for _, r := range pass {
		slot := func(at int) int { return int(r.Pages[at/pages.Size])*pages.Size + at%pages.Size }
		history, choices := f.histories[r.Slot], []int32(nil)
		for i, token := range r.Tokens {
			at := r.Start + i
			if token == Chosen {
				token = history[at]
			}
			if used[slot(at)] {
				f.t.Errorf("slot %d of the cache is written while it is in use", slot(at))
			}
			used[slot(at)] = true
			cache[slot(at)] = f.state(token, at, func(at int) uint64 { used[slot(at)] = true; return cache[slot(at)] })
			if i >= len(r.Tokens)-r.Choices {
				choices = append(choices, f.choose(cache[slot(at)], r.Sampling, history[:at+1]))
				if !target && cache[slot(at)]>>40%4 == 0 {
					choices[0] = (choices[0] + 1) % vocabulary
				}
			}
		}
		copy(history[r.Start+len(r.Tokens)-r.Choices+1:], choices)
		copy(results[min(r.Result, len(results)):], choices)
		if target {
			if f.computed += len(r.Tokens); len(r.Tokens) > max(r.Choices, 1) {
				prompts += len(r.Tokens)
			}
		}
	}
	if prompts > f.Chunk || len(pass) > f.Slots {
		f.t.Errorf("a pass has %d tokens of prompts and %d runs, with %+v", prompts, len(pass), f.Config)
	}
}

func randomConfig(r *rand.Rand) Config {
	return Config{
		Pages: 1 + r.IntN(12), Slots: 1 + r.IntN(6), Chunk: 1 + r.IntN(60), Share: r.IntN(4) > 0,
		Reach: r.IntN(2) * (1 + r.IntN(40)), Guesses: r.IntN(2) * (1 + r.IntN(7)),
	}
}

// randomRequest often begins as an earlier text does.
func randomRequest(r *rand.Rand, c Config, earlier [][]int32) Request {
	context := min(c.Pages, 6) * pages.Size
	q := Request{Sampling: Sampling{Penalty: float32(1 + r.IntN(2)), Seed: r.Uint64N(3)}}
	n := 1 + r.IntN(context-1)>>r.IntN(3) // short prompts get in, and then outgrow the cache
	if len(earlier) > 0 && r.IntN(3) > 0 {
		q.Prompt = slices.Clone(earlier[r.IntN(len(earlier))])
	}
	for len(q.Prompt) < n {
		q.Prompt = append(q.Prompt, r.Int32N(vocabulary))
	}
	q.Prompt, q.Limit = q.Prompt[:n], min(n+1+r.IntN(context), context)
	if r.IntN(8) == 0 {
		q.Ends = []int32{0}
	}
	return q
}
