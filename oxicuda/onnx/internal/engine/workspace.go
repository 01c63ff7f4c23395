package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// workspace is the memory of one run at a time. Every plan uses the same buffers, so a
// model that has met many shapes holds little more than the largest needs.
type workspace struct {
	slots  []memory.Buffer[byte]
	graphs map[*plan]*driver.Graph // recorded on these buffers
	stream *driver.Stream
}

// minReplayed is the fewest steps that are worth a graph.
const minReplayed = 3

func (w *workspace) ownStream(gpu *driver.Context) (_ *driver.Stream, err error) {
	if w.stream == nil {
		w.stream, err = gpu.NewStream()
	}
	return w.stream, err
}

// fit grows the buffers to those sizes.
func (w *workspace) fit(s *driver.Stream, sizes []int) error {
	for i, size := range sizes {
		if i == len(w.slots) {
			w.slots = append(w.slots, memory.Buffer[byte]{})
		}
		if size <= w.slots[i].Len() {
			continue
		}
		err := errors.Join(w.forget(func(p *plan) bool { return i < len(p.slots) }), w.slots[i].Close())
		if w.slots[i] = (memory.Buffer[byte]{}); err != nil {
			return err
		}
		if w.slots[i], err = memory.Scratch[byte](s, size); err != nil {
			return err
		}
	}
	return nil
}

// forget closes the graphs of some plans.
func (w *workspace) forget(which func(*plan) bool) (err error) {
	for p, g := range w.graphs {
		if which(p) {
			err = errors.Join(err, g.Close())
			delete(w.graphs, p)
		}
	}
	return err
}

func (w *workspace) close() error {
	err := w.forget(func(*plan) bool { return true })
	for _, b := range w.slots {
		err = errors.Join(err, b.Close())
	}
	return errors.Join(err, w.stream.Close())
}

func (w *workspace) array(o operand) nd.Array {
	switch {
	case o.home == nil:
		return nd.Array{}
	case o.home.constant != nil:
		return o.in(o.home.constant.data)
	}
	return o.in(w.slots[o.home.slot])
}

// in returns the operand as a view of its home's memory.
func (o operand) in(data memory.Buffer[byte]) nd.Array {
	a := o.array
	if a.Len() > 0 {
		end := o.offset + 1
		for dim, size := range a.Shape {
			end += (size - 1) * a.Strides[dim]
		}
		a.Data = data.Slice(o.offset*a.Type.Size(), end*a.Type.Size())
	}
	return a
}

func (w *workspace) enqueue(s *driver.Stream, p *plan) error {
	for _, step := range p.steps {
		arrays := make([]nd.Array, 0, len(step.out)+len(step.in))
		for _, o := range slices.Concat(step.out, step.in) {
			arrays = append(arrays, w.array(o))
		}
		end := s.Span(step.name)
		err := guarded(func() error { return step.run(s, arrays[:len(step.out):len(step.out)], arrays[len(step.out):]) })
		end()
		if err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return nil
}

// guarded calls an operator's function, which may fail as planning does.
func guarded(f func() error) (err error) {
	if failed := op.Try(nil, func() { err = f() }); failed != nil {
		return failed
	}
	return err
}

// execute enqueues a plan, and returns its results.
func (r *run) execute(p *plan, f *frame) ([]*Value, error) {
	if err := errors.Join(r.w.forget(func(p *plan) bool { return p.evicted.Load() }), r.w.fit(r.s, p.slots)); err != nil {
		return nil, err
	}
	for _, l := range p.loads {
		if err := l.from.of(f).copyTo(r.s, r.w.array(l.to)); err != nil {
			return nil, err
		}
	}
	if err := r.steps(p); err != nil {
		return nil, err
	}
	return r.collect(p.results, f)
}

// steps replays the plan's graph. None is recorded until the plan's second use, which may never come.
func (r *run) steps(p *plan) error {
	w := r.w
	if !r.replay || p.varies || len(p.steps) < minReplayed || !p.reused.Load() {
		return w.enqueue(r.s, p)
	}
	if w.graphs[p] == nil {
		g, err := r.gpu.Capture(func(s *driver.Stream) error { return w.enqueue(s, p) })
		if err != nil {
			return err
		}
		if w.graphs == nil {
			w.graphs = map[*plan]*driver.Graph{}
		}
		w.graphs[p] = g
	}
	return w.graphs[p].Replay(r.s)
}

// collect copies results out of the workspace.
func (r *run) collect(results []result, f *frame) ([]*Value, error) {
	values := make([]*Value, len(results))
	for i, result := range results {
		var err error
		switch {
		case result.kind != graph.Tensor:
			values[i] = &Value{Kind: result.kind}
			values[i].Items, err = r.collect(result.items, f)
		case result.host != nil:
			values[i] = &Value{Host: result.host, constant: true}
		case result.input != nil:
			values[i] = retain(result.input.of(f))
		case result.operand.home != nil:
			var a nd.Array
			a, err = (&Value{Array: r.w.array(result.operand)}).clone(r.s)
			values[i] = owning(a)
		}
		if err != nil {
			release(values...)
			return nil, err
		}
	}
	return values, nil
}
