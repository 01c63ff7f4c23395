package tokenizer

// An Option changes how text is encoded.
type Option struct{ apply func(*settings) }

type settings struct {
	bare, literal bool

	limit    int // zero for none
	keepEnd  bool
	strategy string

	padTo, padMultiple int
	padID, padType     int32
	padLeft            bool

	padNamed bool // an option about padding was given
	err      error
}

// NoTemplate leaves out the special tokens that the file puts around a text, such as <s> or
// [CLS]. It is add_special_tokens=False, and suits a prompt that spells them out already.
func NoTemplate() Option { return Option{func(s *settings) { s.bare = true }} }

// Literal encodes text that spells a special token as ordinary text, and not as that token.
// It is split_special_tokens=True, and suits text from outside.
func Literal() Option { return Option{func(s *settings) { s.literal = true }} }

// Truncate cuts text so that, with the template's tokens, there are at most n. The longer of
// a pair is cut first, unless the file says otherwise. Zero turns off the file's truncation.
func Truncate(n int) Option {
	return Option{func(s *settings) {
		if s.limit = n; n < 0 {
			s.err = invalid("Truncate(%d): the length is negative", n)
		}
	}}
}

// TruncateLeft makes truncation drop the beginning of a text, and keep its end.
func TruncateLeft() Option { return Option{func(s *settings) { s.keepEnd = true }} }

// PadTo pads a batch's rows to at least n tokens. Zero pads to the longest row, whatever the file says.
func PadTo(n int) Option {
	return Option{func(s *settings) {
		if s.padTo, s.padMultiple, s.padNamed = n, 0, true; n < 0 || n > maxBatch {
			s.err = invalid("PadTo(%d): the length is not from 0 to %d", n, maxBatch)
		}
	}}
}

// PadWith pads a batch with an id. The default is the file's, or else that of [PAD] or <pad>.
func PadWith(id int32) Option {
	return Option{func(s *settings) {
		if s.padID, s.padNamed = id, true; id < 0 {
			s.err = invalid("PadWith(%d): the id is negative", id)
		}
	}}
}

// PadLeft puts a batch's padding before the text.
func PadLeft() Option { return Option{func(s *settings) { s.padLeft, s.padNamed = true, true }} }

func (s settings) with(opts []Option) (*settings, error) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	return &s, s.err
}
