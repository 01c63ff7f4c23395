package host

import (
	"context"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	// macOS stops a command buffer that runs for long, so each holds few commands.
	batchCommands = 64
	// While the GPU has this many batches, the next gathers commands.
	maxFlying = 8
	// Beyond this many batches, enqueuing waits for the GPU to catch up.
	maxPending = 32
)

// queue is a sequence of batches, numbered from 1. Each is pending until the submitter
// has taken it, and flying until the retirer has seen it finish. After a fault they
// pass through both, and do nothing.
//
// The submitter does all the waiting for events and calls. A command buffer that waited
// on the GPU would count as running, and after a few seconds macOS would fail it.
type queue struct {
	dev     *device
	encoder encoder // the submitter's
	flying  chan *batch
	workers sync.WaitGroup

	mu       sync.Mutex
	work     sync.Cond // wakes the submitter
	progress sync.Cond // wakes all who wait for a batch to finish
	pending  []*batch
	open     *batch // the last pending one, if commands may join it
	spare    []*batch
	closed   bool

	last, submitted, finished uint64 // the newest batch to be made, to fly and to finish
}

func (d *device) NewQueue() (hal.Queue, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	q := &queue{dev: d, flying: make(chan *batch, maxFlying)}
	q.work.L, q.progress.L = &q.mu, &q.mu
	mtl.Pool(func() { q.encoder = encoder{queue: d.gpu.NewQueue(), fence: d.gpu.NewFence(), empty: d.scratch.buffer} })
	if q.encoder.queue.IsNil() || q.encoder.fence.IsNil() {
		_ = q.Close() // it cannot fail
		return nil, noRoom("another command queue")
	}
	q.workers.Go(q.submit)
	q.workers.Go(q.retire)
	return q, nil
}

// begin locks the queue, and returns the batch to add commands to. Call end after it.
func (q *queue) begin() *batch {
	q.mu.Lock()
	// It waits only for what is flying, since anything else may be waiting for the caller.
	for len(q.pending) >= maxPending && q.finished < q.submitted {
		q.progress.Wait()
	}
	if q.open == nil {
		q.open = q.add()
	}
	return q.open
}

func (q *queue) end(b *batch) {
	if len(b.commands) >= batchCommands {
		q.open = nil
	}
	q.mu.Unlock()
}

// add appends an empty batch, which is not open.
func (q *queue) add() (b *batch) {
	if n := len(q.spare) - 1; n >= 0 {
		b, q.spare = q.spare[n], q.spare[:n]
	} else {
		b = new(batch)
	}
	q.last++
	b.number, q.pending, q.open = q.last, append(q.pending, b), nil
	q.work.Signal()
	return b
}

func (q *queue) Call(f func()) error {
	if err := q.dev.faulted(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.add()
	b.after, b.call = point{q, b.number - 1}, f
	return nil
}

// take waits for a pending batch and removes it. It returns nil once the queue is closed and has none.
func (q *queue) take() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.pending) == 0 {
		if q.closed {
			return nil
		}
		q.work.Wait()
	}
	b := q.pending[0]
	if q.pending = slices.Delete(q.pending, 0, 1); b == q.open {
		q.open = nil
	}
	return b
}

// submit is the submitter.
func (q *queue) submit() {
	defer close(q.flying)
	for b := q.take(); b != nil; b = q.take() {
		_ = b.after.wait(context.Background()) // which never ends
		if b.call != nil && q.dev.faulted() == nil {
			b.call()
		}
		if len(b.commands) > 0 && !q.commit(b) {
			q.dev.fail(lost(&mtl.Failure{Code: mtl.CommandBufferErrorOutOfMemory, Text: "Metal had no room for a command buffer"}))
		}
		q.mu.Lock()
		q.submitted = b.number
		q.mu.Unlock()
		q.flying <- b
	}
}

// commit hands a batch to the GPU, unless that has faulted. It reports false if Metal refused.
func (q *queue) commit(b *batch) (ok bool) {
	q.dev.encoding.RLock()
	defer q.dev.encoding.RUnlock()
	mtl.Pool(func() { ok = q.dev.faulted() != nil || q.encoder.commit(b) })
	return ok
}

// retire is the retirer.
func (q *queue) retire() {
	for b := range q.flying {
		if !b.committed.IsNil() {
			mtl.Pool(func() { q.await(b) })
		}
		q.mu.Lock()
		q.finished = b.number
		*b = batch{commands: b.commands[:0], args: b.args[:0], uses: b.uses[:0]}
		if len(q.spare) < 2*maxPending {
			q.spare = append(q.spare, b)
		}
		q.mu.Unlock()
		q.progress.Broadcast()
	}
}

// await sleeps until the GPU has finished with a batch.
func (q *queue) await(b *batch) {
	defer b.committed.Release()
	if failed := b.committed.Wait(); failed != nil {
		q.dev.fail(lost(failed))
	} else if b.endTime != nil {
		*b.endTime = b.committed.EndTime()
	}
}

func (q *queue) Close() error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.work.Signal()
	q.workers.Wait()
	mtl.Pool(func() {
		q.encoder.fence.Release()
		q.encoder.queue.Release()
	})
	return nil
}
