package transformer

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/model"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/pages"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/sample"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/schedule"
)

// Option changes how a model is loaded and run.
type Option struct{ apply func(*settings) }

type settings struct {
	model       model.Options
	schedule    schedule.Config
	cacheTokens int
	drafts      bool
	draft       string
}

// Type is a type of floating-point numbers.
type Type uint8

// The types that a model can have.
const (
	Float32  = Type(nd.Float32)
	Float16  = Type(nd.Float16)
	BFloat16 = Type(nd.BFloat16)
)

// String returns the name that config.json uses, such as "bfloat16".
func (t Type) String() string { return nd.Type(t).String() }

// Precision sets the type of the weights, the activations and the cache. The default, or zero, is the checkpoint's own.
func Precision(t Type) Option { return Option{func(s *settings) { s.model.Type = nd.Type(t) }} }

// Quantize rounds the layers' matrices to integers of 8 or 4 bits as they are loaded. Zero leaves them as they are.
func Quantize(bits int) Option { return Option{func(s *settings) { s.model.Bits = bits }} }

// Progress has Load call report as it reads the weights, with counts of bytes. They start again for a draft model.
func Progress(report func(done, total int64)) Option {
	return Option{func(s *settings) { s.model.Progress = report }}
}

// CacheTokens sets how many tokens the cache of keys and values holds, for all requests together. The default, or
// zero, is the model's context or 4,096 for each request of a batch, whichever is more, within half of the free memory.
func CacheTokens(n int) Option { return Option{func(s *settings) { s.cacheTokens = n }} }

// MaxBatch sets how many requests run at once, which is 64 by default. Others wait their turn.
func MaxBatch(n int) Option { return Option{func(s *settings) { s.schedule.Slots = n }} }

// PrefillChunk sets how many tokens of prompts are computed in one step, which is 2,048 by
// default. With fewer, a long prompt takes longer, and interrupts other requests for less time.
func PrefillChunk(n int) Option { return Option{func(s *settings) { s.schedule.Chunk = n }} }

// NoPrefixSharing computes every prompt in full. Otherwise a request reuses what the cache has of
// its beginning, so its speed and its [Counts] tell whether another request began likewise.
func NoPrefixSharing() Option { return Option{func(s *settings) { s.schedule.Share = false }} }

// Draft turns on speculative decoding. The smaller model in dir, which must have the same tokenizer,
// proposes from 1 to 7 tokens, and the model checks them in one step. Every token is still the model's own choice.
func Draft(dir string, tokens int) Option {
	return Option{func(s *settings) { s.drafts, s.draft, s.schedule.Guesses = true, dir, tokens }}
}

const (
	maxBatch    = 1024
	maxGuesses  = model.ShortRun - 1
	usualLength = 4096
)

func newSettings(options []Option) (settings, error) {
	s := settings{schedule: schedule.Config{Slots: 64, Chunk: 2048, Share: true}}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	switch t, c := Type(s.model.Type), s.schedule; {
	case t != 0 && t != Float32 && t != Float16 && t != BFloat16:
		return s, nd.Invalid("Precision is %d; give Float32, Float16 or BFloat16", t)
	case s.model.Bits != 0 && s.model.Bits != 4 && s.model.Bits != 8:
		return s, nd.Invalid("Quantize is given %d bits; give 8 or 4", s.model.Bits)
	case s.cacheTokens < 0 || s.cacheTokens > math.MaxInt32-pages.Size:
		return s, nd.Invalid("CacheTokens is %d; give a positive number below 2³¹", s.cacheTokens)
	case c.Slots < 1 || c.Slots > maxBatch:
		return s, nd.Invalid("MaxBatch is %d; give from 1 to %d", c.Slots, maxBatch)
	case c.Chunk < 1:
		return s, nd.Invalid("PrefillChunk is %d; give at least 1", c.Chunk)
	case s.drafts && (c.Guesses < 1 || c.Guesses > maxGuesses):
		return s, nd.Invalid("Draft is given %d tokens; give from 1 to %d", c.Guesses, maxGuesses)
	}
	return s, nil
}

// fit completes the scheduler's settings for models that are loaded, and gives the most tokens in a sequence.
func (s settings) fit(gpu *driver.Context, models []*model.Model) (c schedule.Config, context int, err error) {
	c, context = s.schedule, math.MaxInt32/s.schedule.Slots // a token of any slot has a 32-bit index
	pageBytes, mostPages, windowed := 0, int64(math.MaxInt32/pages.Size), true
	for _, m := range models {
		if m.Vocabulary > sample.MaxVocabulary {
			return c, 0, nd.Limit("the vocabulary has %d tokens, and at most %d can be sampled from", m.Vocabulary, sample.MaxVocabulary)
		}
		context, pageBytes = min(context, m.Context), pageBytes+m.PageBytes()
		c.Reach, windowed = max(c.Reach, m.Reach()), windowed && m.Reach() > 0
		mostPages = min(mostPages, gpu.Device().MaxBuffer/int64(m.PageBytes()/2/len(m.Windows)))
	}
	if !windowed {
		c.Reach = 0
	}
	if c.Pages = pages.For(s.cacheTokens); c.Pages == 0 {
		wanted := max(pages.For(context), c.Slots*pages.For(min(context, usualLength)))
		c.Pages = int(max(1, min(int64(wanted), mostPages, freeMemory(gpu)/2/int64(pageBytes))))
	}
	context = min(context, c.Pages*pages.Size)
	c.Chunk = min(c.Chunk, c.Slots*context)
	return c, context, nil
}

// freeMemory takes half of a device to be free, if it cannot say.
func freeMemory(gpu *driver.Context) int64 {
	if free, _, err := gpu.MemoryInfo(); err == nil {
		return free
	}
	return max(gpu.Device().Memory/2, gpu.Device().MaxBuffer)
}
