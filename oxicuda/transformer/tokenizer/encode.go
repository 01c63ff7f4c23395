package tokenizer

import (
	"fmt"
	"unicode/utf8"
)

// Encode returns the ids of text, with the special tokens that the file puts around it.
// The text must be UTF-8, and at most 64 MiB. Where it spells a special token it gets that
// token, unless [Literal] is given.
//
// The file's truncation and padding are for batches. Encode never pads, and truncates only
// when [Truncate] is given.
func (t *Tokenizer) Encode(text string, opts ...Option) ([]int32, error) {
	ids, err := t.encode(text, opts)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Encode: %w", err)
	}
	return ids, nil
}

func (t *Tokenizer) encode(text string, opts []Option) ([]int32, error) {
	s, err := settings{}.with(opts)
	if err != nil {
		return nil, err
	}
	if s.padNamed {
		return nil, invalid("one text is not padded; use EncodeBatch")
	}
	row, err := t.encodeRow(new(encoder), s, text)
	if err != nil {
		return nil, err
	}
	ids := make([]int32, 0, row.size())
	for _, slot := range row {
		ids = append(ids, slot.ids...)
	}
	return ids, nil
}

// An encoder holds the state of one call.
type encoder struct {
	literal bool
	ids     []int32
	err     error

	merger   merger
	paths    []path
	spelling []byte
}

// encodeRow returns the template for one text or a pair, with each text's ids in its slot.
func (t *Tokenizer) encodeRow(e *encoder, s *settings, texts ...string) (template, error) {
	var ids [2][]int32
	for i, text := range texts {
		if err := checkText(text); err != nil {
			return nil, err
		}
		e.literal, e.ids = s.literal, make([]int32, 0, len(text)/4+1)
		t.added.split(e, &t.added.raw, text, true, func(e *encoder, piece string, first bool) {
			t.added.split(e, &t.added.normalized, t.normalizer.apply(piece), first, t.split)
		})
		if e.err != nil {
			return nil, e.err
		}
		ids[i] = e.ids
	}

	var row template
	for _, slot := range t.templates[len(texts)-1] {
		if slot.text != none || !s.bare {
			row = append(row, slot)
		}
	}
	if err := s.truncate(&ids, row.size()); err != nil {
		return nil, err
	}
	for i, slot := range row {
		if slot.text != none {
			row[i].ids = ids[slot.text]
		}
	}
	return row, nil
}

func checkText(text string) error {
	if len(text) > maxText {
		return invalid("the text has %d bytes, and the limit is %d MiB; encode it in parts", len(text), maxText>>20)
	}
	if utf8.ValidString(text) {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError && size == 1 {
			return invalid("the text is not UTF-8 at byte %d (%#02x); convert it, or mend it with strings.ToValidUTF8", at, text[at])
		}
		at += size
	}
}

// truncate cuts the texts to fit beside a number of special tokens.
func (s *settings) truncate(ids *[2][]int32, special int) error {
	keep := [2]int{len(ids[0]), len(ids[1])}
	room := s.limit - special
	excess := keep[0] + keep[1] - room
	switch {
	case s.limit == 0 || excess <= 0:
		return nil
	case room < 0:
		return invalid("a length of %d has no room for the %d special tokens; raise it, or use NoTemplate", s.limit, special)
	case room > 0 && (s.strategy == onlyFirst || s.strategy == onlySecond):
		i := 0
		if s.strategy == onlySecond {
			i = 1
		}
		if keep[i] -= excess; keep[i] <= 0 {
			return invalid("the file truncates %s, which cannot lose %d tokens; raise the length with Truncate", s.strategy, excess)
		}
	default:
		shorter := 0
		if keep[0] > keep[1] {
			shorter = 1
		}
		keep[shorter] = min(keep[shorter], room/2)
		keep[1-shorter] = room - keep[shorter]
	}
	for i, n := range keep {
		if s.keepEnd {
			ids[i] = ids[i][len(ids[i])-n:]
		} else {
			ids[i] = ids[i][:n]
		}
	}
	return nil
}
