package fft

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/fft/internal/planner"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Filter is taps, transformed for one [Convolution]. Any number of goroutines and streams may share it.
type Filter[T Element] filter

type filter struct {
	owner   *convolution
	spectra memory.Buffer[byte]
	args    [2][]any // of [pass.Filter], for each use
}

// NewFilter enqueues the transform of packed taps: either one filter, for the whole batch,
// or one for each item. The buffer may then be changed or closed.
func (c *Convolution[T]) NewFilter(s *driver.Stream, taps memory.Buffer[T]) (*Filter[T], error) {
	f, err := c.c.newFilter(s, pass.Bytes(taps))
	return (*Filter[T])(f), failed("fft.Convolution.NewFilter", err)
}

// Close frees the filter, after the work already enqueued. Later use is
// [driver.ErrClosed], and a second Close does nothing.
func (f *Filter[T]) Close() error {
	if f == nil {
		return nil
	}
	return f.spectra.Close()
}

func (c *convolution) newFilter(s *driver.Stream, taps memory.Buffer[byte]) (*filter, error) {
	if err := c.usable(s); err != nil {
		return nil, err
	}
	if err := taps.Check(s); err != nil {
		return nil, fmt.Errorf("taps: %w", err)
	}
	size := 1
	for _, a := range c.method.Axes {
		size *= a.Taps
	}
	program, count, distance := c.one, 1, 0
	switch n := taps.Len() / c.size(); {
	case n == size:
	case n == size*c.method.Batch && c.each != nil:
		program, count, distance = c.each, c.method.Batch, c.method.SpectrumSize()
	default:
		return nil, planner.Invalid("taps has %d elements; give %d for one filter, or that many for each of %d items", n, size, c.method.Batch)
	}

	// Conjugating a spectrum reverses the taps about position 0. If that leaves
	// them in the wrong place, correlation has a spectrum of its own.
	uses, bytes := 1, count*c.method.SpectrumSize()*c.precision.ComplexSize()
	if slices.ContainsFunc(c.method.Axes, func(a planner.Axis) bool { return a.Lead > 0 || !a.Circular && a.Before != a.After }) {
		uses = 2
	}
	spectra, err := memory.Alloc[byte](s, uses*bytes)
	if err != nil {
		return nil, err
	}
	f := &filter{owner: c, spectra: spectra}
	for use := range uses {
		part := spectra.Slice(use*bytes, (use+1)*bytes)
		if err := c.transformTaps(s, program, use, count, part, taps); err != nil {
			spectra.Close()
			return nil, err
		}
		f.args[use] = []any{c.reals(part), distance, 1.0}
	}
	if uses == 1 {
		f.args[correlating] = []any{c.reals(spectra), distance, -1.0}
	}
	return f, nil
}

// reals returns a buffer as an argument for an array of real numbers.
func (e element) reals(b memory.Buffer[byte]) any {
	if e.precision == arith.Double {
		reals, _ := memory.Reinterpret[float64](b) // it was a buffer of these, or of pairs of them
		return reals
	}
	reals, _ := memory.Reinterpret[float32](b)
	return reals
}

// transformTaps lays the taps out as the kernel of a cyclic convolution, unless they are one already, and transforms that.
func (c *convolution) transformTaps(s *driver.Stream, program *pass.Program, use, count int, spectra, taps memory.Buffer[byte]) error {
	var geometry []any
	length, ready := count*c.parts, use == convolving
	for range placedAxes - len(c.method.Axes) {
		geometry = append(geometry, 1, 1, 0, 0, 0, 0)
	}
	folded := -1
	for i, a := range c.method.Axes {
		first, period := 0, 0
		switch {
		case a.Circular && use == convolving:
			first, period = -a.After, a.Signal
		case a.Circular:
			first, period = a.After, a.Signal
		case use == correlating:
			first = a.Taps - 1
		}
		geometry = append(geometry, a.Length, a.Taps, a.Lead+a.After, a.Before+a.After, first, period)
		length, ready = length*a.Length, ready && a.Length == a.Taps && a.Lead+a.After == 0
		if c.method.Form == planner.Folded && a.Tilings != nil {
			folded = i + placedAxes - len(c.method.Axes)
		}
	}
	if !ready {
		placed, err := memory.Scratch[byte](s, length*int(c.precision))
		if err != nil {
			return err
		}
		defer placed.Close()
		args := append([]any{c.reals(placed), c.reals(taps), length, c.parts, 1 - 2*use, folded}, geometry...)
		if err := launch.Run(s, placeTaps[c.precision], launch.For(length), args...); err != nil {
			return err
		}
		taps = placed
	}
	return program.Run(s, pass.Call{Dst: spectra, Src: taps, Scale: c.method.Scale()})
}

const placedAxes = 3

var placeTaps = map[arith.Precision]*ptx.Kernel{arith.Single: definePlaceTaps(arith.Single), arith.Double: definePlaceTaps(arith.Double)}

// definePlaceTaps returns the kernel that pads and rotates taps. With a direction of -1 it reverses
// and conjugates them too. Those that wrap round the folded axis change sign.
func definePlaceTaps(p arith.Precision) *ptx.Kernel {
	return ptx.Define(fmt.Sprint("fft_place_taps_f", 8*p), func(k *ptx.Builder) {
		integer := func() ptx.Int { return ptx.Param[ptx.Int](k) }
		dst, src := p.Out(k, false), p.In(k, false)
		count, parts, direction, folded := integer(), integer(), integer(), integer()
		// Position t - rotation, for t up to reach, gets tap first + direction·t, modulo the period.
		var axes [placedAxes]struct{ length, taps, rotation, reach, first, period ptx.Int }
		for i := range axes {
			a := &axes[i]
			a.length, a.taps, a.rotation, a.reach, a.first, a.period = integer(), integer(), integer(), integer(), integer(), integer()
		}
		for i := range k.GridStride(count) {
			rest, from, stride := i.Div(parts), i.Rem(parts), parts
			exists, negated := i.GeC(0), from.EqC(1).And(direction.LtC(0))
			for axis, a := range slices.Backward(axes[:]) {
				t := rest.Rem(a.length).Add(a.rotation)
				wraps := t.Ge(a.length)
				t = ptx.Select(wraps, t.Sub(a.length), t)
				tap := a.first.Add(direction.Mul(t))
				tap = ptx.Select(tap.LtC(0), tap.Add(a.period), tap)
				exists, negated = exists.And(t.Le(a.reach)).And(tap.GeC(0)).And(tap.Lt(a.taps)), negated.Xor(wraps.And(folded.EqC(axis)))
				rest, from, stride = rest.Div(a.length), from.Add(tap.MaxC(0).Min(a.taps).Mul(stride)), stride.Mul(a.taps)
			}
			x := p.When(exists, func() arith.Complex { return arith.Complex{Re: src.Reals(from.Add(rest.Mul(stride)), 1)[0]} }).Re
			k.If(negated, func() { dst.SetReals(i, x.Neg()) }).Else(func() { dst.SetReals(i, x) })
		}
	})
}
