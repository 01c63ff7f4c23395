package planner

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Form is how a convolution's elements make up the points that it transforms.
type Form int

// The forms. All but the first are for real elements, and concern the first axis to be transformed.
const (
	Whole  Form = iota // a point is a complex element
	Folded             // element j, and the one half a length on; the ends then wrap with a change of sign
	Paired             // elements 2j and 2j+1, for a circular convolution in one pass
	Halved             // one element; the first of several passes drops the upper half of its frequencies
)

// Axis is one dimension of a convolution. Element i of the result is a
// weighted sum of the signal's elements from i-Before to i+After.
type Axis struct {
	Signal, Taps, Result int
	Before, After        int
	Circular             bool

	// Transforms of Length elements cover the axis. Each starts Lead elements
	// before its results, which are Hop in number.
	Length, Lead, Hop int
	Tilings           []Tiling // none if there is one tap, which needs no transform
}

func (a Axis) segments() int { return kit.CeilDiv(a.Result, a.Hop) }

// moves reports whether positions in a transform differ from those in the signal.
func (a Axis) moves() bool { return a.Lead > 0 || a.segments() > 1 }

// plain reports whether a transform covers the signal and the result exactly.
func (a Axis) plain() bool { return a.Signal == a.Result && a.Length == a.Signal && !a.moves() }

// Filtering is a batch of convolutions. Its layouts count elements, which may be real.
type Filtering struct {
	Problem
	Axes []Axis
	Form Form
}

// Filtering chooses how to cover each of the axes, which so far say only what is to be computed.
func (p Problem) Filtering(axes []Axis, isReal bool) Filtering {
	f := Filtering{Problem: p, Axes: slices.Clone(axes)}
	var active []int // innermost first
	for i, a := range slices.Backward(axes) {
		f.Axes[i].Length, f.Axes[i].Hop = 1, a.Result
		if a.Taps > 1 {
			active = append(active, i)
		}
	}
	if len(active) == 0 {
		active = []int{len(axes) - 1}
	}
	for turn, i := range active {
		order, least := chip.Across, math.Inf(1)
		if turn == 0 {
			order = p.Order(i)
		}
		for _, a := range p.covers(axes[i], turn == 0 && isReal) {
			form := Whole
			if turn == 0 && isReal {
				form = p.realForm(a, i, len(active) == 1, order)
			}
			if cost := p.tile(&a, form, order, len(active)-1); cost < least {
				if f.Axes[i], least = a, cost; turn == 0 {
					f.Form = form
				}
			}
		}
	}
	return f
}

// covers returns the likely ways to cover an axis: whole, padded, and by overlap-save.
func (p Problem) covers(a Axis, isReal bool) (list []Axis) {
	unit, reach := 1, a.Before+a.After
	if isReal {
		unit = 2
	}
	add := func(a Axis, length, lead, hop int) {
		a.Length, a.Lead, a.Hop = length, lead, hop
		list = append(list, a)
	}
	if a.Circular && p.Smooth(a.Signal) {
		whole := a
		whole.Before, whole.After = a.Signal-1, 0
		add(whole, a.Signal, 0, a.Result)
	}
	enough, lead := max(a.Signal+a.Before, a.Result+a.After, reach+1), 0
	if a.Circular {
		enough, lead = a.Signal+reach, a.Before
	}
	for _, n := range append(paddedLengths(kit.CeilDiv(enough, unit)), FastLength(kit.CeilDiv(enough, unit))) {
		add(a, n*unit, lead, a.Result)
	}
	const aligned = 16 // elements, so that every segment starts on a sector
	lead = kit.CeilDiv(a.Before, aligned) * aligned
	for n := 256; n <= p.capacity()*unit && n < enough; n *= 2 {
		if hop := (n - lead - a.After) / aligned * aligned; hop >= n/4 {
			add(a, n, lead, hop)
		}
	}
	return list
}

// realForm returns the best form that a cover of real elements allows.
func (p Problem) realForm(a Axis, axis int, alone bool, order chip.Order) Form {
	if !a.Circular || !a.plain() {
		return Folded
	}
	for i, n := range p.counts() {
		if i != axis && n > 1 && (p.Src[i]%2 != 0 || p.Dst[i]%2 != 0) {
			return Halved
		}
	}
	if alone && a.Length%2 == 0 && p.Src[axis] == 1 && p.Dst[axis] == 1 && p.SplitInto(1, a.Length/2, order) != nil {
		return Paired
	}
	return Halved
}

// tile gives a cover its tilings, and returns its estimated cost, given how many other axes are transformed.
func (p Problem) tile(a *Axis, form Form, order chip.Order, others int) float64 {
	const typicalPass = 150 // in the units of [Rated]
	points := a.Length
	if form == Folded || form == Paired {
		points /= 2
	}
	cost := float64(2 * others * typicalPass)
	if list := p.Tilings(points, order); len(list) > 0 {
		a.Tilings, cost = []Tiling{list[0].Tiling}, cost+1.5*list[0].Cost
	} else {
		a.Tilings = p.Split(points, order)
		cost += float64(2 * len(a.Tilings) * typicalPass)
	}
	if form == Halved && (others > 0 || len(a.Tilings) > 1) {
		cost *= 0.6
	}
	return cost * float64(points) * float64(a.segments())
}

// FastLength returns the least number from n up with no prime factor above 7.
func FastLength(n int) int {
	best := math.MaxInt
	var extend func(m int, primes []int)
	extend = func(m int, primes []int) {
		if m >= n {
			best = min(best, m)
			return
		}
		for i, prime := range primes {
			if m <= best/prime {
				extend(m*prime, primes[i:])
			}
		}
	}
	extend(1, []int{2, 3, 5, 7})
	return best
}
