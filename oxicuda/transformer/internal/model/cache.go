package model

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// PageSize is the number of tokens in a page.
const PageSize = 16

// Cache is pages of keys and values, numbered from zero. Its user decides what each holds.
type Cache struct {
	Pages int

	model  *Model
	layers []pages
}

// pages is one layer's part of a cache. Both are [pages, KVHeads, PageSize, HeadSize].
type pages struct{ keys, values nd.Array }

// PageBytes returns the device memory that a page takes, over all layers.
func (m *Model) PageBytes() int {
	return 2 * len(m.Windows) * m.KVHeads * PageSize * m.HeadSize * m.Type.Size()
}

// NewCache returns a cache of n uninitialised pages. Each layer's keys are one
// allocation, and so are its values.
func (m *Model) NewCache(s *driver.Stream, n int) (*Cache, error) {
	if most := math.MaxInt32 / PageSize; n < 1 || n > most {
		return nil, nd.Invalid("a cache cannot have %d pages; give it from 1 to %d", n, most)
	}
	c := &Cache{Pages: n, model: m, layers: make([]pages, len(m.Windows))}
	for i := range c.layers {
		for _, a := range []*nd.Array{&c.layers[i].keys, &c.layers[i].values} {
			var err error
			if *a, err = nd.New(s, m.Type, n, m.KVHeads, PageSize, m.HeadSize); err != nil {
				c.Close()
				return nil, err
			}
		}
	}
	return c, nil
}

// Close frees the pages, after the work that uses them.
func (c *Cache) Close() {
	for _, l := range c.layers {
		l.keys.Close()
		l.values.Close()
	}
}
