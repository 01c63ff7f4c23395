package move

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
)

var (
	diagonal   = each.Index(-2).Sub(each.Index(-3)) // the last dimension is that of words
	upperPart  = each.Where(diagonal.Ge(each.Scalar(0)), each.X, each.Const(0))
	lowerPart  = each.Where(diagonal.Le(each.Scalar(0)), each.X, each.Const(0))
	slot       = each.Where(each.X, each.Y.SubC(1), each.Const(math.MaxInt32))
	coordinate = each.X.Div(each.Scalar(0)).Rem(each.Scalar(1))
)

// Triangle enqueues out = x with zeros below diagonal k of its last two dimensions if upper
// is set, and otherwise above it. The main diagonal is 0, and those above are positive. X
// has out's type and broadcasts to it, and may be out.
func Triangle(s *driver.Stream, out, x nd.Array, k int, upper bool) error {
	rank := out.Rank()
	if rank < 2 || rank == nd.MaxRank || x.Type != out.Type {
		return nd.Invalid("a triangle of %v cannot be %v; it needs one type, and from 2 to %d dimensions", x, out, nd.MaxRank-1)
	}
	x, err := x.Expand(out.Shape...)
	if err != nil {
		return err
	}
	part := lowerPart
	if upper {
		part = upperPart
	}
	return each.RunWith(s, words(out), part, []float64{float64(min(max(k, -out.Shape[rank-2]), out.Shape[rank-1]))}, words(x))
}

// OneHot enqueues out = whether each index along an axis is the one in indices, which has
// out's shape without that axis. Values has what stands for no and for yes, in out's type;
// if it is absent they are 0 and 1. Indices may be floats, which are truncated.
func OneHot(s *driver.Stream, out, indices nd.Array, axis int, values nd.Array) error {
	if err := nd.CheckOutput(s, "a one-hot", out, indices, values); err != nil {
		return err
	}
	axis, err := nd.Axis(axis, out.Rank())
	if err != nil {
		return err
	}
	if indices.Absent() || !slices.Equal(indices.Shape, slices.Delete(slices.Clone(out.Shape), axis, axis+1)) {
		return nd.Invalid("the one-hot of %v along dimension %d cannot be %v", indices, axis, out)
	} else if !values.Absent() && (values.Type != out.Type || !slices.Equal(values.Shape, []int{2})) {
		return nd.Invalid("a one-hot of type %v takes two values of that type, and not %v", out.Type, values)
	}
	var own nd.Temporaries
	defer own.Close()
	depth := out.Shape[axis]
	if indices.Type.IsFloat() || indices.Type.Size() < 4 {
		indices, err = own.Keep(each.Cast(s, indices, nd.Int32))
	} else {
		indices, err = readable(s, &own, indices, depth)
	}
	if err != nil {
		return err
	}
	hot, direct := out, values.Absent() && nd.Computes(s, out.Type)
	if !direct {
		if hot, err = own.New(s, nd.Uint8, out.Shape...); err != nil {
			return err
		}
	}
	chosen := each.Where(each.X.LtC(0), each.X.Add(each.Scalar(0)), each.X).Eq(each.Index(axis))
	if err := each.RunWith(s, hot, chosen, []float64{float64(depth)}, indices.Unsqueeze(axis)); err != nil || direct {
		return err
	} else if values.Absent() {
		return each.Copy(s, out, hot)
	}
	sel, _ := Along(values.Shape, hot, 0) // it was made to fit
	return Gather(s, out, values, sel)
}

