package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Communicator is one rank's end of a group of devices. Any goroutine may use it,
// but its operations take turns: one that waits for another rank holds up the next.
//
// Only this package implements it, and may add methods.
type Communicator interface {
	// Rank returns this end's number, from zero.
	Rank() int
	// Size returns the number of ranks.
	Size() int
	// Context returns the device that this rank's streams and buffers are on.
	Context() *driver.Context
	// Wait is s.Wait, but returns the communicator's failure if there is one. NCCL
	// can fail after a call has returned, so trust a result only after Wait or Err.
	Wait(ctx context.Context, s *driver.Stream) error
	// Err returns why the communicator has ended, or nil. It waits for nothing.
	Err() error
	// Abort ends the communicator, so that waiting and later calls fail with an
	// error that matches [ErrAborted] and the cause. The other ranks fail too:
	// at once, or under NCCL when it notices or their time runs out.
	Abort(cause error)
	// Close releases the communicator; do so before closing its context. It may wait
	// for the other ranks to close theirs, within the timeout, but not after a failure.
	// A second Close does nothing.
	Close() error

	// submit takes a call, or the reason why it was refused.
	submit(k call, refusal error) error
	end() *communicator
}

// Config is a communicator's settings. The zero value is the defaults.
type Config struct {
	_ struct{}

	// Timeout is the longest wait for another rank. Zero means ten minutes.
	Timeout time.Duration
}

func (config Config) timeout() time.Duration { return cmp.Or(config.Timeout, 10*time.Minute) }

// joining returns the context for the wait until every rank has come.
func (config Config) joining(ctx context.Context) (context.Context, context.CancelFunc) {
	late := fmt.Errorf("%w: not all had joined after %v; see whether they started, or raise Config.Timeout", ErrTimeout, config.timeout())
	return context.WithTimeoutCause(ctx, config.timeout(), late)
}

// check refuses what no communicator can be made from.
func (config Config) check(ctx context.Context, gpu *driver.Context) error {
	switch {
	case ctx == nil || gpu == nil:
		return nd.Invalid("a context is nil; pass a context.Context and an open device")
	case config.Timeout < 0:
		return nd.Invalid("the timeout is %v; make it positive, or zero for the default", config.Timeout)
	}
	return cmp.Or(gpu.Err(), context.Cause(ctx))
}

// A transport carries out calls that have been checked, one method at a time.
type transport interface {
	// collective runs a call that every rank takes part in.
	collective(call) error
	// exchange runs sends and receives side by side. They share a stream.
	exchange([]call) error
	// close releases everything. Failure is why the communicator had ended, or nil.
	close(failure error) error
}

// communicator is what all transports share: identity, turns and the end of life.
type communicator struct {
	rank, size int
	gpu        *driver.Context
	timeout    time.Duration
	transport  transport

	life context.Context // its cause is the first failure
	fail context.CancelCauseFunc

	turn    sync.Mutex
	closing sync.Once
}

func newCommunicator(gpu *driver.Context, rank, size int, config Config) *communicator {
	c := &communicator{rank: rank, size: size, gpu: gpu, timeout: config.timeout()}
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

func (c *communicator) Rank() int                { return c.rank }
func (c *communicator) Size() int                { return c.size }
func (c *communicator) Context() *driver.Context { return c.gpu }
func (c *communicator) Err() error               { return context.Cause(c.life) }
func (c *communicator) end() *communicator       { return c }

func (c *communicator) Abort(cause error) {
	if cause == nil {
		c.fail(ErrAborted)
		return
	}
	c.fail(fmt.Errorf("%w: %w", ErrAborted, cause))
}

func (c *communicator) Wait(ctx context.Context, s *driver.Stream) error {
	if ctx == nil {
		return c.wrap("Wait", nd.Invalid("the context.Context is nil; pass one"))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	err := s.Wait(ctx)
	return c.wrap("Wait", cmp.Or(c.Err(), err))
}

func (c *communicator) Close() (err error) {
	c.closing.Do(func() {
		if !c.turn.TryLock() {
			c.Abort(errors.New("it was closed during a call"))
			c.turn.Lock()
		}
		defer c.turn.Unlock()
		err = c.wrap("Close", c.transport.close(c.Err()))
		c.fail(errClosed)
	})
	return err
}

func (c *communicator) submit(k call, refusal error) error {
	if refusal != nil {
		return refusal
	}
	return c.run([]call{k})
}

// run makes calls in order, except that neighbouring sends and receives go together.
func (c *communicator) run(calls []call) error {
	if err := c.checkTogether(calls); err != nil {
		return err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	for step := range steps(calls) {
		err := c.Err()
		switch {
		case err != nil:
		case step[0].kind.pairwise():
			err = c.transport.exchange(step)
		default:
			err = c.transport.collective(step[0])
		}
		if err != nil {
			c.fail(err)
			return c.wrap(step[0].kind.String(), c.Err())
		}
	}
	return nil
}

// deadline returns a context for one wait. It ends with the communicator, or after the timeout.
func (c *communicator) deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(c.life, c.timeout, ErrTimeout)
}

// waitedFor explains why a context from deadline ended a wait for somebody.
func (c *communicator) waitedFor(ctx context.Context, whom string) error {
	cause := context.Cause(ctx)
	if cause != ErrTimeout { //nolint:errorlint // a wrapped one is explained already
		return cause
	}
	return c.overdue(whom)
}

func (c *communicator) overdue(whom string) error {
	return fmt.Errorf("%w: rank %d waited %v for %s; see whether it has died or skipped a call, or raise Config.Timeout", ErrTimeout, c.rank, c.timeout, whom)
}

// together runs f for each index on a goroutine of its own, and returns their errors.
func together(n int, f func(i int) error) []error {
	errs := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { errs[i] = f(i) })
	}
	running.Wait()
	return errs
}
