// Package rt is the runtime that every device shares. It stands between the
// public packages driver, memory and launch and the seam in package hal, and
// holds what a back end is spared: lifetimes, the order between streams, the
// memory cache and the compile cache.
//
// # Order
//
// Every operation on a stream draws a ticket from its context's clock, and
// notes the bytes it reads and writes in their allocations, in one short
// critical section. That puts all operations in one order. An operation that
// conflicts with an earlier one on another stream makes its queue wait for that
// stream; any other costs no event.
//
// # Locks
//
// A stream's lock is held while one operation is enqueued, which may block.
// The context's lock is taken inside it, and is never held over a call to the
// back end. No goroutine holds two streams' locks. An operation may wait for
// one with an earlier ticket to reach its queue, never for a later one, so
// there are no cycles.
package rt
