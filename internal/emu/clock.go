package emu

import "slices"

// Races are found with vector clocks. Every access is stamped with its agent and
// the time; a thread's clock says up to what time it has seen each agent's
// accesses. Clocks are immutable, so threads that have just met share one.
//
// The agents are each thread, each warp as a whole (for the instructions that its
// lanes run together), and whatever completes asynchronous operations.

// moment is what a clock knows of one agent.
type moment struct {
	seen   uint32 // its accesses up to this time happened before
	fenced uint32 // and up to this time, before a fence.proxy.async that did
}

type clock struct{ moments []moment }

var emptyClock = &clock{}

func (c *clock) of(agent int) moment {
	if agent < len(c.moments) {
		return c.moments[agent]
	}
	return moment{}
}

func (c *clock) clone() *clock { return &clock{slices.Clone(c.moments)} }

// at returns an agent's entry in a clock that is not yet shared.
func (c *clock) at(agent int) *moment {
	if n := agent + 1 - len(c.moments); n > 0 {
		c.moments = append(c.moments, make([]moment, n)...)
	}
	return &c.moments[agent]
}

// absorb adds what o knows to a clock that is not yet shared.
func (c *clock) absorb(o *clock) {
	n := min(len(c.moments), len(o.moments))
	for i, m := range o.moments[:n] {
		mine := &c.moments[i]
		*mine = moment{max(mine.seen, m.seen), max(mine.fenced, m.fenced)}
	}
	c.moments = append(c.moments, o.moments[n:]...)
}

func (c *clock) covers(o *clock) bool {
	for i, m := range o.moments {
		if mine := c.of(i); mine.seen < m.seen || mine.fenced < m.fenced {
			return false
		}
	}
	return true
}

func join(a, b *clock) *clock {
	switch {
	case a == b || b.covers(a):
		return b
	case a.covers(b):
		return a
	}
	c := a.clone()
	c.absorb(b)
	return c
}

// handover collects what threads release to a barrier or a flag.
type handover struct {
	sum  clock
	last *clock // absorbed already
}

func (h *handover) add(c *clock) {
	if c != h.last {
		h.sum.absorb(c)
		h.last = c
	}
}

// take returns all that was released, and empties the handover.
func (h *handover) take() *clock {
	c := h.sum
	*h = handover{}
	return &c
}

// ordering is a cluster's state for race checks.
type ordering struct {
	now uint32
	// Time runs on from one cluster to the next, so the shadow needs no clearing:
	// accesses up to floor belong to earlier clusters.
	floor uint32
	// Every thread has seen the threads' own accesses up to horizon, which spares
	// most checks a look at a clock.
	horizon uint32
	agents  int
	shift   int                  // log2 of the kernel's grain
	flags   map[uint64]*handover // by generic address
	newest  [][accessKinds]mask  // scratch space for cell.compact
}

// Each warp has an agent for each lane, and then one for the whole.
const (
	wholeWarpLane = warpSize
	agentsPerWarp = warpSize + 1
)

func agentOf(warp, lane int) int { return warp*agentsPerWarp + lane }

func newOrdering(c *cluster) *ordering {
	o := &ordering{shift: mask(c.kernel.grain).first(), flags: map[uint64]*handover{}, newest: make([][accessKinds]mask, len(c.warps))}
	for _, b := range c.blocks {
		b.shadow = make([]cell, len(b.memory)>>o.shift+1)
	}
	return o
}

func (o *ordering) start(c *cluster) {
	if o.now > 1<<30 {
		o.now = 0
		for _, b := range c.blocks {
			clear(b.shadow)
		}
	}
	o.floor, o.horizon, o.agents = o.now, o.now, len(c.warps)*agentsPerWarp
	clear(o.flags)
	for _, w := range c.warps {
		w.time = o.tick()
		for l := range warpSize {
			w.clocks[l], w.observed[l], w.fences[l] = emptyClock, emptyClock, lastFence{clock: emptyClock}
		}
	}
}

func (o *ordering) tick() uint32 {
	o.now++
	return o.now
}

