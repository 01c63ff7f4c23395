package tokenizer

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// unigram spells a word with the tokens whose scores have the greatest sum.
type unigram struct {
	*vocabulary
	trie         trie
	scores       []float64
	bytes        *byteTokens
	unknownID    int32
	unknownScore float64
}

// unknownPenalty is how far an unknown character scores below the rarest token.
const unknownPenalty = 10

func newUnigram(m *modelSpec, v *vocabulary, s *scanner) (stage, error) {
	u := &unigram{vocabulary: v, unknownID: none}
	v.ids = make(map[string]int32)
	s.list('[', ']', func() {
		s.expect('[')
		token := strings.Clone(s.string())
		s.expect(',')
		start := s.at
		score, ok := parseScore(s.word())
		if !ok {
			s.at = start
			s.fail("a score")
		}
		s.expect(']')
		id := int32(len(v.tokens))
		v.ids[token], v.tokens, u.scores = id, append(v.tokens, token), append(u.scores, score)
		u.trie.add(token, id)
	})
	if s.err != nil {
		return nil, s.err
	}
	if len(v.tokens) == 0 || len(v.tokens) > maxIDs {
		return nil, malformed("its Unigram model has %d tokens, not from 1 to %d", len(v.tokens), maxIDs)
	}
	if m.UnknownID != nil {
		if u.unknownID = *m.UnknownID; u.unknownID < 0 || int(u.unknownID) >= len(v.tokens) {
			return nil, malformed("unk_id %d is not in the vocabulary", u.unknownID)
		}
	}
	u.bytes, u.unknownScore = v.byteTokens(m.ByteFallback), slices.Min(u.scores)-unknownPenalty
	return u.encode, nil
}

// parseScore reads a number as the reference does, rounding first its digits and then their
// quotient by a power of ten. That last bit decides between spellings that tie.
func parseScore(text string) (score float64, ok bool) {
	score, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(score) || math.IsInf(score, 0) {
		return 0, false
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(text, "-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	power, _ := strconv.Atoi(exponent)
	power -= len(fraction)
	if digits, err := strconv.ParseUint(whole+fraction, 10, 64); err == nil && -308 <= power && power < 0 {
		score = math.Copysign(float64(digits)/math.Pow10(-power), score)
	}
	return score, true
}

// path is the best spelling of a word's beginning: its score, and its last token.
type path struct {
	score    float64
	id, size int32
}

func (u *unigram) encode(e *encoder, word string, _ bool) {
	e.paths = slices.Grow(e.paths[:0], len(word)+1)
	best := e.paths[:len(word)+1]
	clear(best)
	for i, r := range word {
		offer := func(id int32, size int, score float64) {
			if p := &best[i+size]; p.size == 0 || best[i].score+score > p.score {
				*p = path{best[i].score + score, id, int32(size)}
			}
		}
		known := false
		u.trie.prefixes(word[i:], func(id int32, size int) {
			offer(id, size, u.scores[id])
			known = known || size == utf8.RuneLen(r)
		})
		if !known {
			offer(u.unknownID, utf8.RuneLen(r), u.unknownScore)
		}
	}

	// The best path is read from its end. A run of unknown characters counts as one.
	first := len(e.ids)
	for end := len(word); end > 0; {
		start := end
		for start > 0 && best[start].id == u.unknownID {
			start -= int(best[start].size)
		}
		if start == end {
			e.ids = append(e.ids, best[end].id)
			start -= int(best[end].size)
		} else {
			mark := len(e.ids)
			u.fallBack(e, word[start:end])
			slices.Reverse(e.ids[mark:])
		}
		end = start
	}
	slices.Reverse(e.ids[first:])
}

func (u *unigram) fallBack(e *encoder, text string) {
	id, ok := u.ids[text]
	if ok {
		e.ids = append(e.ids, id)
	} else if e.ids, ok = u.bytes.spell(e.ids, text); !ok {
		e.unknown(u.unknownID, text)
	}
}
