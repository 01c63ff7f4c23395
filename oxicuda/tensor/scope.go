package tensor

import (
	"cmp"
	"fmt"
	"slices"
	"weak"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// scope is tensors that are freed together. Its engine's mutex guards it.
type scope struct {
	tensors []*Tensor // some may have left since
	err     error
}

// Scope calls f, and frees the tensors that the engine made meanwhile, but for those
// given to [Tensor.Keep] or [Tensor.Promote]. It returns the first error of any operation
// in f, or else f's own. Scopes nest.
//
// After an error, nothing in the scope changes a tensor in place or runs a backward
// pass, so a training step that fails leaves the weights as they were.
func (e *Engine) Scope(f func() error) (err error) {
	if _, err := e.state(); err != nil {
		return e.report("Engine.Scope", err)
	}
	s := e.enter()
	defer func() { err = cmp.Or(e.leave(s), err) }()
	return f()
}

// Tidy is [Engine.Scope] for a function with a result, which alone outlives it. What a
// backward pass needs lasts until that pass is done with it, so a model whose layers
// are tidy holds nothing else.
func (e *Engine) Tidy(f func() *Tensor) (result *Tensor) {
	err := e.Scope(func() error {
		if result = f(); result.Engine() == e { // another engine's is not in this scope
			result.Promote()
		}
		return result.Err()
	})
	if err != nil {
		return e.Fail(err)
	}
	return result
}

// Fail returns a tensor that carries an error, and fails the scope with it, as an
// operation would.
func (e *Engine) Fail(err error) *Tensor {
	if err == nil {
		err = nd.Invalid("tensor.Engine.Fail: the error is nil")
	}
	return &Tensor{e: e, err: e.note(err)}
}

// Err returns the first error in the scopes that are open, or why the engine cannot be used.
func (e *Engine) Err() error {
	if _, err := e.state(); err != nil {
		return fmt.Errorf("tensor: %w", err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.scopes {
		if s.err != nil {
			return s.err
		}
	}
	return nil
}

// report names the operation in its error, and notes that.
func (e *Engine) report(name string, err error) error {
	return e.note(fmt.Errorf("tensor.%s: %w", name, err))
}

// note fails the innermost scope, and returns err.
func (e *Engine) note(err error) error {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		if n := len(e.scopes); n > 0 && e.scopes[n-1].err == nil {
			e.scopes[n-1].err = err
		}
	}
	return err
}

func (e *Engine) enter() *scope {
	s := new(scope)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.scopes = append(e.scopes, s)
	return s
}

func (e *Engine) leave(s *scope) error {
	e.mu.Lock()
	e.scopes = slices.DeleteFunc(e.scopes, func(open *scope) bool { return open == s })
	tensors, err := slices.DeleteFunc(s.tensors, func(t *Tensor) bool { return t.scope != s }), s.err
	for _, t := range tensors {
		t.scope = nil
	}
	s.tensors = nil
	e.mu.Unlock()
	for _, t := range tensors {
		t.Close()
	}
	return err
}

// own returns a new tensor of the innermost scope, which shares v and its place in the graph.
func (e *Engine) own(v value, from edge) *Tensor {
	t := newTensor(e, v, from)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.place(t, len(e.scopes)-1)
	return t
}

// place puts t in the scope at that depth, or below zero in none.
func (e *Engine) place(t *Tensor, depth int) {
	if depth >= 0 {
		t.scope = e.scopes[depth]
		t.scope.tensors = append(sweep(t.scope.tensors, (*Tensor).isClosed), t)
		return
	}
	t.scope = nil
	e.kept = append(sweep(e.kept, kept.collect), kept{weak.Make(t), t.claim})
}

// kept is a tensor in no scope. It is held weakly, so that one which was dropped and never closed is freed in the end.
type kept struct {
	tensor weak.Pointer[Tensor]
	claim  *claim
}

// collect reports whether the tensor is closed or gone, and if so releases it.
func (k kept) collect() bool {
	gone := k.tensor.Value().isClosed()
	if gone {
		k.claim.release()
	}
	return gone
}

// sweep drops the dead from a long list that is full, and leaves it half empty.
func sweep[T any](list []T, dead func(T) bool) []T {
	if len(list) < max(cap(list), 256) {
		return list
	}
	list = slices.DeleteFunc(list, dead)
	return slices.Grow(list, len(list))
}

// Keep takes t out of its scope, and returns it. It then lasts until it or its engine
// is closed, as one made outside any scope does.
func (t *Tensor) Keep() *Tensor {
	return t.lift(func(int) int { return -1 })
}

// Promote moves t from the innermost scope, if it is there, to the one around that, and returns it.
func (t *Tensor) Promote() *Tensor {
	return t.lift(func(depth int) int {
		if depth == len(t.e.scopes)-1 {
			return depth - 1
		}
		return depth
	})
}

func (t *Tensor) lift(to func(depth int) int) *Tensor {
	if t == nil || t.e == nil {
		return t
	}
	t.e.mu.Lock()
	defer t.e.mu.Unlock()
	if depth := slices.Index(t.e.scopes, t.scope); depth >= 0 && to(depth) != depth {
		t.e.place(t, to(depth))
	}
	return t
}
