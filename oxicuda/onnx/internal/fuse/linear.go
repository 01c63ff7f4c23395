package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// linear is a convolution or a product, as it takes over the nodes after it. Its result
// y is activation(x·w·scale + bias + residual), where scale and bias go along the channels.
type linear struct {
	*op.Program
	w, scale, bias, residual *op.Value
	activation               dnn.Activation
	y                        *op.Value

	channel int // y's dimension
	filter  int // w's dimension for the same, or -1 if w cannot be scaled
	applies func(dnn.Activation) bool
}

// productActivations is those that a product's own kernel applies.
var productActivations = []dnn.Activation{dnn.ReLU, dnn.GELU, dnn.GELUTanh, dnn.SiLU}

func fuseLinear(p *op.Program) {
	for n := range working(p) {
		if !nnops.Layered(n.Out[0].Type) {
			continue
		}
		switch c := n.Info.(type) {
		case nnops.Convolution:
			l := linearOf(n, c.Activation, 1)
			if l.applies = func(dnn.Activation) bool { return true }; c.Transposed {
				l.filter = -1
			}
			if l.grow() {
				c.Activation = l.activation
				p.Replace(l.y, c.Emit(p, n.In[0], l.weights(), l.bias, l.residual))
			}
		case nnops.Product:
			l := linearOf(n, c.Activation, n.Out[0].Rank()-1)
			l.filter, l.applies = 1, func(f dnn.Activation) bool { return slices.Contains(productActivations, f) }
			if plainProduct(n) && l.grow() {
				c.Activation = l.activation
				p.Replace(l.y, c.Emit(p, n.In[0], l.weights(), l.bias, l.residual))
			}
		}
	}
}

func linearOf(n *op.Node, f dnn.Activation, channel int) *linear {
	return &linear{Program: n.Program, w: n.In[1], bias: n.In[2], residual: n.In[3], activation: f, y: n.Out[0], channel: channel}
}

// plainProduct reports whether a product is by one matrix, and any bias is a row.
func plainProduct(n *op.Node) bool {
	y, bias := n.Out[0], n.In[2]
	return n.In[1].Rank() == 2 && n.In[0].Type == y.Type && (bias == nil || along(bias, y, y.Rank()-1))
}

// grow takes over all that it can, and reports whether that was anything.
func (l *linear) grow() bool {
	first := l.y
	for l.activation == dnn.None {
		n := l.y.OnlyUser()
		if n == nil || n.Expr == nil || !alike(n.Out[0], l.y) || !l.take(n) {
			break
		}
		l.y = n.Out[0]
	}
	return l.y != first
}

func (l *linear) take(n *op.Node) bool {
	if f := activationOf(n); f != dnn.None {
		if l.applies(f) && n.In[0] == l.y {
			l.activation = f
		}
		return l.activation == f
	}
	addend, _ := other(l.y, "Add")
	factor, _ := other(l.y, "Mul")
	first := n.In[0] == l.y
	switch {
	case l.perChannel(addend):
		l.shift(each.Expr.Add, addend)
	case addend != nil && l.residual == nil && alike(addend, l.y):
		l.residual = addend
	case n.Op == "Sub" && first && l.perChannel(n.In[1]):
		l.shift(each.Expr.Sub, n.In[1])
	case !l.w.Const || l.filter < 0 || l.residual != nil || l.bias != nil && !l.bias.Const:
		return false
	case l.perChannel(factor):
		l.stretch(each.Expr.Mul, factor)
	case n.Op == "Div" && first && l.perChannel(n.In[1]):
		l.stretch(each.Expr.Div, n.In[1])
	case n.Op == "BatchNormalization" && first && l.perChannel(n.In[1]) && l.perChannel(n.In[2]):
		l.stretch(each.Expr.Mul, n.In[1])
		l.shift(each.Expr.Add, n.In[2])
	default:
		return false
	}
	return true
}

func (l *linear) perChannel(v *op.Value) bool { return v != nil && v.Const && along(v, l.y, l.channel) }

type arithmetic func(x, y each.Expr) each.Expr

// combine returns a vector with an element for each channel. Where x is nil, it stands for identity.
func (l *linear) combine(x *op.Value, identity float64, f arithmetic, y *op.Value) *op.Value {
	if x == nil {
		x = op.Scalar(nd.Float32, identity)
	}
	return l.Define("Map", func(n *op.Node) {
		n.MapTo(nd.Float32, l.y.Shape[l.channel:l.channel+1], func(in []each.Expr) each.Expr { return f(in[0], in[1]) })
	}, l.Reshaped(x, x.Len()), l.Reshaped(y, y.Len())).Out[0]
}

func (l *linear) shift(f arithmetic, by *op.Value) { l.bias = l.combine(l.bias, 0, f, by) }

func (l *linear) stretch(f arithmetic, by *op.Value) {
	if l.scale = l.combine(l.scale, 1, f, by); l.bias != nil {
		l.bias = l.combine(l.bias, 0, f, by)
	}
}

// weights returns w with the scale in it, which rounds it only once.
func (l *linear) weights() *op.Value {
	if l.scale == nil {
		return l.w
	}
	shape := slices.Repeat([]int{1}, l.w.Rank())
	shape[l.filter] = l.scale.Len()
	return l.Mapped(l.w.Type, func(in []each.Expr) each.Expr { return in[0].Mul(in[1]) }, l.w, l.Reshaped(l.scale, shape...))
}
