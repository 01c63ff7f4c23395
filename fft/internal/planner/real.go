package planner

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
)

// RealRecipe returns the recipe for the spectrum of n real numbers.
//
// An odd row takes a whole complex transform. Two rows could share one, but then
// each would suffer the other's NaNs, and rounding errors of the other's size.
func RealRecipe(n int) Recipe {
	if n%2 == 1 {
		return Recipe{Length: n, Inputs: n, Outputs: n/2 + 1, Source: pass.Singles{}, Sink: pass.OddSpectrum{N: n}}
	}
	return Recipe{Length: n / 2, Inputs: n, Outputs: n/2 + 1, Source: pass.Pairs{}, Sink: pass.EvenSpectrum{M: n / 2}, After: true}
}

// InverseRealRecipe is the reverse of [RealRecipe]. It takes the conjugate of the spectrum.
func InverseRealRecipe(n int) Recipe {
	if n%2 == 1 {
		return Recipe{Length: n, Inputs: n/2 + 1, Outputs: n, Source: pass.OddSpectrum{N: n}, Sink: pass.Singles{}}
	}
	return Recipe{Length: n / 2, Inputs: n/2 + 1, Outputs: n, Source: pass.EvenSpectrum{M: n / 2}, Sink: pass.Pairs{}, Before: true}
}

// Halved returns the problem with the shape of a real array's spectrum.
func (p Problem) Halved() Problem {
	last := len(p.Shape) - 1
	p.Shape = append(slices.Clone(p.Shape[:last]), p.Shape[last]/2+1)
	return p
}

// RealSchedule returns the passes from a real Src to its spectrum in Dst.
func (p Problem) RealSchedule() pass.Schedule {
	var s pass.Schedule
	half, last := p.Halved(), len(p.Shape)-1
	src, dst := p.operands()
	outer, between := p.outerAxes(), dst
	if dst.Hooked && len(outer) > 0 { // only the hook may write there
		between = p.Scratch(&s, pass.Work, half.Shape)
	}
	p.AddRecipe(&s, last, RealRecipe(p.Shape[last]), src, between)
	for i, axis := range outer {
		to := between
		if i == len(outer)-1 {
			to = dst
		}
		half.addOuter(&s, axis, between, to)
	}
	return p.joined(s)
}

// InverseRealSchedule returns the passes from a spectrum in Src to a real Dst, for a call that
// conjugates. The outer axes go through scratch, since Dst is too small and Src must survive.
func (p Problem) InverseRealSchedule() pass.Schedule {
	var s pass.Schedule
	half, last := p.Halved(), len(p.Shape)-1
	from, dst := p.operands()
	for _, axis := range slices.Backward(p.outerAxes()) {
		to := p.Scratch(&s, pass.Work, half.Shape)
		half.addOuter(&s, axis, from, to)
		from = to
	}
	p.AddRecipe(&s, last, InverseRealRecipe(p.Shape[last]), from, dst)
	return p.joined(s)
}

func (p Problem) operands() (src, dst Array) {
	return Array{Buffer: pass.Src, Layout: p.Src, Hooked: p.Hooks.Load != nil}, Array{Buffer: pass.Dst, Layout: p.Dst, Hooked: p.Hooks.Store != nil}
}

// outerAxes returns the axes but the last that need transforming, the innermost first.
func (p Problem) outerAxes() (axes []int) {
	for axis, n := range slices.Backward(p.Shape[:len(p.Shape)-1]) {
		if n > 1 {
			axes = append(axes, axis)
		}
	}
	return axes
}

func (p Problem) addOuter(s *pass.Schedule, axis int, from, to Array) {
	p.Src, p.Dst = from.Layout, to.Layout
	order := p.Order(axis)
	p.AddAxis(s, axis, p.Widen(p.Route(p.Shape[axis], order), order), from, to)
}
