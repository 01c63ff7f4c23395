package tokenizer

import (
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/pattern"
)

// gpt2Words is how ByteLevel splits text, unless use_regex is off.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// A byte-level vocabulary writes each byte as a visible character: itself where Latin-1
// has one, and otherwise the next from U+0100 on.
var byteChars, charBytes = func() (chars [256]rune, bytes [0x144]byte) {
	spare := rune(0x100)
	for b := range rune(256) {
		chars[b] = b
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			chars[b] = spare
			spare++
		}
		bytes[chars[b]] = byte(b)
	}
	return chars, bytes
}()

func (s *spaceSpec) byteLevel(next stage) (stage, error) {
	spell := func(e *encoder, text string, first bool) {
		e.spelling = e.spelling[:0]
		for i := range len(text) {
			e.spelling = utf8.AppendRune(e.spelling, byteChars[text[i]])
		}
		if len(e.spelling) > len(text) {
			text = string(e.spelling)
		}
		next(e, text, first)
	}
	if orTrue(s.UseRegex) {
		find, err := pattern.Compile(gpt2Words)
		if err != nil {
			return nil, err
		}
		spell = splitter(find, isolated, false, spell)
	}
	if !orTrue(s.AddPrefixSpace) {
		return spell, nil
	}
	return func(e *encoder, text string, first bool) {
		if text[0] != ' ' {
			text = " " + text
		}
		spell(e, text, first)
	}, nil
}

// appendBytes appends the bytes that a token stands for. An added token may stand for itself.
func appendBytes(out []byte, token string) []byte {
	start := len(out)
	for _, r := range token {
		if int(r) >= len(charBytes) || byteChars[charBytes[r]] != r {
			return append(out[:start], token...)
		}
		out = append(out, charBytes[r])
	}
	return out
}
