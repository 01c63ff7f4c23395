// Package tokenizer turns text into a language model's token ids and back, as a Hugging Face
// tokenizer.json file describes. It needs no GPU.
//
// It implements byte-level and SentencePiece-style BPE, WordPiece and Unigram, and gives the
// ids that Hugging Face's tokenizers library does. A file that asks for anything that is not
// implemented fails to load.
package tokenizer

import (
	"errors"
	"fmt"
)

var (
	// ErrFormat is matched by the error for a file that is damaged, or of another format.
	ErrFormat = errors.New("not a valid tokenizer.json")
	// ErrInvalid is matched by the error for text or options that cannot be encoded.
	ErrInvalid = errors.New("invalid input")
	// ErrUnsupported is matched by the error for a file with a setting that is not implemented.
	// It is [errors.ErrUnsupported].
	ErrUnsupported = errors.ErrUnsupported
)

const (
	maxFile  = 256 << 20 // bytes
	maxText  = 64 << 20  // bytes
	maxIDs   = 1 << 22
	maxBatch = 1 << 27 // tokens, with padding
)

// A Tokenizer encodes and decodes text. It never changes once loaded, so any number of
// goroutines may use it at once.
type Tokenizer struct {
	_ struct{}

	vocab      vocabulary
	added      addedTokens
	normalizer normalizer
	split      stage // the pre-tokenisers, and then the model
	templates  templates
	decoding   decoding
	batch      settings // the file's truncation and padding
}

// Len returns one more than the largest id. A model's embedding table may be larger.
func (t *Tokenizer) Len() int { return len(t.vocab.tokens) }

// ID returns the id of a token, spelled as in the file: "<|eot_id|>" or "Ġthe".
func (t *Tokenizer) ID(token string) (id int32, ok bool) {
	if id, ok = t.added.ids[token]; !ok {
		id, ok = t.vocab.ids[token]
	}
	return id, ok
}

// Token returns the token that has an id, spelled as in the file.
func (t *Tokenizer) Token(id int32) (token string, ok bool) {
	if id < 0 || int(id) >= t.Len() {
		return "", false
	}
	return t.vocab.tokens[id], t.vocab.tokens[id] != ""
}

// IsSpecial reports whether the file marks a token as special, as it does the end of a text.
func (t *Tokenizer) IsSpecial(id int32) bool { return t.added.byID[id].Special }

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
