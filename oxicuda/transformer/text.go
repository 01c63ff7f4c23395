package transformer

import (
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer"
)

// writer gives tokens their text.
type writer struct {
	decoder *tokenizer.Decoder // or nil
	stops   stops
}

func newWriter(t *tokenizer.Tokenizer, prompt []int32, stop []string) *writer {
	w := &writer{stops: stops{strings: slices.Clone(stop)}}
	if t != nil {
		w.decoder = t.NewDecoder()
		for _, id := range prompt {
			w.decoder.Next(id)
		}
	}
	return w
}

// write sets a token's text, and its reason if it completes a stop string.
func (w *writer) write(t *Token) {
	if w.decoder == nil {
		return
	}
	if t.Reason != EndToken {
		t.Text = w.decoder.Next(t.ID)
	}
	if t.Reason != 0 {
		t.Text += w.decoder.Flush()
	}
	var stopped bool
	if t.Text, stopped = w.stops.pass(t.Text, t.Reason != 0); stopped {
		t.Reason = StopString
	}
}

// stops looks for strings in a text that comes in pieces.
type stops struct {
	strings []string
	held    string // the end of the text, which one of them begins with
}

// pass takes a piece, and returns what is now known to come before any of the strings.
// The one that is complete first counts, so it does not matter how the text is cut.
func (s *stops) pass(piece string, last bool) (text string, stopped bool) {
	text = s.held + piece
	start, end := len(text), len(text)+1
	for _, stop := range s.strings {
		if i := strings.Index(text, stop); i >= 0 && (i+len(stop) < end || i+len(stop) == end && i < start) {
			start, end = i, i+len(stop)
		}
	}
	if stopped = end <= len(text); stopped || last {
		return text[:start], stopped
	}
	start = 0
	for start < len(text) && !slices.ContainsFunc(s.strings, func(stop string) bool { return strings.HasPrefix(stop, text[start:]) }) {
		start++
	}
	s.held = text[start:]
	return text[:start], false
}
