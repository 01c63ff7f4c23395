package transformer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/schedule"
)

// Reason is why generation ended. Zero means that it has not.
type Reason uint8

// The reasons.
const (
	EndToken    Reason = iota + 1 // the model chose one of its end tokens, or of StopIDs
	StopString                    // the text came to one of Stop
	TokenLimit                    // there are MaxTokens
	LengthLimit                   // there are fewer, but the text has reached [Model.MaxLength]
)

// String returns a few words, such as "end token".
func (r Reason) String() string {
	if names := [...]string{"unfinished", "end token", "stop string", "token limit", "length limit"}; int(r) < len(names) {
		return names[r]
	}
	return fmt.Sprintf("Reason(%d)", uint8(r))
}

// Counts is how many tokens a request has.
type Counts struct {
	_ struct{}

	Prompt    int
	Reused    int // those of the prompt that were found in the cache, and not computed
	Generated int
}

// Token is one generated token.
type Token struct {
	_ struct{}

	ID int32
	// Text is what can now be added to the text, in whole UTF-8. Part of a character, or what may be
	// the start of a stop string, comes with a later token. Special tokens and end tokens have none of their own.
	Text string
	// Reason is set in the last token, and only there.
	Reason Reason
	// Counts includes this token.
	Counts Counts
}

// Generate returns the tokens that continue a prompt. The last has a Reason, or else there is an error
// after it. Each loop over the result runs the request anew, and leaving the loop or ending ctx cancels it.
//
// The model does not wait for a slow loop: tokens are kept until they are read.
func (m *Model) Generate(ctx context.Context, r Request) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := m.generate(ctx, r, func(t Token) bool { return yield(t, nil) }); err != nil {
			yield(Token{}, fmt.Errorf("transformer.Model.Generate: %w", err))
		}
	}
}

// Completion is all that a request generated.
type Completion struct {
	_ struct{}

	Text   string  // without the prompt
	IDs    []int32 // likewise, but with the tokens that ended it
	Reason Reason
	Counts Counts
}

// Complete is [Model.Generate] for a caller who wants the whole text. With an error, it returns what came before.
func (m *Model) Complete(ctx context.Context, r Request) (c Completion, err error) {
	defer wrap(&err, "transformer.Model.Complete")
	var text strings.Builder
	err = m.generate(ctx, r, func(t Token) bool {
		text.WriteString(t.Text)
		c.IDs, c.Reason, c.Counts = append(c.IDs, t.ID), t.Reason, t.Counts
		return true
	})
	c.Text = text.String()
	return c, err
}

// generate returns nil once yield has returned false.
func (m *Model) generate(ctx context.Context, r Request, yield func(Token) bool) error {
	q, err := m.prepare(r)
	if err != nil {
		return err
	}
	text, counts := newWriter(m.tokenizer, q.Prompt, r.Stop), Counts{Prompt: len(q.Prompt)}
	var cancelled error
	err = m.server.Serve(ctx, q, func(p schedule.Progress) bool {
		for _, id := range p.Tokens[counts.Generated:] {
			if cancelled = ctx.Err(); cancelled != nil {
				return false
			}
			counts.Generated, counts.Reused = counts.Generated+1, p.Reused
			t := Token{ID: id, Counts: counts}
			switch {
			case slices.Contains(q.Ends, id):
				t.Reason = EndToken
			case counts.Generated == r.MaxTokens:
				t.Reason = TokenLimit
			case counts.Prompt+counts.Generated == q.Limit:
				t.Reason = LengthLimit
			}
			if text.write(&t); !yield(t) || t.Reason != 0 {
				return false
			}
		}
		return true
	})
	if errors.Is(err, schedule.ErrNoChoice) {
		return nd.Invalid("the model's logits are not finite; if it overflows float16, load it with another Precision, and otherwise check its weights")
	}
	return cmp.Or(err, cancelled)
}
