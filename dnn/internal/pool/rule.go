package pool

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/gather"
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// rule is a [gather.Rule]. Forward, the taps are a window's elements; backward, the
// windows that hold an element.
type rule uint8

const (
	backward rule = 1 << iota
	adaptive
	dilated
)

func (r rule) String() string {
	return [...]string{"pool", "unpool", "adaptive_pool", "adaptive_unpool", "dilated_pool", "dilated_unpool"}[r]
}

// run completes a job with the plan's rule in the direction r, and enqueues it.
func (p *plan) run(s *driver.Stream, j gather.Job, r rule) error {
	for dim, a := range p.axes[:p.rank] {
		switch {
		case p.adaptive:
			in, out := a.ratio()
			if r |= adaptive; r&backward != 0 {
				in, out = out, in
			}
			j.Taps[dim] = kit.CeilDiv(in+out-1, out)
		case r&backward != 0:
			j.Taps[dim] = min(kit.CeilDiv(a.reach(), a.stride), a.out)
		default:
			j.Taps[dim] = min(a.window, a.in)
		}
		if a.dilation > 1 {
			r |= dilated
		}
	}
	j.Rule = r
	return j.Run(s, p.pass)
}

// pass adds the arguments that [rule.Declare] takes.
func (p *plan) pass(call kernel.Call, dim int) {
	a := p.axes[dim]
	if p.adaptive {
		call.AddDivisors(a.ratio())
		return
	}
	low, high := -a.before, a.in+a.after
	if p.excludePadding {
		low, high = 0, a.in
	}
	call.AddInts(a.in, a.out, a.reach(), a.before, low, high, a.divisor)
	call.AddDivisors(a.stride, a.dilation)
}

func (r rule) Declare(k *ptx.Builder) func(ptx.Int) gather.Taps {
	if r&adaptive != 0 {
		return r.adapt(kernel.NewDivisor(k), kernel.NewDivisor(k))
	}
	n := kernel.Ints(k, 7)
	w := windows{n[0], n[1], n[2], n[3], n[4], n[5], n[6], kernel.NewDivisor(k), kernel.NewDivisor(k), r&dilated != 0}
	if r&backward != 0 {
		return w.holding
	}
	return w.elements
}

// adapt is the rule of windows in the ratio of in to out, which is its own reverse.
func (r rule) adapt(in, out kernel.Divisor) func(ptx.Int) gather.Taps {
	span := func(i ptx.Int, times, over kernel.Divisor) (first, count ptx.Int) {
		first = over.Floor(i.Mul(times.By))
		return first, over.Floor(i.AddC(1).Mul(times.By).SubC(1)).AddC(1).Sub(first)
	}
	return func(i ptx.Int) gather.Taps {
		if r&backward == 0 {
			first, count := span(i, in, out)
			divisor := ptx.Convert[float32](count)
			return gather.Taps{Count: count, Divisor: &divisor, At: func(t ptx.Int) gather.Tap { return gather.Tap{Position: first.Add(t)} }}
		}
		first, count := span(i, out, in)
		return gather.Taps{Count: count, At: func(t ptx.Int) gather.Tap {
			_, size := span(first.Add(t), in, out)
			weight := ptx.FastRecip(ptx.Convert[float32](size))
			return gather.Tap{Position: first.Add(t), Weight: &weight}
		}}
	}
}

// windows is an axis on the device. An average counts the taps from low to high-1.
type windows struct {
	in, out, reach, before, low, high, divisor ptx.Int
	stride, dilation                           kernel.Divisor
	dilated                                    bool
}

// within returns the first of window o's taps from low to high-1, and their number.
func (w windows) within(o, low, high ptx.Int) (first, count ptx.Int) {
	start := o.Mul(w.stride.By).Sub(w.before)
	first, end := start.Max(low), start.Add(w.reach).Min(high)
	if !w.dilated {
		return first, end.Sub(first).MaxC(0)
	}
	first = start.Add(w.dilation.Ceil(first.Sub(start)).Mul(w.dilation.By))
	return first, w.dilation.Ceil(end.Sub(first).MaxC(0))
}

// size returns what window o's sum is divided by.
func (w windows) size(o ptx.Int) kernel.Float {
	_, count := w.within(o, w.low, w.high)
	return ptx.Convert[float32](ptx.Select(w.divisor.GtC(0), w.divisor, count.MaxC(1)))
}

func (w windows) elements(o ptx.Int) gather.Taps {
	first, count := w.within(o, o.Builder().Int(0), w.in)
	size := w.size(o)
	return gather.Taps{Count: count, Divisor: &size, At: func(t ptx.Int) gather.Tap {
		if w.dilated {
			t = t.Mul(w.dilation.By)
		}
		return gather.Tap{Position: first.Add(t)}
	}}
}

func (w windows) holding(i ptx.Int) gather.Taps {
	padded := i.Add(w.before)
	first := w.stride.Ceil(padded.Sub(w.reach).AddC(1).MaxC(0))
	end := w.stride.Floor(padded).AddC(1).Min(w.out)
	return gather.Taps{Count: end.Sub(first), At: func(t ptx.Int) gather.Tap {
		o := first.Add(t)
		weight := ptx.FastRecip(w.size(o))
		tap := gather.Tap{Position: o, Weight: &weight}
		if w.dilated {
			_, between := w.dilation.Split(padded.Sub(o.Mul(w.stride.By)))
			counts := between.EqC(0)
			tap.Counts = &counts
		}
		return tap
	}}
}
