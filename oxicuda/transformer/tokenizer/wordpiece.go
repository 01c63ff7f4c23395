package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// wordPiece spells a word with the longest token that fits, again and again.
type wordPiece struct {
	starts, continuations trie
	unknownID             int32
	maxWord               int // characters
}

func newWordPiece(m *modelSpec, v *vocabulary, vocab *scanner) (stage, error) {
	if m.UnknownToken == nil || m.MaxWord <= 0 {
		return nil, malformed("its WordPiece model needs an unk_token and a max_input_chars_per_word")
	}
	if err := v.read(vocab); err != nil {
		return nil, err
	}
	w := &wordPiece{unknownID: v.find(*m.UnknownToken), maxWord: m.MaxWord}
	for token, id := range v.ids {
		w.starts.add(token, id)
		if rest, ok := strings.CutPrefix(token, m.Prefix); ok {
			w.continuations.add(rest, id)
		}
	}
	return w.encode, nil
}

func (w *wordPiece) encode(e *encoder, word string, _ bool) {
	if len(word) > w.maxWord && utf8.RuneCountInString(word) > w.maxWord {
		e.unknown(w.unknownID, word)
		return
	}
	start := len(e.ids)
	for rest, tokens := word, &w.starts; rest != ""; tokens = &w.continuations {
		id, size := tokens.longest(rest)
		if size == 0 {
			e.ids = e.ids[:start]
			e.unknown(w.unknownID, word)
			return
		}
		e.ids, rest = append(e.ids, id), rest[size:]
	}
}
