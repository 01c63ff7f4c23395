package fused

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// PageSize is the number of tokens in a page.
const PageSize = 16

// Pages is one layer's cache. Both are [pages, heads, PageSize, size].
// A token's slot is its page times PageSize, plus its place there.
type Pages struct{ Keys, Values nd.Array }

// heads is what kernels are told of a cache.
type heads struct {
	typ      nd.Type
	kv, size int
}

func (p Pages) heads() heads { return heads{p.Keys.Type, p.Keys.Shape[1], p.Keys.Shape[3]} }

func (h heads) String() string { return fmt.Sprintf("%v_%dx%d", h.typ, h.kv, h.size) }

// at returns where a head of a slot starts, in elements.
func (h heads) at(slot, head ptx.Int) ptx.Int {
	page, place := split(slot, PageSize)
	return page.MulC(h.kv).Add(head).MulC(PageSize).Add(place).MulC(h.size)
}

// Gather copies the keys and values in some slots of a cache to k and v, which are [slots, heads, size].
func Gather(s *driver.Stream, k, v nd.Array, from Pages, slots nd.Array) error {
	call, variant := kernel.NewCall(), gatherer{from.heads()}
	pass(call, k, v, from.Keys, from.Values, slots)
	n := k.Len() / vector(k.Type, variant.size)
	call.AddInts(n)
	return call.Run(s, variant, forItems(s, n))
}

type gatherer struct{ heads }

func (v gatherer) Name() string { return fmt.Sprint("llm_gather_", v.heads) }

func (v gatherer) Define(k *ptx.Builder) {
	k.SetBlock(portableThreads)
	toKeys, toValues, keys, values := each.Output(k, v.typ), each.Output(k, v.typ), each.Input(k, v.typ), each.Input(k, v.typ)
	slots, n, width := each.Input(k, nd.Int32), kernel.Int(k), vector(v.typ, v.size)
	k.EndPrologue()
	for i := range k.GridStride(n) {
		to := i.MulC(width)
		line, col := split(to, v.size)
		row, head := split(line, v.kv)
		from := v.at(slots.At(row).Int(), head).Add(col)
		key, value := keys.Load(from, width), values.Load(from, width)
		toKeys.Store(to, key...)
		toValues.Store(to, value...)
	}
}
