package mpi

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/native"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Comm is a private duplicate of MPI_COMM_WORLD. Any goroutine may use it.
type Comm struct {
	Rank, Size int

	thread *thread
	handle uintptr
	held   bool // it counts among the thread's communicators
}

// Join makes a communicator with all the other processes, and starts MPI if need be.
func Join(ctx context.Context) (*Comm, error) {
	t := mainThread()
	c := &Comm{thread: t}
	r := c.request(0)
	err := t.do(ctx, func() error {
		if err := t.acquire(); err != nil {
			return err
		}
		c.held = true
		rank, rankErr := t.query("MPI_Comm_rank", t.World)
		size, sizeErr := t.query("MPI_Comm_size", t.World)
		c.Rank, c.Size = int(rank), int(size)
		if err := cmp.Or(rankErr, sizeErr, t.checkLauncher(c.Size)); err != nil {
			return err
		}
		return r.begun(t.call("MPI_Comm_idup", t.World, uintptr(unsafe.Pointer(&c.handle)), uintptr(unsafe.Pointer(&r.handle))))
	})
	if err == nil {
		err = r.Wait(ctx)
	}
	if err == nil {
		err = t.do(ctx, func() error { return t.call("MPI_Comm_set_errhandler", c.handle, t.ErrorsReturn) })
	}
	if err != nil {
		c.Abandon()
		return nil, err
	}
	return c, nil
}

// checkLauncher refuses a world of one in a larger job, in which each process would train alone.
func (l *library) checkLauncher(size int) error {
	for _, name := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if launched, err := strconv.Atoi(os.Getenv(name)); err == nil {
			if size == 1 && launched > 1 {
				return nd.Invalid("%s is %d, but %s found no other process; name the launcher's own library in OXICUDA_LIBMPI, or give srun --mpi", name, launched, l.Path)
			}
			break
		}
	}
	return nil
}

// Close frees a communicator whose requests have all finished, as every rank does.
func (c *Comm) Close(ctx context.Context) error {
	t := c.thread
	return t.do(ctx, func() error {
		c.held = false
		return cmp.Or(t.call("MPI_Comm_free", uintptr(unsafe.Pointer(&c.handle))), t.release())
	})
}

// abandoned keeps alive the handles that MPI may yet write to. It belongs to the thread.
var abandoned []*Comm

// Abandon is Close after a failure, and does not wait. MPI has no sure way to withdraw a message, so
// those unfinished keep their blocks, and it is never finalised: the launcher sees the job fail.
func (c *Comm) Abandon() {
	t := c.thread
	go func() {
		t.jobs <- func() {
			if c.held {
				c.held, t.unclean = false, true
				t.comms--
				abandoned = append(abandoned, c)
				t.active = slices.DeleteFunc(t.active, func(r *Request) bool { return r.comm == c })
			}
		}
	}()
}

// Block is memory for messages. It is MPI's own: a network card's registration of
// Go's memory would outlive the runtime's giving it back, which the C library never sees.
type Block []byte

func (b Block) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Alloc returns an uninitialised block.
func (c *Comm) Alloc(ctx context.Context, size int) (Block, error) {
	t := c.thread
	var b Block
	err := t.do(ctx, func() error {
		if spare := t.spare[size]; len(spare) > 0 {
			b, t.spare[size] = spare[len(spare)-1], spare[:len(spare)-1]
			return nil
		}
		var address uintptr
		err := t.call("MPI_Alloc_mem", uintptr(size), t.InfoNull, uintptr(unsafe.Pointer(&address)))
		if err == nil {
			b = native.Bytes(address, size)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Free keeps a block, which no request is using, for a later Alloc.
func (c *Comm) Free(ctx context.Context, b Block) {
	t := c.thread
	select {
	case t.jobs <- func() { t.spare[cap(b)] = append(t.spare[cap(b)], b[:cap(b)]) }:
	case <-ctx.Done():
	}
}

// Request is an operation under way.
type Request struct {
	comm      *Comm
	handle    uintptr
	size      int
	listening bool
	done      chan struct{}
	err       error
}

func (c *Comm) request(size int) *Request {
	return &Request{comm: c, size: size, done: make(chan struct{})}
}

// begun has the thread poll r, unless it failed to start.
func (r *Request) begun(err error) error {
	if t := r.comm.thread; err == nil {
		t.active = append(t.active, r)
		t.expect(r.size)
	}
	return err
}

// Done is closed when Wait would not block.
func (r *Request) Done() <-chan struct{} { return r.done }

// Wait blocks until the operation is over, or ctx ends.
func (r *Request) Wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Mode is what to do with a block.
type Mode int

// The modes.
const (
	Send    Mode = iota // finishes once the receiver has taken the message
	Notify              // sends, and may finish before that
	Receive             // takes a message no longer than the block
	Listen              // receives what may be long in coming, and is polled seldom
)

// Start begins to send or receive a block, which is MPI's until the request is over.
func (c *Comm) Start(ctx context.Context, m Mode, b Block, peer, tag int) (*Request, error) {
	function := [...]string{Send: "MPI_Issend", Notify: "MPI_Isend", Receive: "MPI_Irecv", Listen: "MPI_Irecv"}[m]
	t, r := c.thread, c.request(len(b))
	r.listening = m == Listen
	return r, t.do(ctx, func() error {
		return r.begun(t.call(function, b.address(), uintptr(len(b)), t.Byte, uintptr(peer), uintptr(tag), c.handle, uintptr(unsafe.Pointer(&r.handle))))
	})
}
