package pass

import (
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Filter is the step that multiplies a spectrum by a filter's. It takes three arguments: the
// filter's spectra, the distance from one item's to the next, and -1 to conjugate them, or 1.
type Filter struct {
	At, Item View

	// Paired means that each point was a pair of real elements. Frequencies k and -k are
	// then mixed, and the filter has the two weights that [PairWeights] stores.
	Paired bool
}

// Apply implements [Step].
func (f Filter) Apply(b *Block, p chip.Points) chip.Points {
	spectra, distance, sign := b.Precision.In(b.K, false), ptx.Param[ptx.Int](b.K), b.Precision.Param(b.K)
	weight := func(s chip.Site, which int) arith.Complex {
		line := b.Line(s.Line)
		w := spectra.At(f.Item.Start(line).Mul(distance).Add(f.At.At(line, s.At)).AddC(which * b.Length))
		return arith.Complex{Re: w.Re, Im: w.Im.Mul(sign)}
	}
	if !f.Paired {
		return p.Map(func(s chip.Site, x arith.Complex) arith.Complex { return x.Mul(weight(s, 0)) })
	}
	opposite := opposites(b, p)
	return p.Map(func(s chip.Site, x arith.Complex) arith.Complex {
		return opposite(s).TimesI().MulAdd(weight(s, 1), x.Mul(weight(s, 0)))
	})
}

// opposites returns a function that gives the conjugate of the point at minus a site's frequency.
func opposites(b *Block, p chip.Points) func(chip.Site) arith.Complex {
	read := b.Share(p, p.Spread)
	return func(s chip.Site) arith.Complex {
		at := b.K.Int(b.Length).Sub(s.At)
		if s.Least == 0 {
			at = ptx.Select(s.At.EqC(0), s.At, at)
		}
		return read(s.Line, at).Conj()
	}
}

// PairWeights is the step that stores what a paired [Filter] needs, given the spectrum of the
// pairs of taps. If E and O are the spectra of the even and odd taps, θ is πk over the
// length and D is O·exp(-iθ), the weights are E - D·sin θ and, a length later, D·cos θ.
type PairWeights struct{}

// Apply implements [Step].
func (PairWeights) Apply(b *Block, p chip.Points) chip.Points {
	opposite, roots := opposites(b, p), b.Table(Roots{N: 2 * b.Length, Step: 1, Count: b.Length})
	for _, g := range p.Groups {
		first := b.Line(g.Line).MulC(2 * b.Length)
		b.Owned(g, func() {
			for r, x := range g.X {
				s := p.Site(g, r)
				y, root := opposite(s), roots.At(s.At)
				even, d := x.Add(y).Scale(0.5), y.Sub(x).TimesI().Scale(0.5).Mul(root)
				b.Out.Set(first.Add(s.At), b.Scaled(d.MulAdd(arith.Complex{Re: root.Im}, even)))
				b.Out.Set(first.Add(s.At).AddC(b.Length), b.Scaled(d.Mul(arith.Complex{Re: root.Re})))
			}
		})
	}
	return p
}

// Multiplicity is how many frequencies of a real line of length N each stands for,
// when the upper half is left out and only the real part of the inverse is kept.
type Multiplicity struct{ N int }

// Len implements [Sequence].
func (m Multiplicity) Len() int { return m.N }

// Fill implements [Sequence].
func (m Multiplicity) Fill(w []complex128) {
	for k := range m.N {
		w[min(k, m.N-k)]++
	}
}
