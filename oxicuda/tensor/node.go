package tensor

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// rule gives an operation's operands their gradients, from those of its results.
type rule func(*step)

// node is an operation in the graph that a backward pass walks, or a leaf of it. It
// counts the tensors and later nodes that lead to it, and frees what it saved with the last.
type node struct {
	name    string
	e       *Engine
	born    uint64 // later than any of its inputs
	inputs  []edge
	outputs []nd.Array // their layouts
	rule    rule
	blanks  int // the number of values that it saved, if all are absent
	leaf    *leaf
	refs    atomic.Int32

	mu    sync.Mutex
	saved []versioned
	frame *frame // the checkpoint that computes them again, in place of saved
	index int    // among the frame's nodes
	spent bool   // they have been freed
}

// edge is one output of a node. With no node, it is a tensor that needs no gradient.
type edge struct {
	node   *node
	output int
}

// versioned is a value, and how often its storage had been changed when it was saved.
type versioned struct {
	value
	version uint64
}

func (to edge) retain() edge {
	if to.node != nil {
		to.node.refs.Add(1)
	}
	return to
}

func (to edge) release() {
	if to.node != nil {
		to.node.release()
	}
}

func (to edge) layout() nd.Array { return to.node.outputs[to.output] }

// newNode returns the call's node, for the caller to release.
func (c *call) newNode(results []value) *node {
	n := &node{name: c.name, e: c.home, born: clock.Add(1), rule: c.rule, inputs: slices.Clone(c.edges), outputs: make([]nd.Array, len(results))}
	n.refs.Store(1)
	for _, from := range n.inputs {
		from.retain()
	}
	for i, v := range results {
		n.outputs[i] = v.layout()
	}
	switch {
	case !slices.ContainsFunc(c.saved, func(v value) bool { return !v.Absent() }):
		n.blanks = len(c.saved)
	case c.frame != nil:
		n.frame, n.index = c.frame, c.frame.enrol(c.name, c.saved)
	case c.replay != nil:
		c.replay.collect(c.name, c.saved)
		n.spent = true
	default:
		n.saved = save(c.saved)
	}
	return n
}

// save retains values, with their versions.
func save(values []value) []versioned {
	saved := make([]versioned, len(values))
	for i, v := range values {
		if saved[i].value = v.retain(); !v.Absent() {
			saved[i].version = v.store.version.Load()
		}
	}
	return saved
}

func discard(saved []versioned) {
	for _, v := range saved {
		v.release()
	}
}

func (n *node) release() {
	if n.refs.Add(-1) > 0 {
		return
	}
	n.spend()
	if n.leaf != nil {
		n.leaf.grad.Close()
	}
	for _, from := range n.inputs {
		from.release()
	}
}

// spend frees what n saved.
func (n *node) spend() {
	n.mu.Lock()
	saved, f := n.saved, n.frame
	n.saved, n.frame, n.spent = nil, nil, n.spent || saved != nil || f != nil
	n.mu.Unlock()
	discard(saved)
	f.release()
}

// verify fails unless n's rule can run. The caller holds its mutex.
func (n *node) verify() {
	if n.spent {
		refuse("an earlier backward pass has freed what %s saved; set Retain in that pass, or Detach what is carried from one step to the next", n.name)
	}
	n.frame.verify()
	unchanged(n.name, n.saved)
}

func unchanged(name string, saved []versioned) {
	for _, v := range saved {
		if !v.Absent() && v.store.version.Load() != v.version {
			refuse("the gradient of %s needs a %v that has since been changed in place; change a Clone, or wait until after the backward pass", name, v.Array)
		}
	}
}

// restore returns what n saved, which the call then holds.
func (n *node) restore(c *call) []value {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.verify()
	saved := n.saved
	if n.frame != nil {
		saved = n.frame.claim(n.index)
		defer discard(saved)
		unchanged(n.name, saved)
	}
	values := make([]value, max(len(saved), n.blanks))
	for i, v := range saved {
		values[i] = c.hold(v.value)
	}
	return values
}
