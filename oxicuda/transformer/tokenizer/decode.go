package tokenizer

import (
	"strconv"
	"unicode/utf8"
)

// A DecodeOption changes how ids are decoded.
type DecodeOption struct{ keepSpecial bool }

// KeepSpecial writes out special tokens, which are otherwise skipped.
func KeepSpecial() DecodeOption { return DecodeOption{keepSpecial: true} }

// Decode returns the text of ids, which is always UTF-8: bytes that make no character become
// U+FFFD. It skips special tokens, and ids that have no token, which a model whose
// embedding table is padded can produce.
func (t *Tokenizer) Decode(ids []int32, opts ...DecodeOption) string {
	d := t.NewDecoder(opts...)
	for _, id := range ids {
		d.add(id)
	}
	return d.Flush()
}

// A Decoder decodes ids one at a time. Its results, joined, are what [Tokenizer.Decode] gives.
// It is for one goroutine at a time.
//
// Many tokenizers drop the space that begins a text. So to decode what follows a prompt,
// give the Decoder the prompt's ids first, and discard their text.
type Decoder struct {
	_ struct{}

	t           *Tokenizer
	keepSpecial bool
	started     bool
	strip       int    // how many more characters may be stripped from the beginning
	partial     []byte // the beginning of a character
	text        []byte // ready to be returned
}

// NewDecoder returns a Decoder at the beginning of a text.
func (t *Tokenizer) NewDecoder(opts ...DecodeOption) *Decoder {
	d := &Decoder{t: t, strip: t.decoding.stripCount}
	for _, opt := range opts {
		d.keepSpecial = d.keepSpecial || opt.keepSpecial
	}
	return d
}

// Next returns the text that id completes. It is whole UTF-8, and is empty while a character
// is still in pieces.
func (d *Decoder) Next(id int32) string {
	d.add(id)
	return d.take()
}

// Flush returns U+FFFD for a character that was left unfinished, and otherwise nothing.
// Call it after the last id.
func (d *Decoder) Flush() string {
	d.assemble(true)
	return d.take()
}

func (d *Decoder) add(id int32) {
	token, ok := d.t.Token(id)
	if added, isAdded := d.t.added.byID[id]; isAdded {
		token, ok = added.Content, d.keepSpecial || !added.Special
	}
	if !ok {
		return
	}
	for _, step := range d.t.decoding.steps {
		token = step(token, !d.started)
	}
	d.started = true

	if d.t.decoding.byteLevel {
		d.partial = appendBytes(d.partial, token)
		d.assemble(false)
	} else if b, ok := byteToken(token); ok && d.t.decoding.byteFallback {
		d.partial = append(d.partial, b)
		d.assemble(false)
	} else {
		d.assemble(true)
		d.text = append(d.text, token...)
	}
}

// byteToken reads a token such as <0x0A>.
func byteToken(token string) (byte, bool) {
	if len(token) != len("<0x00>") || token[:3] != "<0x" || token[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(b), err == nil
}

// assemble moves whole characters from partial to text, and at the end the rest too.
func (d *Decoder) assemble(end bool) {
	rest := d.partial
	for len(rest) > 0 && (end || utf8.FullRune(rest)) {
		r, size := utf8.DecodeRune(rest)
		// Byte-level decoding gives one U+FFFD for all that there is of a character.
		for d.t.decoding.byteLevel && size < len(rest) && !utf8.FullRune(rest[:size+1]) {
			size++
		}
		d.text, rest = utf8.AppendRune(d.text, r), rest[size:]
	}
	d.partial = append(d.partial[:0], rest...)
}

func (d *Decoder) take() string {
	text := d.text
	for ; d.strip > 0 && len(text) > 0; d.strip-- {
		r, size := utf8.DecodeRune(text)
		if r != d.t.decoding.stripChar {
			d.strip = 0
			break
		}
		text = text[size:]
	}
	d.text = d.text[:0]
	return string(text)
}
