package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// maxTransform is the longest Fourier transform. Each is a product with a matrix, which suits the short frames of speech.
const maxTransform = 2048

func init() {
	note := fmt.Sprintf("up to %d points", maxTransform)
	op.Register(
		op.Spec{Name: "DFT", MinIn: 1, MaxIn: 3, Attrs: "axis inverse onesided", Note: note, Plan: dft},
		op.Spec{Name: "STFT", MinIn: 2, MaxIn: 4, Attrs: "onesided", Note: note, Plan: stft},
	)
	for name, terms := range map[string][3]float64{"Hann": {0.5, 0.5, 0}, "Hamming": {25.0 / 46, 21.0 / 46, 0}, "Blackman": {0.42, 0.5, 0.08}} {
		op.Register(op.Spec{Name: name + "Window", MinIn: 1, Attrs: "output_datatype periodic", Check: checkType("output_datatype"), Plan: window(terms)})
	}
}

// widest returns the most precise float type of the device.
func widest(n *op.Node) nd.Type {
	if n.Device.Features.Has(nd.Float64.Needs()) {
		return nd.Float64
	}
	return nd.Float32
}

func window(terms [3]float64) func(*op.Node) {
	return func(n *op.Node) {
		size := n.In[0].Int(0)
		period := size
		if !n.Bool("periodic", true) {
			period--
		}
		n.Set(0, n.Mapped(numbers.check(n.Type("output_datatype", nd.Float32)), func(in []each.Expr) each.Expr {
			angle := in[0].Mul(in[1])
			return angle.Cos().MulC(-terms[1]).Add(angle.MulC(2).Cos().MulC(terms[2])).AddC(terms[0])
		}, counting(n, size), op.Scalar(widest(n), 2*math.Pi/float64(period))))
	}
}

func requireSignal(x *op.Value) {
	floats.check(x.Type)
	op.Require(x.Rank() >= 2 && (x.Shape[x.Rank()-1] == 1 || x.Shape[x.Rank()-1] == 2), "%v should end in a dimension of 1 for real numbers, or 2 for complex ones", x)
}

func dft(n *op.Node) {
	x, inverse, half := n.In[0], n.Bool("inverse", false), n.Bool("onesided", false)
	requireSignal(x)
	axis, last := -2, x.Rank()-1
	if n.Opset < 20 {
		axis = 1
	}
	axis = x.Axis(n.In[2].Int(n.Int("axis", axis)))
	op.Require(axis != last, "the last dimension of %v has the parts of a number, and cannot be transformed", x)
	op.Require(!half || inverse == (x.Shape[last] == 2), "a one-sided transform takes real numbers, and its inverse complex ones")
	length := x.Shape[axis]
	if half && inverse {
		length = 2 * (length - 1)
	}
	length = n.In[1].Int(length)
	if op.Require(length > 0, "%d is not the length of a transform", length); length > maxTransform {
		op.Unsupported("a transform of %d points is not supported; the most is %d", length, maxTransform)
	}
	from, to := [2]int{min(x.Shape[axis], length), x.Shape[last]}, [2]int{length, 2}
	if half && inverse {
		from[0], to[1] = min(from[0], length/2+1), 1
	} else if half {
		to[0] = length/2 + 1
	}
	order := nd.RowMajor(x.Rank())
	order[axis], order[last-1] = last-1, axis
	rows := n.Permuted(n.Sliced(x, span(axis, x.Shape[axis], 0, from[0], 1)), order...)
	outer := rows.Shape[:last-1]
	rows = n.Reshaped(n.Converted(rows, widest(n)), nd.Count(outer), from[0]*from[1])
	y := n.Converted(n.Emit("MatMul", nil, rows, fourier(n, length, from, to, inverse)), x.Type)
	n.Set(0, n.Permuted(n.Reshaped(y, slices.Concat(outer, to[:])...), order...))
}

// fourier emits the matrix of a transform. Its rows and its columns are each some points, of one or two parts.
func fourier(n *op.Node, length int, from, to [2]int, inverse bool) *op.Value {
	var in []*op.Value
	for dim, size := range slices.Concat(from[:], to[:]) {
		in = append(in, along(n, counting(n, size), dim, 4))
	}
	t := widest(n)
	matrix := n.Mapped(t, func(in []each.Expr) each.Expr {
		point, size := in[0], in[4]
		phase := point.Mul(in[2])
		if !inverse {
			phase = phase.Neg()
		}
		// An imaginary part is a quarter of a turn on. Counting in quarters makes the zeros exact.
		quarters := phase.MulC(4).Add(in[1].Sub(in[3]).Mul(size)).Mod(size.MulC(4))
		weight := each.Where(quarters.Rem(size.MulC(2)).Eq(size), each.Const(0), quarters.Cast(t).MulC(math.Pi/2).Div(size).Cos())
		if to[1] == 1 { // the points that are left out mirror these
			weight = each.Where(point.MulC(2).Rem(size).EqC(0), weight, weight.MulC(2))
		}
		if inverse {
			weight = weight.Div(size)
		}
		return weight
	}, append(in, integer(nd.Int32, int64(length)))...)
	return n.Reshaped(matrix, from[0]*from[1], to[0]*to[1])
}

func stft(n *op.Node) {
	x, step, weights := n.In[0], n.In[1].Int(0), n.In[2]
	if x.Rank() == 2 { // as PyTorch exports real signals
		x = n.Reshaped(x, x.Shape[0], x.Shape[1], 1)
	}
	requireSignal(x)
	op.Require(x.Rank() == 3, "%v should have three dimensions", x)
	length := x.Shape[1]
	if weights != nil {
		length = weights.Len()
	}
	length = n.In[3].Int(length)
	op.Require(step > 0 && 0 < length && length <= x.Shape[1], "frames of %d in steps of %d do not fit %v", length, step, x)
	step = min(step, x.Shape[1])
	shape := []int{x.Shape[0], (x.Shape[1]-length)/step + 1, length, x.Shape[2]}
	frames := restrided(n, x, shape, [][]int{{1, 0, 0, 0}, {0, step, 1, 0}, {0, 0, 0, 1}})
	if weights != nil {
		op.Require(weights.Len() == length, "the window %v should have the frames' length, %d", weights, length)
		frames = n.Emit("Mul", nil, frames, along(n, weights, 0, 2))
	}
	n.Set(0, n.Emit("DFT", op.Attrs{"onesided": n.Int("onesided", 1)}, frames))
}
