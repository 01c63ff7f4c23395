package compute

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// float is what every type is computed in.
type float = ptx.Val[float32]

// threads is the size of a block of this package's own kernels.
const threads = 256

var unary = [...]func(x float) float{
	backend.ReLU:    func(x float) float { return ptx.Select(x.LeC(0), constant(x, 0), x) },
	backend.Sigmoid: sigmoid,
	backend.Tanh:    ptx.Tanh[float32],
	backend.Exp:     ptx.Exp[float32],
	backend.Log:     ptx.Log[float32],
	backend.Sqrt:    ptx.Sqrt[float32],
	backend.Abs:     float.Abs,
	backend.Neg:     float.Neg,
}

var binary = [...]func(a, b float) float{
	backend.Add: float.Add,
	backend.Sub: float.Sub,
	backend.Mul: float.Mul,
	backend.Div: float.Div,
	// The builder's own Max and Min pass over a NaN.
	backend.Maximum: func(a, b float) float { return ptx.Select(a.Gt(b).Or(a.Ne(a)), a, b) },
	backend.Minimum: func(a, b float) float { return ptx.Select(a.Lt(b).Or(a.Ne(a)), a, b) },
}

func constant(beside float, c float32) float { return ptx.Const(beside.Builder(), c) }

// sigmoid makes no infinity on the way, as not every device has one.
func sigmoid(x float) float {
	small := ptx.Exp(x.Abs().Neg())
	return ptx.Select(x.GeC(0), constant(x, 1), small).Div(small.AddC(1))
}

// dimension is a size of a result, and the distances along it in two operands.
type dimension struct{ size, a, b int }

// merged returns the fewest dimensions that walk the operands as the shape does, innermost first.
func merged(shape, stridesA, stridesB []int) []dimension {
	var dims []dimension
	for i, size := range slices.Backward(shape) {
		last := len(dims) - 1
		switch {
		case size == 1:
		case last >= 0 && stridesA[i] == dims[last].a*dims[last].size && stridesB[i] == dims[last].b*dims[last].size:
			dims[last].size *= size
		default:
			dims = append(dims, dimension{size, stridesA[i], stridesB[i]})
		}
	}
	return dims
}

// broadcast is a binary operation in which an operand repeats.
func broadcast(s *driver.Stream, op backend.BinaryOp, y, a, b backend.Tensor, dims []dimension) error {
	args := []any{y.Len(), arrayOf(y).buffer, arrayOf(a).buffer, arrayOf(b).buffer}
	for _, d := range dims {
		args = append(args, d.size, d.a, d.b)
	}
	return launch.Run(s, broadcastKernel(op, y.Type(), len(dims)), kit.Grid(s, kit.CeilDiv(y.Len(), threads*broadcastItems)), args...)
}

// broadcastItems is how many elements a thread has in flight.
const broadcastItems = 4

func broadcastKernel(op backend.BinaryOp, t backend.Type, rank int) *ptx.Kernel {
	type key [3]any
	return kit.Cached(key{op, t, rank}, func() *ptx.Kernel {
		return ptx.Define(fmt.Sprintf("compute.broadcast.%v.%v.%d", op, t, rank), func(k *ptx.Builder, n ptx.Int) {
			set, a, b := kinds[t].output(k), kinds[t].input(k), kinds[t].input(k)
			dims := make([]struct{ size, a, b ptx.Int }, rank)
			for i := range dims {
				dims[i].size, dims[i].a, dims[i].b = ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
			}
			result := func(rest ptx.Int) float {
				inA, inB := k.Int(0), k.Int(0)
				for i, d := range dims {
					index := rest
					if i < rank-1 {
						rest = index.Div(d.size)
						index = index.Sub(rest.Mul(d.size))
					}
					inA, inB = inA.Add(index.Mul(d.a)), inB.Add(index.Mul(d.b))
				}
				return binary[op](a(inA), b(inB))
			}

			k.SetBlock(threads)
			const tile = threads * broadcastItems
			for first := range k.Stride(k.BlockIdx().X.MulC(tile).Add(k.ThreadIdx().X), n, k.GridDim().X.MulC(tile)) {
				// Y may be an operand, so a thread reads only its own elements, and all before it writes one.
				var results [broadcastItems]float
				for i := range results {
					at := first.AddC(i * threads)
					results[i] = result(ptx.Select(at.Lt(n), at, first))
				}
				for i, r := range results {
					at := first.AddC(i * threads)
					k.If(at.Lt(n), func() { set(at, r) })
				}
			}
		})
	})
}
