package schedule

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
)

// bench drives a scheduler by hand.
type bench struct {
	*scheduler

	device  *fake
	results [][]int32
}

func newBench(t *testing.T, c Config) *bench {
	return &bench{scheduler: newScheduler(c), device: newFake(t, c)}
}

func (b *bench) start() bool {
	step := b.next()
	if step != nil {
		b.results = append(b.results, b.device.run(step))
	}
	return step != nil
}

func (b *bench) land() bool {
	if len(b.results) == 0 {
		return false
	}
	b.finish(b.results[0])
	b.results = b.results[1:]
	return true
}

func (b *bench) drain() (steps int) {
	for {
		if b.start() {
			steps++
		} else if !b.land() {
			return steps
		}
	}
}

// audit checks that exactly the running sequences' pages and slots are taken.
func (b *bench) audit(t *testing.T) {
	held, slots := map[int32]bool{}, slices.Clone(b.slots)
	for _, q := range b.running {
		slots = append(slots, q.slot)
		for _, page := range q.pages[q.dropped:] {
			held[page] = true
		}
	}
	slices.Sort(slots)
	if len(held) != b.stats().HeldPages || len(slots) != b.Slots || len(slices.Compact(slots)) != b.Slots {
		t.Fatalf("sequences have %d pages and the pool lends %d; the slots are %v", len(held), b.stats().HeldPages, slots)
	}
}

func plain(prompt []int32, more int) Request {
	return Request{Prompt: prompt, Limit: len(prompt) + more, Sampling: Sampling{Penalty: 1}}
}

func TestAnyHistoryGivesEachRequestItsOwnText(t *testing.T) {
	errCancelled, errDevice := errors.New("cancelled"), errors.New("device")
	var total Stats
	var reused, finished int
	for seed := range uint64(500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			b := newBench(t, randomConfig(r))
			var all []*Sequence
			var texts [][]int32
			for range 300 {
				switch n := r.IntN(400); {
				case n < 20:
					q := randomRequest(r, b.Config, texts)
					all, texts = append(all, b.add(q)), append(texts, slices.Concat(q.Prompt, b.device.alone(q)))
				case n < 28 && len(all) > 0:
					b.end(all[r.IntN(len(all))], errCancelled)
				case n == 28:
					b.fail(errDevice)
					b.results, b.device = nil, newFake(t, b.Config)
				case n < 230:
					b.start()
				default:
					b.land()
				}
				b.audit(t)
			}
			b.drain()
			for i, q := range all {
				require.True(t, q.done, "request %d is stuck", i)
				if reused += q.reused; q.err == nil {
					require.Equal(t, texts[i], q.tokens)
					finished++
				} else {
					require.Equal(t, texts[i][:len(q.tokens)], q.tokens)
				}
			}
			s := b.stats()
			require.Equal(t, Stats{Preempted: s.Preempted, Guessed: s.Guessed, Accepted: s.Accepted}, s)
			total.Preempted, total.Guessed, total.Accepted = total.Preempted+s.Preempted, total.Guessed+s.Guessed, total.Accepted+s.Accepted
		})
	}
	t.Logf("%d finished, %d tokens reused, %+v", finished, reused, total)
	require.Greater(t, min(finished, reused, int(total.Preempted), int(total.Accepted), int(total.Guessed-total.Accepted)), 300, "too little was tried")
}

// A draft with a wrong cache would cost only speed, which the test above cannot see.
func TestTheDraftSeesTheSameText(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		c := randomConfig(r)
		c.Guesses = 1 + r.IntN(7)
		b := newBench(t, c)
		var texts [][]int32
		for range 8 {
			q := randomRequest(r, c, texts)
			b.add(q)
			texts = append(texts, slices.Concat(q.Prompt, b.device.alone(q)))
		}
		for b.start() && b.land() {
			for _, q := range b.running {
				require.LessOrEqual(t, q.computed-q.drafted, 1)
				for at := q.dropped * pages.Size; at < q.drafted; at++ {
					if slot := int(q.pages[at/pages.Size])*pages.Size + at%pages.Size; b.device.caches[0][slot] != b.device.caches[1][slot] {
						t.Fatalf("seed %d: the caches differ at position %d", seed, at)
					}
				}
			}
		}
	}
}

func TestRequestsThatArriveTogetherComputeTheirPrefixOnce(t *testing.T) {
	for share, want := range map[bool]int{true: 64 + 8*3, false: 8 * 67} {
		b := newBench(t, Config{Pages: 64, Slots: 8, Chunk: 40, Share: share})
		for i := range int32(8) {
			b.add(plain(append(make([]int32, 64), 1, i%4, i/4), 1))
		}
		b.drain()
		require.Equal(t, want, b.device.computed)
	}
}

func TestAConversationReusesItsAnswer(t *testing.T) {
	b := newBench(t, Config{Pages: 8, Slots: 1, Chunk: 64, Share: true})
	first := b.add(plain([]int32{1, 2}, 47))
	b.drain()
	second := b.add(plain(append(first.tokens, 3), 1))
	b.drain()
	require.Equal(t, 48, second.reused)
}

func TestALongPromptDoesNotHoldUpOthers(t *testing.T) {
	b := newBench(t, Config{Pages: 16, Slots: 2, Chunk: 10})
	short, long := b.add(plain([]int32{1}, 50)), b.add(plain(make([]int32, 200), 1))
	for !long.done {
		require.True(t, b.start() && b.land())
	}
	require.Len(t, short.tokens, 1+20)
}

func TestTheHostRunsAheadAndWastesNoStep(t *testing.T) {
	b := newBench(t, Config{Pages: 4, Slots: 1, Chunk: 64})
	b.add(plain([]int32{1, 2}, 10))
	require.True(t, b.start())
	require.Equal(t, []int32{Chosen}, b.next().Passes[0][0].Tokens)
	require.Nil(t, b.next())

	b = newBench(t, b.Config)
	b.add(plain([]int32{1, 2}, 10))
	require.Equal(t, 10, b.drain())
}

func TestAWindowBoundsThePagesHeld(t *testing.T) {
	b := newBench(t, Config{Pages: 16, Slots: 1, Chunk: 64, Reach: 20})
	b.add(plain([]int32{1}, 250))
	for b.start() || b.land() {
		require.LessOrEqual(t, b.stats().HeldPages, 3)
	}
}

func TestNoChoiceEndsOnlyItsOwnRequest(t *testing.T) {
	b := newBench(t, Config{Pages: 4, Slots: 2, Chunk: 64})
	bad, good := b.add(plain([]int32{1}, 5)), b.add(plain([]int32{2}, 5))
	b.start()
	b.results[0][0] = -1
	b.drain()
	require.ErrorIs(t, bad.err, ErrNoChoice)
	require.Equal(t, b.device.alone(good.Request), good.tokens[1:])
}
