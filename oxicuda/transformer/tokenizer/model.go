package tokenizer

import (
	"fmt"
	"strconv"
	"strings"
)

// none stands for a token that the vocabulary lacks.
const none = -1

type modelSpec struct {
	Type          string
	Vocab, Merges struct{} // see cutTables
	Dropout       float64
	UnknownToken  *string `json:"unk_token"`
	UnknownID     *int32  `json:"unk_id"`
	Prefix        string  `json:"continuing_subword_prefix"`
	Suffix        string  `json:"end_of_word_suffix"`
	FuseUnknown   bool    `json:"fuse_unk"`
	ByteFallback  bool    `json:"byte_fallback"`
	IgnoreMerges  bool    `json:"ignore_merges"`
	MaxWord       int     `json:"max_input_chars_per_word"`
}

// build fills v, and returns the stage that turns a word into ids.
func (m *modelSpec) build(v *vocabulary, vocab, merges *scanner) (stage, error) {
	if m == nil {
		return nil, malformed("its model is null")
	}
	// Early files, such as GPT-2's and BERT's, do not name the type.
	switch untyped := m.Type == ""; {
	case m.Type == "BPE", untyped && merges != nil:
		return newBPE(m, v, vocab, merges)
	case m.Type == "WordPiece", untyped && m.MaxWord > 0:
		return newWordPiece(m, v, vocab)
	case m.Type == "Unigram", untyped && vocab.peek() == '[':
		return newUnigram(m, v, vocab)
	}
	return nil, unsupported("the model %q; BPE, WordPiece and Unigram are implemented", m.Type)
}

type vocabulary struct {
	ids    map[string]int32 // the model's tokens
	tokens []string         // those and the added tokens; empty where an id is unused
}

// read reads an object from tokens to ids.
func (v *vocabulary) read(s *scanner) error {
	count := min(strings.Count(s.text[s.at:], `":`), maxIDs) // near enough
	v.ids, v.tokens = make(map[string]int32, count), make([]string, 0, count)
	s.object(func(token string) {
		start := s.at
		id, err := strconv.Atoi(s.word())
		if err != nil || id < 0 || id >= maxIDs {
			s.at = start
			s.fail(fmt.Sprintf("an id from 0 to %d", maxIDs-1))
			return
		}
		token = strings.Clone(token)
		v.ids[token] = int32(id)
		v.name(int32(id), token)
	})
	return s.err
}

func (v *vocabulary) name(id int32, token string) {
	for len(v.tokens) <= int(id) {
		v.tokens = append(v.tokens, "")
	}
	v.tokens[id] = token
}

func (v *vocabulary) find(token string) int32 {
	if id, ok := v.ids[token]; ok {
		return id
	}
	return none
}

// byteTokens holds the ids of <0x00> to <0xFF>, which spell what the vocabulary lacks.
type byteTokens [256]int32

func (v *vocabulary) byteTokens(enabled bool) *byteTokens {
	var ids byteTokens
	for b := range ids {
		ids[b] = none
		if enabled {
			ids[b] = v.find(fmt.Sprintf("<0x%02X>", b))
		}
	}
	return &ids
}

// spell appends a token for each byte of text, or nothing if one is missing.
func (t *byteTokens) spell(ids []int32, text string) (_ []int32, ok bool) {
	for i := range len(text) {
		if t[text[i]] == none {
			return ids[:len(ids)-i], false
		}
		ids = append(ids, t[text[i]])
	}
	return ids, true
}

// unknown appends the id that stands for text that the vocabulary cannot spell.
func (e *encoder) unknown(id int32, text string) {
	if id == none && e.err == nil {
		e.err = invalid("the vocabulary cannot spell %.20q, and lacks a token for unknown text", text)
	}
	e.ids = append(e.ids, id)
}
