package ops

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(
		op.Spec{Name: "Identity", MinIn: 1, Containers: true, Plan: func(n *op.Node) { n.Set(0, n.In[0]) }},
		op.Spec{Name: "Shape", MinIn: 1, Attrs: "start end", Plan: shapeOf},
		op.Spec{Name: "Size", MinIn: 1, Plan: func(n *op.Node) { n.Set(0, n.Reshaped(op.Ints(n.In[0].Len()))) }},
		op.Spec{Name: "Reshape", Since: 5, MinIn: 2, Attrs: "allowzero", Plan: reshape},
		op.Spec{Name: "Flatten", MinIn: 1, Attrs: "axis", Plan: flatten},
		op.Spec{Name: "Squeeze", MinIn: 1, MaxIn: 2, Attrs: "axes", Plan: squeeze},
		op.Spec{Name: "Unsqueeze", MinIn: 1, MaxIn: 2, Attrs: "axes", Plan: unsqueeze},
		op.Spec{Name: "Transpose", MinIn: 1, Attrs: "perm", Plan: transpose},
		op.Spec{Name: "Expand", MinIn: 2, Plan: func(n *op.Node) { n.Expand(whole(n.In[1])...) }},
		op.Spec{Name: "Tile", Since: 6, MinIn: 2, Plan: tile},
		op.Spec{Name: "DepthToSpace", MinIn: 1, Attrs: "blocksize mode", Check: checking(depthFirst), Plan: depthToSpace},
		op.Spec{Name: "SpaceToDepth", MinIn: 1, Attrs: "blocksize", Check: needs("blocksize"), Plan: spaceToDepth},
	)
}

func shapeOf(n *op.Node) {
	shape := n.In[0].Shape
	bound := func(i int) int {
		if i < 0 {
			i += len(shape)
		}
		return min(max(i, 0), len(shape))
	}
	start, end := bound(n.Int("start", 0)), bound(n.Int("end", len(shape)))
	n.Set(0, op.Ints(shape[start:max(start, end)]...))
}

func reshape(n *op.Node) {
	x, shape := n.In[0], whole(n.In[1])
	if !n.Bool("allowzero", false) {
		op.Require(!slices.Contains(shape[min(x.Rank(), len(shape)):], 0), "%v copies a size that %v lacks", shape, x)
		for dim, size := range shape {
			if size == 0 {
				shape[dim] = x.Shape[dim]
			}
		}
	}
	n.Reshape(shape...)
}

func flatten(n *op.Node) {
	x, axis := n.In[0], n.Int("axis", 1)
	if axis != x.Rank() {
		axis = x.Axis(axis)
	}
	n.Reshape(nd.Count(x.Shape[:axis]), nd.Count(x.Shape[axis:]))
}

func squeeze(n *op.Node) {
	x := n.In[0]
	axes, given := setting(n, "axes", 1)
	axes = op.Must(nd.Axes(axes, x.Rank()))
	var shape []int
	for dim, size := range x.Shape {
		if slices.Contains(axes, dim) {
			op.Require(size == 1, "dimension %d of %v cannot be removed, since its size is not 1", dim, x)
		} else if given || size != 1 {
			shape = append(shape, size)
		}
	}
	n.Reshape(shape...)
}

func unsqueeze(n *op.Node) {
	axes, given := setting(n, "axes", 1)
	op.Require(given, "its axes are missing")
	shape := slices.Clone(n.In[0].Shape)
	op.Require(len(axes) <= nd.MaxRank, "it adds %d dimensions, and the most is %d", len(axes), nd.MaxRank)
	axes = op.Must(nd.Axes(axes, len(shape)+len(axes)))
	slices.Sort(axes)
	for _, dim := range axes {
		shape = slices.Insert(shape, dim, 1)
	}
	n.Reshape(shape...)
}

func transpose(n *op.Node) {
	reversed := nd.RowMajor(n.In[0].Rank())
	slices.Reverse(reversed)
	n.Permute(n.Ints("perm", reversed...)...)
}

// tile is views alone, so repeating a dimension of size one copies nothing.
func tile(n *op.Node) {
	x, repeats := n.In[0], whole(n.In[1])
	op.Require(len(repeats) == x.Rank(), "%v needs a count for each dimension, and not %v", x, repeats)
	var one, all, shape []int
	for dim, size := range x.Shape {
		if repeats[dim] != 1 {
			one, all = append(one, 1), append(all, repeats[dim])
		}
		if size != 1 {
			one, all = append(one, size), append(all, size)
		}
		shape = append(shape, size*repeats[dim]) // expanding refuses what would overflow
	}
	n.Set(0, n.Reshaped(n.Expanded(n.Reshaped(x, one...), all...), shape...))
}

// blocks returns the sizes of an image, and the side of its blocks.
func blocks(n *op.Node) (batch, channels, height, width, side int) {
	x, side := n.In[0], n.Int("blocksize", 0)
	op.Require(x.Rank() == 4, "%v should have four dimensions", x)
	op.Require(0 < side && side < 1<<15, "%d is not a block size", side)
	return x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3], side
}

func depthFirst(n *op.Node) bool {
	n.Needs("blocksize")
	return n.Choice("mode", "DCR", "CRD") == "DCR"
}

func depthToSpace(n *op.Node) {
	b, c, h, w, side := blocks(n)
	op.Require(c%(side*side) == 0, "the channels of %v are not whole blocks of %d by %[2]d", n.In[0], side)
	c /= side * side
	shape, order := []int{b, c, side, side, h, w}, []int{0, 1, 4, 2, 5, 3}
	if depthFirst(n) {
		shape, order = []int{b, side, side, c, h, w}, []int{0, 3, 4, 1, 5, 2}
	}
	n.Set(0, n.Reshaped(n.Permuted(n.Reshaped(n.In[0], shape...), order...), b, c, h*side, w*side))
}

func spaceToDepth(n *op.Node) {
	b, c, h, w, side := blocks(n)
	op.Require(h%side == 0 && w%side == 0, "%v is not whole blocks of %d by %[2]d", n.In[0], side)
	h, w = h/side, w/side
	n.Set(0, n.Reshaped(n.Permuted(n.Reshaped(n.In[0], b, c, h, side, w, side), 0, 3, 5, 1, 2, 4), b, c*side*side, h, w))
}

// restrided emits the view in which a step along its dimension j is moves[i][j] steps along v's dimension i. It must stay within v.
func restrided(n *op.Node, v *op.Value, shape []int, moves [][]int) *op.Value {
	return n.Define("Restride", func(n *op.Node) {
		n.Output(0, v.Type, shape...)
		n.Info = moves
		n.View = func(from op.Layout) (op.Layout, bool) {
			strides := make([]int, len(shape))
			for i, row := range moves {
				for j, count := range row {
					strides[j] += count * from.Strides[i]
				}
			}
			return op.Layout{Root: from.Root, Offset: from.Offset, Shape: shape, Strides: strides}, true
		}
	}, v).Out[0]
}
