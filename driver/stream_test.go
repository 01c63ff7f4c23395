package driver_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
)

// hold stops a stream until release is called, or the test ends or seems stuck.
func hold(t *testing.T, s *driver.Stream) (release func()) {
	t.Helper()
	gate := make(chan struct{})
	require.NoError(t, s.Call(func() { <-gate }))
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	time.AfterFunc(20*time.Second, release)
	return release
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestCallbacksRunOnceInOrder(t *testing.T) {
	const n = 100_000
	s := open(t, "").Stream()
	var next, wrong atomic.Int64
	for i := range int64(n) {
		require.NoError(t, s.Call(func() {
			if next.Add(1) != i+1 {
				wrong.Add(1)
			}
		}))
	}
	require.NoError(t, s.Wait(t.Context()))
	assert.EqualValues(t, n, next.Load())
	assert.Zero(t, wrong.Load())
}

func TestWaitsHonourDeadlines(t *testing.T) {
	c := open(t, "")
	s, e := c.Stream(), must(c.NewEvent())
	assert.True(t, must(e.Done()), "never recorded")
	release := hold(t, s)
	require.NoError(t, s.Record(e))

	for _, wait := range []func(context.Context) error{s.Wait, e.Wait} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		assert.ErrorIs(t, wait(ctx), context.DeadlineExceeded)
		cancel()
	}
	assert.False(t, must(e.Done()))
	release()
	require.NoError(t, s.Wait(t.Context()))
	assert.True(t, must(e.Done()))
}

func TestAwaitOrdersStreams(t *testing.T) {
	c := open(t, "")
	a, b, e := c.Stream(), must(c.NewStream()), must(c.NewEvent())
	require.NoError(t, b.Await(e), "never recorded")
	var first, inOrder atomic.Bool
	require.NoError(t, a.Call(func() {
		time.Sleep(20 * time.Millisecond)
		first.Store(true)
	}))
	require.NoError(t, a.Record(e))
	require.NoError(t, b.Await(e))
	require.NoError(t, e.Close())
	require.NoError(t, b.Call(func() { inOrder.Store(first.Load()) }))
	require.NoError(t, b.Close(), "which waits")
	assert.True(t, inOrder.Load())
}

func TestElapsedTime(t *testing.T) {
	c := open(t, "")
	s, start, end := c.Stream(), must(c.NewTimedEvent()), must(c.NewTimedEvent())
	require.NoError(t, s.Record(start))
	require.NoError(t, start.Wait(t.Context()))
	_, err := end.Since(start)
	assert.ErrorContains(t, err, "never recorded")

	require.NoError(t, s.Call(func() { time.Sleep(20 * time.Millisecond) }))
	require.NoError(t, s.Record(end))
	assert.Greater(t, must(end.Since(start)), 19*time.Millisecond)

	untimed := must(c.NewEvent())
	require.NoError(t, s.Record(untimed))
	_, err = untimed.Since(start)
	assert.ErrorContains(t, err, "NewTimedEvent")
}

func TestEventOfAnotherContext(t *testing.T) {
	c, other := open(t, ""), open(t, "")
	ours, theirs := must(c.NewTimedEvent()), must(other.NewTimedEvent())
	require.NoError(t, c.Stream().Record(ours))
	require.NoError(t, other.Stream().Record(theirs))
	assert.ErrorIs(t, c.Stream().Record(theirs), driver.ErrInvalid)
	assert.ErrorIs(t, c.Stream().Await(theirs), driver.ErrInvalid)
	assert.ErrorIs(t, second(ours.Since(theirs)), driver.ErrInvalid)
}

func second[T any](_ T, err error) error { return err }

// things is one of everything that a context makes.
type things struct {
	c *driver.Context
	s *driver.Stream
	e *driver.Event
	m *driver.Module // nil on a device that takes no PTX
}

func makeThings(c *driver.Context) things {
	x := things{c: c, s: must(c.NewStream()), e: must(c.NewTimedEvent())}
	if takesPTX(c) {
		x.m = must(c.Load([]byte(emptyPTX)))
	}
	return x
}

// useMade calls every method but Close of the stream, the event and the module.
func (x things) useMade() []error {
	ctx := context.Background()
	errs := []error{
		x.s.Err(), x.s.Wait(ctx), x.s.Record(x.e), x.s.Await(x.e), x.s.Call(func() {}),
		second(x.e.Done()), x.e.Wait(ctx), second(x.e.Since(x.e)),
	}
	if x.m != nil || x.c == nil {
		errs = append(errs, second(x.m.Function("empty")))
	}
	return errs
}

func (x things) useAll() []error {
	return append(x.useMade(), x.c.Err(), x.c.Stream().Err(),
		second(x.c.NewStream()), second(x.c.NewEvent()), second(x.c.Load([]byte(emptyPTX))))
}

func (x things) closeMade(t *testing.T) {
	t.Helper()
	assert.NoError(t, x.s.Close())
	assert.NoError(t, x.e.Close())
	assert.NoError(t, x.m.Close())
}

func assertAllAre(t *testing.T, errs []error, kind error) {
	t.Helper()
	for i, err := range errs {
		assert.ErrorIs(t, err, kind, "call %d", i)
	}
}

func TestUseAfterClose(t *testing.T) {
	x := makeThings(open(t, ""))
	x.closeMade(t)
	x.closeMade(t)
	assertAllAre(t, x.useMade(), driver.ErrClosed)
	assert.ErrorIs(t, x.c.Stream().Record(x.e), driver.ErrClosed)

	assert.ErrorIs(t, x.c.Stream().Close(), driver.ErrInvalid)
	assert.NoError(t, x.c.Stream().Err())
}

func TestContextClosesEverything(t *testing.T) {
	x := makeThings(open(t, ""))
	var ran atomic.Bool
	require.NoError(t, x.s.Call(func() {
		time.Sleep(20 * time.Millisecond)
		ran.Store(true)
	}))
	require.NoError(t, x.c.Close())
	assert.True(t, ran.Load(), "Close waits for work")
	assertAllAre(t, x.useAll(), driver.ErrClosed)
	x.closeMade(t)
}

func TestNilIsAnError(t *testing.T) {
	assertAllAre(t, things{}.useAll(), driver.ErrInvalid)
	things{}.closeMade(t)
	assert.Zero(t, things{}.s.Context().Device())
	assert.Empty(t, (*driver.Function)(nil).Name())
	s := open(t, "").Stream()
	assertAllAre(t, []error{s.Record(nil), s.Await(nil), s.Call(nil)}, driver.ErrInvalid)
}
