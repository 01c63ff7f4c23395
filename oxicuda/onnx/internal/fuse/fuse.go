// Package fuse has the passes that make a planned model faster.
//
// A pass only ever replaces a value by one that is computed in another way. What it passes over on the
// way stays for its other users, so counting users decides whether a fusion pays, never whether it is right.
package fuse

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// Passes are run in turn on each program. Users and Result are brought up to date before each.
// Those that take the larger patterns come first, since the later ones would take their pieces.
var Passes = []op.Pass{
	shareRepeats,
	rewrite(transposeInPlace),
	rewrite(findActivation),
	rewrite(findNorm),
	growNorms,
	rewrite(fuseAttention),
	shareRepeats,
	fuseLinear,
	mergeProducts,
	fuseChains,
	putChannelsLast,
}

// rewrite returns the pass that offers a rule each working node.
// The rule returns what is to replace the node's first output, or nil.
func rewrite(rule func(*op.Node) *op.Value) op.Pass {
	return func(p *op.Program) {
		for n := range working(p) {
			if with := rule(n); with != nil {
				p.Replace(n.Out[0], with)
			}
		}
	}
}

// working gives, from the inputs on, the nodes that make one value in every run and are still needed.
func working(p *op.Program) iter.Seq[*op.Node] {
	return func(yield func(*op.Node) bool) {
		for _, n := range p.Nodes() {
			if !n.Dead() && single(n) && !n.Out[0].Const && n.Out[0].Len() > 0 && !yield(n) {
				return
			}
		}
	}
}

// single reports whether n makes its first output, and no other.
func single(n *op.Node) bool {
	for _, v := range n.Out[1:] {
		if v != nil {
			return false
		}
	}
	return n.Out[0] != nil && n.Out[0].Node == n
}
