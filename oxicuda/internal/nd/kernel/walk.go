package kernel

import (
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// MaxOperands is the most arrays that share a [Walk].
const MaxOperands = 10

// Dim is a dimension that several arrays share, with the stride of each.
type Dim struct {
	Size    int
	Strides [MaxOperands]int
}

// Merge joins the neighbours that every array runs straight through, in place. At least one is left.
func Merge(dims []Dim) []Dim {
	merged := dims[:0]
	for _, d := range dims {
		switch last := len(merged) - 1; {
		case d.Size == 0:
			return append(dims[:0], Dim{})
		case d.Size == 1:
		case last >= 0 && merged[last].Strides == d.Grouped(d.Size).Strides:
			merged[last] = Dim{merged[last].Size * d.Size, d.Strides}
		default:
			merged = append(merged, d)
		}
	}
	if len(merged) == 0 {
		return append(merged, Dim{Size: 1})
	}
	return merged
}

// Grouped returns the dimension that takes n of d's steps at a time.
func (d Dim) Grouped(n int) Dim {
	d.Size /= n
	for i := range d.Strides {
		d.Strides[i] *= n
	}
	return d
}

// Steps returns the product of the sizes.
func Steps(dims []Dim) int {
	n := 1
	for _, d := range dims {
		n *= d.Size
	}
	return n
}

// CheckWalk refuses dimensions whose steps a [kit.Divisor] cannot tell apart.
func CheckWalk(dims []Dim) error {
	if n := Steps(dims); len(dims) > 1 && n > math.MaxInt32 {
		return nd.Limit("%d elements that are not evenly spaced are too many; take them in parts", n)
	}
	return nil
}

// Walk finds elements of several arrays from their row-major place in shared dimensions.
type Walk struct {
	Steps   ptx.Int
	sizes   []kit.Divisor
	strides [][]ptx.Int
}

// NewWalk declares parameters, whose arguments come from [Call.AddWalk].
func NewWalk(k *ptx.Builder, rank, operands int) Walk {
	w := Walk{Int(k), NewDivisors(k, rank-1), make([][]ptx.Int, rank)}
	for dim := range w.strides {
		for range operands {
			w.strides[dim] = append(w.strides[dim], Int(k))
		}
	}
	return w
}

// AddWalk adds dimensions that have been merged, and have passed [CheckWalk].
func (c Call) AddWalk(dims []Dim, operands int) {
	c.AddInts(Steps(dims))
	for _, d := range dims[1:] {
		kit.AddDivisors(c.Args, d.Size)
	}
	for i := range dims {
		c.AddInts(dims[i].Strides[:operands]...)
	}
}

// Offsets returns where step n is in each array. They count from the offsets of another walk, if any are given.
func (w Walk) Offsets(n ptx.Int, from ...ptx.Int) []ptx.Int {
	offsets := append([]ptx.Int(nil), from...)
	for dim := len(w.sizes); dim >= 0; dim-- {
		index := n
		if dim > 0 {
			n, index = w.sizes[dim-1].Split(n)
		}
		for i, stride := range w.strides[dim] {
			if i == len(offsets) {
				offsets = append(offsets, index.Mul(stride))
			} else {
				offsets[i] = offsets[i].Add(index.Mul(stride))
			}
		}
	}
	return offsets
}

// Cover returns how many groups of a size hold n things.
func Cover(n, size int) int { return (n + size - 1) / size }

// Log2 returns the exponent of the least power of two that is at least n.
func Log2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
