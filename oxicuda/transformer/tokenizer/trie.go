package tokenizer

// A trie finds the tokens that a text begins with. Its zero value is empty.
type trie struct {
	roots [256]int32 // the node for each first byte, counting from 1
	edges map[uint64]int32
	ids   []int32 // of the token that ends at each node, or none
}

func (t *trie) child(node int32, b byte) int32 {
	if node == 0 {
		return t.roots[b]
	}
	return t.edges[pack(node, int32(b))]
}

func (t *trie) add(token string, id int32) {
	if t.edges == nil {
		t.edges, t.ids = make(map[uint64]int32), []int32{none}
	}
	node := int32(0)
	for _, b := range []byte(token) {
		next := t.child(node, b)
		if next == 0 {
			next = int32(len(t.ids))
			t.ids = append(t.ids, none)
			if node == 0 {
				t.roots[b] = next
			} else {
				t.edges[pack(node, int32(b))] = next
			}
		}
		node = next
	}
	t.ids[node] = id
}

// prefixes calls visit with each token that text begins with, shortest first.
func (t *trie) prefixes(text string, visit func(id int32, size int)) {
	node := int32(0)
	for i := range len(text) {
		if node = t.child(node, text[i]); node == 0 {
			return
		}
		if id := t.ids[node]; id != none {
			visit(id, i+1)
		}
	}
}

// longest returns the longest token that text begins with. The size is zero if there is none.
func (t *trie) longest(text string) (id int32, size int) {
	t.prefixes(text, func(i int32, n int) { id, size = i, n })
	return id, size
}
