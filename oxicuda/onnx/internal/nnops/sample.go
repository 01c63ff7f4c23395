package nnops

import (
	"math"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	op.Register(
		op.Spec{
			Name: "GridSample", MinIn: 2, Attrs: "align_corners mode padding_mode", Note: "floats; up to 3 spatial dimensions",
			Check: func(n *op.Node) { samplerOf(n) }, Plan: gridSample,
		},
		op.Spec{Name: "AffineGrid", MinIn: 2, Attrs: "align_corners", Plan: affineGrid},
	)
}

const block = 256

// walk adds the dimensions of out to a call, with the strides that each of the arrays has along them.
// It returns a grid with a thread for each element.
func walk(s *driver.Stream, call kernel.Call, out nd.Array, strides ...[]int) launch.Config {
	var dims []kernel.Dim
	for _, dim := range out.Order() {
		d := kernel.Dim{Size: out.Shape[dim]}
		for i, of := range append([][]int{out.Strides}, strides...) {
			d.Strides[i] = of[dim]
		}
		dims = append(dims, d)
	}
	call.AddWalk(dims, 1+len(strides))
	return kit.Grid(s, kernel.Cover(out.Len(), block))
}

// walked declares the output of a kernel that uses walk.
func walked(n *op.Node, t nd.Type, shape ...int) {
	if y := n.Output(0, t, shape...); y.Len() > math.MaxInt32 {
		op.Fail(nd.Limit("the result %v has too many elements", y))
	}
}

// extent is a spatial dimension of a kernel's input.
type extent struct{ size, stride ptx.Int }

func newExtent(k *ptx.Builder) extent { return extent{kernel.Int(k), kernel.Int(k)} }

// offset returns that of a whole coordinate, which is held within the dimension whatever it is.
func (e extent) offset(at each.Value) ptx.Int {
	return each.X.MaxC(0).MinC(1 << 29).Of(at).Int().Max(e.size.Builder().Int(0)).Min(e.size.SubC(1)).Mul(e.stride)
}

// sampler is GridSample's kernel.
type sampler struct {
	of, grid nd.Type
	rank     int // spatial
	taps     int // along each dimension
	padding  string
	aligned  bool
}

