package nnops

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// maxTable is the most weights that resizing one dimension takes.
const maxTable = 1 << 24

// unscaled divides in the scale's own precision. The float32 for 0.2 is a little more, yet must take 1 to 5.
func (s stretch) unscaled(at float64) float64 {
	if s.narrow {
		return float64(float32(at / s.scale))
	}
	return at / s.scale
}

// source returns where element i of the resized dimension lies in the original.
func (r resizing) source(s stretch, i int) float64 {
	at, last := float64(i), float64(s.from-1)
	switch r.coordinates {
	case "asymmetric":
		return s.unscaled(at)
	case "tf_half_pixel_for_nn":
		return s.unscaled(at + 0.5)
	case "half_pixel_symmetric":
		return float64(s.from)/2*(1-float64(s.to)/s.length) + s.unscaled(at+0.5) - 0.5
	case cropping:
		if s.length <= 1 {
			return (s.start + s.end) / 2 * last
		}
		return s.start*last + at*(s.end-s.start)*last/(s.length-1)
	}
	switch {
	case s.to == 1 && r.coordinates != "half_pixel":
		return 0
	case r.coordinates == "align_corners" && s.scale > 1:
		return at * last / float64(s.to-1)
	case r.coordinates == "align_corners": // ONNX's cases that shrink leave the length unrounded
		return at * last / (s.length - 1)
	}
	return s.unscaled(at+0.5) - 0.5
}

func (r resizing) nearest(s stretch, at float64) float64 {
	if whole := math.Round(2*at) / 2; math.Abs(at-whole) < 1e-9 { // a ratio's rounding must not decide a tie
		at = whole
	}
	switch {
	case r.rounding == "ceil" || r.early && s.scale < 1:
		return math.Ceil(at)
	case r.rounding == "floor":
		return math.Floor(at)
	case r.rounding == "round_prefer_ceil":
		return math.Floor(at + 0.5)
	}
	return math.Ceil(at - 0.5)
}

// weight returns that of an element at a distance.
func (r resizing) weight(d float64) float64 {
	switch a := r.cubicA; {
	case r.mode == "linear":
		return max(1-d, 0)
	case d <= 1:
		return ((a+2)*d-(a+3))*d*d + 1
	case d < 2:
		return a * (((d-5)*d+8)*d - 4)
	}
	return 0
}

// along emits x resized in one dimension, from tables of each new element's sources and their weights.
func (r resizing) along(p *op.Program, x *op.Value, s stretch) *op.Value {
	narrowing, radius := 1.0, 1.0
	if r.antialias && r.mode != "nearest" && s.to > 0 {
		narrowing = min(s.scale, 1)
	}
	if r.mode == "cubic" {
		radius = 2
	}
	reach := math.Ceil(radius / narrowing)
	if 2*reach*float64(s.to) > maxTable {
		op.Fail(nd.Limit("resizing dimension %d of %v to %d takes too many weights", s.dim, x, s.to))
	}
	within := func(at float64) int32 { return int32(min(max(at, 0), float64(s.from-1))) }
	if r.mode == "nearest" {
		indices := make([]int32, s.to)
		for i := range indices {
			indices[i] = within(r.nearest(s, r.source(s, i)))
		}
		return gathered(p, x, table(indices, s.to), s.dim)
	}
	taps, wide := 2*int(reach), each.Computed(x.Type)
	indices, weights := make([]int32, s.to*taps), nd.NewHost(wide, slices.Concat([]int{s.to, taps}, ones(x.Rank()-1-s.dim))...)
	row := make([]float64, taps)
	for i := range s.to {
		at, sum := r.source(s, i), 0.0
		for j := range row {
			tap := math.Floor(at) - reach + 1 + float64(j)
			indices[i*taps+j], row[j] = within(tap), r.weight(math.Abs(tap-at)*narrowing)
			if r.excludeOutside && float64(within(tap)) != tap {
				row[j] = 0
			}
			sum += row[j]
		}
		for j, w := range row {
			weights.SetFloat(i*taps+j, w/cmp.Or(sum, 1))
		}
	}
	sources := gathered(p, x, table(indices, s.to, taps), s.dim)
	sums := reduced(p, wide, reduce.Formula{Op: reduce.Sum, Before: each.X.Mul(each.Y)}, []int{s.dim + 1}, sources, op.Constant(&weights))
	return p.Reshaped(sums, op.With(x.Shape, s.dim, s.to)...)
}

// extrapolated emits y with the elements that a crop takes from outside the original replaced.
func (r resizing) extrapolated(p *op.Program, y *op.Value, s stretch) *op.Value {
	if r.coordinates != cropping {
		return y
	}
	inside := make([]int32, s.to)
	for i := range inside {
		if at := r.source(s, i); 0 <= at && at <= float64(s.from-1) {
			inside[i] = 1
		}
	}
	return p.Mapped(y.Type, func(in []each.Expr) each.Expr { return each.Where(in[0], in[1], in[2]) },
		table(inside, op.With(ones(y.Rank()-s.dim), 0, s.to)...), y, op.Scalar(y.Type, r.outside))
}
