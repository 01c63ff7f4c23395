// Package transformer generates text with a language model from a Hugging Face folder.
//
//	model, err := transformer.Load(ctx, gpu, "Llama-3.2-1B")
//	defer model.Close()
//	for token, err := range model.Generate(ctx, transformer.Request{Prompt: "Once upon a time", MaxTokens: 100}) {
//		if err != nil {
//			return err
//		}
//		fmt.Print(token.Text)
//	}
//
// Any number of goroutines may use one model. Their requests run in a batch, which they join
// and leave at any token, and those that do not fit wait their turn.
//
// Errors match those of package driver, such as [driver.ErrUnsupported] for a setting that is not implemented.
package transformer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/model"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/runner"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/schedule"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer"
)

// Model is a language model on a device, with its cache and its queue of requests.
type Model struct {
	tokenizer     *tokenizer.Tokenizer // or nil
	advice        advice
	context       int
	cachePages    int
	stream        *driver.Stream
	target, draft *model.Model
	runner        *runner.Runner
	server        *schedule.Server
	closing       sync.Once
}

// Load reads a folder's config.json and safetensors files, and its tokenizer.json and
// generation_config.json if it has them. Ctx can cancel the loading, and has no later effect.
func Load(ctx context.Context, gpu *driver.Context, dir string, options ...Option) (_ *Model, err error) {
	defer wrap(&err, "transformer.Load "+dir)
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if err := m.load(ctx, gpu, dir, s); err != nil {
		_ = m.Close() // it could only repeat the cause
		return nil, err
	}
	return m, nil
}

func (m *Model) load(ctx context.Context, gpu *driver.Context, dir string, s settings) (err error) {
	if m.stream, err = gpu.NewStream(); err != nil {
		return err
	}
	if m.tokenizer, err = loadTokenizer(dir); err != nil {
		return err
	}
	if m.advice, err = readAdvice(dir); err != nil {
		return err
	}
	if m.target, err = model.Load(ctx, m.stream, dir, s.model); err != nil {
		return err
	}
	models := []*model.Model{m.target}
	if s.drafts {
		if err := m.loadDraft(ctx, s); err != nil {
			return fmt.Errorf("the draft model %s: %w", s.draft, err)
		}
		models = append(models, m.draft)
	}
	if err := m.stream.Wait(ctx); err != nil {
		return err
	}
	config, context, err := s.fit(gpu, models)
	if err != nil {
		return err
	}
	if m.runner, err = runner.New(m.stream, m.target, m.draft, config, context); err != nil {
		return fmt.Errorf("a cache of %d tokens and a batch of %d (see CacheTokens and MaxBatch): %w", config.Pages*pages.Size, config.Slots, err)
	}
	m.context, m.cachePages, m.server = context, config.Pages, schedule.NewServer(m.runner, config)
	return nil
}

// loadTokenizer returns nil for a folder that has none.
func loadTokenizer(dir string) (*tokenizer.Tokenizer, error) {
	t, err := tokenizer.Load(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, tokenizer.ErrUnsupported):
		return nil, fmt.Errorf("%w: %w", driver.ErrUnsupported, err)
	case errors.Is(err, tokenizer.ErrFormat):
		return nil, fmt.Errorf("%w: %w", driver.ErrInvalid, err)
	}
	return t, err
}

func (m *Model) loadDraft(ctx context.Context, s settings) error {
	t, err := loadTokenizer(s.draft)
	if err != nil {
		return err
	}
	if t != nil && m.tokenizer != nil {
		for id := range int32(min(t.Len(), m.tokenizer.Len())) {
			theirs, _ := t.Token(id)
			if ours, _ := m.tokenizer.Token(id); theirs != ours && !t.IsSpecial(id) {
				return nd.Invalid("its token %d is %q, and the model's is %q; use a draft with the same tokenizer", id, theirs, ours)
			}
		}
	}
	m.draft, err = model.Load(ctx, m.stream, s.draft, s.model)
	return err
}

func wrap(err *error, operation string) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", operation, *err)
	}
}

// Tokenizer returns the folder's tokenizer. If there is none it is nil: prompts must then be ids, and tokens have no text.
func (m *Model) Tokenizer() *tokenizer.Tokenizer { return m.tokenizer }

// MaxLength returns the most tokens in a prompt and its continuation together: the
// model's context, or the draft's, or the size of the cache, whichever is least.
func (m *Model) MaxLength() int { return m.context }

// Stats is what a model is doing, and has done since it was loaded.
type Stats struct {
	_ struct{}

	Running, Waiting int // requests
	// CacheTokens is the size of the cache, and UsedTokens how much of it running requests hold, in whole pages.
	CacheTokens, UsedTokens int
	// Preempted is how often a request has had to give up its pages and wait, because the cache was full.
	Preempted int64
	// Drafted is how many tokens the draft model has proposed, and Accepted how many of them were right.
	Drafted, Accepted int64
}

// Stats returns the present figures.
func (m *Model) Stats() Stats {
	if m == nil || m.server == nil {
		return Stats{}
	}
	s := m.server.Stats()
	return Stats{
		Running: s.Running, Waiting: s.Waiting, CacheTokens: m.cachePages * pages.Size, UsedTokens: s.HeldPages * pages.Size,
		Preempted: s.Preempted, Drafted: s.Guessed, Accepted: s.Accepted,
	}
}

var errClosed = fmt.Errorf("%w: the model is closed; load it again", driver.ErrClosed)

// Close frees the model's memory. Requests in progress, and later ones, fail with
// [driver.ErrClosed]. A second Close does nothing.
func (m *Model) Close() (err error) {
	if m == nil || m.stream == nil {
		return nil
	}
	defer wrap(&err, "transformer.Model.Close")
	m.closing.Do(func() {
		if m.server != nil {
			m.server.Close(errClosed)
			m.runner.Close()
		}
		for _, loaded := range []*model.Model{m.target, m.draft} {
			if loaded != nil {
				loaded.Close()
			}
		}
		err = m.stream.Close()
	})
	return err
}
