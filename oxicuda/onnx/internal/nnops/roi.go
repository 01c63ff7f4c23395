package nnops

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	op.Register(op.Spec{
		Name: "RoiAlign", MinIn: 3, Attrs: "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
		Check: func(n *op.Node) { alignerOf(n) }, Plan: roiAlign,
	})
}

// maxSamples is the greatest sampling_ratio.
const maxSamples = 256

// aligner is RoiAlign's kernel.
type aligner struct {
	of              nd.Type
	scale           float64
	samples         int // along each side of a bin; zero means one for each element
	most, halfPixel bool
}

func alignerOf(n *op.Node) aligner {
	v := aligner{scale: n.Float("spatial_scale", 1), samples: max(n.Int("sampling_ratio", 0), 0), most: n.Choice("mode", "avg", "max") == "max"}
	if v.samples > maxSamples {
		op.Unsupported("a sampling_ratio above %d is not supported", maxSamples)
	}
	op.Require(math.Abs(v.scale) <= math.MaxFloat32, "spatial_scale is %v", v.scale)
	v.halfPixel = n.Choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel" && n.Opset >= 16
	return v
}

func roiAlign(n *op.Node) {
	x, regions, v := n.In[0], n.In[1], alignerOf(n)
	v.of = n.SameType(0, 1)
	requireFloat(x)
	requireRank("the input", x, 4, 4)
	requireRank("rois", regions, 2, 2)
	count := regions.Shape[0]
	requireShape("rois", regions, count, 4)
	requireIndices("batch_indices", n.In[2], count)
	op.Require(x.Len() > 0 || count*x.Shape[1] == 0, "%v has nothing to sample", x)
	n.In[2], n.Follows = n.Converted(n.In[2], nd.Int32), true
	walked(n, x.Type, count, x.Shape[1], n.Int("output_height", 1), n.Int("output_width", 1))
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		y, x, call := out[0], in[0], kernel.NewCall()
		for _, a := range slices.Concat(out[:1], in) {
			each.Pass(call, a)
		}
		call.AddInts(x.Shape[0], x.Strides[0], x.Shape[2], x.Strides[2], x.Shape[3], x.Strides[3], y.Shape[2], y.Shape[3], in[1].Strides[1])
		only := func(dim, stride int) []int { return op.With(make([]int, 4), dim, stride) }
		return call.Run(s, v, walk(s, call, y, only(1, x.Strides[1]), only(0, in[1].Strides[0]), only(0, in[2].Strides[0]), only(2, 1), only(3, 1)))
	}
}

func (v aligner) Name() string { return "roi_align" }

// side is the samples along one side of a bin.
type side struct {
	extent
	start, step, count each.Value // of them all
	skipped            each.Value // those before the first that is visited
	visited            ptx.Int
}

// sideOf takes the region's two ends, the number of bins between them, and which of those it is.
func (v aligner) sideOf(e extent, from, to each.Value, bins, bin ptx.Int) side {
	t := from.Type()
	start, length := each.X.MulC(v.scale), each.Y.MulC(v.scale).Sub(each.X.MulC(v.scale))
	if v.halfPixel {
		start = start.SubC(0.5)
	} else {
		length = length.MaxC(1)
	}
	width := length.Div(each.Z)
	count, skipped := each.Const(float64(v.samples)).Cast(t), each.Const(0).Cast(t)
	if start = start.Add(each.In(3).Mul(width)); v.samples == 0 {
		count = width.Ceil().MaxC(0)
	}
	step, most := width.Div(count.MaxC(1)), e.size.Builder().Int(v.samples)
	if v.samples == 0 { // they are over half an element apart, so however large the region, few are near the input
		skipped, most = start.Neg().SubC(1).Div(step.MaxC(0.5)).Floor().SubC(1).Min(count.SubC(1)).MaxC(0), e.size.MulC(2).AddC(10)
	}
	in := []each.Value{from, to, each.FromInt(t, bins), each.FromInt(t, bin)}
	return side{e, start.Of(in...), step.Of(in...), count.Of(in...), skipped.Of(in...), count.Sub(skipped).MinC(1 << 29).Of(in...).Int().Min(most)}
}

// taps returns the two elements on either side of a sample.
func (s side) taps(i ptx.Int) [2]tap {
	at, size := each.X.Add(each.Y.AddC(0.5).Mul(each.Z)), each.In(3)
	in := []each.Value{s.start, s.skipped.Add(each.FromInt(s.start.Type(), i)), s.step, each.FromInt(s.start.Type(), s.size)}
	held, inside := at.MaxC(0).Min(size.SubC(1)), at.GeC(-1).And(at.Le(size)).Of(in...).Bool()
	low, fraction := held.Floor(), held.Sub(held.Floor())
	return [2]tap{{s.offset(low.Of(in...)), fraction.Neg().AddC(1).Of(in...), inside}, {s.offset(low.AddC(1).Of(in...)), fraction.Of(in...), inside}}
}

func (v aligner) Define(k *ptx.Builder) {
	k.SetBlock(block)
	y, x, regions, items := each.Output(k, v.of), each.Input(k, v.of), each.Input(k, v.of), each.Input(k, nd.Int32)
	batch, down, across := newExtent(k), newExtent(k), newExtent(k)
	rows, cols, step := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	w, zero := kernel.NewWalk(k, 4, 6), each.Number(k, v.of, 0)
	combine, first := each.Value.Add, zero
	if v.most {
		combine, first = each.Value.Max, each.Number(k, each.Computed(v.of), -math.MaxFloat32)
	}
	for i := range k.GridStride(w.Steps) {
		at := w.Offsets(i)
		corner := func(j int) each.Value { return regions.At(at[2].Add(step.MulC(j))) }
		vertical, horizontal := v.sideOf(down, corner(1), corner(3), rows, at[4]), v.sideOf(across, corner(0), corner(2), cols, at[5])
		item := items.At(at[3])
		plane, result := at[1].Add(batch.offset(item)), each.NewVar(first)
		for row := range k.Range(vertical.visited) {
			above := vertical.taps(row)
			for col := range k.Range(horizontal.visited) {
				beside := horizontal.taps(col)
				for _, a := range above {
					for _, b := range beside {
						term := x.At(plane.Add(a.offset).Add(b.offset)).Mul(a.weight.Mul(b.weight))
						result.Set(combine(result.Get(), each.Select(a.inside.And(b.inside), term, zero)))
					}
				}
			}
		}
		count, value := vertical.count.Mul(horizontal.count), result.Get()
		if !v.most {
			value = each.X.Div(each.Y.MaxC(1)).Of(value, count)
		}
		y.Set(at[0], each.Select(count.Bool().And(item.Int().GeC(0)).And(item.Int().Lt(batch.size)), value, zero))
	}
}
