package model

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
)

// PageSize is the number of tokens in a page.
const PageSize = fused.PageSize

// Cache is pages of keys and values, numbered from zero. Its user decides what each holds.
type Cache struct {
	Pages int

	model  *Model
	layers []fused.Pages
}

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
	c := &Cache{Pages: n, model: m, layers: make([]fused.Pages, len(m.Windows))}
	for i := range c.layers {
		for _, a := range []*nd.Array{&c.layers[i].Keys, &c.layers[i].Values} {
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
		l.Keys.Close()
		l.Values.Close()
	}
}
