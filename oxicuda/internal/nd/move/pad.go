package move

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// Mode is what lies beyond the ends of an array.
type Mode uint8

// The modes, with what each puts on both sides of 1 2 3.
const (
	Constant Mode = iota // 0 0 | 0 0
	Edge                 // 1 1 | 3 3
	Reflect              // 3 2 | 2 1
	Wrap                 // 2 3 | 1 2
)

// A line gives the source's index for each one along a dimension. Scalar 0 is the shift, and scalar 1 the source's size.
var (
	shifted, final = each.Position.Sub(each.Scalar(0)), each.Scalar(1).SubC(1)
	phase          = shifted.Mod(final.MulC(2).MaxC(1))
	lines          = [...]each.Expr{Edge: shifted.MaxC(0).Min(final), Reflect: phase.Min(final.MulC(2).Sub(phase)), Wrap: shifted.Mod(each.Scalar(1))}
	backwards      = shifted.Neg()
)

// Pad enqueues out = x with before[dim] elements in front along each dimension, and behind
// as many as fill out. A negative number on either side first cuts x. The constant is the
// one element of value, or zero if that is absent.
func Pad(s *driver.Stream, out, x nd.Array, before []int, mode Mode, value nd.Array) error {
	if err := nd.CheckOutput(s, "padding", out, x, value); err != nil {
		return err
	}
	x, before, err := cut(out, x, before, mode)
	if err != nil || out.Len() == 0 {
		return err
	}
	if mode != Constant {
		return remap(s, out, x, lines[mode], before, func(sel Selection) error { return Gather(s, out, x, sel) })
	}
	switch {
	case value.Absent():
		err = each.Fill(s, out, 0)
	case value.Len() == 1:
		value, _ = value.Reshape()
		err = each.Copy(s, out, value)
	default:
		err = nd.Invalid("padding takes one value, and not %v", value)
	}
	if err != nil || x.Len() == 0 {
		return err
	}
	return each.Copy(s, window(out, x.Shape, before), x)
}

// PadBackward enqueues dx = the gradient of [Pad], given that of its output.
func PadBackward(s *driver.Stream, dx, dy nd.Array, before []int, mode Mode) error {
	if err := nd.CheckOutput(s, "padding", dx, dy); err != nil {
		return err
	}
	used, before, err := cut(dy, dx, before, mode)
	if err != nil {
		return err
	}
	if err := each.Fill(s, dx, 0); err != nil || used.Len() == 0 || dy.Len() == 0 {
		return err
	} else if mode == Constant {
		return each.Copy(s, used, window(dy, used.Shape, before))
	}
	return remap(s, dy, used, lines[mode], before, func(sel Selection) error { return Scatter(s, used, dy, sel, Add) })
}

// cut returns the part of x that is within padded, and where it starts there.
func cut(padded, x nd.Array, before []int, mode Mode) (nd.Array, []int, error) {
	if mode > Wrap || padded.Type != x.Type || padded.Rank() != x.Rank() || len(before) != x.Rank() {
		return x, nil, nd.Invalid("%v cannot be padded to %v with %v in front, in mode %d", x, padded, before, mode)
	}
	starts := make([]int, len(before))
	for dim, size := range x.Shape {
		n := min(max(before[dim], -size), padded.Shape[dim])
		starts[dim] = max(n, 0)
		x = x.Slice(dim, max(-n, 0), min(size, padded.Shape[dim]-n), 1)
	}
	if mode != Constant && x.Len() == 0 && padded.Len() > 0 {
		return x, nil, nd.Invalid("no elements are left to pad to %v; pad with a constant", padded)
	}
	return x, starts, nil
}

func window(a nd.Array, shape, starts []int) nd.Array {
	for dim, start := range starts {
		a = a.Slice(dim, start, start+shape[dim], 1)
	}
	return a
}

// remap uses the selection of out from x that follows a line along each dimension which is shifted or resized.
func remap(s *driver.Stream, out, x nd.Array, line each.Expr, shifts []int, use func(Selection) error) error {
	var own nd.Temporaries
	defer own.Close()
	sel := Selection{Shape: out.Shape, from: x.Shape, follows: nd.RowMajor(x.Rank())}
	for dim, size := range out.Shape {
		if shifts[dim] == 0 && size == x.Shape[dim] {
			continue
		} else if size > math.MaxInt32/2 {
			return nd.Limit("dimension %d of %v is too long to rearrange; take it in parts", dim, out)
		}
		indices, err := own.New(s, nd.Int32, size)
		if err != nil {
			return err
		}
		if err := each.RunWith(s, indices, line, []float64{float64(shifts[dim]), float64(x.Shape[dim])}); err != nil {
			return err
		}
		sel.follows[dim], sel.indices = -1, append(sel.indices, index{indices, dim, dim})
	}
	sel, err := sel.checked()
	if err != nil {
		return err
	}
	return use(sel)
}

// Flip enqueues out = x backwards along the axes.
func Flip(s *driver.Stream, out, x nd.Array, axes ...int) error {
	axes, err := nd.Axes(axes, x.Rank())
	if err != nil {
		return err
	}
	shifts := make([]int, x.Rank())
	for _, dim := range axes {
		shifts[dim] = x.Shape[dim] - 1
	}
	return permute(s, "a flip", out, x, backwards, shifts)
}

// Roll enqueues out = x moved on by shifts[dim] along each dimension. What passes one end comes in at the other.
func Roll(s *driver.Stream, out, x nd.Array, shifts []int) error {
	if len(shifts) != x.Rank() {
		return nd.Invalid("a roll of %v needs a shift for each dimension, but has %v", x, shifts)
	}
	shifts = slices.Clone(shifts)
	for dim, size := range x.Shape {
		shifts[dim] %= max(size, 1)
	}
	return permute(s, "a roll", out, x, lines[Wrap], shifts)
}

func permute(s *driver.Stream, op string, out, x nd.Array, line each.Expr, shifts []int) error {
	if err := nd.CheckOutput(s, op, out, x); err != nil {
		return err
	} else if out.Type != x.Type || !slices.Equal(out.Shape, x.Shape) {
		return nd.Invalid("%s of %v cannot be %v; they must be alike", op, x, out)
	} else if out.Len() == 0 {
		return nil
	}
	return remap(s, out, x, line, shifts, func(sel Selection) error { return Gather(s, out, x, sel) })
}
