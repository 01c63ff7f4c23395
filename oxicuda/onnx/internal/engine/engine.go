// Package engine plans and runs a model.
//
// A graph runs as a chain of plans. Each takes the values that are live at one node, and goes on
// until the graph ends or the next step depends on data: most models are one plan. Plans are
// cached by where they start and what they know of those values.
package engine

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// Config is an engine's settings.
type Config struct {
	Plans       int // the most that are cached
	Concurrency int // the most runs at once
	Replay      bool
	Passes      []op.Pass
}

// Engine runs one model on one device, for any number of goroutines.
type Engine struct {
	config    Config
	gpu       *driver.Context
	graph     *graph.Graph
	constants constants

	turns   chan struct{} // holds a token for each run in progress
	closing sync.Once
	closed  chan struct{}

	planning chan struct{} // holds a token while a plan is made: one at a time, so that each constant is computed once

	mu     sync.Mutex // guards the rest, and plans' holds
	plans  map[planKey]*list.Element
	recent list.List // of *plan, the latest used first
	idle   []*workspace
}

// Check returns all that the model uses and is not supported, or the first thing that is wrong with it.
func Check(m *graph.Model) (unsupported []string, err error) {
	unsupported = slices.Clone(m.Unsupported)
	seen := map[*graph.Graph]bool{}
	for todo := []*graph.Graph{m.Graph}; len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		for _, n := range todo[0].Nodes {
			if n.Opset > op.LatestOpset {
				unsupported = append(unsupported, fmt.Sprintf("opset %d (the latest is %d)", n.Opset, op.LatestOpset))
			}
			if bad := op.Check(n); errors.Is(bad, driver.ErrUnsupported) {
				unsupported = append(unsupported, bad.Error())
			} else if err == nil {
				err = bad
			}
			todo = append(todo, n.Graphs()...)
		}
	}
	if len(unsupported) == 0 {
		return nil, err
	}
	slices.Sort(unsupported)
	return slices.Compact(unsupported), nil
}

// New returns the engine of a graph that has passed Check.
func New(gpu *driver.Context, g *graph.Graph, config Config) (*Engine, error) {
	s, err := gpu.NewStream()
	if err != nil {
		return nil, err
	}
	return &Engine{
		config: config, gpu: gpu, graph: g, constants: constants{stream: s, held: map[recipe]*constant{}},
		turns: make(chan struct{}, config.Concurrency), closed: make(chan struct{}),
		planning: make(chan struct{}, 1), plans: map[planKey]*list.Element{},
	}, nil
}

// Run runs the graph on a stream, or on one of the engine's own if that is nil. It calls use with the
// outputs, which last until that returns.
func (e *Engine) Run(ctx context.Context, s *driver.Stream, inputs []*Value, use func(*driver.Stream, []*Value) error) error {
	w, err := e.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer e.endTurn(w)
	r := &run{Engine: e, ctx: ctx, s: s, w: w, replay: e.config.Replay}
	if s == nil {
		if r.s, err = w.ownStream(e.gpu); err != nil {
			return err
		}
	} else if _, refused := s.Done(); refused != nil {
		// The stream is recording. Its graph will replay when it likes, so it needs memory of its own.
		r.w, r.replay = new(workspace), false
		defer r.w.close()
	}
	outputs, err := r.graph(e.graph, inputs, nil)
	if err != nil {
		return err
	}
	defer release(outputs...)
	return use(r.s, outputs)
}

var errClosed = fmt.Errorf("%w: the model has been closed; load it again", driver.ErrClosed)

func (e *Engine) takeTurn(ctx context.Context) (*workspace, error) {
	select {
	case e.turns <- struct{}{}:
	case <-e.closed:
		return nil, errClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) == 0 {
		return new(workspace), nil
	}
	w := e.idle[len(e.idle)-1] // the latest, so that runs which never overlap share one
	e.idle = e.idle[:len(e.idle)-1]
	return w, nil
}

func (e *Engine) endTurn(w *workspace) {
	e.mu.Lock()
	e.idle = append(e.idle, w)
	e.mu.Unlock()
	<-e.turns
}

// Close waits for the runs in progress, and frees everything.
func (e *Engine) Close() (err error) {
	e.closing.Do(func() {
		close(e.closed)
		for range cap(e.turns) {
			e.turns <- struct{}{}
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, w := range e.idle {
			err = errors.Join(err, w.close())
		}
		e.evict(0)
		e.idle, e.graph, err = nil, nil, errors.Join(err, e.constants.stream.Close())
	})
	return err
}
