package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// decoding is the file's decoder, in the order that lets it stream: steps that rewrite each
// token, then bytes made into characters, then characters stripped from the text's beginning.
type decoding struct {
	steps                   []func(token string, first bool) string
	byteLevel, byteFallback bool
	fused                   bool
	stripChar               rune
	stripCount              int
}

type decoderSpec struct {
	Type string
	spaceSpec
	Decoders    []*decoderSpec
	Pattern     patternSpec
	Content     string
	Start, Stop int
	Prefix      string
	Cleanup     bool
}

func (d *decoding) configure(s *decoderSpec) error {
	if s == nil {
		d.steps = append(d.steps, spaced)
		return nil
	}
	return d.add(s)
}

func (d *decoding) add(s *decoderSpec) error {
	if s == nil {
		return malformed("one of its decoders is null")
	}
	switch s.Type {
	case "Sequence":
		for _, part := range s.Decoders {
			if err := d.add(part); err != nil {
				return err
			}
		}
		return nil
	case "Fuse":
		d.fused = true
		return nil
	case "Strip":
		if !d.fused || d.stripCount > 0 || s.Start < 0 || s.Stop != 0 || utf8.RuneCountInString(s.Content) != 1 {
			return unsupported("a Strip decoder other than one of a character from the start, after Fuse")
		}
		d.stripChar, d.stripCount = []rune(s.Content)[0], s.Start
		return nil
	}
	if d.fused || d.byteFallback {
		return unsupported("the decoder %q after Fuse, ByteLevel or ByteFallback", s.Type)
	}
	switch s.Type {
	case "ByteLevel":
		d.byteLevel, d.fused = true, true
	case "ByteFallback":
		d.byteFallback = true
	case "WordPiece":
		d.steps = append(d.steps, s.wordPiece)
	case "Replace":
		replace, err := s.Pattern.replacer(s.Content)
		d.steps = append(d.steps, func(token string, _ bool) string { return replace(token) })
		return err
	case "Metaspace":
		scheme, err := s.scheme()
		d.steps = append(d.steps, func(token string, first bool) string {
			if first && scheme != "never" {
				return strings.ReplaceAll(token, s.Replacement, "")
			}
			return strings.ReplaceAll(token, s.Replacement, " ")
		})
		return err
	default:
		return unsupported("the decoder %q", s.Type)
	}
	return nil
}

func spaced(token string, first bool) string {
	if first {
		return token
	}
	return " " + token
}

// cleanups are WordPiece's repairs to English, in the order that they are made.
var cleanups = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func (s *decoderSpec) wordPiece(token string, first bool) string {
	if rest, ok := strings.CutPrefix(token, s.Prefix); ok && !first {
		token = rest
	} else {
		token = spaced(token, first)
	}
	if s.Cleanup {
		for _, c := range cleanups {
			token = strings.ReplaceAll(token, c[0], c[1])
		}
	}
	return token
}
