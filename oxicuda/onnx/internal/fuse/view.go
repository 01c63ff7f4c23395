package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// swapLast returns the order that transposes each matrix of a stack.
func swapLast(rank int) []int { return append(nd.RowMajor(rank-2), rank-1, rank-2) }

// transposeInPlace spares a stack of matrices from being flattened, transposed and unflattened,
// as PyTorch does to attention's keys. Flattening their heads would copy them.
func transposeInPlace(n *op.Node) *op.Value {
	y := n.Out[0]
	swap := made(operand(y, "Reshape"), "Transpose")
	if swap == nil || y.Rank() < 3 || swap.In[0].Rank() < 2 {
		return nil
	}
	flat, x := swap.In[0], operand(swap.In[0], "Reshape")
	order, _ := swap.Info.([]int)
	if x == nil || x.Rank() != y.Rank() || !slices.Equal(order, swapLast(flat.Rank())) {
		return nil
	}
	last := x.Rank() - 1
	if !slices.Equal(x.Shape[last-1:], flat.Shape[flat.Rank()-2:]) ||
		!slices.Equal(y.Shape, append(x.Shape[:last-1:last-1], x.Shape[last], x.Shape[last-1])) {
		return nil
	}
	return n.Permuted(x, swapLast(x.Rank())...)
}
