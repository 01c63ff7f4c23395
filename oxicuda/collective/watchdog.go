package collective

import (
	"fmt"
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

func (p *pending) close() {
	p.Lock()
	defer p.Unlock()
	for _, m := range p.queue {
		m.event.Close()
	}
	for _, event := range p.spare {
		event.Close()
	}
	p.queue, p.spare = nil, nil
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
		late := func() error { return n.overdue(fmt.Sprint("the others to finish ", first.kind)) }
		// CUDA may hold the question up behind another thread's call, which is waiting for that very kernel.
		alarm := time.AfterFunc(n.timeout, func() { n.fail(late()) })
		done, err := first.event.Done()
		alarm.Stop()
		if err != nil || !done {
			if err == nil && time.Since(n.pending.since) > n.timeout {
				err = late()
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

// watch ends the communicator when NCCL fails or hangs.
func (n *vendor) watch() {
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
}

func (n *vendor) inspect() error {
	if _, err := n.retire(); err != nil {
		return err
	}
	if !n.mu.TryLock() { // its holder is polling
		return nil
	}
	defer n.mu.Unlock()
	if err := n.Err(); err != nil {
		return err
	}
	_, err := n.lib.Busy(n.comm)
	return ncclError(err)
}