func samplerOf(n *op.Node) sampler {
	mode := strings.TrimPrefix(n.Choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic"), "bi")
	return sampler{
		taps:    map[string]int{"nearest": 1, "linear": 2, "cubic": 4}[mode],
		padding: n.Choice("padding_mode", "zeros", "border", "reflection"), aligned: n.Bool("align_corners", false),
	}
}

func gridSample(n *op.Node) {
	x, grid, v := n.In[0], n.In[1], samplerOf(n)
	requireRank("the input", x, 3, nd.MaxRank)
	requireRank("the grid", grid, x.Rank(), x.Rank())
	requireFloat(grid)
	if v.of, v.grid, v.rank = x.Type, grid.Type, x.Rank()-2; v.rank > 3 || !x.Type.IsFloat() {
		op.Unsupported("sampling %v is not supported", x)
	}
	places := grid.Shape[1 : 1+v.rank]
	requireShape("the grid", grid, slices.Concat(x.Shape[:1], places, []int{v.rank})...)
	op.Require(nd.Count(x.Shape[2:]) > 0, "%v has nothing to sample", x)
	walked(n, x.Type, slices.Concat(x.Shape[:2], places)...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		x, grid, call := in[0], in[1], kernel.NewCall()
		each.Pass(call, out[0])
		each.Pass(call, x)
		each.Pass(call, grid)
		call.AddInts(grid.Strides[1+v.rank])
		for dim := 2; dim < x.Rank(); dim++ {
			call.AddInts(x.Shape[dim], x.Strides[dim])
		}
		inX, inGrid := slices.Concat(x.Strides[:2], make([]int, v.rank)), slices.Insert(slices.Clone(grid.Strides), 1, 0)
		return call.Run(s, v, walk(s, call, out[0], inX, inGrid))
	}
}

func (v sampler) Name() string { return "grid_sample" }

// tap is an element that takes part in a sample.
type tap struct {
	offset ptx.Int
	weight each.Value
	inside ptx.Bool
}

// along returns the taps in one dimension for a coordinate that runs from -1 to 1.
func (v sampler) along(e extent, coordinate each.Value) (taps []tap) {
	size, last := each.Y, each.Y.SubC(1)
	at, period, mirror := each.X.AddC(1).Mul(size).SubC(1).DivC(2), size.MulC(2), size.MulC(2).SubC(1)
	if v.aligned {
		at, period, mirror = each.X.AddC(1).DivC(2).Mul(last), last.MulC(2).MaxC(1), last.MulC(2)
	}
	in := []each.Value{coordinate, each.FromInt(coordinate.Type(), e.size)}
	for i := range v.taps {
		index := at.Floor().AddC(float64(i + 1 - v.taps/2))
		d := index.Sub(at).Abs()
		weight := d.Neg().AddC(1)
		switch {
		case v.taps == 1:
			index, weight = at.RoundToEven(), each.Const(1).Cast(coordinate.Type())
		case v.taps == 4 && (i == 1 || i == 2): // Keys' cubic, with a coefficient of -¾
			weight = d.MulC(1.25).SubC(2.25).Mul(d.Square()).AddC(1)
		case v.taps == 4:
			weight = d.SubC(5).Mul(d).AddC(8).Mul(d).SubC(4).MulC(-0.75)
		}
		inside := index.GeC(0).And(index.Le(last))
		if v.padding == "reflection" {
			index = index.Mod(period).Min(mirror.Sub(index.Mod(period)))
		}
		taps = append(taps, tap{e.offset(index.Of(in...)), weight.Of(in...), inside.Of(in...).Bool()})
	}
	return taps
}

func (v sampler) Define(k *ptx.Builder) {
	k.SetBlock(block)
	y, x, grid, step := each.Output(k, v.of), each.Input(k, v.of), each.Input(k, v.grid), kernel.Int(k)
	extents := make([]extent, v.rank)
	for dim := range extents {
		extents[dim] = newExtent(k)
	}
	w := kernel.NewWalk(k, 2+v.rank, 3)
	for i := range k.GridStride(w.Steps) {
		at, taps := w.Offsets(i), make([][]tap, v.rank)
		for dim, e := range extents { // the grid has the last dimension's coordinate first
			taps[dim] = v.along(e, grid.At(at[2].Add(step.MulC(v.rank-1-dim))))
		}
		y.Set(at[0], v.blend(x, at[1], taps))
	}
}

// blend returns the weighted sum of the elements at every combination of the dimensions' taps.
func (v sampler) blend(x each.Buffer, from ptx.Int, taps [][]tap) each.Value {
	if len(taps) == 0 {
		return x.At(from)
	}
	zero := each.Number(from.Builder(), v.of, 0)
	sum := zero
	for _, t := range taps[0] {
		term := v.blend(x, from.Add(t.offset), taps[1:]).Mul(t.weight)
		if v.padding == "zeros" {
			term = each.Select(t.inside, term, zero)
		}
		sum = sum.Add(term)
	}
	return sum
}

func affineGrid(n *op.Node) {
	p, theta, size := n.Program, n.In[0], n.In[1].Ints()
	requireFloat(theta)
	op.Require(len(size) == 4 || len(size) == 5, "size is %v, and should have 4 or 5 numbers", size)
	op.Fail(nd.CheckShape(size))
	rank := len(size) - 2
	requireShape("theta", theta, size[0], rank, rank+1)
	var columns []*op.Value
	for i := range rank + 1 {
		columns = append(columns, p.Reshaped(part(p, theta, 2, i, 1), slices.Concat(size[:1], ones(rank), []int{rank})...))
	}
	sum, scalars := each.In(rank), []float64(nil)
	for i := range rank {
		length := float64(size[1+rank-i])
		step, first := 2/length, 1/length-1
		if n.Bool("align_corners", false) {
			step, first = 2/max(length-1, 1), -1
		}
		at := each.Index(rank-i).Cast(each.Computed(theta.Type)).FMA(each.Scalar(2*i), each.Scalar(2*i+1))
		sum, scalars = at.FMA(each.In(i), sum), append(scalars, step, first)
	}
	n.Set(0, computed(p, theta.Type, slices.Concat(size[:1], size[2:], []int{rank}), sum, scalars, columns...))
}
