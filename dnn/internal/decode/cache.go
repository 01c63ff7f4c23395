// Package decode attends to a paged cache of keys and values, and moves tokens into and out of it.
package decode

import (
	"cmp"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	tileKeys     = 16 // so many keys, from a multiple of it, always share a page
	positionBits = 29 // sums of a few positions still fit a ptx.Int
)

// Cache is dnn.KVCache without its types.
type Cache struct{ Keys, Values, Table, Lengths view.Tensor }

// checkShapes validates a cache of checked tensors, for the [batch, heads, tokens, size] tensor x.
func (c *Cache) checkShapes(name string, x view.Tensor) error {
	batch, pageSize := x.Shape[0], c.Keys.Shape[2]
	switch {
	case x.Rank != 4:
		return view.Invalid("%s has the shape %s; it must be [batch, heads, tokens, size]", name, x.Describe())
	case c.Keys.Rank != 4 || c.Keys.Shape[3] != x.Shape[3]:
		return view.Invalid("Keys has the shape %s; it must be [pages, heads, pageSize, %d]", c.Keys.Describe(), x.Shape[3])
	case c.Table.Absent() && c.Keys.Shape[0] != batch:
		return view.Invalid("Keys has %d pages; without a Table it must have one for each of %d sequences", c.Keys.Shape[0], batch)
	case c.Table.Absent():
	case c.Table.Rank != 2 || c.Table.Shape[0] != batch:
		return view.Invalid("Table has the shape %s; it must have a row of pages for each of %d sequences", c.Table.Describe(), batch)
	case pageSize < tileKeys || pageSize&(pageSize-1) != 0:
		return view.Invalid("a page has %d tokens; it must be a power of two from %d, and Keys [pages, heads, pageSize, size]", pageSize, tileKeys)
	}
	if max(x.Shape[2], pageSize, c.Table.Shape[1])>>positionBits > 0 || c.capacity()>>positionBits > 0 {
		return view.Invalid("a sequence has room for 2²⁹ tokens or more; it must have fewer")
	}
	return cmp.Or(c.Values.Shaped("Values", c.Keys.Dims()...), c.Lengths.Shaped("Lengths", batch))
}

// capacity returns how many tokens a sequence has room for.
func (c *Cache) capacity() int {
	if c.Table.Absent() {
		return c.Keys.Shape[2]
	}
	return c.Keys.Shape[2] * c.Table.Shape[1]
}

// vectors reports whether the rows of every tensor can be moved n elements at a time.
func vectors(n int, tensors ...view.Tensor) bool {
	for _, t := range tensors {
		if t.Shape[3]%n != 0 || !t.Aligned(3, n*t.Data.Type.Size()) {
			return false
		}
	}
	return true
}

// passStrided adds tensors of four dimensions, each followed by its strides.
func passStrided(call kernel.Call, tensors ...view.Tensor) {
	for _, t := range tensors {
		t.Data.Pass(call.Args)
		passStrides(call, t)
	}
}

func passStrides(call kernel.Call, t view.Tensor) {
	for dim, size := range t.Dims() {
		call.AddInts(t.Strides[dim] * min(size-1, 1)) // even a copy of nothing needs an aligned address
	}
}

// strided is a parameter from passStrided.
type strided struct {
	kernel.Buffer
	strides []ptx.Int
}

func declareStrided(k *ptx.Builder, data kernel.Buffer) strided {
	return strided{data, kernel.Ints(k, 4)}
}

func (x strided) offset(index ...ptx.Int) ptx.Int { return kernel.Offset(index, x.strides) }

// passPaging adds the arguments of declarePaging.
func (c *Cache) passPaging(call kernel.Call) {
	for _, t := range [...]view.Tensor{c.Table, c.Lengths} {
		t.Data.Type = view.Int32 // an absent one is an empty buffer
		t.Data.Pass(call.Args)
	}
	shift := positionBits
	if !c.Table.Absent() {
		shift = bits.TrailingZeros(uint(c.Keys.Shape[2]))
	}
	call.AddInts(c.Table.Strides[0], c.Table.Strides[1], c.Lengths.Strides[0], c.Keys.Shape[0], shift, c.capacity())
}

// paging finds tokens, on the device.
type paging struct {
	table, lengths         ptx.In[int32]
	tableStrides           []ptx.Int
	lengthStride           ptx.Int
	pages, shift, capacity ptx.Int
}

func declarePaging(k *ptx.Builder) paging {
	return paging{
		ptx.Param[ptx.In[int32]](k), ptx.Param[ptx.In[int32]](k),
		kernel.Ints(k, 2), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k),
	}
}

// length returns a sequence's, which may be more than the capacity.
func (p paging) length(seq ptx.Int) ptx.Int {
	n := ptx.NewVar(p.capacity)
	seq.Builder().If(p.lengths.Len().GtC(0), func() {
		n.Set(ptx.Convert[int](p.lengths.At(seq.Mul(p.lengthStride))).MaxC(0).MinC(1 << (positionBits + 1)))
	})
	return n.Get()
}

// page returns the number of a position's page, unchecked. If wanted holds, the position is within the capacity; if not, the page is -1.
func (p paging) page(seq, position ptx.Int, wanted ptx.Bool) ptx.Int {
	k := seq.Builder()
	page := ptx.NewVar(ptx.Select(wanted, seq, k.Int(-1)))
	k.If(wanted.And(p.table.Len().GtC(0)), func() {
		page.Set(ptx.Convert[int](p.table.At(kernel.Offset([]ptx.Int{seq, position.Shr(p.shift)}, p.tableStrides))))
	})
	return page.Get()
}

func (p paging) exists(page ptx.Int) ptx.Bool { return page.GeC(0).And(page.Lt(p.pages)) }

// slot returns a position's place in its page.
func (p paging) slot(position ptx.Int) ptx.Int {
	return position.Sub(position.Shr(p.shift).Shl(p.shift))
}
