package planner

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
)

// Schedule returns the passes of a valid choice. They take the innermost axis first.
func (p Problem) Schedule(c Choice) pass.Schedule {
	var axes []int
	for axis, n := range slices.Backward(p.Shape) {
		if n > 1 || axis == 0 && len(axes) == 0 {
			axes = append(axes, axis)
		}
	}
	var s pass.Schedule
	from, dst := Array{pass.Src, p.Src, p.Hooks.Load != nil}, Array{pass.Dst, p.Dst, p.Hooks.Store != nil}
	for i, axis := range axes {
		to := dst
		if dst.Hooked && i < len(axes)-1 { // only the hook may write there
			to = p.Scratch(&s, pass.Work, p.Shape)
		}
		p.AddAxis(&s, axis, c[axis], from, to)
		from = to
	}
	s = p.joined(s)
	for i := 1; i < len(s.Passes); i++ {
		s.Passes[i].Backward = !s.Passes[i-1].Backward && s.Passes[i].Then == nil
	}
	return s
}

// Scratch makes room in a scratch buffer for a packed batch of a shape.
func (p Problem) Scratch(s *pass.Schedule, b pass.Buffer, shape []int) Array {
	s.Scratch[b] = max(s.Scratch[b], p.Batch*product(shape))
	return Array{Buffer: b, Layout: Packed(shape)}
}

// AddAxis appends the passes that transform one axis. The arrays may be the same.
// Neither is in Spare, which a route of several passes uses.
func (p Problem) AddAxis(s *pass.Schedule, axis int, r Route, from, to Array) {
	switch r.Method {
	case Direct:
		p.direct(s, axis, r, from, to)
	case Rader:
		w, t := p.Walk(axis, from, to), r.Tilings[0]
		load, result, store := w.Ends(t, t.Radices[0], t.Radices[0])
		load.Skip, store.Skip = 1, 1
		rader := pass.Rader{Radices: t.Radices, From: load.Access, To: store.Access, Result: result.Spread}
		s.Passes = append(s.Passes, w.Pass(t, load, rader, store))
	case Bluestein:
		p.bluestein(s, axis, r, from, to)
	}
}

// factor returns the walk over factor i of an axis, whose factors have the given steps on each side.
func (p Problem) factor(axis, i int, lengths, in, out []int, from, to Array) Walk {
	digits := make([]digit, len(lengths))
	for j, n := range lengths {
		digits[j] = digit{axis, n, [2]int{in[j], out[j]}}
	}
	along := digits[i]
	return p.walk(from, to, along, slices.Delete(digits, i, i+1)...)
}

// direct decimates in time. The first pass stores its lines in digit-reversed order,
// and the others then work in place.
func (p Problem) direct(s *pass.Schedule, axis int, r Route, from, to Array) {
	lengths := r.Lengths()
	in, out := Packed(lengths), make([]int, len(lengths))
	for i := range lengths {
		out[i] = product(lengths[:i])
	}
	for i, t := range r.Tilings {
		next := to
		if i < len(lengths)-1 {
			next = p.Scratch(s, pass.Spare, p.Shape)
		}
		w := p.factor(axis, i, lengths, in, out, from, next)
		load, result, store := w.Ends(t, t.Radices[0], t.Radices[len(t.Radices)-1])
		steps := []pass.Step{load}
		if i > 0 {
			steps = append(steps, w.twiddle())
		}
		steps = append(steps, pass.Transform{Radices: t.Radices, Order: result.Spread.Order}, result, store)
		s.Passes = append(s.Passes, w.Pass(t, steps...))
		from, in = next, out
	}
}

// bluestein transforms an axis as a convolution with a chirp.
func (p Problem) bluestein(s *pass.Schedule, axis int, r Route, from, to Array) {
	chirp := pass.Chirp{N: p.Shape[axis], Padded: product(r.Lengths())}
	byChirp := func(w Walk) []pass.Step { return []pass.Step{pass.Multiply{By: chirp, At: w.Position()}} }
	p.AddConvolution(s, axis, r.Tilings, from, to, Convolution{
		Inputs: chirp.N, Outputs: chirp.N, Before: byChirp, After: byChirp,
		Filter: func(w Walk) []pass.Step {
			return []pass.Step{pass.Multiply{By: pass.ChirpResponse{Chirp: chirp, Lengths: r.Lengths()}, At: w.Position()}}
		},
	})
}

// Convolution is a cyclic convolution along one axis, without its division by the length.
type Convolution struct {
	Inputs, Outputs int // how many elements of a line are loaded, and stored

	// These give the steps that follow the first load, that multiply the spectrum, and that precede
	// the last store. With several tilings, the spectrum's positions are digit-reversed frequencies.
	Before, Filter, After func(Walk) []pass.Step
}

// AddConvolution appends the passes of a convolution whose length is the product of the tilings'.
// It decimates in frequency on the way in and in time on the way out, so nothing is ever
// reordered, and the innermost pass goes both ways.
func (p Problem) AddConvolution(s *pass.Schedule, axis int, tilings []Tiling, from, to Array, c Convolution) {
	lengths, innermost := Route{Tilings: tilings}.Lengths(), len(tilings)-1
	strides, padded := Packed(lengths), slices.Clone(p.Shape)
	padded[axis] = product(lengths)
	for turn := -innermost; turn <= innermost; turn++ {
		i, next := innermost-max(turn, -turn), to
		if turn < innermost {
			next = p.Scratch(s, pass.Spare, padded)
		}
		t, w := tilings[i], p.factor(axis, i, lengths, strides, strides, from, next)
		first, last := t.Radices[0], t.Radices[len(t.Radices)-1]
		if turn == 0 {
			last = first
		}
		load, result, store := w.Ends(t, first, last)
		if turn == 0 { // it ends where it started
			result.Spread.Run = load.Spread.Run
		}
		forward := pass.Transform{Radices: t.Radices, Order: result.Spread.Order}
		var steps []pass.Step
		if turn == -innermost {
			load.Limit, load.Position = c.Inputs, w.Position()
			steps = c.Before(w)
		}
		switch {
		case turn < 0:
			steps = append(steps, forward, w.twiddle())
		case turn > 0:
			steps = append(steps, w.twiddle(), forward)
		default:
			back := pass.Transform{Radices: slices.Clone(t.Radices), Order: forward.Order}
			slices.Reverse(back.Radices)
			steps = slices.Concat(steps, []pass.Step{forward}, c.Filter(w), []pass.Step{pass.Conjugate{}, back})
		}
		steps = append(steps, result)
		if turn == innermost {
			store.Limit, store.Position = c.Outputs, w.Position()
			steps = slices.Concat(steps, []pass.Step{pass.Conjugate{}}, c.After(w))
		}
		s.Passes = append(s.Passes, w.Pass(t, slices.Concat([]pass.Step{load}, steps, []pass.Step{store})...))
		from = next
	}
}
