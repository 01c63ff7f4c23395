package tensor

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/rand"
)

// Checkpoint returns f of the inputs, and keeps nothing from inside f for the backward
// pass, which calls f again when it gets there. That trades time for memory, and gives
// the same gradients, bit for bit.
//
// F runs as [Engine.Tidy] runs it, and must do the same each time; the modes and the generator
// of the inputs' engine, and of no other, are restored for it. It may use weights that are not
// among the inputs, if they stay open and unchanged until then. There is at least one input.
func Checkpoint(f func(in ...*Tensor) *Tensor, inputs ...*Tensor) (result *Tensor) {
	e, err := do("Checkpoint", nil, inputs, func(c *call) {
		if f == nil {
			refuse("the function is nil")
		}
		var fr *frame
		if !c.noGrad {
			fr = c.newFrame(f)
			defer fr.release()
		}
		c.e.with(func(m *modes) { m.frame, m.replay = cmp.Or(fr, m.frame), nil }, func() {
			result = c.e.Tidy(func() *Tensor { return f(c.operandsOn(c.e)...) })
		})
	})
	if err != nil {
		return &Tensor{e: e, err: err}
	}
	return result
}

// frame is one call of Checkpoint. Its nodes are in the graph as any others are, but
// leave it to the frame to compute what they would have saved.
type frame struct {
	e      *Engine
	f      func(...*Tensor) *Tensor
	in     []value
	edges  []edge
	modes  modes  // as they were
	seed   uint64 // and the generator, as it was
	offset uint64
	born   uint64
	refs   atomic.Int32

	mu    sync.Mutex
	read  map[*storage]uint64 // the versions of what f reads and did not make
	nodes []signature
	ready [][]versioned // for each node, from the last replay
}

// signature tells whether a replay has made the same node.
type signature struct {
	name  string
	saved []nd.Array
}

// replay gathers what the nodes save when f runs again.
type replay struct {
	mu    sync.Mutex
	nodes []signature
	saved [][]versioned
}

func (c *call) newFrame(f func(...*Tensor) *Tensor) *frame {
	fr := &frame{
		e: c.e, f: f, in: slices.Clone(c.in), edges: slices.Clone(c.edges),
		modes: *c.modes, seed: c.generator.Seed(), offset: c.generator.Offset(), born: clock.Add(1), read: map[*storage]uint64{},
	}
	fr.refs.Store(1)
	for i, v := range fr.in {
		v.retain()
		fr.edges[i].retain()
	}
	return fr
}

func (fr *frame) release() {
	if fr == nil || fr.refs.Add(-1) > 0 {
		return
	}
	releaseAll(fr.in)
	for _, from := range fr.edges {
		from.release()
	}
	fr.replace(nil)
}

// reads notes an operand, in fr and in the frames around it.
func (fr *frame) reads(v value) {
	for ; fr != nil && !v.Absent() && v.store.born < fr.born; fr = fr.modes.frame {
		fr.mu.Lock()
		if _, known := fr.read[v.store]; !known {
			fr.read[v.store] = v.store.version.Load()
		}
		fr.mu.Unlock()
	}
}

// verify fails if f would not compute what it did.
func (fr *frame) verify() {
	if fr == nil {
		return
	}
	fr.mu.Lock()
	defer fr.mu.Unlock()
	for store, version := range fr.read {
		if store.version.Load() != version {
			refuse("a tensor that a Checkpoint reads has since been changed in place; change a Clone, or wait until after the backward pass")
		}
	}
}

func signatureOf(name string, saved []value) signature {
	s := signature{name, make([]nd.Array, len(saved))}
	for i, v := range saved {
		s.saved[i] = v.layout()
	}
	return s
}

func (s signature) equal(other signature) bool {
	return s.name == other.name && slices.EqualFunc(s.saved, other.saved, func(a, b nd.Array) bool {
		return a.Type == b.Type && slices.Equal(a.Shape, b.Shape)
	})
}

// enrol retains fr for a node, and returns the node's number.
func (fr *frame) enrol(name string, saved []value) int {
	fr.refs.Add(1)
	fr.mu.Lock()
	defer fr.mu.Unlock()
	fr.nodes = append(fr.nodes, signatureOf(name, saved))
	return len(fr.nodes) - 1
}

func (r *replay) collect(name string, saved []value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nodes, r.saved = append(r.nodes, signatureOf(name, saved)), append(r.saved, save(saved))
}

// claim hands over what a node would have saved, running f again if need be.
func (fr *frame) claim(index int) (saved []versioned) {
	for {
		fr.mu.Lock()
		if fr.ready != nil {
			saved, fr.ready[index] = fr.ready[index], nil
		}
		fr.mu.Unlock()
		if saved != nil {
			return saved
		}
		fr.rerun()
	}
}

func (fr *frame) rerun() {
	var r replay
	var err error
	fr.e.with(func(m *modes) {
		s := m.s
		*m = fr.modes
		m.s, m.casts, m.frame, m.replay, m.repeated = s, m.casts.fresh(), nil, &r, true
		m.generator = rand.NewPhilox(fr.seed)
		m.generator.SetOffset(fr.offset)
	}, func() {
		err = fr.e.Scope(func() error {
			return fr.f(tensorsOn(fr.e, fr.in, fr.edges)...).Err()
		})
	})
	if err == nil && !slices.EqualFunc(r.nodes, fr.nodes, signature.equal) {
		err = nd.Invalid("the function of a Checkpoint ran other operations the second time; it must depend only on tensors")
	}
	if fr.replace(r.saved); err != nil {
		fr.replace(nil)
		check(err)
	}
}

func (fr *frame) replace(ready [][]versioned) {
	fr.mu.Lock()
	defer fr.mu.Unlock()
	for _, saved := range fr.ready {
		discard(saved)
	}
	fr.ready = ready
}
