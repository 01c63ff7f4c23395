package engine

import "github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"

// planKey is where a plan starts, and all that it may assume of the values there.
type planKey struct {
	graph     *graph.Graph
	start     int
	signature string
}

// planFor returns the plan for a frame, which the caller gives to done.
func (r *run) planFor(f *frame) (*plan, error) {
	names := f.names()
	key := planKey{f.graph, f.at, f.signature(names)}
	if p := r.cached(key); p != nil {
		return p, nil
	}
	select {
	case r.planning <- struct{}{}:
		defer func() { <-r.planning }()
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
	if p := r.cached(key); p != nil {
		return p, nil
	}
	p, err := r.trace(f, names)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p.key, p.holds = key, 2 // the cache's and the caller's
	r.plans[key] = r.recent.PushFront(p)
	r.evict(r.config.Plans)
	return p, nil
}

func (e *Engine) cached(key planKey) *plan {
	e.mu.Lock()
	defer e.mu.Unlock()
	entry := e.plans[key]
	if entry == nil {
		return nil
	}
	e.recent.MoveToFront(entry)
	p := entry.Value.(*plan)
	p.holds++
	p.reused.Store(true)
	return p
}

func (e *Engine) done(p *plan) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.letGo(p)
}

// evict drops the plans that have gone unused for longest. The caller holds e.mu, as for letGo.
func (e *Engine) evict(keep int) {
	for e.recent.Len() > keep {
		p := e.recent.Remove(e.recent.Back()).(*plan)
		delete(e.plans, p.key)
		p.evicted.Store(true)
		e.letGo(p)
	}
}

func (e *Engine) letGo(p *plan) {
	if p.holds--; p.holds == 0 {
		e.constants.release(p.constants)
	}
}
