package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/nccl"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// NCCL joins the ranks that have the ID, each on a CUDA GPU of its own. Ctx bounds the wait for
// the others. The library is the one that OXICUDA_LIBNCCL names, or else libnccl.so.2.
//
// Operations run on the GPU, and mostly return before the other ranks have made theirs. If one is
// unfinished after the timeout, or the network fails, NCCL is aborted and the stream goes on:
// see [Communicator.Wait]. NCCL does not notice ranks that disagree, which hang or get wrong data.
func NCCL(ctx context.Context, gpu *driver.Context, id ID, rank, size int, config Config) (Communicator, error) {
	const op = "NCCL"
	if err := cmp.Or(config.check(ctx, gpu), checkRank(rank, size)); err != nil {
		return nil, wrap(op, err)
	}
	if id == (ID{}) {
		return nil, wrap(op, nd.Invalid("the ID is empty; give every rank the one that NewID made"))
	}
	bind, err := cuda.binder(gpu)
	if err != nil {
		return nil, wrap(op, err)
	}
	lib, err := loadNCCL()
	if err != nil {
		return nil, wrap(op, err)
	}
	n := &vendor{communicator: newCommunicator(gpu, rank, size, config), lib: lib, cuda: cuda, released: make(chan struct{})}
	n.transport = n
	ctx, cancel := config.joining(ctx)
	defer cancel()
	err = n.cuda.enter(gpu, func() error {
		return n.use(ctx, func() (err error) {
			n.comm, err = lib.Init(nccl.ID(id), rank, size)
			return err
		})
	})
	go n.release(bind)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), ncclError(err))
		n.fail(err)
		n.releasedWithin(abortPatience)
		return nil, wrap(op, err)
	}
	go n.watch()
	return n.communicator, nil
}

func checkRank(rank, size int) error {
	if rank < 0 || rank >= size || size > 1<<30 {
		return nd.Invalid("there is no rank %d among %d; count from zero", rank, size)
	}
	return nil
}

var loadNCCL = nccl.Load

func ncclError(err error) error {
	failure, ok := errors.AsType[*nccl.Error](err)
	switch {
	case !ok:
		return err
	case failure.Code == nccl.InvalidArgument || failure.Code == nccl.InvalidUsage:
		return fmt.Errorf("%w: %w", driver.ErrInvalid, failure)
	}
	return fmt.Errorf("%w: %w", ErrAborted, failure)
}

// gate is the way to CUDA's own handles. Tests put an emulator behind it.
type gate struct {
	// binder returns a function that makes the GPU current on a locked thread for good. Unlike
	// enter, that works after a fault, and does not keep the context from closing.
	binder func(gpu *driver.Context) (bind func(), err error)
	// enter calls f on a locked thread, with the GPU current.
	enter func(gpu *driver.Context, f func() error) error
	// enqueue is enter for an f that puts work on the stream's handle.
	enqueue func(s *driver.Stream, reads, writes []bytes, f func(stream uintptr) error) error
}

var cuda = gate{
	binder: func(gpu *driver.Context) (bind func(), err error) {
		err = gpu.Raw(func(r driver.Raw) error {
			bind = func() { _ = r.API.CtxSetCurrent(r.Context) } // NCCL retains it, and reports a fault itself
			return nil
		})
		return bind, err
	},
	enter: func(gpu *driver.Context, f func() error) error {
		return gpu.Raw(func(driver.Raw) error { return f() })
	},
	enqueue: func(s *driver.Stream, reads, writes []bytes, f func(uintptr) error) error {
		var uses []driver.Use
		for _, b := range reads {
			uses = append(uses, b.Reading())
		}
		for _, b := range writes {
			uses = append(uses, b.Writing())
		}
		return s.Raw(func(r driver.Raw) error { return f(uintptr(r.Stream)) }, uses...)
	},
}

// vendor runs calls on NCCL.
type vendor struct {
	*communicator
	lib  *nccl.Library
	cuda gate

	mu        sync.Mutex // held over any use of comm, since NCCL allows one thread at a time
	comm      uintptr    // not to be used once the communicator has ended
	finalised bool

	pending  pending
	released chan struct{} // closed once NCCL has let go
	lastWord error         // NCCL's, as it did so
}

// invocation is a call of an NCCL function, without its last two arguments: the communicator and the stream.
type invocation struct {
	function string
	args     []uintptr
}

// plan is what a step becomes.
type plan struct {
	invocations   []invocation
	reads, writes []bytes
	err           error
}

func (p *plan) read(b bytes) uintptr  { return p.use(&p.reads, b) }
func (p *plan) write(b bytes) uintptr { return p.use(&p.writes, b) }

