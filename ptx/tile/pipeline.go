package tile

import "github.com/oxicuda-go/oxicuda/ptx"

// Pipeline passes the slots of a ring from one producing thread, which fills
// them with TMA, to the consuming warps, and back. Each side takes the slots in
// order, so neither ever names a barrier or a phase.
type Pipeline struct {
	k               *ptx.Builder
	stages, cluster int
	filled, freed   ptx.MBarriers

	slot, lap ptx.Var[int] // the next slot that this thread takes, and the parity of its trips round the ring
	oldest    ptx.Var[int] // the next slot that this thread releases
}

// NewPipeline makes a pipeline of the given number of slots and of consuming
// warps. With a cluster of more than one block, a slot is free only once the
// consumers of all of them have released it, as [Shared.Multicast] needs.
// Every thread of the block, or of the cluster, calls it.
func NewPipeline(k *ptx.Builder, stages, consumerWarps, cluster int) *Pipeline {
	zero := k.Int(0)
	p := &Pipeline{
		k: k, stages: stages, cluster: cluster,
		filled: k.NewMBarriers(stages), freed: k.NewMBarriers(stages),
		slot: ptx.NewVar(zero), lap: ptx.NewVar(zero), oldest: ptx.NewVar(zero),
	}
	k.If(k.ThreadIdx().X.EqC(0), func() {
		for i := range stages {
			p.filled.At(k.Int(i)).Init(1)
			p.freed.At(k.Int(i)).Init(consumerWarps * cluster)
		}
	})
	if cluster > 1 {
		k.PublishMBarriers()
	} else {
		k.Barrier()
	}
	return p
}

// Branch returns the pipeline for threads that have not used it yet, and that use only
// the result from here on. Their place in the ring then has registers of its own, which
// spares warpgroups with different numbers of registers from spilling it.
func (p *Pipeline) Branch() *Pipeline {
	own, zero := *p, p.k.Int(0)
	own.slot, own.lap, own.oldest = ptx.NewVar(zero), ptx.NewVar(zero), ptx.NewVar(zero)
	return &own
}

// Acquire has the producer wait for the next slot to be free. The slot goes to
// the consumers when loads of that many bytes have completed on done.
func (p *Pipeline) Acquire(bytes int) (slot ptx.Int, done ptx.MBarrier) {
	slot, done = p.Reserve()
	done.Expect(p.k.Int(bytes))
	return slot, done
}

// Reserve is Acquire for a slot that threads write to. It goes to the consumers
// when one thread calls done's Arrive, or its Expect.
func (p *Pipeline) Reserve() (slot ptx.Int, done ptx.MBarrier) {
	slot = p.awaitFree()
	return slot, p.filled.At(slot)
}

// Drain has the producer wait until every slot has been released. It calls
// this last, so that its block outlives the other blocks' signals to it.
func (p *Pipeline) Drain() {
	if p.cluster > 1 {
		for range p.stages {
			p.awaitFree()
		}
	}
}

// Wait has a consumer wait for the next slot to be filled, and returns it.
func (p *Pipeline) Wait() (slot ptx.Int) {
	slot, lap := p.take()
	p.filled.At(slot).Wait(lap)
	return slot
}

// Skip has a consumer that holds no slot pass over so many, which are other consumers'.
// It must not [Pipeline.Wait] again until those have waited for the last of them.
func (p *Pipeline) Skip(slots ptx.Int) {
	next := p.slot.Get().Add(slots)
	p.lap.Set(p.lap.Get().Xor(next.DivC(p.stages).AndC(1)))
	p.slot.Set(next.RemC(p.stages))
	p.oldest.Set(p.slot.Get())
}

// Release has a consuming warp give back the oldest slot that it holds, which
// none of its lanes still reads. Lanes that read it with their own loads, and have
// not yet used the values, first call [ptx.Builder.FenceAsync].
func (p *Pipeline) Release() {
	slot, lane := p.oldest.Get(), laneOf(p.k)
	p.oldest.Set(p.next(slot))
	p.k.If(lane.LtC(p.cluster), func() {
		if p.cluster > 1 {
			p.freed.At(slot).ArriveAt(lane)
		} else {
			p.freed.At(slot).Arrive()
		}
	})
}

func (p *Pipeline) awaitFree() ptx.Int {
	slot, lap := p.take()
	p.freed.At(slot).Wait(lap.XorC(1)) // the previous trip's release; on the first trip it does not wait
	return slot
}

func (p *Pipeline) take() (slot, lap ptx.Int) {
	slot, lap = p.slot.Get(), p.lap.Get()
	p.slot.Set(p.next(slot))
	p.lap.Set(ptx.Select(slot.EqC(p.stages-1), lap.XorC(1), lap))
	return slot, lap
}

func (p *Pipeline) next(slot ptx.Int) ptx.Int { return successor(p.k, slot, p.stages) }

func successor(k *ptx.Builder, slot ptx.Int, stages int) ptx.Int {
	return ptx.Select(slot.EqC(stages-1), k.Int(0), slot.AddC(1))
}

// Multistage runs a loop of the given number of steps in which the whole block
// both loads and computes. Load starts a step's [Shared.CopyAsync] calls into a
// slot, stages-1 steps before compute is given that slot. Afterwards all the
// slots are free.
func Multistage(k *ptx.Builder, stages int, steps ptx.Int, load func(slot, step ptx.Int), compute func(slot ptx.Int)) {
	if stages < 2 {
		k.Fail("a pipeline needs at least 2 stages, not %d", stages)
	}
	start := func(slot, step ptx.Int) {
		k.If(step.Lt(steps), func() { load(slot, step) })
		k.CommitCopies() // even an empty group, so that the count of pending ones is fixed
	}
	for i := range stages - 1 {
		start(k.Int(i), k.Int(i))
	}
	ready, free := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(stages-1))
	for step := range k.Range(steps) {
		k.WaitCopies(stages - 2)
		k.Barrier() // this step's slot is full, and the last step's is no longer read
		slot := ready.Get()
		start(free.Get(), step.AddC(stages-1))
		compute(slot)
		free.Set(slot)
		ready.Set(successor(k, slot, stages))
	}
	k.Barrier()
}

// Prefetching is [Multistage] for devices without asynchronous copies, over one
// slot or two. Fetch calls [Fetcher.Fetch] for a step while the step before is
// computed, and publish then calls [Fetcher.Publish] into a slot. A second slot
// saves a barrier in each step.
func Prefetching(k *ptx.Builder, stages int, steps ptx.Int, fetch, publish, compute func(ptx.Int)) {
	if stages != 1 && stages != 2 {
		k.Fail("prefetching uses 1 or 2 stages, not %d", stages)
	}
	fetch(k.Int(0))
	for step := range k.Range(steps) {
		slot := step.RemC(stages)
		publish(slot)
		k.Barrier()
		fetch(step.AddC(1))
		compute(slot)
		if stages == 1 {
			k.Barrier()
		}
	}
	k.Barrier()
}
