package tensor

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/random"
)

// change is an operation that writes its first operand.
func change(name string, f func(c *call, x value), in ...*Tensor) error {
	return perform(name, func(c *call) {
		x := c.arg(0)
		carry(c.e.Err())
		switch {
		case c.tracks:
			refuse("a change in place has no gradient, and an operand requires one; make it in NoGrad, or compute a new tensor")
		case x.Repeats():
			refuse("%v repeats its elements; change a Clone", x.Array)
		}
		f(c, x)
		x.store.version.Add(1)
	}, in...)
}

// Modify calls f, which changes t's elements through its [Buffer].
//
// Like every change in place it shows in all views of t, and has no gradient: a tensor that
// requires one is changed only in [Engine.NoGrad]. A backward pass that needed the old
// elements then fails. In a scope that has failed, f is not called.
func (t *Tensor) Modify(f func() error) error {
	return change("Modify", func(_ *call, x value) {
		if f == nil {
			refuse("the function is nil")
		}
		x.store.version.Add(1) // even if f fails halfway
		check(f())
	}, t)
}

// CopyFrom overwrites t with src, which is broadcast and converted. To write part of a tensor, copy to a view of it.
func (t *Tensor) CopyFrom(src *Tensor) error {
	return change("CopyFrom", func(c *call, x value) { c.copy(x, c.arg(1)) }, t, src)
}

// Fill sets every element of t, in place.
func (t *Tensor) Fill(x float64) error {
	return change("Fill", func(c *call, dst value) { c.fill(dst, x) }, t)
}

// FillUniform sets t, in place, to floats drawn uniformly from lo up to, but not including, hi.
func (t *Tensor) FillUniform(lo, hi float64) error {
	return change("FillUniform", func(c *call, x value) { check(random.Uniform(c.s, c.generator, x.Array, lo, hi)) }, t)
}

// FillNormal sets t, in place, to floats drawn from a normal distribution.
func (t *Tensor) FillNormal(mean, stddev float64) error {
	return change("FillNormal", func(c *call, x value) { check(random.Normal(c.s, c.generator, x.Array, mean, stddev)) }, t)
}

var scaled, addedScaled = each.X.Mul(each.Scalar(0)), each.X.Add(each.Y.Mul(each.Scalar(0)))

// Scale multiplies t by alpha, in place.
func (t *Tensor) Scale(alpha float64) error {
	return change("Scale", func(c *call, x value) { c.set(x, scaled, []float64{alpha}, x) }, t)
}

// AddScaled adds alpha·y to t, in place. Y broadcasts to t's shape.
func (t *Tensor) AddScaled(alpha float64, y *Tensor) error {
	return change("AddScaled", func(c *call, x value) {
		if category(c.arg(1).Type) > category(x.Type) {
			refuse("%v cannot hold its sum with %v; convert one with To", x.Array, c.in[1].Array)
		}
		c.set(x, addedScaled, []float64{alpha}, x, c.in[1])
	}, t, y)
}
