package transformer

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/sample"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/schedule"
)

// Request is a text to continue, and how. With only a prompt, it takes the likeliest token each time until
// the model ends the text. [Model.Suggested] has the settings that the model's makers advise.
type Request struct {
	_ struct{}

	// Prompt is encoded as [tokenizer.Tokenizer.Encode] does by default, with the tokens that begin a text.
	Prompt string
	// IDs is a prompt that is encoded already, in place of Prompt. Nothing is added to it.
	IDs []int32

	// MaxTokens is the most tokens to generate. Zero means as many as [Model.MaxLength] allows.
	MaxTokens int
	// Stop ends the text just before the first of these strings to appear in it.
	Stop []string
	// StopIDs are tokens that end the text, besides the model's own.
	StopIDs []int32
	// IgnoreEnd goes on past the model's own end tokens.
	IgnoreEnd bool

	// RepetitionPenalty divides the positive logits, and multiplies the negative ones, of the
	// tokens that are in the prompt or have followed it. Zero and one mean none.
	RepetitionPenalty float64
	// Temperature then divides all the logits. Zero takes the likeliest token.
	Temperature float64
	// TopK then keeps that many of the likeliest tokens. Zero keeps all.
	TopK int
	// TopP then keeps the fewest of those that have this share of their probability. Zero and one keep all.
	TopP float64
	// Seed decides the random choices. Zero is a seed like any other, so for a new text each time, give a random one.
	Seed uint64
}

func (r Request) checkSettings() error {
	within := func(x float64) bool { return x >= sample.MinTemperature && x <= sample.MaxTemperature }
	switch {
	case r.MaxTokens < 0 || r.TopK < 0:
		return nd.Invalid("MaxTokens is %d and TopK is %d; neither may be negative", r.MaxTokens, r.TopK)
	case r.Temperature != 0 && !within(r.Temperature):
		return nd.Invalid("Temperature is %g; give zero, or from %g to %g", r.Temperature, sample.MinTemperature, sample.MaxTemperature)
	case r.RepetitionPenalty != 0 && !within(r.RepetitionPenalty):
		return nd.Invalid("RepetitionPenalty is %g; give zero, or from %g to %g", r.RepetitionPenalty, sample.MinTemperature, sample.MaxTemperature)
	case !(r.TopP >= 0 && r.TopP <= 1):
		return nd.Invalid("TopP is %g; give from 0 to 1", r.TopP)
	}
	for _, stop := range r.Stop {
		if stop == "" || !utf8.ValidString(stop) {
			return nd.Invalid("Stop has %q; each string must be UTF-8, and not empty", stop)
		}
	}
	return nil
}

// prepare checks a request, and puts it in the scheduler's terms.
func (m *Model) prepare(r Request) (q schedule.Request, err error) {
	if m == nil || m.server == nil {
		return q, nd.Invalid("the model is not loaded; get one from Load")
	}
	if err := r.checkSettings(); err != nil {
		return q, err
	}
	if q.Prompt, err = m.encode(r); err != nil {
		return q, err
	}
	for _, id := range slices.Concat(q.Prompt, r.StopIDs) {
		if id < 0 || int(id) >= m.target.Vocabulary {
			return q, nd.Invalid("token %d is not in the model's vocabulary of %d", id, m.target.Vocabulary)
		}
	}
	room := m.context - len(q.Prompt)
	if room < 1 {
		cure := "shorten it"
		if m.context < m.target.Context {
			cure += ", or raise CacheTokens if that is the limit"
		}
		return q, nd.Limit("the prompt has %d tokens, and a text can have %d with its continuation; %s", len(q.Prompt), m.context, cure)
	}
	q.Limit = len(q.Prompt) + min(cmp.Or(r.MaxTokens, room), room)
	if q.Ends = slices.Clone(r.StopIDs); !r.IgnoreEnd {
		q.Ends = slices.Concat(q.Ends, m.target.End, m.advice.End)
	}
	q.Sampling = schedule.Sampling{
		Temperature: float32(r.Temperature), TopK: r.TopK, TopP: float32(cmp.Or(r.TopP, 1)), Penalty: float32(cmp.Or(r.RepetitionPenalty, 1)), Seed: r.Seed,
	}
	return q, nil
}

func (m *Model) encode(r Request) (ids []int32, err error) {
	switch {
	case r.Prompt != "" && len(r.IDs) > 0:
		return nil, nd.Invalid("the request has both Prompt and IDs; give one")
	case m.tokenizer == nil && (r.Prompt != "" || len(r.Stop) > 0):
		return nil, nd.Invalid("the model's folder has no tokenizer.json; add it, or give IDs and StopIDs in place of Prompt and Stop")
	case len(r.IDs) > 0:
		return slices.Clone(r.IDs), nil
	case m.tokenizer != nil:
		if ids, err = m.tokenizer.Encode(r.Prompt); err != nil {
			return nil, fmt.Errorf("%w: %w", driver.ErrInvalid, err)
		}
	}
	if len(ids) > 0 {
		return ids, nil
	}
	if len(m.target.Begin) == 0 {
		return nil, nd.Invalid("the prompt is empty, and the model has no token that begins a text; give a prompt")
	}
	return m.target.Begin[:1], nil
}
