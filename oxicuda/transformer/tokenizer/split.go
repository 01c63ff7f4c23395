package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/chars"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/pattern"
)

// A stage takes a piece of text, which is not empty, and hands its parts to the next stage.
// The last is the model, which appends ids. first says that the piece begins the text.
type stage func(e *encoder, piece string, first bool)

type preTokenizerSpec struct {
	Type string
	spaceSpec
	PreTokenizers    []*preTokenizerSpec
	Pattern          patternSpec
	Behavior         string
	Invert           bool
	IndividualDigits bool `json:"individual_digits"`
}

// spaceSpec holds the settings of ByteLevel and Metaspace, which each appear in several roles.
type spaceSpec struct {
	AddPrefixSpace *bool `json:"add_prefix_space"`
	TrimOffsets    bool  `json:"trim_offsets"`
	UseRegex       *bool `json:"use_regex"`
	Replacement    string
	StrRep         string `json:"str_rep"`
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool
}

// scheme checks a Metaspace, and returns when it puts a space before the text.
func (s *spaceSpec) scheme() (string, error) {
	scheme := cmp.Or(s.PrependScheme, "always")
	if !orTrue(s.AddPrefixSpace) {
		scheme = "never"
	}
	if utf8.RuneCountInString(s.Replacement) != 1 {
		return "", malformed("Metaspace's replacement %q is not one character", s.Replacement)
	}
	if scheme != "always" && scheme != "first" && scheme != "never" {
		return "", unsupported("the prepend_scheme %q", scheme)
	}
	return scheme, nil
}

// build returns a stage that splits text and hands the pieces to next.
func (s *preTokenizerSpec) build(next stage, before *normalizerSpec) (_ stage, err error) {
	if s == nil {
		return next, nil
	}
	switch s.Type {
	case "Sequence":
		for _, part := range slices.Backward(s.PreTokenizers) {
			if next, err = part.build(next, before); err != nil {
				return nil, err
			}
		}
		return next, nil
	case "ByteLevel":
		return s.byteLevel(next)
	case "Metaspace":
		return s.metaspace(next, before)
	case "Split":
		find, err := s.Pattern.build()
		if err != nil {
			return nil, err
		}
		return s.splitAt(find, next)
	case "Punctuation":
		return s.splitAt(pattern.Char(chars.Punctuation.Has), next)
	case "Digits":
		if s.IndividualDigits {
			return splitter(pattern.Char(chars.Numeric.Has), isolated, false, next), nil
		}
		return splitter(pattern.Char(chars.Numeric.Has), contiguous, false, next), nil
	case "BertPreTokenizer":
		next = splitter(pattern.Char(chars.Punctuation.Has), isolated, false, next)
	case "Whitespace":
		next = splitter(pattern.Char(chars.Word.Has), contiguous, false, next)
	case "WhitespaceSplit":
	default:
		return nil, unsupported("the pre_tokenizer %q", s.Type)
	}
	return splitter(pattern.Char(unicode.IsSpace), removed, false, next), nil
}

// A behavior says what becomes of the matches at which text is split.
type behavior int

const (
	isolated behavior = iota
	removed
	contiguous
	mergedWithPrevious
	mergedWithNext
)

var behaviors = []string{"Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"}

func (s *preTokenizerSpec) splitAt(find pattern.Finder, next stage) (stage, error) {
	b := slices.Index(behaviors, cmp.Or(s.Behavior, "Isolated"))
	if b < 0 {
		return nil, unsupported("the behavior %q", s.Behavior)
	}
	return splitter(find, behavior(b), s.Invert, next), nil
}

// joins reports whether two neighbouring spans make one piece, given which of them are matches.
func (b behavior) joins(left, right bool) bool {
	switch b {
	case contiguous:
		return left == right
	case mergedWithPrevious:
		return !left && right
	case mergedWithNext:
		return left && !right
	}
	return false
}

func splitter(find pattern.Finder, b behavior, invert bool, next stage) stage {
	return func(e *encoder, text string, first bool) {
		// The piece text[from:to] is growing, and matched says whether its last span is a match.
		from, to, matched := 0, 0, false
		emit := func() {
			if from < to && (b != removed || !matched) {
				next(e, text[from:to], first && from == 0)
			}
			from = to
		}
		add := func(size int, match bool) {
			if size > 0 {
				if !b.joins(matched, match) {
					emit()
				}
				to, matched = to+size, match
			}
		}
		for to < len(text) {
			start, end := find(text[to:])
			add(start, invert)
			add(end-start, !invert)
		}
		emit()
	}
}

// metaspace writes spaces as a visible character, as SentencePiece does.
func (s *spaceSpec) metaspace(next stage, before *normalizerSpec) (stage, error) {
	scheme, err := s.scheme()
	if err != nil {
		return nil, err
	}
	if scheme == "first" && !before.onlyNormalForms() {
		// The reference then asks where in the original text a piece came from.
		return nil, unsupported(`the prepend_scheme "first" after a normalizer other than NFC, NFD, NFKC and NFKD`)
	}
	if orTrue(s.Split) {
		next = splitter(pattern.Literal(s.Replacement), mergedWithNext, false, next)
	}
	return func(e *encoder, text string, first bool) {
		text = strings.ReplaceAll(text, " ", s.Replacement)
		if (scheme == "always" || scheme == "first" && first) && !strings.HasPrefix(text, s.Replacement) {
			text = s.Replacement + text
		}
		next(e, text, first)
	}, nil
}
