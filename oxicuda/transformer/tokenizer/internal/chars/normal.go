package chars

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Normalize returns text in a normal form. It takes its data from package norm, but unlike
// that it leaves alone the characters added after Unicode 9, and inserts no joiner into a
// run of over 30 marks.
func Normalize(form norm.Form, text string) string {
	if form.QuickSpanString(text) == len(text) {
		return text
	}
	decomposition := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposition = norm.NFKD
	}
	var (
		out     strings.Builder
		pending []classed // a starter and the marks after it
		parts   []byte
	)
	out.Grow(len(text))
	settle := func() {
		if len(pending) < 2 {
			return
		}
		slices.SortStableFunc(pending, func(a, b classed) int { return cmp.Compare(a.class, b.class) })
		if form != decomposition {
			pending = composeMarks(pending)
		}
	}
	write := func() {
		for _, c := range pending {
			out.WriteRune(c.r)
		}
		pending = pending[:0]
	}
	add := func(c classed) {
		if c.class == 0 {
			settle()
			if form != decomposition && len(pending) == 1 {
				if r, ok := compose(pending[0].r, c.r); ok {
					pending[0].r = r
					return
				}
			}
			write()
		}
		pending = append(pending, c)
	}
	for i, r := range text {
		if !unstable.Has(r) {
			add(classed{r, 0})
			continue
		}
		parts = decomposition.AppendString(parts[:0], text[i:i+utf8.RuneLen(r)])
		for j, part := range string(parts) {
			add(classed{part, norm.NFD.Properties(parts[j:]).CCC()})
		}
	}
	settle()
	write()
	return out.String()
}

// classed is a character with its combining class.
type classed struct {
	r     rune
	class uint8
}

// composeMarks joins to run[0] each of the sorted marks after it that no other blocks.
func composeMarks(run []classed) []classed {
	kept := run[:1]
	for _, mark := range run[1:] {
		if r, ok := compose(kept[0].r, mark.r); ok && kept[len(kept)-1].class < mark.class {
			kept[0].r = r
		} else {
			kept = append(kept, mark)
		}
	}
	return kept
}

func compose(a, b rune) (rune, bool) {
	const firstMark = 0x300
	if b < firstMark {
		return 0, false
	}
	r, ok := composites()[[2]rune{a, b}]
	return r, ok
}

// composites maps each pair that composes to its result.
var composites = sync.OnceValue(func() map[[2]rune]rune {
	pairs := make(map[[2]rune]rune)
	for r := range rune(0x20000) {
		if !unstable.Has(r) {
			continue
		}
		whole := string(r)
		if parts := norm.NFD.String(whole); parts != whole && norm.NFC.IsNormalString(whole) {
			last, size := utf8.DecodeLastRuneInString(parts)
			first, _ := utf8.DecodeRuneInString(norm.NFC.String(parts[:len(parts)-size]))
			pairs[[2]rune{first, last}] = r
		}
	}
	return pairs
})
