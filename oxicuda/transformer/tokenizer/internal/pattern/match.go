// Package pattern matches the regular expressions in tokenizer files. They look ahead, which
// package regexp cannot, and follow Oniguruma's syntax and its version of Unicode.
//
// Matching backtracks, but only single characters repeat, so a pattern bounds the depth
// of the stack whatever the text.
package pattern

import (
	"strings"
	"unicode/utf8"
)

// A Finder returns the bounds of the first match in text, which is never empty,
// or len(text) twice if there is none.
type Finder func(text string) (start, end int)

// Literal finds s, which must not be empty.
func Literal(s string) Finder {
	return func(text string) (int, int) {
		if i := strings.Index(text, s); i >= 0 {
			return i, i + len(s)
		}
		return len(text), len(text)
	}
}

// Char finds one character of a class.
func Char(has func(rune) bool) Finder { return search(newClass(has).repeat(1, 1, false, accept)) }

// Replace returns text with content in place of each match.
func (f Finder) Replace(text, content string) string {
	start, end := f(text)
	if start == end {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for ; start < end; start, end = f(text) {
		out.WriteString(text[:start])
		out.WriteString(content)
		text = text[end:]
	}
	out.WriteString(text)
	return out.String()
}

// A matcher matches the rest of a pattern at text[i:], and returns the end of the match or -1.
type matcher func(text string, i int) int

func accept(_ string, i int) int { return i }

func search(m matcher) Finder {
	return func(text string) (int, int) {
		for i := range text {
			if end := m(text, i); end >= 0 {
				return i, end
			}
		}
		return len(text), len(text)
	}
}

func either(choices ...matcher) matcher {
	return func(text string, i int) int {
		for _, m := range choices {
			if end := m(text, i); end >= 0 {
				return end
			}
		}
		return -1
	}
}

func lookAhead(m matcher, want bool, next matcher) matcher {
	return func(text string, i int) int {
		if (m(text, i) >= 0) != want {
			return -1
		}
		return next(text, i)
	}
}

// class is a set of characters.
type class struct {
	ascii [utf8.RuneSelf]bool
	has   func(rune) bool
}

func newClass(has func(rune) bool) *class {
	c := &class{has: has}
	for r := range c.ascii {
		c.ascii[r] = has(rune(r))
	}
	return c
}

// repeat matches as many of the class as it can, and unless possessive gives them back until next matches.
func (c *class) repeat(least, most int, possessive bool, next matcher) matcher {
	return func(text string, i int) int {
		n := 0
		for ; n < most && i < len(text); n++ {
			if b := text[i]; b < utf8.RuneSelf {
				if !c.ascii[b] {
					break
				}
				i++
			} else if r, size := utf8.DecodeRuneInString(text[i:]); c.has(r) {
				i += size
			} else {
				break
			}
		}
		for ; n >= least; n-- {
			if end := next(text, i); end >= 0 || possessive || n == least {
				return end
			}
			for i--; !utf8.RuneStart(text[i]); {
				i--
			}
		}
		return -1
	}
}
