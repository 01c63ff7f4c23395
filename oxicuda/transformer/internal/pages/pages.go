// Package pages decides what each page of a cache of keys and values holds. It knows no device.
//
// A page is held by the sequences that use it. A full one may be published under its
// tokens and all before them, and can then be found, even once nobody holds it, until
// it is needed for something else.
package pages

// Size is the number of tokens in a page.
const Size = 16

// For returns how many pages hold some tokens.
func For(tokens int) int { return (tokens + Size - 1) / Size }

// Prefix names a run of whole pages of tokens, from the start of a text. Zero is the
// empty one. No name is used twice, so tokens are compared and never hashed to a guess.
type Prefix uint64

type key struct {
	before Prefix
	tokens [Size]int32
}

type page struct {
	holders    int
	key        key
	prefix     Prefix // that ends with this page, or zero if it is not published
	prev, next int32  // in the ring of idle pages
}

// Pool is the pages of one cache.
type Pool struct {
	// The last element heads the ring of idle pages, which is in the order of reuse:
	// unpublished ones, and then the others from the longest idle.
	pages     []page
	idle      int
	published map[key]int32
	latest    Prefix
}

// New returns a pool of n idle pages.
func New(n int) *Pool {
	p := &Pool{pages: make([]page, n+1), published: map[key]int32{}}
	p.pages[n].prev, p.pages[n].next = p.head(), p.head()
	for i := range int32(n) {
		p.link(i, p.pages[n].prev)
	}
	return p
}

// Idle returns how many pages nobody holds.
func (p *Pool) Idle() int { return p.idle }

// Held reports whether anybody holds a page.
func (p *Pool) Held(i int32) bool { return p.pages[i].holders > 0 }

// Take holds an idle page, of which there must be one, and forgets what was in it.
func (p *Pool) Take() int32 {
	i := p.pages[p.head()].next
	if page := &p.pages[i]; page.prefix != 0 {
		delete(p.published, page.key)
		page.prefix = 0
	}
	p.Hold(i)
	return i
}

// Hold adds a holder to a page that Find gave.
func (p *Pool) Hold(i int32) {
	page := &p.pages[i]
	if page.holders++; page.holders == 1 {
		p.pages[page.prev].next, p.pages[page.next].prev = page.next, page.prev
		p.idle--
	}
}

// Release undoes a Take or a Hold.
func (p *Pool) Release(i int32) {
	page := &p.pages[i]
	if page.holders--; page.holders > 0 {
		return
	}
	if page.prefix == 0 {
		p.link(i, p.head())
	} else {
		p.link(i, p.pages[p.head()].prev)
	}
}

// Publish says that a held page has the first Size of some tokens, which follow a prefix,
// and will not change. It returns the longer prefix. If another page has them, that one stays the one to find.
func (p *Pool) Publish(i int32, before Prefix, tokens []int32) Prefix {
	k := key{before, [Size]int32(tokens)}
	if twin, ok := p.published[k]; ok {
		return p.pages[twin].prefix
	}
	p.latest++
	p.published[k], p.pages[i].key, p.pages[i].prefix = i, k, p.latest
	return p.latest
}

// Find returns the pages of the longest published prefix of some tokens. It holds none.
func (p *Pool) Find(tokens []int32) (found []int32, prefix Prefix) {
	for ; len(tokens) >= Size; tokens = tokens[Size:] {
		i, ok := p.published[key{prefix, [Size]int32(tokens)}]
		if !ok {
			break
		}
		found, prefix = append(found, i), p.pages[i].prefix
	}
	return found, prefix
}

func (p *Pool) head() int32 { return int32(len(p.pages) - 1) }

func (p *Pool) link(i, after int32) {
	next := p.pages[after].next
	p.pages[i].prev, p.pages[i].next = after, next
	p.pages[after].next, p.pages[next].prev = i, i
	p.idle++
}
