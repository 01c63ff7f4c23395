package ops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const note = "codes are integers of 8 or 16 bits, e4m3fn or e5m2"
	for _, domain := range []string{"", "com.microsoft."} {
		op.Register(
			op.Spec{Name: domain + "QuantizeLinear", MinIn: 2, MaxIn: 3, Attrs: "axis block_size output_dtype precision saturate",
				Note: note, Check: checkType("output_dtype"), Plan: quantize},
			op.Spec{Name: domain + "DequantizeLinear", MinIn: 2, MaxIn: 3, Attrs: "axis block_size output_dtype",
				Note: note + ", or int32", Check: checkType("output_dtype"), Plan: dequantize},
		)
	}
	op.Register(
		op.Spec{Name: "DynamicQuantizeLinear", MinIn: 1, Plan: dynamicQuantize},
		op.Spec{Name: "com.microsoft.QLinearAdd", MinIn: 2, MaxIn: 8, Plan: coded("Add", 2)},
		op.Spec{Name: "com.microsoft.QLinearMul", MinIn: 2, MaxIn: 8, Plan: coded("Mul", 2)},
		op.Spec{Name: "com.microsoft.QLinearSigmoid", MinIn: 2, MaxIn: 5, Plan: coded("Sigmoid", 1)},
		op.Spec{Name: "com.microsoft.QLinearLeakyRelu", MinIn: 2, MaxIn: 5, Attrs: "alpha", Plan: coded("LeakyRelu", 1)},
		op.Spec{Name: "com.microsoft.QLinearGlobalAveragePool", MinIn: 5, Attrs: "channels_last", Plan: codedAverage},
		op.Spec{Name: "com.microsoft.QLinearConcat", MinIn: 5, MaxIn: op.Many, Attrs: "axis", Check: needs("axis"), Plan: codedConcat},
	)
}

// spreadScales replaces the scale and the zero point by values that broadcast to the first input.
func spreadScales(n *op.Node) {
	x, block := n.In[0], n.Int("block_size", 0)
	op.Require(block >= 0, "%d is not a block size", block)
	for i := 1; i <= 2; i++ {
		v := n.In[i]
		if v == nil {
			continue
		} else if v.Len() == 1 && (block == 0 || v.Rank() == 0) {
			n.In[i] = n.Reshaped(v)
			continue
		}
		axis := x.Axis(n.Int("axis", 1))
		size := x.Shape[axis]
		if block == 0 {
			op.Require(v.Rank() == 1 && v.Len() == size, "%v should be one number, or one for each index along dimension %d of %v", v, axis, x)
			n.In[i] = along(n, v, axis, x.Rank())
			continue
		}
		block = min(block, max(size, 1))
		count := (size + block - 1) / block
		op.Require(slices.Equal(v.Shape, op.With(x.Shape, axis, count)), "%v should have a number for each block of %d along dimension %d of %v", v, block, axis, x)
		v = n.Reshaped(v, slices.Insert(slices.Clone(v.Shape), axis+1, 1)...)
		v = n.Reshaped(n.Expanded(v, op.With(v.Shape, axis+1, block)...), op.With(x.Shape, axis, count*block)...)
		n.In[i] = n.Sliced(v, span(axis, count*block, 0, size, 1))
	}
}

func quantize(n *op.Node) {
	x, scale, zero, t := n.In[0], n.In[1], n.In[2], nd.Uint8
	if zero != nil {
		t = zero.Type
	}
	t = n.Type("output_dtype", t)
	op.Require(zero == nil || zero.Type == t, "the zero point %v should be of the output's type, %v", zero, t)
	numbers.check(x.Type)
	precision := nd.Float32
	if numbers.check(scale.Type).IsFloat() {
		precision = scale.Type
	}
	precision = floats.check(n.Type("precision", precision))
	spreadScales(n)
	code := func(in []each.Expr) each.Expr {
		q := in[0].Cast(precision).Div(in[1].Cast(precision)).Cast(precision)
		if t.IsInteger() {
			q = q.RoundToEven()
		}
		if zero != nil {
			q = q.Add(in[2])
		}
		return q
	}
	switch {
	case t == nd.E4M3 || t == nd.E5M2:
		n.Set(0, n.Emit("Cast", op.Attrs{"to": graph.CodeOf(t), "saturate": n.Int("saturate", 1)}, n.Mapped(each.Computed(precision), code, n.In...)))
	case t.IsInteger() && t.Size() <= 2:
		lo, count := 0.0, math.Ldexp(1, 8*t.Size())
		if !t.IsUnsigned() {
			lo = -count / 2
		}
		n.Map(t, func(in []each.Expr) each.Expr { return code(in).MaxC(lo).MinC(lo + count - 1) })
	default:
		op.Unsupported("codes of type %v are not supported", t)
	}
}

