package schedule

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
)

// Request is a text to continue.
type Request struct {
	Prompt []int32 // at least one token
	Limit  int     // the most tokens, with the prompt: above its length, and at most the context
	Ends   []int32 // tokens after which to stop
	Sampling
}

// Sequence is a request's progress.
type Sequence struct {
	Request

	tokens  []int32 // the prompt and what has followed; only ever appended to
	pending int     // further tokens, which steps in flight will choose
	reused  int     // tokens of the prompt that were found in the cache
	done    bool
	err     error
	changed chan struct{} // has an element when there may be news

	residence // zero while it waits
}

// residence is what a running sequence has on the device.
type residence struct {
	running           bool
	slot              int
	computed, drafted int // tokens in the target's cache and the draft's, once the planned steps have run
	pages             []int32
	dropped           int // pages that have left the window
	published         int // pages in prefix
	prefix            pages.Prefix
}

func newSequence(r Request) *Sequence {
	return &Sequence{Request: r, tokens: slices.Clone(r.Prompt), changed: make(chan struct{}, 1)}
}

func (q *Sequence) length() int { return len(q.tokens) + q.pending }

// settled returns how many tokens the host knows, and the caches will keep.
func (q *Sequence) settled() int { return min(q.computed, q.drafted, len(q.tokens)) }

// run returns the part in a pass that computes some positions.
func (q *Sequence) run(from, to int, table []int32) Run {
	known := min(to, len(q.tokens))
	tokens := append(make([]int32, 0, to-from), q.tokens[min(from, known):known]...)
	for len(tokens) < to-from {
		tokens = append(tokens, Chosen)
	}
	return Run{Slot: q.slot, Start: from, Tokens: tokens, Pages: table, Sampling: q.Sampling}
}

func (q *Sequence) notify() {
	select {
	case q.changed <- struct{}{}:
	default:
	}
}
