package tokenizer

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// A charMap is SentencePiece's compiled normaliser: a double-array trie, whose leaves
// point into a list of replacements that each end with a zero.
type charMap struct {
	units        []uint32
	replacements string
}

func newCharMap(data []byte) (*charMap, error) {
	const word = 4
	if len(data) < word || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-word) {
		return nil, malformed("its precompiled_charsmap is cut short")
	}
	m := &charMap{units: make([]uint32, binary.LittleEndian.Uint32(data)/word)}
	for i := range m.units {
		data = data[word:]
		m.units[i] = binary.LittleEndian.Uint32(data)
	}
	if m.replacements = string(data[word:]); !utf8.ValidString(m.replacements) {
		return nil, malformed("its precompiled_charsmap is damaged")
	}
	return m, nil
}

// unit returns an entry of the trie, or beyond its end one that matches nothing.
func (m *charMap) unit(i uint32) uint32 {
	if uint64(i) < uint64(len(m.units)) {
		return m.units[i]
	}
	return 1<<32 - 1
}

// find returns the replacement for the shortest prefix of key that has one.
func (m *charMap) find(key string) (string, bool) {
	const isValue, hasLeaf, isFar = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & isFar >> 6) }
	at := offset(m.unit(0))
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		unit := m.unit(at)
		if unit&(isValue|0xFF) != uint32(key[i]) {
			break
		}
		if at ^= offset(unit); unit&hasLeaf != 0 {
			start := int(m.unit(at) &^ isValue)
			if start >= len(m.replacements) || !utf8.RuneStart(m.replacements[start]) {
				break
			}
			replacement, _, _ := strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// apply follows the reference rather than SentencePiece: it looks up a short grapheme
// as a whole, and otherwise each character.
func (m *charMap) apply(text string) string {
	const short = 5 // bytes
	var out strings.Builder
	out.Grow(len(text))
	for all := graphemes.FromString(text); all.Next(); {
		grapheme := all.Value()
		if len(grapheme) <= short {
			if replacement, ok := m.find(grapheme); ok {
				out.WriteString(replacement)
				continue
			}
		}
		for i, r := range grapheme {
			if replacement, ok := m.find(grapheme[i : i+utf8.RuneLen(r)]); ok {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}
