package collective

import (
	"cmp"
	"runtime"
	"time"
)

// abortPatience bounds the wait for ncclCommAbort.
const abortPatience = 10 * time.Second

func (n *vendor) close(failure error) (err error) {
	if failure == nil {
		if err = n.drain(); err == nil {
			err = n.finalise()
		}
		n.fail(cmp.Or(err, errClosed))
	}
	switch {
	case failure != nil || err != nil:
		n.releasedWithin(abortPatience)
		return err
	case n.releasedWithin(n.timeout):
		return ncclError(n.lastWord)
	}
	return n.overdue("the others to close")
}

func (n *vendor) finalise() error {
	ctx, cancel := n.deadline()
	defer cancel()
	err := n.cuda.enter(n.gpu, func() error {
		return n.use(ctx, func() error { return n.lib.Do("ncclCommFinalize", n.comm) })
	})
	if err != nil && ctx.Err() != nil {
		return n.waitedFor(ctx, "the others to close")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finalised = err == nil
	return ncclError(err)
}

// release frees NCCL's communicator once this one has ended, which also stops its kernels. The
// failure is set by then, so whoever sees the stream go on can see why.
//
// Even in the non-blocking mode, both calls may wait for the machine's other ranks, and for ever
// if one hangs. So they get a thread that ends with them, and hold no lock of ours meanwhile.
func (n *vendor) release(bind func()) {
	<-n.life.Done()
	defer close(n.released)
	n.mu.Lock()
	comm, function := n.comm, "ncclCommAbort"
	if n.finalised {
		function = "ncclCommDestroy"
	}
	n.mu.Unlock()
	if comm != 0 {
		runtime.LockOSThread()
		bind() // or NCCL would open GPU 0
		n.lastWord = n.lib.Do(function, comm)
	}
	n.pending.close()
}

func (n *vendor) releasedWithin(patience time.Duration) bool {
	select {
	case <-n.released:
		return true
	case <-time.After(patience):
		return false
	}
}
