package collective

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
)

// watchInterval is how soon NCCL's failures are noticed.
const watchInterval = 20 * time.Millisecond

// pending is the NCCL operations that the GPU has yet to finish. Their kernels
// would spin for ever on a rank that has died, and hold up their streams.
type pending struct {
	sync.Mutex
	queue []mark
	since time.Time // from when the first has been waited for
	spare []*driver.Event
}

// mark is the end of an operation.
type mark struct {
	kind  kind
	event *driver.Event
}

// track has the watchdog look after the operation that was just enqueued.
func (n *vendor) track(k call) (err error) {
	var event *driver.Event
	n.pending.Lock()
	if last := len(n.pending.spare) - 1; last >= 0 {
		event, n.pending.spare = n.pending.spare[last], n.pending.spare[:last]
	}
	n.pending.Unlock()
	if event == nil {
		if event, err = n.gpu.NewEvent(); err != nil {
			return err
		}
	}
	if err := k.stream.Record(event); err != nil { // unlocked, since a full queue blocks it
		return err
	}
	n.pending.Lock()
	defer n.pending.Unlock()
	if len(n.pending.queue) == 0 {
		n.pending.since = time.Now()
	}
	n.pending.queue = append(n.pending.queue, mark{k.kind, event})
	return nil
}

// retire forgets what has finished, and fails if the rest is overdue.
func (n *vendor) retire() (idle bool, err error) {
	n.pending.Lock()
	defer n.pending.Unlock()
	for len(n.pending.queue) > 0 {
		first := n.pending.queue[0]
		if done, err := first.event.Done(); err != nil || !done {
			if err == nil && time.Since(n.pending.since) > n.timeout {
				err = n.overdue(fmt.Sprint("the others to finish ", first.kind))
			}
			return false, err
		}
		n.pending.queue, n.pending.spare, n.pending.since = n.pending.queue[1:], append(n.pending.spare, first.event), time.Now()
	}
	return true, nil
}

// drain waits until nothing is pending.
func (n *vendor) drain() error {
	for n.Err() == nil {
		if idle, err := n.retire(); idle || err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return n.Err()
}

// watch ends the communicator when NCCL fails or hangs, and aborts NCCL when the communicator ends.
// The failure is set first, so whoever sees the stream go on can see why.
func (n *vendor) watch() {
	defer close(n.stopped)
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for n.Err() == nil {
		select {
		case <-n.life.Done():
		case <-tick.C:
			if err := n.inspect(); err != nil {
				n.fail(err)
			}
		}
	}
	abort := func() error {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.abort()
		return nil
	}
	if n.cuda.enter(n.gpu, abort) != nil { // the context has faulted, or is waiting in Close for those kernels
		runtime.LockOSThread() // NCCL changes the thread's device, so let the thread end here
		_ = abort()
	}
	n.pending.Lock()
	defer n.pending.Unlock()
	for _, m := range n.pending.queue {
		n.pending.spare = append(n.pending.spare, m.event)
	}
	for _, event := range n.pending.spare {
		event.Close()
	}
	n.pending.queue, n.pending.spare = nil, nil
}

func (n *vendor) inspect() error {
	if _, err := n.retire(); err != nil {
		return err
	}
	if !n.mu.TryLock() { // its holder is polling
		return nil
	}
	defer n.mu.Unlock()
	if n.comm == 0 {
		return nil
	}
	_, err := n.lib.Busy(n.comm)
	return ncclError(err)
}
