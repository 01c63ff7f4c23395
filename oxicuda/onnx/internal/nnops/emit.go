package nnops

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// layerTypes is the note on operators that only package layer computes.
const layerTypes = "float32, float16 and bfloat16"

// maxLayerRank is the most dimensions that package layer takes.
const maxLayerRank = 6

// Layered reports whether package layer computes on that type.
func Layered(t nd.Type) bool { return t == nd.Float32 || t == nd.Float16 || t == nd.BFloat16 }

func requireLayered(x *op.Value) {
	if !Layered(x.Type) {
		op.Unsupported("%v is not supported; it takes %s", x, layerTypes)
	}
}

func requireFloat(x *op.Value) { op.Require(x.Type.IsFloat(), "%v should be floats", x) }

func requireRank(what string, v *op.Value, least, most int) {
	op.Require(v.Rank() >= least, "%s is %v, and should have at least %d dimensions", what, v, least)
	op.Require(v.Rank() <= most, "%s is %v, and should have at most %d dimensions", what, v, most)
}

// requireShape passes an operand that is left out, as the next two do.
func requireShape(what string, v *op.Value, shape ...int) {
	op.Require(v == nil || slices.Equal(v.Shape, shape), "%s is %v, and should have the shape %v", what, v, shape)
}

func requireIndices(what string, v *op.Value, shape ...int) {
	op.Require(v == nil || v.Type.IsInteger(), "%s is %v, and should be integers", what, v)
	requireShape(what, v, shape...)
}

func requireFits(what string, v *op.Value, shape ...int) {
	op.Require(fits(v, shape), "%s is %v, which does not broadcast to %v", what, v, shape)
}

func fits(v *op.Value, shape []int) bool {
	if v == nil {
		return true
	}
	both, err := nd.Broadcast(v.Shape, shape)
	return err == nil && slices.Equal(both, shape)
}

// given reports whether the file's node has input i. It serves a Check, which sees no values.
func given(n *op.Node, i int) bool { return i < len(n.Source.Inputs) && n.Source.Inputs[i] != "" }

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

// setWanted makes the values n's outputs, as far as the file names them.
func setWanted(n *op.Node, all ...*op.Value) {
	for i, v := range all {
		if n.Wants(i) {
			n.Set(i, v)
		}
	}
}

// perChannel returns a vector in the shape that broadcasts along dimension 1 of x.
func perChannel(p *op.Program, v, x *op.Value) *op.Value {
	return p.Reshaped(v, op.With(ones(x.Rank()-1), 0, v.Len())...)
}

// part emits count indices of x along a dimension.
func part(p *op.Program, x *op.Value, dim, start, count int) *op.Value {
	return p.Sliced(x, op.Range{Dim: dim, Start: start, Count: count, Step: 1})
}

// mapped emits an expression of the inputs, which passes may fuse with others.
func mapped(p *op.Program, t nd.Type, e func(x each.Expr) each.Expr, x *op.Value) *op.Value {
	return p.Mapped(t, func(in []each.Expr) each.Expr { return e(in[0]) }, x)
}

func added(p *op.Program, x, y *op.Value) *op.Value {
	if x == nil || y == nil {
		return cmp.Or(x, y)
	}
	return p.Mapped(x.Type, func(in []each.Expr) each.Expr { return in[0].Add(in[1]) }, x, y)
}

// computed emits an expression that has indices or scalars, and so is a kernel of its own.
func computed(p *op.Program, t nd.Type, shape []int, e each.Expr, scalars []float64, in ...*op.Value) *op.Value {
	return p.Define("Compute", func(n *op.Node) {
		n.Info = []any{e, scalars}
		n.Output(0, t, shape...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return each.RunWith(s, out[0], e, scalars, in...) }
	}, in...).Out[0]
}

// reduced emits a reduction along the axes of the first input, which become ones. The others broadcast to it.
func reduced(p *op.Program, t nd.Type, f reduce.Formula, axes []int, in ...*op.Value) *op.Value {
	return p.Define("Reduction", func(n *op.Node) {
		n.Info, n.Follows = f, true
		n.Output(0, t, op.Must(reduce.Shape(in[0].Shape, true, axes...))...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return reduce.RunWith(s, out[0], f, in...) }
	}, in...).Out[0]
}

// axesFrom returns the dimensions of x from one on.
func axesFrom(first int, x *op.Value) []int { return nd.RowMajor(x.Rank())[first:] }

func joined(p *op.Program, axis int, parts ...*op.Value) *op.Value {
	return p.Emit("Concat", op.Attrs{"axis": axis}, parts...)
}

func gathered(p *op.Program, x, indices *op.Value, axis int) *op.Value {
	return p.Emit("Gather", op.Attrs{"axis": axis}, x, indices)
}

// padded emits x with margins along its last dimensions, which hold a value, or else zero.
func padded(p *op.Program, x, value *op.Value, before, after []int) *op.Value {
	none := make([]int, x.Rank()-len(before))
	margins := slices.Concat(none, before, none, after)
	if !slices.ContainsFunc(margins, func(m int) bool { return m != 0 }) {
		return x
	}
	return p.Emit("Pad", nil, x, op.Ints(margins...), value)
}

// table returns indices that planning has worked out from shapes and settings.
func table(values []int32, shape ...int) *op.Value {
	return op.Constant(new(nd.HostOf(values, shape...)))
}
