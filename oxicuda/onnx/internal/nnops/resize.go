package nnops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const note = "integers only by the nearest"
	op.Register(
		op.Spec{
			Name: "Resize", MinIn: 1, MaxIn: 4, Note: note + "; shrinking by a scale with align_corners follows ONNX's cases, not PyTorch",
			Attrs: "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
			Check: func(n *op.Node) { resizingOf(n) }, Plan: resize,
		},
		op.Spec{Name: "Upsample", Since: 7, MinIn: 1, MaxIn: 2, Attrs: "mode scales", Note: note, Check: func(n *op.Node) { resizingOf(n) }, Plan: resize},
	)
}

// resizing is a Resize node's attributes.
type resizing struct {
	mode, coordinates, rounding, policy string

	cubicA, outside           float64
	antialias, excludeOutside bool
	early                     bool // as before opset 11
}

// stretch is what becomes of one dimension.
type stretch struct {
	dim, from, to int
	scale         float64
	narrow        bool    // the scale is a float32, and its rounding could decide which element is nearest
	length        float64 // to, before it is rounded
	start, end    float64 // the part of it that tf_crop_and_resize takes
}

const cropping = "tf_crop_and_resize"

func resizingOf(n *op.Node) resizing {
	r := resizing{
		mode: n.Choice("mode", "nearest", "linear", "cubic"),
		coordinates: n.Choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", cropping),
		rounding: n.Choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		policy:   n.Choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
		cubicA:   n.Float("cubic_coeff_a", -0.75), outside: n.Float("extrapolation_value", 0),
		antialias: n.Bool("antialias", false), excludeOutside: n.Bool("exclude_outside", false),
		early: n.Op == "Upsample" || n.Opset < 11,
	}
	if r.early {
		r.coordinates, r.rounding = "asymmetric", "floor"
	}
	return r
}

// floats reads a list that may be left out.
func floats(v *op.Value) []float64 {
	if v == nil {
		return nil
	}
	return v.Read().Floats()
}

// stretches returns those of the dimensions that change.
func (r resizing) stretches(n *op.Node) (all []stretch) {
	x := n.In[0]
	axes := op.Must(nd.Axes(n.Ints("axes", axesFrom(0, x)...), x.Rank()))
	scales, sizes, region := n.Floats("scales"), []int(nil), []float64(nil)
	if !r.early {
		scales, sizes = floats(n.In[2]), n.In[3].Ints()
	} else if n.In[1] != nil {
		scales = floats(n.In[1])
	}
	op.Require(min(len(scales), len(sizes)) == 0 && max(len(scales), len(sizes)) == len(axes),
		"it has %d scales and %d sizes, and should have %d of one kind", len(scales), len(sizes), len(axes))
	if r.coordinates == cropping {
		region = floats(n.In[1])
		op.Require(len(region) == 2*len(axes), "roi has %d numbers, and should have %d", len(region), 2*len(axes))
	}
	ratios := make([]float64, len(sizes))
	for i, size := range sizes {
		ratios[i] = float64(size) / float64(x.Shape[axes[i]])
	}
	for i, dim := range axes {
		s := stretch{dim: dim, from: x.Shape[dim], end: 1}
		if region != nil {
			s.start, s.end = region[i], region[len(axes)+i]
		}
		var to float64
		switch {
		case len(scales) > 0:
			op.Require(scales[i] > 0, "the scales are %v, and should be positive", scales)
			s.scale, s.length = scales[i], float64(float32(scales[i]*float64(s.from))) // so that 0.7 of 10 is 7
			to, s.narrow = s.length, r.mode == "nearest"
		case r.policy == "stretch":
			s.scale, s.length, to = ratios[i], float64(sizes[i]), float64(sizes[i])
		default:
			if s.scale = slices.Max(ratios); r.policy == "not_larger" {
				s.scale = slices.Min(ratios)
			}
			s.length = s.scale * float64(s.from)
			to = s.length + 0.5
		}
		op.Require(0 <= to && to <= math.MaxInt32 && (s.from > 0 || to < 1), "dimension %d of %v cannot become %v long", dim, x, s.length)
		if s.to = int(to); s.length != float64(s.from) || s.start != 0 || s.end != 1 {
			all = append(all, s)
		}
	}
	return all
}

func resize(n *op.Node) {
	p, x, r := n.Program, n.In[0], resizingOf(n)
	if r.mode != "nearest" && !x.Type.IsFloat() {
		op.Unsupported("%s interpolation of %v is not supported", r.mode, x)
	}
	stretches, shape := r.stretches(n), slices.Clone(x.Shape)
	for _, s := range stretches {
		shape[s.dim] = s.to
	}
	if config, ok := r.asLayer(x, stretches); ok {
		n.In, n.Info, n.Follows = n.In[:1], config, true
		n.Output(0, x.Type, shape...)
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return layer.Resize(s, out[0], in[0], config) }
		return
	}
	y := x
	for _, s := range stretches {
		y = r.along(p, y, s)
	}
	for _, s := range stretches {
		y = r.extrapolated(p, y, s)
	}
	n.Set(0, p.Converted(y, x.Type))
}

var (
	interpolations = map[string]dnn.Interpolation{"nearest": dnn.ResizeNearest, "linear": dnn.ResizeLinear, "cubic": dnn.ResizeCubic}
	roundings      = map[string]dnn.NearestRounding{
		"round_prefer_floor": dnn.NearestHalfDown, "round_prefer_ceil": dnn.NearestHalfUp, "floor": dnn.NearestDown, "ceil": dnn.NearestUp,
	}
	coordinates = map[string]dnn.ResizeCoordinates{
		"half_pixel": dnn.HalfPixel, "half_pixel_symmetric": dnn.HalfPixel, "pytorch_half_pixel": dnn.HalfPixelOrFirst,
		"align_corners": dnn.AlignCorners, "asymmetric": dnn.AlignOrigins,
	}
)

// asLayer reports whether one call of package layer does it all.
func (r resizing) asLayer(x *op.Value, stretches []stretch) (c dnn.ResizeConfig, ok bool) {
	c.Mode, c.CubicA = interpolations[r.mode], r.cubicA
	if r.mode == "nearest" {
		c.Rounding = roundings[r.rounding]
	}
	c.Coordinates, ok = coordinates[r.coordinates]
	ok = ok && len(stretches) > 0 && Layered(x.Type) && x.Rank() <= 5 && !r.excludeOutside && (r.mode != "cubic" || x.Rank() <= 4 && r.cubicA != 0)
	for _, s := range stretches {
		ok = ok && s.dim >= 2 && s.scale == float64(s.to)/float64(s.from) && (s.scale >= 1 || !r.antialias && !r.early)
	}
	return c, ok
}
