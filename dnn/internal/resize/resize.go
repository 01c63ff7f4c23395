// Package resize is nearest, linear and cubic interpolation.
package resize

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/gather"
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		x := view.ChannelsLast(view.Array{Type: view.BFloat16}, 1, 8, 8, 8)
		gradient := gather.Job{Dst: x, Src: x, Rule: linear | backward, Taps: [3]int{4, 4}}
		return []*ptx.Kernel{gradient.Kernel(false)}
	})
}

// Config is dnn.ResizeConfig.
type Config struct {
	Mode, Coordinates, Rounding int
	Scales                      []float64
	CubicA                      float64
}

// The values of dnn.ResizeCoordinates.
const (
	halfPixel = iota
	alignCorners
	alignOrigins
	halfPixelOrFirst
)

// The values of dnn.NearestRounding.
const (
	halfUp = iota
	halfDown
	down
	up
)

const maxSize = 1 << 23 // so that float32 holds the centre of each pixel

// axis maps position o of y to ((2o+shift)·step - shift)/2 in x.
type axis struct {
	in, out, shift int
	step           float32
}

func (c *Config) check(rank int) error {
	switch {
	case uint(c.Mode) > uint(cubic) || uint(c.Coordinates) > halfPixelOrFirst || uint(c.Rounding) > up:
		return view.Invalid("Mode is %d, Coordinates %d and Rounding %d; each must be one of its type's constants", c.Mode, c.Coordinates, c.Rounding)
	case len(c.Scales) > 1 && len(c.Scales) != rank:
		return view.Invalid("Scales has %d numbers; give one, or one for each of the %d spatial dimensions", len(c.Scales), rank)
	case rule(c.Mode) == cubic && rank > 2:
		return view.Invalid("cubic interpolation takes one or two spatial dimensions; resize the third apart")
	case math.IsNaN(c.CubicA) || math.Abs(c.CubicA) > math.MaxFloat32:
		return view.Invalid("CubicA is %v; it must be finite", c.CubicA)
	}
	return nil
}

func (c *Config) axis(dim, in, out int) (axis, error) {
	a := axis{in: in, out: out, step: float32(in) / float32(out)}
	if max(in, out) > maxSize {
		return a, fmt.Errorf("%w: resizing %d elements to %d; no spatial size may pass 2^23", driver.ErrLimit, in, out)
	}
	if out == 0 {
		return a, view.Invalid("resizing %d elements to none; spatial sizes must be positive", in)
	}
	if len(c.Scales) > 0 {
		scale := c.Scales[dim%len(c.Scales)]
		if over := float64(in)*scale - float64(out); math.IsNaN(over) || over < -0.5 || over >= 1 {
			return a, view.Invalid("Scales has %v, which does not take %d elements to %d; the new size is their product, rounded down", scale, in, out)
		}
		a.step = float32(1 / scale)
	}
	switch {
	case out == 1 && (c.Coordinates == alignCorners || c.Coordinates == halfPixelOrFirst):
		a.step = 0
	case c.Coordinates == alignCorners:
		a.step = float32(in-1) / float32(out-1)
	case c.Coordinates != alignOrigins:
		a.shift = 1
	}
	return a, nil
}

// Forward enqueues y from x.
func Forward(s *driver.Stream, y, x view.Tensor, c Config) error {
	if err := view.Check(s, view.Operand{Name: "y", Tensor: &y, Role: view.Out}, view.Operand{Name: "x", Tensor: &x}); err != nil {
		return err
	}
	if err := gather.Shapes("y", "x", &y, &x); err != nil {
		return err
	}
	return c.run(s, &gather.Job{Dst: y, Src: x, Exact: true}, &y, &x, 0)
}

// Backward enqueues dx from dy.
func Backward(s *driver.Stream, dx, dy view.Tensor, c Config) error {
	if err := view.Check(s, view.Operand{Name: "dx", Tensor: &dx, Role: view.Out}, view.Operand{Name: "dy", Tensor: &dy}); err != nil {
		return err
	}
	if err := gather.Shapes("dy", "dx", &dy, &dx); err != nil {
		return err
	}
	return c.run(s, &gather.Job{Dst: dx, Src: dy}, &dy, &dx, backward)
}

func (c *Config) run(s *driver.Stream, j *gather.Job, y, x *view.Tensor, r rule) (err error) {
	rank := x.Rank - gather.Space
	if err := c.check(rank); err != nil || x.Len() == 0 {
		return err
	}
	r |= rule(c.Mode)
	var axes [3]axis
	for dim := range rank {
		if axes[dim], err = c.axis(dim, x.Shape[gather.Space+dim], y.Shape[gather.Space+dim]); err != nil {
			return err
		}
		if j.Taps[dim] = r.taps(); r&backward != 0 {
			j.Taps[dim] = min(kit.CeilDiv(r.taps()*axes[dim].out, axes[dim].in), axes[dim].out)
		}
	}
	rounding := down
	if rule(c.Mode) == nearest {
		rounding = c.Rounding
	}
	sign, bias := 1, 0
	if rounding == halfDown || rounding == up {
		sign = -1
	}
	if rounding == halfUp || rounding == up {
		bias = 1
	}
	j.Rule = r
	return j.Run(s, func(call kernel.Call, dim int) {
		a := axes[dim]
		call.AddInts(a.in, a.out, a.shift, sign, bias-a.shift)
		call.AddFloats(float64(a.step), float64(min(1/a.step, 4*maxSize)), float64(float32(cmp.Or(c.CubicA, -0.75))))
	})
}
