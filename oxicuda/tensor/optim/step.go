package optim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/internal/raw"
)

// Step enqueues the update of each parameter that has a gradient. The gradients stay
// until [Optimizer.ZeroGrad]. If no parameter has one, that is an error. In a scope
// that has failed it changes nothing.
func (o *Optimizer) Step() error { return o.step("Optimizer.Step", nil, nil) }

// step takes a step with gradients that are scale times too large, and sets overflowed if it
// skips. Both may be nil.
func (o *Optimizer) step(operation string, scale, overflowed *tensor.Tensor) error {
	return o.do(operation, func() (err error) {
		o.e.NoGrad(func() {
			err = o.e.Scope(func() error {
				u := operands{err: o.e.Err()}
				factor := o.factor(&u, scale, overflowed)
				updates := make([]update, len(o.groups))
				for i, g := range o.groups {
					updates[i] = g.update(&u, factor)
				}
				if u.err == nil && !slices.ContainsFunc(updates, func(up update) bool { return len(up.moves) > 0 }) {
					return errNoGradients
				}
				for _, up := range updates {
					u.run(o.e, up.moves, up.next, up.scalars...)
					u.run(o.e, up.counts, []each.Expr{up.count})
				}
				return u.err
			})
		})
		return err
	})
}

var errNoGradients = nd.Invalid("no parameter has a gradient; call Backward after ZeroGrad, on a loss that depends on them")

// operands gathers arrays and runs kernels on them, until something fails.
type operands struct{ err error }

// read returns an absent array for nil.
func (u *operands) read(t *tensor.Tensor) (a nd.Array) {
	if u.err == nil && t != nil {
		a, u.err = raw.Read(t)
	}
	return a
}

func (u *operands) write(t *tensor.Tensor) (a nd.Array) {
	if u.err == nil && t != nil {
		a, u.err = raw.Write(t)
	}
	return a
}

func (u *operands) run(e *tensor.Engine, items []each.Item, exprs []each.Expr, scalars ...float64) {
	if u.err == nil {
		u.err = each.RunList(e.Stream(), items, exprs, scalars)
	}
}

// update is one group's part of a step.
type update struct {
	*formula
	moves  []each.Item
	counts []each.Item // runs of the group's steps
	count  each.Expr
}

func (g *Group) update(u *operands, factor nd.Array) update {
	up := update{formula: g.plain, count: each.X.AddC(1)}
	if !factor.Absent() {
		up.formula, up.count = g.scaled, each.Where(each.Y.LtC(0), each.X, up.count)
	}
	rate, steps, first := u.read(g.rate), u.write(g.steps), 0
	for i, p := range g.parameters {
		if err := p.value.Err(); err != nil {
			u.err = cmp.Or(u.err, fmt.Errorf("parameter %q: %w", p.name, err))
		}
		grad := p.value.Grad()
		if grad == nil || u.err != nil {
			first = i + 1
			continue
		}
		out := []nd.Array{u.write(p.value)}
		for _, t := range p.slots {
			out = append(out, u.write(t))
		}
		up.moves = append(up.moves, each.Item{Out: out, In: append([]nd.Array{out[0], u.read(grad), steps.Pick(0, i), rate, factor}, out[1:]...)})
		if first < i { // it lengthens the last run
			up.counts = up.counts[:len(up.counts)-1]
		}
		run := steps.Slice(0, first, i+1, 1)
		up.counts = append(up.counts, each.Item{Out: []nd.Array{run}, In: []nd.Array{run, factor}})
	}
	return up
}

// factor returns what the gradients are to be multiplied by, which is absent if that is 1.
func (o *Optimizer) factor(u *operands, scale, overflowed *tensor.Tensor) nd.Array {
	if u.err != nil || scale == nil && o.settings.clipNorm == 0 {
		return nd.Array{}
	}
	norm, unscale := each.X, each.Const(1)
	if scale != nil {
		unscale = each.Y.Recip()
	}
	f := unscale
	if o.settings.clipNorm != 0 {
		f = f.Mul(each.Scalar(0).Div(norm.Mul(unscale).AddC(1e-6)).MinC(1))
	}
	if scale != nil {
		f = each.Where(norm.IsFinite(), f, each.Const(-1))
	}
	result, flag := u.write(o.norm()), u.write(overflowed)
	item := each.Item{Out: []nd.Array{result, flag}, In: []nd.Array{result, u.read(scale), flag}}
	u.run(o.e, []each.Item{item}, []each.Expr{f, each.Where(norm.IsFinite(), each.Z, each.Const(1))}, o.settings.clipNorm)
	return result
}

// GradNorm returns the Euclidean norm of all the gradients together, before any clipping or unscaling.
func (o *Optimizer) GradNorm() (norm *tensor.Tensor) {
	err := o.do("Optimizer.GradNorm", func() error {
		norm = o.e.Tidy(o.norm)
		return norm.Err()
	})
	if err != nil {
		return norm.Engine().Fail(err)
	}
	return norm
}

func (o *Optimizer) norm() *tensor.Tensor {
	var u operands
	var grads []nd.Array
	widest := tensor.Float32
	for _, g := range o.groups {
		widest = max(widest, g.rate.Type())
		for _, p := range g.parameters {
			if grad := p.value.Grad(); grad != nil {
				grads = append(grads, u.read(grad))
			}
		}
	}
	if len(grads) == 0 {
		return o.e.Fail(errNoGradients)
	}
	norm := tensor.Empty(o.e, widest)
	total, parts := u.read(norm), u.read(tensor.Empty(o.e, widest, len(grads)))
	for i := 0; i < len(grads) && u.err == nil; i++ {
		u.err = reduce.Run(o.e.Stream(), parts.Pick(0, i), reduce.SumSquares, grads[i])
	}
	if u.err == nil {
		u.err = reduce.RunWith(o.e.Stream(), total, reduce.Formula{Op: reduce.Sum, After: each.X.Sqrt()}, parts)
	}
	if u.err != nil {
		return o.e.Fail(u.err)
	}
	return norm
}
