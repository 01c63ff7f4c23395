package collective

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// fanIn is the most terms in one kernel: few enough for the buffers that WebGPU binds.
const fanIn = 6

var combine = [...]func(x, y each.Expr) each.Expr{
	Sum: each.Expr.Add, Product: each.Expr.Mul, Min: each.Expr.Min, Max: each.Expr.Max, Mean: each.Expr.Add,
}

// fold enqueues dst = (terms[0] op terms[1]) op terms[2] and so on. Dst may be one of them.
func fold(s *driver.Stream, op Op, t nd.Type, dst bytes, terms []bytes) error {
	if len(terms) == 1 || dst.Len() == 0 {
		return place(s, dst, terms[0])
	}
	shape, strides := []int{dst.Len() / t.Size()}, []int{1}
	array := func(b bytes) nd.Array { return nd.Array{Data: b, Type: t, Shape: shape, Strides: strides} }
	in := make([]nd.Array, len(terms))
	for i, term := range terms {
		in[i] = array(term)
	}
	if len(in) > fanIn {
		partial, err := nd.New(s, each.Computed(t), shape...)
		if err != nil {
			return err
		}
		defer partial.Close()
		for len(in) > fanIn {
			if err := each.Run(s, partial, chain(op, fanIn), in[:fanIn]...); err != nil {
				return err
			}
			in = in[fanIn-1:]
			in[0] = partial
		}
	}
	if op == Mean {
		return each.RunWith(s, array(dst), chain(op, len(in)).Div(each.Scalar(0)), []float64{float64(len(terms))}, in...)
	}
	return each.Run(s, array(dst), chain(op, len(in)), in...)
}

// chain combines the first n inputs, from the left.
func chain(op Op, n int) each.Expr {
	e := each.X
	for i := 1; i < n; i++ {
		e = combine[op](e, each.In(i))
	}
	return e
}
