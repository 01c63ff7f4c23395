package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/chars"
)

// maxLength bounds the bytes in a pattern, and so the depth of recursion.
const maxLength = 4096

// Compile parses a regular expression. Syntax that it does not implement is an error.
func Compile(source string) (Finder, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is over %d bytes long", maxLength)
	}
	p := parser{rest: source}
	n := p.alternatives(false)
	if p.rest != "" {
		p.fail("an unmatched )")
	}
	if p.err != nil {
		return nil, p.err
	}
	if n.empty {
		return nil, errors.New("it can match empty text")
	}
	return search(n.before(accept)), nil
}

// node is part of a pattern.
type node struct {
	before func(next matcher) matcher
	empty  bool // it can match without consuming
}

type parser struct {
	rest string
	err  error
}

// fail records the first error, and ends the input.
func (p *parser) fail(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("it has %s, before %.12q", what, p.rest)
	}
	p.rest = ""
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail("an early end")
	}
	p.rest = p.rest[size:]
	return r
}

func (p *parser) alternatives(fold bool) node {
	choices := []node{p.sequence(fold)}
	for p.take("|") {
		choices = append(choices, p.sequence(fold))
	}
	return node{
		empty: slices.ContainsFunc(choices, func(n node) bool { return n.empty }),
		before: func(next matcher) matcher {
			matchers := make([]matcher, len(choices))
			for i, n := range choices {
				matchers[i] = n.before(next)
			}
			return either(matchers...)
		},
	}
}

func (p *parser) sequence(fold bool) node {
	var items []node
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		if p.take("(") {
			items = append(items, p.group(fold))
		} else {
			items = append(items, p.repetition(newClass(p.single(fold))))
		}
	}
	return node{
		empty: !slices.ContainsFunc(items, func(n node) bool { return !n.empty }),
		before: func(next matcher) matcher {
			for _, n := range slices.Backward(items) {
				next = n.before(next)
			}
			return next
		},
	}
}

func (p *parser) group(fold bool) node {
	var ahead, want bool
	switch {
	case p.take("?i:"):
		fold = true
	case p.take("?="):
		ahead, want = true, true
	case p.take("?!"):
		ahead = true
	case p.take("?:"):
	case p.take("?"):
		p.fail("a kind of group other than (?:, (?i:, (?= and (?!")
	}
	inner := p.alternatives(fold)
	if !p.take(")") {
		p.fail("an unclosed group")
	}
	switch {
	case ahead:
		return node{func(next matcher) matcher { return lookAhead(inner.before(accept), want, next) }, true}
	case p.take("?"):
		return node{func(next matcher) matcher { return either(inner.before(next), next) }, true}
	}
	return inner
}

var (
	bounds = regexp.MustCompile(`^\{(\d{1,5})(,?)(\d{0,5})\}`)
	// Without case these pairs also match one character, such as ß.
	ligature = regexp.MustCompile(`^(?i:s[st]|f[fil])`)
)

func (p *parser) repetition(c *class) node {
	least, most, possessive := 1, 1, false
	if m := bounds.FindStringSubmatch(p.rest); m != nil {
		least, _ = strconv.Atoi(m[1])
		most, _ = strconv.Atoi(cmp.Or(m[3], m[1]))
		if m[2] != "" && m[3] == "" {
			most = math.MaxInt
		}
		if most < least || m[2] == "" && m[3] != "" {
			p.fail("bad bounds")
		}
		p.take(m[0])
	} else {
		switch {
		case p.take("?"):
			least = 0
		case p.take("*"):
			least, most = 0, math.MaxInt
		case p.take("+"):
			most = math.MaxInt
		}
		possessive = p.take("+")
	}
	return node{func(next matcher) matcher { return c.repeat(least, most, possessive, next) }, least == 0}
}

// single parses what matches one character.
func (p *parser) single(fold bool) func(rune) bool {
	switch c := rune(p.rest[0]); {
	case strings.ContainsRune("?*+{", c):
		p.fail("a lazy repetition, or one of more than a character")
	case c == '^' || c == '$':
		p.fail("an anchor")
	case fold && (c >= utf8.RuneSelf || strings.ContainsRune(`[\.`, c) || ligature.MatchString(p.rest)):
		p.fail("more than simple ASCII text in (?i:")
	case fold:
		p.next()
		other := unicode.SimpleFold(c)
		third := unicode.SimpleFold(other) // k and s have three cases
		return func(r rune) bool { return r == c || r == other || r == third }
	case p.take("."):
		return func(r rune) bool { return r != '\n' }
	}
	if has := p.set(); has != nil {
		return has
	}
	c := p.literal()
	return func(r rune) bool { return r == c }
}

// set parses a bracketed or named set, if one is next.
func (p *parser) set() func(rune) bool {
	switch {
	case p.take("[^"):
		return not(p.members())
	case p.take("["):
		return p.members()
	case p.take(`\s`):
		return unicode.IsSpace
	case p.take(`\S`):
		return not(unicode.IsSpace)
	case p.take(`\d`):
		return chars.Named("Nd").Has
	case p.take(`\D`):
		return not(chars.Named("Nd").Has)
	case p.take(`\p{`):
		return p.category()
	case p.take(`\P{`):
		return not(p.category())
	}
	return nil
}

func not(has func(rune) bool) func(rune) bool { return func(r rune) bool { return !has(r) } }

func (p *parser) category() func(rune) bool {
	name, _, _ := strings.Cut(p.rest, "}")
	set := chars.Named(name)
	if set == 0 || !p.take(name+"}") {
		p.fail("a property that is not a general category")
	}
	return set.Has
}

// members parses the inside of brackets.
func (p *parser) members() func(rune) bool {
	var sets []func(rune) bool
	if strings.HasPrefix(p.rest, ":") && strings.Contains(p.rest, ":]") {
		p.fail("a POSIX class")
	}
	for p.err == nil && (len(sets) == 0 || !p.take("]")) {
		if p.take("&&") {
			p.fail("an intersection")
		}
		has := p.set()
		if has == nil {
			low := p.literal()
			high := low
			if !strings.HasPrefix(p.rest, "-]") && p.take("-") {
				high = p.literal()
			}
			if high < low {
				p.fail("a backward range")
			}
			has = func(r rune) bool { return low <= r && r <= high }
		}
		sets = append(sets, has)
	}
	return func(r rune) bool {
		return slices.ContainsFunc(sets, func(has func(rune) bool) bool { return has(r) })
	}
}

func (p *parser) literal() rune {
	if !p.take(`\`) {
		return p.next()
	}
	c := p.next()
	if i := strings.IndexRune("tnvfr", c); i >= 0 {
		return '\t' + rune(i)
	}
	if unicode.IsLetter(c) || unicode.IsDigit(c) {
		p.fail(`the escape \` + string(c))
	}
	return c
}
