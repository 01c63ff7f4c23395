package kernel

import "github.com/oxicuda-go/oxicuda/ptx"

// Clusters is what a kernel with [Mail] needs.
const Clusters = ptx.FeatureClusters | ptx.FeatureMBarriers | ptx.FeatureSend

// Mail counts what the blocks of a cluster send each other in each step of a loop, which takes
// far less time than a barrier of them all. Every block sends to every block in every step, after
// a barrier of its own, by which its threads have used all that they read in the step before. So with
// a box for even steps and one for odd, none is overwritten unread.
type Mail struct {
	k      *ptx.Builder
	counts ptx.MBarriers
}

// NewMail makes one, and waits until all the cluster's blocks have started.
func NewMail(k *ptx.Builder) Mail {
	m := Mail{k, k.NewMBarriers(2)}
	k.If(k.ThreadIdx().X.LtC(2), func() { m.Count(k.ThreadIdx().X).Init(1) })
	k.PublishMBarriers()
	return m
}

// Count returns what a step's [ptx.Shared.Send] completes on.
func (m Mail) Count(step ptx.Int) ptx.MBarrier { return m.counts.At(step.AndC(1)) }

// Await is a barrier for the block, which then waits for all the bytes that a step sends to it.
func (m Mail) Await(step, bytes ptx.Int) {
	m.k.If(m.k.ThreadIdx().X.EqC(0), func() { m.Count(step).Expect(bytes) })
	m.k.Barrier()
	m.Count(step).Wait(step.ShrC(1).AndC(1))
}
