package tokenizer

import (
	"encoding/json"
	"strings"
)

// A scanner reads JSON. The vocabulary and the merges are nearly all of a file, and it reads
// them several times faster than encoding/json, which is left the rest.
type scanner struct {
	text string
	at   int
	err  error
}

// cutTables finds the model's vocabulary and merges. It returns the file with null in their
// places, and a scanner at each, which is nil if the file has none.
func cutTables(text string) (rest string, vocab, merges *scanner, err error) {
	var kept strings.Builder
	from := 0
	s := &scanner{text: text}
	s.object(func(key string) {
		if key != "model" || s.peek() != '{' {
			s.skip()
			return
		}
		s.object(func(key string) {
			start := s.at
			s.skip()
			table := &scanner{text: text[:s.at], at: start}
			switch key {
			case "vocab":
				vocab = table
			case "merges":
				merges = table
			default:
				return
			}
			kept.WriteString(text[from:start] + "null")
			from = s.at
		})
	})
	if s.peek(); s.at < len(text) {
		s.fail("the end of the file")
	}
	if s.err == nil && vocab == nil {
		s.err = malformed("it has no model with a vocabulary; is it another of the model's files?")
	}
	return kept.String() + text[from:], vocab, merges, s.err
}

// fail records the first error, and ends the input.
func (s *scanner) fail(want string) {
	switch {
	case s.err != nil:
	case s.at == len(s.text):
		s.err = malformed("it ends where %s should be; download it again", want)
	default:
		s.err = malformed("line %d has %.20q where %s should be", 1+strings.Count(s.text[:s.at], "\n"), s.text[s.at:], want)
	}
	s.at = len(s.text)
}

// peek passes white space and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	for i := s.at; i < len(s.text); i++ {
		if c := s.text[i]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			s.at = i
			return c
		}
	}
	s.at = len(s.text)
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail("'" + string(c) + "'")
	}
}

// list calls item, which must consume one, for each item between two brackets.
func (s *scanner) list(opening, closing byte, item func()) {
	if s.expect(opening); s.err != nil || s.take(closing) {
		return
	}
	for item(); s.take(','); {
		item()
	}
	s.expect(closing)
}

func (s *scanner) object(member func(key string)) {
	s.list('{', '}', func() {
		key := s.string()
		s.expect(':')
		member(key)
	})
}

// quoted returns a string as the file has it.
func (s *scanner) quoted() (raw string, escaped bool) {
	s.expect('"')
	for i := s.at; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			raw, s.at = s.text[s.at-1:i+1], i+1
			return raw, escaped
		}
	}
	s.at = len(s.text)
	s.fail("a closing quote")
	return `""`, false
}

// string returns a string that may share the file's memory.
func (s *scanner) string() string {
	raw, escaped := s.quoted()
	if !escaped {
		return raw[1 : len(raw)-1]
	}
	var value string
	if json.Unmarshal([]byte(raw), &value) != nil {
		s.at -= len(raw)
		s.fail("a string")
	}
	return value
}

// word returns a number, true, false or null, unchecked.
func (s *scanner) word() string {
	s.peek()
	start := s.at
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c <= ' ' || c == ',' || c == ']' || c == '}' {
			break
		}
	}
	return s.text[start:s.at]
}

// skip passes a value, without checking it.
func (s *scanner) skip() {
	if c := s.peek(); c != '"' && c != '[' && c != '{' {
		s.word()
		return
	}
	for depth := 0; s.at < len(s.text); {
		switch s.text[s.at] {
		case '"':
			s.quoted()
		case '[', '{':
			depth++
			s.at++
		case ']', '}':
			depth--
			s.at++
		default:
			s.at++
		}
		if depth == 0 {
			return
		}
	}
	s.fail("a closing bracket")
}
