// Package topk finds the k best elements of each row, or segment, of a buffer.
//
// An element stands as an entry: an unsigned integer whose high words are its rank,
// which is least for the best, and whose low words are its position. No two entries
// of a row are equal, so the answer does not depend on the order that threads run in.
//
// There are three methods. Short rows are ranked by counting. For a modest k, one
// pass builds a pyramid of the best of each group of neighbours, and a block for
// each row descends it. A large k takes a radix selection and a merge sort.
package topk

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Problem is one call, whose sizes have been checked against each other.
type Problem struct {
	Kind             Kind
	Src, Values      any // buffers of the kind's type
	Len              int // of Src
	Rows, K          int
	Indices, Offsets memory.Buffer[uint32] // without offsets, the rows are equally long
	IndexWords       int                   // in an index or an offset
}

// longest returns the most elements that a row can have.
func (p Problem) longest() int {
	if p.Offsets.Len() > 0 {
		return p.Len
	}
	return p.Len / p.Rows
}

// args returns the arguments for a [table], and then the others.
func (p Problem) args(others ...any) []any {
	return append([]any{p.Src, p.Values, p.Indices, p.Offsets, p.IndexWords, p.Rows, p.longest(), p.K}, others...)
}

// Run enqueues the work.
func (p Problem) Run(s *driver.Stream, plan Plan) error {
	switch {
	case p.Rows == 0 || p.K == 0:
		return nil
	case uint64(p.K) >= 1<<32:
		return fmt.Errorf("%w: k is %d, and must be below 2³²; sort instead", driver.ErrLimit, p.K)
	case plan.Method == Count:
		return p.count(s)
	case plan.Method == Descend:
		return p.descend(s, plan)
	}
	return p.radix(s, plan)
}

// Kernels returns the kernels of every method, for a plan's constants.
func Kernels(kind Kind, plan Plan) []*ptx.Kernel {
	f := format{kind, plan.Wide}
	return []*ptx.Kernel{
		counting(kind), building(kind, plan.Pyramid), descending(f, plan.FanBits),
		tallying(f), picking(f.layout(), plan.Lanes), collecting(f), sorting(f.layout()), merging(f.layout()), emitting(f),
	}
}

// format is a kind, and whether positions take two words.
type format struct {
	Kind
	wide bool
}

func (f format) layout() layout { return layout{elem.Count(f.wide).Width, (f.size + 3) / 4} }

// layout is how many words each part of an entry has.
type layout struct{ low, high int }

func (l layout) width() int { return l.low + l.high }

func (l layout) entry(rank elem.Words, position ptx.Int) elem.Words {
	return slices.Concat(elem.PackInt(position, l.low == 2), rank)
}

func (l layout) position(entry elem.Words) ptx.Int { return elem.UnpackInt(entry[:l.low]) }

// last returns an entry that comes after every element's.
func (l layout) last(k *ptx.Builder) elem.Words {
	return slices.Repeat(elem.Const(k, ^uint32(0)), l.width())
}

// read returns element i of an array whose elements have width words.
func read(load func(ptx.Int, int) []elem.Word, i ptx.Int, width int) (w elem.Words) {
	step := width & -width
	for j := 0; j < width; j += step {
		w = append(w, load(i.MulC(width).AddC(j), step)...)
	}
	return w
}

// write is the reverse of [read].
func write(store func(ptx.Int, ...elem.Word), i ptx.Int, w elem.Words) {
	step := len(w) & -len(w)
	for j := 0; j < len(w); j += step {
		store(i.MulC(len(w)).AddC(j), w[j:j+step]...)
	}
}

// ceilPow returns the least power of two that is at least n, which is positive.
func ceilPow(n int) int { return 1 << bits.Len(uint(n-1)) }
