package move

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const threads = 256

// The operands of a route's dimensions.
const (
	dense  = iota // the array with the selection's shape
	sparse        // the array that is selected from
	firstIndex
)

// route is a selection between two arrays.
type route struct {
	dims    []kernel.Dim // the selection's
	indices []nd.Array
	jumps   []kernel.Dim // for each index, the sparse dimension that it is along
}

// route checks the operands of a call that writes out, which is one of the two arrays.
func (sel Selection) route(s *driver.Stream, own *nd.Temporaries, op string, out, selected, from nd.Array) (r route, err error) {
	if selected.Type != from.Type || !slices.Equal(from.Shape, sel.from) || !slices.Equal(selected.Shape, sel.Shape) {
		return r, nd.Invalid("%s selects %v from %v in one type, but has %v and %v", op, sel.Shape, sel.from, selected, from)
	}
	r.dims = make([]kernel.Dim, len(sel.Shape))
	for dim, size := range sel.Shape {
		r.dims[dim].Size, r.dims[dim].Strides[dense] = size, selected.Strides[dim]
		if followed := sel.follows[dim]; followed >= 0 {
			r.dims[dim].Strides[sparse] = from.Strides[followed]
		}
	}
	for n, i := range sel.indices {
		if err := nd.CheckOutput(s, op, out, i.Array); err != nil {
			return r, err
		}
		a, err := readable(s, own, i.Array, from.Shape[i.along])
		if err != nil {
			return r, err
		}
		for dim, size := range a.Shape {
			if size > 1 {
				r.dims[i.first+dim].Strides[firstIndex+n] = a.Strides[dim]
			}
		}
		r.indices = append(r.indices, a)
		r.jumps = append(r.jumps, kernel.Dim{Size: from.Shape[i.along], Strides: [kernel.MaxOperands]int{sparse: from.Strides[i.along]}})
	}
	return r, nil
}

// narrowed is a 64-bit index, given as its words, as an int32 that is out of range if that is. Scalar 0 is whether it has a sign.
var narrowed = each.Where(each.Y.Eq(each.X.Shr(each.Const(31))).And(each.X.GeC(0).Or(each.Scalar(0).NeC(0))), each.X, each.Const(math.MaxInt32))

// readable returns indices below a size in a type that the device can compare with it.
func readable(s *driver.Stream, own *nd.Temporaries, a nd.Array, size int) (nd.Array, error) {
	if size > math.MaxInt32 && a.Type.Size() < 8 {
		return own.Keep(each.Cast(s, a, nd.Int64))
	} else if nd.Computes(s, a.Type) {
		return a, nil
	}
	narrow, err := own.New(s, nd.Int32, a.Shape...)
	if err != nil {
		return narrow, err
	}
	w, signed := words(a).As(nd.Int32), 1.0
	if a.Type.IsUnsigned() {
		signed = 0
	}
	return narrow, each.RunWith(s, narrow, narrowed, []float64{signed}, w.Pick(a.Rank(), 0), w.Pick(a.Rank(), 1))
}

func unsigned(size int) nd.Type {
	return [...]nd.Type{1: nd.Uint8, 2: nd.Uint16, 4: nd.Uint32, 8: nd.Uint64}[size]
}

// words returns a's bits with a new last dimension, of two words for a 64-bit type and otherwise of one element.
func words(a nd.Array) nd.Array {
	size := min(a.Type.Size(), 4)
	n := a.Type.Size() / size
	w := nd.Array{Data: a.Data, Type: unsigned(size), Shape: append(slices.Clone(a.Shape), n)}
	for _, stride := range a.Strides {
		w.Strides = append(w.Strides, n*stride)
	}
	w.Strides = append(w.Strides, 1)
	return w
}

// unit is the bits that a thread moves at once.
type unit struct {
	of     nd.Type
	vector int
}

// widen finds the largest unit, up to 16 bytes, that a route's neighbours can go in. It returns the
// inner dimensions merged and counted in units, and restates their strides and all others in its type.
func widen(a, b nd.Array, inner []kernel.Dim, others ...[]kernel.Dim) (unit, []kernel.Dim) {
	size, inner := a.Type.Size(), kernel.Merge(inner)
	last := &inner[len(inner)-1]
	group, outer := 1, append([][]kernel.Dim{inner[:len(inner)-1]}, others...)
	if last.Strides == [kernel.MaxOperands]int{dense: 1, sparse: 1} {
		multiple := last.Size | (16|a.Data.Alignment()|b.Data.Alignment()|a.Data.Len()|b.Data.Len())/size
		for _, d := range slices.Concat(outer...) {
			multiple |= d.Strides[dense] | d.Strides[sparse]
		}
		group = multiple & -multiple
		*last = last.Grouped(group)
	}
	word := min(group*size, 4)
	for _, dims := range append(others, inner) {
		for dim := range dims {
			strides := &dims[dim].Strides
			strides[dense], strides[sparse] = strides[dense]*size/word, strides[sparse]*size/word
		}
	}
	return unit{unsigned(word), group * size / word}, kernel.Merge(inner)
}

// indexTypes is what a kernel knows of a route's indices.
type indexTypes [MaxIndices]nd.Type

// pass adds the arguments for [indexTypes.declare], and returns the types.
func (r route) pass(c kernel.Call, dims []kernel.Dim) (types indexTypes) {
	c.AddWalk(dims, firstIndex+len(r.indices))
	for i, a := range r.indices {
		types[i] = a.Type
		each.Pass(c, a)
		c.AddInts(r.jumps[i].Size, r.jumps[i].Strides[sparse])
	}
	return types
}

// locator gives the two ends of step n, and whether its indices are in range. If not, the sparse end is that of index zero.
type locator func(n ptx.Int) (ends []ptx.Int, valid ptx.Bool)

func (types indexTypes) declare(k *ptx.Builder, rank int) (steps ptx.Int, locate locator) {
	count := slices.Index(append(types[:], 0), 0)
	walk := kernel.NewWalk(k, rank, firstIndex+count)
	buffers, sizes, strides := make([]each.Buffer, count), make([]ptx.Int, count), make([]ptx.Int, count)
	for i := range count {
		buffers[i], sizes[i], strides[i] = each.Input(k, types[i]), kernel.Int(k), kernel.Int(k)
	}
	return walk.Steps, func(n ptx.Int) ([]ptx.Int, ptx.Bool) {
		ends, valid := walk.Offsets(n), ptx.Const(k, true)
		for i, b := range buffers {
			x := b.At(ends[firstIndex+i])
			if types[i].Size() < 4 {
				x = x.Cast(nd.Int32)
			}
			size, zero := each.FromInt(x.Type(), sizes[i]), each.Integer(k, x.Type(), 0)
			x = each.Select(x.Lt(zero).Bool(), x.Add(size), x)
			within := zero.Le(x).Bool().And(x.Lt(size).Bool())
			ends[sparse], valid = ends[sparse].Add(each.Select(within, x, zero).Int().Mul(strides[i])), valid.And(within)
		}
		return ends, valid
	}
}

// inOrder returns dimensions as they nest in one operand, the outermost first.
func inOrder(dims []kernel.Dim, operand int) []kernel.Dim {
	slices.SortStableFunc(dims, func(a, b kernel.Dim) int { return cmp.Compare(b.Strides[operand], a.Strides[operand]) })
	return dims
}
