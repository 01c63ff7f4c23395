package move

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// Concat enqueues out = the parts one after another along an axis. They are cast to its type.
func Concat(s *driver.Stream, out nd.Array, axis int, parts ...nd.Array) error {
	if err := nd.CheckOutput(s, "a concatenation", out, parts...); err != nil {
		return err
	}
	axis, err := nd.Axis(axis, out.Rank())
	if err != nil {
		return err
	}
	length := 0
	for _, a := range parts {
		if !alikeBut(a.Shape, out.Shape, axis) {
			return nd.Invalid("%v cannot be a part of %v along dimension %d; its other sizes must be the same", a, out, axis)
		}
		length += a.Shape[axis]
	}
	if length != out.Shape[axis] {
		return nd.Invalid("the parts of %v add up to %d along dimension %d", out, length, axis)
	}
	for _, a := range parts {
		if err := each.Copy(s, out.Slice(axis, 0, a.Shape[axis], 1), a); err != nil {
			return err
		}
		out = out.Slice(axis, a.Shape[axis], out.Shape[axis], 1)
	}
	return nil
}

// Tile enqueues out = x repeated along each dimension, as often as fills it.
func Tile(s *driver.Stream, out, x nd.Array) error {
	if err := nd.CheckOutput(s, "tiling", out, x); err != nil {
		return err
	}
	fits := out.Rank() == x.Rank()
	for dim, size := range x.Shape {
		fits = fits && (out.Shape[dim] == 0 || size > 0 && out.Shape[dim]%size == 0)
	}
	if !fits {
		return nd.Invalid("%v is not whole copies of %v", out, x)
	} else if out.Len() == 0 {
		return nil
	}
	var copies, one []int
	for dim, size := range x.Shape {
		if times := out.Shape[dim] / size; times > 1 && size > 1 {
			copies, one = append(copies, times, size), append(one, 1, size)
		} else if out.Shape[dim] > 1 {
			copies, one = append(copies, out.Shape[dim]), append(one, size)
		}
	}
	if err := nd.CheckShape(copies); err != nil {
		return err
	}
	out, _ = out.Reshape(copies...) // any dimension can be split
	x, _ = x.Reshape(one...)
	return each.Copy(s, out, x)
}
