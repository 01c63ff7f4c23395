package tokenizer

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/chars"
)

// A normalizer is the steps that rewrite text before it is split.
type normalizer []func(string) string

func (n normalizer) apply(text string) string {
	for _, step := range n {
		if text != "" {
			text = step(text)
		}
	}
	return text
}

type normalizerSpec struct {
	Type         string
	Normalizers  []*normalizerSpec
	Pattern      patternSpec
	Content      string
	Prepend      string
	StripLeft    bool   `json:"strip_left"`
	StripRight   bool   `json:"strip_right"`
	CleanText    bool   `json:"clean_text"`
	Chinese      bool   `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"`
	Lowercase    bool   `json:"lowercase"`
	CharMap      []byte `json:"precompiled_charsmap"`
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func (s *normalizerSpec) build() (normalizer, error) {
	if s == nil {
		return nil, nil
	}
	if form, ok := normalForms[s.Type]; ok {
		return normalizer{normalize(form)}, nil
	}
	switch s.Type {
	case "Sequence":
		var all normalizer
		for _, part := range s.Normalizers {
			steps, err := part.build()
			if err != nil {
				return nil, err
			}
			all = append(all, steps...)
		}
		return all, nil
	case "BertNormalizer":
		return s.bert(), nil
	case "Lowercase":
		return normalizer{chars.Lower}, nil
	case "StripAccents":
		return normalizer{drop(chars.Mark)}, nil
	case "Strip":
		return normalizer{s.strip}, nil
	case "Prepend":
		return normalizer{func(text string) string { return s.Prepend + text }}, nil
	case "Replace":
		step, err := s.Pattern.replacer(s.Content)
		return normalizer{step}, err
	case "Precompiled":
		m, err := newCharMap(s.CharMap)
		return normalizer{m.apply}, err
	}
	return nil, unsupported("the normalizer %q", s.Type)
}

// onlyNormalForms reports whether the normaliser does no more than apply Unicode's forms.
func (s *normalizerSpec) onlyNormalForms() bool {
	if s == nil {
		return true
	}
	_, form := normalForms[s.Type]
	return form || s.Type == "Sequence" && !slices.ContainsFunc(s.Normalizers, func(part *normalizerSpec) bool { return !part.onlyNormalForms() })
}

func normalize(form norm.Form) func(string) string {
	return func(text string) string { return chars.Normalize(form, text) }
}

func drop(class chars.Flag) func(string) string {
	keep := func(r rune) rune {
		if class.Has(r) {
			return -1
		}
		return r
	}
	return func(text string) string { return strings.Map(keep, text) }
}

func (s *normalizerSpec) strip(text string) string {
	if s.StripLeft {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if s.StripRight {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func (s *normalizerSpec) bert() normalizer {
	var steps normalizer
	if s.CleanText {
		steps = append(steps, func(text string) string { return strings.Map(clean, text) })
	}
	if s.Chinese {
		steps = append(steps, spaceIdeographs)
	}
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		steps = append(steps, normalize(norm.NFD), drop(chars.Accent))
	}
	if s.Lowercase {
		steps = append(steps, chars.Lower)
	}
	return steps
}

func clean(r rune) rune {
	switch {
	case chars.Control.Has(r):
		return -1
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

// ideographs is what BERT's normaliser takes for Chinese.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func spaceIdeographs(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.Is(ideographs, r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