// allMet notes that every thread of the cluster has just passed one barrier.
func (c *cluster) allMet() {
	if o := c.order; o != nil {
		o.horizon = o.now
		for _, w := range c.warps {
			w.time = o.tick()
		}
	}
}

// newAgent returns an agent that is not a thread, or zero if races are not checked.
func (o *ordering) newAgent() int {
	if o == nil {
		return 0
	}
	o.agents++
	return o.agents - 1
}

// knowledge is a warp's state for race checks.
type knowledge struct {
	time     uint32 // stamps its accesses; it advances after each release
	clocks   [warpSize]*clock
	observed [warpSize]*clock // read from flags without acquiring; the next fence does
	fences   [warpSize]lastFence
}

// lastFence is what a thread's relaxed writes release.
type lastFence struct {
	clock *clock
	time  uint32
}

// semantics says how an instruction orders other accesses.
type semantics struct{ acquire, release bool }

// publish hands what lanes m have done and seen to h. Unless sem releases, that
// is only what came before their last fence.
func (w *warp) publish(m mask, sem semantics, h *handover) {
	o := w.cluster.order
	if o == nil {
		return
	}
	whole := h.sum.at(agentOf(w.id, wholeWarpLane)).seen
	for l := range m.lanes() {
		from := w.fences[l]
		if sem.release {
			from = lastFence{w.clocks[l], w.time}
		}
		h.add(from.clock)
		own := h.sum.at(agentOf(w.id, l))
		own.seen, whole = max(own.seen, from.time), max(whole, from.time)
	}
	all := h.sum.at(agentOf(w.id, wholeWarpLane))
	all.seen = max(all.seen, whole)
	w.time = o.tick()
}

// learn gives lanes m what c knows. Unless sem acquires, that waits for their next fence.
func (w *warp) learn(m mask, sem semantics, c *clock) {
	if w.cluster.order == nil || c == nil {
		return
	}
	clocks := &w.observed
	if sem.acquire {
		clocks = &w.clocks
	}
	update(clocks, m, func(old *clock) *clock { return join(old, c) })
}

// adopt is learn for a clock that lanes m have just published to, and so covers theirs.
func (w *warp) adopt(m mask, c *clock) {
	for l := range m.lanes() {
		w.clocks[l] = c
	}
}

// update replaces the clocks of lanes m, calling f once for each run of equal ones.
func update(clocks *[warpSize]*clock, m mask, f func(*clock) *clock) {
	var from, to *clock
	for l := range m.lanes() {
		if clocks[l] != from {
			from, to = clocks[l], f(clocks[l])
		}
		clocks[l] = to
	}
}

func (w *warp) fence(m mask) {
	o := w.cluster.order
	if o == nil {
		return
	}
	for l := range m.lanes() {
		if w.observed[l] != emptyClock {
			w.clocks[l], w.observed[l] = join(w.clocks[l], w.observed[l]), emptyClock
		}
		w.fences[l] = lastFence{w.clocks[l], w.time}
	}
	w.time = o.tick()
}

// proxyFence makes the writes that lanes m have done or seen visible to asynchronous reads.
func (w *warp) proxyFence(m mask) {
	o := w.cluster.order
	if o == nil {
		return
	}
	update(&w.clocks, m, func(old *clock) *clock {
		c := old.clone()
		for i, known := range c.moments {
			c.moments[i].fenced = max(known.fenced, known.seen)
		}
		c.at(agentOf(w.id, wholeWarpLane)).fenced = w.time
		for l := range m.lanes() {
			c.at(agentOf(w.id, l)).fenced = w.time
		}
		return c
	})
	w.time = o.tick()
}

// synchronise orders through the flag at a generic address, which one lane has
// just accessed atomically.
func (w *warp) synchronise(lane int, addr uint64, sem semantics, read, wrote bool) {
	flags := w.cluster.order.flags
	h := flags[addr]
	if read && h != nil {
		w.learn(laneMask(lane), sem, h.sum.clone())
	}
	if wrote && (sem.release || w.fences[lane].time != 0) {
		if h == nil {
			h = &handover{}
			flags[addr] = h
		}
		w.publish(laneMask(lane), sem, h)
	}
}
