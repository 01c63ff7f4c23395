package planner

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Array is an operand of a pass.
type Array struct {
	Buffer pass.Buffer
	Layout Layout
	Hooked bool
}

// digit is one coordinate that a pass runs over: an axis, the batch, or a factor of the axis
// that is being transformed. A unit of it is so many steps along that axis, on each side.
type digit struct {
	axis, count int
	steps       [2]int
}

// side is where a pass loads, or where it stores.
type side int

const (
	loading side = iota
	storing
)

// Walk is the geometry of one pass: which coordinate runs along its lines, and which number them.
type Walk struct {
	Problem
	arrays [2]Array
	along  digit
	lines  []digit // the fastest first
}

// Walk returns the geometry of a pass whose lines are the whole of an axis.
func (p Problem) Walk(axis int, from, to Array) Walk {
	return p.walk(from, to, digit{axis, p.Shape[axis], [2]int{1, 1}})
}

// walk returns the geometry of a pass over one factor of an axis, given the other factors.
func (p Problem) walk(from, to Array, along digit, factors ...digit) Walk {
	w := Walk{p, [2]Array{from, to}, along, slices.Clone(factors)}
	for axis, n := range p.counts() {
		if axis != along.axis {
			w.lines = append(w.lines, digit{axis, n, [2]int{1, 1}})
		}
	}
	w.lines = slices.DeleteFunc(w.lines, func(d digit) bool { return d.count <= 1 })
	// Neighbouring lines are neighbours in memory, on a side that needs them to be.
	for _, s := range []side{storing, loading} {
		if s == storing || slices.ContainsFunc(w.lines, func(d digit) bool { return w.stride(s, d) < w.stride(s, along) }) {
			slices.SortStableFunc(w.lines, func(a, b digit) int { return cmp.Compare(w.stride(s, a), w.stride(s, b)) })
		}
	}
	if p.Batch <= 1 { // so that it shares the kernels of a larger batch
		w.lines = append(w.lines, digit{len(p.Shape), p.Batch, [2]int{1, 1}})
	}
	return w
}

func (w Walk) stride(s side, d digit) int { return d.steps[s] * w.arrays[s].Layout[d.axis] }

func (w Walk) order(s side) chip.Order {
	if first := w.lines[0]; first.count > 1 && w.stride(s, first) < w.stride(s, w.along) {
		return chip.Across
	}
	return chip.Along
}

// view returns the view in which a unit of each digit has the given worth.
func (w Walk) view(worth func(digit) int) pass.View {
	digits := make([]pass.Digit, len(w.lines))
	for i, d := range w.lines {
		digits[i] = pass.Digit{Count: d.count, Stride: worth(d)}
	}
	return pass.NewView(worth(w.along), digits...)
}

// laidOut returns the offsets that a side's elements would have in a layout.
func (w Walk) laidOut(s side, l Layout) pass.View {
	return w.view(func(d digit) int { return d.steps[s] * l[d.axis] })
}

// coordinate returns the position of a side's elements on an axis.
func (w Walk) coordinate(s side, axis int) pass.View {
	unit := make(Layout, len(w.Shape)+1)
	unit[axis] = 1
	return w.laidOut(s, unit)
}

// Position returns the position of the loaded points on the axis that is being transformed.
func (w Walk) Position() pass.View { return w.coordinate(loading, w.along.axis) }

// twiddle returns the step that joins the lines' factor to those that lie closer together.
func (w Walk) twiddle() pass.Twiddle {
	step := w.along.steps[loading]
	return pass.Twiddle{N: step * w.along.count, Frequency: w.view(func(d digit) int {
		if d.axis != w.along.axis || d.steps[loading] >= step {
			return 0
		}
		return d.steps[loading]
	})}
}

func (w Walk) access(s side) pass.Access {
	if f := w.forms[s]; f.length > 0 && f.buffer == w.arrays[s].Buffer {
		return w.formed(s, f)
	}
	a := pass.Access{Memory: w.laidOut(s, w.arrays[s].Layout), Hooked: w.arrays[s].Hooked}
	if a.Hooked {
		within := Packed(w.Shape)
		within[len(w.Shape)] = 0
		a.Item, a.Index = w.coordinate(s, len(w.Shape)), w.laidOut(s, within)
	}
	return a
}

// spread returns the spread in which a side's accesses are coalesced: that of a radix if it will do.
func (w Walk) spread(s side, t Tiling, radix int) chip.Spread {
	order := w.order(s)
	if order == chip.Along && w.staged(t.Length(), radix) {
		radix = 1
	}
	return w.Tile(t).Spread(order, radix)
}

// Ends returns a pass's coalesced load and store, and the spread to be in for the store,
// given the radices of its first and last stages.
func (w Walk) Ends(t Tiling, first, last int) (pass.Load, pass.Regroup, pass.Store) {
	firstRun, lastRun := w.Tile(t).Runs(t.Radices)
	return pass.Load{Access: w.access(loading), Spread: w.spread(loading, t, first).In(firstRun)},
		pass.Regroup{Spread: w.spread(storing, t, last).In(lastRun)},
		pass.Store{Access: w.access(storing)}
}

// Pass returns the pass that takes the steps over the walk.
func (w Walk) Pass(t Tiling, steps ...pass.Step) pass.Pass {
	from, to := w.arrays[loading], w.arrays[storing]
	p := pass.Pass{Tile: w.Tile(t), Resident: t.Resident, Steps: steps, Lines: 1, From: from.Buffer, To: to.Buffer}
	for _, d := range w.lines {
		p.Lines *= d.count
	}
	for _, d := range slices.Backward(w.lines) {
		if d.axis == w.along.axis {
			break
		}
		p.Outer = append(p.Outer, pass.Axis{Index: d.axis, Count: d.count})
	}
	size := w.Precision.ComplexSize()
	if prefetch, ok := pass.PrefetchFor(steps[0], w.perLine()); ok && t.Ahead > 0 {
		p.Ahead = kit.CeilDiv(t.Ahead, t.Lines*t.Length()*size) * t.Lines
		p.Steps = slices.Insert(slices.Clone(steps), 1, pass.Step(prefetch))
	}
	if from.Hooked || to.Hooked {
		p.Hooks = &w.Hooks
	}
	return p
}
