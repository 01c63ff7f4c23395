package tensor

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/rand"
)

// Engine owns tensors, and enqueues their operations on one stream.
//
// Any goroutine may use an engine and its tensors. Scopes and modes, though, belong to
// the engine and not to the goroutine that entered them, so goroutines that run side by
// side each call [Engine.Fork].
type Engine struct {
	parent    *Engine
	owner     *Engine     // the one that a composite operation's engine works for
	gradients *sync.Mutex // guards those of the leaves, in an engine and all its forks

	mu     sync.Mutex
	modes  []*modes // the last is in force
	scopes []*scope
	kept   []kept
	err    error // why the engine cannot be used
}

// modes is how operations run. It never changes.
type modes struct {
	s         *driver.Stream
	generator *rand.Philox
	noGrad    bool
	tf32      bool
	lower     nd.Type // what Autocast multiplies in
	casts     *casts
	frame     *frame  // the checkpoint that is running for the first time
	replay    *replay // the one that is running again
	repeated  bool    // all this has run before, in a checkpoint
}

var errEngineClosed = fmt.Errorf("%w: the engine", driver.ErrClosed)

// NewEngine returns an engine on a stream, with a generator whose seed is zero.
func NewEngine(s *driver.Stream) *Engine {
	e := &Engine{gradients: new(sync.Mutex), modes: []*modes{{s: s, generator: rand.NewPhilox(0)}}}
	if s == nil {
		e.err = nd.Invalid("the engine's stream is nil")
	}
	return e
}

// Fork returns an engine that can use e's tensors, and has its own scopes, modes and
// generator, whose seed is drawn from e's. Its stream is of the same context; nil means e's.
//
// An operation on tensors of both runs on the fork. One on e's tensors alone still
// runs on e, unless [Tensor.On] has brought one over.
func (e *Engine) Fork(s *driver.Stream) *Engine {
	m, err := e.state()
	if err != nil {
		return &Engine{err: err}
	}
	fork := e.child(&modes{s: cmp.Or(s, m.s), generator: rand.NewPhilox(m.generator.Uint64())})
	if s != nil && s.Context() != m.s.Context() {
		fork.err = nd.Invalid("the fork's stream is of another context; make a new engine, and copy tensors to it with On")
	}
	return fork
}

func (e *Engine) child(m *modes) *Engine {
	return &Engine{parent: e, gradients: e.gradients, modes: []*modes{m}}
}

// public returns the engine that users know e by.
func (e *Engine) public() *Engine { return cmp.Or(e.owner, e) }

// sees reports whether e is other, or descends from it.
func (e *Engine) sees(other *Engine) bool {
	return e == other || e != nil && e.parent.sees(other)
}

// Close frees every tensor of the engine. It leaves the stream and any forks open.
func (e *Engine) Close() error {
	if e == nil {
		return nil
	}
	e.mu.Lock()
	scopes, lasting := slices.Clone(e.scopes), e.kept
	e.kept, e.err = nil, errEngineClosed
	e.mu.Unlock()
	for _, s := range scopes {
		_ = e.leave(s) // its own Scope call reports that
	}
	for _, k := range lasting {
		k.claim.release()
	}
	return nil
}

// state returns the modes in force, which are empty if the engine was never usable.
func (e *Engine) state() (*modes, error) {
	if e == nil {
		return &modes{}, nd.Invalid("the engine is nil")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.modes) == 0 {
		return &modes{}, cmp.Or(e.err, nd.Invalid("the engine is not from NewEngine"))
	}
	return e.modes[len(e.modes)-1], e.err
}

// with calls f in modes that change has altered.
func (e *Engine) with(change func(*modes), f func()) {
	outer, err := e.state()
	if err != nil {
		f() // whose operations all report it
		return
	}
	inner := *outer
	change(&inner)
	e.mu.Lock()
	e.modes = append(e.modes, &inner)
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		e.modes = slices.DeleteFunc(e.modes, func(m *modes) bool { return m == &inner })
		e.mu.Unlock()
		if inner.casts != outer.casts {
			inner.casts.release()
		}
	}()
	f()
}

// Stream returns the stream that operations are enqueued on.
func (e *Engine) Stream() *driver.Stream {
	m, _ := e.state()
	return m.s
}

// Generator returns the source of random tensors and of dropout's masks. Save and
// restore it to resume a run exactly.
func (e *Engine) Generator() *rand.Philox {
	m, _ := e.state()
	return m.generator
}

// Seed restarts the generator, at the start of that seed's sequence.
func (e *Engine) Seed(seed uint64) {
	if g := e.Generator(); g != nil {
		state, _ := rand.NewPhilox(seed).MarshalBinary() // neither of which can fail
		_ = g.UnmarshalBinary(state)
	}
}

// NoGrad calls f, in which operations record nothing for a backward pass, and tensors
// that require gradients may be changed in place.
func (e *Engine) NoGrad(f func()) { e.with(func(m *modes) { m.noGrad = true }, f) }

// Recording reports whether operations record what their gradients need, as they do outside [Engine.NoGrad].
func (e *Engine) Recording() bool {
	m, _ := e.state()
	return !m.noGrad
}

// TF32 calls f, in which tensor cores may round the float32 operands of matrix products
// to 11 significant bits. The gradients of those products do the same.
func (e *Engine) TF32(f func()) { e.with(func(m *modes) { m.tf32 = true }, f) }

// Capture runs f as a scope, and returns its work as a graph in place of doing it. A
// replay reads and writes the same tensors: change the inputs in place, and read the
// results that f kept. It repeats f's random numbers. Neither an open Autocast nor a
// backward pass can tell that a replay has changed a tensor.
func (e *Engine) Capture(f func() error) (*driver.Graph, error) {
	m, err := e.state()
	if err != nil {
		return nil, e.report("Engine.Capture", err)
	}
	return m.s.Context().Capture(func(s *driver.Stream) (err error) {
		e.with(func(m *modes) { m.s, m.casts = s, m.casts.fresh() }, func() { err = e.Scope(f) })
		return err
	})
}
