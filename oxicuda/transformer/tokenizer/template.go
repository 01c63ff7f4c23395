package tokenizer

import (
	"encoding/json"
	"slices"
)

// A template lays out one text, or a pair, among special tokens.
type template []slot

type slot struct {
	ids    []int32 // special tokens, or a text once it is encoded
	text   int     // 0 or 1, or none for special tokens
	typeID int32
}

// templates holds the template for one text, and that for a pair.
type templates [2]template

// size returns how many ids the slots hold.
func (t template) size() int {
	n := 0
	for _, s := range t {
		n += len(s.ids)
	}
	return n
}

type processorSpec struct {
	Type string
	spaceSpec
	Processors    []*processorSpec
	Cls, Sep      [2]json.RawMessage // a token and its id
	Single, Pair  []struct{ SpecialToken, Sequence *slotSpec }
	SpecialTokens map[string]struct {
		ID     string
		IDs    []int32
		Tokens []string
	} `json:"special_tokens"`
}

type slotSpec struct {
	ID     string
	TypeID int32 `json:"type_id"`
}

// build returns the templates, for a vocabulary of the given size.
func (s *processorSpec) build(size int) (t templates, err error) {
	a, b := slot{text: 0}, slot{text: 1, typeID: 1}
	steps := s.flatten()
	if len(steps) == 0 {
		return templates{{a}, {a, b}}, nil
	}
	if len(steps) > 1 {
		return t, unsupported("the post_processor %q after %q", steps[1].Type, steps[0].Type)
	}
	switch s = steps[0]; s.Type {
	case "TemplateProcessing":
		if t, err = s.templates(); err != nil {
			return t, err
		}
	case "BertProcessing", "RobertaProcessing":
		cls, sep := slot{ids: []int32{none}, text: none}, slot{ids: []int32{none}, text: none}
		if json.Unmarshal(s.Cls[1], &cls.ids[0]) != nil || json.Unmarshal(s.Sep[1], &sep.ids[0]) != nil {
			return t, malformed("%s needs a cls and a sep, each a token and its id", s.Type)
		}
		t = templates{{cls, a, sep}, {cls, a, sep, b, {sep.ids, none, 1}}}
		if s.Type == "RobertaProcessing" {
			t[1] = template{cls, a, sep, sep, {text: 1}, sep}
		}
	default:
		return t, unsupported("the post_processor %q", s.Type)
	}
	for _, slot := range slices.Concat(t[:]...) {
		for _, id := range slot.ids {
			if id < 0 || int(id) >= size {
				return t, malformed("the post_processor adds the id %d, which is not in the vocabulary", id)
			}
		}
	}
	return t, nil
}

// flatten lists the processors that change ids. ByteLevel changes only offsets.
func (s *processorSpec) flatten() []*processorSpec {
	if s == nil || s.Type == "ByteLevel" {
		return nil
	}
	if s.Type != "Sequence" {
		return []*processorSpec{s}
	}
	var steps []*processorSpec
	for _, part := range s.Processors {
		steps = append(steps, part.flatten()...)
	}
	return steps
}

func (s *processorSpec) templates() (t templates, err error) {
	for i, items := range [][]struct{ SpecialToken, Sequence *slotSpec }{s.Single, s.Pair} {
		texts := []string{"A", "B"}[:i+1]
		for _, item := range items {
			switch {
			case item.SpecialToken != nil:
				special, ok := s.SpecialTokens[item.SpecialToken.ID]
				if !ok {
					return t, malformed("the template's %q is not among its special_tokens", item.SpecialToken.ID)
				}
				t[i] = append(t[i], slot{special.IDs, none, item.SpecialToken.TypeID})
			case item.Sequence != nil && slices.Contains(texts, item.Sequence.ID):
				t[i] = append(t[i], slot{nil, slices.Index(texts, item.Sequence.ID), item.Sequence.TypeID})
			default:
				return t, malformed("a template holds more than special tokens and the sequences %v", texts)
			}
		}
	}
	if !t[0].has(0) {
		return t, malformed("the template has no place for the text")
	}
	return t, nil
}

func (t template) has(text int) bool {
	return slices.ContainsFunc(t, func(s slot) bool { return s.text == text })
}
