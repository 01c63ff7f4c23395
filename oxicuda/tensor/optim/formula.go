package optim

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// The inputs of a step's kernel. The last three have one element. They are on the device so
// that a step can be skipped without waiting for it, and replayed in a graph.
var (
	value        = each.In(0)
	gradient     = each.In(1)
	taken        = each.In(2) // how many steps the parameter has had
	learningRate = each.In(3)
	factor       = each.In(4) // multiplies the gradient; a negative one skips the step
)

// fixedInputs is how many of those there are. The parameter's state follows them.
const fixedInputs = 5

// formula is one step of one element.
type formula struct {
	settings
	count each.Expr // of steps, with this one, as a float

	next    []each.Expr // the parameter, and then each slot
	slots   []slot
	scalars []float64
}

// slot is a number that is kept for each element.
type slot struct {
	name    string // PyTorch's
	initial float64
}

// formula returns the step in type t. Unless it is scaled, it does not read the factor.
func (a algorithm) formula(s settings, t nd.Type, scaled bool) *formula {
	f := &formula{settings: s, count: taken.AddC(1).Cast(t), next: make([]each.Expr, 1)}
	grad := gradient
	if scaled {
		grad = grad.Mul(factor)
	}
	if s.clipValue != 0 {
		grad = grad.Clamp(f.scalar(-s.clipValue), f.scalar(s.clipValue))
	}
	moved := a.step(f, value, grad)
	if f.next[0] = moved; scaled {
		f.next[0] = each.Where(factor.LtC(0), value, moved)
		for i := range f.slots {
			f.next[1+i] = each.Where(factor.LtC(0), each.In(fixedInputs+i), f.next[1+i])
		}
	}
	return f
}

// scalar passes a setting at run time, so that all its values share a kernel.
func (f *formula) scalar(x float64) each.Expr {
	f.scalars = append(f.scalars, x)
	return each.Scalar(len(f.scalars) - 1)
}

// state adds a slot, and returns its next value.
func (f *formula) state(name string, initial float64, update func(old each.Expr) each.Expr) each.Expr {
	next := update(each.In(fixedInputs + len(f.slots)))
	f.slots, f.next = append(f.slots, slot{name, initial}), append(f.next, next)
	return next
}

// average is the state that follows x, and retains that share of itself at each step.
func (f *formula) average(name string, retained float64, x each.Expr) each.Expr {
	return f.state(name, 0, func(old each.Expr) each.Expr { return old.FMA(f.scalar(retained), x.Mul(f.scalar(1-retained))) })
}

// decayed returns the gradient with any weight decay in it.
func (f *formula) decayed(p, grad each.Expr) each.Expr {
	if f.weightDecay == 0 {
		return grad
	}
	return p.FMA(f.scalar(f.weightDecay), grad)
}
