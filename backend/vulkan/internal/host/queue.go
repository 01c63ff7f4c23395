package host

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// queue is a sequence of batches, numbered from 1, and a timeline semaphore that
// holds the number of the last one to have finished.
//
// A batch is open while it gathers operations, then held until it may be
// submitted, then flying until it is seen to have finished. Nothing is submitted
// that waits for the host, or for work that has not itself been submitted, so no
// queue can block a lane for the others. A goroutine, the worker, moves on
// whatever could not be submitted at once.
type queue struct {
	dev       *device
	lane      *lane
	semaphore vk.Semaphore
	wake      chan struct{} // tells the worker to look for work

	submitted atomic.Uint64 // the last batch that is past being held
	finished  atomic.Uint64 // what the semaphore was last seen to hold

	mu     sync.Mutex // guards the rest, and is never held while waiting
	pool   vk.CommandPool
	last   uint64 // the number of the newest batch
	open   *batch
	held   []*batch
	flying []*batch
	spare  []*batch
	staged int // bytes of staging memory that the batches own
	push   [maxPushBytes]byte
}

func (d *device) NewQueue() (hal.Queue, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	l := &d.lanes[0]
	for i := range d.lanes {
		if d.lanes[i].users.Load() < l.users.Load() {
			l = &d.lanes[i]
		}
	}
	q := pop(&l.spare)
	if q == nil {
		q = &queue{dev: d, lane: l, wake: make(chan struct{}, 1)}
		if err := q.create(); err != nil {
			q.destroy()
			return nil, err
		}
		d.queues = append(d.queues, q)
		d.workers.Go(q.work)
	}
	l.users.Add(1)
	return q, nil
}

// pop removes and returns the last element, or nil.
func pop[T any](list *[]*T) (last *T) {
	if n := len(*list) - 1; n >= 0 {
		last, *list = (*list)[n], (*list)[:n]
	}
	return last
}

func (q *queue) create() error {
	d := q.dev
	semaphore, r := d.api.CreateTimeline()
	if r != vk.Success {
		return d.check("vkCreateSemaphore", r)
	}
	q.semaphore = semaphore
	pool, r := d.api.CreateCommandPool(uint32(d.family))
	if r == vk.Success {
		q.pool = pool
	}
	return d.check("vkCreateCommandPool", r)
}

func (q *queue) destroy() {
	for _, b := range slices.Concat(q.held, q.flying, q.spare, []*batch{q.open}) {
		if b != nil {
			q.dev.api.DestroyQueryPool(b.query)
		}
	}
	q.dev.api.DestroyCommandPool(q.pool)
	q.dev.api.DestroySemaphore(q.semaphore)
}

// finish waits for all that has been enqueued.
func (q *queue) finish() error {
	end, err := q.mark()
	if err != nil {
		return err
	}
	return end.wait(context.Background())
}

// mark submits what has been enqueued, and returns the point after it.
func (q *queue) mark() (point, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return point{q, q.last}, q.flush()
}

func (q *queue) Await(e hal.Event) error {
	at, _ := e.(*event).get()
	if done, err := q.dev.reached(at); done || err != nil || at.queue == q {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// Only the start of a batch can wait.
	if err := q.flush(); err != nil {
		return err
	}
	b, err := q.batch()
	if err != nil {
		return err
	}
	b.after = at
	q.nudge()
	return nil
}

func (q *queue) Call(f func()) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.flush(); err != nil {
		return err
	}
	q.last++
	q.held = append(q.held, &batch{number: q.last, call: f, after: point{q, q.last - 1}})
	q.nudge()
	return nil
}

func (q *queue) Close() error {
	d := q.dev
	if q.finish() != nil {
		// The caller is about to free memory, and not every fault stops the device.
		d.settle(q.lane)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	q.lane.users.Add(-1)
	q.lane.spare = append(q.lane.spare, q)
	return nil
}
