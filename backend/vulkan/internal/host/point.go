package host

import (
	"context"
	"math"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
)

// point is the end of a batch. The zero point was reached from the start.
type point struct {
	queue  *queue
	number uint64
}

func (p point) onDevice() vk.Point {
	if p.queue == nil {
		return vk.Point{}
	}
	return vk.Point{Semaphore: p.queue.semaphore, Value: p.number}
}

// reached reports whether the work before p has finished.
func (d *device) reached(p point) (bool, error) {
	if err := d.faulted(); err != nil {
		return false, err
	}
	q := p.queue
	if q == nil || q.finished.Load() >= p.number {
		return true, nil
	}
	now, r := d.api.Counter(q.semaphore)
	if r == vk.Success && now == math.MaxUint64 { // how some drivers release the waiters of a lost device
		r = vk.ErrorDeviceLost
	}
	if err := d.must("vkGetSemaphoreCounterValue", r); err != nil {
		return false, err
	}
	for seen := q.finished.Load(); seen < now && !q.finished.CompareAndSwap(seen, now); {
		seen = q.finished.Load()
	}
	return now >= p.number, nil
}

const (
	// Waking from the driver's sleep takes tens of microseconds, so a wait first polls for this long.
	spin = 200 * time.Microsecond
	// The driver's sleep cannot be interrupted, so it is taken in naps.
	longestNap = 5 * time.Millisecond
	// NVIDIA's driver stays busy for part of each nap, so a wait as long as this naps
	// in Go, but for one turn in so many: only the driver's own wait is sure to notice a lost device.
	longWait, driverTurn = 20 * time.Millisecond, 16
	// Each goroutine that naps in the driver takes a thread. Any more nap in Go.
	maxSleepers = 64
)

// wait blocks until p is reached or ctx ends, and recycles the batches before p.
func (p point) wait(ctx context.Context) error {
	q := p.queue
	// A software device needs the processor more than its waiter does.
	for start := time.Now(); !q.dev.info.Software && time.Since(start) < spin; {
		if done, err := q.dev.reached(p); done || err != nil {
			break
		}
	}
	if err := p.sleep(ctx); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.reap()
}

// sleep blocks until p is reached or ctx ends, and leaves the processor idle.
func (p point) sleep(ctx context.Context) error {
	for start, turn := time.Now(), 0; ; turn++ {
		if done, err := p.queue.dev.reached(p); done || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if waited := time.Since(start); waited > longWait && turn%driverTurn != 0 {
			time.Sleep(min(waited/16, longestNap))
		} else if err := p.nap(longestNap); err != nil {
			return err
		}
	}
}

// nap blocks until p is reached or about that long has passed.
func (p point) nap(limit time.Duration) error {
	d := p.queue.dev
	defer d.sleepers.Add(-1)
	if d.sleepers.Add(1) > maxSleepers {
		time.Sleep(min(limit, time.Millisecond))
		return nil
	}
	return d.must("vkWaitSemaphores", d.api.Wait(p.onDevice(), limit))
}
