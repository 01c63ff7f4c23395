package fuse

import (
	"iter"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func alike(a, b *op.Value) bool { return a.Type == b.Type && slices.Equal(a.Shape, b.Shape) }

// made returns the node that makes v, if it is that operator's.
func made(v *op.Value, operator string) *op.Node {
	if v == nil || v.Node == nil || v.Node.Op != operator {
		return nil
	}
	return v.Node
}

// operand returns the first input of the node that makes v, if it is that operator's.
func operand(v *op.Value, operator string) *op.Value {
	if n := made(v, operator); n != nil && len(n.In) > 0 {
		return n.In[0]
	}
	return nil
}

// either gives both orders of the two inputs of the node that makes v, if it is that operator's.
func either(v *op.Value, operator string) iter.Seq2[*op.Value, *op.Value] {
	return func(yield func(a, b *op.Value) bool) {
		if n := made(v, operator); n != nil && len(n.In) == 2 && yield(n.In[0], n.In[1]) {
			yield(n.In[1], n.In[0])
		}
	}
}

// number returns v's one element, if that is a constant.
func number(v *op.Value) (float64, bool) {
	if v == nil || !v.Const || v.Len() != 1 {
		return 0, false
	}
	return v.Float(0), true
}

// near reports whether x is c, as nearly as a model of that type would spell it.
func near(x, c float64, t nd.Type) bool {
	tolerance := 0x1p-21
	switch t {
	case nd.Float16:
		tolerance = 0x1p-10
	case nd.BFloat16:
		tolerance = 0x1p-7
	}
	return math.Abs(x-c) <= tolerance*math.Abs(c)
}

// equals reports whether v is exactly that number.
func equals(v *op.Value, c float64) bool {
	x, ok := number(v)
	return ok && x == c
}

// plus returns x if v is x + c.
func plus(v *op.Value, c float64) *op.Value {
	for x, y := range either(v, "Add") {
		if equals(y, c) {
			return x
		}
	}
	return nil
}

// unscaled returns x and c such that v is c·x, by at most one node.
func unscaled(v *op.Value) (*op.Value, float64) {
	for x, y := range either(v, "Mul") {
		if c, ok := number(y); ok && alike(x, v) {
			return x, c
		}
	}
	if n := made(v, "Div"); n != nil && alike(n.In[0], v) {
		if c, ok := number(n.In[1]); ok {
			return n.In[0], 1 / c
		}
	}
	return v, 1
}

// term is a number times some values, however an exporter has grouped them.
type term struct {
	scale   float64
	factors []*op.Value
}

// termOf takes v apart into a few factors. It leaves whole the value that it is told to.
func termOf(v, whole *op.Value) term {
	t, budget := term{scale: 1}, 6
	var add func(v *op.Value)
	add = func(v *op.Value) {
		x, c := unscaled(v)
		mul, pow := made(v, "Mul"), made(v, "Pow")
		switch budget--; {
		case v == whole || budget < 0:
			t.factors = append(t.factors, v)
		case x != v:
			t.scale *= c
			add(x)
		case mul != nil:
			add(mul.In[0])
			add(mul.In[1])
		case pow != nil && exponent(pow) > 0:
			t.factors = append(t.factors, slices.Repeat(pow.In[:1], exponent(pow))...)
		default:
			t.factors = append(t.factors, v)
		}
	}
	if v != nil {
		add(v)
	}
	return t
}

// exponent returns that of a square or a cube, and otherwise zero.
func exponent(pow *op.Node) int {
	for _, e := range []int{2, 3} {
		if len(pow.In) == 2 && equals(pow.In[1], float64(e)) {
			return e
		}
	}
	return 0
}

// power reports whether v is c·xⁿ.
func power(v *op.Value, c float64, x *op.Value, n int) bool {
	t := termOf(v, x)
	return near(t.scale, c, x.Type) && slices.Equal(t.factors, slices.Repeat([]*op.Value{x}, n))
}

// along reports whether v, broadcast to y's shape, varies at most along that dimension.
func along(v, y *op.Value, dim int) bool {
	at := dim - y.Rank() + v.Rank()
	return v.Rank() <= y.Rank() && (v.Len() == 1 || at >= 0 && v.Shape[at] == y.Shape[dim] && v.Len() == y.Shape[dim])
}

// other returns what the only user of v combines it with, if that is the operator and keeps v's shape and type.
func other(v *op.Value, operator string) (with, result *op.Value) {
	if n := v.OnlyUser(); n != nil && single(n) && alike(n.Out[0], v) {
		for x, y := range either(n.Out[0], operator) {
			if x == v && y != v {
				return y, n.Out[0]
			}
		}
	}
	return nil, nil
}

func private(v *op.Value) bool { return v.OnlyUser() != nil }

// uncast looks behind a cast to or from the float32 in which a 16-bit model takes a softmax or a norm.
func uncast(v *op.Value) *op.Value {
	if x := operand(v, "Cast"); x != nil && nnops.Layered(x.Type) && (x.Type == nd.Float32 || v.Type == nd.Float32) {
		return x
	}
	return v
}
