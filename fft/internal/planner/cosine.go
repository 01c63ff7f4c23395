package planner

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Trig is a cosine or sine transform, unscaled, as SciPy defines them.
type Trig struct {
	Sine       bool
	Kind       int  // 1 to 4
	Orthogonal bool // the ends are weighted so that a scaling can make the matrix orthogonal
}

// Inverse returns the transform that undoes t, but for its gain.
func (t Trig) Inverse() Trig {
	if t.Kind == 2 || t.Kind == 3 {
		t.Kind = 5 - t.Kind
	}
	return t
}

// Gain returns what a transform of n elements and its inverse multiply by.
func (t Trig) Gain(n int) int {
	switch {
	case t.Kind != 1:
		return 2 * n
	case t.Sine:
		return 2 * (n + 1)
	}
	return 2 * (n - 1)
}

// Recipe returns the recipe for rows of n elements.
func (t Trig) Recipe(n int) Recipe {
	in, out := t.samples(n)
	r, even := Recipe{Length: n, Inputs: n, Outputs: n}, n%2 == 0
	if even {
		r.Length = n / 2
	}
	switch {
	case t.Kind == 1 && t.Sine:
		r.Source, r.Sink, r.After, r.Length = pass.OddExtension{Samples: in}, pass.OddExtension{Samples: out}, true, n+1
	case t.Kind == 1:
		r.Source, r.Sink, r.After, r.Length = pass.EvenExtension{Samples: in}, pass.EvenExtension{Samples: out}, true, n-1
	case t.Kind == 2:
		r.Source, r.Sink, r.After = pass.Folded{Samples: in}, pass.Cosines{Samples: out}, even
	case t.Kind == 3:
		r.Source, r.Sink, r.Before = pass.Cosines{Samples: in}, pass.Folded{Samples: out}, even
	case even:
		r.Source, r.Sink = pass.Interlaced{Samples: in}, pass.Interlaced{Samples: out}
	default:
		r.Source, r.Sink = pass.Modulated{Samples: in}, pass.Modulated{Samples: out}
	}
	return r
}

func (t Trig) samples(n int) (in, out pass.Samples) {
	in.N, out.N = n, n
	switch {
	case t.Sine && t.Kind == 3:
		in.Reversed, out.Alternating = true, true
	case t.Sine && t.Kind != 1:
		in.Alternating, out.Reversed = true, true
	}
	if t.Orthogonal {
		switch {
		case t.Kind == 1 && !t.Sine:
			in.First, in.Last, out.First, out.Last = math.Sqrt2, math.Sqrt2, 1/math.Sqrt2, 1/math.Sqrt2
		case t.Kind == 2:
			out.First = 1 / math.Sqrt2
		case t.Kind == 3:
			in.First = math.Sqrt2
		}
	}
	return in, out
}

// TrigSchedule returns the passes of a transform along each axis of a real array, the innermost first.
func (p Problem) TrigSchedule(t Trig) pass.Schedule {
	var s pass.Schedule
	from, dst := p.operands()
	for axis, n := range slices.Backward(p.Shape) {
		to := dst
		if dst.Hooked && axis > 0 { // only the hook may write there
			to = Array{Buffer: pass.Work, Layout: Packed(p.Shape)}
			s.Scratch[pass.Work] = max(s.Scratch[pass.Work], kit.CeilDiv(p.Batch*p.Size(), 2))
		}
		p.AddRecipe(&s, axis, t.Recipe(n), from, to)
		from = to
	}
	return s
}
