package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// MBarriers is an array of barriers in shared memory, at which arriving and
// waiting are separate. They need [FeatureMBarriers].
type MBarriers struct{ words region }

// MBarrier works in phases, numbered from zero. A phase ends when the set
// number of arrivals and all the expected bytes have come, and the next begins.
type MBarrier struct {
	words region
	i     Int
}

// NewMBarriers makes n uninitialised barriers.
func (k *Builder) NewMBarriers(n int) MBarriers { return MBarriers{k.newShared(ir.U64, n)} }

// At returns barrier i.
func (b MBarriers) At(i Int) MBarrier { return MBarrier{b.words, i} }

func (b MBarrier) do(op ir.Op, attr ir.Attr, args ...*ir.Value) {
	b.words.do(op, attr, b.i, args...)
}

// Init sets the number of arrivals in each phase. One thread calls it, and a
// block or cluster barrier follows before any other use.
func (b MBarrier) Init(arrivals int) {
	b.do(ir.OpMbarInit, b.words.k.count("the number of arrivals", arrivals, 1, 1<<20-1))
}

// Arrive counts one arrival.
func (b MBarrier) Arrive() { b.do(ir.OpMbarArrive, nil) }

// ArriveAt counts one arrival at this barrier in the cluster's block of the given rank.
// It can hand over a buffer that this block has read, but it does not publish
// writes to that block, as [Builder.ClusterBarrier] does.
//
// A thread that has loaded from that buffer, and has not yet used every value, first calls
// [Builder.FenceAsync]. On Hopper the other block's writes can otherwise overtake those
// loads, even across a [Builder.Barrier], and the emulator does not report that.
func (b MBarrier) ArriveAt(rank Int) { b.do(ir.OpMbarArriveRemote, nil, word(rank)) }

// Expect counts one arrival, and makes the phase wait for that many more bytes
// from [TensorIn.Load] or [Shared.Send].
func (b MBarrier) Expect(bytes Int) { b.do(ir.OpMbarExpect, nil, word(bytes)) }

// Wait waits for the end of the phase whose number has the given parity, 0 or
// 1. On a fresh barrier, parity 1 does not wait.
func (b MBarrier) Wait(parity Int) { b.do(ir.OpMbarWait, nil, word(parity)) }
