package host

import (
	"context"
	"slices"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
)

const (
	// A submission costs as much as tens of launches, so a busy queue gathers up
	// to batchOps operations, for as long as linger.
	batchOps = 64
	linger   = 200 * time.Microsecond
	// With this many batches flying the device has work enough, and only a full one is submitted.
	busyBatches = 4
	// Beyond these, enqueuing waits for the device to catch up.
	maxFlying = 32
	maxStaged = 4 * stagingPiece
)

// batch is one step of a queue: a command buffer, or a call on the host.
type batch struct {
	number uint64
	after  point // what it waits for, if anything
	call   func()

	commands vk.CommandBuffer
	ops      int
	pipeline vk.Pipeline // the one that is bound
	staging  []region    // released when it has finished
	query    vk.QueryPool
	stamp    *stamp // receives the query's result, if it was written
}

// begin locks the queue, and returns the batch in which to record one operation,
// after all earlier ones. Unless it fails, call end.
func (q *queue) begin() (*batch, error) {
	q.mu.Lock()
	for len(q.flying) > 0 && (len(q.flying) >= maxFlying || q.staged > maxStaged) {
		oldest := point{q, q.flying[0].number}
		q.mu.Unlock()
		if err := oldest.wait(context.Background()); err != nil {
			return nil, err
		}
		q.mu.Lock()
	}
	b, err := q.batch()
	if err != nil {
		q.mu.Unlock()
		return nil, err
	}
	q.dev.api.CmdBarrier(b.commands)
	return b, nil
}

// end unlocks the queue. It submits the batch if told to, if that is full, or if
// the device would otherwise stand idle; or else the worker soon will.
func (q *queue) end(b *batch, now bool) error {
	defer q.mu.Unlock()
	if b.ops++; b.ops == 1 && !now {
		now, _ = q.dev.reached(point{q, b.number - 1}) // a fault is reported below
		if !now {
			q.nudge()
		}
	}
	if now || b.ops >= batchOps {
		return q.flush()
	}
	return q.dev.faulted()
}

// own gives b staging memory to release.
func (q *queue) own(b *batch, r region) {
	b.staging = append(b.staging, r)
	q.staged += r.size
}

// batch returns the open batch, opening one if need be.
func (q *queue) batch() (*batch, error) {
	d := q.dev
	if err := d.faulted(); err != nil || q.open != nil {
		return q.open, err
	}
	if err := q.reap(); err != nil {
		return nil, err
	}
	b := pop(&q.spare)
	if b == nil {
		commands, r := d.api.AllocateCommandBuffer(q.pool)
		if err := d.check("vkAllocateCommandBuffers", r); err != nil {
			return nil, err
		}
		b = &batch{commands: commands}
	}
	if err := d.check("vkBeginCommandBuffer", d.api.Begin(b.commands)); err != nil {
		q.spare = append(q.spare, b)
		return nil, err
	}
	q.last++
	b.number, q.open = q.last, b
	return b, nil
}

// flush closes the open batch, if there is one, and submits it unless it must be held.
func (q *queue) flush() error {
	b := q.open
	if err := q.dev.faulted(); err != nil || b == nil {
		return err
	}
	q.open = nil
	q.held = append(q.held, b)
	if err := q.dev.must("vkEndCommandBuffer", q.dev.api.End(b.commands)); err != nil {
		return err
	}
	if len(q.held) == 1 && q.mayAdvance(b) {
		return q.advance()
	}
	q.nudge()
	return nil
}

// mayAdvance reports whether b can leave the rest of its waiting to the device.
// There it would hold up its whole lane, so it may only if it has the lane to
// itself, or waits for work that is ahead of it in the lane anyway.
func (q *queue) mayAdvance(b *batch) bool {
	other := b.after.queue
	if other == nil || other.finished.Load() >= b.after.number {
		return true
	}
	return b.call == nil && other.submitted.Load() >= b.after.number && (other.lane == q.lane || q.lane.users.Load() == 1)
}

// advance submits the first held batch, or signals the end of its call.
func (q *queue) advance() error {
	d, b := q.dev, q.held[0]
	if err := d.faulted(); err != nil {
		return err
	}
	q.held = slices.Delete(q.held, 0, 1)
	end := point{q, b.number}.onDevice()
	defer q.submitted.Store(b.number)
	if b.call != nil {
		return d.must("vkSignalSemaphore", d.api.Signal(end))
	}
	q.flying = append(q.flying, b)
	q.lane.mu.Lock()
	defer q.lane.mu.Unlock()
	return d.must("vkQueueSubmit", d.api.Submit(q.lane.handle, b.after.onDevice(), b.commands, end))
}

// reap recycles the batches that have finished.
func (q *queue) reap() error {
	d := q.dev
	for len(q.flying) > 0 {
		b := q.flying[0]
		if done, err := d.reached(point{q, b.number}); !done {
			return err
		}
		if b.stamp != nil {
			var r vk.Result
			b.stamp.ticks, r = d.api.Timestamp(b.query)
			if err := d.must("vkGetQueryPoolResults", r); err != nil {
				return err
			}
		}
		for _, r := range b.staging {
			q.staged -= r.size
			d.staging.release(r)
		}
		*b = batch{commands: b.commands, query: b.query, staging: b.staging[:0]}
		q.flying, q.spare = slices.Delete(q.flying, 0, 1), append(q.spare, b)
	}
	return nil
}

func (q *queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// work is the worker. Any error that it meets is a fault, which the device keeps.
func (q *queue) work() {
	for range q.wake {
		for more := true; more; {
			more = q.step()
		}
	}
}

// step moves one batch on, and reports whether there may be more to do.
func (q *queue) step() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.reap() != nil || q.dev.faulted() != nil:
		return false
	case len(q.held) > 0:
		return q.release(q.held[0]) == nil
	case q.open != nil:
		return q.closeSoon(q.open.number) == nil
	}
	return false
}

// release advances the first held batch, unlocking the queue while it waits or calls.
func (q *queue) release(b *batch) error {
	if b.call != nil || !q.mayAdvance(b) {
		q.mu.Unlock()
		err := b.after.sleep(context.Background())
		if err == nil && b.call != nil {
			b.call()
		}
		q.mu.Lock()
		if err != nil {
			return err
		}
	}
	return q.advance()
}

// closeSoon unlocks the queue so that the open batch can gather more, for as long
// as the device is sure to have other work, and then flushes it.
func (q *queue) closeSoon(number uint64) error {
	busy := len(q.flying) >= busyBatches
	awaited := point{q, number - 1}
	if busy {
		awaited.number = q.flying[0].number
	}
	q.mu.Unlock()
	var err error
	if busy {
		err = awaited.sleep(context.Background())
	} else {
		err = awaited.nap(linger)
	}
	q.mu.Lock()
	if err != nil || q.open == nil || q.open.number != number {
		return err
	}
	return q.flush()
}
