// Package runner runs a scheduler's steps on a device.
package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/model"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/sample"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/schedule"
)

var _ [pages.Size]int = [model.PageSize]int{}

// Runner is a [schedule.Device]. A draft model has a cache of its own, whose pages hold the same tokens as the target's.
type Runner struct {
	stream        *driver.Stream
	target, draft decoder
	context       int
	graphs        graphs

	logits, notes      memory.Buffer[float32]
	histories, results memory.Buffer[int32]
	// landing has room for the results of each step in flight. It is empty if the device has no pinned memory.
	landing memory.HostBuffer[int32]
	started int

	batch           []model.Sequence
	numbers, chosen []int32
}

type decoder struct {
	*model.Model
	cache *model.Cache
}

// New allocates all but the temporaries of steps, for sequences of up to context tokens. Draft may be nil.
func New(s *driver.Stream, target, draft *model.Model, c schedule.Config, context int) (_ *Runner, err error) {
	r := &Runner{stream: s, target: decoder{Model: target}, draft: decoder{Model: draft}, context: context}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	rows, vocabulary := model.Padded(c.Slots*(c.Guesses+1)), 0
	for _, d := range []*decoder{&r.target, &r.draft} {
		if d.Model == nil {
			continue
		}
		if d.cache, err = d.NewCache(s, c.Pages); err != nil {
			return nil, err
		}
		vocabulary = max(vocabulary, d.Vocabulary)
	}
	if r.logits, err = memory.Scratch[float32](s, rows*vocabulary); err != nil {
		return nil, err
	}
	if r.notes, err = memory.Scratch[float32](s, sample.NotesLen(rows, vocabulary)); err != nil {
		return nil, err
	}
	if r.histories, err = memory.Alloc[int32](s, c.Slots*context); err != nil {
		return nil, err
	}
	if r.results, err = memory.Alloc[int32](s, c.Slots*(2*c.Guesses+1)); err != nil {
		return nil, err
	}
	if r.landing, err = memory.AllocPinned[int32](s.Context(), schedule.InFlight*r.results.Len()); err != nil && !errors.Is(err, driver.ErrUnsupported) {
		return nil, err
	}
	return r, nil
}

// Close frees what New allocated, after the work that uses it.
func (r *Runner) Close() {
	r.graphs.close()
	for _, d := range []decoder{r.target, r.draft} {
		if d.cache != nil {
			d.cache.Close()
		}
	}
	_ = errors.Join(r.logits.Close(), r.notes.Close(), r.histories.Close(), r.results.Close(), r.landing.Close()) // a fault is the stream's to report
}

// Start enqueues a step.
func (r *Runner) Start(step *schedule.Step) (wait func() ([]int32, error), err error) {
	for _, h := range step.Histories {
		if err := r.histories.Slice(h.Slot*r.context, h.Slot*r.context+len(h.Tokens)).CopyFrom(r.stream, h.Tokens); err != nil {
			return nil, err
		}
	}
	for i, pass := range step.Passes {
		d := r.draft
		if i == len(step.Passes)-1 {
			d = r.target
		}
		if err := r.run(d, pass); err != nil {
			return nil, err
		}
	}
	return r.fetch(max(step.Results(), 1)) // a step without results is waited for too, so that others can join the next
}

// fetch enqueues the download of n results, such that waiting for them does not wait for later steps.
func (r *Runner) fetch(n int) (wait func() ([]int32, error), err error) {
	results := r.results.Slice(0, n)
	if r.landing.Len() == 0 {
		chosen, err := results.ToHost(r.stream)
		return func() ([]int32, error) { return chosen, nil }, err
	}
	at := r.started % schedule.InFlight * r.results.Len()
	landing := r.landing.Slice(at, at+n)
	r.started++
	return func() ([]int32, error) {
		err := landing.Read(context.Background(), func(chosen []int32) { r.chosen = append(r.chosen[:0], chosen...) })
		return r.chosen, err
	}, memory.Copy(r.stream, landing.Buffer, results)
}

// run enqueues a pass: one upload and, unless it has a chunk of a prompt, one graph.
func (r *Runner) run(d decoder, pass schedule.Pass) error {
	shape, err := r.describe(d, pass)
	if err != nil {
		return err
	}
	enqueue := func(s *driver.Stream, numbers memory.Buffer[int32]) error {
		plan, rows := numbers.Slice(0, shape.Len()), numbers.Slice(shape.Len(), numbers.Len())
		if err := d.Forward(s, r.logits, d.cache, shape, plan, r.histories); err != nil || shape.Logits == 0 {
			return err
		}
		return sample.Choose(s, r.results, r.histories, r.logits, r.notes, rows, d.Vocabulary)
	}
	if shape.Chunks == 0 {
		return r.graphs.replay(r.stream, graphKey{d.Model, shape}, r.numbers, enqueue)
	}
	numbers, err := memory.From(r.stream, r.numbers)
	if err != nil {
		return err
	}
	defer numbers.Close()
	return enqueue(r.stream, numbers)
}

// describe sets r.numbers to a pass's plan, followed by a row for the sampler for each row of logits.
func (r *Runner) describe(d decoder, pass schedule.Pass) (shape model.Shape, err error) {
	r.batch = r.batch[:0]
	for _, run := range pass {
		for i, token := range run.Tokens {
			if token == schedule.Chosen {
				run.Tokens[i] = model.Fed(run.Slot*r.context + run.Start + i)
			} else if int(token) >= d.Vocabulary {
				run.Tokens[i] = 0 // a draft's table may have less padding than its target's
			}
		}
		r.batch = append(r.batch, model.Sequence{Tokens: run.Tokens, Start: run.Start, Pages: run.Pages, Logits: run.Choices})
	}
	if shape, r.numbers, err = d.cache.Plan(r.numbers[:0], r.batch); err != nil {
		return shape, err
	}
	r.numbers = slices.Grow(r.numbers, shape.Logits*sample.RowLen)[:shape.Len()+shape.Logits*sample.RowLen]
	rows := r.numbers[shape.Len():]
	clear(rows)
	for _, run := range pass {
		for i := range run.Choices {
			sample.Row{
				History: run.Slot * r.context, Position: run.Start + len(run.Tokens) - run.Choices + 1 + i, Result: run.Result + i,
				Temperature: run.Temperature, TopK: run.TopK, TopP: run.TopP, Penalty: run.Penalty, Seed: run.Seed,
			}.Put(rows)
			rows = rows[sample.RowLen:]
		}
	}
	return shape, nil
}
