package pass

import (
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Untangle is the step between the transform of 2M real numbers and that of the M complex
// numbers that they make in pairs. It joins each point k with point M-k. Point 0 has no
// partner, and is left for the sink or comes ready from the source.
//
// Forward it follows the complex transform. Otherwise it precedes it, and works on conjugates.
type Untangle struct {
	M       int
	Forward bool
	Skip    int         // as in [Access]
	Result  chip.Spread // if it is to differ
}

// Apply implements [Step].
func (u Untangle) Apply(b *Block, p chip.Points) chip.Points {
	if u.Result == (chip.Spread{}) {
		u.Result = p.Spread
	}
	read := b.Share(p, u.Result)
	if u.Result != p.Spread {
		p = b.Zeros(u.Result).Map(func(s chip.Site, _ arith.Complex) arith.Complex { return read(s.Line, s.At) })
	}
	return p.Map(func(s chip.Site, x arith.Complex) arith.Complex {
		s.At, s.Least = s.At.AddC(u.Skip), s.Least+u.Skip
		if s.Least >= u.M { // padding
			return x
		}
		if s.Most+u.Skip >= u.M {
			s.At = s.At.MinC(u.M - 1)
		}
		return u.join(b, s, x, read(s.Line, u.partner(s).SubC(u.Skip)))
	})
}

// partner returns M-k, or for point 0, any point.
func (u Untangle) partner(s chip.Site) ptx.Int {
	if s.Least > 0 {
		return minus(u.M, s.At)
	}
	return minus(u.M, s.At).MinC(u.M - 1)
}

func (u Untangle) join(b *Block, s chip.Site, x, partner arith.Complex) arith.Complex {
	even, odd := x.Add(partner.Conj()), partner.Conj().Sub(x).TimesI()
	y := odd.MulAdd(b.turn(2*u.M, 1, 0, u.M, s.At), even)
	if u.Forward {
		y = y.Scale(0.5)
	}
	return b.atZero(s, y, func() arith.Complex { return x })
}

// Unpack is a forward [Untangle] and a [Scatter] to an [EvenSpectrum], for rows that do not start where cache
// lines do. Such are those of a packed batch, which have M+1 elements. Each row's frequencies are dealt to
// the threads from before its start, so that a warp writes whole lines.
type Unpack struct {
	Access
	By    Untangle
	Piece int // elements in a cache line, and no more than the span of By's Result
}

// Apply implements [Step].
func (u Unpack) Apply(b *Block, p chip.Points) chip.Points {
	read, slots := b.Share(p, u.By.Result), b.Zeros(u.By.Result)
	for _, g := range slots.Groups {
		line := b.Line(g.Line)
		row, phase := u.row(b, line), u.Memory.Start(line).AndC(u.Piece-1)
		b.Owned(g, func() {
			for r := range g.X {
				s := slots.Site(g, r)
				if s.At, s.Least = s.At.Sub(phase), s.Least-(u.Piece-1); r == 0 { // those before the start take the last
					s.At, s.Least, s.Most = ptx.Select(s.At.LtC(0), s.At.AddC(u.By.M), s.At), 0, u.By.M-1
				}
				u.Form.Sink.Put(row, s, u.By.join(b, s, read(s.Line, s.At), read(s.Line, u.By.partner(s))))
			}
		})
	}
	return p
}

// Untangled is a source and then [Untangle], where no block holds both partners. It reads each twice.
type Untangled struct {
	Source Source
	By     Untangle
}

// Point implements [Source].
func (u Untangled) Point(r Row, s chip.Site) arith.Complex {
	return u.By.join(r.Block, s, u.Source.Point(r, s), u.Source.Point(r, chip.Site{At: u.By.partner(s), Least: 1, Most: u.By.M - 1}))
}

// ends returns frequencies 0 and M of a real transform, from the point 0 that [Untangle] leaves.
func ends(x arith.Complex) (first, last arith.Real) { return x.Re.Add(x.Im), x.Re.Sub(x.Im) }

// fromEnds returns the point 0 that [Untangle] takes on the way back.
func fromEnds(first, last arith.Real) arith.Complex {
	return arith.Complex{Re: first.Add(last), Im: last.Sub(first)}
}

// Complexes is a row of the points themselves.
type Complexes struct{}

// Point implements [Source].
func (Complexes) Point(r Row, s chip.Site) arith.Complex { return r.complex(s.At) }

// Pairs is a real row with two elements to a point. The sink takes conjugates.
type Pairs struct{}

// Point implements [Source].
func (Pairs) Point(r Row, s chip.Site) arith.Complex {
	re, im := r.pair(s.At.MulC(2))
	return arith.Complex{Re: re, Im: im}
}

// Put implements [Sink].
func (Pairs) Put(r Row, s chip.Site, x arith.Complex) { r.setPair(s.At.MulC(2), x.Re, x.Im.Neg()) }

// Singles is a real row with one element to a point.
type Singles struct{}

// Point implements [Source].
func (Singles) Point(r Row, s chip.Site) arith.Complex { return arith.Complex{Re: r.real(s.At)} }

// Put implements [Sink].
func (Singles) Put(r Row, s chip.Site, x arith.Complex) { r.setReal(s.At, x.Re) }

// EvenSpectrum is frequencies 0 to M of 2M real numbers, as the M points of [Untangle].
type EvenSpectrum struct{ M int }

// Point implements [Source].
func (e EvenSpectrum) Point(r Row, s chip.Site) arith.Complex {
	x := r.complex(s.At)
	return r.atZero(s, x, func() arith.Complex {
		return fromEnds(x.Re, r.Precision.When(s.At.EqC(0), func() arith.Complex { return r.complex(r.K.Int(e.M)) }).Re)
	})
}

// Put implements [Sink].
func (e EvenSpectrum) Put(r Row, s chip.Site, x arith.Complex) {
	first, last := ends(x)
	r.setComplex(s.At, r.atZero(s, x, func() arith.Complex { return arith.Complex{Re: first} }))
	r.ifZero(s, func() { r.setComplex(r.K.Int(e.M), arith.Complex{Re: last}) })
}

// OddSpectrum is frequencies 0 to N/2 of an odd number N of real numbers, as all N points.
type OddSpectrum struct{ N int }

// Point implements [Source].
func (o OddSpectrum) Point(r Row, s chip.Site) arith.Complex {
	x := r.complex(s.At.Min(minus(o.N, s.At)))
	x.Im = r.negatedIf(s.At.GtC(o.N/2), x.Im)
	return r.atZero(s, x, func() arith.Complex { return arith.Complex{Re: x.Re} })
}

// Put implements [Sink].
func (o OddSpectrum) Put(r Row, s chip.Site, x arith.Complex) {
	if s.Least <= o.N/2 {
		r.K.If(s.At.LeC(o.N/2), func() {
			r.setComplex(s.At, r.atZero(s, x, func() arith.Complex { return arith.Complex{Re: x.Re} }))
		})
	}
}
