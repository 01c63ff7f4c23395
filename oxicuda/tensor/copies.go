package tensor

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// To returns t's elements in another type, or a view of them if that is their type. A
// float is rounded to a narrower one, and loses its fraction as an integer.
func (t *Tensor) To(typ Type) *Tensor {
	return run("To", func(c *call) value {
		c.record(passOn)
		return c.cast(c.arg(0), nd.Type(typ))
	}, t)
}

// Clone returns a copy of t, whose gradient goes to t.
func (t *Tensor) Clone() *Tensor {
	return run("Clone", func(c *call) value {
		x := c.arg(0)
		c.record(passOn)
		return c.copy(c.like(x.Type, x.Array), x)
	}, t)
}

// Detach returns a view of t that requires no gradient.
func (t *Tensor) Detach() *Tensor {
	return run("Detach", func(c *call) value { return c.arg(0) }, t)
}

// Contiguous returns a view of t if it is row-major, and otherwise a copy that is.
func (t *Tensor) Contiguous() *Tensor {
	return run("Contiguous", func(c *call) value {
		c.record(passOn)
		return c.pack(c.arg(0))
	}, t)
}

// ChannelsLast is [Tensor.Contiguous] for the layout in which dimension 1 is innermost,
// which convolves fastest. The shape is the same, and results keep the layout.
func (t *Tensor) ChannelsLast() *Tensor {
	return run("ChannelsLast", func(c *call) value {
		x := c.arg(0)
		c.record(passOn)
		if order := nd.ChannelsLast(x.Rank()); !x.PackedIn(order) {
			return c.copy(c.adopt(nd.NewIn(c.s, x.Type, x.Shape, order)), x)
		}
		return x
	}, t)
}

// On returns t as a tensor of another engine: a view if that has the same context, and
// otherwise a copy on its device. The gradient goes back to t.
func (t *Tensor) On(e *Engine) *Tensor {
	if e == nil {
		e = new(Engine) // which is refused
	}
	return runOn("On", e, func(c *call) value {
		x, from := c.arg(0), t.e.Stream()
		if from.Context() == c.s.Context() {
			c.record(passOn)
			return x
		}
		c.home = t.e
		c.record(func(b *step) { b.give(0, b.fetch(b.dy, e.Stream())) })
		return c.fetch(x, from)
	}, t)
}

// fetch returns a copy of an array of another context.
func (c *call) fetch(x value, from *driver.Stream) value {
	packed, release, err := each.Pack(from, x.Array)
	defer release()
	check(err)
	y := c.new(x.Type, x.Shape...)
	check(memory.CopyPeer(c.s, y.Data, from, packed.Data))
	return y
}
