package emu

import "fmt"

// mbarrier is a barrier object. Its state is kept here, not in the eight bytes of
// shared memory that name it.
type mbarrier struct {
	where    extent
	init     access
	expected int // arrivals in each phase
	pending  int // arrivals still to come in this one
	bytes    int // likewise; negative if copies end before they are expected
	phase    uint64

	// inFlight are the asynchronous operations that will signal it. They end only
	// when a thread cannot go on without them.
	inFlight []signal

	agent int
	handover
	completed *clock // what the phases so far released
}

type signal struct {
	origin access
	bulk   bool
	finish func()
}

// maxMbarrierCount bounds the arrivals and the bytes of a phase.
const maxMbarrierCount = 1<<20 - 1

func (b *mbarrier) String() string {
	return fmt.Sprintf("the mbarrier (%v), whose phase %d lacks %d of %d arrivals and %d bytes",
		b.where, b.phase, b.pending, b.expected, b.bytes)
}

// advance counts arrivals and bytes, and ends the phase if they were the last.
func (b *mbarrier) advance(c *cluster, arrivals, bytes int) {
	c.watch.progress = true
	b.pending -= arrivals
	if b.bytes -= bytes; b.pending == 0 && b.bytes == 0 {
		b.phase++
		b.pending, b.completed = b.expected, b.sum.clone()
	}
}

// hurry finishes operations in flight, oldest first, until the phase ends.
func (b *mbarrier) hurry() {
	for phase := b.phase; phase == b.phase && len(b.inFlight) > 0; {
		s := b.inFlight[0]
		b.inFlight = b.inFlight[1:]
		s.finish()
	}
}

func (w *warp) mbarrierExtent(at *address, lane int) extent {
	_, e := w.bytes(request{at.space, 8, 8, true}, lane, at.in(w, lane))
	if e.block == nil {
		w.faultf(Illegal, lane, "an mbarrier must be in shared memory")
	}
	return e
}

// mbarrier returns the object at e, whose initialisation must have happened before.
func (w *warp) mbarrier(e extent, lane int) *mbarrier {
	b := e.block.mbarriers[e.offset]
	if b == nil {
		w.faultf(Illegal, lane, "the mbarrier (%v) is not initialised; put mbarrier.init and a barrier first", e)
	}
	if w.cluster.order != nil {
		a := w.stamp(atomicWrite, laneMask(lane))
		w.mustFollow(&b.init, &a, e)
	}
	return b
}

func mbarrierOp(d *decoder) exec {
	d.needs(80)
	name := d.required("init inval arrive arrive_drop expect_tx complete_tx test_wait try_wait")
	s := d.space(sharedSpaces)
	d.required("b64")
	switch name {
	case "init":
		return initMbarrier(d, s)
	case "arrive", "arrive_drop":
		return arriveAtMbarrier(d, s, name == "arrive_drop")
	case "test_wait", "try_wait":
		return testMbarrier(d, s, name == "try_wait")
	case "inval":
		d.arity(1)
		return onMbarrier(d.address(d.Operands[0], s), func(_ *warp, _ int, b *mbarrier) {
			delete(b.where.block.mbarriers, b.where.offset)
		})
	}
	d.needs(90)
	d.semantics("relaxed", semantics{})
	d.arity(2)
	bytes, sign := d.source(d.Operands[1], b32), 1
	if name == "expect_tx" {
		sign = -1
	}
	return onMbarrier(d.address(d.Operands[0], s), func(w *warp, l int, b *mbarrier) {
		b.advance(w.cluster, 0, sign*w.mbarrierCount(bytes, l, 0))
	})
}

func onMbarrier(at address, f func(w *warp, lane int, b *mbarrier)) exec {
	return func(w *warp, m mask) {
		for l := range m.lanes() {
			f(w, l, w.mbarrier(w.mbarrierExtent(&at, l), l))
		}
	}
}

func (w *warp) mbarrierCount(s slot, lane int, least uint32) int {
	n := uint32(w.regs[s][lane])
	if n < least || n > maxMbarrierCount {
		w.faultf(Illegal, lane, "an mbarrier's count is %d; it must be %d to %d", n, least, maxMbarrierCount)
	}
	return int(n)
}

func initMbarrier(d *decoder, s space) exec {
	d.arity(2)
	at, count := d.address(d.Operands[0], s), d.source(d.Operands[1], b32)
	return func(w *warp, m mask) {
		for l := range m.lanes() {
			e, n := w.mbarrierExtent(&at, l), w.mbarrierCount(count, l, 1)
			e.block.mbarriers[e.offset] = &mbarrier{
				where: e, init: w.stamp(plainWrite, laneMask(l)),
				expected: n, pending: n, agent: w.cluster.order.newAgent(),
			}
		}
	}
}

func arriveAtMbarrier(d *decoder, s space, drop bool) exec {
	sem, _ := d.semantics("release relaxed", acquireRelease)
	count, bytes := d.constant(1), d.constant(0)
	switch {
	case d.has("expect_tx"):
		d.needs(90)
		d.arity(3)
		bytes = d.source(d.Operands[2], b32)
	case d.has("noComplete") || len(d.Operands) > 2:
		d.arity(3)
		count = d.source(d.Operands[2], b32)
	default:
		d.arity(2)
	}
	state := d.dest(d.Operands[0], b64)
	return onMbarrier(d.address(d.Operands[1], s), func(w *warp, l int, b *mbarrier) {
		n, expected := w.mbarrierCount(count, l, 1), w.mbarrierCount(bytes, l, 0)
		if b.pending == 0 {
			b.hurry()
		}
		if n > b.pending {
			w.faultf(Illegal, l, "%d arrival(s) are too many for %v", n, b)
		}
		if drop {
			b.expected -= n
		}
		w.regs[state][l] = b.phase
		w.publish(laneMask(l), sem, &b.handover)
		b.advance(w.cluster, n, -expected)
	})
}

func testMbarrier(d *decoder, s space, try bool) exec {
	sem, _ := d.semantics("acquire relaxed", acquireRelease)
	t := b64 // a state from an arrival, which is its phase
	if d.has("parity") {
		t = b32
	}
	if try {
		d.needs(90)
	}
	if !try || len(d.Operands) != 4 { // the fourth is a time limit
		d.arity(3)
	}
	p, at, phase := d.destPredicate(d.Operands[0]), d.address(d.Operands[1], s), d.source(d.Operands[2], t)
	return func(w *warp, m mask) {
		for m != 0 {
			l, alike := m.first(), mask(0)
			addr, parity := at.in(w, l), w.regs[phase][l]&1
			for other := range m.lanes() {
				alike |= mask(bit(at.in(w, other) == addr && w.regs[phase][other]&1 == parity)) << other
			}
			ended := w.testPhase(w.mbarrier(w.mbarrierExtent(&at, l), l), alike, parity, sem)
			w.setPredicate(p, alike, -mask(bit(ended)))
			m &^= alike
		}
	}
}

// testPhase reports whether the last phase of that parity has ended.
func (w *warp) testPhase(b *mbarrier, m mask, parity uint64, sem semantics) bool {
	if b.phase&1 == parity {
		b.hurry()
	}
	if b.phase&1 == parity {
		w.poll = poll{w.pc, b}
		return false
	}
	w.learn(m, sem, b.completed)
	return true
}