func dequantize(n *op.Node) {
	codes, shifted := n.SameType(0, 2), n.In[2] != nil
	within := nd.Int32
	if codes == nd.E4M3 || codes == nd.E5M2 {
		within = nd.Float32
	} else if !codes.IsInteger() || codes.Size() > 2 && codes != nd.Int32 {
		op.Unsupported("codes of type %v are not supported", codes)
	}
	t := floats.check(n.Type("output_dtype", floats.check(n.In[1].Type)))
	spreadScales(n)
	n.Map(t, func(in []each.Expr) each.Expr {
		x := in[0].Cast(within)
		if shifted {
			x = x.Sub(in[2].Cast(within))
		}
		return x.Float().Mul(in[1])
	})
}

func dynamicQuantize(n *op.Node) {
	x, flat := n.In[0], op.Attrs{"keepdims": 0}
	op.Require(x.Type == nd.Float32, "%v should be float32", x)
	lo, hi := n.Emit("ReduceMin", flat, x), n.Emit("ReduceMax", flat, x)
	scale := n.Mapped(nd.Float32, func(in []each.Expr) each.Expr {
		width := in[1].MaxC(0).Sub(in[0].MinC(0))
		return each.Where(width.EqC(0), each.Const(1), width).DivC(math.MaxUint8)
	}, lo, hi)
	zero := n.Mapped(nd.Uint8, func(in []each.Expr) each.Expr {
		return in[0].MinC(0).Neg().Div(in[1]).MinC(math.MaxUint8).RoundToEven()
	}, lo, scale)
	for i, v := range []*op.Value{n.Emit("QuantizeLinear", nil, x, scale, zero), scale, zero} {
		if n.Wants(i) {
			n.Set(i, v)
		}
	}
}

// decoded emits the floats of operands that each come as codes, a scale and a zero point.
func decoded(n *op.Node, operands []*op.Value) (all []*op.Value) {
	for v := range slices.Chunk(operands, 3) {
		op.Require(len(v) == 3 && v[0] != nil && v[1] != nil, "an operand lacks its codes or its scale")
		all = append(all, n.Emit("DequantizeLinear", nil, v...))
	}
	return all
}

// encode makes the output y's codes, of type t.
func encode(n *op.Node, y *op.Value, t nd.Type, scale, zero *op.Value) {
	op.Require(scale != nil, "the output's scale is missing")
	n.Set(0, n.Emit("QuantizeLinear", op.Attrs{"output_dtype": graph.CodeOf(t)}, y, scale, zero))
}

// coded plans an operator on codes, as ONNX Runtime's quantiser writes them.
func coded(name string, operands int) func(*op.Node) {
	return func(n *op.Node) {
		last := 3 * operands
		encode(n, n.Emit(name, n.Attrs, decoded(n, n.In[:last])...), n.In[0].Type, n.In[last], n.In[last+1])
	}
}

func codedAverage(n *op.Node) {
	x := n.In[0]
	op.Require(x.Rank() > 2, "%v should have a batch, channels and more", x)
	axes := nd.RowMajor(x.Rank())[2:]
	if n.Bool("channels_last", false) {
		axes = nd.RowMajor(x.Rank() - 1)[1:]
	}
	encode(n, n.Emit("ReduceMean", nil, decoded(n, n.In[:3])[0], op.Ints(axes...)), x.Type, n.In[3], n.In[4])
}

func codedConcat(n *op.Node) {
	encode(n, n.Emit("Concat", n.Attrs, decoded(n, n.In[2:])...), n.In[2].Type, n.In[0], n.In[1])
}
