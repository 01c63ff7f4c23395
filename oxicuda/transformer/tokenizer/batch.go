package tokenizer

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Batch holds texts padded to one length, as an embedding or ranking model takes them.
// Each slice is a row-major matrix of Rows by Length, in the type that such models use.
type Batch struct {
	_ struct{}

	Rows, Length int
	IDs          []int64 // input_ids
	Mask         []int64 // attention_mask: 1 for a token, and 0 for padding
	TypeIDs      []int64 // token_type_ids: which text of a pair a token belongs to
}

// EncodeBatch encodes each text as a row. It truncates and pads as the file says, unless
// options say otherwise, and always pads at least to the longest row.
func (t *Tokenizer) EncodeBatch(texts []string, opts ...Option) (*Batch, error) {
	b, err := t.encodeBatch(len(texts), func(i int) []string { return texts[i : i+1] }, opts)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.EncodeBatch: %w", err)
	}
	return b, nil
}

// EncodePairs is like [Tokenizer.EncodeBatch], with two texts in each row, such as a query and a passage.
func (t *Tokenizer) EncodePairs(pairs [][2]string, opts ...Option) (*Batch, error) {
	if pair := t.templates[1]; !pair.has(0) || !pair.has(1) {
		return nil, fmt.Errorf("tokenizer.EncodePairs: %w", unsupported("the file has no template for a pair; join the texts"))
	}
	b, err := t.encodeBatch(len(pairs), func(i int) []string { return pairs[i][:] }, opts)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.EncodePairs: %w", err)
	}
	return b, nil
}

func (t *Tokenizer) encodeBatch(count int, texts func(row int) []string, opts []Option) (*Batch, error) {
	s, err := t.batch.with(opts)
	if err != nil {
		return nil, err
	}
	var e encoder
	rows, length := make([]template, count), s.padTo
	for i := range rows {
		if rows[i], err = t.encodeRow(&e, s, texts(i)...); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		length = max(length, rows[i].size())
	}
	if m := s.padMultiple; m > 0 {
		length = (length + m - 1) / m * m
	}
	if length > 0 && count > maxBatch/length {
		return nil, invalid("%d rows of %d tokens are over the limit of %d; use Truncate, or smaller batches", count, length, maxBatch)
	}
	if s.padID == none && slices.ContainsFunc(rows, func(row template) bool { return row.size() < length }) {
		return nil, invalid("the rows need padding, and the file has no token for it; name one with PadWith")
	}

	size := count * length
	b := &Batch{Rows: count, Length: length, IDs: make([]int64, size), Mask: make([]int64, size), TypeIDs: make([]int64, size)}
	for i := range size {
		b.IDs[i], b.TypeIDs[i] = int64(s.padID), int64(s.padType)
	}
	for i, row := range rows {
		at := i * length
		if s.padLeft {
			at += length - row.size()
		}
		for _, slot := range row {
			for _, id := range slot.ids {
				b.IDs[at], b.Mask[at], b.TypeIDs[at] = int64(id), 1, int64(slot.typeID)
				at++
			}
		}
	}
	return b, nil
}

// The strategies for truncating a pair.
const (
	longestFirst = "LongestFirst"
	onlyFirst    = "OnlyFirst"
	onlySecond   = "OnlySecond"
)

type truncationSpec struct {
	Direction, Strategy string
	MaxLength           int `json:"max_length"`
	Stride              int // shapes only the overflow, which is not returned
}

type paddingSpec struct {
	Strategy  json.RawMessage // "BatchLongest", or {"Fixed": length}
	Direction string
	Multiple  int    `json:"pad_to_multiple_of"`
	ID        int32  `json:"pad_id"`
	TypeID    int32  `json:"pad_type_id"`
	Token     string `json:"pad_token"`
}

func (t *Tokenizer) batchSettings(cut *truncationSpec, pad *paddingSpec) (s settings, err error) {
	if cut != nil {
		if cut.MaxLength <= 0 || !slices.Contains([]string{longestFirst, onlyFirst, onlySecond}, cut.Strategy) {
			return s, unsupported("the truncation %q to %d tokens", cut.Strategy, cut.MaxLength)
		}
		s.limit, s.strategy = cut.MaxLength, cut.Strategy
		if s.keepEnd, err = isLeft(cut.Direction); err != nil {
			return s, err
		}
	}
	if pad == nil {
		s.padID = none
		for _, token := range []string{"<pad>", "[PAD]"} {
			if id, ok := t.ID(token); ok {
				s.padID = id
			}
		}
		return s, nil
	}
	if string(pad.Strategy) != `"BatchLongest"` {
		var strategy struct{ Fixed *int }
		if json.Unmarshal(pad.Strategy, &strategy) != nil || strategy.Fixed == nil {
			return s, unsupported("the padding strategy %.40s", pad.Strategy)
		}
		s.padTo = *strategy.Fixed
	}
	if min(s.padTo, pad.Multiple, int(pad.ID)) < 0 || max(s.padTo, pad.Multiple) > maxBatch {
		return s, malformed("its padding has a negative number, or a length over %d", maxBatch)
	}
	s.padMultiple, s.padID, s.padType = pad.Multiple, pad.ID, pad.TypeID
	s.padLeft, err = isLeft(pad.Direction)
	return s, err
}

func isLeft(direction string) (bool, error) {
	if direction != "" && direction != "Left" && direction != "Right" {
		return false, malformed("the direction %q is neither Left nor Right", direction)
	}
	return direction == "Left", nil
}
