package nnops

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
)

// stepper runs one direction of a recurrent layer that package layer lacks, with a product and an expression for each step.
type stepper struct {
	recurrence
	oneWay
	s   *driver.Stream
	err error // the first

	f            []activation
	size         int
	hidden, held nd.Array // the states, in the type that they are computed in
	ofX, ofH     nd.Array // the two products for one step
}

func (r recurrence) runSteps(s *driver.Stream, d int, o oneWay) error {
	count := len(r.cell.activations)
	st := &stepper{recurrence: r, oneWay: o, s: s, f: r.activations[d*count:][:count], size: o.y.Shape[2]}
	var own nd.Temporaries
	defer own.Close()
	steps, batch, rows := o.x.Shape[0], o.x.Shape[1], len(r.gates)*st.size
	fresh := func(shape ...int) (a nd.Array) {
		if st.err == nil {
			a, st.err = own.New(s, each.Computed(o.x.Type), shape...)
		}
		return a
	}
	ofX := fresh(steps, batch, rows)
	if st.ofH, st.hidden, st.held = fresh(batch, rows), fresh(batch, st.size), fresh(batch, st.size); st.err != nil {
		return st.err
	}
	st.set(st.hidden, o.first.Hidden)
	st.set(st.held, o.first.Cell)
	st.multiply(ofX, o.x, o.Input, o.InputBias, 0, rows)
	for t := 0; t < steps && st.err == nil; t++ {
		at := t
		if r.reverse[d] {
			at = steps - 1 - t
		}
		st.ofX = ofX.Pick(0, at)
		st.step(at)
	}
	st.set(o.last.Hidden, st.hidden)
	st.set(o.last.Cell, st.held)
	return st.err
}

// set copies a state, or zeros if it is absent.
func (st *stepper) set(to, from nd.Array) {
	switch {
	case st.err != nil || to.Absent():
	case from.Absent():
		st.err = each.Fill(st.s, to, 0)
	default:
		st.err = each.Copy(st.s, to, from)
	}
}

// multiply makes some columns of y = x·wᵀ + bias.
func (st *stepper) multiply(y, x, w, bias nd.Array, from, to int) {
	if !bias.Absent() {
		bias = bias.Slice(0, from, to, 1)
	}
	if st.err == nil {
		st.err = layer.MatMul(st.s, y.Slice(y.Rank()-1, from, to, 1), x, w.Slice(0, from, to, 1).Swap(0, 1), layer.MatMulConfig{Bias: bias})
	}
}

func (st *stepper) step(t int) {
	in := []nd.Array{st.hidden, st.held}
	read := func(a nd.Array) each.Expr {
		in = append(in, a)
		return each.In(len(in) - 1)
	}
	gate := func(a nd.Array, i int) each.Expr { return read(a.Slice(a.Rank()-1, i*st.size, (i+1)*st.size, 1)) }
	clipped := func(f int, x each.Expr) each.Expr {
		if st.clip > 0 {
			x = x.MaxC(-st.clip).MinC(st.clip)
		}
		return st.f[f](x)
	}
	run := func(out []nd.Array, exprs ...each.Expr) {
		if st.err == nil {
			st.err = each.RunAll(st.s, out, exprs, []float64{float64(t)}, in...)
		}
	}

	// The gates whose two products are simply added get their sum in ofH.
	summed := len(st.gates) * st.size
	if st.cell == gru {
		summed -= st.size
	}
	sums := st.ofH.Slice(1, 0, summed, 1)
	if st.multiply(st.ofH, st.hidden, st.Hidden, st.HiddenBias, 0, summed); st.err == nil {
		st.err = each.Run(st.s, sums, each.X.Add(each.Y), sums, st.ofX.Slice(1, 0, summed, 1))
	}
	hidden, held := clipped(0, gate(st.ofH, 0)), each.Y
	switch st.cell {
	case gru:
		update, reset, source := hidden, clipped(0, gate(st.ofH, 1)), st.hidden
		if !st.resetsLate {
			source = st.held
			run([]nd.Array{source}, reset.Mul(each.X))
			reset = each.Const(1)
		}
		st.multiply(st.ofH, source, st.Hidden, st.HiddenBias, summed, summed+st.size)
		candidate := clipped(1, gate(st.ofH, 2).Mul(reset).Add(gate(st.ofX, 2)))
		hidden = each.X.Sub(candidate).FMA(update, candidate)
	case lstm:
		peeping := func(i int, at each.Expr) each.Expr {
			if st.peepholes.Absent() {
				return clipped(0, gate(st.ofH, i))
			}
			return clipped(0, gate(st.peepholes, i).FMA(at, gate(st.ofH, i)))
		}
		input, forget := peeping(0, held), peeping(2, held)
		if st.coupled {
			forget = each.Const(1).Sub(input)
		}
		held = forget.FMA(held, input.Mul(clipped(1, gate(st.ofH, 3))))
		hidden = peeping(1, held).Mul(st.f[2](held))
	}
	y := hidden
	if !st.lengths.Absent() {
		live := read(st.lengths.Unsqueeze(1)).Gt(each.Scalar(0))
		y, hidden, held = each.Where(live, y, each.Const(0)), each.Where(live, hidden, each.X), each.Where(live, held, each.Y)
	}
	run([]nd.Array{st.y.Pick(0, t), st.hidden, st.held}, y, hidden, held)
}