// Positions waits for the stream, and returns a new int32 array of the row-major places at which x is not zero.
func Positions(s *driver.Stream, x nd.Array) (nd.Array, error) {
	if x.Len() >= math.MaxInt32 {
		return nd.Array{}, nd.Limit("the places in %v do not fit an int32; take it in parts", x)
	} else if x.Len() == 0 {
		return nd.New(s, nd.Int32, 0)
	}
	var own nd.Temporaries
	defer own.Close()
	flags, release, err := each.PackAs(s, x, nd.Bool, nd.RowMajor(x.Rank()))
	defer release()
	if err != nil {
		return nd.Array{}, err
	} else if flags.Absent() {
		return nd.Array{}, nd.Invalid("a search for elements that are not zero needs an array")
	}
	n := x.Len()
	flags, _ = flags.Reshape(n)
	both, err := own.New(s, nd.Int32, 2, n)
	if err != nil {
		return nd.Array{}, err
	}
	slots, places := both.Pick(0, 0), both.Pick(0, 1)
	if err := reduce.Scan(s, slots, reduce.Sum, flags, 0, reduce.ScanOptions{}); err != nil {
		return nd.Array{}, err
	}
	count, err := nd.Download(s, slots.Pick(0, n-1))
	if err != nil {
		return nd.Array{}, err
	}
	return filled(s, nd.Int32, []int{int(count.Int(0))}, func(out nd.Array) error {
		if err := each.RunAll(s, []nd.Array{slots, places}, []each.Expr{slot, each.Position}, nil, flags, slots); err != nil {
			return err
		}
		sel, _ := Along(out.Shape, slots, 0) // it was made to fit
		r, err := sel.route(s, &own, "a search", out, places, out)
		if err != nil {
			return err
		}
		return r.carry(s, carrier{back: true}, out, places)
	})
}

// filled returns a new array that write has filled, if there is anything to fill.
func filled(s *driver.Stream, t nd.Type, shape []int, write func(nd.Array) error) (nd.Array, error) {
	out, err := nd.New(s, t, shape...)
	if err != nil || out.Len() == 0 {
		return out, err
	}
	if err := write(out); err != nil {
		out.Close()
		return nd.Array{}, err
	}
	return out, nil
}

// Nonzero waits for the stream, and returns a new array of type t with the coordinates at which
// x is not zero, in row-major order. It has a row for each dimension, as in ONNX; PyTorch's is its transpose.
func Nonzero(s *driver.Stream, x nd.Array, t nd.Type) (nd.Array, error) {
	if !t.IsInteger() || t.Size() < 4 {
		return nd.Array{}, nd.Invalid("coordinates are integers of 32 bits or more, and not %v", t)
	}
	places, err := Positions(s, x)
	if err != nil {
		return nd.Array{}, err
	}
	defer places.Close()
	return filled(s, t, []int{x.Rank(), places.Len()}, func(out nd.Array) error {
		narrow, err := filled(s, nd.Int32, out.Shape, func(narrow nd.Array) (err error) {
			for dim := 0; dim < x.Rank() && err == nil; dim++ {
				err = each.RunWith(s, narrow.Pick(0, dim), coordinate, []float64{float64(nd.Count(x.Shape[dim+1:])), float64(x.Shape[dim])}, places)
			}
			return err
		})
		if err != nil {
			return err
		}
		defer narrow.Close()
		return each.Copy(s, out, narrow)
	})
}

// Compress waits for the stream, and returns a new array of the slices of x along an axis at
// which a mask is not zero. The mask has one dimension, and may be shorter than the axis.
func Compress(s *driver.Stream, x, mask nd.Array, axis int) (nd.Array, error) {
	axis, err := nd.Axis(axis, x.Rank())
	if err != nil {
		return nd.Array{}, err
	} else if mask.Rank() != 1 || mask.Len() > x.Shape[axis] {
		return nd.Array{}, nd.Invalid("the mask %v does not fit dimension %d of %v", mask, axis, x)
	}
	places, err := Positions(s, mask)
	if err != nil {
		return nd.Array{}, err
	}
	defer places.Close()
	sel, _ := Along(x.Shape, places, axis) // it was made to fit
	return filled(s, x.Type, sel.Shape, func(out nd.Array) error { return Gather(s, out, x, sel) })
}
