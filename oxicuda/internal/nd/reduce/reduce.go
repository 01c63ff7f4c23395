// Package reduce combines the elements of arrays along any of their dimensions.
//
//	err := reduce.Run(s, bias, reduce.Sum, grad)           // down to whatever shape bias has
//	err = reduce.Over(s, best, reduce.ArgMax, logits, -1)
//	err = reduce.RunWith(s, variance, reduce.Formula{Op: reduce.Mean, Before: each.X.Sub(each.Y).Square()}, x, mean)
//
// The order in which elements meet follows from shapes, strides and alignment alone, so
// results repeat bit for bit. Sorting and top-k are in package move.
package reduce

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
)

// Formula is a reduction with an expression on each side. One that is left out changes nothing.
type Formula struct {
	Op      Op
	Before  each.Expr // of the inputs and their indices
	After   each.Expr // of each.X, the result, and each.Y, what the output held
	Scalars []float64 // of both
}

// Shape returns what is left of a shape without those axes, or with ones for them if keep is set.
func Shape(shape []int, keep bool, axes ...int) ([]int, error) {
	axes, err := nd.Axes(axes, len(shape))
	if err != nil {
		return nil, err
	}
	left := make([]int, 0, len(shape))
	for dim, size := range shape {
		if !slices.Contains(axes, dim) {
			left = append(left, size)
		} else if keep {
			left = append(left, 1)
		}
	}
	return left, nil
}

// Over enqueues the reduction of x along the axes, and along none if there are none.
// Out has either [Shape], and any type.
func Over(s *driver.Stream, out nd.Array, op Op, x nd.Array, axes ...int) error {
	kept, err := Shape(x.Shape, true, axes...)
	if err != nil {
		return err
	}
	if dropped, _ := Shape(x.Shape, false, axes...); !slices.Equal(out.Shape, kept) && !slices.Equal(out.Shape, dropped) {
		return nd.Invalid("the %v of %v along %v has the shape %v, but the output is %v", op, x, axes, dropped, out)
	}
	out, _ = out.Reshape(kept...) // ones fit anywhere
	return Run(s, out, op, x)
}

// Run enqueues the reduction of x along the dimensions in which out would be broadcast to x's shape.
func Run(s *driver.Stream, out nd.Array, op Op, x nd.Array) error {
	return RunWith(s, out, Formula{Op: op}, x)
}

// RunWith is Run for a formula, whose inputs broadcast to one shape.
func RunWith(s *driver.Stream, out nd.Array, f Formula, in ...nd.Array) error {
	if f.Op < Sum || f.Op > LastArgMin {
		return nd.Invalid("%d is not a reduction", uint8(f.Op))
	} else if err := nd.CheckOutput(s, f.Op.String(), out, in...); err != nil {
		return err
	}
	types, shapes := make([]nd.Type, len(in)), make([][]int, len(in))
	for i, a := range in {
		types[i], shapes[i] = a.Type, a.Shape
	}
	shape, err := nd.Broadcast(shapes...)
	if err != nil {
		return err
	}
	before, err := each.Compile([]each.Expr{cmp.Or(f.Before, each.X)}, nil, types)
	if err != nil {
		return err
	}
	counts := f.Op.finds() || before.Types[0] == nd.Bool
	if counts && out.Type.IsInteger() && !nd.Computes(s, out.Type) && f.After == (each.Expr{}) {
		return throughInt32(s, out, func(narrow nd.Array) error { return RunWith(s, narrow, f, in...) })
	}
	p := pass{folder: folder{fold: newFold(s, f.Op, before.Types[0], out.Type), before: before}, scalars: f.Scalars, out: []nd.Array{out}}
	if err := p.lay(shape, in); err != nil {
		return err
	}
	if f.Op.finds() {
		if p.count == 0 && out.Len() > 0 {
			return nd.Invalid("the %v of no elements is not defined, and the shape is %v", f.Op, shape)
		} else if p.count > math.MaxInt32 {
			p.second = nd.Int64
		}
	}
	if p.after, err = each.Compile([]each.Expr{cmp.Or(f.After, each.X)}, []nd.Type{out.Type}, []nd.Type{p.result(), out.Type}); err != nil {
		return err
	} else if len(p.after.Indices) > 0 {
		return nd.Invalid("the expression after a %v has no indices; apply it apart", f.Op)
	}
	if err := cmp.Or(supports(s, before.Needs|p.after.Needs|p.needs()), before.Check(f.Scalars), p.after.Check(f.Scalars)); err != nil || out.Len() == 0 {
		return err
	}
	return p.run(s)
}

// throughInt32 gives 64-bit counts and positions to a device that cannot compute in them.
func throughInt32(s *driver.Stream, out nd.Array, write func(nd.Array) error) error {
	narrow, err := nd.NewLike(s, nd.Int32, out)
	if err != nil {
		return err
	}
	defer narrow.Close()
	if err := write(narrow); err != nil {
		return err
	}
	return each.Copy(s, out, narrow)
}

// lay sorts the dimensions into those that are kept and those that are folded, each in the order of the largest input.
func (p *pass) lay(shape []int, in []nd.Array) error {
	out, err := p.out[0].Expand(shape...)
	if err != nil {
		return nd.Invalid("the %v of the shape %v cannot be %v; each size stays or becomes 1", p.op, shape, p.out[0])
	} else if p.operands() > kernel.MaxOperands {
		return nd.Limit("a %v reads too many inputs and indices; compute its expression apart", p.op)
	}
	dims, lead := make([]kernel.Dim, len(shape)), out
	for _, i := range p.before.Inputs {
		a, _ := in[i].Expand(shape...) // the shape came from them
		if p.in = append(p.in, a); len(p.in) == 1 || a.Data.Len() > lead.Data.Len() {
			lead = a
		}
		for dim := range dims {
			dims[dim].Strides[len(p.in)] = a.Strides[dim]
		}
	}
	folded := func(dim int) bool {
		own := dim - len(shape) + p.out[0].Rank()
		return own < 0 || p.out[0].Shape[own] == 1
	}
	number := func(operand int, along func(dim int) bool) int {
		n := 1
		for dim, size := range slices.Backward(shape) {
			if along(dim) {
				dims[dim].Strides[operand], n = n, n*size
			}
		}
		return n
	}
	for i, along := range p.before.Indices {
		if along != each.AllDims {
			if along, err = nd.Axis(along, len(shape)); err != nil {
				return err
			}
		}
		if number(1+len(p.in)+i, func(dim int) bool { return along == each.AllDims || along == dim }) > math.MaxInt32 {
			return nd.Limit("the indices of the shape %v do not fit an int32; take it in parts", shape)
		}
	}
	if p.op.finds() {
		number(p.operands()-1, folded)
	}
	for _, dim := range lead.Order() {
		dims[dim].Size, dims[dim].Strides[0] = shape[dim], out.Strides[dim]
		if folded(dim) {
			p.folded = append(p.folded, dims[dim])
		} else {
			p.kept = append(p.kept, dims[dim])
		}
		if shape[dim] > 1 && lead.Strides[dim] > 0 {
			p.columns = !folded(dim)
		}
	}
	p.kept, p.folded = kernel.Merge(p.kept), kernel.Merge(p.folded)
	p.count = kernel.Steps(p.folded)
	return nil
}
