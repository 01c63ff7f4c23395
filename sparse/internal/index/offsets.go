package index

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Expand sets each lines[i] to the number of the line that holds entry i.
func Expand(s *driver.Stream, lines, offsets array.Array) error {
	return count(s, lines, offsets.Slice(1, offsets.Len()), 1)
}

// Compress is the reverse of [Expand], for lines that never decrease.
func Compress(s *driver.Stream, offsets, lines array.Array) error { return count(s, offsets, lines, 0) }

// count sets each dst[i] to the number of sorted's elements that are below i + more.
func count(s *driver.Stream, dst, sorted array.Array, more int) error {
	return kernel.With(dst, sorted).Ints(more).Run(s, kernel.Of(counter{dst.Type}), kit.For(dst.Len()))
}

type counter struct{ index array.Type }

func (c counter) Name() string { return "count_" + c.index.String() }

func (c counter) Define(k *ptx.Builder) {
	dst, sorted, more := kernel.InOut(k, c.index), kernel.In(k, c.index), kernel.Int(k)
	for i := range k.GridStride(dst.Len) {
		dst.Set(i, kernel.Search(k.Int(0), sorted.Len, func(j ptx.Int) ptx.Bool { return sorted.At(j).Lt(i.Add(more)) }))
	}
}
