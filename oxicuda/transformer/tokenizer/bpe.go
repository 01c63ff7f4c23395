package tokenizer

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// bpe is byte-pair encoding: a word starts as characters, and neighbours merge in order of rank.
type bpe struct {
	*vocabulary
	merges   map[uint64]merge
	alphabet [0x180]int32 // the ids of the first characters, which include all that stand for bytes
	bytes    *byteTokens

	unknownID    int32
	dropUnknown  bool
	fuseUnknown  bool
	ignoreMerges bool // a word that is a token stays whole
}

type merge struct{ rank, id int32 }

func pack(high, low int32) uint64 { return uint64(high)<<32 | uint64(uint32(low)) }

func newBPE(m *modelSpec, v *vocabulary, vocab, merges *scanner) (stage, error) {
	switch {
	case m.Dropout != 0:
		return nil, unsupported("BPE dropout, which is for training; set it to null")
	case m.Prefix != "" || m.Suffix != "":
		return nil, unsupported("BPE with a continuing_subword_prefix or an end_of_word_suffix")
	case merges == nil:
		return nil, malformed("its BPE model has no merges")
	}
	if err := v.read(vocab); err != nil {
		return nil, err
	}
	b := &bpe{
		vocabulary: v, bytes: v.byteTokens(m.ByteFallback),
		dropUnknown: m.UnknownToken == nil, fuseUnknown: m.FuseUnknown, ignoreMerges: m.IgnoreMerges,
	}
	if !b.dropUnknown {
		b.unknownID = v.find(*m.UnknownToken)
	}
	for r := range b.alphabet {
		b.alphabet[r] = v.find(string(rune(r)))
	}
	return b.encode, b.readMerges(merges)
}

// readMerges reads a list of "a b", or of ["a", "b"].
func (b *bpe) readMerges(s *scanner) error {
	var pairs []uint64
	var ids []int32
	s.list('[', ']', func() {
		var left, right string
		s.peek()
		start := s.at
		if s.take('[') {
			left = s.string()
			s.expect(',')
			right = s.string()
			s.expect(']')
		} else if left, right, _ = strings.Cut(s.string(), " "); left == "#version:" {
			return
		}
		l, r, id := b.find(left), b.find(right), b.find(left+right)
		if min(l, r, id) == none {
			s.at = start
			s.fail("a merge of two tokens into a third")
		}
		pairs, ids = append(pairs, pack(l, r)), append(ids, id)
	})
	b.merges = make(map[uint64]merge, len(pairs))
	for rank, pair := range pairs {
		b.merges[pair] = merge{int32(rank), ids[rank]}
	}
	return s.err
}

func (b *bpe) encode(e *encoder, word string, _ bool) {
	if b.ignoreMerges {
		if id, ok := b.ids[word]; ok {
			e.ids = append(e.ids, id)
			return
		}
	}
	start := len(e.ids)
	b.characters(e, word)
	if len(e.ids) > start+1 {
		e.ids = e.ids[:start+e.merger.run(e.ids[start:], b.merges)]
	}
}

// characters appends the ids that word has before any merge.
func (b *bpe) characters(e *encoder, word string) {
	// As in the reference, an unknown character is held back even past bytes that follow it.
	held := ""
	release := func() {
		if held != "" {
			e.unknown(b.unknownID, held)
			held = ""
		}
	}
	for i, r := range word {
		char := word[i : i+utf8.RuneLen(r)]
		var id int32
		if int(r) < len(b.alphabet) {
			id = b.alphabet[r]
		} else {
			id = b.find(char)
		}
		if id != none {
			release()
			e.ids = append(e.ids, id)
			continue
		}
		var spelled bool
		if e.ids, spelled = b.bytes.spell(e.ids, char); !spelled && !b.dropUnknown {
			if !b.fuseUnknown {
				release()
			}
			held = char
		}
	}
	release()
}

// A merger merges a word of n symbols in O(n log n) steps. The symbols form a linked list, and
// the leaves of a tournament tree whose root is always the next merge.
type merger struct {
	symbols []symbol
	tree    []uint64 // rank and position; a node is the lesser of its children
}

type symbol struct {
	previous, next int32
	merged         int32 // the id that it would make with the next
}

const noMerge = math.MaxUint64

// run merges ids in place, and returns how many are left.
func (m *merger) run(ids []int32, merges map[uint64]merge) int {
	n := len(ids)
	m.symbols, m.tree = slices.Grow(m.symbols[:0], n), slices.Grow(m.tree[:0], 2*n)
	symbols, tree := m.symbols[:n], m.tree[:2*n]
	candidate := func(i int32) uint64 {
		if next := symbols[i].next; int(next) < n {
			if found, ok := merges[pack(ids[i], ids[next])]; ok {
				symbols[i].merged = found.id
				return pack(found.rank, i)
			}
		}
		return noMerge
	}
	update := func(i int32, key uint64) {
		for node := n + int(i); node > 0 && tree[node] != key; node /= 2 {
			tree[node] = key
			key = min(key, tree[node^1])
		}
	}

	for i := range int32(n) {
		symbols[i] = symbol{previous: i - 1, next: i + 1}
		tree[n+int(i)] = candidate(i)
	}
	for node := n - 1; node > 0; node-- {
		tree[node] = min(tree[2*node], tree[2*node+1])
	}
	for tree[1] != noMerge {
		i := int32(uint32(tree[1]))
		s := &symbols[i]
		update(s.next, noMerge)
		ids[i], s.next = s.merged, symbols[s.next].next
		if int(s.next) < n {
			symbols[s.next].previous = i
		}
		if s.previous >= 0 {
			update(s.previous, candidate(s.previous))
		}
		update(i, candidate(i))
	}

	left := 0
	for i := 0; i < n; i = int(symbols[i].next) {
		ids[left] = ids[i]
		left++
	}
	return left
}
