package ops

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// onHost is an elementwise operator as shape arithmetic. An operator of one input ignores y.
// Either function may be nil, which leaves those types to the device.
type onHost struct {
	ints   func(x, y int64) int64 // of bools too
	floats func(x, y float64) float64
}

// attach lets a node fold.
func (f onHost) attach(n *op.Node) {
	switch t := n.In[0].Type; {
	case t.IsFloat() && f.floats != nil:
		n.Fold = func(out, in []nd.Host) {
			z, x, y := out[0], in[0], in[len(in)-1]
			for i := range z.Len() {
				z.SetFloat(i, f.floats(x.Float(op.Source(z, x, i)), y.Float(op.Source(z, y, i))))
			}
		}
	case fitsInt64(t) && f.ints != nil:
		n.Fold = func(out, in []nd.Host) {
			z, x, y := out[0], in[0], in[len(in)-1]
			for i := range z.Len() {
				z.SetInt(i, f.ints(x.Int(op.Source(z, x, i)), y.Int(op.Source(z, y, i))))
			}
		}
	}
}

func fitsInt64(t nd.Type) bool { return !t.IsFloat() && t != nd.Uint64 }

// rounding is a function that leaves integers alone.
func rounding(f func(float64) float64) onHost {
	return onHost{func(x, _ int64) int64 { return x }, func(x, _ float64) float64 { return f(x) }}
}

// ordering is a comparison, given its results where x is less than y, equal and greater.
func ordering(less, equal, greater int64) onHost {
	results := [...]int64{less, equal, greater}
	return onHost{
		func(x, y int64) int64 { return results[cmp.Compare(x, y)+1] },
		func(x, y float64) float64 {
			if math.IsNaN(x) || math.IsNaN(y) {
				return 0
			}
			return float64(results[cmp.Compare(x, y)+1])
		},
	}
}

func divisor(y int64) int64 {
	op.Require(y != 0, "it divides an integer by zero")
	return y
}

// copyElements copies count elements that follow one another.
func copyElements(to nd.Host, i int, from nd.Host, j, count int) {
	size := to.Type.Size()
	copy(to.Data[i*size:][:count*size], from.Data[j*size:])
}
