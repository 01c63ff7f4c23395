package schedule

import (
	"errors"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
)

// Config is the room that a scheduler has.
type Config struct {
	Pages   int  // enough for any one request's Limit
	Slots   int  // sequences that run at once
	Chunk   int  // tokens of prompts in a step
	Reach   int  // positions that a token attends to, counting its own, or zero for all
	Guesses int  // tokens that the draft model proposes in a step, or zero if there is none
	Share   bool // common prefixes share pages
}

// InFlight is the most steps that have been planned and have not finished.
const InFlight = 2

// Stats is a scheduler's state, and counts over its life.
type Stats struct {
	Running, Waiting, HeldPages int
	Preempted                   int64
	Guessed, Accepted           int64
}

// ErrNoChoice ends a sequence for which the device chose a negative token.
var ErrNoChoice = errors.New("no token could be chosen")

// scheduler serves sequences in the order of their arrival. When the cache is full the
// youngest gives up its pages and waits, so the oldest always advances.
type scheduler struct {
	Config

	pool             *pages.Pool
	slots            []int       // the free ones
	running, waiting []*Sequence // one after the other, they are in order of age
	flight           []*Step
	counts           Stats
}

func newScheduler(c Config) *scheduler {
	s := &scheduler{Config: c, pool: pages.New(c.Pages)}
	for slot := range c.Slots {
		s.slots = append(s.slots, c.Slots-1-slot)
	}
	return s
}

func (s *scheduler) add(r Request) *Sequence {
	q := newSequence(r)
	s.waiting = append(s.waiting, q)
	return q
}

// next plans a step. It returns nil if there is nothing to do, or nothing until a step has finished.
func (s *scheduler) next() *Step {
	// Where a sequence goes on from depends on how many guesses were right, so the host cannot run ahead of those.
	if len(s.flight) == InFlight || len(s.flight) > 0 && s.Guesses > 0 {
		return nil
	}
	step, budget := &Step{Passes: make([]Pass, s.Guesses+1)}, s.Chunk
	for i := 0; i < len(s.running) || budget > 0 && s.admit(step); i++ {
		q := s.running[i]
		if q.length() == q.Limit {
			continue
		}
		s.slide(q)
		end := q.length()
		if end-q.computed > 1 {
			end = min(end, q.computed+budget)
			budget -= end - q.computed
		}
		if end == q.computed {
			continue
		}
		if !s.grow(q, end) {
			break
		}
		s.plan(step, q, end)
	}
	if step.Passes = slices.DeleteFunc(step.Passes, func(p Pass) bool { return len(p) == 0 }); len(step.Passes) == 0 {
		return nil
	}
	s.flight = append(s.flight, step)
	return step
}

// admit starts the oldest waiting sequence, if there are pages for all its tokens and
// one to spare for each of the others.
func (s *scheduler) admit(step *Step) bool {
	if len(s.waiting) == 0 || len(s.slots) == 0 || s.waiting[0].pending > 0 {
		return false
	}
	q := s.waiting[0]
	found, prefix := s.pool.Find(q.tokens[:len(q.tokens)-1]) // the last must be computed, for its logits
	needed := pages.For(len(q.tokens)) + len(s.running)
	for _, page := range found {
		if s.pool.Held(page) {
			needed--
		}
	}
	if needed > s.pool.Idle() {
		return false
	}
	for _, page := range found {
		s.pool.Hold(page)
	}
	cached, last := len(found)*pages.Size, len(s.slots)-1
	q.residence = residence{running: true, slot: s.slots[last], computed: cached, drafted: cached, pages: found, published: len(found), prefix: prefix}
	s.waiting[0] = nil
	s.slots, s.waiting, s.running = s.slots[:last], s.waiting[1:], append(s.running, q)
	s.grow(q, len(q.tokens))
	if len(q.tokens) == len(q.Prompt) {
		q.reused = cached
	}
	if q.Penalty != 1 {
		step.Histories = append(step.Histories, History{q.slot, q.tokens})
	}
	return true
}

// grow gives a sequence pages for some tokens, at the cost of younger ones, which have no part in
// the step yet. It reports false if the sequence was the youngest, and now waits.
func (s *scheduler) grow(q *Sequence, tokens int) bool {
	for q.running && len(q.pages) < pages.For(tokens) {
		if s.pool.Idle() > 0 {
			q.pages = append(q.pages, s.pool.Take())
			continue
		}
		youngest := s.running[len(s.running)-1]
		s.evict(youngest)
		s.waiting = slices.Insert(s.waiting, 0, youngest)
		s.counts.Preempted++
	}
	return q.running
}

