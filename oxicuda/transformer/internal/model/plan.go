package model

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
)

// Sequence is one sequence's part in a step.
type Sequence struct {
	// Tokens is the new tokens, at least one. Each is a number in the vocabulary, or [Fed].
	Tokens []int32
	// Start is the position of the first. Earlier ones are in the cache, or are put there
	// by this same step. Whatever the pages hold from Start on is ignored, so to take
	// tokens back is only to lower it.
	Start int
	// Pages has the page of each PageSize positions, at least as far as the last token.
	// One that is wholly out of the first token's Reach may be -1. Sequences may share
	// pages, but no two may write one position.
	Pages []int32
	// Logits is how many of the last tokens get a row of logits.
	Logits int
}

// Fed stands for the token in element i of the buffer that [Model.Forward] is fed, as
// it is when the step runs. One that is not there, or not in the vocabulary, counts as token 0.
func Fed(i int) int32 { return ^int32(i) }

// ShortRun is the most tokens of a sequence that each attend as a single token would.
// More are a chunk.
const ShortRun = 8

// Shape is all that the launches of a step depend on. Without chunks its numbers are
// rounded up, so there are few such shapes, and each is worth a graph.
type Shape struct {
	Singles int // tokens in short runs
	Pages   int // in the table of each single

	Chunks      int
	ChunkTokens int // new tokens in the chunks
	ChunkKeys   int // tokens that the chunks see

	Logits int // rows
}

// Len returns how many numbers a plan of this shape has.
func (s Shape) Len() int { return s.layout().end }

// rows returns the number of tokens. The singles come first.
func (s Shape) rows() int { return s.Singles + s.ChunkTokens }

// span is a part of a plan.
type span struct{ from, to int }

func (p span) of(plan []int32) []int32 { return plan[p.from:p.to] }

// layout is the parts of a plan. A slot is a page times PageSize, plus a place in it.
type layout struct {
	tokens, positions, slots span // of each row; padding has the slot -1
	picks                    span // the row of each row of logits
	lengths, table           span // of each single
	queryOffsets, keyOffsets span // of each chunk, and the end
	keySlots                 span
	end                      int
}

func (s Shape) layout() (l layout) {
	next := func(n int) span {
		p := span{l.end, l.end + n}
		l.end += kernel.Cover(n, 4) * 4 // so that every part is aligned alike, and kernels compile once
		return p
	}
	l.tokens, l.positions, l.slots, l.picks = next(s.rows()), next(s.rows()), next(s.rows()), next(s.Logits)
	l.lengths, l.table = next(s.Singles), next(s.Singles*s.Pages)
	l.queryOffsets, l.keyOffsets, l.keySlots = next(s.Chunks+1), next(s.Chunks+1), next(s.ChunkKeys)
	return l
}

// Plan checks a batch, and appends its Shape.Len numbers to dst. It keeps nothing of the batch.
func (c *Cache) Plan(dst []int32, batch []Sequence) (Shape, []int32, error) {
	shape, err := c.measure(batch)
	if err != nil {
		return Shape{}, dst, err
	}
	l, before := shape.layout(), len(dst)
	dst = slices.Grow(dst, l.end)[:before+l.end]
	plan := dst[before:]
	clear(plan)
	fill(l.slots.of(plan), -1)
	fill(l.table.of(plan), -1)

	var singles, chunks, chunkTokens, keys, picks int
	for _, q := range batch {
		first := singles
		if q.short() {
			for i := range q.Tokens {
				l.lengths.of(plan)[singles] = int32(q.Start + i + 1)
				copy(l.table.of(plan)[singles*shape.Pages:], q.Pages[:kernel.Cover(q.Start+i+1, PageSize)])
				singles++
			}
		} else {
			first = shape.Singles + chunkTokens
			for at := c.firstSeen(q); at < q.end(); at++ {
				l.keySlots.of(plan)[keys] = q.slot(at)
				keys++
			}
			chunks, chunkTokens = chunks+1, chunkTokens+len(q.Tokens)
			l.queryOffsets.of(plan)[chunks], l.keyOffsets.of(plan)[chunks] = int32(chunkTokens), int32(keys)
		}
		copy(l.tokens.of(plan)[first:], q.Tokens)
		for i := range q.Tokens {
			l.positions.of(plan)[first+i], l.slots.of(plan)[first+i] = int32(q.Start+i), q.slot(q.Start+i)
		}
		for i := len(q.Tokens) - q.Logits; i < len(q.Tokens); i++ {
			l.picks.of(plan)[picks] = int32(first + i)
			picks++
		}
	}
	return shape, dst, nil
}

// leastPages spares a young sequence a new shape for each doubling.
const leastPages = 32

func (c *Cache) measure(batch []Sequence) (s Shape, err error) {
	if len(batch) == 0 {
		return s, nd.Invalid("a step needs a sequence")
	}
	for i, q := range batch {
		if err := c.check(q); err != nil {
			return Shape{}, fmt.Errorf("sequence %d of the step: %w", i, err)
		}
		s.Logits += q.Logits
		if q.short() {
			s.Singles += len(q.Tokens)
			s.Pages = max(s.Pages, leastPages, 1<<kernel.Log2(kernel.Cover(q.end(), PageSize)))
		} else {
			s.Chunks++
			s.ChunkTokens += len(q.Tokens)
			s.ChunkKeys += q.end() - c.firstSeen(q)
		}
	}
	if s.Chunks == 0 {
		s.Singles, s.Logits = Padded(s.Singles), Padded(s.Logits)
	}
	return s, nil
}

// Padded returns the most that a shape makes of n singles, or of n rows of logits.
func Padded(n int) int {
	step := max(1<<kernel.Log2(max(n, 1))/4, min(1<<kernel.Log2(max(n, 1)), 8))
	return kernel.Cover(n, step) * step
}

func (c *Cache) check(q Sequence) error {
	switch m := c.model; {
	case len(q.Tokens) == 0:
		return nd.Invalid("it has no tokens")
	case q.Start < 0 || q.Start > m.Context-len(q.Tokens):
		return nd.Invalid("%d tokens from position %d are outside the model's context of %d", len(q.Tokens), q.Start, m.Context)
	case q.Logits < 0 || q.Logits > len(q.Tokens):
		return nd.Invalid("it asks for the logits of %d of its %d tokens", q.Logits, len(q.Tokens))
	case len(q.Pages)*PageSize < q.end():
		return nd.Invalid("%d pages cannot hold %d tokens", len(q.Pages), q.end())
	case int(slices.Max(q.Tokens)) >= m.Vocabulary:
		return nd.Invalid("token %d is not in the model's vocabulary of %d", slices.Max(q.Tokens), m.Vocabulary)
	}
	for _, page := range q.Pages[c.firstSeen(q)/PageSize : kernel.Cover(q.end(), PageSize)] {
		if page < 0 || int(page) >= c.Pages {
			return nd.Invalid("page %d is not among the cache's %d", page, c.Pages)
		}
	}
	return nil
}

// firstSeen returns the earliest position that any of a sequence's new tokens attends to.
func (c *Cache) firstSeen(q Sequence) int {
	if reach := c.model.Reach(); reach > 0 {
		return max(q.Start+1-reach, 0)
	}
	return 0
}

func (q Sequence) short() bool { return len(q.Tokens) <= ShortRun }
func (q Sequence) end() int    { return q.Start + len(q.Tokens) }

func (q Sequence) slot(position int) int32 {
	return q.Pages[position/PageSize]*PageSize + int32(position%PageSize)
}

func fill(numbers []int32, with int32) {
	for i := range numbers {
		numbers[i] = with
	}
}
