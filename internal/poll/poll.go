// Package poll waits for a device whose own wait cannot be interrupted.
package poll

import (
	"context"
	"runtime"
	"time"
)

const (
	// A wait this short keeps its thread.
	spinFor = 50 * time.Microsecond
	// A Go timer may fire a millisecond late, so a wait this short never sleeps.
	busyFor = 2 * time.Millisecond
	// A nap is this share of the time already waited, which bounds the delay that it adds.
	napShare   = 32
	longestNap = 5 * time.Millisecond
)

// Until calls done until it reports true or fails, or until ctx ends. Finished work
// outranks an ended context. A long wait leaves the CPU idle.
func Until(ctx context.Context, done func() (bool, error)) error {
	var timer *time.Timer
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		waited := time.Since(start)
		if waited < busyFor {
			if waited > spinFor {
				runtime.Gosched()
			}
			continue
		}
		nap := min(waited/napShare, longestNap)
		if timer == nil {
			timer = time.NewTimer(nap)
		} else {
			timer.Reset(nap)
		}
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}
