package tensor_test

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

type (
	T  = *tensor.Tensor
	v  = []T
	in = []input
)

// operation is a row of the table: a function of some inputs, and the same in PyTorch, of
// a, b, c and so on. One with random numbers has no counterpart there.
type operation struct {
	name   string
	inputs in
	f      func(v) T
	torch  string
}

func operations() []operation {
	return []operation{
		{"Neg", in{f(2, 3)}, func(x v) T { return x[0].Neg() }, `a.neg()`},
		{"Abs", in{f(2, 3)}, func(x v) T { return x[0].Abs() }, `a.abs()`},
		{"Sign", in{f(2, 3)}, func(x v) T { return x[0].Sign() }, `a.sign()`},
		{"Square", in{f(2, 3)}, func(x v) T { return x[0].Square() }, `a.square()`},
		{"Exp", in{f(2, 3)}, func(x v) T { return x[0].Exp() }, `a.exp()`},
		{"Exp2", in{f(2, 3)}, func(x v) T { return x[0].Exp2() }, `a.exp2()`},
		{"Expm1", in{f(2, 3)}, func(x v) T { return x[0].Expm1() }, `a.expm1()`},
		{"Log1p", in{f(2, 3)}, func(x v) T { return x[0].Log1p() }, `a.log1p()`},
		{"Sin", in{f(2, 3)}, func(x v) T { return x[0].Sin() }, `a.sin()`},
		{"Cos", in{f(2, 3)}, func(x v) T { return x[0].Cos() }, `a.cos()`},
		{"Tan", in{f(2, 3)}, func(x v) T { return x[0].Tan() }, `a.tan()`},
		{"Asin", in{f(2, 3)}, func(x v) T { return x[0].Asin() }, `a.asin()`},
		{"Acos", in{f(2, 3)}, func(x v) T { return x[0].Acos() }, `a.acos()`},
		{"Atan", in{f(2, 3)}, func(x v) T { return x[0].Atan() }, `a.atan()`},
		{"Sinh", in{f(2, 3)}, func(x v) T { return x[0].Sinh() }, `a.sinh()`},
		{"Cosh", in{f(2, 3)}, func(x v) T { return x[0].Cosh() }, `a.cosh()`},
		{"Tanh", in{f(2, 3)}, func(x v) T { return x[0].Tanh() }, `a.tanh()`},
		{"Asinh", in{f(2, 3)}, func(x v) T { return x[0].Asinh() }, `a.asinh()`},
		{"Atanh", in{f(2, 3)}, func(x v) T { return x[0].Atanh() }, `a.atanh()`},
		{"Erf", in{f(2, 3)}, func(x v) T { return x[0].Erf() }, `a.erf()`},
		{"Erfc", in{f(2, 3)}, func(x v) T { return x[0].Erfc() }, `a.erfc()`},
		{"Erfinv", in{f(2, 3)}, func(x v) T { return x[0].Erfinv() }, `a.erfinv()`},
		{"Sigmoid", in{f(2, 3)}, func(x v) T { return x[0].Sigmoid() }, `a.sigmoid()`},
		{"ReLU", in{f(2, 3)}, func(x v) T { return x[0].ReLU() }, `a.relu()`},
		{"Sqrt", in{positive(2, 3)}, func(x v) T { return x[0].Sqrt() }, `a.sqrt()`},
		{"Rsqrt", in{positive(2, 3)}, func(x v) T { return x[0].Rsqrt() }, `a.rsqrt()`},
		{"Reciprocal", in{positive(2, 3)}, func(x v) T { return x[0].Reciprocal() }, `a.reciprocal()`},
		{"Log", in{positive(2, 3)}, func(x v) T { return x[0].Log() }, `a.log()`},
		{"Log2", in{positive(2, 3)}, func(x v) T { return x[0].Log2() }, `a.log2()`},
		{"Log10", in{positive(2, 3)}, func(x v) T { return x[0].Log10() }, `a.log10()`},
		{"Acosh", in{positive(2, 3)}, func(x v) T { return x[0].AddC(1).Acosh() }, `(a + 1).acosh()`},
		{"Floor", in{f(2, 3)}, func(x v) T { return x[0].MulC(2.2).Floor() }, `(a * 2.2).floor()`},
		{"Ceil", in{f(2, 3)}, func(x v) T { return x[0].MulC(2.2).Ceil() }, `(a * 2.2).ceil()`},
		{"Round", in{f(2, 3)}, func(x v) T { return x[0].MulC(2.2).Round() }, `(a * 2.2).round()`},
		{"Trunc", in{f(2, 3)}, func(x v) T { return x[0].MulC(2.2).Trunc() }, `(a * 2.2).trunc()`},
		{"Floor of integers", in{ints(-3, 4)}, func(x v) T { return x[0].Floor() }, `a.floor()`},
		{"GELU", in{f(2, 3)}, func(x v) T { return x[0].GELU() }, `F.gelu(a)`},
		{"SiLU", in{f(2, 3)}, func(x v) T { return x[0].SiLU() }, `F.silu(a)`},
		{"Activate", in{f(2, 3)}, func(x v) T { return x[0].Activate(dnn.LeakyReLU(0.25)) }, `F.leaky_relu(a, 0.25)`},
		{"Gate", in{f(2, 3), f(2, 3)}, func(x v) T { return x[0].Gate(x[1], dnn.SiLU) }, `F.silu(a) * b`},
		{"IsNaN", in{ints(-1, 0, 1)}, func(x v) T { return x[0].Log().IsNaN() }, `a.log().isnan()`},
		{"IsInf", in{ints(-1, 0, 1)}, func(x v) T { return x[0].Log().IsInf() }, `a.log().isinf()`},
		{"IsFinite", in{ints(-1, 0, 1)}, func(x v) T { return x[0].Log().IsFinite() }, `a.log().isfinite()`},

		// Two operands, and their types.
		{"Add", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].Add(x[1]) }, `a + b`},
		{"AddC", in{f(2, 3)}, func(x v) T { return x[0].AddC(0.3) }, `a + 0.3`},
		{"Sub", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].Sub(x[1]) }, `a - b`},
		{"SubC", in{f(2, 3)}, func(x v) T { return x[0].SubC(0.3) }, `a - 0.3`},
		{"Mul", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].Mul(x[1]) }, `a * b`},
		{"MulC", in{f(2, 3)}, func(x v) T { return x[0].MulC(0.3) }, `a * 0.3`},
		{"Div", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].Div(x[1]) }, `a / b`},
		{"DivC", in{f(2, 3)}, func(x v) T { return x[0].DivC(0.3) }, `a / 0.3`},
		{"FloorDiv", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].FloorDiv(x[1]) }, `a.div(b, rounding_mode="floor")`},
		{"FloorDivC", in{f(2, 3)}, func(x v) T { return x[0].FloorDivC(0.3) }, `a.div(0.3, rounding_mode="floor")`},
		{"Mod", in{f(2, 1, 3), positive(2, 1)}, func(x v) T { return x[0].Mod(x[1]) }, `a % b`},
		{"ModC", in{f(2, 3)}, func(x v) T { return x[0].ModC(0.3) }, `a % 0.3`},
		{"Pow", in{positive(2, 3), f(3)}, func(x v) T { return x[0].Pow(x[1]) }, `a ** b`},
		{"PowC", in{f(2, 3)}, func(x v) T { return x[0].PowC(3) }, `a ** 3`},
		{"Mul by itself", in{f(2, 3)}, func(x v) T { return x[0].Mul(x[0]).Add(x[0]) }, `a * a + a`},
		{"Add to itself", in{f(2, 3)}, func(x v) T { return x[0].Add(x[0]) }, `a + a`},
		{"Eq", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Eq(x[1]) }, `a == b`},
		{"EqC", in{ints(1, 2, 3)}, func(x v) T { return x[0].EqC(2) }, `a == 2`},
		{"Ne", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Ne(x[1]) }, `a != b`},
		{"NeC", in{ints(1, 2, 3)}, func(x v) T { return x[0].NeC(2) }, `a != 2`},
		{"Lt", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Lt(x[1]) }, `a < b`},
		{"LtC", in{ints(1, 2, 3)}, func(x v) T { return x[0].LtC(2) }, `a < 2`},
		{"Le", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Le(x[1]) }, `a <= b`},
		{"LeC", in{ints(1, 2, 3)}, func(x v) T { return x[0].LeC(2) }, `a <= 2`},
		{"Gt", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Gt(x[1]) }, `a > b`},
		{"GtC", in{ints(1, 2, 3)}, func(x v) T { return x[0].GtC(2) }, `a > 2`},
		{"Ge", in{ints(1, 2, 3), ints(2)}, func(x v) T { return x[0].Ge(x[1]) }, `a >= b`},
		{"GeC", in{ints(1, 2, 3)}, func(x v) T { return x[0].GeC(2) }, `a >= 2`},
		{"Maximum", in{f(2, 3), f(3)}, func(x v) T { return x[0].Maximum(x[1]) }, `a.maximum(b)`},
		{"Minimum", in{f(2, 3), f(3)}, func(x v) T { return x[0].Minimum(x[1]) }, `a.minimum(b)`},
		{"Atan2", in{f(2, 3), f(3)}, func(x v) T { return x[0].Atan2(x[1]) }, `a.atan2(b)`},
		{"And", in{bools(1, 1, 0, 0), bools(1, 0, 1, 0)}, func(x v) T { return x[0].And(x[1]) }, `a & b`},
		{"Or", in{bools(1, 1, 0, 0), bools(1, 0, 1, 0)}, func(x v) T { return x[0].Or(x[1]) }, `a | b`},
		{"Xor", in{bools(1, 1, 0, 0), bools(1, 0, 1, 0)}, func(x v) T { return x[0].Xor(x[1]) }, `a ^ b`},
		{"Not", in{bools(1, 0)}, func(x v) T { return x[0].Not() }, `~a`},
		{"Clamp", in{f(2, 3)}, func(x v) T { return x[0].Clamp(-0.3, 0.4) }, `a.clamp(-0.3, 0.4)`},
		{"Clamp below", in{f(2, 3)}, func(x v) T { return x[0].Clamp(0.1, math.Inf(1)) }, `a.clamp(min=0.1)`},
		{"Clamp above", in{f(2, 3)}, func(x v) T { return x[0].Clamp(math.Inf(-1), 0.1) }, `a.clamp(max=0.1)`},
		{"Where", in{f(2, 3), f(), bools(1, 0, 1)}, func(x v) T { return tensor.Where(x[2], x[0], x[1]) }, `torch.where(c, a, b)`},
		{"MaskedFill", in{f(2, 3), bools(1, 0, 1)}, func(x v) T { return x[0].MaskedFill(x[1], 7) }, `a.masked_fill(b, 7)`},
		{"Div of integers", in{ints(7, -7), ints(2)}, func(x v) T { return x[0].Div(x[1]) }, `a / b`},
		{"FloorDiv of integers", in{ints(7, -7), ints(2)}, func(x v) T { return x[0].FloorDiv(x[1]) }, `a.div(b, rounding_mode="floor")`},
		{"integers and a fraction", in{ints(7, -7)}, func(x v) T { return x[0].MulC(0.5) }, `a * 0.5`},
		{"integers and floats", in{ints(7, -7), f(2)}, func(x v) T { return x[0].Mul(x[1]) }, `a * b`},
		{"bools and floats", in{bools(1, 0), f(2)}, func(x v) T { return x[0].Mul(x[1]) }, `a * b`},
		{"bools and a scalar", in{bools(1, 0), f()}, func(x v) T { return x[0].Mul(x[1]) }, `a * b`},
		{"bools and a number", in{bools(1, 0)}, func(x v) T { return x[0].AddC(2) }, `a + 2`},
		{"signed and unsigned", in{ints(200, 3), ints(100, -5)}, func(x v) T { return x[0].To(tensor.Uint8).Add(x[1].To(tensor.Int8)) }, `a.to(torch.uint8) + b.to(torch.int8)`},
		{"a scalar of a wider type", in{ints(1, 2), ints(3)}, func(x v) T { return x[0].To(tensor.Float16).Add(x[1].To(tensor.Float32).Reshape()) }, `a.half() + b.float().reshape(())`},
		{"both half types", in{ints(1, 2)}, func(x v) T { return x[0].To(tensor.Float16).Add(x[0].To(tensor.BFloat16)) }, `a.half() + a.bfloat16()`},

		// Views and copies.
		{"Reshape", in{f(2, 3, 2)}, func(x v) T { return x[0].Reshape(3, -1) }, `a.reshape(3, -1)`},
		{"Reshape by a copy", in{f(2, 3, 2)}, func(x v) T { return x[0].T().Reshape(-1) }, `a.mT.reshape(-1)`},
		{"Flatten", in{f(2, 3, 2)}, func(x v) T { return x[0].Flatten(1, -1) }, `a.flatten(1, -1)`},
		{"Unflatten", in{f(2, 3, 2)}, func(x v) T { return x[0].Unflatten(1, 1, -1) }, `a.unflatten(1, (1, -1))`},
		{"Unsqueeze", in{f(2, 3, 2)}, func(x v) T { return x[0].Unsqueeze(-1) }, `a.unsqueeze(-1)`},
		{"Squeeze", in{f(2, 3, 2)}, func(x v) T { return x[0].Reshape(1, 12, 1).Squeeze(1, 2) }, `a.reshape(1, 12, 1).squeeze((1, 2))`},
		{"Permute", in{f(2, 3, 2)}, func(x v) T { return x[0].Permute(2, 0, 1) }, `a.permute(2, 0, 1)`},
		{"Transpose", in{f(2, 3, 2)}, func(x v) T { return x[0].Transpose(0, -1) }, `a.transpose(0, -1)`},
		{"Expand", in{f(2, 3, 2)}, func(x v) T { return x[0].Unsqueeze(1).Expand(-1, 2, -1, -1) }, `a.unsqueeze(1).expand(-1, 2, -1, -1)`},
		{"Select", in{f(2, 3, 2)}, func(x v) T { return x[0].Select(1, -1) }, `a.select(1, -1)`},
		{"Diagonal", in{f(2, 3, 2)}, func(x v) T { return x[0].Diagonal(-1) }, `a.diagonal(-1, -2, -1)`},
		{"Clone", in{f(2, 3, 2)}, func(x v) T { return x[0].Clone() }, `a.clone()`},
		{"Contiguous", in{f(2, 3, 2)}, func(x v) T { return x[0].T().Contiguous() }, `a.mT.contiguous()`},
		{"ChannelsLast", in{f(2, 3, 2)}, func(x v) T { return x[0].ChannelsLast() }, `a.clone()`},
		{"To", in{f(2, 3, 2)}, func(x v) T { return x[0].To(tensor.Float32) }, `a.float()`},
		{"On", in{f(2, 3, 2)}, func(x v) T { return x[0].On(x[0].Engine()) }, `a.clone()`},
		{"Flip", in{f(2, 3, 2)}, func(x v) T { return x[0].Flip(0, -2) }, `a.flip(0, -2)`},
		{"Roll", in{f(2, 3, 2)}, func(x v) T { return x[0].Roll(1, -4) }, `a.roll(-4, 1)`},
		{"Tril", in{f(2, 3, 2)}, func(x v) T { return x[0].Tril(-1) }, `a.tril(-1)`},
		{"Triu", in{f(2, 3, 2)}, func(x v) T { return x[0].Triu(0) }, `a.triu(0)`},
		{"Repeat", in{f(2, 3, 2)}, func(x v) T { return x[0].Repeat(1, 1, 1, 2) }, `a.repeat(1, 1, 1, 2)`},
		{"Slice", in{f(2, 3, 2)}, func(x v) T { return x[0].Slice(1, -2, tensor.End).Mul(x[0].Slice(1, 0, 2)) }, `a[:, -2:] * a[:, :2]`},
		{"SliceStep", in{f(2, 3, 2)}, func(x v) T { return x[0].SliceStep(1, -9, 9, 2) }, `a[:, -9:9:2]`},
		{"At", in{f(2, 3, 2)}, func(x v) T { return x[0].At(1, -2) }, `a[1, -2]`},
		{"Split", in{f(2, 3, 2)}, func(x v) T { return x[0].Split(1, 1, 2)[1] }, `a.split([1, 2], 1)[1]`},
		{"Chunk", in{f(2, 3, 2)}, func(x v) T { return reversed(1, x[0].Chunk(1, 2)) }, `torch.cat(a.chunk(2, 1)[::-1], 1)`},
		{"Chunk and Concat", in{f(2, 3, 2)}, func(x v) T { return tensor.Concat(1, x[0].Chunk(1, 3)...) }, `a.clone()`},
		{"Concat", in{f(2, 3), f(2, 1)}, func(x v) T { return tensor.Concat(-1, x[0], x[1], x[0]) }, `torch.cat([a, b, a], -1)`},
		{"Stack", in{f(2, 3), f(2, 3)}, func(x v) T { return tensor.Stack(1, x...) }, `torch.stack([a, b], 1)`},
		{"Pad", in{f(2, 3)}, func(x v) T { return x[0].Pad(tensor.PadConfig{Before: []int{1, -1}, After: []int{0, 2}, Value: 5}) }, `F.pad(a, (-1, 2, 1, 0), value=5)`},
		{"PadReplicate", in{f(2, 3)}, func(x v) T { return x[0].Pad(tensor.PadConfig{Before: []int{2}, Mode: tensor.PadReplicate}) }, `F.pad(a, (2, 2), "replicate")`},
		{"PadReflect", in{f(2, 3)}, func(x v) T { return x[0].Pad(tensor.PadConfig{Before: []int{2}, Mode: tensor.PadReflect}) }, `F.pad(a, (2, 2), "reflect")`},
		{"PadCircular", in{f(2, 3)}, func(x v) T { return x[0].Pad(tensor.PadConfig{Before: []int{2}, Mode: tensor.PadCircular}) }, `F.pad(a, (2, 2), "circular")`},

		// Indices.
		{"Index", in{f(2, 3, 2), ints(1, 1, -2), ints(0)}, func(x v) T { return x[0].Index(x[1], nil, x[2]) }, `a[b, :, c]`},
		{"Index by a mask", in{f(2, 3, 2), bools(1, 0, 1, 0, 0, 1).shaped(2, 3)}, func(x v) T { return x[0].Index(x[1]) }, `a[b]`},
		{"IndexSelect", in{f(2, 3, 2), ints(2, 0, 2)}, func(x v) T { return x[0].IndexSelect(1, x[1]) }, `a.index_select(1, b)`},
		{"Gather", in{f(2, 3), ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].Gather(1, x[1]) }, `a.gather(1, b)`},
		{"Scatter", in{f(2, 3), f(2, 2), ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].Scatter(1, x[2], x[1]) }, `a.scatter(1, c, b)`},
		{"ScatterAdd", in{f(2, 3), f(2, 2), ints(2, 2, 0, 1).shaped(2, 2)}, func(x v) T { return x[0].ScatterAdd(1, x[2], x[1]) }, `a.scatter_add(1, c, b)`},
		{"Put", in{f(2, 3, 2), f(2), ints(1, 0), ints(2, 1)}, func(x v) T { return x[0].Put(x[1], x[2], x[3]) }, `a.index_put((c, d), b)`},
		{"PutAdd", in{f(2, 3), f(3, 1), ints(1, 1, 0)}, func(x v) T { return x[0].PutAdd(x[1], x[2]) }, `a.index_put((c,), b, accumulate=True)`},
		{"Nonzero", in{ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].Nonzero() }, `a.nonzero()`},
		{"OneHot", in{ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].OneHot(3) }, `F.one_hot(a, 3).bool()`},
		{"Sort", in{f(2, 3, 2)}, func(x v) T { return one(x[0].Sort(1, false)) }, `a.sort(1)[0]`},
		{"Sort for indices", in{f(2, 3, 2)}, func(x v) T { return other(x[0].Sort(1, true)) }, `a.sort(1, descending=True)[1]`},
		{"TopK", in{f(2, 3, 2)}, func(x v) T { return one(x[0].TopK(1, 2)) }, `a.topk(2, 1)[0]`},

		// Reductions.
		{"Sum", in{f(2, 3, 2)}, func(x v) T { return x[0].Sum(0, -1) }, `a.sum((0, -1))`},
		{"Mean", in{f(2, 3, 2)}, func(x v) T { return x[0].Mean(0, -1) }, `a.mean((0, -1))`},
		{"Max", in{f(2, 3, 2)}, func(x v) T { return x[0].Max(0, -1) }, `a.amax((0, -1))`},
		{"Min", in{f(2, 3, 2)}, func(x v) T { return x[0].Min(0, -1) }, `a.amin((0, -1))`},
		{"LogSumExp", in{f(2, 3, 2)}, func(x v) T { return x[0].LogSumExp(0, -1) }, `a.logsumexp((0, -1))`},
		{"Var", in{f(2, 3, 2)}, func(x v) T { return x[0].Var(0, -1) }, `a.var((0, -1))`},
		{"Std", in{f(2, 3, 2)}, func(x v) T { return x[0].Std(0, -1) }, `a.std((0, -1))`},
		{"Sum of all", in{f(2, 3, 2)}, func(x v) T { return x[0].Sum() }, `a.sum()`},
		{"Sum of bools", in{bools(1, 0, 1)}, func(x v) T { return x[0].Sum() }, `a.sum()`},
		{"Sum of a scalar", in{f()}, func(x v) T { return x[0].Sum(0) }, `a.sum(0)`},
		{"KeepDims", in{f(2, 3, 2)}, func(x v) T { return x[0].Sub(x[0].Mean(1, tensor.KeepDims)) }, `a - a.mean(1, keepdim=True)`},
		{"Norm", in{f(2, 3, 2)}, func(x v) T { return x[0].Norm(1) }, `a.norm(dim=1)`},
		{"Prod", in{f(2, 3, 2)}, func(x v) T { return x[0].Prod(1) }, `a.prod(1)`},
		{"CumSum", in{f(2, 3, 2)}, func(x v) T { return x[0].CumSum(1) }, `a.cumsum(1)`},
		{"Prod with zeros", in{f(3, 3), bools(1, 0, 0, 1, 1, 0, 0, 0, 0).shaped(3, 3)}, func(x v) T { return x[0].Sub(x[0].Detach().Mul(x[1])).Prod(1) }, `(a - a.detach() * b).prod(1)`},
		{"ArgMax", in{f(2, 3, 2)}, func(x v) T { return x[0].ArgMax(1) }, `a.argmax(1)`},
		{"ArgMin", in{f(2, 3, 2)}, func(x v) T { return x[0].ArgMin() }, `a.argmin()`},
		{"Any", in{ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].Any(0) }, `a.any(0)`},
		{"All", in{ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].All(1) }, `a.all(1)`},

		// Products.
		{"MatMul", in{f(2, 3), f(3, 4)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of vectors", in{f(3), f(3)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of a vector and a batch", in{f(3), f(2, 3, 2)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of a batch and a vector", in{f(2, 2, 3), f(3)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of a batch and a matrix", in{f(2, 2, 3), f(3, 2)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of a matrix and a batch", in{f(2, 3), f(2, 3, 2)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul of batches that broadcast", in{f(2, 1, 2, 3), f(2, 3, 2)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul with no depth", in{f(2, 0), f(0, 3)}, func(x v) T { return x[0].MatMul(x[1]) }, `a @ b`},
		{"MatMul by its transpose", in{f(2, 3)}, func(x v) T { return x[0].MatMul(x[0].T()) }, `a @ a.T`},
		{"MatMul of integers", in{ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].MatMul(x[0]) }, `a @ a`},
		{"Linear", in{f(2, 2, 3), f(4, 3), f(4)}, func(x v) T { return x[0].Linear(x[1], x[2]) }, `F.linear(a, b, c)`},
		{"Linear of a vector", in{f(3), f(4, 3)}, func(x v) T { return x[0].Linear(x[1], nil) }, `F.linear(a, b)`},
		{"LinearWith ReLU", in{f(2, 2, 3), f(4, 3), f(4)}, func(x v) T { return x[0].LinearWith(x[1], x[2], tensor.LinearConfig{Activation: dnn.ReLU}) }, `F.linear(a, b, c).relu()`},
		{"LinearWith GELU", in{f(2, 2, 3), f(4, 3), f(4), f(2, 2, 4)}, func(x v) T {
			return x[0].LinearWith(x[1], x[2], tensor.LinearConfig{Activation: dnn.GELUTanh, Residual: x[3]})
		}, `F.gelu(F.linear(a, b, c) + d, approximate="tanh")`},
		{"LinearWith its input as Residual", in{f(2, 3), f(3, 3)}, func(x v) T { return x[0].LinearWith(x[1], nil, tensor.LinearConfig{Residual: x[0]}) }, `F.linear(a, b) + a`},

		// Layers.
		{"Softmax", in{f(2, 3, 2)}, func(x v) T { return x[0].Softmax(1) }, `a.softmax(1)`},
		{"LogSoftmax", in{f(2, 3)}, func(x v) T { return x[0].LogSoftmax(-1) }, `a.log_softmax(-1)`},
		{"LayerNorm", in{f(2, 3, 2), f(3, 2), f(3, 2)}, func(x v) T { return x[0].LayerNorm(x[1], x[2], 0) }, `F.layer_norm(a, (3, 2), b, c)`},
		{"LayerNorm beside a residual", in{f(2, 4)}, func(x v) T { return x[0].LayerNorm(nil, nil, 0.1).Add(x[0]) }, `F.layer_norm(a, (4,), eps=0.1) + a`},
		{"LayerNorm of a constant", in{ints(1, 5, 2, 9).shaped(1, 4), f(4)}, func(x v) T { return x[0].To(tensor.Float32).LayerNorm(x[1], x[1], 0) }, `F.layer_norm(a.to(b.dtype), (4,), b, b)`},
		{"RMSNorm", in{f(2, 3), f(3)}, func(x v) T { return x[0].RMSNorm(x[1], 1e-3) }, `F.rms_norm(a, (3,), b, 1e-3)`},
		{"GroupNorm", in{f(2, 4, 3), f(4), f(4)}, func(x v) T { return x[0].GroupNorm(2, x[1], x[2], 0).Add(x[0]) }, `F.group_norm(a, 2, b, c) + a`},
		{"InstanceNorm", in{f(2, 4, 3), f(4), f(4)}, func(x v) T { return x[0].InstanceNorm(x[1], x[2], 0.1) }, `F.instance_norm(a, weight=b, bias=c, eps=0.1)`},
		{"BatchNorm", in{f(2, 4, 3), f(4), f(4)}, func(x v) T { return x[0].BatchNorm(x[1], x[2], tensor.BatchNormConfig{Training: true}) }, `F.batch_norm(a, None, None, b, c, True)`},
		{"BatchNorm by running statistics", in{f(2, 4, 3), f(4), f(4), f(4).constant(), positive(4).constant()}, func(x v) T {
			return x[0].BatchNorm(x[1], x[2], tensor.BatchNormConfig{RunningMean: x[3], RunningVariance: x[4]})
		}, `F.batch_norm(a, d, e, b, c)`},
		{"Conv", in{f(1, 2, 3, 4), f(2, 2, 2, 2), f(2)}, func(x v) T { return x[0].Conv(x[1], x[2], dnn.ConvConfig{Stride: []int{2}, Padding: []int{1, 0}}) }, `F.conv2d(a, b, c, 2, (1, 0))`},
		{"Conv in groups", in{f(2, 2, 5), f(4, 1, 2)}, func(x v) T {
			return x[0].ChannelsLast().Conv(x[1], nil, dnn.ConvConfig{Groups: 2, Dilation: []int{2}, Activation: dnn.SiLU})
		}, `F.silu(F.conv1d(a, b, dilation=2, groups=2))`},
		{"ConvTranspose", in{f(1, 2, 3), f(2, 3, 2), f(3)}, func(x v) T { return x[0].ConvTranspose(x[1], x[2], dnn.ConvConfig{Stride: []int{2}}, 1) }, `F.conv_transpose1d(a, b, c, 2, 0, 1)`},
		{"MaxPool", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].MaxPool(dnn.PoolConfig{Window: []int{2}, Stride: []int{1}}) }, `F.max_pool2d(a, 2, 1)`},
		{"AvgPool", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].AvgPool(dnn.PoolConfig{Window: []int{2}, Padding: []int{1}}) }, `F.avg_pool2d(a, 2, padding=1)`},
		{"AdaptiveMaxPool", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].AdaptiveMaxPool(2, 3) }, `F.adaptive_max_pool2d(a, (2, 3))`},
		{"AdaptiveAvgPool", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].AdaptiveAvgPool(1) }, `F.adaptive_avg_pool2d(a, 1)`},
		{"Resize", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].Resize(dnn.ResizeConfig{Mode: dnn.ResizeLinear}, 2, 5) }, `F.interpolate(a, (2, 5), mode="bilinear")`},
		{"Resize by a scale", in{f(1, 2, 3)}, func(x v) T { return x[0].Resize(dnn.ResizeConfig{Scales: []float64{2}}) }, `F.interpolate(a, scale_factor=2, mode="nearest-exact")`},
		{"PReLU", in{f(2, 3, 2), f(3)}, func(x v) T { return x[0].PReLU(x[1]) }, `F.prelu(a, b)`},
		{"Embedding", in{f(3, 2), ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].Embedding(x[1]) }, `F.embedding(b, a)`},
		{"EmbeddingWith", in{f(3, 2), ints(2, 0, 2, 1).shaped(2, 2)}, func(x v) T { return x[0].EmbeddingWith(x[1], dnn.EmbeddingConfig{Padded: true}) }, `F.embedding(b, a, 0)`},
		{"Embedding tied", in{f(3, 2), ints(2, 2)}, func(x v) T { return x[0].Embedding(x[1]).Linear(x[0], nil) }, `F.linear(F.embedding(b, a), a)`},
		{"Dropout", in{f(4, 4)}, func(x v) T { return x[0].Dropout(0.5) }, ``},
		{"Rotary", in{f(1, 2, 3, 4), ints(4, 0, 7).shaped(1, 3)}, func(x v) T { return x[0].Rotary(tensor.RotaryConfig{Base: 100, Positions: x[1]}) }, `rotary(a, b, 100)`},
		{"Attention", in{f(1, 2, 3, 4), f(1, 1, 4, 4), f(1, 1, 4, 2)}, func(x v) T { return x[0].Attention(x[1], x[2], tensor.AttentionConfig{Causal: true}) }, `sdpa(a, b, c, is_causal=True)`},
		{"Attention by a mask of bools", in{f(1, 2, 3, 4), f(1, 1, 4, 4), f(1, 1, 4, 2), bools(1, 0, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0).shaped(3, 4)}, func(x v) T { return x[0].Attention(x[1], x[2], tensor.AttentionConfig{Mask: x[3], Scale: 0.7}) }, `sdpa(a, b, c, d, scale=0.7)`},
		{"Attention in a window", in{f(1, 2, 3, 4), f(1, 1, 4, 4), f(1, 1, 4, 2), f(3, 4).constant()}, func(x v) T {
			return x[0].Attention(x[1], x[2], tensor.AttentionConfig{Mask: x[3], Causal: true, BottomRight: true, WindowBefore: 2})
		}, `sdpa(a, b, c, band(d, 0, 1))`},
		{"Attention with a learnt mask", in{f(1, 2, 3, 4), f(1, 1, 4, 4), f(1, 1, 4, 2), f(3, 4)}, func(x v) T {
			return x[0].Attention(x[1], x[2], tensor.AttentionConfig{Mask: x[3], Causal: true, BottomRight: true, WindowBefore: 2})
		}, `sdpa(a, b, c, band(d, 0, 1))`},
		{"Attention with Dropout", in{f(1, 2, 3, 4), f(1, 1, 4, 4), f(1, 1, 4, 2)}, func(x v) T { return x[0].Attention(x[1], x[2], tensor.AttentionConfig{Dropout: 0.25}) }, ``},
		{"Attention to itself", in{f(1, 2, 3, 4)}, func(x v) T { return x[0].Attention(x[0], x[0], tensor.AttentionConfig{}) }, `sdpa(a, a, a)`},
		{"Attention of a joint projection", in{f(1, 2, 24)}, func(x v) T { return selfAttention(x[0].Clone(), 2) }, `sdpa(*(p.unflatten(2, (2, -1)).transpose(1, 2) for p in a.chunk(3, 2)), is_causal=True).transpose(1, 2).flatten(2)`},
		{"LSTM", in{f(3, 2, 2), f(8, 2), f(8, 2), f(8), f(8), f(2, 2), f(2, 2)}, func(x v) T { return flat(x[0].LSTM(weights(x), tensor.RecurrentConfig{Hidden: x[5], Cell: x[6]})) }, `flat(*torch.lstm(a, (f[None], g[None]), (b, c, d, e), True, 1, 0, False, False, False))`},
		{"LSTM for its cell", in{f(3, 2, 2), f(8, 2), f(8, 2), f(8), f(8)}, func(x v) T { return last(x[0].LSTM(weights(x), tensor.RecurrentConfig{Reverse: true})) }, `torch.lstm(a.flip(0), (0 * a[:1], 0 * a[:1]), (b, c, d, e), True, 1, 0, False, False, False)[2][0]`},
		{"GRU", in{f(3, 2, 2), f(6, 2), f(6, 2), f(6), f(6), f(2, 2)}, func(x v) T { return flat(x[0].GRU(weights(x), tensor.RecurrentConfig{Hidden: x[5]})) }, `flat(*torch.gru(a, f[None], (b, c, d, e), True, 1, 0, False, False, False))`},

		// Losses.
		{"CrossEntropy", in{f(3, 4), ints(3, -100, 0)}, func(x v) T { return x[0].Clone().CrossEntropy(x[1]) }, `F.cross_entropy(a, b)`},
		{"CrossEntropyWith", in{f(2, 3, 2), ints(2, 0, 2, 1).shaped(2, 2), positive(3).constant()}, func(x v) T {
			return x[0].CrossEntropyWith(x[1], tensor.CrossEntropyConfig{Weight: x[2], Smoothing: 0.1, Ignore: true, IgnoreIndex: 1, Reduction: dnn.EachLoss})
		}, `F.cross_entropy(a, b, c, ignore_index=1, label_smoothing=0.1, reduction="none")`},
		{"CrossEntropy of probabilities", in{f(2, 3, 2), positive(2, 3, 2), positive(3).constant()}, func(x v) T {
			return x[0].CrossEntropyWith(x[1], tensor.CrossEntropyConfig{Weight: x[2], Smoothing: 0.1})
		}, `F.cross_entropy(a, b, c, label_smoothing=0.1)`},
		{"MSELoss", in{f(2, 3), f(2, 3)}, func(x v) T { return x[0].MSELoss(x[1], dnn.MeanLoss) }, `F.mse_loss(a, b)`},
		{"L1Loss", in{f(2, 3), f(2, 3)}, func(x v) T { return x[0].L1Loss(x[1], dnn.SumLoss) }, `F.l1_loss(a, b, reduction="sum")`},
		{"HuberLoss", in{f(2, 3), f(2, 3)}, func(x v) T { return x[0].HuberLoss(x[1], 0.5, dnn.EachLoss) }, `F.huber_loss(a, b, "none", 0.5)`},
		{"BinaryCrossEntropy", in{f(2, 3), f(2, 3)}, func(x v) T { return x[0].BinaryCrossEntropy(x[1], dnn.MeanLoss) }, `F.binary_cross_entropy_with_logits(a, b)`},

		// The caller's own.
		{"Operation", in{f(2, 3), f(3)}, func(x v) T { return product.Apply(x...) }, `a * b`},
		{"Checkpoint", in{f(2, 3), f(3, 3)}, func(x v) T {
			return tensor.Checkpoint(func(in ...T) T { return in[0].Linear(x[1], nil).Tanh().Mul(in[0]) }, x[0].Sin())
		}, `F.linear(a.sin(), b).tanh() * a.sin()`},
	}
}

