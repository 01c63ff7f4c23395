package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/chars"
)

// An addedToken is cut out of the text before the model sees it.
type addedToken struct {
	ID         int32
	Content    string // once loaded, what is matched and decoded
	SingleWord bool   `json:"single_word"`
	LStrip     bool
	RStrip     bool
	Normalized bool
	Special    bool
}

type addedTokens struct {
	ids             map[string]int32
	byID            map[int32]addedToken
	raw, normalized trie // matched before and after the normaliser
}

func (t *Tokenizer) addTokens(tokens []addedToken) error {
	a := &t.added
	a.ids, a.byID = make(map[string]int32), make(map[int32]addedToken)
	// The reference numbers new tokens in order, whatever ids the file gives them.
	next := int32(len(t.vocab.ids))
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		id, known := t.ID(token.Content)
		if !known {
			id = next
			next++
		}
		if id >= maxIDs {
			return unsupported("more than %d tokens", maxIDs)
		}
		a.ids[token.Content] = id
		t.vocab.name(id, token.Content)
		if token.Normalized {
			token.Content = t.normalizer.apply(token.Content)
			a.normalized.add(token.Content, id)
		} else {
			a.raw.add(token.Content, id)
		}
		a.byID[id] = token
	}
	return nil
}

// split appends the ids of the tokens that it finds in text, leftmost and longest first,
// and gives what lies between them to next.
func (a *addedTokens) split(e *encoder, tokens *trie, text string, first bool, next stage) {
	done, spaceEnd := 0, 0
	for at := 0; at < len(text); {
		if tokens.roots[text[at]] == 0 {
			at++
			continue
		}
		id, size := tokens.longest(text[at:])
		start, end := at, at+size
		at += max(size, 1)
		if size == 0 {
			continue
		}
		token := a.byID[id]
		if token.Special && e.literal || token.SingleWord && touchesWord(text[:start], text[end:]) {
			continue
		}
		if token.LStrip {
			start = done + len(strings.TrimRightFunc(text[done:max(done, start)], unicode.IsSpace))
		}
		if token.RStrip {
			// Tokens made of white space must not each pass over the same run of it.
			spaceEnd = len(text) - len(strings.TrimLeftFunc(text[max(end, spaceEnd):], unicode.IsSpace))
			end = spaceEnd
		}
		if done < start {
			next(e, text[done:start], first && done == 0)
		}
		if start < end {
			e.ids = append(e.ids, id)
		}
		done = end
	}
	if done < len(text) {
		next(e, text[done:], first && done == 0)
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return chars.Word.Has(last) || chars.Word.Has(next)
}
