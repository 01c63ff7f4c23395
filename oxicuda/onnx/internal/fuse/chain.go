package fuse

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// The most that one kernel takes. Some devices bind only eight buffers.
const (
	maxChainArrays = 6
	maxChainNodes  = 48
)

// chain is elementwise nodes of one shape, whose results are used only by each other, but for the last.
type chain struct {
	nodes  []*op.Node // the last first
	arrays []*op.Value
}

// fuseChains makes one kernel of each chain. Every node still rounds its own result.
func fuseChains(p *op.Program) {
	var chains []*chain
	of := map[*op.Node]*chain{}
	for _, n := range slices.Backward(p.Nodes()) {
		if n.Expr == nil || n.Varies || n.Out[0].Const {
			continue
		}
		v, c := n.Out[0], (*chain)(nil)
		if !v.Result {
			c = of[v.Users[0]]
		}
		if c == nil || slices.ContainsFunc(v.Users, func(user *op.Node) bool { return of[user] != c }) || !c.take(n) {
			c = new(chain)
			c.take(n)
			chains = append(chains, c)
		}
		of[n] = c
	}
	for _, c := range slices.Backward(chains) {
		if len(c.nodes) > 1 {
			p.Replace(c.nodes[0].Out[0], c.emit(p))
		}
	}
}

// scalar reports whether v can be a kernel's argument, and need no buffer.
func scalar(v *op.Value) bool { return v.Host != nil && v.Len() == 1 && v.Type.IsFloat() }

// take adds a node, if there is room for it. One that is broadcast stays apart, or it would be computed many times.
func (c *chain) take(n *op.Node) bool {
	arrays := slices.DeleteFunc(slices.Clone(c.arrays), func(v *op.Value) bool { return v == n.Out[0] })
	for _, v := range n.In {
		if v != nil && !scalar(v) && !slices.Contains(arrays, v) {
			arrays = append(arrays, v)
		}
	}
	if len(c.nodes) > 0 && (len(arrays) > maxChainArrays || len(c.nodes) == maxChainNodes || !slices.Equal(n.Out[0].Shape, c.nodes[0].Out[0].Shape)) {
		return false
	}
	c.nodes, c.arrays = append(c.nodes, n), arrays
	return true
}

func (c *chain) emit(p *op.Program) *op.Value {
	var (
		arrays  []*op.Value // anew, since earlier chains have replaced some
		scalars []float64
	)
	exprs := map[*op.Value]each.Expr{}
	for _, n := range slices.Backward(c.nodes) {
		in := make([]each.Expr, len(n.In))
		for i, v := range n.In {
			switch _, known := exprs[v]; {
			case known || v == nil:
			case scalar(v):
				exprs[v], scalars = each.Scalar(len(scalars)).Cast(each.Computed(v.Type)), append(scalars, v.Float(0))
			default:
				exprs[v], arrays = each.In(len(arrays)), append(arrays, v)
			}
			in[i] = exprs[v]
		}
		exprs[n.Out[0]] = n.Expr(in).Cast(n.Out[0].Type)
	}
	y := c.nodes[0].Out[0]
	e := exprs[y]
	return p.Define("Chain", func(n *op.Node) {
		n.Output(0, y.Type, y.Shape...).Order, n.Follows = y.Order, true
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return each.RunWith(s, out[0], e, scalars, in...) }
	}, arrays...).Out[0]
}