// plan adds to a step the computing of a sequence's tokens before end, and the choice of what follows the last of all.
func (s *scheduler) plan(step *Step, q *Sequence, end int) {
	guesses, result := 0, step.Results()
	if end == q.length() && end == q.computed+1 {
		room := (len(q.pages) + s.pool.Idle()) * pages.Size // a guess is not worth an eviction
		guesses = min(s.Guesses, q.Limit-end-1, room-end)
		s.grow(q, end+guesses)
	}
	table := slices.Clone(q.pages)
	if s.Guesses > 0 {
		for i := range max(guesses, 1) {
			run := q.run(q.drafted, end+i, table)
			run.Choices, run.Result = min(guesses, 1), result+guesses+1+i
			step.Passes[i], q.drafted = append(step.Passes[i], run), end+i
		}
	} else {
		q.drafted = end
	}
	run := q.run(q.computed, end+guesses, table)
	if end == q.length() {
		run.Choices, run.Result = guesses+1, result
		step.draws = append(step.draws, draw{q, result, guesses})
		q.pending++
	}
	step.Passes[s.Guesses], q.computed = append(step.Passes[s.Guesses], run), end
	s.publish(q)
}

// finish takes the results of the oldest step in flight.
func (s *scheduler) finish(results []int32) {
	step := s.flight[0]
	s.flight = slices.Delete(s.flight, 0, 1)
	for _, d := range step.draws {
		if d.pending--; !d.done {
			s.extend(d.Sequence, results[d.result:][:d.guesses+1], results[d.result+d.guesses+1:][:d.guesses])
		}
	}
}

// extend appends the target's choices, each of which counts if the guesses before it were right.
// Only the target's are ever used, so the draft changes the speed and not the text.
func (s *scheduler) extend(q *Sequence, choices, guesses []int32) {
	defer q.notify()
	s.counts.Guessed += int64(len(guesses))
	for i, token := range choices {
		if token < 0 {
			s.end(q, ErrNoChoice)
			return
		}
		q.tokens = append(q.tokens, token)
		right := i < len(guesses) && guesses[i] == token
		if right {
			q.computed++
			s.counts.Accepted++
		} else {
			q.drafted = min(q.drafted, q.computed)
		}
		if len(q.tokens) == q.Limit || slices.Contains(q.Ends, token) {
			s.end(q, nil)
			return
		}
		if !right {
			return
		}
	}
}

// publish lets others find a sequence's full pages.
func (s *scheduler) publish(q *Sequence) {
	for ; s.Share && q.published < q.settled()/pages.Size; q.published++ {
		q.prefix = s.pool.Publish(q.pages[q.published], q.prefix, q.tokens[q.published*pages.Size:])
	}
}

// slide releases the pages that a sequence will not attend to again.
func (s *scheduler) slide(q *Sequence) {
	s.publish(q)
	for ; s.Reach > 0 && q.dropped < (q.settled()+1-s.Reach)/pages.Size; q.dropped++ {
		s.pool.Release(q.pages[q.dropped])
		q.pages[q.dropped] = -1
	}
}

// evict takes a running sequence's slot and pages. The last pages go first, and so are reused first.
func (s *scheduler) evict(q *Sequence) {
	s.publish(q)
	for _, page := range slices.Backward(q.pages[q.dropped:]) {
		s.pool.Release(page)
	}
	s.slots, s.running, q.residence = append(s.slots, q.slot), without(s.running, q), residence{}
}

// end finishes a sequence, unless it has finished.
func (s *scheduler) end(q *Sequence, err error) {
	switch {
	case q.done:
		return
	case q.running:
		s.evict(q)
	default:
		s.waiting = without(s.waiting, q)
	}
	q.done, q.err = true, err
	q.notify()
}

// fail abandons the steps in flight, and with them the running sequences and all that the cache holds.
func (s *scheduler) fail(err error) {
	for len(s.running) > 0 {
		s.end(s.running[0], err)
	}
	for _, q := range s.waiting {
		q.pending = 0
	}
	s.flight, s.pool = nil, pages.New(s.Pages)
}

func (s *scheduler) stats() Stats {
	stats := s.counts
	stats.Running, stats.Waiting, stats.HeldPages = len(s.running), len(s.waiting), s.Pages-s.pool.Idle()
	return stats
}

func without(list []*Sequence, q *Sequence) []*Sequence {
	i := slices.Index(list, q)
	return slices.Delete(list, i, i+1)
}
