package mpi

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/native"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// thread is MPI's main thread. All but jobs belongs to it.
type thread struct {
	jobs chan func()

	*library
	ended   error // why MPI cannot be used
	foreign bool  // other code initialised MPI, and is left to finalise it
	unclean bool  // something was abandoned, so MPI_Finalize might never return
	comms   int
	active  []*Request
	spare   map[int][]Block // by size
	spin    time.Time       // until when a message is likely to need it
}

var mainThread = sync.OnceValue(func() *thread {
	t := &thread{jobs: make(chan func()), spare: map[int][]Block{}}
	go t.run()
	return t
})

// How eagerly requests are polled. MPI moves data only while it is being called, so the
// thread spins for as long as a message should take. A wait for a late rank leaves the CPU idle.
const (
	spinAtLeast = 200 * time.Microsecond
	spinPerByte = 2 * time.Nanosecond
	waitingNap  = time.Millisecond
	idleNap     = 20 * time.Millisecond // when there are only listeners
)

func (t *thread) run() {
	runtime.LockOSThread()
	nap := time.NewTimer(0)
	for {
		t.active = slices.DeleteFunc(t.active, t.finished)
		var wake <-chan time.Time
		switch waiting := slices.ContainsFunc(t.active, func(r *Request) bool { return !r.listening }); {
		case waiting && time.Now().Before(t.spin):
			runtime.Gosched() // the launcher may have bound the process to one core
			nap.Reset(0)
			wake = nap.C
		case waiting:
			nap.Reset(waitingNap)
			wake = nap.C
		case len(t.active) > 0:
			nap.Reset(idleNap)
			wake = nap.C
		}
		select {
		case job := <-t.jobs:
			job()
		case <-wake:
		}
	}
}

// do runs f on the thread. If ctx ends first, f may still run.
func (t *thread) do(ctx context.Context, f func() error) error {
	result := make(chan error, 1)
	select {
	case t.jobs <- func() { result <- f() }:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// finished polls a request, and reports whether to forget it.
func (t *thread) finished(r *Request) bool {
	var done int32
	if r.err = t.call("MPI_Test", uintptr(unsafe.Pointer(&r.handle)), uintptr(unsafe.Pointer(&done)), t.StatusIgnore); r.err == nil && done == 0 {
		return false
	}
	t.expect(r.size) // the next of a series
	close(r.done)
	return true
}

// expect keeps the thread spinning for a message of a size.
func (t *thread) expect(size int) {
	if until := time.Now().Add(spinAtLeast + time.Duration(size)*spinPerByte); until.After(t.spin) {
		t.spin = until
	}
}

// acquire counts a communicator, and starts MPI for the first.
func (t *thread) acquire() (err error) {
	if t.library == nil {
		if native.KeepingSignals(func() { t.library, err = load() }); err != nil {
			return err
		}
		native.KeepingSignals(func() { t.ended = t.initialise() })
	}
	if t.ended == nil {
		t.comms++
	}
	return t.ended
}

var errFinalised = nd.Invalid("MPI was finalised with its last communicator, and cannot start again; keep one open")

func (t *thread) initialise() error {
	if over, _ := t.query("MPI_Finalized"); over != 0 {
		return errFinalised
	}
	if begun, _ := t.query("MPI_Initialized"); begun != 0 {
		t.foreign = true
		level, err := t.query("MPI_Query_thread")
		if err == nil && level < t.Multiple {
			return nd.Unsupported("other code has initialised MPI for its own thread; have it ask for MPI_THREAD_MULTIPLE")
		}
		return err
	}
	level, err := t.query("MPI_Init_thread", 0, 0, uintptr(t.Funneled))
	if err == nil && level < t.Funneled {
		return nd.Unsupported("%s does not allow a process to have threads; build it with MPI_THREAD_FUNNELED", t.Path)
	}
	return cmp.Or(err, t.call("MPI_Comm_set_errhandler", t.World, t.ErrorsReturn))
}

// release undoes acquire, and finalises MPI after the last communicator.
func (t *thread) release() (err error) {
	if t.comms--; t.comms > 0 || t.unclean {
		return nil
	}
	for _, blocks := range t.spare {
		for _, b := range blocks {
			err = cmp.Or(err, t.call("MPI_Free_mem", b.address()))
		}
	}
	clear(t.spare)
	if !t.foreign {
		t.ended, t.active = errFinalised, nil
		native.KeepingSignals(func() { err = cmp.Or(err, t.finalise()) })
	}
	return err
}

// finalise ends MPI. From version 4.2, MPICH takes leave of the launcher only in an exit handler.
// Without that, the first process to exit seems to have crashed, and the others are killed.
func (l *library) finalise() error {
	if err := l.call("MPI_Finalize"); err != nil || isOpenMPI(l.Library) {
		return err
	}
	return l.Unload()
}
