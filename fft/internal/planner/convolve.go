package planner

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// level is one factor of one axis. A convolution transforms each level on its way in and again
// on its way out, but the innermost pass does both. Nothing is reordered in between.
type level struct{ axis, factor int }

func (f Filtering) levels() (list []level) {
	for axis, a := range slices.Backward(f.Axes) {
		for factor := range a.Tilings {
			list = append(list, level{axis, factor})
		}
	}
	return list
}

// kept returns how many frequencies are kept of each factor of an axis.
func (f Filtering) kept(axis int) []int {
	lengths := Route{Tilings: f.Axes[axis].Tilings}.Lengths()
	if levels := f.levels(); f.Form == Halved && len(levels) > 1 && axis == levels[0].axis {
		aligned := 1
		if len(lengths) == 1 { // they are the lines of the next pass, whose tiles should start on sectors
			aligned = min(16, 1<<(lengths[0]/64))
		}
		lengths[0] = min(lengths[0], kit.CeilDiv(lengths[0]/2+1, aligned)*aligned)
	}
	return lengths
}

// spectrumLayout returns the layout of filters' spectra.
func (f Filtering) spectrumLayout() Layout {
	shape := make([]int, len(f.Axes))
	for axis := range shape {
		shape[axis] = product(f.kept(axis))
	}
	return Packed(shape)
}

// SpectrumSize returns the number of complex numbers in one filter's spectrum.
func (f Filtering) SpectrumSize() int {
	size := f.spectrumLayout()[len(f.Axes)]
	if f.Form == Paired {
		return 2 * size
	}
	return size
}

// Lengths returns the number of elements that a transform covers, along each axis.
func (f Filtering) Lengths() []int {
	lengths := make([]int, len(f.Axes))
	for i, a := range f.Axes {
		lengths[i] = a.Length
	}
	return lengths
}

// WorkShape returns the shape of an item between passes.
func (f Filtering) WorkShape() []int {
	levels, shape := f.levels(), make([]int, len(f.Axes))
	for axis, a := range f.Axes {
		if axis != levels[0].axis {
			shape[axis] = max(a.Signal, a.Result)
		}
		if levels[len(levels)-1] != (level{axis, 0}) {
			shape[axis] = max(shape[axis], a.segments()*product(f.kept(axis)))
		}
		shape[axis] = max(shape[axis], 1)
	}
	return shape
}

// worksInDst reports whether the result's place will do between passes.
func (f Filtering) worksInDst() bool {
	return f.Form == Whole && !slices.ContainsFunc(f.Axes, func(a Axis) bool { return a.Tilings != nil && !a.plain() })
}

// Tolerates reports whether the passes are right although dst overlaps src, this many bytes on.
func (f Filtering) Tolerates(distance int) bool {
	levels := f.levels()
	if len(levels) > 1 && !f.worksInDst() {
		return true
	}
	return distance == 0 && slices.Equal(f.Src, f.Dst) && f.Axes[levels[0].axis].segments() == 1
}

// Convolve returns the passes of the convolution. They take the arguments of [pass.Filter].
func (f Filtering) Convolve() (s pass.Schedule) {
	levels, from, work := f.levels(), Array{Buffer: pass.Src, Layout: f.Src}, pass.Work
	innermost := len(levels) - 1
	for turn := -innermost; turn <= innermost; turn++ {
		l, to := levels[innermost-max(turn, -turn)], Array{Buffer: pass.Dst, Layout: f.Dst}
		if turn < innermost && !f.worksInDst() {
			if turn > -innermost && l.factor == 0 && f.Axes[l.axis].moves() { // blocks would overwrite each other's input
				work = pass.Work + pass.Spare - work
			}
			to = f.Scratch(&s, work, f.WorkShape())
		}
		s.Passes = append(s.Passes, f.leg(l, from, to, turn <= 0, turn >= 0).pass(nil, nil))
		from = to
	}
	return s
}

// Spectra returns the passes that transform count filters, whose taps are laid out in
// packed arrays of shape [Filtering.Lengths]. A call should scale them by [Filtering.Scale].
func (f Filtering) Spectra(count int) (s pass.Schedule) {
	f.Batch, f.Axes = count, slices.Clone(f.Axes)
	for i, a := range f.Axes {
		f.Axes[i] = Axis{Signal: a.Length, Result: a.Length, Length: a.Length, Hop: a.Length, Tilings: a.Tilings}
	}
	levels := f.levels()
	from, to := Array{Buffer: pass.Src, Layout: Packed(f.Lengths())}, Array{Buffer: pass.Dst, Layout: f.spectrumLayout()}
	for i, l := range levels {
		var weigh, store pass.Step
		switch {
		case f.Form == Paired:
			store = pass.PairWeights{}
		case f.Form == Halved && i == 0 && len(levels) > 1:
			weigh = pass.Multiply{By: pass.Multiplicity{N: f.Axes[l.axis].Tilings[0].Length()}, At: alongLine()}
		}
		s.Passes = append(s.Passes, f.leg(l, from, to, true, false).pass(weigh, store))
		from = to
	}
	return s
}

// Scale returns one over the number of points in a transform.
func (f Filtering) Scale() float64 {
	points := product(f.Lengths())
	if f.Form == Folded || f.Form == Paired {
		points /= 2
	}
	return 1 / float64(points)
}

// alongLine returns the view of a point's place in its line.
func alongLine() pass.View { return pass.NewView(1, pass.Digit{}) }
