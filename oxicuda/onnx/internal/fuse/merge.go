package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// alignedColumns keeps each part of a merged product on a multiple of 16 bytes.
const alignedColumns = 8

// mergeProducts makes one product of those that multiply one value by different weights, such as attention's three.
func mergeProducts(p *op.Program) {
	for n := range working(p) {
		if !mergeable(n) {
			continue
		}
		x, width := n.In[0], 0
		var parts []*op.Node
		var weights, biases []*op.Value
		for _, m := range x.Users {
			if mergeable(m) && m.Info == n.Info && !m.Dead() {
				parts, weights, biases = append(parts, m), append(weights, m.In[1]), append(biases, biasRow(m))
			}
		}
		if len(parts) < 2 {
			continue
		}
		var bias *op.Value
		if slices.ContainsFunc(parts, func(m *op.Node) bool { return m.In[2] != nil }) {
			bias = p.Emit("Concat", op.Attrs{"axis": 0}, biases...)
		}
		all := n.Info.(nnops.Product).Emit(p, x, p.Emit("Concat", op.Attrs{"axis": 1}, weights...), bias, nil)
		for i, m := range parts {
			columns := op.Range{Dim: all.Rank() - 1, Start: width, Count: weights[i].Shape[1], Step: 1}
			p.Replace(m.Out[0], p.Sliced(all, columns))
			width += columns.Count
		}
	}
}

func mergeable(n *op.Node) bool {
	if _, ok := n.Info.(nnops.Product); !ok || !plainProduct(n) {
		return false
	}
	x, w, bias, y := n.In[0], n.In[1], n.In[2], n.Out[0]
	return nnops.Layered(y.Type) && !x.Const && w.Const && w.Type == y.Type && w.Len() > 0 && w.Shape[1]%alignedColumns == 0 &&
		(bias == nil || bias.Const) && n.In[3] == nil
}

// biasRow returns a product's bias, or zeros, as a float32 for each column.
func biasRow(n *op.Node) *op.Value {
	bias := op.Scalar(nd.Float32, 0)
	if n.In[2] != nil {
		bias = n.Reshaped(n.In[2], n.In[2].Len())
	}
	return n.Define("Map", func(row *op.Node) { row.MapTo(nd.Float32, n.In[1].Shape[1:], same) }, bias).Out[0]
}

func same(in []each.Expr) each.Expr { return in[0] }