func (p *plan) use(list *[]bytes, b bytes) uintptr {
	if b.Len() == 0 {
		return 0
	}
	address, err := b.Address()
	*list, p.err = append(*list, b), cmp.Or(p.err, err)
	return uintptr(address)
}

func (p *plan) add(function string, args ...uintptr) {
	p.invocations = append(p.invocations, invocation{function, args})
}

var (
	ncclOps  = [...]uintptr{Sum: nccl.Sum, Product: nccl.Prod, Min: nccl.Min, Max: nccl.Max, Mean: nccl.Avg}
	ncclByte = nccl.Types[nd.Uint8]
)

func (p *plan) send(b bytes, to int) {
	if b.Len() > 0 {
		p.add("ncclSend", p.read(b), uintptr(b.Len()), ncclByte, uintptr(to))
	}
}

func (p *plan) receive(b bytes, from int) {
	if b.Len() > 0 {
		p.add("ncclRecv", p.write(b), uintptr(b.Len()), ncclByte, uintptr(from))
	}
}

func (n *vendor) exchange(calls []call) error {
	var p plan
	for _, k := range calls {
		p.send(k.src, k.peer)
		p.receive(k.dst, k.peer)
	}
	return n.launch(calls[0], &p)
}

func (n *vendor) collective(k call) error {
	if k.kind == barrier {
		token, err := memory.Alloc[byte](k.stream, 1)
		if err != nil {
			return err
		}
		defer token.Close()
		k.op, k.number, k.dst, k.src = Sum, nd.Uint8, token, token
	}
	if k.src.Len() == 0 {
		return nil
	}
	var p plan
	size, number, op, root := uintptr(k.src.Len()), nccl.Types[k.number], ncclOps[k.op], uintptr(k.peer)
	count := size / uintptr(k.width)
	switch k.kind {
	case reduce:
		p.add("ncclReduce", p.read(k.src), p.write(k.dst), count, number, op, root)
	case reduceScatter:
		p.add("ncclReduceScatter", p.read(k.src), p.write(k.dst), count/uintptr(n.size), number, op)
	case allGather:
		p.add("ncclAllGather", p.read(k.src), p.write(k.dst), size, ncclByte)
	case broadcast:
		use := p.write
		if n.rank == k.peer {
			use = p.read
		}
		b := use(k.dst)
		p.add("ncclBroadcast", b, b, size, ncclByte, root)
	case allToAll:
		src, dst := cut(k.src, k.src.Len()/n.size), cut(k.dst, k.src.Len()/n.size)
		for peer := range n.size {
			p.send(src(peer), peer)
			p.receive(dst(peer), peer)
		}
	default:
		p.add("ncclAllReduce", p.read(k.src), p.write(k.dst), count, number, op)
	}
	return n.launch(k, &p)
}

// launch makes a plan one operation of the call's stream.
func (n *vendor) launch(k call, p *plan) error {
	if p.err != nil || len(p.invocations) == 0 {
		return p.err
	}
	ctx, cancel := n.deadline()
	defer cancel()
	err := n.cuda.enqueue(k.stream, p.reads, p.writes, func(stream uintptr) error {
		// Another thread of NCCL's does the launch. Until it has, the stream must get nothing else.
		err := n.use(ctx, func() error { return n.group(p.invocations, stream) })
		if err != nil {
			if ctx.Err() != nil {
				err = n.waitedFor(ctx, "the others to connect")
			}
			n.fail(ncclError(err))
			n.releasedWithin(abortPatience) // or the launch might come after the buffers' later uses
		}
		return err
	})
	if err != nil {
		return err
	}
	return n.track(k)
}

func (n *vendor) group(invocations []invocation, stream uintptr) error {
	err := n.lib.Do("ncclGroupStart")
	if err != nil {
		return err
	}
	for _, i := range invocations {
		if err = n.lib.Do(i.function, append(i.args, n.comm, stream)...); err != nil {
			break
		}
	}
	return cmp.Or(err, n.lib.Do("ncclGroupEnd"))
}

// use calls f, unless the communicator has ended, and waits until its call is no longer in progress.
func (n *vendor) use(ctx context.Context, f func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.Err(); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	for start := time.Now(); ctx.Err() == nil; {
		if busy, err := n.lib.Busy(n.comm); err != nil || !busy {
			return err
		}
		if time.Since(start) < time.Millisecond {
			runtime.Gosched()
		} else {
			time.Sleep(time.Millisecond)
		}
	}
	return ctx.Err()
}
