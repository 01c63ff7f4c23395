// Package chars classifies and normalises characters as Hugging Face's tokenizers does.
//
// That library's parts follow four versions of Unicode, from 8 to 17, and Go's tables change
// with Go. A model knows only the ids that it was trained on, so the classes are recorded here.
package chars

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Flag is a class of characters.
type Flag uint8

// The classes, in the order in which table.py writes them.
const (
	Word        Flag = 1 << iota // \w, for the Whitespace pre-tokeniser and added tokens
	Numeric                      // for the Digits pre-tokeniser
	Punctuation                  // for BERT's and the Punctuation pre-tokeniser
	Control                      // dropped by BERT's normaliser as unclean
	Accent                       // dropped by BERT's normaliser as an accent
	Mark                         // dropped by StripAccents
	unstable                     // has a decomposition or a combining class
)

// Has reports whether r is in the class.
func (f Flag) Has(r rune) bool { return lookup(r).flags&f != 0 }

// Categories is a set of general categories.
type Categories uint32

var categoryNames = strings.Fields("Cn Cc Cf Co Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zl Zp Zs")

// Named returns the categories that a name such as "L" or "Lu" stands for, which may be none.
func Named(name string) Categories {
	var set Categories
	for i, full := range categoryNames {
		if name == full || name == full[:1] {
			set |= 1 << i
		}
	}
	return set
}

// Has reports whether r is in one of the categories.
func (c Categories) Has(r rune) bool { return c>>lookup(r).category&1 != 0 }

// Lower returns text in lower case, each character without regard to its neighbours.
func Lower(text string) string {
	// This is the one letter that becomes two.
	text = strings.ReplaceAll(text, "İ", "i\u0307")
	return strings.Map(func(r rune) rune { return r + lookup(r).toLower }, text)
}

//go:embed table.txt
var tableText string

type properties struct {
	toLower  rune
	category uint8
	flags    Flag
}

type table struct {
	firsts []rune // of each run of like characters
	runs   []properties
	basic  [1 << 16]uint16 // the run of each character in the basic plane
}

var loadTable = sync.OnceValue(func() *table {
	hex := func(s string) rune {
		n, _ := strconv.ParseInt(s, 16, 32)
		return rune(n)
	}
	t := new(table)
	for line := range strings.Lines(tableText) {
		if f := strings.Fields(line); f[0] != "#" {
			t.firsts = append(t.firsts, hex(f[0]))
			t.runs = append(t.runs, properties{hex(f[3]), uint8(slices.Index(categoryNames, f[1])), Flag(hex(f[2]))})
		}
	}
	run := uint16(0)
	for r := range t.basic {
		if t.firsts[run+1] <= rune(r) {
			run++
		}
		t.basic[r] = run
	}
	return t
})

func lookup(r rune) properties {
	t := loadTable()
	if int(r) < len(t.basic) {
		return t.runs[t.basic[r]]
	}
	next, _ := slices.BinarySearch(t.firsts, r+1)
	return t.runs[next-1]
}
