package chip

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/butterfly"
)

// Transform returns the forward transform of each line, by Stockham's algorithm, with
// a stage for each radix and an exchange between stages.
//
// The result is spread by the last radix, in the given order. Points that are spread by
// the first radix need no exchange to begin with. So one transform feeds another, whose
// radices are reversed, without leaving the registers.
func (b *Block) Transform(p Points, radices []int, order Order) Points {
	firstRun, lastRun := b.Runs(radices)
	var across crossing
	if b.Blocks > 1 {
		across = b.newCrossing()
	}
	p = b.Regroup(p, b.Spread(p.Order, radices[0]).In(firstRun))
	p, span := b.butterflies(p, 1), radices[0]
	for _, radix := range radices[1:] {
		next, put, wait := b.Spread(order, radix).In(p.Run), b.put, b.K.Barrier
		if span == lastRun*b.Blocks {
			next, put, wait = next.In(lastRun), across.send, across.wait
		}
		l := put(p, next)
		// The registers are free now, and the barrier hides the wait for these loads.
		twiddles := b.twiddles(next, span)
		wait()
		if p = b.take(l, next); span*radix == lastRun*b.Blocks {
			across.vacate()
		}
		for i, g := range p.Groups {
			twiddles[i].apply(g.X)
		}
		p, span = b.butterflies(p, span), span*radix
	}
	return b.Regroup(p, b.Spread(order, p.Radix).In(lastRun))
}

// butterflies transforms each group, whose results then lie span apart.
func (b *Block) butterflies(p Points, span int) Points {
	run := p.Run
	if run >= span { // the new digit goes in below the one that picks the block
		run *= p.Radix
	}
	out := b.Zeros(Spread{p.Order, p.Radix, span, run})
	for i, g := range p.Groups {
		copy(out.Groups[i].X, butterfly.DFT(g.X))
	}
	return out
}

// GiantStep returns the s for which the powers of a twiddle below radix are best made as
// w^(r mod s) · w^(r - r mod s): few loads, and no power more than one product from them.
func GiantStep(radix int) int {
	if radix <= 4 {
		return radix
	}
	s := 3
	for s*s < radix {
		s++
	}
	return s
}

// powers holds, of the powers of a group's twiddle, those that are loaded.
type powers []arith.Complex

func (w powers) apply(x []arith.Complex) {
	step := GiantStep(len(x))
	for r := 1; r < len(x); r++ {
		power := w[r]
		if baby := r % step; baby != 0 && baby != r {
			power = w[r-baby].Mul(w[baby])
		}
		x[r] = x[r].Mul(power)
	}
}

// twiddles loads each group's powers, for the stage that joins transforms of length span.
// The table has a row for each power, so that neighbouring threads read neighbouring entries.
func (b *Block) twiddles(s Spread, span int) []powers {
	var exponents []int
	for r, step := 1, GiantStep(s.Radix); r < s.Radix; r++ {
		if r < step || r%step == 0 {
			exponents = append(exponents, r)
		}
	}
	n := span * s.Radix
	table := b.Tables.Complex(fmt.Sprint("stage ", span, s.Radix), len(exponents)*span, func(w []complex128) {
		for i := range w {
			w[i] = butterfly.Root(exponents[i/span]*(i%span), n)
		}
	})
	var all []powers
	for _, g := range b.Zeros(s).Groups {
		w, column := make(powers, s.Radix), g.First
		if span < s.Span {
			column = column.RemC(span)
		}
		for row, r := range exponents {
			w[r] = table.At(column.AddC(row * span))
		}
		all = append(all, w)
	}
	return all
}