// product is a multiplication that the package does not know.
var product = tensor.Operation{
	Name:     "product",
	Forward:  func(in v) (T, v, error) { return in[0].Mul(in[1]), in, nil },
	Backward: func(dy T, saved v, _ []bool) (v, error) { return v{dy.Mul(saved[1]), dy.Mul(saved[0])}, nil },
}

// selfAttention takes [batch, tokens, 3·width], as a GPT's joint projection gives it.
func selfAttention(qkv T, heads int) T {
	p := qkv.Chunk(2, 3)
	for i := range p {
		p[i] = p[i].Unflatten(2, heads, -1).Transpose(1, 2)
	}
	return p[0].Attention(p[1], p[2], tensor.AttentionConfig{Causal: true}).Transpose(1, 2).Flatten(2, 3)
}

func weights(x v) tensor.RecurrentWeights {
	return tensor.RecurrentWeights{Input: x[1], Hidden: x[2], InputBias: x[3], HiddenBias: x[4]}
}

func one(x, _ T) T     { return x }
func other(_, x T) T   { return x }
func last(_, _, x T) T { return x }

func reversed(dim int, parts v) T {
	slices.Reverse(parts)
	return tensor.Concat(dim, parts...)
}

func flat(parts ...T) T {
	for i, x := range parts {
		parts[i] = x.Reshape(-1)
	}
	return tensor.Concat(0, parts...)
}
